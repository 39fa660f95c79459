"""An id, one log line and the metrics for each request. Routes add to the line through `g.entry.fields`."""

import logging
import re
import secrets
import time
from functools import cache, partial
from typing import Any

from flask import Flask, Response, g, request

from wordgate import metrics
from wordgate.api.access import UNLIMITED_PATHS
from wordgate.logs import log_request

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(r"[\w.-]{1,128}", re.ASCII)  # as in deploy/nginx.conf


class Entry:
    def __init__(self, environ: dict[str, Any]) -> None:
        given = environ.get("HTTP_X_REQUEST_ID", "")
        self.id: str = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(16)
        self.started_s = time.perf_counter()
        self.fields: dict[str, Any] = {}

    def record(self, route: str, method: str, path: str, status: int) -> None:
        seconds = time.perf_counter() - self.started_s
        count, duration = _series(route, status)
        count.inc()
        duration.observe(seconds)
        # Probes come every few seconds and would bury the rest.
        is_probe = path in UNLIMITED_PATHS or (method == "GET" and self.fields.get("code") == "loading")
        fields = {**self.fields, "ms": round(seconds * 1000), "request_id": self.id}
        heading = {"method": method, "path": path, "status": status}
        log_request(log, logging.DEBUG if is_probe else logging.INFO, heading, fields)


def register(app: Flask) -> None:
    app.before_request(_start)
    app.after_request(_finish)


def _start() -> None:
    g.entry = Entry(request.environ)


def _finish(response: Response) -> Response:
    response.headers["X-Request-ID"] = g.entry.id
    # A label for every path that callers make up would have no end.
    route = "page" if request.blueprint == "page" else request.url_rule.rule if request.url_rule else "other"
    record = partial(g.entry.record, route, request.method, request.path, response.status_code)
    if response.is_streamed:
        response.call_on_close(record)
    else:
        record()
    return response


@cache
def _series(route: str, status: int) -> tuple[Any, Any]:
    return metrics.REQUESTS.labels(route, status), metrics.REQUEST_SECONDS.labels(route)
