"""Keep the work on a large text from holding up health checks and other callers."""

import time
from collections.abc import Callable
from typing import TypeVar

import gevent

from wordgate.engine.bridge import in_pool

YIELD_AFTER_S = 0.005
WORTH_A_THREAD_CHARACTERS = 4000

T = TypeVar("T")


class Pacer:
    """Is called in long loops."""

    def __init__(self) -> None:
        self._last_s = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last_s > YIELD_AFTER_S:
            gevent.sleep(0.001)
            self._last_s = time.monotonic()


def aside(work: Callable[[], T], characters: int) -> T:
    """For work that cannot pause, such as a library's parser."""
    return work() if characters < WORTH_A_THREAD_CHARACTERS else in_pool(gevent.get_hub().threadpool, work)
