"""CausalAttention on the compiled library."""

import ctypes
from ctypes import c_float, c_int, c_void_p
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from wordgate.engine.backends.paged_attention import Heads, PagedAttention, PagedMetadata


class _Cache(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("kv_cache", "query_norm", "key_norm")),
        *((name, c_int) for name in ("heads", "kv_heads", "head_size", "norm_after_rope")),
        *((name, c_float) for name in ("norm_epsilon", "scale")),
    )


class _Step(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("blocks", "row_sequences", "row_positions", "tiles", "cos", "sin")),
        *((name, c_int) for name in ("rows", "max_blocks", "tile_count", "window")),
    )


@lru_cache(2)  # every layer asks about the same step, with a window or without
def _describe(step: PagedMetadata, group_size: int, tile: int) -> tuple[_Step, np.ndarray]:
    """The tiles are returned too, since the structure only points to them."""
    query_starts = accumulate((rows * group_size for rows in step.row_counts), initial=0)
    spans = []
    for start, end in pairwise(query_starts):
        spans += [(first, min(tile, end - first)) for first in range(start, end, tile)]
    tiles = np.array(spans, np.int32)
    arrays = [array.ctypes.data for array in (step.blocks, step.row_sequences, step.row_positions, tiles)]
    counts = len(step.row_positions), step.blocks.shape[1], len(tiles), step.window or 0
    return _Step(*arrays, step.cos.data_ptr(), step.sin.data_ptr(), *counts), tiles


class NativePagedAttention(PagedAttention):
    def __init__(self, heads: Heads, blocks: int, library: ctypes.CDLL) -> None:
        super().__init__(heads, blocks, torch.float16, torch.device("cpu"))
        self._attend, self._tile = library.paged_attention, c_int.in_dll(library, "query_tile").value
        self._attend.argtypes = [c_void_p, c_void_p, c_void_p, c_void_p, c_int]
        cache = _Cache(self._kv_cache.data_ptr(), heads=heads.queries, kv_heads=heads.keys, head_size=heads.size)
        cache.scale = heads.size**-0.5 if heads.scale is None else heads.scale
        if norm := heads.qk_norm:
            cache.query_norm, cache.key_norm = norm.query_weight.data_ptr(), norm.key_weight.data_ptr()
            cache.norm_after_rope, cache.norm_epsilon = norm.after_rope, norm.epsilon
        self._cache = ctypes.byref(cache)

    def __call__(self, projected: Tensor, step: PagedMetadata) -> Tensor:
        heads = self._heads
        if 2 * step.cos.shape[1] != heads.size:  # the C code would read past the tables
            raise ValueError(f"RoPE covers {2 * step.cos.shape[1]} of a head's {heads.size} dimensions, not all")
        described, _tiles = _describe(step, heads.queries // heads.keys, self._tile)
        out = torch.empty(described.rows, heads.queries * heads.size)
        threads = torch.get_num_threads()
        if self._attend(self._cache, ctypes.byref(described), projected.data_ptr(), out.data_ptr(), threads):
            raise MemoryError("no memory for attention's scores")
        return out
