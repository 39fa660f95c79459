"""Run generations for a route, to their end or piece by piece."""

import time
from collections.abc import Generator, Sequence

from flask import g

from wordgate.api.http.waiting import waiting
from wordgate.core import metrics
from wordgate.core.errors import TooLargeError
from wordgate.generation.request import Answer, Chat, Delta, Options, Prompt
from wordgate.runtime import Runtime


class GenerationRun:
    def __init__(self, runtime: Runtime, prompts: Sequence[Prompt], options: Options) -> None:
        self._runtime, self._service, settings = runtime, runtime.generation, runtime.settings
        if len(prompts) > settings.max_streams:
            raise TooLargeError.over(len(prompts), "prompts", settings.max_streams, "MAX_STREAMS")
        with waiting(runtime):
            self._generations = [self._service.prepare(prompt, options, g.caller) for prompt in prompts]
        self.answers: list[Answer] = [generation.answer for generation in self._generations]
        if settings.log_text:
            g.entry.fields["prompt"] = [prompt.messages if isinstance(prompt, Chat) else prompt for prompt in prompts]

    def pieces(self) -> Generator[tuple[int, Delta | None], None, None]:
        """An answer's index, with a piece of it or with None at its end."""
        fields, started_s = g.entry.fields, g.entry.started_s
        try:
            with self._service.running(self._generations, g.caller) as texts:
                for index, text in enumerate(texts):
                    for piece in text:
                        if "first_ms" not in fields:
                            seconds = time.perf_counter() - started_s
                            metrics.FIRST_TOKEN.observe(seconds)
                            fields["first_ms"] = round(seconds * 1000)
                        yield index, piece
                    yield index, None
        finally:
            fields["tokens_in"] = sum(answer.prompt_tokens for answer in self.answers)
            fields["reused"] = sum(answer.reused_tokens for answer in self.answers)
            fields["tokens_out"] = sum(answer.completion_tokens for answer in self.answers)
            if self._runtime.settings.log_text:
                fields["generated"] = [answer.text for answer in self.answers]

    def finish(self) -> list[Answer]:
        with waiting(self._runtime):
            for _ in self.pieces():
                pass
        return self.answers
