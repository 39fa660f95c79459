"""The failures that callers and operators see. Each protocol maps them in one place."""

from collections.abc import Mapping
from typing import Any, NoReturn, Self, TypeVar

T = TypeVar("T")

REFETCH = "Start again, and a damaged download is fetched anew; a folder of your own must be copied again."
# Where nothing is known of how long to wait, and the least that is ever asked.
RETRY_AFTER_S = 2


class WordgateError(Exception):
    """The message says what is wrong and how to fix it; `code` is a stable name for programs."""

    code = "internal_error"
    status: int | None = None  # only where a user's handler chose one

    def __init__(self, message: str, code: str | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.field = code or self.code, field


class BadInputError(WordgateError):
    code = "bad_request"


class TooLargeError(WordgateError):
    code = "too_large"

    @classmethod
    def over(cls, count: int, unit: str, limit: int, setting: str) -> Self:
        advice = f"Send it in parts, or raise WORDGATE_{setting}."
        return cls(f"The request has {count} {unit}; the limit is {limit}. {advice}")


class UnauthorizedError(WordgateError):
    code = "unauthorized"


class ForbiddenError(WordgateError):
    code = "forbidden"


class NotFoundError(WordgateError):
    """Also for what is another owner's."""

    code = "not_found"


class ConflictError(WordgateError):
    code = "conflict"


class RateLimitedError(WordgateError):
    code = "rate_limited"

    def __init__(self, message: str, retry_after_s: int) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class DeadlineError(WordgateError):
    code = "deadline_exceeded"


class NotServedError(WordgateError):
    code = "model_not_found"


class UnsupportedError(WordgateError):
    code = "not_supported"


class UnavailableError(WordgateError):
    """The same request may succeed later or on another instance."""

    code = "unavailable"

    def __init__(
        self, message: str, code: str | None = None, field: str | None = None, retry_after_s: int = RETRY_AFTER_S
    ) -> None:
        super().__init__(message, code, field)
        self.retry_after_s = retry_after_s


class SettingsError(WordgateError):
    code = "bad_setting"


class ModelError(WordgateError):
    code = "model_failed"


def by_kind(table: Mapping[Any, T], error: Exception, default: T) -> T:
    """The table's value for the error's class, or for the nearest that it inherits from."""
    return next((table[kind] for kind in type(error).__mro__ if kind in table), default)


def first_line(error: Exception) -> str:
    """To quote in a message: torch and transformers explain at length."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def is_fatal(error: Exception) -> bool:
    """After a CUDA error, nothing more runs in the process."""
    return type(error).__name__ == "AcceleratorError"


def raise_engine_failure(error: Exception) -> NoReturn:
    """Raise, in a request's greenlet, what its work ended with on the compute thread."""
    if isinstance(error, WordgateError):
        raise error
    # By name, since torch may not be imported here.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        message = "The server ran out of memory on this request. Try again shortly, or send less."
        raise UnavailableError(message, "out_of_memory") from error
    raise RuntimeError("the engine failed") from error
