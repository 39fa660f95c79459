"""Keep the work on a large text from holding up health checks and other callers."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import gevent
from gevent.lock import Semaphore

YIELD_AFTER_S = 0.005
GIVE_WAY_S = 9 * YIELD_AFTER_S  # which leaves it a tenth of the time


class _Slice(threading.local):
    """The time that all paced work may take together, between two turns of a thread's event loop."""

    def __init__(self) -> None:
        self.ends_s: float | None = None
        self.resuming = Semaphore()
        self._next_turn = gevent.get_hub().loop.timer(0, ref=False)

    def begin(self) -> None:
        self.ends_s = time.monotonic() + YIELD_AFTER_S
        self._next_turn.start(self._end)

    def _end(self) -> None:
        self.ends_s = None


_slice = _Slice()
_last_pause_s = -math.inf
_must_give_way: ContextVar[Callable[[], bool]] = ContextVar("must_give_way", default=lambda: False)


@contextmanager
def giving_way(is_needed: Callable[[], bool]) -> Iterator[None]:
    """Meanwhile, this greenlet's paced work mostly stands still whenever that is needed.

    Turns of the event loop are not enough for a model. Its thread needs the GIL after every operation, and waits for it
    each time that Python is busy, so that a sentence takes seconds.
    """
    token = _must_give_way.set(is_needed)
    try:
        yield
    finally:
        _must_give_way.reset(token)


def seconds_since_pause() -> float:
    """Since paced work last had to give the event loop a turn: that on a large text, or on many texts at once."""
    return time.monotonic() - _last_pause_s


def pace() -> None:
    """Call it in every loop over a caller's input. It raises whatever ends the request: its deadline, or a hang-up."""
    global _last_pause_s
    if _slice.ends_s is None:
        _slice.begin()
    elif time.monotonic() > _slice.ends_s:
        _last_pause_s = time.monotonic()
        if _must_give_way.get()():
            gevent.sleep(GIVE_WAY_S)
        # One at a time, so that the loop has a turn after each slice however many requests are being read.
        with _slice.resuming:
            gevent.sleep(0.001)
        _slice.begin()
