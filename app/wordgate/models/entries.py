"""Where a model's files come from, and the cache entries that are made of them."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wordgate.cache_folder import ensure_entry, is_whole
from wordgate.engine.native.build import KernelBuildError, ensure_library
from wordgate.engine.spec import FORMAT_VERSION
from wordgate.errors import ModelError
from wordgate.models import hub


@dataclass(frozen=True)
class Source:
    name: str
    folder: Path | None = None  # None for a model on the hub

    @classmethod
    def chosen(cls, model: str, files: hub.Files) -> Self:
        folder = Path(model).expanduser().resolve()
        if folder.is_dir():
            return cls(str(folder), folder)
        if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model, re.ASCII):
            raise ModelError(
                f"{model} is not a folder. Set {files.setting} to the folder that holds config.json, "
                f"or to a hub name such as {files.example}."
            )
        return cls(model)

    def fetch(self, files: hub.Files) -> Path:
        folder = self.folder or hub.fetch(self.name, files)
        hub.require_files(folder, files)
        return folder

    def cached(self, cache_folder: str, kind: str) -> Path | None:
        entry = self._entry(cache_folder, kind)
        return entry if is_whole(entry, self._stamp()) else None

    def ensure(self, cache_folder: str, kind: str, build: Callable[[Path], None]) -> Path:
        entry = self._entry(cache_folder, kind)
        ensure_entry(entry, self._stamp(), build)
        return entry

    def _entry(self, cache_folder: str, kind: str) -> Path:
        digest = hashlib.sha256(os.fsencode(self.name)).hexdigest()[:10]
        return Path(cache_folder) / "models" / f"{Path(self.name).name}-{kind}-{digest}"

    def _stamp(self) -> str:
        if not self.folder:
            return json.dumps([FORMAT_VERSION, "hub"])
        files = [(path.name, path.stat()) for path in self.folder.iterdir() if path.is_file()]
        return json.dumps([FORMAT_VERSION, sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in files)])


def native_library(cache_folder: str, precision: str, kernels: str) -> tuple[str | None, list[str]]:
    """The compiled kernels, or why there are none."""
    if precision != "int8" or kernels not in ("auto", "native"):
        return None, []
    try:
        return str(ensure_library(Path(cache_folder))), []
    except KernelBuildError as error:
        note = f"The native kernels are not available: {error}."
        if kernels == "native":
            raise ModelError(f"{note} Unset WORDGATE_KERNELS to use a slower route.") from error
        return None, [note]
