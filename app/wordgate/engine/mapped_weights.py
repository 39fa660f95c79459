"""A converted folder's modules, in one file that is mapped read-only. Importing this does not import torch.

So every worker and instance on a host reads the same pages, and a reload copies nothing. weights.py names the modules.
"""

import json
import math
import mmap
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from wordgate.engine.backends.packing import Packed
from wordgate.engine.table_file import TableFile

WEIGHTS_FILE = "weights.bin"
INDEX_FILE = "weights.json"  # each array's type, shape and offset, by module
SCREEN = "lm_head.screen"
CACHE_LINE = 64
HUGE_PAGE = 2 << 20


def write_arrays(modules: Iterable[tuple[str, Mapping[str, np.ndarray | None]]], folder: Path) -> None:
    """Holds one module at a time."""
    index: dict[str, dict[str, object]] = {}
    (folder / WEIGHTS_FILE).unlink(missing_ok=True)  # whoever has the old file mapped keeps it
    with (folder / WEIGHTS_FILE).open("wb") as file:
        pending = bytearray()
        for name, arrays in modules:
            for kind, array in arrays.items():
                if array is not None:
                    pending += bytes(-len(pending) % CACHE_LINE)
                    index.setdefault(name, {})[kind] = array.dtype.str, array.shape, file.tell() + len(pending)
                    pending += np.ascontiguousarray(array).data
            # Written in whole huge pages, the file can be cached and mapped in them.
            whole = len(pending) // HUGE_PAGE * HUGE_PAGE
            file.write(memoryview(pending)[:whole])
            del pending[:whole]
        file.write(pending)
    (folder / INDEX_FILE).write_text(json.dumps(index))


def advise_huge_pages(pages: mmap.mmap, start: int = 0) -> None:
    if sys.platform == "linux" and len(pages) > start:
        with suppress(OSError):  # a kernel without them
            pages.madvise(mmap.MADV_HUGEPAGE, start)


class MappedWeights:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._index = json.loads((folder / INDEX_FILE).read_bytes())
        with (folder / WEIGHTS_FILE).open("rb") as file:
            self._pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        advise_huge_pages(self._pages)
        self.read_bytes = 0  # of the modules that have been asked for

    def has(self, name: str) -> bool:
        return name in self._index or (self.folder / f"{name}.npy").exists()

    def module(self, name: str, is_needed_now: bool = True) -> dict[str, np.ndarray]:
        """Unless it is not needed now, its pages are read in, so that no step waits for the disk."""
        arrays = {}
        for kind, (dtype, shape, offset) in self._index[name].items():
            array = np.frombuffer(self._pages, dtype, math.prod(shape), offset)
            if is_needed_now:
                array.view(np.uint8)[:: mmap.PAGESIZE].max()  # unlike madvise, this lets go of the GIL
                self.read_bytes += array.nbytes
            arrays[kind] = array.reshape(shape)
        return arrays

    def optional(self, name: str) -> np.ndarray | None:
        """The weight of a module that only some models have."""
        return self.module(name)["weight"] if self.has(name) else None

    def packed(self, name: str, is_needed_now: bool = True) -> Packed:
        return Packed(**self.module(name, is_needed_now))

    def table(self, name: str = "embed_tokens") -> TableFile:
        """A step reads only a few rows, so the table stays in its file, unquantized."""
        return TableFile(self.folder / f"{name}.npy")

    def head_rows(self) -> TableFile:
        """The output layer as it was before rounding. Only a generator and a screened translator keep it."""
        return self.table("lm_head" if (self.folder / "lm_head.npy").exists() else "embed_tokens")

    def release(self) -> None:
        """For a reader that has made its own copy: the pages no longer count as this process's."""
        self._pages.madvise(mmap.MADV_DONTNEED)
