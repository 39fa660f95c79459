"""What stands on a page. Lengths are in points from the corner where reading begins, so right-to-left is mirrored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from wordgate.translation.formats.pdf.blocks import Picture, Style, Table

# No gutter is narrower, in ems. Justified text has wider spaces too, so it takes several rows to prove a gutter.
NARROWEST_GUTTER = 0.7


@dataclass(slots=True, eq=False)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, other: "Box") -> bool:
        """Its centre."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def touches(self, other: "Box", margin: float = 0) -> bool:
        return (
            self.left - margin <= other.right
            and other.left - margin <= self.right
            and self.top - margin <= other.bottom
            and other.top - margin <= self.bottom
        )

    def mirror(self, page_width: float) -> None:
        self.left, self.right = page_width - self.right, page_width - self.left


@dataclass(slots=True, eq=False)
class Word(Box):
    """Or a part of one, of one style. Its bottom is its baseline."""

    text: str
    size: float
    style: Style
    order: int  # of drawing
    space_after: bool = False

    @classmethod
    def at(cls, left: float, right: float, baseline: float, text: str, size: float, style: Style, order: int) -> Self:
        return cls(left, baseline - 0.7 * size, right, baseline, text, size, style, order)


@dataclass(slots=True, eq=False)
class Phrase(Box):
    """Words on one baseline, with no room for a gutter between them."""

    words: list[Word]
    size: float

    @classmethod
    def of(cls, words: list[Word]) -> Self:
        size = usual_size(words)
        baseline = next(word.bottom for word in words if round(word.size, 1) == size)
        left, right = min(word.left for word in words), max(word.right for word in words)
        if words[-1].text[-1] in "，。、．）」":  # half of it is blank, and it may hang in the gutter
            right = max(left, right - 0.6 * size)
        return cls(left, baseline - 0.7 * size, right, baseline, words, size)


@dataclass(slots=True, eq=False)
class Float(Box):
    """What a paragraph may go on after."""

    block: Picture | Table


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    right_to_left: bool = False
    phrases: list[Phrase] = field(default_factory=list)
    floats: list[Float] = field(default_factory=list)
    # Apart from the flow: a figure's labels, and text at an angle. Each group has its own coordinates.
    asides: list[list[Phrase]] = field(default_factory=list)
    overline: list[Phrase] = field(default_factory=list)  # apart too, but read first


B = TypeVar("B", bound=Box)


def around(boxes: Sequence[Box]) -> Box:
    return Box(
        min(box.left for box in boxes),
        min(box.top for box in boxes),
        max(box.right for box in boxes),
        max(box.bottom for box in boxes),
    )


def usual_size(words: Iterable[Word]) -> float:
    sizes: dict[float, int] = defaultdict(int)
    for word in words:
        sizes[word.size] += len(word.text)
    rounded: dict[float, int] = defaultdict(int)
    for size, letters in sizes.items():
        rounded[round(size, 1)] += letters
    return max(rounded, key=lambda size: (rounded[size], size), default=11)


def clusters(boxes: Iterable[B], margin: float) -> list[list[B]]:
    """Boxes whose bounds come that near to each other, found in one sweep down the page."""
    done: list[list[B]] = []
    active: list[tuple[Box, list[B]]] = []
    for box in sorted(boxes, key=lambda box: box.top):
        bounds, members, apart = around([box]), [box], []
        for other, others in active:
            if other.touches(bounds, margin):
                bounds = around([bounds, other])
                members, fewer = (others, members) if len(others) > len(members) else (members, others)
                members += fewer
            elif other.bottom + margin < box.top:
                done.append(others)
            else:
                apart.append((other, others))
        active = [*apart, (bounds, members)]
    return done + [members for _, members in active]


def phrases_of(words: Iterable[Word]) -> list[Phrase]:
    """Words that were drawn one after the other and stand side by side."""
    groups: list[list[Word]] = []
    for word in words:
        last = groups[-1][-1] if groups else None
        if last and _adjoins(last, word):
            groups[-1].append(word)
        else:
            groups.append([word])
    return list(map(Phrase.of, groups))


def _adjoins(first: Word, second: Word) -> bool:
    smaller, larger = (first.size, second.size) if first.size < second.size else (second.size, first.size)
    gap = max(second.left - first.right, first.left - second.right)
    if first.text[-1] in "，。、" and second.left > first.right + 0.2 * smaller:  # it hangs in a gutter
        return False
    return (
        abs(first.bottom - second.bottom) < 0.5 * larger and gap < NARROWEST_GUTTER * smaller and larger < 2 * smaller
    )


def rows_of(phrases: Iterable[Phrase]) -> list[list[Phrase]]:
    """Those on one baseline, with their superscripts. Top to bottom, and each in the order of reading."""
    rows: list[list[Phrase]] = []
    main: Phrase | None = None
    for phrase in sorted(phrases, key=lambda phrase: phrase.bottom):
        if main and phrase.bottom - main.bottom < 0.55 * min(max(main.size, phrase.size), 1.6 * main.size):
            rows[-1].append(phrase)
            main = phrase if phrase.size > 1.1 * main.size else main
        else:
            rows.append([main := phrase])
    return [sorted(row, key=lambda phrase: phrase.left) for row in rows]


def split_at_gaps(row: list[Phrase], ems: float) -> list[Phrase]:
    groups, right = [[*row[0].words]], row[0].right
    for phrase in row[1:]:
        if phrase.left - right > ems * phrase.size:
            groups.append([])
        groups[-1] += phrase.words
        right = max(right, phrase.right)
    return list(map(Phrase.of, groups))
