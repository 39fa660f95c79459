"""Write with the model in this process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gevent.queue import SimpleQueue
from tokenizers import Tokenizer

from wordgate.core.errors import BadInputError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.causal.sampler import Sampler
from wordgate.engine.causal.streams import Stream, Token
from wordgate.engine.compute_thread import ComputeThread, Stepper
from wordgate.engine.spec import GeneratorSpec
from wordgate.generation import schemas
from wordgate.generation.backends.pieces import Piece, read_pieces
from wordgate.generation.detokenizer import Detokenizer, StopFinder
from wordgate.generation.options import choose_length, choose_sampling, require_known_tokens
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Answer, Chat, Delta, Options, Prompt


@dataclass(frozen=True)
class LocalBackend:
    name: str
    about: dict[str, str | int]
    settings: Settings
    spec: GeneratorSpec
    context: int
    encoder: PromptEncoder
    tokenizer: Tokenizer
    compute: ComputeThread
    engine: Stepper[Stream]
    metrics: ModelMetrics
    unavailable_reason = None

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> "_LocalRequest":
        sampling = choose_sampling(options, self.spec)
        tokens = self.encoder.encode(prompt, self.context) if isinstance(prompt, str | Chat) else prompt
        if not tokens:
            raise BadInputError("The prompt is empty. Send some text.", "invalid_field", "prompt")
        max_new_tokens = choose_length(options, len(tokens), self.context, self.settings)
        require_known_tokens("prompt", tokens, self.spec)
        constraint = None
        if options.json_schema is not None:
            constraint = schemas.constrain(
                options.json_schema, self.tokenizer, self.spec.vocabulary, sampling.end_tokens
            )
        detokenizer = Detokenizer(self.tokenizer, () if isinstance(prompt, Chat) else tokens)
        sampler = Sampler(sampling, tokens, constraint)
        return _LocalRequest(self, tokens, max_new_tokens, sampler, detokenizer, StopFinder(options.stops), caller)


@dataclass(frozen=True)
class _LocalRequest:
    backend: LocalBackend
    prompt: Sequence[int]
    max_new_tokens: int
    sampler: Sampler
    detokenizer: Detokenizer
    stops: StopFinder
    caller: str

    @property
    def prompt_tokens(self) -> int:
        return len(self.prompt)

    @contextmanager
    def start(self, answer: Answer) -> Iterator[Iterator[Delta]]:
        pieces: SimpleQueue[Piece | Exception] = SimpleQueue()
        compute, answer.prompt_tokens = self.backend.compute, len(self.prompt)
        stream = self._stream(compute.in_loop(pieces.put))
        compute.add(self.backend.engine, stream)

        def note_counts() -> None:
            answer.completion_tokens, answer.reused_tokens = stream.written, min(stream.reused, answer.prompt_tokens)

        def read() -> Iterator[Delta]:
            yield from read_pieces(pieces, answer)
            note_counts()

        try:
            yield read()
        finally:
            stream.cancelled = True
            note_counts()

    def _stream(self, deliver: Callable[[Piece | Exception], None]) -> Stream:
        """Its tokens are decoded on the compute thread, so a stop string ends it even while nobody reads it."""

        def on_token(token: Token | Exception) -> None:
            try:
                piece = token if isinstance(token, Exception) else self._decode(token)
            except Exception as error:  # must fail this answer, not the thread
                piece = error
            if isinstance(piece, Exception) or piece.finish_reason:
                stream.cancelled = True
            deliver(piece)

        stream = Stream(self.prompt, self.max_new_tokens, self.sampler, on_token, self.backend.metrics, self.caller)
        return stream

    def _decode(self, token: Token) -> Piece:
        text = "" if token.finish_reason == "stop" else self.detokenizer.add(token.id)
        if token.finish_reason:
            text += self.detokenizer.finish()
        text = self.stops.add(text)
        reason = "stop" if self.stops.found else token.finish_reason
        return Piece([text + self.stops.held if reason else text], reason)
