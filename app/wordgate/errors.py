"""The failures that callers and operators see. Each protocol maps them in one place."""


class WordgateError(Exception):
    """The message says what is wrong and how to fix it; `code` is a stable name for programs."""

    code = "internal_error"

    def __init__(self, message: str, code: str | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.code, self.field = code or self.code, field


class BadInputError(WordgateError):
    code = "bad_request"


class TooLargeError(WordgateError):
    code = "too_large"


class NotServedError(WordgateError):
    code = "model_not_found"


class UnavailableError(WordgateError):
    """The same request may succeed later or on another instance."""

    code = "unavailable"


class SettingsError(WordgateError):
    code = "bad_setting"


class ModelError(WordgateError):
    code = "model_failed"
