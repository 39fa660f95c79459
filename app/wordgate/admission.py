"""Decide, by the work that a model already holds, whether it takes more."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from wordgate import metrics
from wordgate.errors import UnavailableError

# Even an empty request costs something.
LEAST_TOKENS = 16


class Admission:
    """Work is counted in tokens. A caller is an API key or, without keys, an address."""

    def __init__(self, role: str, limit_tokens: int) -> None:
        self._role, self._limit = role, limit_tokens
        self._held: Counter[str] = Counter()
        self._total = 0
        self._gauge = metrics.QUEUED_TOKENS.labels(role)
        metrics.QUEUE_LIMIT.labels(role).set(limit_tokens)

    def check(self, caller: str) -> None:
        """Any room admits a request of any size, or short ones would keep documents out of a busy server."""
        if self._total < self._limit:
            return
        # One caller's flood must not lock out the rest, so a caller under its share may overfill the queue.
        share = self._limit / (len(self._held) + (caller not in self._held))
        if self._held[caller] >= share or self._total >= 2 * self._limit:
            raise UnavailableError(f"The queue for /{self._role} is full. Try again shortly.", "overloaded")

    @contextmanager
    def hold(self, caller: str, tokens: int, admitted: bool = False) -> Iterator[None]:
        if not admitted:
            self.check(caller)
        # However large, one request never fills the queue by itself.
        tokens = max(LEAST_TOKENS, min(tokens, self._limit // 2))
        self._add(caller, tokens)
        try:
            yield
        finally:
            self._add(caller, -tokens)

    def _add(self, caller: str, tokens: int) -> None:
        self._total += tokens
        self._held[caller] += tokens
        if not self._held[caller]:
            del self._held[caller]
        self._gauge.set(self._total)
