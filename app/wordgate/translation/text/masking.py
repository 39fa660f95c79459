"""Carry what a model would lose or alter (emoji, rare characters, ², ™) past it, behind markers that it copies."""

import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import filterfalse

import regex

from wordgate.core.pacing import pace
from wordgate.translation.text.normalizing import plain_typography
from wordgate.translation.text.placeholders import ANY, CLOSING, OPENING

Span = tuple[int, int]

_GRAPHEME = regex.compile(r"\X")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\ufe0f\u20e3]")
# Private-use characters mean nothing to a model, even one that can spell them in bytes.
_ALWAYS_CARRIED = regex.compile(rf"{_EMOJI.pattern}|\p{{Co}}")
_WORD_PART = r"[\p{Lu}\p{Ll}\p{M}]"
_SHORT_NEIGHBOUR = r"[[!-~]--[.,;:!?\"'()]]"
_CASED = regex.compile(r"[\p{Lu}\p{Ll}]")
_JOINED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]")
_MARKER = regex.compile(r"(?<![A-Za-z])(?P<stem>[A-Za-z]++) ?(?P<number>\d++)")
_REST_OF_WORD = regex.compile(f"(?r){_WORD_PART}*"), regex.compile(f"{_WORD_PART}*")
_REST_OF_FORMULA = (
    regex.compile(rf"(?V1r)(?:(?<!{_SHORT_NEIGHBOUR}|{_WORD_PART}){_SHORT_NEIGHBOUR}{{1,3}})?"),
    regex.compile(rf"(?V1)(?:{_SHORT_NEIGHBOUR}{{1,3}}(?!{_SHORT_NEIGHBOUR}|{_WORD_PART}))?"),
)


def find_spans(text: str, carries: Callable[[str], bool], unknown: Collection[int] = ()) -> list[Span]:
    """The stretches of a sentence that must not go through the model, in order.

    `carries` judges a character wherever it stands; `unknown` has the places where the vocabulary cannot spell one.
    """
    lost = set() if text.isascii() else set(_ALWAYS_CARRIED.findall(text))
    lost |= {c for c in filterfalse(carries, set(text) - lost) if plain_typography(c) is None}
    spans: list[Span] = []
    for grapheme in _GRAPHEME.finditer(text) if lost or unknown else ():
        pace()
        start, end = grapheme.span()
        is_known = not unknown or not any(place in unknown for place in range(start, end))
        if (is_known and lost.isdisjoint(grapheme[0])) or (spans and end <= spans[-1][1]):
            continue
        if grapheme[0][0] == " ":
            start += 1
        if not _EMOJI.search(grapheme[0]) and not ANY.match(grapheme[0]):
            # A name with one strange letter, or a formula such as m², only makes sense whole.
            before, after = _REST_OF_WORD if _CASED.match(grapheme[0]) else _REST_OF_FORMULA
            start, end = before.match(text, 0, start).start(), after.match(text, end).end()  # type: ignore[union-attr]
        if spans and not text[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


@dataclass(frozen=True)
class _Side:
    """One end of a span. A marker that would touch a word there is kept apart from it by a space."""

    neighbour: str
    is_inside_tag: bool

    @property
    def gap(self) -> str:
        return " " if self.neighbour.strip() and (self.neighbour.isalnum() or self.is_inside_tag) else ""

    def rejoins(self, neighbour: str) -> bool:
        """A tag rejoins what it encloses. Anything else rejoins only the same neighbour, or a script without spaces."""
        is_alike = neighbour == self.neighbour or (_JOINED.match(neighbour) and _JOINED.match(self.neighbour))
        return bool(self.gap and (self.is_inside_tag or is_alike))


@dataclass(frozen=True)
class _Marker:
    original: str
    left: _Side
    right: _Side


class Masked:
    """A sentence with a marker, such as X1, in place of each span. Its letter is one that the text leaves free."""

    def __init__(self, text: str, spans: list[Span], letters: str = "XQZ") -> None:
        self._stem = min((_free_stem(text, letter) for letter in letters), key=len) if spans else ""
        self._markers: dict[str, _Marker] = {}
        parts, position = [], 0
        for number, (start, end) in enumerate(spans, 1):
            left = _Side(text[start - 1 : start], bool(CLOSING.match(text[start])))
            right = _Side(text[end : end + 1], bool(OPENING.match(text[end - 1])))
            parts += [text[position:start], f"{left.gap}{self._stem}{number}{right.gap}"]
            self._markers[str(number)] = _Marker(text[start:end], left, right)
            position = end
        self.text = "".join(parts) + text[position:]

    def restore(self, translation: str) -> str | None:
        """None unless every marker came back exactly once. A model may write the number in its target's digits."""
        parts, position, numbers = [], 0, []
        for found in _MARKER.finditer(translation) if self._markers else ():
            number = "".join(str(unicodedata.decimal(digit, digit)) for digit in found["number"])
            if number not in self._markers or not found["stem"].endswith(self._stem):
                continue
            marker, start, end = self._markers[number], found.end("stem") - len(self._stem), found.end()
            if translation[start - 1 : start] == " " and marker.left.rejoins(translation[start - 2 : start - 1]):
                start -= 1
            if translation[end : end + 1] == " " and marker.right.rejoins(translation[end + 1 : end + 2]):
                end += 1
            parts += [translation[position:start], marker.original]
            position = end
            numbers.append(number)
        return "".join(parts) + translation[position:] if sorted(numbers) == sorted(self._markers) else None


def _free_stem(text: str, letter: str) -> str:
    """The letter, repeated once more than it is before any number in the text."""
    stems = [found["stem"].upper() for found in _MARKER.finditer(text)]
    return letter * (1 + max((len(stem) - len(stem.rstrip(letter)) for stem in stems), default=0))
