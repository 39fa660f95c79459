"""Server-sent events."""

import json
from collections.abc import Callable, Generator, Iterator
from typing import Any

from flask import Response, g, stream_with_context

from wordgate.api.http.errors import describe_failure
from wordgate.api.http.waiting import CallerLeftError, waiting
from wordgate.runtime import Runtime


def stream(
    runtime: Runtime,
    events: Generator[str, None, None],
    error_name: str | None = "error",
    on_failure: Callable[[dict[str, Any]], str] | None = None,
) -> Response:
    """A failure before the first event has its own status.

    A later one ends the stream with an error event, or with the events that `on_failure` makes of the error's body.
    """

    def take() -> str | None:
        # Watched only while waiting, since the server's own code runs between events.
        with waiting(runtime):
            return next(events, None)

    def send(text: str | None) -> Iterator[str]:
        try:
            while text:
                yield text
                text = take()
            del g.entry.fields["code"]
        except CallerLeftError:
            pass
        except Exception as error:
            body = describe_failure(error)
            yield on_failure(body) if on_failure else event(body, error_name)

    # The second header stops an Nginx from buffering, whatever its configuration.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    body = stream_with_context(send(take()))
    g.entry.fields["code"] = CallerLeftError.code  # stands if the server stops reading
    response = Response(body, headers=headers, content_type="text/event-stream; charset=utf-8")
    response.call_on_close(events.close)
    return response


def event(data: object, name: str | None = None) -> str:
    # Some clients split lines wherever Python's splitlines does.
    text = json.dumps(data, ensure_ascii=False).translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})
    return f"event: {name}\ndata: {text}\n\n" if name else f"data: {text}\n\n"
