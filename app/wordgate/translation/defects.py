"""Recognize the ways in which a translation model fails without saying so."""

from collections.abc import Sequence
from enum import Enum, auto
from operator import eq

from wordgate.engine.seq2seq.beam_search import Output
from wordgate.models.tokenizers import GAP

LONGEST_LOOP = 6
# Languages differ in tokens per sentence, but seldom threefold.
SHORTEST_RATIO = 1 / 3
SHORTEST_JUDGED_TOKENS = 12


class Defect(Enum):
    LOOP = auto()
    EMPTY = auto()
    UNKNOWN_CHARACTER = auto()
    TOO_SHORT = auto()
    REPEATS_FORBIDDEN = auto()  # the cure for a loop also hit repeats that the source really has


def find_defect(source: Sequence[int], output: Output, text: str) -> Defect | None:
    repeats = _most_repeats(output.tokens)
    if not output.ended or (repeats > 3 and repeats > 2 * _most_repeats(source) + 1):
        return Defect.LOOP
    if not any(map(str.isalnum, text)):
        return Defect.EMPTY
    if len(source) >= SHORTEST_JUDGED_TOKENS and len(output.tokens) < SHORTEST_RATIO * len(source):
        return Defect.TOO_SHORT
    return Defect.UNKNOWN_CHARACTER if GAP in text else None


def repeats_itself(tokens: Sequence[int], size: int) -> bool:
    runs = [tuple(tokens[i : i + size]) for i in range(len(tokens) - size + 1)]
    return len(set(runs)) < len(runs)


def _most_repeats(tokens: Sequence[int]) -> int:
    """How many times in a row any short run of tokens occurs."""
    most = 1
    for period in range(1, LONGEST_LOOP + 1):
        run, repeated = 0, list(map(eq, tokens, tokens[period:]))
        for is_repeat in repeated if repeated.count(True) >= period else ():
            run = run + 1 if is_repeat else 0
            most = max(most, run // period + 1)
    return most
