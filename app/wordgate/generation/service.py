"""The one call behind every generation protocol."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gevent.queue import SimpleQueue

from wordgate.engine.sampling import Sampler
from wordgate.engine.streams import Stream, Token
from wordgate.errors import BadInputError, UnavailableError, WordgateError
from wordgate.generation import schemas
from wordgate.generation.decoding import StopFinder, TextDecoder
from wordgate.generation.interpreting import ENGLISH, Interpreter
from wordgate.generation.model import GenerationModel
from wordgate.generation.options import choose_length, choose_sampling, require_known_tokens
from wordgate.generation.request import Answer, Chat, Options, Prompt
from wordgate.settings import Settings
from wordgate.translation import languages
from wordgate.translation.service import TranslationService


@dataclass(frozen=True)
class Generation:
    """A request that has passed every check, and holds nothing until it is run."""

    answer: Answer
    stream: Stream
    tokens: "SimpleQueue[Token | Exception]"
    decoder: TextDecoder
    stops: StopFinder
    interpreter: Interpreter | None
    echo: str

    def read(self) -> Iterator[str]:
        """The answer's text in pieces, which also fill in `answer`."""
        if self.echo:
            self.answer.text = self.echo
            yield self.echo
        english = self._read_english()
        for piece in self.interpreter.from_english(english) if self.interpreter else english:
            if piece:
                self.answer.text += piece
                yield piece

    def _read_english(self) -> Iterator[str]:
        for piece in self._read_tokens():
            if self.answer.original_text is not None:
                self.answer.original_text += piece
            yield piece

    def _read_tokens(self) -> Iterator[str]:
        while True:
            token = self.tokens.get()
            if isinstance(token, WordgateError):
                raise token
            if isinstance(token, Exception):
                raise RuntimeError("the engine failed") from token
            self.answer.completion_tokens += 1
            self.answer.reused_tokens = min(self.stream.reused, self.answer.prompt_tokens)
            text = "" if token.finish_reason == "stop" else self.decoder.add(token.id)
            text = self.stops.add(text + self.decoder.finish() if token.finish_reason else text)
            if self.stops.found or token.finish_reason:
                self.stream.cancelled = True
                if not self.stops.found and token.finish_reason == "length":
                    self.answer.finish_reason = "length"
                yield text + self.stops.held
                return
            yield text


class GenerationService:
    def __init__(
        self, model: GenerationModel, settings: Settings, translator: Callable[[], TranslationService]
    ) -> None:
        self.model, self._settings, self._translator = model, settings, translator
        self._held = 0

    def prepare(self, prompt: Prompt, options: Options) -> Generation:
        """Blocks the calling greenlet. Raises a WordgateError for a bad request or a full queue."""
        self._check_room()
        model, sampling = self.model, choose_sampling(options, self.model.spec)
        interpreter = self._interpreter(options.lang)
        if interpreter and isinstance(prompt, Chat):
            prompt = interpreter.into_english(prompt)
        tokens = model.encoder.encode(prompt, model.context) if isinstance(prompt, str | Chat) else prompt
        if not tokens:
            raise BadInputError("The prompt is empty. Send some text.", "invalid_field", "prompt")
        max_new_tokens = choose_length(options, len(tokens), model.context)
        require_known_tokens("prompt", tokens, model.spec)
        constraint = None
        if options.json_schema is not None:
            vocabulary = model.tokenizer_file, model.spec.vocabulary, sampling.end_tokens
            constraint = schemas.constrain(options.json_schema, *vocabulary)
        self._check_room()

        echo = prompt if options.return_full_text and isinstance(prompt, str) else ""
        answer = Answer(model.name, len(tokens), original_text=None if options.lang is None else echo)
        if interpreter:
            answer.warnings = interpreter.warnings
        queue: SimpleQueue[Token | Exception] = SimpleQueue()
        stream = Stream(tokens, max_new_tokens, Sampler(sampling, tokens, constraint), model.compute.in_loop(queue.put))
        decoder = TextDecoder(model.tokenizer, () if isinstance(prompt, Chat) else tokens)
        stops = StopFinder([options.stop] if isinstance(options.stop, str) else options.stop or ())
        return Generation(answer, stream, queue, decoder, stops, interpreter, echo)

    @contextmanager
    def running(self, generations: Sequence[Generation]) -> Iterator[None]:
        """Queue them; read them within the block. Leaving it, for any reason, drops what is left of their work."""
        self._held += len(generations)
        try:
            for generation in generations:
                self.model.compute.add(self.model.scheduler, generation.stream)
            yield
        finally:
            self._held -= len(generations)
            for generation in generations:
                generation.stream.cancelled = True

    def _interpreter(self, lang: str | None) -> Interpreter | None:
        if lang is None or languages.find(lang) == ENGLISH:
            return None
        if "translate" not in self._settings.models:
            message = "lang needs the translation model, and WORDGATE_TRANSLATE_MODEL is none here."
            raise BadInputError(message, "unsupported_pair", "lang")
        return Interpreter(self._translator(), lang)

    def _check_room(self) -> None:
        if self._held >= self._settings.max_queue_generations:
            raise UnavailableError("The generation queue is full. Try again shortly.", "overloaded")
