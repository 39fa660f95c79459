"""Find the generator's GPU without importing torch here, and see that only one process loads it."""

import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from wordgate.core.errors import SettingsError
from wordgate.core.settings import INTEGER_PRECISIONS, Settings

HOW_TO_SPLIT = (
    "Keep one instance with one worker for each GPU; that worker translates on every core. For more, add instances "
    "with WORDGATE_GENERATE_MODEL=none, and have Nginx send /generate and /v1 to the GPU's owner, as `make stack` does."
)

TRIAL_TIMEOUT_S = 120
# torch calls a card that is too old for it available, so only running a kernel tells.
_TRIAL = """
import torch
try:
    matrix = torch.ones(8, 8, dtype=torch.float16, device="cuda")
    (matrix @ matrix).sum().item()
except Exception as error:
    print(str(error).strip().partition("\\n")[0])
    raise SystemExit(1)
"""

_held: set[str] = set()


@dataclass(frozen=True)
class Gpu:
    uuid: str
    name: str
    free_bytes: int


def visible_gpus() -> list[Gpu]:
    """In nvidia-smi's order, or that of CUDA_VISIBLE_DEVICES."""
    # Through env, which always starts. When a program does not, gevent closes its pipes twice, and by the second time
    # their numbers may belong to files that another thread has opened.
    query = ["env", "nvidia-smi", "--query-gpu=uuid,memory.free,name", "--format=csv,noheader,nounits"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [line.split(", ", 2) for line in lines if line.startswith("GPU-")]
    # A GPU that shares the host's memory reports none of its own.
    gpus = [Gpu(uuid, name, int(free) << 20 if free.isdecimal() else 0) for uuid, free, name in rows]
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return gpus
    chosen = []
    for word in map(str.strip, os.environ["CUDA_VISIBLE_DEVICES"].split(",")):
        matches = [gpu for i, gpu in enumerate(gpus) if word == str(i) or (word[4:] and gpu.uuid.startswith(word))]
        if word.startswith("MIG-") and gpus:
            matches = [Gpu(word, "a MIG slice", 0)]
        if not matches:
            break  # as CUDA does
        chosen.append(matches[0])
    return chosen


def generator_gpu(settings: Settings) -> Gpu | None:
    """None if there is no generator or it runs on the CPU. Raises SettingsError."""
    device = settings.generate_device
    if "generate" not in settings.models or settings.generates_remotely or device == "cpu":
        return None
    if device == "auto":
        return next(usable_gpus(settings), None)
    if settings.precision in INTEGER_PRECISIONS:
        raise SettingsError(
            f"WORDGATE_GENERATE_DEVICE is {device}, but {settings.precision} runs only on a CPU. Unset one of them."
        )
    gpus, index = visible_gpus(), int(device.partition(":")[2] or 0)
    if index >= len(gpus):
        raise SettingsError(
            f"WORDGATE_GENERATE_DEVICE is {device}, but {len(gpus)} GPUs are visible. "
            "Check nvidia-smi and CUDA_VISIBLE_DEVICES, or set it to cpu."
        )
    return gpus[index]


def usable_gpus(settings: Settings) -> Iterator[Gpu]:
    """Those that `auto` may take. Each is tried only once it is asked for."""
    return (gpu for gpu in _auto_candidates(settings) if not _why_unusable(gpu.uuid))


def why_no_gpu(settings: Settings) -> str | None:
    """The notice for when `auto` has passed over every GPU that there is."""
    reasons = [(gpu, _why_unusable(gpu.uuid)) for gpu in _auto_candidates(settings)]
    if not reasons or not all(reason for _, reason in reasons):
        return None
    gpu, reason = reasons[0]
    return fallback_notice(gpu, f"torch {version('torch')} cannot use it: {reason}")


def fallback_notice(gpu: Gpu, reason: str) -> str:
    return f"The generator runs on the CPU, not on {gpu.name}: {reason.rstrip('.')}."


def _auto_candidates(settings: Settings) -> list[Gpu]:
    is_local = "generate" in settings.models and not settings.generates_remotely
    return (
        visible_gpus()
        if is_local and settings.generate_device == "auto" and settings.precision not in INTEGER_PRECISIONS
        else []
    )


@cache  # the master's answer holds for its workers and its reloads, when the card may be full
def _why_unusable(uuid: str) -> str | None:
    """Tried in a process of its own: the master must know before it forks, and CUDA does not survive a fork."""
    if version("torch").endswith("+cpu"):
        return "it is a build without CUDA"
    command, environment = [sys.executable, "-P", "-c", _TRIAL], os.environ | {"CUDA_VISIBLE_DEVICES": uuid}
    try:
        trial = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TRIAL_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return f"a trial took over {TRIAL_TIMEOUT_S} s"
    if trial.returncode:
        return trial.stdout.strip() or f"a trial ended with status {trial.returncode}"
    return None


def claim_for_instance(gpu: Gpu, workers: int) -> None:
    """For the master, which owns the GPU until it and its workers have exited. Raises SettingsError."""
    if workers > 1:
        raise SettingsError(f"{workers} workers would each load the generator onto {gpu.name}. {HOW_TO_SPLIT}")
    if not _lock(f"{gpu.uuid}.instance"):
        raise SettingsError(f"Another Wordgate instance already owns {gpu.name} ({gpu.uuid}). {HOW_TO_SPLIT}")


def try_claim_for_worker(gpu: Gpu) -> bool:
    """False while the worker that this one replaces is still alive."""
    return _lock(f"{gpu.uuid}.worker")


def _lock(name: str) -> bool:
    """Held until the process exits. Opened to read, so that another user's file serves as well."""
    if name in _held:
        return True
    path = Path(tempfile.gettempdir()) / f"wordgate-{name}.lock"
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT), 0o444)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    _held.add(name)
    return True
