"""The one call behind every generation protocol, whatever engine is behind it."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from wordgate.core.admission import Admission, Ticket, WaitLimit
from wordgate.core.errors import BadInputError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.core.throughput import Throughput
from wordgate.generation.backend import GenerationBackend, PreparedRequest
from wordgate.generation.calls_or_json import prepare_request
from wordgate.generation.interpreting import ENGLISH, Interpreter
from wordgate.generation.options import check_options
from wordgate.generation.request import DEFAULT_NEW_TOKENS, Answer, Chat, Delta, Options, Prompt
from wordgate.translation.languages import language_codes
from wordgate.translation.service import TranslationService

# Until it is measured: about that of a small model on a slow CPU.
GUESSED_TOKENS_PER_S = 50


@dataclass(frozen=True)
class Generation:
    answer: Answer
    prepared: PreparedRequest
    interpreter: Interpreter | None
    echo: str
    shares_prompt: bool = False  # with an earlier choice, so that the engine prefills it only once

    @property
    def prefill_tokens(self) -> int:
        return 0 if self.shares_prompt else self.prepared.prompt_tokens

    def read(self, english: Iterator[Delta]) -> Iterator[Delta]:
        if self.echo:
            self.answer.text = self.echo
            yield self.echo
        if self.answer.original_text is not None:
            english = self._keeping_original(english)
        for piece in self.interpreter.from_english(english) if self.interpreter else english:
            if piece:
                self.answer.add(piece)
                yield piece

    def _keeping_original(self, english: Iterator[Delta]) -> Iterator[Delta]:
        for piece in english:
            if isinstance(piece, str):
                self.answer.original_text = (self.answer.original_text or "") + piece
            yield piece


class GenerationService:
    def __init__(
        self,
        model: GenerationBackend,
        settings: Settings,
        metrics: ModelMetrics,
        translator: Callable[[], TranslationService],
    ) -> None:
        self.model, self._settings, self._metrics, self._translator = model, settings, metrics, translator
        self._throughput = Throughput(GUESSED_TOKENS_PER_S)
        self._is_pipeline = model.about.get("engine") == "pipeline"
        streams = 1 if self._is_pipeline else settings.max_streams
        wait_limit = WaitLimit(settings.max_wait_s, self._throughput, DEFAULT_NEW_TOKENS, streams, settings.deadline_s)
        self._admission = Admission(metrics, settings.max_queue_generate_tokens, wait_limit)

    @property
    def unavailable_reason(self) -> str | None:
        return self.model.unavailable_reason

    def state(self) -> dict[str, Any]:
        return {"model": self.model.name, **self.model.about}

    def check_room(self, caller: str) -> None:
        """Raises UnavailableError for a full queue."""
        self._admission.check(caller)

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> Generation:
        """Blocks the calling greenlet. Raises a WordgateError for a bad request or a full queue."""
        return self.prepare_choices(prompt, options, caller, 1)[0]

    def prepare_choices(self, prompt: Prompt, options: Options, caller: str, n: int) -> list[Generation]:
        """As `prepare`, for `n` answers to a prompt that is translated once."""
        self.check_room(caller)
        check_options(prompt, options, self._settings)
        interpreter = self._interpreter(options, caller)
        if interpreter and isinstance(prompt, Chat):
            prompt = interpreter.into_english(prompt)
        choices = [self._generation(prompt, options, caller, interpreter)]
        for index in range(1, n):
            # Not seed + index, with which neighbouring seeds would share their choices.
            seed = None if options.seed is None else random.Random(f"{options.seed}/{index}").getrandbits(31)
            choice = self._generation(prompt, replace(options, seed=seed), caller, self._interpreter(options, caller))
            choice.answer.warnings += interpreter.warnings if interpreter else ()
            choices.append(replace(choice, shares_prompt=not self._is_pipeline))
        return choices

    def _generation(self, prompt: Prompt, options: Options, caller: str, interpreter: Interpreter | None) -> Generation:
        prepared = prepare_request(self.model, prompt, options, caller)
        echo = prompt if options.return_full_text and isinstance(prompt, str) else ""
        answer = Answer(self.model.name, original_text=None if options.lang is None else echo)
        if interpreter:
            answer.warnings = interpreter.warnings
        return Generation(answer, prepared, interpreter, echo)

    @contextmanager
    def running(
        self, generations: Sequence[Generation], caller: str, admitted: bool = False
    ) -> Iterator[list[Iterator[Delta]]]:
        """Start them all, and give each one's text in pieces, which also fill in its answer."""
        # Most answers end long before a high limit.
        tokens = sum(
            each.prefill_tokens + min(each.prepared.max_new_tokens or DEFAULT_NEW_TOKENS, DEFAULT_NEW_TOKENS)
            for each in generations
        )
        with self._admission.hold(caller, tokens, admitted) as ticket, ExitStack() as started:
            self._admission.expect(ticket, tokens)
            started.enter_context(self._throughput.busy())
            answers = []
            for each in generations:
                started.callback(self._count_reuse, each.answer)
                pieces = started.enter_context(each.prepared.start(each.answer))
                answers.append(each.read(self._measuring(pieces, each, ticket)))
            yield answers

    @contextmanager
    def running_part(self, chat: Chat, options: Options, caller: str) -> Iterator[tuple[Answer, Iterator[str]]]:
        """For a request that is under way, as a translation is. It counts in the queue, but is never refused.

        Gives only the text, without the reasoning.
        """
        generation = Generation(Answer(self.model.name), self.model.prepare(chat, options, caller), None, "")
        with self.running([generation], caller, admitted=True) as (pieces,):
            yield generation.answer, (piece for piece in pieces if isinstance(piece, str))

    def _measuring(self, deltas: Iterator[Delta], generation: Generation, ticket: Ticket) -> Iterator[Delta]:
        """The first delta shows that the prompt has been read. The last tokens may give none."""
        counted = 0
        for delta in chain(deltas, [""]):
            done = generation.prefill_tokens + generation.answer.delivered_tokens
            self._throughput.count(done - counted)
            ticket.pending_tokens = max(1, ticket.pending_tokens - (done - counted))  # it has its place until it ends
            counted = done
            if delta:
                yield delta

    def _count_reuse(self, answer: Answer) -> None:
        if answer.completion_tokens:
            self._metrics.cache_hits.inc(answer.reused_tokens)
            self._metrics.cache_misses.inc(answer.prompt_tokens - answer.reused_tokens)

    def _interpreter(self, options: Options, caller: str) -> Interpreter | None:
        if (lang := options.lang) is None or language_codes.find(lang) == ENGLISH:
            return None
        if "translate" not in self._settings.models:
            message = "lang needs the translation model, and WORDGATE_TRANSLATE_MODEL is none here."
            raise BadInputError(message, "unsupported_pair", "lang")
        return Interpreter(self._translator(), lang, caller, options.dictionaries)
