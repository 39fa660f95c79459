"""Carry what a model would lose or alter (emoji, rare characters, ², ™) past it, behind markers that it copies."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from wordgate.translation.normalizing import plain_typography
from wordgate.translation.stand_ins import ANY, CLOSING, OPENING

Span = tuple[int, int]

_GRAPHEME = regex.compile(r"\X")
_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\ufe0f\u20e3]")
# Private-use characters mean nothing to a model, even one that can spell them in bytes.
_ALWAYS_CARRIED = regex.compile(rf"{_EMOJI.pattern}|\p{{Co}}")
_WORD_PART = r"[\p{Lu}\p{Ll}\p{M}]"
_SHORT_NEIGHBOUR = r"[[!-~]--[.,;:!?\"'()]]"
_CASED = regex.compile(r"[\p{Lu}\p{Ll}]")
_JOINED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]")
_REST_OF_WORD = regex.compile(f"(?r){_WORD_PART}*"), regex.compile(f"{_WORD_PART}*")
_REST_OF_FORMULA = (
    regex.compile(rf"(?V1r)(?:(?<!{_SHORT_NEIGHBOUR}|{_WORD_PART}){_SHORT_NEIGHBOUR}{{1,3}})?"),
    regex.compile(rf"(?V1)(?:{_SHORT_NEIGHBOUR}{{1,3}}(?!{_SHORT_NEIGHBOUR}|{_WORD_PART}))?"),
)


def find_spans(text: str, carries: Callable[[str], bool]) -> list[Span]:
    """The stretches of text that must not go through the model, in order."""
    lost = {c for c in set(text) if _ALWAYS_CARRIED.match(c) or not (plain_typography(c) is not None or carries(c))}
    spans: list[Span] = []
    for grapheme in _GRAPHEME.finditer(text) if lost else ():
        start, end = grapheme.span()
        if lost.isdisjoint(grapheme[0]) or (spans and end <= spans[-1][1]):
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
class _Marker:
    pattern: "regex.Pattern[str]"
    original: str


class Masked:
    """A sentence with a marker, such as X1, in place of each span. Its letter is one that the text leaves free."""

    def __init__(self, text: str, spans: list[Span], letters: str = "XQZ") -> None:
        stem = next(
            stem
            for length in range(1, len(text) + 2)
            for stem in (letter * length for letter in letters)
            if not spans or not regex.search(rf"(?i){stem} ?\d", text)
        )
        self._markers: list[_Marker] = []
        parts, position = [], 0
        for number, (start, end) in enumerate(spans, 1):
            left, rejoin_left = _gap(text[start - 1 : start], bool(CLOSING.match(text[start])), "(?:(?<={}) )?")
            right, rejoin_right = _gap(text[end : end + 1], bool(OPENING.match(text[end - 1])), "(?: (?={}))?")
            parts += [text[position:start], f"{left}{stem}{number}{right}"]
            pattern = regex.compile(rf"{rejoin_left}{stem} ?{number}(?!\d){rejoin_right}")
            self._markers.append(_Marker(pattern, text[start:end]))
            position = end
        self.text = "".join(parts) + text[position:]

    def restore(self, translation: str) -> str | None:
        """None unless every marker came back exactly once."""
        places = []
        for marker in self._markers:
            found = list(marker.pattern.finditer(translation))
            if len(found) != 1:
                return None
            places.append((*found[0].span(), marker.original))
        parts, position = [], 0
        for start, end, original in sorted(places):
            parts += [translation[position:start], original]
            position = end
        return "".join(parts) + translation[position:]


def _gap(neighbour: str, is_inside_tag: bool, beside: str) -> tuple[str, str]:
    """The space that keeps a marker apart from what its span touched, and the pattern that takes it out again.

    A tag rejoins whatever it encloses. Anything else rejoins only the same neighbour, or a script without spaces.
    """
    if not neighbour.strip() or not (neighbour.isalnum() or is_inside_tag):
        return "", ""
    if is_inside_tag:
        return " ", " ?"
    return " ", beside.format(_JOINED.pattern if _JOINED.match(neighbour) else regex.escape(neighbour))
