"""An id, one log line and the metrics for each request. Routes add to the line through `g.entry.fields`."""

import logging
import re
import secrets
import time
from functools import cache, partial
from typing import Any

from flask import Flask, Response, g, request

from wordgate.api.http.protocol import Protocols
from wordgate.api.http.waiting import CallerLeftError
from wordgate.core import metrics
from wordgate.core.logs import log_request

log = logging.getLogger(__name__)

ENTRY_BEGUN = "wordgate.entry"  # in the environ of a request that was looked at before Flask had it
_REQUEST_ID = re.compile(r"[\w.-]{1,128}", re.ASCII)  # as in deploy/nginx.conf
# A job's id or a download's token is all that it takes to read a file. Its start is enough to follow it in the log.
_TOKEN_TAIL = re.compile(r"(?<=[0-9a-f]{8})[0-9a-f]{24,}", re.IGNORECASE)


class LogEntry:
    def __init__(self, environ: dict[str, Any], protocols: Protocols) -> None:
        self._protocols = protocols
        given = environ.get("HTTP_X_REQUEST_ID", "")
        self.id: str = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(16)
        self.started_s = time.perf_counter()
        self.fields: dict[str, Any] = {}

    def record(self, route: str, method: str, path: str, status: int) -> None:
        seconds = time.perf_counter() - self.started_s
        count, duration = _series(route, status)
        count.inc()
        duration.observe(seconds)
        if model := self._model_asked(route, method):
            outcome = _outcome(status, self.fields.get("code"))
            _outcomes(model, outcome).inc()
            if outcome == "served" and model != "other":
                _served_seconds(model).observe(seconds)
        # Probes come every few seconds and would bury the rest.
        is_probe = path in self._protocols.probe_paths or (method == "GET" and self.fields.get("code") == "loading")
        fields = {**self.fields, "ms": round(seconds * 1000), "request_id": self.id}
        heading = {"method": method, "path": _TOKEN_TAIL.sub("...", path), "status": status}
        log_request(log, logging.DEBUG if is_probe else logging.INFO, heading, fields)

    def _model_asked(self, route: str, method: str) -> str | None:
        """None for a request that asks for no work, such as a poll, a list or a static file."""
        if route in self._protocols.model_routes and method != "OPTIONS":
            return self._protocols.model_routes[route]
        return None if method in ("GET", "HEAD", "OPTIONS") else "other"


def register(app: Flask, protocols: Protocols) -> None:
    @app.before_request
    def start() -> None:
        g.entry = request.environ.get(ENTRY_BEGUN) or LogEntry(request.environ, protocols)

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers["X-Request-ID"] = g.entry.id
        record = partial(g.entry.record, _route_label(protocols), request.method, request.path, response.status_code)
        if response.is_streamed:
            response.call_on_close(record)
        else:
            record()
        return response


def _route_label(protocols: Protocols) -> str:
    """A label for every path that callers make up would have no end."""
    blueprint = request.blueprint
    if blueprint and blueprint in protocols.static_blueprints:
        return blueprint
    return request.url_rule.rule if request.url_rule else "other"


def _outcome(status: int, code: str | None) -> str:
    """A stream has the status 200 however it ends, so the error's code counts first."""
    if code in metrics.REFUSAL_CODES:
        return "refused"
    if code == CallerLeftError.code:
        return "left"
    if 400 <= status < 500:
        return "invalid"
    return "failed" if code or status >= 500 else "served"


@cache
def _outcomes(model: str, outcome: str) -> Any:
    return metrics.OUTCOMES.labels(model, outcome)


@cache
def _served_seconds(model: str) -> Any:
    return metrics.SERVED_SECONDS.labels(model)


@cache
def _series(route: str, status: int) -> tuple[Any, Any]:
    return metrics.REQUESTS.labels(route, status), metrics.REQUEST_SECONDS.labels(route)
