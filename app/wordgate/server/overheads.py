"""Spare a worker the work that Gunicorn, gevent and Python would do for every request, to no use here."""

import gc
import time
from email.utils import formatdate
from functools import lru_cache
from typing import Any

import gevent
from gunicorn import util

# With Python's own 700, 10 and 10, the requests in flight are walked again and again, and next to nothing is freed.
# Full collections come as often as with those.
COLLECTOR_THRESHOLDS = 5000, 5, 2


def trim_overheads(cfg: Any) -> None:
    """For a process that is a worker's own."""
    gc.set_threshold(*COLLECTOR_THRESHOLDS)
    gevent.config.track_greenlet_tree = False  # or each new greenlet copies its parent's stack
    # Gunicorn reads some thirty settings for a request, each through `__getattr__`.
    vars(cfg).update({name: getattr(cfg, name) for name in cfg.settings if not hasattr(type(cfg), name)})
    util.http_date = _http_date


def _http_date(timestamp: float | None = None) -> str:
    return _date_of_second(int(time.time() if timestamp is None else timestamp))


@lru_cache(1)
def _date_of_second(second: int) -> str:
    return formatdate(second, usegmt=True)
