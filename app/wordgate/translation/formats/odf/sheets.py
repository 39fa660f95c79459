"""Spreadsheets. A first pass finds the headings and what formulas depend on, and a second reads the prose."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location
from wordgate.translation.formats.cells import IN_NUMBER_FORMAT, comparable, is_prose, sheet_names_kept
from wordgate.translation.formats.columns import HEAD_ROWS, cell_name, find_header, is_wanted, unknown_column
from wordgate.translation.formats.locations import short_key
from wordgate.translation.formats.odf.body import CELLS, PARAGRAPHS, BodyReader, Reading, with_translations
from wordgate.translation.formats.odf.dependencies import Dependencies
from wordgate.translation.formats.odf.grid import Area, Cursor, text_of
from wordgate.translation.formats.odf.number_formats import NUMBER_STYLES, FormatWords
from wordgate.translation.formats.odf.paragraphs import Line
from wordgate.translation.formats.odf.parts import Piece, written_name
from wordgate.translation.formats.odf.styles import Styles
from wordgate.translation.formats.xml_elements import Element, escaped, find_elements

_NEEDED = "A formula, a list or a filter depends on this text, so it was kept."
_WOULD_CHANGE = "Its translation could change a formula's result, so this text was kept."
MOST_REPEATED_HEADINGS = 100
_JOINING = re.compile(r"&|CONCAT|TEXTJOIN|UPPER|LOWER|PROPER|TRIM")
_REFERENCE = re.compile(r"\[[^\]\[]*+\]")


@dataclass
class _Sheet:
    name: str
    head: dict[int, dict[int, str]] = field(default_factory=dict)  # its first rows that are not empty, by number
    header_row: int = 0
    width: int = 0
    chosen: set[int] = field(default_factory=set)


class SheetsReader(BodyReader):
    whole = BodyReader.whole.union(CELLS)
    translates_chart_data = False

    def __init__(self, reading: Reading, name: str, shared: Styles | None, columns: Sequence[str]) -> None:
        super().__init__(reading, name, shared)
        self._columns, self._cursor, self._dependencies = columns, Cursor(), Dependencies(reading.budget)
        self._sheets: list[_Sheet] = []
        self._format_words = FormatWords()
        if shared:
            find_elements(shared.part.xml, NUMBER_STYLES, lambda style, _: self._format_words.note(style))
        self._is_cell_left, self._lines = False, list[Line]()
        self._compared: list[tuple[str, list[Line], Location]] = []  # cells whose text a formula may compare
        self._translated: dict[str, list[Line]] = {}  # by the cell's text
        self._results: list[Element] = []  # cells with a formula that gives text
        self._texts: list[tuple[str, int, Area]] = []  # each with its sheet's number

    def read(self) -> None:
        find_elements(self.part.xml, NUMBER_STYLES.union(CELLS), self._survey, self._survey)
        self._choose_columns()
        for text, number, area in self._texts:
            pace()
            self._dependencies.note_text(text, len(self._chosen(number, area)) > area.right - area.left)
        self._dependencies.finish()
        self._cursor, self._texts = Cursor(), []
        super().read()
        self.reading.before_writing.append(self._refresh_results)
        self.reading.before_writing.insert(0, self._withdraw_harmful)
        if not self._columns and (names := [sheet.name[:40] for sheet in self._sheets if is_prose(sheet.name)]):
            self.reading.warnings.add(sheet_names_kept(names))

    def _survey(self, element: Element, around: list[Element]) -> None:
        if element.name in NUMBER_STYLES:
            self._format_words.note(element)
            return
        if not self._cursor.enter(element, around):
            if self._cursor.number == len(self._sheets):
                self._sheets.append(_Sheet(self._cursor.sheet))
            self._dependencies.note(element, self._cursor.sheet)
            return
        if formula := element.get("formula"):
            self._dependencies.note_formula(formula, self._cursor.sheet)
            if element.get("value-type", "string") == "string":
                self._dependencies.note_text_formula(formula, self._cursor.area)
        if not (text := text_of(element)):
            return
        sheet, area = self._sheets[-1], self._cursor.area
        sheet.width = max(sheet.width, area.right)
        if self._columns and (area.top in sheet.head or len(sheet.head) < HEAD_ROWS):
            columns = range(area.left, area.right + 1)[:MOST_REPEATED_HEADINGS]
            sheet.head.setdefault(area.top, {}).update(dict.fromkeys(columns, text))
        if not self.is_value(element):
            self.reading.budget.count("tags")
            self._texts.append((text, self._cursor.number, area))

    def _choose_columns(self) -> None:
        if not self._columns:
            return
        headers = [find_header(list(sheet.head.values()), self._columns) for sheet in self._sheets]
        for sheet, header in zip(self._sheets, headers, strict=True):
            sheet.header_row = 0 if header.index is None else list(sheet.head)[header.index]
        for name in self._columns:
            found = [header.columns_named(name, each.width) for header, each in zip(headers, self._sheets, strict=True)]
            if not any(found):
                listing = next((each.listing(sorted(each.headings)) for each in headers if each.headings), None)
                raise unknown_column(name, f"The first table has {listing}." if listing else "No table has headings.")
            for sheet, columns in zip(self._sheets, found, strict=True):
                sheet.chosen.update(columns)

    def _chosen(self, number: int, area: Area) -> Sequence[int]:
        """The area's columns that are translated. A header stays when columns are chosen."""
        sheet, columns = self._sheets[number], range(area.left, area.right + 1)
        if not self._columns:
            return columns
        return sorted(each for each in sheet.chosen if each in columns and area.top > sheet.header_row)

    def is_left(self, around: list[Element]) -> bool:
        return super().is_left(around) or bool(self._columns and not (around and around[-1].name in CELLS))

    def enter(self, element: Element, around: list[Element]) -> None:
        if element.name not in CELLS:
            self._cursor.enter(element, around)
            super().enter(element, around)

    def visit(self, element: Element, around: list[Element]) -> None:
        if element.name not in CELLS:
            super().visit(element, around)
        elif self._cursor.enter(element, around):
            self._read_cell(element, around)

    def _read_cell(self, cell: Element, around: list[Element]) -> None:
        text, area = text_of(cell), self._cursor.area
        chosen = self._chosen(self._cursor.number, area)
        self._is_cell_left = self.is_value(cell) or not chosen or not is_wanted(text, bool(self._columns))
        if not self._is_cell_left and self._dependencies.needs(text, area):
            self._is_cell_left = True
            self.reading.warnings.add_at("kept_for_formulas", _NEEDED, text, text, self.locate([*around, cell]))
        is_number = cell.get("value-type", "string") != "string"
        if is_number and not self._columns and self._format_words.first_shown_in(text):
            location = self.locate([*around, cell])
            self.reading.warnings.add_at("text_in_number_format", IN_NUMBER_FORMAT, text, text, location)
        if cell.get("value-type") == "string" and _REFERENCE.search(cell.get("formula")):
            self.reading.budget.count("tags")
            self._results.append(cell)
        self._lines = lines = list[Line]()
        super().visit(cell, around)
        if text and not self.is_value(cell) and self._dependencies.may_compare(area):
            self._compared.append((text, lines, self.locate([*around, cell])))
        if lines:
            self._translated.setdefault(text, lines)
        elif not self._is_cell_left:
            self.add_attribute(cell, "string-value", [*around, cell])
        if not self._is_cell_left and len(chosen) <= area.right - area.left:
            self.reading.before_writing.append(partial(self._split, cell, area, chosen, lines))

    def read_paragraph(self, paragraph: Element, around: list[Element]) -> list[Line]:
        is_of_cell = bool(around) and around[-1].name in CELLS
        if is_of_cell and self._is_cell_left:
            return []
        lines = super().read_paragraph(paragraph, around)
        if is_of_cell:
            self._lines += lines
        return lines

    def count_paragraph(self, paragraph: Element, around: list[Element]) -> None:
        """A cell's address says enough."""

    def locate(self, around: list[Element]) -> Location:
        names, area = {each.name for each in around}, self._cursor.area
        if "table" not in names:
            return {"part": "validation"}
        if names.isdisjoint(CELLS):
            return {"sheet": short_key(area.sheet), "part": "drawing"}
        location = {"sheet": short_key(area.sheet), "cell": cell_name(area.top, area.left)}
        if around[-1].name in CELLS:
            return location
        return location | {"part": "comment" if "annotation" in names else "drawing"}

    def _split(self, cell: Element, area: Area, chosen: Sequence[int], lines: list[Line]) -> None:
        """One element stands for equal cells in a row, of which only some are in the chosen columns."""
        count = self.part.value_spans(cell)[written_name(cell, "number-columns-repeated") or ""]
        if lines and all(line.translated == line.source for line in lines):
            return
        pieces: list[Piece] = []
        for left, stop in pairwise(sorted({area.left, area.right + 1, *chosen, *(each + 1 for each in chosen)})):
            pace()
            number, xml = b'"%d"' % (stop - left), self.part.xml
            if left in chosen:
                pieces += [range(cell.start, count.start), number, range(count.stop, cell.end)]
            else:
                pieces.append(bytes(xml[cell.start : count.start] + number + xml[count.stop : cell.end]))
        self.part.replace(cell.start, cell.end, *pieces)

    def _withdraw_harmful(self) -> None:
        """Texts that were equal must stay so, and texts that differed too."""
        sources, translations = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        changed = []
        for text, lines, location in self._compared:
            pace()
            old, new = comparable(text), comparable(with_translations(text, lines))
            sources[new].add(old)
            translations[old].add(new)
            if new != old:
                changed.append((old, new, text, lines, location))
        for old, new, text, lines, location in changed:
            pace()
            if len(sources[new]) > 1 or len(translations[old]) > 1 or self._dependencies.names(new):
                self.reading.warnings.add_at("kept_for_formulas", _WOULD_CHANGE, text, text, location)
                for line in lines:
                    line.withdraw()

    def _refresh_results(self) -> None:
        """LibreOffice shows a formula's stored result, and works out only those that have none."""
        if not any(line.translated != line.source for lines in self._translated.values() for line in lines):
            return
        for cell in self._results:
            pace()
            lines = self._translated.get(text_of(cell), [])
            if not lines and not _JOINING.search(cell.get("formula")):
                continue
            text = lines[0].translated if len(lines) == 1 and lines[0].source == text_of(cell) else ""
            if name := written_name(cell, "string-value"):
                self.part.set_attributes(cell, {name: text})
            for index, paragraph in enumerate(cell.elements(*PARAGRAPHS)):
                self.part.apply(paragraph.filled(b"" if index else self.part.encode(escaped(text))))
