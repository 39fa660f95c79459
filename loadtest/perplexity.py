"""Perplexity of the generator in int8, one token at a time as it is served, beside transformers in fp32."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
import torch.nn.functional as F
from transformers import AutoModelForCausalLM, AutoTokenizer

from wordgate.core.decoding import read_lines
from wordgate.core.settings import Settings
from wordgate.engine.backends.select import choose_kernels
from wordgate.engine.causal.loading import open_rounded
from wordgate.engine.causal.model import CausalModel
from wordgate.engine.causal.native_model import NativeCausalModel
from wordgate.engine.paging import Chunk, blocks_for
from wordgate.engine.spec import GeneratorSpec
from wordgate.models.prepare import prepare
from wordgate.models.prepared import PrepareRequest


def load_rounded(model: str, tokens: int, precision: str = "int8") -> tuple[NativeCausalModel | CausalModel, str]:
    settings = replace(
        Settings.from_environment(), generate_model=model, generate_engine="batched", precision=precision
    )
    prepared = prepare(PrepareRequest.for_generator(settings))
    kernels, _ = choose_kernels(precision, settings.kernels, prepared.library)
    shape = GeneratorSpec.read(prepared.about_folder).shape
    assert shape
    llama = open_rounded(shape, prepared.weights_folder, kernels, blocks_for(tokens))
    for _ in range(shape.layers):
        llama.load_layer()
    return llama, kernels.name


@torch.no_grad()
def compare(model: str, text: str, length: int, windows: int) -> tuple[float, float, str]:
    """The perplexity in int8 and in fp32, and the kernels' name."""
    tokens = AutoTokenizer.from_pretrained(model).encode(text, verbose=False)[: length * windows]
    (ours, kernels), theirs = (
        load_rounded(model, length),
        AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32),
    )
    losses: list[list[torch.Tensor]] = [[], []]
    for window in torch.tensor(tokens).split(length):
        chunks = [Chunk([t], i, range(blocks_for(length)), True) for i, t in enumerate(window.tolist())]
        both = torch.cat([torch.as_tensor(ours([chunk])) for chunk in chunks]), theirs(window[None]).logits[0]
        for loss, logits in zip(losses, both, strict=True):
            loss.append(F.cross_entropy(logits[:-1], window[1:], reduction="none"))
    int8, fp32 = (float(torch.cat(loss).mean().exp()) for loss in losses)
    return int8, fp32, kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="folder or hub name")
    parser.add_argument("text", type=Path)
    parser.add_argument("--length", type=int, default=1024, help="tokens in a window")
    parser.add_argument("--windows", type=int, default=4)
    arguments = parser.parse_args()
    text = "\n".join(read_lines(arguments.text))
    int8, fp32, kernels = compare(arguments.model, text, arguments.length, arguments.windows)
    print(f"Wordgate in int8 ({kernels}): {int8:.2f}\ntransformers in fp32: {fp32:.2f}\n{int8 / fp32 - 1:+.2%}")


if __name__ == "__main__":
    main()
