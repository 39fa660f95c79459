"""The paged KV cache, as a scheduler describes it to the kernels. Importing this does not import torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

BLOCK_TOKENS = 16


def blocks_for(tokens: int) -> int:
    return -(-tokens // BLOCK_TOKENS)


@dataclass(frozen=True)
class Chunk:
    """The tokens of one sequence that a step computes."""

    tokens: Sequence[int]
    start: int
    blocks: Sequence[int]  # from the sequence's first token on
    predicts: bool  # whether the token after these is wanted

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


def predicting_rows(chunks: Sequence[Chunk]) -> list[int]:
    ends = accumulate(len(chunk.tokens) for chunk in chunks)
    return [end - 1 for end, chunk in zip(ends, chunks, strict=True) if chunk.predicts]


class RowLayout:
    """Where a step's rows stand in their sequences and in the cache."""

    def __init__(self, chunks: Sequence[Chunk]) -> None:
        self.row_counts = [len(chunk.tokens) for chunk in chunks]
        self.blocks = np.zeros((len(chunks), max(len(chunk.blocks) for chunk in chunks)), np.int32)
        for row, chunk in zip(self.blocks, chunks, strict=True):
            row[: len(chunk.blocks)] = chunk.blocks
        self.row_sequences = np.arange(len(chunks), dtype=np.int32).repeat(self.row_counts)
        self.row_positions = np.concatenate([np.arange(chunk.start, chunk.end, dtype=np.int32) for chunk in chunks])
