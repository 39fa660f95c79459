"""The generator, local or remote, as one of the pool's translators."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gevent
from gevent.lock import BoundedSemaphore

from wordgate.core.callers import cache_scope
from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import GENERATOR_ENTRY
from wordgate.core.throughput import Throughput
from wordgate.generation import request
from wordgate.generation.backends.local import LocalBackend
from wordgate.generation.backends.remote import RemoteBackend
from wordgate.generation.backends.remote_answer import FilteredError
from wordgate.generation.service import GenerationService
from wordgate.generation.translating.answers import AnswerChecker
from wordgate.generation.translating.prompts import PromptStyle, Question, local_style, remote_style
from wordgate.generation.translating.sentences import PromptedSentenceTranslator
from wordgate.models.listing import Targets
from wordgate.translation.checks.length import size
from wordgate.translation.engine_client import EngineClient
from wordgate.translation.languages.detection import Detector
from wordgate.translation.request import Options
from wordgate.translation.sentence_cache import CachedOutputs

# Of source text, until it is measured.
GUESSED_LOCAL_TOKENS_PER_S, GUESSED_REMOTE_TOKENS_PER_S = 30, 200
# A vocabulary may spell a script in bytes. An answer that runs on is stopped long before this.
NEW_TOKENS_PER_CHARACTER, SPARE_NEW_TOKENS, MAX_NEW_TOKENS = 3, 32, 1024
# A generator cannot set a job's streams aside, so a job gets few enough to leave a step short.
BACKGROUND_STREAMS = 2
GREEDY = request.Options(do_sample=False)
# As Hy-MT's makers advise.
SAMPLED = request.Options(temperature=0.7, top_p=0.6, seed=0)


@dataclass
class _Flight:
    greenlet: "gevent.Greenlet[Any, str | Exception | None]"
    waiters: int = 0


class PromptedTranslator:
    memory_bytes = 0  # the weights are the generator's, and stay

    def __init__(
        self, generation: GenerationService, detector: Detector, outputs: CachedOutputs, metrics: ModelMetrics
    ) -> None:
        """Raises ModelError."""
        self._generation, self._detector, self._outputs, self._metrics = generation, detector, outputs, metrics
        self._flights: dict[bytes, _Flight] = {}
        self._background_streams = BoundedSemaphore(BACKGROUND_STREAMS)
        model = generation.model
        if isinstance(model, LocalBackend) and not model.encoder.chat_template:
            raise ModelError(f"{model.name} has no chat template, so it cannot translate. Use an instruct model.")
        is_local = isinstance(model, LocalBackend)
        self.throughput = Throughput(GUESSED_LOCAL_TOKENS_PER_S if is_local else GUESSED_REMOTE_TOKENS_PER_S)

    @property
    def name(self) -> str:
        return self._generation.model.name or GENERATOR_ENTRY

    @property
    def style(self) -> PromptStyle:
        """A remote engine may come up late, or come back with another model."""
        model = self._generation.model
        if isinstance(model, RemoteBackend):
            return remote_style(model.name, model.engine)
        assert isinstance(model, LocalBackend)
        return local_style(model.name, model.spec.family, model.encoder.chat_template)

    @property
    def targets(self) -> Targets:
        return self.style.targets

    @property
    def about(self) -> dict[str, str | int]:
        return {**self._generation.model.about, "prompt": self.style.name}

    @property
    def unavailable_reason(self) -> str | None:
        return self._generation.unavailable_reason

    @property
    def uses_instructions(self) -> bool:
        return self.style.uses_instructions

    def for_pair(
        self, pair: tuple[str, str], options: Options, client: EngineClient
    ) -> Callable[[], PromptedSentenceTranslator]:
        """Raises UnavailableError if the generator's queue is full. From here on, no sentence is refused."""
        if not client.is_admitted:
            self._generation.check_room(client.caller)
        return partial(PromptedSentenceTranslator, partial(self._ask, self.style, client), pair, options)

    def unload(self) -> None:
        """There is nothing to give back."""

    def _ask(self, style: PromptStyle, client: EngineClient, question: Question) -> str | None:
        chat = style.write(question)
        # Greedy search would repeat its answer, where a retry has no other words.
        may_repeat = question.is_retry and chat == style.write(replace(question, is_retry=False))
        most = min(int(NEW_TOKENS_PER_CHARACTER * size(question.text)) + SPARE_NEW_TOKENS, MAX_NEW_TOKENS)
        options = replace(SAMPLED if may_repeat else GREEDY, default_new_tokens=most)
        checker = AnswerChecker(question.text, question.source, question.target, self._detector)
        asked = cache_scope(client.caller), self.name, question.source, chat, options
        key = hashlib.sha256(ascii(asked).encode()).digest()
        generate = partial(self._generate, chat, options, checker, client.caller)
        with self._background_streams if client.is_background else nullcontext():
            return self._once(key, generate, client.add_task(self.throughput))

    def _generate(
        self, chat: request.Chat, options: request.Options, checker: AnswerChecker, caller: str
    ) -> str | None:
        try:
            with self._generation.running_part(chat, options, caller) as (answer, pieces):
                for _ in pieces:
                    if checker.runs_on(answer.text):
                        return None
        except FilteredError:
            return None
        text = checker.clean(answer.text)
        return None if answer.finish_reason == "length" or checker.find_fault(text) else text

    def _once(
        self, key: bytes, generate: Callable[[], str | None], computing: Callable[[], AbstractContextManager[None]]
    ) -> str | None:
        """Twins share one answer, which is dropped when the last of them leaves. A failure is not cached."""

        def fly() -> str | Exception | None:
            try:
                return generate()
            except Exception as error:  # for the waiters to raise
                return error

        cached = self._outputs.get(key)
        is_new = not cached and key not in self._flights
        (self._metrics.cache_misses if is_new else self._metrics.cache_hits).inc()
        if isinstance(cached, str):
            return cached
        if is_new:
            self._flights[key] = _Flight(gevent.spawn(fly))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            with computing() if is_new else nullcontext():
                answer: str | Exception | None = flight.greenlet.get()
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                del self._flights[key]
                flight.greenlet.kill(block=False)
        if isinstance(answer, Exception):
            raise answer
        if answer:
            self._outputs.keep(key, answer)
        return answer
