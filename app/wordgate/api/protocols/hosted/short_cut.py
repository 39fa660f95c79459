"""Small inference requests go round Flask, which would cost the worker half as much again.

They get the same checks, log and metrics.
"""

import re
from collections.abc import Iterable
from typing import Any

from flask import Flask, g

from wordgate.api.http.access import Gate
from wordgate.api.http.body import read_exactly
from wordgate.api.http.errors import error_response
from wordgate.api.http.protocol import Protocols
from wordgate.api.http.request_log import LogEntry
from wordgate.api.http.waiting import watching
from wordgate.api.protocols.hosted.kserve import INFER_ROUTE, http_request_of
from wordgate.api.protocols.hosted.torchserve import archive_state
from wordgate.runtime import Runtime

MAX_BYTES = 1 << 16
_PATH = re.compile(r"/v2/models/([\w.-]+)(?:/versions/(\d+))?/infer", re.ASCII)


def install(app: Flask, runtime: Runtime) -> None:
    app.wsgi_app = _ShortCut(app, runtime)  # type: ignore[method-assign]


class _ShortCut:
    """WSGI middleware. The repository enforces the server's deadline, so a caller's own takes the usual way."""

    def __init__(self, app: Flask, runtime: Runtime) -> None:
        self._app, self._usual_way, self._runtime = app, app.wsgi_app, runtime
        self._gate: Gate = app.extensions["gate"]
        self._protocols: Protocols = app.extensions["protocols"]

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        path, length = environ["PATH_INFO"], environ.get("CONTENT_LENGTH", "")
        found = environ["REQUEST_METHOD"] == "POST" and _PATH.fullmatch(path)
        is_small = length.isdecimal() and int(length) <= min(MAX_BYTES, self._runtime.settings.max_tensor_bytes)
        if not (found and is_small) or "HTTP_X_REQUEST_TIMEOUT" in environ or "HTTP_ORIGIN" in environ:
            return self._usual_way(environ, start_response)
        if archive_state(self._runtime, found[1]):
            return self._usual_way(environ, start_response)
        entry = LogEntry(environ, self._protocols)
        try:
            caller = self._gate.admit(environ, path, entry.fields)
            http_request = http_request_of(environ, read_exactly(environ["wsgi.input"], int(length)), caller)
            assert self._runtime.repository
            with watching(self._runtime, environ):
                (reply,) = self._runtime.repository.ask("http_infer", found[1], found[2] or "", http_request)
            parts = reply.parts()
        except Exception as error:
            with self._app.request_context(environ):
                g.entry = entry
                return self._app.process_response(error_response(error))(environ, start_response)
        entry.record(INFER_ROUTE, "POST", path, 200)
        start_response(
            "200 OK",
            [*reply.headers.items(), ("Content-Length", str(sum(map(len, parts)))), ("X-Request-ID", entry.id)],
        )
        return parts
