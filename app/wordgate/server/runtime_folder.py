"""The private folder for what an instance's workers share: metrics and rate buckets."""

import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

PREFIX = "wordgate-run-"
# A folder is locked a moment after it is made.
YOUNGEST_ABANDONED_S = 60


def parent() -> Path:
    """In memory where possible, so that a full disk does not stop a server that is running."""
    return Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())


def create(user: int) -> Path:
    """For the master, before any worker starts. Also removes the folders of instances that were killed."""
    for other in parent().glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > YOUNGEST_ABANDONED_S:
                os.close(_lock(other))
                shutil.rmtree(other)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent()))
    os.chown(folder, user, -1)  # Gunicorn's --user may give the workers another
    _lock(folder)  # held until the instance's last process ends, however it ends
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    return folder


def forget_worker(folder: Path, pid: int) -> None:
    """Its counters still count; its gauges no longer do."""
    # Imported only now, because the library reads its folder from the environment once, on import.
    from prometheus_client.multiprocess import mark_process_dead

    mark_process_dead(pid, str(folder))


def _lock(folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
