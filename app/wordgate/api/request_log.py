"""One log line a request. Routes add to it through `g.log_fields`."""

import json
import logging
import re
import time
from functools import partial

from flask import Flask, Response, g, request

log = logging.getLogger(__name__)

_PLAIN = re.compile(r"[\w./,-]+", re.ASCII)


def register(app: Flask) -> None:
    app.before_request(_start)
    app.after_request(_finish)


def _start() -> None:
    g.started_s, g.log_fields = time.perf_counter(), {}


def _finish(response: Response) -> Response:
    # Probes come every few seconds and would bury the rest.
    level = logging.DEBUG if request.blueprint == "health" else logging.INFO
    heading = f"{_quoted(request.method)} {_quoted(request.path)} {response.status_code}"
    write = partial(_write, level, heading, g.log_fields, g.started_s)
    if response.is_streamed:
        response.call_on_close(write)
    else:
        write()
    return response


def _write(level: int, heading: str, fields: dict[str, object], started_s: float) -> None:
    fields = {**fields, "ms": round((time.perf_counter() - started_s) * 1000)}
    log.log(level, "%s %s", heading, " ".join(f"{name}={_quoted(value)}" for name, value in fields.items()))


def _quoted(value: object) -> str:
    """What a caller sent can neither end the line nor drive a terminal."""
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
