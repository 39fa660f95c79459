"""One generation, as the engines see it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from wordgate.core.metrics import ModelMetrics
from wordgate.engine.causal.sampler import Logprobs, Sampler

FinishReason = Literal["stop", "length"]


@dataclass(frozen=True)
class Token:
    id: int
    finish_reason: FinishReason | None  # "stop" marks an end token, which is no part of the text
    logprobs: Logprobs | None = None


@dataclass(eq=False)
class Stream:
    prompt: Sequence[int]
    max_new_tokens: int
    sampler: Sampler
    on_token: Callable[[Token | Exception], None]  # called on the compute thread; must not block
    metrics: ModelMetrics
    caller: str = ""
    cancelled: bool = False  # any thread may set this; on_token may then never be called again
    written: int = 0
    prefilled: int = 0  # tokens of the prompt
    reused: int = 0  # tokens that the cache already held
    queued_s: float = field(default_factory=time.monotonic)

    def note_start(self) -> None:
        self.metrics.queue_wait.observe(time.monotonic() - self.queued_s)

    def note_prefilled(self, position: int) -> None:
        """Each token of the prompt counts once, though a preempted stream prefills it again."""
        new_tokens = min(position, len(self.prompt)) - self.prefilled
        if new_tokens > 0:
            self.prefilled += new_tokens
            self.metrics.tokens_in.inc(new_tokens)

    def emit(self, token: int) -> bool:
        """Deliver the next token. False if the stream ends with it."""
        self.written += 1
        self.metrics.tokens_out.inc()
        reason: FinishReason | None = "length" if self.written == self.max_new_tokens else None
        if token in self.sampler.params.end_tokens:
            reason = "stop"
        self.on_token(Token(token, reason, self.sampler.logprobs))
        return reason is None
