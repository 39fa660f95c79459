"""The order of reading: a recursive cut of the page at its gutters. The order of drawing is only a hint."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from wordgate.translation.formats.pdf.geometry import (
    NARROWEST_GUTTER,
    Box,
    Float,
    Page,
    Phrase,
    around,
    rows_of,
    split_at_gaps,
    usual_size,
)

NARROWEST_COLUMN = 8  # in ems
MOST_GUTTERS_TRIED, MAX_DEPTH = 10, 24


@dataclass(slots=True)
class Column:
    left: float
    right: float
    phrases: list[Phrase]
    floats: list[Float]


def columns_of(page: Page) -> Iterator[Column]:
    if not (items := [*page.phrases, *page.floats]):
        return
    bounds, size = around(page.phrases or items), usual_size(word for each in page.phrases for word in each.words)
    # Where every line is short, the text shows no right margin.
    right = max(bounds.right, page.width - max(bounds.left, 0.18 * page.width))
    yield from _cut(items, bounds.left, right, size, 0)


def _cut(items: Sequence[Box], left: float, right: float, size: float, depth: int) -> Iterator[Column]:
    if not items:
        return
    bands = _bands(items)
    if not (gutter := _best_gutter(bands, size) if depth < MAX_DEPTH else None):
        yield Column(left, right, _phrases(items), [item for item in items if isinstance(item, Float)])
        return
    x, start, end = gutter
    first, second = _sides(bands[start:end], x)
    yield from _cut([item for band in bands[:start] for item in band], left, right, size, depth + 1)
    yield from _cut(first, left, max(each.right for each in _phrases(first)), size, depth + 1)
    yield from _cut(second, min(each.left for each in _phrases(second)), right, size, depth + 1)
    yield from _cut([item for band in bands[end:] for item in band], left, right, size, depth + 1)


def _phrases(items: Sequence[Box]) -> list[Phrase]:
    return [item for item in items if isinstance(item, Phrase)]


def _bands(items: Sequence[Box]) -> list[list[Box]]:
    """Between two bands, a level line can be drawn that touches nothing."""
    bands: list[list[Box]] = []
    bottom, phrases = float("-inf"), _phrases(items)
    for item in sorted(items, key=lambda item: item.top):
        if item.top > bottom:
            bands.append([])
        bands[-1].append(item)
        is_background = isinstance(item, Float) and any(map(item.holds, phrases))
        bottom = max(bottom, item.top if is_background else item.bottom)
    return bands


def _sides(bands: list[list[Box]], x: float) -> tuple[list[Box], list[Box]]:
    items = [item for band in bands for item in band]
    return [item for item in items if item.left < x], [item for item in items if item.left >= x]


def _best_gutter(bands: list[list[Box]], size: float) -> tuple[float, int, int] | None:
    """Where the tallest gutter ends on the right, and the bands that it runs through."""
    phrases = [phrase for band in bands for phrase in _phrases(band)]
    leftmost = min((phrase.left for phrase in phrases), default=0)
    starts: Counter[int] = Counter()
    for phrase in phrases:
        if phrase.left > leftmost + 5 * size:
            starts[round(phrase.left)] += round(phrase.width)
    found = []
    for start, _ in starts.most_common(MOST_GUTTERS_TRIED):
        x, position = start - 0.5 - 0.2 * size, 0
        for is_blocked, group in groupby([_blocks(band, x, size) for band in bands]):
            first, position = position, position + len(list(group))
            if not is_blocked:
                for a, b in _sections(bands, first, position, x, size):
                    found.append((bands[b - 1][-1].bottom - bands[a][0].top, x, a, b))
    for _, x, a, b in sorted(found, key=lambda each: (-each[0], each[1])):
        before, after = map(_phrases, _sides(bands[a:b], x))
        if _are_columns(before, after, x, size):
            return x, a, b
    return None


def _blocks(band: list[Box], x: float, size: float) -> bool:
    """A picture across the gutter does not end it, if the columns flow round it."""
    crossing = [item for item in band if item.left < x and item.right > x - (NARROWEST_GUTTER - 0.35) * size]
    return bool(crossing) and (bool(_phrases(crossing)) or len(_phrases(band)) < 4)


def _sections(bands: list[list[Box]], start: int, end: int, x: float, size: float) -> Iterator[tuple[int, int]]:
    """Leave out what spans the columns but is too short to reach the gutter, such as a heading or a date."""

    def gap_above(i: int) -> float:
        return bands[i][0].top - max(item.bottom for item in bands[i - 1])

    def is_one_sided(i: int) -> bool:
        return len({item.left < x for item in bands[i]}) == 1

    if not (both := [i for i in range(start, end) if not is_one_sided(i)]):
        both = [i for i in range(start, end) if bands[i][0].left >= x]  # their lines are staggered
        if len(both) > 2:
            yield start, end
        return
    if 0 < both[0] - start <= 3 and gap_above(both[0]) > 1.2 * size:
        start = both[0]
    if end < len(bands):
        for i in range(max(both[0] + 1, end - 4), end):
            is_last = i > both[-1] and i >= end - 2
            is_over_table = i <= both[-1] and gap_above(i) > gap_above(end) and _ends_sentence(bands[start:i], x)
            if gap_above(i) > 1.2 * size and is_one_sided(i) and bands[i][0].left < x and (is_last or is_over_table):
                end, both = i, [each for each in both if each < i]
                break
    for above, below in pairwise(both):
        heading, between = bands[below - 1][0], range(above + 1, below)
        is_heading = isinstance(heading, Phrase) and heading.size > 1.15 * size and heading.left < x
        is_clear = is_heading and len(between) in (1, 2) and min(gap_above(below - 1), gap_above(below)) > 0.8 * size
        if is_clear and _ends_sentence(bands[start : below - 1], x):
            yield start, below - 1
            start = below
    yield start, end


def _ends_sentence(bands: list[list[Box]], x: float) -> bool:
    """Whether the second column does."""
    rows = rows_of(_phrases(_sides(bands, x)[1]))
    return bool(rows) and rows[-1][-1].words[-1].text.rstrip("\"'”’»)")[-1:] in ".!?。"


def _are_columns(first: list[Phrase], second: list[Phrase], x: float, size: float) -> bool:
    """And not a table's cells, a list's markers, or wide spaces that happen to lie below each other."""
    if not (first and second):
        return False
    first_rows, second_rows = rows_of(first), rows_of(second)
    fewer, more = sorted((len(first_rows), len(second_rows)))
    drawn = sorted(first + second, key=lambda phrase: phrase.words[0].order)
    crossings = sum((a.left < x) != (b.left < x) for a, b in pairwise(drawn))
    if fewer >= 3 and _is_prose(first_rows) and _is_prose(second_rows):
        return fewer >= 6 or crossings <= 2 or sum(row[0].left < x + 0.5 * size for row in second_rows) >= fewer - 1
    if crossings <= 2 and more >= 2 and crossings < fewer * 2 - 1:  # each was drawn whole
        return min(around(first).width, around(second).width) > 5 * size and _is_one_piece(first_rows)
    # The text may end a line or two into the last column.
    reaching = sum(row[-1].right > x - 8 * size for row in first_rows)
    at_top = second_rows[0][0].top < first_rows[0][0].bottom + 0.4 * size  # not a line lower
    return len(second_rows) < 3 and at_top and reaching >= max(2, 3 * (crossings - 1)) and _is_prose(first_rows)


def _is_one_piece(rows: list[list[Phrase]]) -> bool:
    return 2 * sum(len(split_at_gaps(row, 2.5)) == 1 for row in rows) > len(rows)


def _is_prose(rows: list[list[Phrase]]) -> bool:
    """Its lines are long, and many begin in the middle of a sentence."""
    pieces = [piece for row in rows for piece in split_at_gaps(row, 2.5)]
    long = sum(piece.width for piece in pieces if piece.width > NARROWEST_COLUMN * piece.size)
    initials = [min(row[0].words, key=lambda word: word.left).text[0] for row in rows]
    opening = sum(initial.isupper() or initial.isdigit() for initial in initials)
    return long > 0.6 * sum(piece.width for piece in pieces) and opening < 0.85 * len(rows)
