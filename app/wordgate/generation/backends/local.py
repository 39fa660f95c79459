"""Write with the model in this process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import gevent
from gevent.lock import Semaphore
from gevent.queue import SimpleQueue
from llguidance import LLTokenizer
from tokenizers import Tokenizer

from wordgate.core.errors import BadInputError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.causal.sampler import Constraint, Logprobs, Sampler
from wordgate.engine.causal.streams import Stream, Token
from wordgate.engine.compute_thread import ComputeThread, Stepper, run_in_thread
from wordgate.engine.spec import GeneratorSpec
from wordgate.generation import schemas
from wordgate.generation.answer_parser import AnswerLayout, AnswerParser
from wordgate.generation.backends.pieces import Piece, read_pieces
from wordgate.generation.detokenizer import Detokenizer
from wordgate.generation.options import choose_length, choose_sampling, require_known_tokens
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.request import Answer, Chat, Delta, Options, Prompt, TokenLogprob
from wordgate.generation.token_table import load_token_table
from wordgate.generation.tools.grammar import calls_grammar
from wordgate.translation.documents import Notice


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
    # Requests that come together would each load the token table.
    _loading: Semaphore = field(default_factory=Semaphore)
    unavailable_reason = None

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> "_LocalRequest":
        sampling = choose_sampling(options, self.spec)
        tools = options.tools if options.tools and options.tools.choice != "none" else None
        offered = tools.offered if tools else ()
        layout, warnings = None, []
        if isinstance(prompt, Chat):
            chat = self.encoder.encode_chat(prompt, self.context, offered, options.reasoning_effort)
            tokens, layout, warnings = chat.tokens, chat.layout, list(chat.warnings)
        else:
            tokens = self.encoder.encode(prompt, self.context) if isinstance(prompt, str) else prompt
        if not tokens:
            raise BadInputError("The prompt is empty. Send some text.", "invalid_field", "prompt")
        max_new_tokens = choose_length(options, len(tokens), self.context, self.settings)
        require_known_tokens("prompt", tokens, self.spec)
        markers = self.encoder.markers if layout else {}
        constraint, table = None, None
        if offered or options.json_schema is not None or options.top_logprobs is not None:
            # The model's own ends, so that no request costs a new table. A grammar never comes with others.
            pool, ends = gevent.get_hub().threadpool, tuple(sorted(self.spec.end_tokens))
            load = partial(load_token_table, self.tokenizer, self.spec.vocabulary, ends, tuple(markers.items()))
            with self._loading:
                table = run_in_thread(pool, load)
            constraint, unheld = run_in_thread(pool, partial(self._constrain, options, layout, table))
            warnings += unheld
        detokenizer = Detokenizer(self.tokenizer, () if layout else tokens, markers)
        parser = AnswerParser(layout, options)
        sampler = Sampler(sampling, tokens, constraint)
        return _LocalRequest(self, tokens, max_new_tokens, sampler, detokenizer, parser, table, warnings, caller)

    def _constrain(
        self, options: Options, layout: AnswerLayout | None, table: LLTokenizer
    ) -> tuple[Constraint | None, list[Notice]]:
        warnings: list[Notice] = []
        if options.tools and layout and layout.calls:
            grammar, warnings = calls_grammar(options.tools, layout)
            blamed = "tools"
        elif options.json_schema is not None:
            grammar, blamed = schemas.json_grammar(options.json_schema, layout), "json_schema"
        else:
            return None, []
        return schemas.compile_grammar(grammar, table, self.spec.vocabulary, blamed).copy(), warnings


@dataclass(frozen=True)
class _LocalRequest:
    backend: LocalBackend
    prompt: Sequence[int]
    max_new_tokens: int
    sampler: Sampler
    detokenizer: Detokenizer
    parser: AnswerParser
    token_table: LLTokenizer | None
    warnings: Sequence[Notice]
    caller: str

    @property
    def prompt_tokens(self) -> int:
        return len(self.prompt)

    @contextmanager
    def start(self, answer: Answer) -> Iterator[Iterator[Delta]]:
        pieces: SimpleQueue[Piece | Exception] = SimpleQueue()
        compute, answer.prompt_tokens = self.backend.compute, len(self.prompt)
        answer.warnings.extend(self.warnings)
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
        is_end = token.finish_reason == "stop"
        deltas: list[Delta] = [self._logprob(token.id, token.logprobs)] if token.logprobs and not is_end else []
        deltas += self.parser.add("" if is_end else self.detokenizer.add(token.id))
        if token.finish_reason:
            deltas += self.parser.add(self.detokenizer.finish()) + self.parser.finish()
        if self.parser.stopped:
            return Piece(deltas, "stop")
        # Even a token that shows nothing is a piece, since the queue's speed is measured in them.
        return Piece(deltas or [""], "tool_calls" if is_end and self.parser.called else token.finish_reason)

    def _logprob(self, token: int, logprobs: Logprobs) -> TokenLogprob:
        assert self.token_table
        spell = self.token_table.decode_bytes
        top = [TokenLogprob(spell([other]), logprob) for other, logprob in logprobs.top]
        return TokenLogprob(spell([token]), logprobs.chosen, top)
