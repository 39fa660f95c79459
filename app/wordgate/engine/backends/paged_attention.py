"""Paged attention: a decoder's self-attention over the blocks of a KV cache, in plain torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wordgate.engine.paging import BLOCK_TOKENS, Chunk, RowLayout

PADDED_KEYS = 16384  # bounds the copy of keys and values that sequences attend to together


@dataclass(frozen=True)
class QkNorm:
    """RMS normalization of each head's query and key."""

    query_weight: Tensor
    key_weight: Tensor
    epsilon: float
    after_rope: bool

    def __call__(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        size = self.query_weight.shape
        return F.rms_norm(queries, size, self.query_weight, self.epsilon), F.rms_norm(
            keys, size, self.key_weight, self.epsilon
        )


@dataclass(frozen=True)
class Heads:
    queries: int
    keys: int  # fewer than the queries in grouped-query attention
    size: int
    scale: float | None = None  # of the scores; None is 1 / sqrt(size)
    qk_norm: QkNorm | None = None


@dataclass(frozen=True)
class _Group:
    rows: Tensor  # [sequence, query]
    slots: Tensor  # [sequence, key]
    visible: Tensor  # [sequence, 1, query, key]


class PagedMetadata(RowLayout):
    """A step's rows with their RoPE and window. Layers that have the same share it."""

    def __init__(
        self, chunks: Sequence[Chunk], frequencies: Tensor, rope_scale: float, window: int | None = None
    ) -> None:
        super().__init__(chunks)
        self.window = window
        self._device = frequencies.device
        angles = self._tensor(self.row_positions)[:, None] * frequencies
        self.cos, self.sin = angles.cos() * rope_scale, angles.sin() * rope_scale

    @cached_property
    def row_slots(self) -> Tensor:
        return self._slots(self.row_sequences, self.row_positions)

    @cached_property
    def groups(self) -> list[_Group]:
        """Sequences with one row attend together, padded; a piece of a prompt attends by itself."""
        runs = np.split(np.arange(len(self.row_positions)), np.cumsum(self.row_counts)[:-1])
        groups = [run[None] for run in runs if len(run) > 1]
        single = sorted((run for run in runs if len(run) == 1), key=lambda run: -self.row_positions[run[0]])
        while single:
            count = max(1, PADDED_KEYS // (self.row_positions[single[0][0]] + 1))
            groups.append(np.stack(single[:count]))
            del single[:count]
        return [self._group(rows) for rows in groups]

    def _group(self, rows: np.ndarray) -> _Group:
        positions = self.row_positions[rows]
        keys = np.arange(positions.max() + 1)
        # Padding repeats a written slot: an unwritten one may hold NaN, which no mask hides.
        slots = self._slots(self.row_sequences[rows[:, :1]], np.minimum(keys, positions[:, -1:]))
        distances = self._tensor(positions)[:, None, :, None] - self._tensor(keys)
        return _Group(self._tensor(rows), slots, (distances >= 0) & (distances < (self.window or len(keys))))

    def _slots(self, sequences: np.ndarray, positions: np.ndarray) -> Tensor:
        return self._tensor(self.blocks[sequences, positions // BLOCK_TOKENS] * BLOCK_TOKENS + positions % BLOCK_TOKENS)

    def _tensor(self, numbers: np.ndarray) -> Tensor:
        return torch.from_numpy(numbers).to(self._device, torch.long)


def apply_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    left, right = x.chunk(2, -1)
    return torch.cat([left * cos - right * sin, right * cos + left * sin], -1).to(x.dtype)


def split_and_rotate(projected: Tensor, heads: Heads, metadata: PagedMetadata) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values as attention takes them, each [row, head, dimension]."""
    queries, keys, values = projected.unflatten(1, (-1, heads.size)).split([heads.queries, heads.keys, heads.keys], 1)
    norm, cos, sin = heads.qk_norm, metadata.cos[:, None], metadata.sin[:, None]
    if norm and not norm.after_rope:
        queries, keys = norm(queries, keys)
    queries, keys = apply_rope(queries, cos, sin), apply_rope(keys, cos, sin)
    if norm and norm.after_rope:
        queries, keys = norm(queries, keys)
    return queries, keys, values


class PagedAttention:
    """One layer's attention, with its part of the cache. On a CPU, pages become resident only when first used."""

    def __init__(self, heads: Heads, blocks: int, dtype: torch.dtype, device: torch.device) -> None:
        self._heads = heads
        self._kv_cache = torch.empty(blocks * BLOCK_TOKENS, 2 * heads.keys, heads.size, dtype=dtype, device=device)

    def __call__(self, projected: Tensor, metadata: PagedMetadata) -> Tensor:
        """`projected` is [row, queries then keys then values]."""
        queries, keys, values = split_and_rotate(projected, self._heads, metadata)
        self._kv_cache[metadata.row_slots] = torch.cat([keys, values], 1).to(self._kv_cache.dtype)

        out = projected.new_empty(queries.shape)
        for group in metadata.groups:
            keys, values = self._kv_cache[group.slots].to(projected.dtype).transpose(1, 2).chunk(2, 1)
            group_queries = queries[group.rows].transpose(1, 2)
            attended = F.scaled_dot_product_attention(
                group_queries, keys, values, group.visible, scale=self._heads.scale, enable_gqa=True
            )
            out[group.rows] = attended.transpose(1, 2)
        return out.flatten(1)
