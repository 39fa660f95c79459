"""py3langid's n-gram model. Unpacking it takes most of a second, so workers map one unpacked copy from the cache."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from cachetools import cached
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from wordgate.core.cache_folder import ensure_entry

_ARRAYS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


class Identifier(LanguageIdentifier):  # type: ignore[misc]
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
    # The tables that it reads for each byte of a text must give Python's own integers, which are much faster.
    return Identifier(ptc, pc, classes.tolist(), moves.data, outputs.tolist(), norm_probs=True, tk_row=rows.tolist())
