"""Attention for sequences that have one row in a step, reading the KV cache where it lies.

Seen as an embedding table, the cache has a row for each slot and head. A weighted sum of values is then an
`embedding_bag`, and the scores are that operation's gradient by its weights: a dot product for each index.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

# One GPU thread sums a bag, so a sequence is cut into segments, which attend apart and are merged by log-sum-exp.
SEGMENT_KEYS = 64
# Scores leave their kernel in fp16, which Qwen2's would overflow. Dividing by a power of two loses no bits.
HEADROOM = 128


@dataclass(frozen=True)
class Segments:
    """Padding repeats what its row does read: an unwritten slot may hold NaN, which no mask hides."""

    owners: np.ndarray  # each segment's row
    positions: np.ndarray  # [segment, key]
    key_padding: np.ndarray
    of_rows: np.ndarray  # [row, segment]
    segment_padding: np.ndarray

    @classmethod
    def between(cls, firsts: np.ndarray, lasts: np.ndarray) -> "Segments":
        """From the positions of each row's first and last key."""
        counts = (lasts - firsts) // SEGMENT_KEYS + 1
        owners, starts = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
        offsets = firsts[owners] + (np.arange(len(owners)) - starts[owners]) * SEGMENT_KEYS
        positions, last = offsets[:, None] + np.arange(SEGMENT_KEYS), lasts[owners, None]
        places = np.arange(counts.max())
        of_rows = starts[:, None] + np.minimum(places, counts[:, None] - 1)
        return cls(owners, np.minimum(positions, last), positions > last, of_rows, places >= counts[:, None])


class Decode:
    """Some of a step's decoding rows. The device spreads their indices over the heads, once for all layers."""

    def __init__(
        self,
        heads: int,
        kv_heads: int,
        rows: Tensor,
        segment_rows: Tensor,
        slots: Tensor,
        row_segments: Tensor,
        key_padding: Tensor,
        segment_padding: Tensor,
    ) -> None:
        self.rows = rows
        arange = partial(torch.arange, dtype=torch.int32, device=rows.device)
        head = arange(heads)[:, None]
        keys = slots[:, None] * (2 * kv_heads) + head // (heads // kv_heads)  # [segment, head, key]
        self._keys, self._key_bags = keys.flatten(), arange(0, keys.numel(), SEGMENT_KEYS)
        self._key_queries = (segment_rows[:, None, None] * heads + head).expand_as(keys).contiguous().flatten()
        parts = row_segments[:, None] * heads + head  # [row, head, segment]
        self._parts, self._part_bags = parts.flatten(), arange(0, parts.numel(), parts.shape[2])
        self._key_mask, self._segment_mask = _mask(key_padding[:, None]), _mask(segment_padding[:, None])

    def __call__(self, queries: Tensor, kv_cache: Tensor, scale: float | None) -> Tensor:
        """`queries` are all of the step's, [row, head, dimension]. The result has only these rows."""
        _, heads, size = queries.shape
        keys = kv_cache.flatten(0, 1)
        values = keys[kv_cache.shape[1] // 2 :]
        products = torch.ops.aten._embedding_bag_per_sample_weights_backward(
            (queries / HEADROOM).flatten(0, 1), keys, self._keys, self._key_bags, self._key_queries, mode=0
        )
        scale = size**-0.5 if scale is None else scale
        scores = torch.add(self._key_mask, products.view(-1, heads, SEGMENT_KEYS), alpha=scale * HEADROOM)
        logs = scores.log_softmax(2)
        weights = torch.exp(logs.flatten(), out=products)
        attended = F.embedding_bag(self._keys, values, self._key_bags, mode="sum", per_sample_weights=weights)

        log_sums = (scores[..., 0] - logs[..., 0]).flatten()  # a segment's first key is never padding
        log_sums = log_sums.index_select(0, self._parts).view(len(self.rows), heads, -1)
        shares = (log_sums + self._segment_mask).softmax(2).flatten().to(attended.dtype)
        merged = F.embedding_bag(self._parts, attended, self._part_bags, mode="sum", per_sample_weights=shares)
        return merged.view(-1, heads, size)


def _mask(padding: Tensor) -> Tensor:
    """In fp32, so that adding it widens the scores too."""
    return torch.zeros_like(padding, dtype=torch.float32).masked_fill_(padding, -torch.inf)
