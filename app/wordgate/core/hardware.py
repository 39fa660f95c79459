"""How many workers and threads suit the cores and memory that this process may really use."""

import os
import platform
from pathlib import Path

import psutil

from wordgate.core.settings import Settings

CORES_PER_WORKER = 8
BYTES_PER_MODEL = 2 << 30
# Python, the tokenizers, scratch space, and torch on the routes that need it; docs/performance.md has measured totals.
WORKER_BYTES = 500_000_000


def worker_count(settings: Settings, owns_gpu: bool = False) -> int:
    if owns_gpu:
        return settings.workers or 1
    by_cores = usable_cores() // settings.instances // CORES_PER_WORKER
    by_memory = (
        usable_memory_bytes()
        // settings.instances
        // (BYTES_PER_MODEL * max(1, len(settings.models) - settings.generates_remotely))
    )
    return settings.workers or max(1, min(by_cores, by_memory))


def thread_count(settings: Settings, workers: int) -> int:
    return settings.threads or max(1, usable_cores() // settings.instances // workers)


def memory_share_bytes(settings: Settings, workers: int | None = None) -> int:
    """Of each worker. Unless told, there are as many as a start with no GPU would have."""
    return usable_memory_bytes() // settings.instances // (workers or worker_count(settings))


def processor_name() -> str:
    lines = _read(Path("/proc/cpuinfo")).splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def usable_cores(root: Path = Path("/")) -> int:
    """Physical cores, since a second thread on a core adds nothing to matrix products."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for folder in _cgroup_folders(root, "cpu"):
        quota = _numbers(folder / "cpu.max") or [
            *_numbers(folder / "cpu.cfs_quota_us"),
            *_numbers(folder / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:
            limits.append(quota[0] // quota[1])
    return max(1, min(limits))


def usable_memory_bytes(root: Path = Path("/")) -> int:
    limits = [int(psutil.virtual_memory().total)]
    for folder in _cgroup_folders(root, "memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    return min(limits)


def _cgroup_folders(root: Path, controller: str) -> list[Path]:
    """This process's group and its ancestors, in cgroup v2 and v1. None where there are no cgroups."""
    folders = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            folders += [mount / ancestor for ancestor in (group, *group.parents)]
    return folders


def _numbers(path: Path) -> list[int]:
    """No limit is written as `max` or -1, and so is left out."""
    return [int(word) for word in _read(path).split() if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
