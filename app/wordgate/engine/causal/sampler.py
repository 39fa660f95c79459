"""Choose one request's next token. Both generation engines use this, so their options mean the same."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

# Colder than this, sampling differs from taking the best token only through rounding.
GREEDY_TEMPERATURE = 1e-3
NO_FINITE_SCORE = "no token has a finite score; if the model runs in fp16, it may need fp32"


@dataclass(frozen=True)
class SamplingParams:
    end_tokens: frozenset[int] = frozenset()
    min_new_tokens: int = 0
    temperature: float = 0.0
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None
    top_logprobs: int | None = None  # how many of the likeliest tokens to report; None asks for no log-probabilities

    @property
    def has_penalties(self) -> bool:
        return self.repetition_penalty != 1 or bool(self.presence_penalty or self.frequency_penalty)


@dataclass(frozen=True)
class Logprobs:
    """The model's own, before penalties, masks and temperature."""

    chosen: float
    top: list[tuple[int, float]]  # tokens, the likeliest first


class Constraint(Protocol):
    def allowed(self) -> np.ndarray:
        """A truth value for each token of the vocabulary."""

    def accept(self, token: int) -> None: ...


class Sampler:
    def __init__(self, params: SamplingParams, prompt: Sequence[int], constraint: Constraint | None = None) -> None:
        self.params, self.constraint = params, constraint
        self._random = random.Random(None if params.seed is None else str(params.seed))  # as text, -1 is not 1
        self.seen = set(prompt)
        self.written: Counter[int] = Counter()
        self.logprobs: Logprobs | None = None  # of the last token
        self.quantile = 1 - self._random.random()  # of the next token's distribution; a step run again draws the same

    @property
    def bias(self) -> Mapping[int, float]:
        """What is added to the next logits, which rules out the end tokens while it is too early for them."""
        params = self.params
        if params.min_new_tokens and self.written.total() < params.min_new_tokens:
            return {**params.logit_bias, **dict.fromkeys(params.end_tokens, -np.inf)}
        return params.logit_bias

    def choose(self, logits: np.ndarray) -> int:
        """Takes one row of fp32 logits, and changes it."""
        unadjusted = None if self.params.top_logprobs is None else logits.copy()
        self._adjust(logits)
        token = int(logits.argmax())
        if not np.isfinite(logits[token]):
            raise ArithmeticError(NO_FINITE_SCORE)
        if self.params.temperature >= GREEDY_TEMPERATURE:
            token = self._draw(logits - logits[token])
        self.accept(token, None if unadjusted is None else _logprobs(unadjusted, token, self.params.top_logprobs or 0))
        return token

    def accept(self, token: int, logprobs: Logprobs | None) -> None:
        self.logprobs, self.quantile = logprobs, 1 - self._random.random()
        self.seen.add(token)
        self.written[token] += 1
        if self.constraint:
            self.constraint.accept(token)

    def _adjust(self, logits: np.ndarray) -> None:
        params = self.params
        if (penalty := params.repetition_penalty) != 1:
            seen = np.fromiter(self.seen, int)
            logits[seen] *= np.where(logits[seen] < 0, penalty, 1 / penalty)
        if self.written and (params.presence_penalty or params.frequency_penalty):
            counts = np.fromiter(self.written.values(), int)
            logits[list(self.written)] -= params.presence_penalty + params.frequency_penalty * counts
        if bias := self.bias:
            logits[list(bias)] += list(bias.values())
        if self.constraint:
            logits[~self.constraint.allowed()] = -np.inf

    def _draw(self, logits: np.ndarray) -> int:
        """In transformers' order: temperature, top-k, top-p. The best logit is 0."""
        top_k, top_p = self.params.top_k, self.params.top_p
        least = np.partition(logits, -top_k)[-top_k] if 0 < top_k < len(logits) else -np.inf
        tokens = np.flatnonzero(logits >= least)
        weights = np.exp(logits[tokens].astype(np.float64) / self.params.temperature)
        if top_p < 1:
            total = weights.sum()
            # All the tokens below this weigh less than 1 - top_p together, so they need no sorting.
            likely = np.flatnonzero(weights >= min(1, (1 - top_p) * total / len(weights)))
            likely = likely[np.argsort(-weights[likely], kind="stable")]
            kept = likely[: weights[likely].cumsum().searchsorted(top_p * total) + 1]
            tokens, weights = tokens[kept], weights[kept]
        sums = weights.cumsum()
        return int(tokens[sums.searchsorted(self.quantile * sums[-1])])


def _logprobs(logits: np.ndarray, token: int, count: int) -> Logprobs:
    logits -= logits.max()
    logits -= np.log(np.exp(logits).sum())
    count = min(count, len(logits))
    top = np.argpartition(logits, -count)[-count:].tolist() if count else []
    return Logprobs(float(logits[token]), sorted(((each, float(logits[each])) for each in top), key=lambda t: -t[1]))
