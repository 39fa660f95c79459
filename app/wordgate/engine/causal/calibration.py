"""Measure what a decoder's products are given, so that quantize.py can balance their inputs against their weights."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wordgate.core.errors import REFETCH, ModelError
from wordgate.engine.backends.paged_attention import PagedMetadata
from wordgate.engine.backends.torch_ops import FloatLinear, Kernels, Linear, Weights
from wordgate.engine.causal.model import LAYER_LINEARS, DecoderLayer
from wordgate.engine.paging import Chunk, blocks_for
from wordgate.engine.spec import DecoderShape
from wordgate.engine.weights import ModelWeights


class _MeasuringLinear(FloatLinear):
    input_squares: Tensor

    def multiply(self, x: Tensor) -> Tensor:
        self.input_squares = _mean_squares(x)
        return super().multiply(x)


class _MeasuringKernels(Kernels):
    def __init__(self) -> None:
        self.linears: list[_MeasuringLinear] = []

    def linear(self, weights: Weights) -> Linear:
        self.linears.append(_MeasuringLinear(weights))
        return self.linears[-1]


def measure_inputs(shape: DecoderShape, weights: ModelWeights, sequences: Sequence[list[int]]) -> dict[str, Tensor]:
    """The mean square of each input channel, by the product's name. Runs in fp32, with one layer in memory at a time.

    Each sequence's first token counts too: its few huge channels, unless scaled down, cost more than all else.
    """
    chunks, blocks = [], 0
    for tokens in filter(None, sequences):
        chunks.append(Chunk(tokens, 0, range(blocks, blocks + blocks_for(len(tokens))), predicts=False))
        blocks += blocks_for(len(tokens))
    x = weights.embedding()([token for tokens in sequences for token in tokens]) * shape.embedding_scale
    squares: dict[str, Tensor] = {}
    for index, kind in enumerate(shape.attention):
        metadata = PagedMetadata(chunks, torch.tensor(kind.frequencies), kind.rope_scale, kind.window)
        kernels = _MeasuringKernels()
        layer = DecoderLayer(weights, index, kernels, shape, blocks)
        layer.add_branches(x, layer.attention(x, metadata))
        names = [f"decoder.layers.{index}.{part}" for part in LAYER_LINEARS]
        squares |= {name: linear.input_squares for name, linear in zip(names, kernels.linears, strict=True)}
        del layer  # before the next is read
    return squares | {"lm_head": _mean_squares(weights.norm("decoder.norm", shape.norm_epsilon)(x))}


def _mean_squares(x: Tensor) -> Tensor:
    squares = x.double().square_().mean(0)
    if not squares.isfinite().all():
        raise ModelError(f"The generator's values overflow even in fp32, so its weights are damaged. {REFETCH}")
    return squares
