"""Take a flood's requests in batches.

A worker that wakes for each finds the processor's caches full of the model's weights, and a refusal then costs it
several times as much. This also slows a caller who asks again the moment that it is refused.
"""

import time
from collections.abc import Callable
from typing import Any

import gevent
from gevent.server import StreamServer

BATCH_S = 0.05


def until_next_batch_s() -> float:
    """By the clock, so that all who wait wake together."""
    return BATCH_S - time.monotonic() % BATCH_S


class Listener(StreamServer):  # type: ignore[misc]
    """During a flood, once it finds nobody else waiting, it leaves newcomers for the next batch."""

    def __init__(self, *arguments: Any, is_flooded: Callable[[], bool], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._is_flooded = is_flooded

    def do_read(self) -> Any:
        accepted = super().do_read()
        if not accepted and self._is_flooded():
            self.stop_accepting()
            gevent.spawn_later(until_next_batch_s(), self._resume)
        return accepted

    def _resume(self) -> None:
        if self.started:
            self.start_accepting()
