"""What the peers need built, installed or converted. It is kept in Wordgate's cache, so each thing is made once."""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from wordgate.core.cache_folder import ensure_entry
from wordgate.core.errors import WordgateError
from wordgate.core.settings import Settings
from wordgate.models import hub


def peer_folder(name: str, version: str) -> Path:
    return Settings.from_environment().cache_folder / "peers" / f"{name}-{version}"


def checkpoint_folder(model: str, role: hub.Role = hub.TRANSLATOR) -> Path:
    return Path(model) if Path(model).is_dir() else hub.fetch(model, role)


def ensure_converted(peer: Path, checkpoint: Path, kind: str, convert: Callable[[Path], None]) -> Path:
    """`convert` fills an empty folder. It does so again when the checkpoint's files have changed."""
    files = sorted(path for path in checkpoint.iterdir() if not path.name.startswith("."))
    stamp = str([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    folder = peer / "models" / f"{hashlib.sha256(bytes(checkpoint)).hexdigest()[:10]}-{kind}"

    def announce_and_convert(partial: Path) -> None:
        print(f"Converting {checkpoint} to {kind} for {peer.name}; this happens once.", file=sys.stderr, flush=True)
        convert(partial)

    ensure_entry(folder, stamp, announce_and_convert)
    return folder


def set_up(peer: str, *command: object) -> None:
    result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        raise WordgateError(f"Setting up {peer} failed. Mend it, or leave it out of --peers:\n{result.stdout[-2000:]}")
