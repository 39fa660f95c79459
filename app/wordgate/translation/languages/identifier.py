"""py3langid's n-gram model. Unpacking it takes most of a second, so workers map one unpacked copy from the cache."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import cached
from numpy.typing import ArrayLike, NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from wordgate.core.cache_folder import ensure_entry

_ARRAYS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


class Identifier(LanguageIdentifier):  # type: ignore[misc]
    def __init__(self, *tables: Any, tk_row: ArrayLike, **options: Any) -> None:
        super().__init__(*tables, tk_row=(), **options)
        self.tk_row = tk_row
        self._rowbase = (np.asarray(tk_row, np.uint32) << 8).data  # in place of py3langid's list

    def probabilities(self, text: str) -> NDArray[np.float32]:
        """Of each of `nb_classes`. `rank` takes a third as long again to name and sort them."""
        found: NDArray[np.float32] = self._decide(text)
        return found


@cached({}, key=lambda _: None)  # every cache has the same model
def load_identifier(cache_folder: Path | None) -> Identifier:
    if cache_folder:
        with suppress(OSError):  # the cache may be read-only, or its disk full
            ensure_entry(entry := cache_folder / "language-identifier", version("py3langid"), _write)
            return _read(entry)
    return _unpack()


def _unpack() -> Identifier:
    identifier: Identifier = Identifier.from_model_file(MODEL_FILE, norm_probs=True)
    return identifier


def _write(folder: Path) -> None:
    identifier = _unpack()
    for name in _ARRAYS:
        np.save(folder / f"{name}.npy", getattr(identifier, name))


def _read(folder: Path) -> Identifier:
    ptc, pc, classes, moves, outputs, rows = (np.asarray(np.load(folder / f"{name}.npy", "r")) for name in _ARRAYS)
    # The tables that it reads for each byte of a text are memoryviews. An array's items are slow to read, and a list's
    # take 12 MB and are seldom in the processor's caches.
    return Identifier(ptc, pc, classes.tolist(), moves.data, outputs.data, norm_probs=True, tk_row=rows)
