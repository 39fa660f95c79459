"""The embedding table. A step reads only a few rows, so it stays in its file, unquantized."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


class Embedding:
    def __init__(self, path: Path, scale: float) -> None:
        self._table, self._scale = np.load(path, mmap_mode="r"), scale

    def __call__(self, tokens: Sequence[int]) -> Tensor:
        rows = torch.from_numpy(self._table[list(tokens)]).float()
        # The pages stay in the system's cache; left mapped, the whole table would count as this worker's memory.
        self._table.base.madvise(mmap.MADV_DONTNEED)
        return rows * self._scale
