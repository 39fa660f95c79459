"""Measure what a decoder's products are given, so that conversion can round their weights to suit."""

from collections.abc import Iterator, Sequence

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
    rows: Tensor

    def multiply(self, x: Tensor) -> Tensor:
        self.rows = _finite(x)
        return super().multiply(x)


class _MeasuringKernels(Kernels):
    def __init__(self) -> None:
        self.linears: list[_MeasuringLinear] = []

    def linear(self, weights: Weights) -> Linear:
        self.linears.append(_MeasuringLinear(weights))
        return self.linears[-1]


def measure_inputs(
    shape: DecoderShape, weights: ModelWeights, sequences: Sequence[list[int]]
) -> Iterator[tuple[str, Tensor]]:
    """Each product's name and input rows, in the order of use. Runs in fp32, with one layer in memory at a time.

    Each sequence's first token counts too: its few huge channels, unless scaled down, cost more than all else.
    """
    chunks, blocks = [], 0
    for tokens in filter(None, sequences):
        chunks.append(Chunk(tokens, 0, range(blocks, blocks + blocks_for(len(tokens))), predicts=False))
        blocks += blocks_for(len(tokens))
    x = weights.embedding()([token for tokens in sequences for token in tokens]) * shape.embedding_scale
    for index, kind in enumerate(shape.attention):
        metadata = PagedMetadata(chunks, torch.tensor(kind.frequencies), kind.rope_scale, kind.window)
        kernels = _MeasuringKernels()
        layer = DecoderLayer(weights, index, kernels, shape, blocks)
        layer.add_branches(x, layer.attention(x, metadata))
        names = [f"decoder.layers.{index}.{part}" for part in LAYER_LINEARS]
        yield from zip(names, [linear.rows for linear in kernels.linears], strict=True)
        del layer, kernels  # before the next is read
    yield "lm_head", _finite(weights.norm("decoder.norm", shape.norm_epsilon)(x))


def _finite(x: Tensor) -> Tensor:
    if not x.isfinite().all():
        raise ModelError(f"The generator's values overflow even in fp32, so its weights are damaged. {REFETCH}")
    return x
