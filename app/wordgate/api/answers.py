"""Run generations for a route: to their end, or as server-sent events."""

import json
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from flask import Response, g, stream_with_context

from wordgate.api.errors import describe_failure
from wordgate.api.hangup import CallerLeftError, stop_if_caller_leaves
from wordgate.generation.request import Answer, Chat, Options, Prompt
from wordgate.generation.service import Generation
from wordgate.runtime import Runtime


class Answering:
    """Every check is made here, so that a bad request gets its status before a stream begins."""

    def __init__(self, runtime: Runtime, prompts: Sequence[Prompt], options: Options) -> None:
        self._service, self._log_text = runtime.generation, runtime.settings.log_text
        with stop_if_caller_leaves():
            self._generations: list[Generation] = [self._service.prepare(prompt, options) for prompt in prompts]
        self.answers: list[Answer] = [generation.answer for generation in self._generations]
        if self._log_text:
            g.log_fields["prompt"] = [prompt.messages if isinstance(prompt, Chat) else prompt for prompt in prompts]

    def pieces(self) -> Generator[tuple[int, str | None], None, None]:
        """An answer's index, with a piece of its text or with None at its end."""
        fields, started_s = g.log_fields, g.started_s
        try:
            with self._service.running(self._generations):
                for index, generation in enumerate(self._generations):
                    for piece in generation.read():
                        fields.setdefault("first_ms", round((time.perf_counter() - started_s) * 1000))
                        yield index, piece
                    yield index, None
        finally:
            fields["tokens_in"] = sum(answer.prompt_tokens for answer in self.answers)
            fields["reused"] = sum(answer.reused_tokens for answer in self.answers)
            fields["tokens_out"] = sum(answer.completion_tokens for answer in self.answers)
            if self._log_text:
                fields["generated"] = [answer.text for answer in self.answers]

    def finish(self) -> list[Answer]:
        with stop_if_caller_leaves():
            for _ in self.pieces():
                pass
        return self.answers


def event(data: object, name: str | None = None) -> str:
    # Some clients split lines wherever Python's splitlines does.
    text = json.dumps(data, ensure_ascii=False).translate({c: f"\\u{c:04x}" for c in (0x85, 0x2028, 0x2029)})
    return f"event: {name}\ndata: {text}\n\n" if name else f"data: {text}\n\n"


def event_stream(events: Generator[str, None, None], error_name: str | None) -> Response:
    """A failure ends the stream with one event that holds the route's usual error."""

    def send() -> Iterator[str]:
        g.log_fields["code"] = CallerLeftError.code  # stands if the server stops reading
        with closing(events):
            try:
                # Watched only while waiting, since the server's own code runs between events.
                while True:
                    with stop_if_caller_leaves():
                        text = next(events, None)
                    if text is None:
                        break
                    yield text
                del g.log_fields["code"]
            except CallerLeftError:
                pass
            except Exception as error:
                yield event(describe_failure(error), error_name)

    # The second header stops an Nginx from buffering, whatever its configuration.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return Response(stream_with_context(send()), headers=headers, content_type="text/event-stream; charset=utf-8")
