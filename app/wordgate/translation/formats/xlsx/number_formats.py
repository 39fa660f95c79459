"""Words in number formats, as in `0 "days"`. They stay: apart from its number, a model cannot tell what one means."""

import re

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location
from wordgate.translation.formats.cells import IN_NUMBER_FORMAT, LONGEST_VALUE, is_format_prose
from wordgate.translation.formats.columns import cell_name
from wordgate.translation.formats.xlsx.parts import Book, Part, decoded
from wordgate.translation.formats.xml_elements import Element, find_elements

# A colour, a condition, a currency and padding are matched only to be passed over.
_TOKEN = re.compile(r'"(?P<quoted>[^"]*+)"?|(?P<escaped>(?:\\.)++)|\[[^\]]*+\]?|[_*].')


class NumberFormats:
    """Warns once of each format with words, at the first cell that has it."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._by_id: dict[str, str] = {}
        self._by_style: dict[str, str] = {}  # by the index of a cell's style
        self._conditional: dict[str, str] = {}  # by that of a conditional format's
        self._styles = self._conditional_styles = 0
        self._warned: set[str] = set()

    def read(self, styles: Part) -> None:
        find_elements(styles.xml, (), self._note, self._note)

    def note_cell(self, cell: Element, sheet: str, row: int, column: int) -> None:
        code = self._by_style.get(cell.attributes.get("s", "0"))
        if code and ("@" in code or cell.attributes.get("t", "n") == "n"):  # only a section with `@` applies to text
            self._warn(code, {"sheet": sheet, "cell": cell_name(row, column)})

    def note_conditions(self, conditions: Element, sheet: str) -> None:
        for rule in conditions.elements("cfRule"):
            if code := self._conditional.get(rule.get("dxfId")):
                self._warn(code, {"sheet": sheet, "cell": re.split("[ :]", conditions.get("sqref")[:20])[0]})

    def _note(self, element: Element, around: list[Element]) -> None:
        parent = around[-1].name if around else ""
        if element.name == "numFmt" and _has_words(code := decoded(element.get("formatCode")[:LONGEST_VALUE])):
            if parent == "dxf":
                self._conditional[str(self._conditional_styles - 1)] = code
            else:
                self._by_id[element.get("numFmtId")] = code
        elif parent == "dxfs":
            self._conditional_styles += 1
        elif parent == "cellXfs":
            if element.get("numFmtId") in self._by_id:
                self._by_style[str(self._styles)] = self._by_id[element.get("numFmtId")]
            self._styles += 1

    def _warn(self, code: str, location: Location) -> None:
        if code not in self._warned:
            self._warned.add(code)
            self._book.warn_of_kept("text_in_number_format", IN_NUMBER_FORMAT, code, location)


def _has_words(code: str) -> bool:
    for found in _TOKEN.finditer(code):
        pace()
        if is_format_prose(found["quoted"] or (found["escaped"] or "")[1::2]):
            return True
    return False
