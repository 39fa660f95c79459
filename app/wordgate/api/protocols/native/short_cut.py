"""A small JSON request to translate goes round Flask, which would take longer than all the handling of its text.

It gets the same checks, answer, log line and metrics. Any that is at all unusual takes the usual way.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from typing import Any

from flask import Flask
from werkzeug.http import HTTP_STATUS_CODES

from wordgate.api.http import relayed_refusal
from wordgate.api.http.access import Gate
from wordgate.api.http.body import FIELDS_READ, parse_json, read_exactly, validate_fields
from wordgate.api.http.errors import error_headers, report_failure, status_of
from wordgate.api.http.protocol import Protocols
from wordgate.api.http.request_log import ENTRY_BEGUN, LogEntry
from wordgate.api.http.waiting import deadline, watching
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.api.protocols.translation_fields import log_fields_of
from wordgate.core.errors import WordgateError
from wordgate.runtime import Runtime
from wordgate.translation.service import TranslationService

MAX_BYTES = 1 << 16
_PATHS = ("/translate", "/")
_JSON_TYPE = "application/json; charset=utf-8"
# curl and urllib call any body a form.
_USUAL_TYPES = frozenset({"", "application/json", _JSON_TYPE, "application/x-www-form-urlencoded"})
_UNUSUAL_HEADERS = frozenset(
    {"HTTP_CONTENT_ENCODING", "HTTP_ORIGIN", "HTTP_TRANSFER_ENCODING", "HTTP_X_REQUEST_TIMEOUT"}
)
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def install(app: Flask, runtime: Runtime) -> None:
    app.wsgi_app = _ShortCut(app, runtime)  # type: ignore[method-assign]


class _ShortCut:
    """WSGI middleware."""

    def __init__(self, app: Flask, runtime: Runtime) -> None:
        self._usual_way, self._runtime = app.wsgi_app, runtime
        self._gate: Gate = app.extensions["gate"]
        self._protocols: Protocols = app.extensions["protocols"]
        self._relay = relayed_refusal.Relay()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if not self._is_usual(environ):
            return self._usual_way(environ, start_response)
        path, entry = environ["PATH_INFO"], LogEntry(environ, self._protocols)
        fields = self._read_fields(environ, entry)
        if "src_text" not in fields or fields.get("stream"):
            environ[ENTRY_BEGUN] = entry
            return self._usual_way(environ, start_response)
        try:
            with self._relay.counting(environ):
                status, headers, body = 200, {}, _encoded(self._translate(environ, entry, fields))
        except Exception as error:
            status = status_of(error)
            headers = error_headers(error, status)
            body = _encoded(report_failure(error, entry, self._protocols.on(path)[0]))
        entry.record(path, "POST", path, status)
        if status == 503 and entry.fields["code"] == "overloaded" and self._relay.takes_refusal(environ):
            status, headers, body = relayed_refusal.STATUS, headers | relayed_refusal.headers_for(body), b""
        headers = {"Content-Type": _JSON_TYPE, "Content-Length": str(len(body)), **headers, "X-Request-ID": entry.id}
        start_response(f"{status} {HTTP_STATUS_CODES.get(status, 'Unknown').upper()}", list(headers.items()))
        return [body]

    def _is_usual(self, environ: dict[str, Any]) -> bool:
        length = environ.get("CONTENT_LENGTH", "")
        return (
            environ["PATH_INFO"] in _PATHS
            and environ["REQUEST_METHOD"] == "POST"
            and not environ.get("QUERY_STRING")
            and environ.get("CONTENT_TYPE", "") in _USUAL_TYPES
            and environ.keys().isdisjoint(_UNUSUAL_HEADERS)
            and length.isdecimal()
            and int(length) <= min(MAX_BYTES, self._runtime.settings.max_body_bytes)
        )

    def _read_fields(self, environ: dict[str, Any], entry: LogEntry) -> dict[str, Any]:
        """Empty unless the body is a JSON object in UTF-8. What it has read is left where the usual way finds it."""
        settings = self._runtime.settings
        try:
            with deadline(settings, environ, entry.started_s):
                body = read_exactly(environ["wsgi.input"], int(environ["CONTENT_LENGTH"]))
        except WordgateError as error:
            environ[FIELDS_READ] = error
            return {}
        with suppress(UnicodeDecodeError, WordgateError):
            fields = environ[FIELDS_READ] = parse_json(body.decode(), settings.max_nesting)
            return fields
        environ["wsgi.input"] = BytesIO(body)
        return {}

    def _translate(self, environ: dict[str, Any], entry: LogEntry, fields: dict[str, Any]) -> dict[str, Any]:
        runtime = self._runtime
        caller = self._gate.admit(environ, environ["PATH_INFO"], entry.fields)
        served = runtime.models.get("translate")
        if served and isinstance(served.service, TranslationService):
            served.service.repeat_refusal(caller)
        asked = validate_fields(TranslateRequest, fields)
        with deadline(runtime.settings, environ, entry.started_s), watching(runtime, environ):
            run = asked.translate(runtime, caller)
            entry.fields.update(log_fields_of(runtime, asked.texts, run.results))
            return asked.describe(run)


def _encoded(answer: dict[str, Any]) -> bytes:
    return f"{_as_json(answer)}\n".encode()
