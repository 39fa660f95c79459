"""A paragraph's stretches of one formatting become one passage, and each gets back the words that belong to it."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location, Passage, unless_unchanged
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.xml_parser import NOT_XML
from wordgate.translation.text.placeholders import Placeholders, clear_of_words
from wordgate.translation.text.protected_spans import find_protected, protect
from wordgate.translation.text.segmenting import has_letters

_BOUNDARY = "\0"  # XML cannot hold it
# By their names in Word, Excel and DrawingML. A font or a size is not among them: pasted text differs in those unseen.
_EMPHASES = frozenset(
    "b i u strike dstrike caps smallCaps cap vertAlign baseline vanish rStyle color solidFill highlight".split()
)
_OFF = frozenset("0 false off none noStrike baseline auto 000000 FF000000 tx1".split())
_EXCEL_TEXT_COLOR = ("color", "1")  # its place in the theme
_ORDINAL_ENDING = re.compile(r"(?:st|nd|rd|th|er|re|ère|ème|e|o|a)\s*")
_LOST = "Some formatting, such as bold or a link, has no words in the translation, so it is lost."

# The settings that make words stand out, each with its value.
Emphasis = frozenset[tuple[str, str]]


def emphasis_of(settings: Iterable[tuple[str, str]]) -> Emphasis:
    found = set()
    for name, value in settings:
        pace()
        if name in _EMPHASES and value not in _OFF:
            found.add((name, value))
    return frozenset(found - {_EXCEL_TEXT_COLOR})


@dataclass(frozen=True, slots=True)
class Formatting:
    """Of a passage's texts. `after_fields` follow something which reads as a word, such as a page's number."""

    emphases: Sequence[Emphasis]
    warnings: Warnings
    links: Container[int] = ()
    after_fields: Container[int] = ()

    def marked(self, texts: Sequence[str]) -> set[int]:
        """Those that must get some words. A plain one need not: a language may have no article to put there."""
        worded = [i for i, text in enumerate(texts) if _has_words(text)]
        if len(texts) == 1 or not worded:
            return set()
        shared = frozenset.intersection(*self.emphases)
        return {i for i in worded if i in self.links or (self.emphases[i] != shared and not _ends_ordinal(texts, i))}


def read_runs(
    texts: Sequence[str],
    fill: Callable[[list[str]], None],
    location: Location,
    budget: Budget,
    formatting: Formatting | None = None,
) -> Passage | None:
    """The passage, already counted by `budget`, or None if the texts have no letters. It renders as "".

    If its translation differs, `fill` gets a text for each of `texts`. They are not escaped, and some may be empty.
    """
    if not has_letters(whole := "".join(texts)):
        budget.add_characters(len(whole))
        return None
    budget.check(len(whole))
    placeholders, prose = Placeholders(whole), []
    marked = formatting.marked(texts) if formatting else set()
    texts = _with_whole_spans(whole, texts)
    for i, text in enumerate(texts):
        pace()
        if i and formatting and i in formatting.after_fields:
            prose.append(placeholders.ordered(_BOUNDARY))
        elif i:  # tags without partners keep their order
            before = texts[i - 1][-1:]
            # A word goes before the first tag in it that closes, which would leave a marked part of it empty.
            takes_word = i in marked and before.isalpha() and text[:1].islower() and text.rstrip().isalpha()
            begins_word = takes_word or (before.isspace() and not text[:1].isspace())
            prose.append((placeholders.opening if begins_word else placeholders.closing)(str(i), _BOUNDARY))
        if i in marked:  # a translation that empties a pair is made again
            opening, closing = placeholders.opening("marked", ""), placeholders.closing("marked", "")
            prose += [opening, protect(text, placeholders), closing]
        else:
            prose.append(protect(text, placeholders))
    if formatting and marked:
        fill = _WarningOfLoss(fill, tuple(marked), whole, location, formatting.warnings)
    render = _Sharing(placeholders.originals, fill)
    return budget.add(unless_unchanged(clear_of_words("".join(prose)), "", render, placeholders.originals, location))


@dataclass(slots=True)
class _Sharing:
    originals: dict[str, object]
    fill: Callable[[list[str]], None]

    def __call__(self, translation: str) -> str:
        placeholders = Placeholders()
        placeholders.originals = self.originals
        self.fill(placeholders.reveal(NOT_XML.sub(" ", translation)).split(_BOUNDARY))
        return ""


@dataclass(slots=True)
class _WarningOfLoss:
    """A pair is no help where it reaches over two sentences, or has been moved out of a word or an address."""

    fill: Callable[[list[str]], None]
    marked: Sequence[int]
    source: str
    location: Location
    warnings: Warnings

    def __call__(self, texts: list[str]) -> None:
        if not all(_has_words(texts[i]) for i in self.marked):
            self.warnings.add_at("formatting_lost", _LOST, self.source, "".join(texts), self.location)
        self.fill(texts)


def _has_words(text: str) -> bool:
    pace()
    return any(map(str.isalnum, text))


def _ends_ordinal(texts: Sequence[str], i: int) -> bool:
    """Word raises the `st` of `1st`, which other languages write as `1.`."""
    return i > 0 and texts[i - 1][-1:].isdigit() and bool(_ORDINAL_ENDING.fullmatch(texts[i]))


def _with_whole_spans(whole: str, texts: Sequence[str]) -> Sequence[str]:
    """Formatting may change in the middle of a protected span, which then takes that of its beginning."""
    if len(texts) == 1:
        return texts
    ends: dict[int, int] = {}
    for start, end, _ in find_protected(whole):
        pace()
        ends.update(dict.fromkeys(range(start + 1, end), end))
    return [whole[a:b] for a, b in pairwise([0, *(ends.get(i, i) for i in accumulate(map(len, texts)))])]
