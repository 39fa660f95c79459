"""How many threads the calling thread computes with, in the native kernels and in torch."""

import os
import sys
from collections.abc import Callable
from contextvars import Context, ContextVar

from wordgate.core.hardware import usable_cores
from wordgate.core.startup import collector_paused

_count: ContextVar[int] = ContextVar("threads", default=0)
_has_torch: ContextVar[bool] = ContextVar("has_torch", default=False)


def thread_count() -> int:
    if not _count.get():
        _count.set(usable_cores())
    return _count.get()


def use_threads(count: int) -> None:
    """torch follows, if this thread has started it."""
    _count.set(count)
    if _has_torch.get():
        sys.modules["torch"].set_num_threads(count)


def run_single_threaded(native_work: Callable[[], None]) -> None:
    """For a little work on any thread, which would otherwise keep a pool as large as the machine."""
    context = Context()
    context.run(_count.set, 1)
    context.run(native_work)


def start_torch() -> None:
    """For a compute thread, before its first work in torch. The native kernels do without it, which saves 200 MB."""
    if sys.platform == "linux":
        # Weights stream faster from huge pages.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with collector_paused():
        import torch

    torch.set_grad_enabled(False)
    _has_torch.set(True)
    use_threads(thread_count())
