"""Find damage in the hub's own cache, where a file is named by a hash of its content."""

import hashlib
from pathlib import Path


def damaged_files(snapshot: Path, skipped: set[Path]) -> list[Path]:
    return [path for path in sorted(snapshot.iterdir()) if path.is_symlink() and path not in skipped and _differs(path)]


def _differs(link: Path) -> bool:
    blob = link.resolve()
    if not blob.is_file():
        return False  # merely missing, so it is downloaded if it is needed
    if len(blob.name) == 64:
        with blob.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() != blob.name
    if len(blob.name) == 40:  # a small file, under its git hash or, from some mirrors, its plain one
        content = blob.read_bytes()
        return all(
            hashlib.sha1(start + content).hexdigest() != blob.name for start in (b"blob %d\0" % len(content), b"")
        )
    return False
