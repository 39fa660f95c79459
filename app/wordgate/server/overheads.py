"""Spare a worker the work that Gunicorn and gevent would do for every request, to no use here."""

import time
from email.utils import formatdate
from functools import lru_cache
from typing import Any

import gevent
from gunicorn import util


def trim_overheads(cfg: Any) -> None:
    """For a process that is a worker's own."""
    gevent.config.track_greenlet_tree = False  # or each new greenlet copies its parent's stack
    # Gunicorn reads some thirty settings for a request, each through `__getattr__`.
    vars(cfg).update({name: getattr(cfg, name) for name in cfg.settings if not hasattr(type(cfg), name)})
    util.http_date = _http_date


def _http_date(timestamp: float | None = None) -> str:
    return _date_of_second(int(time.time() if timestamp is None else timestamp))


@lru_cache(1)
def _date_of_second(second: int) -> str:
    return formatdate(second, usegmt=True)
