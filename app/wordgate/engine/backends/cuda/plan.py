"""Work out a step's indices on the host, and send them up in one transfer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from wordgate.engine.backends.cuda.decode import Decode, Segments
from wordgate.engine.backends.cuda.prefill import Prefill
from wordgate.engine.backends.cuda.transfer import upload
from wordgate.engine.backends.torch_ops import Step
from wordgate.engine.paging import BLOCK_TOKENS, Chunk
from wordgate.engine.spec import DecoderShape, LayerAttention

# Keys times heads that decode together. It bounds their memory, and CUDA counts 32 threads for each in an int32.
SCORES_TOGETHER = 2**24


@dataclass(frozen=True)
class CudaMetadata:
    """Layers with the same RoPE and window share it."""

    row_slots: Tensor
    cos: Tensor  # [row, 1, dimension]
    signed_sin: Tensor  # the same, with its first half negated
    decodes: list[Decode]
    prefills: list[Prefill]


class _Layout:
    """Where the step's sequences stand among its rows and in the cache."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.starts, self.counts, sizes = np.array([(c.start, len(c.tokens), len(c.blocks)) for c in chunks]).T
        self.first_rows, self._first_blocks = self.counts.cumsum() - self.counts, sizes.cumsum() - sizes
        self._blocks = np.fromiter(chain.from_iterable(chunk.blocks for chunk in chunks), np.int32)
        sequences = np.arange(len(chunks)).repeat(self.counts)
        self.row_positions = np.arange(len(sequences)) + (self.starts - self.first_rows)[sequences]
        self.row_slots = self.slots(sequences, self.row_positions)
        self.prefilling = np.flatnonzero(self.counts > 1).tolist()

    def slots(self, sequences: np.ndarray | int, positions: np.ndarray) -> np.ndarray:
        blocks, offsets = np.divmod(positions, BLOCK_TOKENS)
        slots: np.ndarray = self._blocks[self._first_blocks[sequences] + blocks] * BLOCK_TOKENS + offsets
        return slots

    def rows(self, sequence: int) -> slice:
        return slice(int(self.first_rows[sequence]), int(self.first_rows[sequence] + self.counts[sequence]))

    def reads(self, window: int | None, heads: int) -> tuple[list[list[np.ndarray]], list[np.ndarray]]:
        """The arrays of each Decode, and the slots of each Prefill."""
        firsts = np.maximum(self.starts + 1 - window, 0) if window else np.zeros_like(self.starts)
        decoding = np.flatnonzero(self.counts == 1)
        turns = ((self.starts + 1 - firsts)[decoding] * heads).cumsum() // SCORES_TOGETHER
        groups = [decoding[turns == turn] for turn in np.unique(turns)]
        ends = self.starts + self.counts
        prefills = [self.slots(each, np.arange(firsts[each], ends[each])) for each in self.prefilling]
        return [self._decode_arrays(group, firsts[group]) for group in groups], prefills

    def _decode_arrays(self, sequences: np.ndarray, firsts: np.ndarray) -> list[np.ndarray]:
        cut, rows = Segments.between(firsts, self.starts[sequences]), self.first_rows[sequences]
        slots = self.slots(sequences[cut.owners, None], cut.positions)
        indices = [each.astype(np.int32) for each in (rows[cut.owners], slots, cut.of_rows)]
        return [rows, *indices, cut.key_padding, cut.segment_padding]


def plan_step(
    chunks: Sequence[Chunk],
    shape: DecoderShape,
    kinds: Sequence[tuple[Tensor, LayerAttention]],
    kv_cache_dtype: torch.dtype,
    device: torch.device,
) -> Step:
    layout = _Layout(chunks)
    reads = {window: layout.reads(window, shape.heads) for window in {kind.window for _, kind in kinds}}
    arrays = [
        np.fromiter(chain.from_iterable(chunk.tokens for chunk in chunks), np.int64),
        (layout.first_rows + layout.counts - 1)[[chunk.predicts for chunk in chunks]],
        layout.row_positions,
        layout.row_slots,
    ]
    for decodes, prefills in reads.values():
        arrays += chain(*decodes, prefills)

    moved: Iterator[Tensor] = iter(upload(arrays, device))
    tokens, predicting, positions, row_slots = islice(moved, 4)
    readers = {
        window: (
            [Decode(shape.heads, shape.kv_heads, *islice(moved, len(each))) for each in decodes],
            [Prefill(layout.rows(each), next(moved), window, kv_cache_dtype) for each in layout.prefilling],
        )
        for window, (decodes, _) in reads.items()
    }
    metadata = []
    for frequencies, kind in kinds:
        angles = positions[:, None, None] * frequencies
        cos, sin = angles.cos() * kind.rope_scale, angles.sin() * kind.rope_scale
        metadata.append(
            CudaMetadata(row_slots, torch.cat([cos, cos], 2), torch.cat([-sin, sin], 2), *readers[kind.window])
        )
    return Step(tokens, predicting, metadata)
