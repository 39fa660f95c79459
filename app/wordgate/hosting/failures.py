"""Errors as they cross between processes."""

import logging

from wordgate.core import errors
from wordgate.core.errors import UnavailableError, WordgateError
from wordgate.hosting.runner.messages import Failure

log = logging.getLogger(__name__)


def to_failure(error: Exception) -> Failure:
    if not isinstance(error, WordgateError):
        log.error("The model repository failed on a request", exc_info=error)
        error = WordgateError("The server failed on this request. Its log says why.")
    retry_after_s = error.retry_after_s if isinstance(error, UnavailableError) else None
    kind = next(each.__name__ for each in type(error).__mro__ if each.__module__ == errors.__name__)
    return Failure(str(error), kind, error.code, error.status, error.field, retry_after_s)


def to_error(failure: Failure) -> WordgateError:
    error: WordgateError = getattr(errors, failure.kind)(failure.message, failure.code, failure.field)
    error.status = failure.status
    if isinstance(error, UnavailableError) and failure.retry_after_s:
        error.retry_after_s = failure.retry_after_s
    return error
