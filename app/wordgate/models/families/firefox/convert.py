"""Turn a Firefox model's folder into the folders that a worker loads. Only its weights need torch."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from wordgate.core.errors import ModelError
from wordgate.engine.seq2seq.shortlist import SHORTLIST_FILE
from wordgate.engine.spec import SPEC_FILE, ModelSpec
from wordgate.models.families.firefox.checkpoint import OUTPUT, Checkpoint
from wordgate.models.families.firefox.family import FAMILY, SOURCE_PIECES_FILE, TARGET_PIECES_FILE
from wordgate.models.families.firefox.folder import FirefoxFiles
from wordgate.models.families.firefox.formats import read_shortlist, read_vocabulary
from wordgate.models.tokenizers import VOCABULARY_FILE

LICENCE = "MPL-2.0"
# The positions are computed, so this only has to hold the longest sentence that is sent, and its translation.
MAX_POSITIONS = 512
# Mozilla reserves pieces such as `__source__`, which text must not spell.
_RESERVED_PIECE = re.compile(r"__\w+__")

Module = dict[str, np.ndarray]


def describe_translator(folder: Path, target: Path) -> None:
    """Write the spec and the tokenizer."""
    files = FirefoxFiles.find(folder)
    source_language, target_language = files.pair()
    checkpoint = Checkpoint(files.model)
    source_pieces = _served_vocabulary(files.source_vocabulary, checkpoint.source_tokens)
    target_pieces = _served_vocabulary(files.target_vocabulary, checkpoint.target_tokens)
    end_token = _end_token(target_pieces)
    if end_token is None or end_token != _end_token(source_pieces):
        raise ModelError(f"The vocabularies in {folder} do not have one id for </s>. Use the model's own files.")
    (target / SOURCE_PIECES_FILE).write_bytes(source_pieces.SerializeToString())
    if target_pieces != source_pieces:
        (target / TARGET_PIECES_FILE).write_bytes(target_pieces.SerializeToString())
    unknown_token = next(token for token, each in enumerate(source_pieces.pieces) if each.type == each.UNKNOWN)
    vocabulary = {"unknown_token": unknown_token, "source": asdict(source_language), "target": asdict(target_language)}
    (target / VOCABULARY_FILE).write_text(json.dumps(vocabulary))
    (target / SPEC_FILE).write_text(json.dumps(asdict(_spec(checkpoint, end_token))))


def convert(folder: Path, about: Path, target: Path, precision: str) -> None:
    """Write the weights and the shortlist of the model that `about` describes."""
    import torch

    from wordgate.engine.conversion import write_modules

    files = FirefoxFiles.find(folder)
    checkpoint = Checkpoint(files.model)
    if files.shortlist:
        arrays: dict[str, Any] = read_shortlist(files.shortlist, checkpoint.source_tokens, checkpoint.target_tokens)
        shared = not (about / TARGET_PIECES_FILE).exists()
        np.savez(target / SHORTLIST_FILE, shared=shared, **arrays)
    modules = (
        (name, {kind: torch.from_numpy(array) for kind, array in module.items()})
        for name, module in _modules(checkpoint)
    )
    write_modules(modules, target, precision)


def _served_vocabulary(path: Path, tokens: int) -> Any:
    vocabulary = read_vocabulary(path)
    if len(vocabulary.pieces) != tokens:
        raise ModelError(
            f"{path} has {len(vocabulary.pieces)} pieces, and the model has {tokens}. Use the model's own files."
        )
    for each in vocabulary.pieces:
        if each.type == each.USER_DEFINED and _RESERVED_PIECE.fullmatch(each.piece):
            each.type = each.CONTROL
    vocabulary.trainer_spec.unk_surface = "\ufffd"  # which the tokenizer makes a gap of
    vocabulary.ClearField("self_test_data")
    return vocabulary


def _end_token(vocabulary: Any) -> int | None:
    pieces = enumerate(vocabulary.pieces)
    return next((token for token, each in pieces if each.piece == vocabulary.trainer_spec.eos_piece), None)


def _spec(checkpoint: Checkpoint, end_token: int) -> ModelSpec:
    return ModelSpec(
        family=FAMILY,
        parameters=checkpoint.parameters,
        token_values=checkpoint.decoder_layers * 2 * checkpoint.width,
        encoder_layers=checkpoint.encoder_layers,
        decoder_layers=checkpoint.decoder_layers,
        encoder_heads=checkpoint.heads,
        decoder_heads=checkpoint.heads,
        activation=checkpoint.activation,
        gated=False,
        norm_epsilon=1e-6,
        embedding_scale=checkpoint.width**0.5,
        max_positions=MAX_POSITIONS,
        start_token=end_token,
        end_token=end_token,
        pad_token=end_token,
        length_penalty=1.0,
        early_stopping=False,
        post_norm=True,
        recurrent_decoder=True,
        zero_start=True,
        positions_skip_pad=False,
        default_beams=1,
        licence=LICENCE,
    )


def _modules(checkpoint: Checkpoint) -> Iterator[tuple[str, Module]]:
    """By the names of engine/weights.py."""
    yield "embed_tokens", {"weight": checkpoint[checkpoint.target_table]}
    if checkpoint.source_table != checkpoint.target_table:
        yield "encoder.embed_tokens", {"weight": checkpoint[checkpoint.source_table]}
    angles = np.outer(np.arange(MAX_POSITIONS), np.geomspace(1, 1e-4, checkpoint.width // 2))
    yield "embed_positions", {"weight": np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)}
    yield "lm_head", _output_layer(checkpoint)
    for stack, layers in (("encoder", checkpoint.encoder_layers), ("decoder", checkpoint.decoder_layers)):
        for index in range(layers):
            for name, module in _layer(checkpoint, f"{stack}_l{index + 1}").items():
                yield f"{stack}.layers.{index}.{name}", module


def _output_layer(checkpoint: Checkpoint) -> Module:
    if f"{OUTPUT}_W" in checkpoint:
        weight = checkpoint[f"{OUTPUT}_W"].T
    else:
        weight = checkpoint[f"{OUTPUT}_Wt" if f"{OUTPUT}_Wt" in checkpoint else checkpoint.target_table]
    return {"weight": weight} | ({"bias": checkpoint[f"{OUTPUT}_b"][0]} if f"{OUTPUT}_b" in checkpoint else {})


def _layer(checkpoint: Checkpoint, layer: str) -> dict[str, Module]:
    def product(branch: str, part: str) -> Module:
        weight = checkpoint[f"{layer}_{branch}_W{part}"].T
        # Only the SSRU's new values have no bias.
        bias = checkpoint[f"{layer}_{branch}_b{part}"][0] if part else np.zeros(len(weight), np.float32)
        scale = (checkpoint.width // checkpoint.heads) ** -0.5 if part == "q" else 1
        return {"weight": weight * scale, "bias": bias * scale}

    def stacked(branch: str, *parts: str) -> Module:
        products = [product(branch, part) for part in parts]
        return {kind: np.concatenate([each[kind] for each in products]) for kind in ("weight", "bias")}

    def norm(name: str) -> Module:
        return {"weight": checkpoint[f"{layer}_{name}_ln_scale"][0], "bias": checkpoint[f"{layer}_{name}_ln_bias"][0]}

    mlp = {"mlp.up_proj": product("ffn", "1"), "mlp.down_proj": product("ffn", "2"), "mlp.norm": norm("ffn_ffn")}
    if layer.startswith("encoder"):
        return mlp | {
            "self_attn.qkv_proj": stacked("self", "q", "k", "v"),
            "self_attn.o_proj": product("self", "o"),
            "self_attn.norm": norm("self_Wo"),
        }
    return mlp | {
        "ssru.in_proj": stacked("rnn", "", "f"),
        "ssru.norm": norm("rnn_ffn"),
        **{f"cross_attn.{part}_proj": product("context", part) for part in "qkvo"},
        "cross_attn.norm": norm("context_Wo"),
    }
