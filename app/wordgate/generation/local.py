"""Write with the model in this process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gevent.queue import SimpleQueue
from tokenizers import Tokenizer

from wordgate.engine.bridge import ComputeThread, Stepper
from wordgate.engine.sampling import Sampler
from wordgate.engine.spec import GeneratorSpec
from wordgate.engine.streams import Stream, Token
from wordgate.errors import BadInputError, raise_engine_failure
from wordgate.generation import schemas
from wordgate.generation.decoding import StopFinder, TextDecoder
from wordgate.generation.options import choose_length, choose_sampling, require_known_tokens
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Answer, Chat, Options, Prompt
from wordgate.settings import Settings


@dataclass(frozen=True)
class LocalWriter:
    name: str
    about: dict[str, str | int]
    settings: Settings
    spec: GeneratorSpec
    context: int
    encoder: PromptEncoder
    tokenizer: Tokenizer
    tokenizer_file: Path
    compute: ComputeThread
    scheduler: Stepper[Stream]
    trouble = None

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> "_Writing":
        sampling = choose_sampling(options, self.spec)
        tokens = self.encoder.encode(prompt, self.context) if isinstance(prompt, str | Chat) else prompt
        if not tokens:
            raise BadInputError("The prompt is empty. Send some text.", "invalid_field", "prompt")
        max_new_tokens = choose_length(options, len(tokens), self.context, self.settings)
        require_known_tokens("prompt", tokens, self.spec)
        constraint = None
        if options.json_schema is not None:
            vocabulary = self.tokenizer_file, self.spec.vocabulary, sampling.end_tokens
            constraint = schemas.constrain(options.json_schema, *vocabulary)
        decoder = TextDecoder(self.tokenizer, () if isinstance(prompt, Chat) else tokens)
        sampler = Sampler(sampling, tokens, constraint)
        return _Writing(self, tokens, max_new_tokens, sampler, decoder, StopFinder(options.stops), caller)


@dataclass(frozen=True)
class _Writing:
    writer: LocalWriter
    prompt: Sequence[int]
    max_new_tokens: int
    sampler: Sampler
    decoder: TextDecoder
    stops: StopFinder
    caller: str

    @property
    def prompt_tokens(self) -> int:
        return len(self.prompt)

    @contextmanager
    def start(self, answer: Answer) -> Iterator[Iterator[str]]:
        tokens: SimpleQueue[Token | Exception] = SimpleQueue()
        compute, answer.prompt_tokens = self.writer.compute, len(self.prompt)
        stream = Stream(self.prompt, self.max_new_tokens, self.sampler, compute.in_loop(tokens.put), self.caller)
        compute.add(self.writer.scheduler, stream)
        try:
            yield self._read(stream, tokens, answer)
        finally:
            stream.cancelled = True

    def _read(self, stream: Stream, tokens: "SimpleQueue[Token | Exception]", answer: Answer) -> Iterator[str]:
        while True:
            token = tokens.get()
            if isinstance(token, Exception):
                raise_engine_failure(token)
            answer.completion_tokens += 1
            answer.reused_tokens = min(stream.reused, answer.prompt_tokens)
            text = "" if token.finish_reason == "stop" else self.decoder.add(token.id)
            text = self.stops.add(text + self.decoder.finish() if token.finish_reason else text)
            if self.stops.found or token.finish_reason:
                stream.cancelled = True
                if not self.stops.found and token.finish_reason == "length":
                    answer.finish_reason = "length"
                yield text + self.stops.held
                return
            yield text
