"""Every failure leaves as {"error": ..., "code": ...}, or under /v1 in OpenAI's shape."""

import logging
from typing import Any

from flask import Flask, Response, g, jsonify, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from wordgate.api.hangup import CallerLeftError
from wordgate.errors import BadInputError, NotServedError, TooLargeError, UnavailableError, WordgateError

log = logging.getLogger(__name__)

# 499 is Nginx's name for a caller who left; only the log sees it.
STATUSES: dict[type, int] = {
    BadInputError: 400,
    NotServedError: 404,
    TooLargeError: 413,
    CallerLeftError: 499,
    UnavailableError: 503,
}
RETRY_AFTER_S = 2


def register(app: Flask) -> None:
    app.register_error_handler(HTTPException, _routing_error)
    app.register_error_handler(Exception, error_response)


def error_response(error: Exception, **details: Any) -> Response:
    response = jsonify(describe_failure(error) | details)
    response.status_code = _status(error)
    if response.status_code == 503:
        response.headers["Retry-After"] = str(RETRY_AFTER_S)
    return response


def describe_failure(error: Exception) -> dict[str, Any]:
    """The error's body, in the shape that this route's clients expect."""
    status = _status(error)
    if not isinstance(error, WordgateError):
        log.error("A request failed", exc_info=error)
        error = WordgateError("The server failed on this request. Its log says why.")
    return _shape(status, error)


def _status(error: Exception) -> int:
    return STATUSES.get(type(error), 500)


def _routing_error(error: HTTPException) -> Response:
    message, headers = error.description or error.name, {}
    if isinstance(error, NotFound):
        message = "There is no such route. Try POST /translate, /generate or /v1/chat/completions."
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
        message = f"This route takes only {headers['Allow']}."
    status = error.code or 500
    response = jsonify(_shape(status, WordgateError(message, error.name.lower().replace(" ", "_"))))
    response.status_code = status
    response.headers.update(headers)
    return response


def _shape(status: int, error: WordgateError) -> dict[str, Any]:
    g.log_fields["code"] = error.code
    # A message may quote the caller, and half a surrogate pair cannot be sent as UTF-8.
    message = str(error).encode(errors="backslashreplace").decode()
    if request.path.startswith("/v1/"):
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": error.field, "code": error.code}}
    return {"error": message, "code": error.code}
