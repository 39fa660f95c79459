"""Every failure leaves with a status, in the shape that its route's clients expect."""

import logging
from typing import Any

from flask import Flask, Response, g, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from wordgate.api.http.protocol import Protocol, app_protocols
from wordgate.api.http.request_log import LogEntry
from wordgate.api.http.waiting import CallerLeftError
from wordgate.core import errors, metrics
from wordgate.core.errors import WordgateError

log = logging.getLogger(__name__)

STATUSES: dict[type, int] = {
    errors.BadInputError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.NotServedError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.RateLimitedError: 429,
    CallerLeftError: 499,  # Nginx's name for it; only the log sees it
    errors.UnsupportedError: 501,
    errors.UnavailableError: 503,
    errors.DeadlineError: 504,
}


def register(app: Flask) -> None:
    app.register_error_handler(HTTPException, _routing_error)
    app.register_error_handler(Exception, error_response)


def error_response(error: Exception, **details: Any) -> Response:
    response = jsonify(describe_failure(error) | details)
    response.status_code = status_of(error)
    response.headers.update(error_headers(error, response.status_code))
    return response


def error_headers(error: Exception, status: int) -> dict[str, str]:
    if status in (429, 503):
        return {"Retry-After": str(getattr(error, "retry_after_s", errors.RETRY_AFTER_S))}
    return {"WWW-Authenticate": "Bearer"} if status == 401 else {}


def describe_failure(error: Exception) -> dict[str, Any]:
    """The error's body, in the shape that this route's clients expect."""
    return report_failure(error, g.entry, _protocol(), is_probe=request.path in app_protocols().probe_paths)


def report_failure(error: Exception, entry: LogEntry, protocol: Protocol, is_probe: bool = False) -> dict[str, Any]:
    """Counts it and notes it for the log, and returns its body."""
    status = status_of(error)
    if not isinstance(error, WordgateError):
        log.error("Request %s failed", entry.id, exc_info=error)
        error = WordgateError("The server failed on this request. Its log says why.")
    if not is_probe:
        if error.code in metrics.REFUSAL_CODES:
            metrics.REFUSALS_BY_CODE[error.code].inc()
        elif status >= 500:
            metrics.FAILURES.labels(error.code).inc()
    return _shape(status, error, entry, protocol)


def status_of(error: Exception) -> int:
    return getattr(error, "status", None) or errors.by_kind(STATUSES, error, 500)


def _routing_error(error: HTTPException) -> Response:
    message, headers = error.description or error.name, {}
    if isinstance(error, NotFound):
        message = app_protocols().not_found_hint(request.path)
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
        message = f"This route takes only {headers['Allow']}."
    status = error.code or 500
    response = jsonify(
        _shape(status, WordgateError(message, error.name.lower().replace(" ", "_")), g.entry, _protocol())
    )
    response.status_code = status
    response.headers.update(headers)
    return response


def _protocol() -> Protocol:
    return g.get("protocol") or app_protocols().on(request.path)[0]


def _shape(status: int, error: WordgateError, entry: LogEntry, protocol: Protocol) -> dict[str, Any]:
    entry.fields["code"] = error.code
    # A message may quote the caller, and half a surrogate pair cannot be sent as UTF-8.
    message = str(error).encode(errors="backslashreplace").decode()
    return protocol.error_body(status, message, error)
