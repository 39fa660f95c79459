"""How often int8 picks fp32's token on real post-norm weights: `python -m loadtest.agreement TEXT`.

BART summarizes rather than translates, but its layers are OPUS-MT's, so the translators' engine can run it.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoTokenizer, BartForConditionalGeneration

from wordgate.core.decoding import read_lines
from wordgate.core.settings import Settings
from wordgate.engine.backends.native.build import ensure_library
from wordgate.engine.backends.select import choose_kernels
from wordgate.engine.conversion import write_modules
from wordgate.engine.seq2seq.loading import load_model
from wordgate.engine.seq2seq.model import DecoderRows, Seq2SeqModel
from wordgate.engine.spec import ModelSpec
from wordgate.models.families import translator_family

MODEL = "facebook/bart-large-cnn"
PASSAGE_LINES, SOURCE_TOKENS, TARGET_TOKENS = 5, 128, 48
POSITION_OFFSET = 2  # BART's tables start with two unused rows


@dataclass(frozen=True)
class Example:
    source: list[int]
    target: list[int]  # from the start token on
    best: list[int]  # fp32's choice after each of those


def modules_of(bart: Any) -> Iterator[tuple[str, dict[str, Tensor]]]:
    """Its layers have M2M100's names."""
    weights = bart.state_dict()
    for name, origin in translator_family("m2m_100").origins(bart.config).items():
        if ".layers." in name:
            first, *others = origin.modules
            kinds = ("weight", "bias")
            parts = [[weights[f"{module}.{kind}"] for module in (first, *others)] for kind in kinds]
            stacked = [torch.cat([part[0] * origin.first_scale, *part[1:]]) for part in parts]
            yield name, dict(zip(kinds, stacked, strict=True))
    for side, positions in (("encoder", "embed_positions"), ("decoder", "decoder.embed_positions")):
        yield positions, {"weight": weights[f"model.{side}.embed_positions.weight"][POSITION_OFFSET:]}
        yield f"{side}.embed_norm", getattr(bart.model, side).layernorm_embedding.state_dict()
    yield "embed_tokens", {"weight": weights["model.shared.weight"]}
    yield "lm_head", {"weight": weights["lm_head.weight"], "bias": weights["final_logits_bias"][0]}


def spec_of(config: Any) -> ModelSpec:
    sizes: dict[str, Any] = translator_family("m2m_100").sizes(config)
    sizes |= {"post_norm": True, "positions_skip_pad": False}
    return ModelSpec(
        family=config.model_type,
        parameters=0,
        token_values=2 * config.decoder_layers * config.d_model,
        start_token=config.decoder_start_token_id,
        end_token=config.eos_token_id,
        pad_token=config.pad_token_id,
        length_penalty=1.0,
        early_stopping=False,
        **sizes,
    )


def examples_for(bart: Any, lines: list[str], count: int) -> dict[str, list[Example]]:
    """A summary mostly copies its source, and has few near ties. Text that the model has not seen has many."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    starts = range(0, len(lines), max(2 * PASSAGE_LINES, len(lines) // count))[:count]
    passages = [" ".join(lines[start : start + PASSAGE_LINES]) for start in starts]
    sequels = [" ".join(lines[start + PASSAGE_LINES : start + 2 * PASSAGE_LINES]) for start in starts]
    inputs = tokenizer(passages, truncation=True, max_length=SOURCE_TOKENS, padding=True, return_tensors="pt")
    encoded = bart.get_encoder()(**inputs)
    sources = [ids[mask.bool()].tolist() for ids, mask in zip(inputs.input_ids, inputs.attention_mask, strict=True)]
    given = {"encoder_outputs": encoded, "attention_mask": inputs.attention_mask}
    lengths = {"min_length": TARGET_TOKENS, "max_length": TARGET_TOKENS, "forced_eos_token_id": None}
    summaries = bart.generate(**given, **lengths, num_beams=1, length_penalty=1.0, early_stopping=False).tolist()
    unseen = [[bart.config.decoder_start_token_id, *ids][:TARGET_TOKENS] for ids in tokenizer(sequels).input_ids]

    def scored(targets: list[list[int]]) -> list[Example]:
        padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(target) for target in targets], batch_first=True)
        best = bart(**given, decoder_input_ids=padded).logits.argmax(2).tolist()
        rows = zip(sources, targets, best, strict=True)
        return [Example(source, target, chosen[: len(target)]) for source, target, chosen in rows]

    return {"its own summaries": scored(summaries), "the text that follows": scored(unseen)}


def choices(model: Seq2SeqModel, source: list[int], target: list[int]) -> list[int]:
    slots, rows = range(len(source)), range(len(target))
    histories = [range(len(source), len(source) + row + 1) for row in rows]
    model.encode([source], slots)
    return [best for (best,) in model.predict(DecoderRows(target, histories, [slots], [len(rows)], rows), 1)[1]]


def count_agreed(model: Seq2SeqModel, examples: list[Example]) -> tuple[int, int]:
    """Also returns the number of tokens."""
    chosen = torch.tensor([token for each in examples for token in choices(model, each.source, each.target)])
    return int((chosen == torch.tensor([token for each in examples for token in each.best])).sum()), len(chosen)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="English, a sentence a line")
    parser.add_argument("--passages", type=int, default=24)
    arguments, settings = parser.parse_args(), Settings.from_environment()
    kernels, _ = choose_kernels("int8", settings.kernels, ensure_library(settings.cache_folder))
    bart = BartForConditionalGeneration.from_pretrained(MODEL).eval()
    with tempfile.TemporaryDirectory() as folder:
        write_modules(modules_of(bart), Path(folder), "int8")
        model = load_model(spec_of(bart.config), Path(folder), kernels, SOURCE_TOKENS + TARGET_TOKENS)
        print(f"{MODEL} in int8 on {kernels.name} kernels, against transformers in fp32, teacher-forced on")
        for name, examples in examples_for(bart, read_lines(arguments.text), arguments.passages).items():
            agreed, tokens = count_agreed(model, examples)
            print(f"  {name}: the same token {agreed} times of {tokens} ({agreed / tokens:.1%})", flush=True)


if __name__ == "__main__":
    main()
