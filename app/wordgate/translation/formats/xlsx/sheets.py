"""A worksheet's cells: those with text, and the results that formulas left in theirs."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wordgate.core.pacing import pace
from wordgate.translation.formats.cells import column_number
from wordgate.translation.formats.columns import HEAD_ROWS, Row
from wordgate.translation.formats.drawingml import is_on
from wordgate.translation.formats.xlsx.areas import LAST_COLUMN, Areas, area_of
from wordgate.translation.formats.xlsx.dependencies import Dependencies, PlacedFormula, is_pieced
from wordgate.translation.formats.xlsx.formulas import Use, may_read_text
from wordgate.translation.formats.xlsx.labels import LABELLED, Labels
from wordgate.translation.formats.xlsx.number_formats import NumberFormats
from wordgate.translation.formats.xlsx.parts import Book, Part, RichText, decoded
from wordgate.translation.formats.xlsx.rules import RULES, add_rule
from wordgate.translation.formats.xlsx.strings import CellText, CellTexts
from wordgate.translation.formats.xml_elements import Element, find_elements, set_attribute

_SHARED, _INLINE, _BARE = range(3)
_WANTED = {"c", *RULES, *LABELLED}


@dataclass(frozen=True, slots=True)
class _Result:
    """A formula's text, as it was last calculated. Programs that do not calculate show that."""

    formula: PlacedFormula
    start: int
    end: int
    text: str


class Sheet:
    def __init__(
        self, name: str, part: Part, book: Book, texts: CellTexts, dependencies: Dependencies, formats: NumberFormats
    ) -> None:
        self._formats = formats
        self.name, self.part, self._texts, self._dependencies = name, part, texts, dependencies
        self.labels = Labels(name, part, book)
        self.text_formulas: list[PlacedFormula] = []  # those whose result may be a text
        self.has_formulas = False
        self.head: dict[int, dict[int, str]] = {}  # the first rows that are not empty, by their numbers
        self.width = 0
        self.header_row = 0
        self.chosen: set[int] | None = None  # the columns to translate below `header_row`; None for all
        self._cells: dict[int, CellText] = {}  # by `_key`
        self._keys, self._starts, self._ends, self._kinds = array("q"), array("I"), array("I"), array("B")
        self._results: list[_Result] = []
        self._shared_formulas: dict[str, tuple[PlacedFormula, bool]] = {}  # each with whether it may read text
        self._arrays = Areas()
        self._views: list[Element] = []
        self._row = self._column = 0

    def read(self) -> None:
        find_elements(self.part.xml, _WANTED, self._on_element, self._on_start)

    @property
    def head_rows(self) -> list[Row]:
        return list(self.head.values())

    def note_cells(self) -> None:
        """Once the dependencies are settled, and the columns chosen."""
        for key, text in self._cells.items():
            row, column = divmod(key, 2 * LAST_COLUMN)
            use = self._dependencies.use_of(self.name, row, column)
            self._texts.note_cell(text, (self.name, row, column), use, self._is_chosen(row, column))

    def text_at(self, row: int, column: int) -> CellText | None:
        return self._cells.get(_key(row, column))

    def translation_at(self, row: int, column: int) -> str | None:
        text = self.text_at(row, column)
        return text.translated if text and text.translation and self._is_chosen(row, column) else None

    def write_cells(self) -> None:
        part = self.part
        for key, start, end, kind in zip(self._keys, self._starts, self._ends, self._kinds, strict=True):
            pace()
            text = self._cells[key]
            if not text.translation or not self._is_chosen(*divmod(key, 2 * LAST_COLUMN)):
                continue
            if kind == _INLINE:
                part.replace(start, end, part.rich_content(text.rich.looks, text.translation))
            elif kind == _BARE:
                part.replace(start, end, part.content(text.translated))
            elif text.is_elsewhere:
                part.replace(start, end, b"%d" % self._texts.index_for(text))

    def write_results(self, translations: Mapping[str, str], sheets: "Mapping[str, Sheet]") -> None:
        for result in self._results:
            pace()
            formula = self._dependencies.parse(result.formula.source)
            if result.text in formula.literals or (result.formula.source and not formula.operands):
                continue
            if (text := translations.get(result.text)) is None:
                text = _replaced(result.text, self._pieces(result.formula, sheets))
            if text != result.text:
                self.part.replace(result.start, result.end, self.part.content(text))

    def write_direction(self) -> None:
        for view in self._views:
            pace()
            if is_on(view.get("rightToLeft")) != self.part.is_right_to_left:
                value = str(int(self.part.is_right_to_left))
                self.part.edits.append(set_attribute(self.part.xml, view, "rightToLeft", value))

    def _pieces(self, cell: PlacedFormula, sheets: "Mapping[str, Sheet]") -> Iterator[tuple[str, str]]:
        """The text and translation of each single cell that goes into its result."""
        for operand in self._dependencies.parse(cell.source).operands:
            pace()
            if operand.kind != "area" or not operand.is_in_result:
                continue
            area, sheet = (
                area_of(operand.text, cell.down, cell.across),
                sheets.get((operand.sheet or "").casefold(), self),
            )
            if area and area[:2] == area[2:] and (text := sheet.text_at(area.top, area.left)):
                yield text.rich.plain, sheet.translation_at(area.top, area.left) or text.rich.plain

    def _is_chosen(self, row: int, column: int) -> bool:
        return self.chosen is None or (column in self.chosen and row > self.header_row)

    def _on_start(self, element: Element, _: list[Element]) -> None:
        if element.name == "row":
            number = element.attributes.get("r", "")
            self._row, self._column = int(number) if number.isdecimal() and len(number) < 8 else self._row + 1, 0
        elif element.name == "sheetView":
            self._views.append(element)

    def _on_element(self, element: Element, _: list[Element]) -> None:
        if element.name == "c":
            self._add_cell(element)
            return
        if element.name in RULES:
            add_rule(element, self.name, self._dependencies)
        if element.name in LABELLED:
            self.labels.note(element)
        if element.name == "conditionalFormatting":
            self._formats.note_conditions(element, self.name)

    def _add_cell(self, cell: Element) -> None:
        letters = cell.attributes.get("r", "")[:12].rstrip("0123456789")
        is_named = letters.isascii() and letters.isalpha() and len(letters) <= 3
        self._column = min(column_number(letters) if is_named else self._column + 1, 2 * LAST_COLUMN - 1)
        if not cell.children:
            return
        children = {child.name: child for child in cell.children if isinstance(child, Element)}
        kind, value = cell.attributes.get("t"), children.get("v")
        if value and not value.children:
            value = None
        self._formats.note_cell(cell, self.name, self._row, self._column)
        if "f" in children:
            self._add_formula(children["f"], kind, value)
        elif kind == "inlineStr" and "is" in children:
            self.part.prefix = cell.prefix
            self._add_text(_INLINE, children["is"], self._texts.text_of(RichText.of(self.part.xml, children["is"])))
        elif value and kind == "s":
            self._add_text(_SHARED, value, self._texts.shared(value.text.strip()))
        elif value and kind == "str" and self._arrays.holds(self._row, self._column):
            self._add_result(PlacedFormula(self.name, self._row, self._column, ""), value)
        elif value and kind == "str":
            self._add_text(_BARE, value, self._texts.text_of(RichText((decoded(value.text),))))
        elif value:
            self._add_to_head(value.text)

    def _add_text(self, kind: int, holder: Element, text: CellText) -> None:
        if text.rich.texts and (key := _key(self._row, self._column)) not in self._cells:
            self._cells[key] = text
            self._keys.append(key)
            self._starts.append(holder.content_start)
            self._ends.append(holder.content_end)
            self._kinds.append(kind)
            self._add_to_head(text.rich.plain if len(self.head) <= HEAD_ROWS else "")

    def _add_to_head(self, text: str) -> None:
        self.width = max(self.width, self._column)
        if len(self.head) <= HEAD_ROWS and text:
            self.head.setdefault(self._row, {})[self._column] = text

    def _add_formula(self, element: Element, kind: str | None, value: Element | None) -> None:
        self.has_formulas, index = True, element.attributes.get("si", "")
        if not element.children and index in self._shared_formulas:
            first, reads_text = self._shared_formulas[index]
            distance = self._row - first.row, self._column - first.column
            formula = PlacedFormula(self.name, self._row, self._column, first.source, *distance)
        else:
            formula = PlacedFormula(self.name, self._row, self._column, decoded(element.text))
            reads_text = may_read_text(formula.source)
            if index:
                self._shared_formulas[index] = formula, reads_text
        area = area_of(element.get("ref")) if element.attributes.get("t") == "array" else None
        if area and area[:2] != area[2:]:  # its other cells have no formula to follow
            self._arrays.add(area)
            self._dependencies.add_cell(formula, Use.COMPARED)
        elif reads_text:
            self._dependencies.add_cell(formula)
        # Libraries that cannot calculate leave no result, or 0.
        if kind in ("str", "e") or not value or value.text == "0":
            self.text_formulas.append(formula)
        if kind == "str" and value:
            self._add_result(formula, value)
        if '"' in formula.source:
            self.labels.note_literals(self._dependencies.parse(formula.source), self._row, self._column)

    def _add_result(self, formula: PlacedFormula, value: Element) -> None:
        self._results.append(_Result(formula, value.content_start, value.content_end, decoded(value.text)))
        if is_pieced(formula.source):  # no translation of a typed key would match it
            self._dependencies.named.add(self._results[-1].text)


def _key(row: int, column: int) -> int:
    return row * 2 * LAST_COLUMN + column


def _replaced(result: str, pieces: Iterator[tuple[str, str]]) -> str:
    parts, position = [], 0
    for source, translation in pieces:
        if (start := result.find(source, position)) >= 0:
            parts += [result[position:start], translation]
            position = start + len(source)
    return "".join(parts) + result[position:]
