"""Excel workbooks. Only text changes, and only where every formula then gives the result that it gave."""

import re
from collections.abc import Sequence

from wordgate.core.pacing import pace
from wordgate.translation.documents import File, Notice
from wordgate.translation.formats.archives import CHUNK_BYTES
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.cells import LISTED_SHEETS, is_prose, sheet_names_kept
from wordgate.translation.formats.columns import find_header, unknown_column
from wordgate.translation.formats.packages import Package, PackageReader
from wordgate.translation.formats.xlsx.comments import Comments
from wordgate.translation.formats.xlsx.dependencies import Dependencies
from wordgate.translation.formats.xlsx.drawings import Drawings
from wordgate.translation.formats.xlsx.number_formats import NumberFormats
from wordgate.translation.formats.xlsx.parts import Book, decoded
from wordgate.translation.formats.xlsx.rules import add_pivot_cache, add_pivot_table
from wordgate.translation.formats.xlsx.sheets import Sheet
from wordgate.translation.formats.xlsx.strings import CellTexts
from wordgate.translation.formats.xlsx.tables import TablePart
from wordgate.translation.formats.xml_elements import Element, find_elements, set_attribute

LONGEST_SHEET_NAME = 100
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")
_CONTROL = re.compile(rb"""ObjectType=["'](?:Button|Checkbox|Radio|Label|GBox)""")
CONTROLS_KEPT = Notice("controls_kept", "The captions of buttons and other form controls are not translated.")
OBJECT_KEPT = Notice("object_not_translated", "The workbook has an embedded object, whose text is not translated.")


class XlsxReader(PackageReader):
    def parse(self, package: Package, data: bytes) -> File:
        book = Book(package, self.language, self.budget)
        workbook = _Workbook(book, self.options.columns)
        return File(book.document, lambda _: workbook.write() or data, book.warnings.notices)


class _Workbook:
    def __init__(self, book: Book, columns: Sequence[str]) -> None:
        self._book, self._columns = book, columns
        mains = (each.target for each in book.package.relationships("").values() if each.kind == "officeDocument")
        self._name = next(mains, "")
        if not re.search("spreadsheetml|ms-excel", book.package.content_types.get(self._name, "")):
            raise damaged("it has no workbook in XML")
        self._part, self._elements = book.open(self._name), list[Element]()
        wanted = {*_BEFORE_CALCULATION, "calcPr"}
        find_elements(self._part.xml, wanted, lambda element, _: self._elements.append(element))
        listed = [sheet for each in self._elements for sheet in each.elements("sheet")]
        self._dependencies = Dependencies([decoded(sheet.get("name")) for sheet in listed])
        self._texts = CellTexts(book, self._dependencies.named)
        self._drawings = Drawings(book, translates=not columns)
        self._formats = NumberFormats(book)
        self._sheets: dict[str, Sheet] = {}  # by their parts' names
        self._tables: list[TablePart] = []
        self._comments: list[Comments] = []
        self._open_sheets(listed)
        self._read_cells()
        if columns:
            self._choose_columns()
        for sheet in self._sheets.values():
            sheet.note_cells()
        self._texts.add_passages(bool(columns))
        self._read_the_rest()

    def write(self) -> bytes | None:
        """None if nothing has changed."""
        translations, sheets = self._texts.settle(), self._sheets.values()
        for sheet in sheets:
            sheet.write_cells()
            sheet.labels.write()
        self._texts.write_shared()
        for comments in self._comments:
            comments.write_copies()
        parts = self._book.parts
        if not any(part.edits for part in parts.values()):
            return None
        by_name = {sheet.name.casefold(): sheet for sheet in sheets}
        for sheet in sheets:
            sheet.write_results(translations, by_name)
            if not self._columns:
                sheet.write_direction()
        for table in self._tables:
            table.write()
        self._drawings.write_copies(translations)
        if any(sheet.has_formulas for sheet in sheets):
            self._ask_for_calculation()
        return self._book.package.write({name: part.chunks() for name, part in parts.items() if part.edits}, {})

    def _open_sheets(self, listed: list[Element]) -> None:
        book, relationships = self._book, self._book.package.relationships(self._name)
        is_queried = any(each.kind == "connections" for each in relationships.values())
        for element in listed:
            name = decoded(element.get("name"))[:LONGEST_SHEET_NAME]
            if not (related := relationships.get(element.get("id"))):
                if element.get("id"):
                    raise damaged(f"its sheet {name!r} is missing")
            elif related.target not in book.parts and related.kind in ("worksheet", "chartsheet"):
                sheet = Sheet(name, book.open(related.target), book, self._texts, self._dependencies, self._formats)
                self._sheets[related.target] = sheet
                for kind, _, part in book.open_related(related.target, "table", "pivotTable"):
                    if kind == "table":
                        self._tables.append(TablePart(part, sheet, self._dependencies, is_queried))
                    else:
                        add_pivot_table(part, name, self._dependencies)

    def _read_cells(self) -> None:
        book, dependencies = self._book, self._dependencies
        for element in self._elements:
            for defined in element.elements("definedName"):
                dependencies.define(decoded(defined.get("name")), decoded(defined.text))
        for _, _, part in book.open_related(self._name, "sharedStrings"):
            self._texts.read_shared(part)
            break
        for name, content_type in book.package.content_types.items():
            if name not in book.parts and content_type.endswith(("pivotcachedefinition+xml", "slicercache+xml")):
                add_pivot_cache(book.open(name), dependencies)
        for _, _, part in () if self._columns else book.open_related(self._name, "styles"):
            self._formats.read(part)
        for sheet in self._sheets.values():
            sheet.read()
        for table in self._tables:
            table.add_uses()
        dependencies.settle([formula for sheet in self._sheets.values() for formula in sheet.text_formulas])

    def _choose_columns(self) -> None:
        """A column need be in only one of the sheets."""
        missing, listings = dict.fromkeys(self._columns), []
        for sheet in self._sheets.values():
            header, sheet.chosen = find_header(sheet.head_rows, self._columns), set()
            sheet.header_row = 0 if header.index is None else list(sheet.head)[header.index]
            for name in self._columns:
                pace()
                if found := header.columns_named(name, sheet.width):
                    sheet.chosen.update(found)
                    missing.pop(name, None)
            if sheet.width:
                listings.append(f"{sheet.name} has these: {header.listing(range(1, sheet.width + 1))}.")
        for name in missing:
            raise unknown_column(name, " ".join(listings[:LISTED_SHEETS]) or "The workbook is empty.")

    def _read_the_rest(self) -> None:
        book = self._book
        for name, sheet in self._sheets.items():
            self._drawings.read(name, sheet.name)
            if self._columns:
                continue
            sheet.labels.add_passages()
            self._comments.append(comments := Comments(sheet.name, book))
            for _, _, part in book.open_related(name, "threadedComment"):
                comments.read_threads(part)
            for _, _, part in book.open_related(name, "comments"):
                comments.read_notes(part)
        if not self._columns:
            self._warn_of_the_rest()

    def _warn_of_the_rest(self) -> None:
        package = self._book.package
        if names := [sheet.name for sheet in self._sheets.values() if is_prose(sheet.name)]:
            self._book.warnings.add(sheet_names_kept(names))
        if any(name.endswith(".vml") and _has_controls(package, name) for name in package):
            self._book.warnings.add(CONTROLS_KEPT)
        if any(name.startswith("xl/embeddings/") and package.size_of(name) for name in package):
            self._book.warnings.add(OBJECT_KEPT)

    def _ask_for_calculation(self) -> None:
        """A result that is made of translated text in a roundabout way is out of date until then."""
        part = self._part
        if settings := next((each for each in self._elements if each.name == "calcPr"), None):
            part.edits.append(set_attribute(part.xml, settings, "fullCalcOnLoad", "1"))
        else:
            last = self._elements[-1]
            part.replace(last.end, last.end, f'<{last.prefix}calcPr fullCalcOnLoad="1"/>'.encode())


def _has_controls(package: Package, name: str) -> bool:
    """The part is searched and not parsed, since Excel's VML is often not well-formed."""
    package.bounded_size([name])
    vml = package.read_xml(name)
    for start in range(0, len(vml), CHUNK_BYTES):
        pace()
        if _CONTROL.search(vml, start, start + 2 * CHUNK_BYTES):
            return True
    return False
