"""Every failure leaves as {"error": ..., "code": ...}."""

import logging
from typing import Any

from flask import Flask, Response, g, jsonify
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from wordgate.api.hangup import CallerLeftError
from wordgate.errors import BadInputError, TooLargeError, UnavailableError, WordgateError

log = logging.getLogger(__name__)

# 499 is Nginx's name for a caller who left; only the log sees it.
STATUSES = {BadInputError: 400, TooLargeError: 413, CallerLeftError: 499, UnavailableError: 503}
RETRY_AFTER_S = 2


def register(app: Flask) -> None:
    app.register_error_handler(WordgateError, error_response)
    app.register_error_handler(HTTPException, _routing_error)
    app.register_error_handler(Exception, _unexpected)


def error_response(error: WordgateError, **details: Any) -> Response:
    return _respond(STATUSES.get(type(error), 500), str(error), error.code, **details)


def _routing_error(error: HTTPException) -> Response:
    code = error.name.lower().replace(" ", "_")
    if isinstance(error, NotFound):
        return _respond(404, "There is no such route. Try POST /translate or GET /languages.", code)
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        response = _respond(405, f"This route takes only {allowed}.", code)
        response.headers["Allow"] = allowed
        return response
    return _respond(error.code or 500, error.description or error.name, code)


def _unexpected(error: Exception) -> Response:
    log.error("A request failed", exc_info=error)
    return _respond(500, "The server failed on this request. Its log says why.", "internal_error")


def _respond(status: int, message: str, code: str, **details: Any) -> Response:
    g.log_fields["code"] = code
    # A message may quote the caller, and half a surrogate pair cannot be sent as UTF-8.
    response = jsonify(error=message.encode(errors="backslashreplace").decode(), code=code, **details)
    response.status_code = status
    if status == 503:
        response.headers["Retry-After"] = str(RETRY_AFTER_S)
    return response
