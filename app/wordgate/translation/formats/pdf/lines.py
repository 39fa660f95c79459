"""Put the words of a row in the order of reading, with spaces between them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from wordgate.translation.formats.pdf.blocks import Run, Style
from wordgate.translation.formats.pdf.geometry import Box, Phrase, Word
from wordgate.translation.formats.pdf.korean import HANGUL

# Scripts that put no space between words, and their punctuation.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LEADER = re.compile(r" ?(?:[.·…_] ?){5,}+(?=(?:[A-Z]?\d{1,7}|[ivxlc]{1,8}|[IVXLC]{1,8})$)")
_FIRST_WORD = re.compile("[\u2e80-\u9fff].?|[^ \u2e80-\u9fff]+")
# They only stretch a word. After a prefix, before a number or a foreign name, one is part of the spelling.
_KASHIDAS = re.compile("\u0640+(?=[\u0621-\u063f\u0641-\u065f\u066e-\u06d3])")
_BRACKETS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}
NARROWEST_SPACE = 0.14  # in ems
NARROWEST_ASIAN_SPACE = 0.34  # unless it is written: programs leave a quarter of an em beside Latin letters


@dataclass(slots=True, eq=False)
class Line(Box):
    runs: list[Run]
    text: str
    size: float
    first_word_width: float
    ends_in_space: bool
    # Where it would have been wrapped, and where its column begins.
    limit: float = 0
    margin: float = 0
    is_beside_picture: bool = False

    @property
    def is_bold(self) -> bool:
        return all(run.style.bold for run in self.runs if any(map(str.isalpha, run.text))) and self.runs[-1].style.bold

    @property
    def is_code(self) -> bool:
        return all(run.style.monospace for run in self.runs)


def line_of(row: Iterable[Phrase], right_to_left: bool) -> Line:
    whole = Phrase.of([word for phrase in row for word in phrase.words])
    words = _without_overprint(sorted(whole.words, key=_place))
    items: list[Word | None] = []  # None is a space
    reach, tracking = words[0].right, _tracking(words)
    has_spaces = any(word.space_after for word in words)
    for i, word in enumerate(words):
        if unicodedata.category(word.text[0]) == "Mn":
            items.append(word)
            continue
        if i and _is_spaced(words[i - 1], word, word.left - reach - tracking, has_spaces):
            items.append(None)
        items.append(word)
        reach = max(reach, word.right)
    if right_to_left or any(_direction(word) == "R" for word in words if word.text >= "\u0590"):
        items = _in_logical_order(items, right_to_left)
    runs = merged(Run(item.text, _shifted(item, whole)) if item else Run(" ") for item in items)
    runs = [Run(unicodedata.normalize("NFC", _KASHIDAS.sub("", text)), style) for text, style in runs]
    text = "".join(run.text for run in runs)
    if (leader := _LEADER.search(text, max(0, len(text) - 400))) and leader.start():  # as in a table of contents
        runs = merged([*_start_of(runs, leader.start()), Run("\t"), *without_start(runs, leader.end())])
        text = "".join(run.text for run in runs)
    first_width = _first_word_width(items, text)
    return Line(
        whole.left, whole.top, whole.right, whole.bottom, runs, text, whole.size, first_width, words[-1].space_after
    )


def _first_word_width(items: list[Word | None], text: str) -> float:
    first = _FIRST_WORD.match(text)
    width, letters = 0.0, first.end() if first else 1
    for word in filter(None, items):
        width += word.width * min(1, letters / len(word.text))
        if word.text != "\u0640" and (letters := letters - len(word.text)) <= 0:
            break
    return width


def merged(runs: Iterable[Run]) -> list[Run]:
    """Runs of one style become one. A space belongs to a style only if that is on both sides of it."""
    pieces = [run for run in runs if run.text]
    for i in range(1, len(pieces) - 1):
        if pieces[i].text == " " and pieces[i - 1].style == pieces[i + 1].style:
            pieces[i] = Run(" ", pieces[i - 1].style)
    return [Run("".join(run.text for run in group), style) for style, group in groupby(pieces, lambda run: run.style)]


def _start_of(runs: list[Run], length: int) -> Iterator[Run]:
    for text, style in runs:
        yield Run(text[: max(0, length)], style)
        length -= len(text)


def without_start(runs: list[Run], length: int) -> list[Run]:
    rest = []
    for text, style in runs:
        if len(text) > length:
            rest.append(Run(text[length:], style))
        length = max(0, length - len(text))
    return rest


def _place(word: Word) -> tuple[float, int]:
    """PDFium reverses the letters of a right-to-left ligature, which all have one box."""
    is_mark = unicodedata.category(word.text[0]) == "Mn"
    return word.left + word.width / 2 if is_mark else word.left, -word.order if _direction(word) == "R" else word.order


def _without_overprint(words: list[Word]) -> list[Word]:
    """Shadows, and bold that is made by printing twice."""
    kept = words[:1]
    for word in words[1:]:
        last = kept[-1]
        if word.text != last.text or word.left - last.left >= 0.3 * word.width or abs(word.order - last.order) == 1:
            kept.append(word)
    return kept


def _tracking(words: list[Word]) -> float:
    """The room that was added between all letters, as in a spaced heading or in justified Chinese and Korean."""
    pairs = [(a, b) for a, b in pairwise(words) if a.text[-1].isalpha() and b.text[0].isalpha() and not a.space_after]
    gaps = sorted(b.left - a.right for a, b in pairs)
    if len(gaps) < 4:
        return 0
    usual = gaps[len(gaps) // 4]
    wide = [word for word in words if word.text >= "\u2e80" and word.text[0].isalpha()]
    spread = wide if len(wide) > 4 else words
    is_all_spaced = 1.5 * len(spread) > sum(len(word.text) for word in spread)
    return max(0, usual) if is_all_spaced and (spread is wide or usual < 0.24 * words[0].size) else 0


def _is_spaced(before: Word, word: Word, gap: float, has_spaces: bool) -> bool:
    """`has_spaces` says that the line's spaces are written, and not only left as room."""
    size, last, first = max(before.size, word.size), before.text[-1], word.text[0]
    if before.space_after and word.order > before.order:
        return gap > -0.5 * size
    if hangul := HANGUL.findall(last + first):
        return gap > (NARROWEST_ASIAN_SPACE if has_spaces and len(hangul) == 1 else 0.22) * size
    if _UNSPACED.match(max(last, first)) and max(last, first) >= "\u2e80":
        return gap > NARROWEST_ASIAN_SPACE * size and (last.isalnum() or gap < 0.5 * size or not _UNSPACED.match(first))
    if has_spaces and min(last, first).isascii() and "\u0900" <= max(last, first) < "\u0e00":
        return gap > NARROWEST_ASIAN_SPACE * size
    return gap > (0.19 if "\u0590" <= max(last, first) < "\u1e00" else NARROWEST_SPACE) * size


def _shifted(word: Word, line: Phrase) -> Style:
    rise = (line.bottom - word.bottom) / line.size
    if word.size > 0.9 * line.size or -0.08 < rise < 0.18:
        return word.style
    return word.style._replace(shift="superscript" if rise > 0 else "subscript")


def _direction(word: Word | None) -> str:
    """L or R, N for a number, or a space for what takes its neighbours'."""
    kind = unicodedata.bidirectional(word.text[0]) if word else ""
    return {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N"}.get(kind, " ")


def _in_logical_order(items: list[Word | None], right_to_left: bool) -> list[Word | None]:
    """Undo the bidirectional algorithm. The items come in the page's direction, one for each glyph."""
    is_arabic = any(item and unicodedata.bidirectional(item.text[0]) == "AL" for item in items)
    separators = ".,:/" if is_arabic else ".,:/-"  # within a number; in Arabic, 1-0 is two numbers
    kinds = "".join("," if item and item.text in separators else _direction(item) for item in items)
    if not right_to_left and kinds.count("R") > kinds.count("L"):
        return _in_logical_order(items[::-1], True)
    number = "N(?:,?N)*"
    against = f"(?:{number}[ ,]?)?L(?:[LN ,]*L)?|{number}" if right_to_left else "R(?:[RN ,]*R)?"
    for found in re.finditer(against, kinds):
        stretch = items[found.start() : found.end()]
        for digits in () if right_to_left else re.finditer(number, found[0]):
            stretch[digits.start() : digits.end()] = stretch[digits.start() : digits.end()][::-1]
        items[found.start() : found.end()] = stretch[::-1]
    # Programs differ in whether they give a mirrored bracket's shape or its meaning. The spaces tell.
    for i, item in enumerate(items):
        if item and item.text in _BRACKETS:
            after = items[i + 1] if i + 1 < len(items) else None
            item.text = _BRACKETS[item.text][0 if after and after.text[0].isalnum() else 1]
    return items
