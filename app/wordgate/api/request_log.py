"""An id, one log line and the metrics for each request. Routes add to the line through `g.log_fields`."""

import logging
import re
import time
import uuid
from functools import partial
from typing import Any

from flask import Flask, Response, g, request

from wordgate import metrics
from wordgate.api.access import UNLIMITED_PATHS
from wordgate.logs import log_request

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(r"[\w.-]{1,128}", re.ASCII)  # as in deploy/nginx.conf


def register(app: Flask) -> None:
    app.before_request(_start)
    app.after_request(_finish)


def _start() -> None:
    given = request.headers.get("X-Request-ID", "")
    g.request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
    g.started_s, g.log_fields = time.perf_counter(), {}


def _finish(response: Response) -> Response:
    response.headers["X-Request-ID"] = g.request_id
    # A label for every path that callers make up would have no end.
    route = request.url_rule.rule if request.url_rule else "other"
    heading = {"method": request.method, "path": request.path, "status": response.status_code}
    # Probes come every few seconds and would bury the rest.
    is_probe = request.path in UNLIMITED_PATHS or (request.method == "GET" and g.log_fields.get("code") == "loading")
    level = logging.DEBUG if is_probe else logging.INFO
    record = partial(_record, level, route, heading, g.log_fields, g.request_id, g.started_s)
    if response.is_streamed:
        response.call_on_close(record)
    else:
        record()
    return response


def _record(
    level: int, route: str, heading: dict[str, Any], fields: dict[str, Any], request_id: str, started_s: float
) -> None:
    seconds = time.perf_counter() - started_s
    metrics.REQUESTS.labels(route, heading["status"]).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    log_request(log, level, heading, {**fields, "ms": round(seconds * 1000), "request_id": request_id})
