"""Folders in the disk cache that are built once, under a lock, and are either whole or absent."""

import json
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

MANIFEST = "manifest.json"


def is_whole(entry: Path, stamp: str) -> bool:
    """Whether the entry was built from what `stamp` describes and is undamaged."""
    try:
        manifest = json.loads((entry / MANIFEST).read_text())
        return bool(manifest == {"stamp": stamp, "files": _checksums(entry)})
    except (OSError, ValueError):
        return False


def ensure_entry(entry: Path, stamp: str, build: Callable[[Path], None]) -> None:
    """Have `build` fill an empty folder unless the entry is whole. Blocks while another process builds it."""
    if is_whole(entry, stamp):
        return
    entry.parent.mkdir(parents=True, exist_ok=True)
    # The system releases this lock when its holder dies, so an interrupted start blocks nobody.
    with FileLock(f"{entry}.lock"):
        if is_whole(entry, stamp):
            return
        partial = Path(f"{entry}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            build(partial)
            (partial / MANIFEST).write_text(json.dumps({"stamp": stamp, "files": _checksums(partial)}))
            shutil.rmtree(entry, ignore_errors=True)
            os.rename(partial, entry)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _checksums(folder: Path) -> dict[str, int]:
    """Checked at every start, which also catches what a power cut left unwritten."""
    checksums = {}
    for path in folder.iterdir():
        if path.name != MANIFEST and not path.name.startswith("."):
            checksums[path.name] = 0
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    checksums[path.name] = zlib.crc32(chunk, checksums[path.name])
    return checksums
