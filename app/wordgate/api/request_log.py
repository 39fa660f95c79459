"""One log line a request. Routes add to it through `g.log_fields`."""

import json
import logging
import re
import time

from flask import Flask, Response, g, request

log = logging.getLogger(__name__)

_PLAIN = re.compile(r"[\w./,-]+", re.ASCII)


def register(app: Flask) -> None:
    app.before_request(_start)
    app.after_request(_finish)


def _start() -> None:
    g.started_s, g.log_fields = time.perf_counter(), {}


def _finish(response: Response) -> Response:
    fields = {**g.log_fields, "ms": round((time.perf_counter() - g.started_s) * 1000)}
    details = " ".join(f"{name}={_quoted(value)}" for name, value in fields.items())
    # Probes come every few seconds and would bury the rest.
    level = logging.DEBUG if request.blueprint == "health" else logging.INFO
    log.log(level, "%s %s %d %s", _quoted(request.method), _quoted(request.path), response.status_code, details)
    return response


def _quoted(value: object) -> str:
    """What a caller sent can neither end the line nor drive a terminal."""
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
