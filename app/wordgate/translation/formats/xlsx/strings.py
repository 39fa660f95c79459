"""The texts of cells. Each is translated once, however many cells have it, unless that would change a result."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.cells import NamedTexts
from wordgate.translation.formats.columns import cell_name, is_wanted
from wordgate.translation.formats.runs import Formatting, read_runs
from wordgate.translation.formats.xlsx.formulas import Use
from wordgate.translation.formats.xlsx.parts import LONGEST_CELL, Book, Part, RichText
from wordgate.translation.formats.xml_elements import Element, find_elements, set_attribute
from wordgate.translation.text.segmenting import has_letters

_NEEDED = "A formula, rule, filter or table depends on this text, so it was kept."
_WOULD_CHANGE = "This text is compared with others, and its translation would match differently, so it was kept."
_IS_PATTERN = re.compile(r"\A[<>=*]|\*\Z")
_MEANINGFUL = re.compile(r"\A[<>=]|[*?~]")


@dataclass(slots=True, eq=False)
class CellText:
    rich: RichText
    first: tuple[str, int, int] | None = None  # the sheet, row and column of the first cell that is to be translated
    use: Use = Use.SHOWN
    is_elsewhere: bool = False  # also in a cell outside the chosen columns
    is_compared_elsewhere: bool = False
    longest: int = LONGEST_CELL
    translation: list[str] | None = None  # for each run

    @property
    def location(self) -> Location:
        assert self.first
        return {"sheet": self.first[0], "cell": cell_name(*self.first[1:])}

    @property
    def translated(self) -> str:
        return "".join(self.translation or self.rich.texts)

    def keep_translation(self, texts: list[str]) -> None:
        self.translation = texts if "".join(texts).strip() else None


class CellTexts:
    def __init__(self, book: Book, named: NamedTexts) -> None:
        self._book, self._named = book, named
        self._texts: dict[RichText, CellText] = {}
        self._in_order: list[CellText] = []
        self._shared: list[tuple[int, int, CellText]] = []  # each with the place of its content
        self._part: Part | None = None
        self._root: Element | None = None
        self._last_end = 0
        self._added: dict[CellText, int] = {}

    def text_of(self, rich: RichText) -> CellText:
        if rich not in self._texts:
            self._texts[rich] = CellText(rich)
        return self._texts[rich]

    def read_shared(self, part: Part) -> None:
        def add(item: Element, around: list[Element]) -> None:
            part.prefix, self._root, self._last_end = item.prefix, next(iter(around), None), item.end
            self._shared.append((item.content_start, item.content_end, self.text_of(RichText.of(part.xml, item))))

        self._part = part
        find_elements(part.xml, {"si"}, add, _pass_over)

    def shared(self, index: str) -> CellText:
        if not (index.isascii() and index.isdigit() and len(index) < 10 and int(index) < len(self._shared)):
            raise damaged("a cell refers to a string that the workbook lacks")
        return self._shared[int(index)][2]

    def note_cell(self, text: CellText, place: tuple[str, int, int], use: Use, is_chosen: bool) -> None:
        text.use = max(text.use, use)
        if not is_chosen:
            text.is_elsewhere = True
            text.is_compared_elsewhere |= bool(use)
        elif not text.first:
            text.first = place
            self._in_order.append(text)

    def add_passages(self, are_columns_chosen: bool) -> None:
        """Once every cell has been noted."""
        staying = set()  # texts that others, equal but for their letter case or formatting, must go on matching
        for text in self._compared():
            if text.use >= Use.SOUGHT and _IS_PATTERN.search(text.rich.plain):
                self._named.add_criterion(text.rich.plain)
            if (
                text.use == Use.SPELT
                or text.is_compared_elsewhere
                or not is_wanted(text.rich.plain, are_columns_chosen)
            ):
                staying.add(text.rich.plain.casefold())
        for text in self._in_order:
            pace()
            plain = text.rich.plain
            if not is_wanted(plain, are_columns_chosen):
                continue
            if text.use and (plain.casefold() in staying or plain in self._named):
                self._book.warn_of_kept("kept_for_formulas", _NEEDED, plain, text.location)
                continue
            formatting = Formatting(text.rich.emphases, self._book.warnings)
            if passage := read_runs(
                text.rich.texts, text.keep_translation, text.location, self._book.budget, formatting
            ):
                self._book.document.append(passage)

    def settle(self) -> dict[str, str]:
        """Drop the translations that would do harm. Returns the others that hold for every cell, by their sources."""
        for text in self._translated():
            if not self._book.fits(text.translated, text.longest, text.rich.plain, text.location):
                text.translation = None
        self._keep_comparisons()
        return {text.rich.plain: text.translated for text in self._translated() if not text.is_elsewhere}

    def index_for(self, text: CellText) -> int:
        """Of a new shared string for its translation, where other cells go on using the old."""
        return self._added.setdefault(text, len(self._shared) + len(self._added))

    def write_shared(self) -> None:
        if not (part := self._part):
            return
        for start, end, text in self._shared:
            pace()
            if text.translation and not text.is_elsewhere:
                part.replace(start, end, part.rich_content(text.rich.looks, text.translation))
        for text in self._added:
            content, tag = part.rich_content(text.rich.looks, text.translation or ()), f"{part.prefix}si".encode()
            part.replace(self._last_end, self._last_end, b"<%s>%s</%s>" % (tag, content, tag))
        if self._added and self._root and "uniqueCount" in self._root.attributes:
            count = len(self._shared) + len(self._added)
            part.edits.append(set_attribute(part.xml, self._root, "uniqueCount", str(count)))

    def _compared(self) -> Iterator[CellText]:
        for text in self._texts.values():
            pace()
            if text.use:
                yield text

    def _translated(self) -> Iterator[CellText]:
        for text in self._in_order:
            pace()
            if text.translation:
                yield text

    def _keep_comparisons(self) -> None:
        groups: dict[str, list[CellText]] = defaultdict(list)
        for text in self._compared():
            groups[text.rich.plain.casefold()].append(text)
        # Every source counts as taken, since any may yet have to be kept.
        taken = {source.strip(): source.strip() for source in groups}
        for source, group in groups.items():
            pace()
            if not (first := next((text for text in group if text.translation), None)):
                continue
            translation = first.translated
            is_free = taken.setdefault(translation.casefold().strip(), source.strip()) == source.strip()
            is_exactly_free = taken.setdefault(f"\0{translation.casefold()}", source) == source
            if is_free and is_exactly_free and self._is_harmless(source, translation, group):
                for text in group:
                    if text.translated.casefold() != translation.casefold():
                        text.translation = [translation]
                continue
            for text in group:
                text.translation = None
            self._book.warn_of_kept("kept_for_formulas", _WOULD_CHANGE, first.rich.plain, first.location)

    def _is_harmless(self, source: str, translation: str, group: list[CellText]) -> bool:
        if translation in self._named or not has_letters(translation):
            return False
        for text in group:
            pace()
            if text.use == Use.SOUGHT and _MEANINGFUL.findall(translation) != _MEANINGFUL.findall(source):
                return False
            differs = text.translated.casefold() != translation.casefold()
            if differs and (len(text.rich.texts) > 1 or len(translation) > text.longest or not text.first):
                return False
        return True


def _pass_over(element: Element, around: list[Element]) -> None:
    """With a function for start tags, the root has its place, which setting an attribute needs."""
