"""The operations that a model is made of, in plain torch. Faster routes subclass these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wordgate.engine.backends.paged_attention import Heads, PagedAttention, PagedMetadata
from wordgate.engine.paging import Chunk, predicting_rows
from wordgate.engine.spec import DecoderShape, LayerAttention

GROUPS_TOGETHER = 8  # bounds the padded copy of keys and values
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_new": partial(F.gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
    "swish": F.silu,
}


@dataclass(frozen=True)
class Weights:
    """A linear layer as stored: a float matrix, or an int8 one with scales (see quantize.py)."""

    matrix: Tensor
    inputs: int
    scales: Tensor | None = None
    bias: Tensor | None = None
    input_scales: Tensor | None = None  # only if it is balanced


@dataclass(frozen=True)
class Norm:
    """Layer normalization, or RMS normalization when there is no bias."""

    weight: Tensor
    bias: Tensor | None
    epsilon: float

    def __call__(self, x: Tensor) -> Tensor:
        if self.bias is None:
            return F.rms_norm(x, self.weight.shape, self.weight, self.epsilon)
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.epsilon)


class Linear:
    def __init__(self, weights: Weights) -> None:
        self.inputs, self.outputs, self.bias = weights.inputs, len(weights.matrix), weights.bias
        self.input_scales = weights.input_scales

    def __call__(
        self, x: Tensor, norm: Norm | None = None, *, relu: bool = False, add_to: Tensor | None = None
    ) -> Tensor:
        """Apply the layer to rows of `x`. With `add_to`, add the result to that tensor in place."""
        y = self.multiply(norm(x) if norm else x)
        if self.bias is not None:
            y += self.bias
        if relu:
            y.relu_()
        return y if add_to is None else add_to.add_(y)

    def multiply(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def precisely(self, x: Tensor) -> Tensor:
        """Apply the layer with about twice the bits of `x`, at twice the cost, where it would be rounded."""
        return self(x)

    def gated(self, x: Tensor, add_to: Tensor | None, activation: str = "silu") -> Tensor:
        """Apply the layer to activation(gates) × values, the two halves of `x`."""
        gates, values = x.chunk(2, 1)
        return self(ACTIVATIONS[activation](gates) * values, add_to=add_to)


class FloatLinear(Linear):
    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._matrix = weights.matrix

    def multiply(self, x: Tensor) -> Tensor:
        return F.linear(x, self._matrix)


@dataclass(frozen=True)
class _PaddedGroups:
    slots: Tensor  # [group, key]
    key_mask: Tensor  # [group, 1, 1, key], added to the scores
    rows: Tensor  # [group, query]
    real_rows: Tensor  # [group, query]


@dataclass
class AttentionMetadata:
    """Which slots of the KV cache each query row reads. A group is a run of rows that read the same slots."""

    groups: Sequence[Sequence[int]]
    row_counts: Sequence[int]
    positions: Sequence[int]

    @cached_property
    def row_positions(self) -> Tensor:
        return torch.tensor(self.positions)

    @cached_property
    def slots(self) -> Tensor:
        """[group, key]"""
        table = np.empty((len(self.groups), max(map(len, self.groups))), np.int64)
        for row, group in zip(table, self.groups, strict=True):
            # Padding repeats a written slot: an unwritten one may hold NaN, which no mask hides.
            row[len(group) :] = group[0]
            row[: len(group)] = group
        return torch.from_numpy(table)

    @cached_property
    def padded(self) -> list[_PaddedGroups]:
        key_counts = torch.tensor([len(group) for group in self.groups])
        row_counts = torch.tensor(self.row_counts)[:, None]
        first_rows = row_counts.cumsum(0) - row_counts
        chunks = []
        for start in range(0, len(self.slots), GROUPS_TOGETHER):
            groups = slice(start, start + GROUPS_TOGETHER)
            keys, queries = torch.arange(int(key_counts[groups].max())), torch.arange(int(row_counts[groups].max()))
            real_rows = queries < row_counts[groups]
            key_mask = torch.where(keys < key_counts[groups, None], 0.0, -torch.inf)[:, None, None]
            rows = first_rows[groups] + queries * real_rows
            chunks.append(_PaddedGroups(self.slots[groups, : len(keys)], key_mask, rows, real_rows))
        return chunks


@dataclass(frozen=True)
class Step:
    """A decoder's chunks, as its kernels take them."""

    tokens: list[int] | Tensor
    predicting_rows: list[int] | Tensor
    metadata: list[Any]  # what these kernels' paged attention needs, for each kind of layer


class Kernels:
    name = "torch"
    kv_cache_dtype = torch.float32
    device = torch.device("cpu")

    def linear(self, weights: Weights) -> Linear:
        return FloatLinear(weights)

    def add_normalized(self, x: Tensor, branch: Tensor, norm: Norm) -> None:
        """Add a branch's output to `x` in place, through an RMS norm. Both are contiguous."""
        x += norm(branch)

    def store(self, rows: Tensor, kv_cache: Tensor, slots: Tensor) -> None:
        """`slots` are int32."""
        kv_cache[slots] = rows.to(kv_cache.dtype)

    def attend(
        self, queries: Tensor, kv_cache: Tensor, metadata: AttentionMetadata, heads: int, bias: Tensor | None
    ) -> Tensor:
        """Attend from already scaled `queries` [row, width] to `kv_cache` [slot, keys then values].

        `bias` is [head, key position - query position], with distance 0 in the middle.
        """
        results = []
        for groups in metadata.padded:
            stored = F.embedding(groups.slots, kv_cache).float().unflatten(2, (2, heads, -1))
            keys, values = stored.permute(2, 0, 3, 1, 4)
            mask = groups.key_mask
            if bias is not None:
                distances = torch.arange(keys.shape[2]) - metadata.row_positions[groups.rows, None]
                mask = mask + bias[:, distances + bias.shape[1] // 2].transpose(0, 1)
            grouped = queries[groups.rows].unflatten(2, (heads, -1)).transpose(1, 2)
            attended = F.scaled_dot_product_attention(grouped, keys, values, mask, scale=1.0)
            results.append(attended.transpose(1, 2)[groups.real_rows].flatten(1))
        return torch.cat(results)

    def paged_attention(self, heads: Heads, blocks: int) -> PagedAttention:
        return PagedAttention(heads, blocks, self.kv_cache_dtype, self.device)

    def plan(
        self, chunks: Sequence[Chunk], shape: DecoderShape, kinds: Sequence[tuple[Tensor, LayerAttention]]
    ) -> Step:
        """`kinds` are the layers' different attentions, each after its RoPE frequencies on the device."""
        return Step(
            [token for chunk in chunks for token in chunk.tokens],
            predicting_rows(chunks),
            [PagedMetadata(chunks, frequencies, kind.rope_scale, kind.window) for frequencies, kind in kinds],
        )


class FloatKernels(Kernels):
    def __init__(self, dtype: torch.dtype, device: torch.device) -> None:
        self.kv_cache_dtype, self.device = dtype, device
