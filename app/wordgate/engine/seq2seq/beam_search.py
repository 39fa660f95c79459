"""Beam search for one sentence, with the scoring and stopping rules of transformers' `generate`."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

from wordgate.engine.spec import ModelSpec

NO_TOKEN_LEFT = "the search has no token to choose: all are banned, or the scores are not numbers"


@dataclass(frozen=True)
class Task:
    source: tuple[int, ...]
    forced: tuple[int, ...]  # the output's first tokens, such as a language tag
    num_beams: int
    max_new_tokens: int  # forced and end tokens included
    min_new_tokens: int = 0
    no_repeat_ngram_size: int = 0
    use_shortlist: bool = True  # if the model has one; a retry may need the whole vocabulary

    @property
    def max_slots(self) -> int:
        return len(self.source) + self.num_beams * self.max_new_tokens


@dataclass(frozen=True)
class Output:
    tokens: tuple[int, ...]  # without the start, forced and end tokens
    ended: bool  # False when it ran into max_new_tokens
    logprob: float | None = field(default=None, compare=False)  # of its tokens and its end together
    surest_logprob: float = field(default=0.0, compare=False)  # of its likeliest token
    runners_up: "tuple[Output, ...]" = field(default=(), compare=False)  # the other beams that finished, best first


@dataclass(slots=True)
class Beam:
    tokens: tuple[int, ...]
    slots: "array[int]"  # where the tokens decoded so far are remembered; beams share their ancestors'
    score: float
    surest_logprob: float = -math.inf


class BeamSearch:
    def __init__(self, task: Task, spec: ModelSpec) -> None:
        self._task, self._spec = task, spec
        self.beams = [Beam((spec.start_token, *task.forced), array("i"), 0.0)]
        self._always_banned = frozenset(spec.banned_tokens)
        self._bans_vary = bool(task.min_new_tokens or task.no_repeat_ngram_size)
        self._allowed_needed = 2 * task.num_beams
        self._finished: list[tuple[float, Output]] = []

    def candidates_needed(self) -> int:
        """How many of each beam's likeliest tokens `advance` must see."""
        if not self._bans_vary:
            return self._allowed_needed + len(self._always_banned)
        return self._allowed_needed + max(len(self._banned(beam)) for beam in self.beams)

    def advance(self, scores: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]) -> Output | None:
        """Extend the beams from a row of candidates each. Returns the best output once the search is over."""
        width, length = self._task.num_beams, len(self.beams[0].tokens)
        candidates = []
        for beam, beam_scores, beam_tokens in zip(self.beams, scores, tokens, strict=True):
            banned = self._banned(beam) if self._bans_vary else self._always_banned
            base = beam.score
            if self._spec.renormalize_logits and banned is not self._always_banned:
                own = self._allowed_needed + len(banned)  # a neighbour in the batch may have asked for more
                base -= _allowed_logprob(beam_scores[:own], beam_tokens[:own], banned)
            for rank, token in enumerate(beam_tokens):
                if token not in banned:
                    candidates.append((base + beam_scores[rank], token, beam))
        candidates.sort(key=itemgetter(0), reverse=True)

        self.beams = []
        for rank, (score, token, beam) in enumerate(candidates[: 2 * width]):
            ended, surest = token == self._spec.end_token, max(beam.surest_logprob, score - beam.score)
            if ended or length >= self._task.max_new_tokens:
                if rank < width:
                    text = beam.tokens[1 + len(self._task.forced) :] + (() if ended else (token,))
                    output = Output(text, ended, score, surest)
                    self._finished.append((score / length**self._spec.length_penalty, output))
            elif len(self.beams) < width:
                self.beams.append(Beam((*beam.tokens, token), beam.slots, score, surest))
        if not self._finished and self.beams:
            return None
        self._finished = sorted(self._finished, key=itemgetter(0), reverse=True)[:width]
        if self._can_improve(length):
            return None
        if not self._finished:
            raise ArithmeticError(NO_TOKEN_LEFT)
        best, *others = (output for _, output in self._finished)
        return replace(best, runners_up=tuple(others))

    def _can_improve(self, length: int) -> bool:
        if not self.beams:
            return False
        if len(self._finished) < self._task.num_beams:
            return True
        if self._spec.early_stopping is True or self._task.num_beams == 1:
            return False
        if self._spec.early_stopping == "never" and self._spec.length_penalty > 0:
            length = self._task.max_new_tokens
        return bool(self.beams[0].score / length**self._spec.length_penalty > self._finished[-1][0])

    def _banned(self, beam: Beam) -> frozenset[int]:
        banned = self._always_banned
        if len(beam.tokens) <= self._task.min_new_tokens:
            banned |= {self._spec.end_token}
        if size := self._task.no_repeat_ngram_size:
            repeats = range(len(beam.tokens) - size + 1)
            tail = beam.tokens[len(repeats) :]
            banned |= {beam.tokens[i + size - 1] for i in repeats if beam.tokens[i : i + size - 1] == tail}
        return banned


class GreedySearch(BeamSearch):
    """What a search of one beam comes to, for a fraction of the work."""

    def __init__(self, task: Task, spec: ModelSpec) -> None:
        super().__init__(task, spec)
        self._allowed_needed = 1

    def advance(self, scores: Sequence[Sequence[float]], tokens: Sequence[Sequence[int]]) -> Output | None:
        beam = self.beams[0]
        banned, rank = self._banned(beam) if self._bans_vary else self._always_banned, 0
        while (token := tokens[0][rank]) in banned:
            rank += 1
            if rank == len(tokens[0]):
                raise ArithmeticError(NO_TOKEN_LEFT)
        beam.score += scores[0][rank]
        beam.surest_logprob = max(beam.surest_logprob, scores[0][rank])
        if token == self._spec.end_token:
            return Output(beam.tokens[1 + len(self._task.forced) :], True, beam.score, beam.surest_logprob)
        beam.tokens += (token,)
        if len(beam.tokens) > self._task.max_new_tokens:
            return Output(beam.tokens[1 + len(self._task.forced) :], False, beam.score, beam.surest_logprob)
        return None


def _allowed_logprob(scores: Sequence[float], tokens: Sequence[int], banned: frozenset[int]) -> float:
    """What the bans leave. A banned token too unlikely to be a candidate is taken to have had nothing."""
    pairs = list(zip(scores, tokens, strict=True))
    left = 1 - sum(math.exp(score) for score, token in pairs if token in banned)
    # Where a banned token had nearly everything, that difference is only rounding.
    if left < 1e-4:
        left = sum(math.exp(score) for score, token in pairs if token not in banned)
    return math.log(left) if left > 0 else 0.0
