"""A table of embeddings that stays in its file. Importing this does not import torch."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

# Unlike os.pread it keeps the GIL, which the compute thread would have to wait for again after every row.
_pread = ctypes.PyDLL(None).pread
_pread.argtypes, _pread.restype = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64], ctypes.c_ssize_t


class TableFile:
    """Rows are read, not mapped: mapped pages count as the worker's memory, and dropping them slows every step."""

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._path, self._dtype = path, table.dtype
        self.start: int = table.offset
        self.rows, self.width = table.shape
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)

    def __call__(self, tokens: Sequence[int]) -> np.ndarray:
        """In fp32."""
        rows = np.empty((len(tokens), self.width), self._dtype)
        first, size = rows.ctypes.data, self.width * rows.itemsize
        for row, token in enumerate(tokens):
            if token < 0 or _pread(self.descriptor, first + row * size, size, self.start + token * size) != size:
                raise IndexError(f"{self._path} has no row for a token")
        return rows.astype(np.float32, copy=False)
