"""Pass a request on to the model repository, and its answer back."""

import errno
from collections.abc import Callable, Iterator
from typing import Any

from flask import Response, g, stream_with_context

from wordgate.api.http.errors import describe_failure
from wordgate.api.http.waiting import CallerLeftError, waiting
from wordgate.runtime import Runtime

# Ours to set, whatever a model says.
_FRAMING = ("content-length", "transfer-encoding", "connection")


class _Untyped(Response):
    """Flask would call an answer HTML, and a browser would then run whatever a model echoed."""

    default_mimetype = None


def relay(runtime: Runtime, operation: str, *arguments: Any, on_error: Callable[[Any], str] | None = None) -> Response:
    """A failure after a stream has begun is sent as `on_error` words it. Without that, the connection is broken."""
    assert runtime.repository
    replies = runtime.repository.ask(operation, *arguments)
    with waiting(runtime):
        first = next(replies)

    def stream() -> Iterator[bytes]:
        reply = first
        try:
            while not reply.final:
                yield reply.body
                with waiting(runtime):
                    reply = next(replies)
            yield reply.body
        except CallerLeftError:
            g.entry.fields["code"] = CallerLeftError.code
        except Exception as error:
            failure = describe_failure(error)
            if not on_error:
                raise ConnectionResetError(errno.ECONNRESET, "the model failed in mid-stream") from None
            yield on_error(failure).encode()

    headers = {name: value for name, value in first.headers.items() if name.lower() not in _FRAMING}
    response = _Untyped(first.parts() if first.final else stream_with_context(stream()), first.status, headers)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.call_on_close(replies.close)
    return response
