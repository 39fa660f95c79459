"""Run generations for a route, to their end or piece by piece."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

import gevent
from flask import g
from gevent.queue import Queue

from wordgate.api.http.waiting import waiting
from wordgate.core import metrics
from wordgate.core.errors import TooLargeError
from wordgate.generation.request import Answer, Chat, Delta, Options, Prompt
from wordgate.runtime import Runtime

Pieces = Generator[tuple[int, Delta | None], None, None]


class GenerationRun:
    """Has `n` answers for each prompt, those of the first prompt first."""

    def __init__(self, runtime: Runtime, prompts: Sequence[Prompt], options: Options, n: int = 1) -> None:
        self._runtime, self._service, self._n, settings = runtime, runtime.generation, n, runtime.settings
        if len(prompts) * n > settings.max_streams:
            what = "prompts" if n == 1 else "choices (n for each prompt)"
            raise TooLargeError.over(len(prompts) * n, what, settings.max_streams, "MAX_STREAMS")
        with waiting(runtime):
            self._generations = [
                choice for prompt in prompts for choice in self._service.prepare_choices(prompt, options, g.caller, n)
            ]
        self.answers: list[Answer] = [generation.answer for generation in self._generations]
        if settings.log_text:
            g.entry.fields["prompt"] = [prompt.messages if isinstance(prompt, Chat) else prompt for prompt in prompts]

    @property
    def prompt_tokens(self) -> int:
        return sum(answer.prompt_tokens for answer in self.answers[:: self._n])

    @property
    def reused_tokens(self) -> int:
        return sum(answer.reused_tokens for answer in self.answers[:: self._n])

    @property
    def completion_tokens(self) -> int:
        return sum(answer.completion_tokens for answer in self.answers)

    def pieces(self) -> Pieces:
        """An answer's index, with a piece of it or with None at its end."""
        fields, started_s = g.entry.fields, g.entry.started_s
        merge = _in_order if self._n == 1 else _interleaved
        try:
            with self._service.running(self._generations, g.caller) as texts, closing(merge(texts)) as pieces:
                for index, piece in pieces:
                    if piece is not None and "first_ms" not in fields:
                        seconds = time.perf_counter() - started_s
                        metrics.FIRST_TOKEN.observe(seconds)
                        fields["first_ms"] = round(seconds * 1000)
                    yield index, piece
        finally:
            fields["tokens_in"] = self.prompt_tokens
            fields["reused"] = self.reused_tokens
            fields["tokens_out"] = self.completion_tokens
            if self._runtime.settings.log_text:
                fields["generated"] = [answer.text for answer in self.answers]

    def finish(self) -> list[Answer]:
        with waiting(self._runtime):
            for _ in self.pieces():
                pass
        return self.answers


def _in_order(texts: Sequence[Iterator[Delta]]) -> Pieces:
    for index, text in enumerate(texts):
        for piece in text:
            yield index, piece
        yield index, None


def _interleaved(texts: Sequence[Iterator[Delta]]) -> Pieces:
    """Each has a greenlet, since one that waits for its turn in the engine must not hold up the others."""
    arrived: Queue[tuple[int, Delta | Exception | None]] = Queue(len(texts))

    def read(index: int) -> None:
        try:
            for piece in texts[index]:
                arrived.put((index, piece))
            arrived.put((index, None))
        except Exception as error:
            arrived.put((index, error))

    readers, unfinished = [gevent.spawn(read, index) for index in range(len(texts))], len(texts)
    try:
        while unfinished:
            index, piece = arrived.get()
            if isinstance(piece, Exception):
                raise piece
            unfinished -= piece is None
            yield index, piece
    finally:
        gevent.killall(readers)
