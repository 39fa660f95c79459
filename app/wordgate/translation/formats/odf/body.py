"""Find the prose in one part. This reads a text document's; slides and sheets add their own rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location, Notice, unless_unchanged
from wordgate.translation.formats.archives import linked_name
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.odf.package import CONTENT, OpenDocument
from wordgate.translation.formats.odf.paragraphs import Line, ParagraphReader
from wordgate.translation.formats.odf.parts import Part, written_name
from wordgate.translation.formats.odf.styles import Styles
from wordgate.translation.formats.xml_elements import Element, escaped, find_elements
from wordgate.translation.text.segmenting import has_letters

PARAGRAPHS, CELLS = ("p", "h"), ("table-cell", "covered-table-cell")
_STYLES = ("style", "default-style", "page-layout")
_PLAIN_TEXTS = frozenset(
    {"title", "desc", "index-title-template", "header-decl", "footer-decl", "text-input", "placeholder"}
)
# What these show is set elsewhere, or worked out.
_FIELDS_WITH_TEXT = frozenset({"conditional-text", "hidden-text", "drop-down", "user-field-get", "variable-set"})
# Deleted text, and copies of what is in other files.
_LEFT = frozenset({"tracked-changes", "dde-links"})
_INDEX_MARK = ("string-value", "key1", "key2")
_PROSE_ATTRIBUTES = {
    "a": ("title",),
    "alphabetical-index-mark": _INDEX_MARK,
    "alphabetical-index-mark-start": _INDEX_MARK,
    "toc-mark": _INDEX_MARK,
    "user-index-mark": _INDEX_MARK,
    "help-message": ("title",),
    "error-message": ("title",),
    **dict.fromkeys(("button", "checkbox", "radio", "fixed-text"), ("label", "title")),
}
_PART_NAMES = {"footnote": "footnotes", "endnote": "endnotes", "annotation": "comments"}
FIELD_LEFT = Notice(
    "field_not_translated", "The file has a variable, a conditional text or a drop-down list, which is not translated."
)
OTHER_OBJECT = Notice(
    "object_not_translated", "The file has an embedded object, such as a spreadsheet, whose text is not translated."
)


@dataclass
class Reading:
    """What the parts of one file share."""

    package: OpenDocument
    budget: Budget
    document: Document = field(default_factory=list)
    styles: list[Styles] = field(default_factory=list)  # of each part that has been read; styles.xml comes first
    warnings: Warnings = field(default_factory=Warnings)
    before_writing: list[Callable[[], None]] = field(default_factory=list)
    objects: set[str] = field(default_factory=set)


class BodyReader:
    whole = frozenset({*PARAGRAPHS, *_STYLES, *_PLAIN_TEXTS})  # the elements that are read with their content
    translates_chart_data = True

    def __init__(self, reading: Reading, name: str, shared: Styles | None = None) -> None:
        self.reading, self.part = reading, Part(name, reading.package.read_xml(name))
        self.styles = Styles(self.part, shared)
        self.paragraphs: dict[int, int] = {}  # where the body's first and those with text end, by number
        self.kind = ""  # the name of what office:body holds
        self._counts: dict[str, int] = {}
        self._label, self._cell_lines = "", list[Line]()
        reading.styles.append(self.styles)

    def read(self) -> None:
        find_elements(self.part.xml, self.whole, self.visit, self.enter)

    def enter(self, element: Element, around: list[Element]) -> None:
        """Gets every element that may hold prose, perhaps before its content has been read."""
        name = element.name
        if len(around) < 2:
            self.styles.holders[name] = element
            if not around:
                self.part.note_root(element)
        elif around[-1].name == "body" and len(around) == 2:
            self.kind = name
        elif name in _PROSE_ATTRIBUTES and not self.is_left(around):
            for attribute in _PROSE_ATTRIBUTES[name]:
                self.add_attribute(element, attribute, around)
        elif name in ("object", "object-ole") and not self.is_left(around):
            self._read_object(element, around)
        elif around[-1].name == "master-page" and name.startswith(("header", "footer")):
            kind = name.partition("-")[0]
            self._counts[f"{kind}s"] = number = self._counts.get(f"{kind}s", 0) + 1
            self._label = kind if number == 1 else f"{kind} {number}"

    def visit(self, element: Element, around: list[Element]) -> None:
        """Gets an element with its content."""
        self.enter(element, around)
        if element.name in _STYLES and around and around[-1].name.endswith("styles"):
            self.reading.budget.count("tables and styles")
            self.styles.add(element, around[-1].name == "automatic-styles")
        elif element.name in PARAGRAPHS:
            if not self.is_left(around):
                self.read_paragraph(element, around)
        elif element.name in _PLAIN_TEXTS and not any(element.elements()):
            self._add_text(element, around)
        else:
            self.visit_each(list(element.elements()), element, around)

    def visit_each(self, elements: Sequence[Element], parent: Element, around: list[Element]) -> None:
        around.append(parent)
        for each in elements:
            pace()
            self.visit(each, around)
        around.pop()

    def is_left(self, around: list[Element]) -> bool:
        return any(each.name in _LEFT for each in around)

    def is_value(self, cell: Element) -> bool:
        """Whether its paragraphs only show a number, a date or a formula's result."""
        return cell.get("value-type", "string") not in ("string", "void") or bool(cell.get("formula"))

    def read_paragraph(self, paragraph: Element, around: list[Element]) -> list[Line]:
        self.count_paragraph(paragraph, around)
        reader = ParagraphReader(self.part, paragraph, self.styles.look_of)
        cell = around[-1] if around and around[-1].name in CELLS else None
        lines = [] if cell and self.is_value(cell) else reader.lines
        for line in lines:
            self.reading.document.append(self.reading.budget.add(line.passage(self.locate(around))))
        if cell and lines and cell.get("string-value"):
            self._follow_in_value(cell, lines, around)
        for link in reader.links:
            self.enter(link, [*around, paragraph])
        if any(each.name in _FIELDS_WITH_TEXT and has_letters(each.text) for each in reader.inner):
            self.reading.warnings.add(FIELD_LEFT)
        # A field may be called text:title.
        inner = [each for each in reader.inner if each.name != "title"]
        self.visit_each(inner, paragraph, around)
        return lines

    def count_paragraph(self, paragraph: Element, around: list[Element]) -> None:
        """One in a text box has the number of the paragraph that holds it."""
        label, inside = self._place(around)
        if not any(each.name in PARAGRAPHS for each in inside):
            self._counts[label] = self._counts.get(label, 0) + 1
            if paragraph.children and not label and (not self.paragraphs or has_letters(paragraph.text)):
                self.paragraphs[self._counts[label]] = paragraph.content_end

    def locate(self, around: list[Element]) -> Location:
        label, _ = self._place(around)
        number = max(1, self._counts.get(label, 0))
        return {"paragraph": number, "part": label} if label else {"paragraph": number}

    def _place(self, around: list[Element]) -> tuple[str, list[Element]]:
        """What a location calls the part, and the elements that are open within it."""
        for depth in reversed(range(len(around))):
            if (name := around[depth].name) in ("note", "annotation"):
                return _PART_NAMES.get(around[depth].get("note-class") or name, "footnotes"), around[depth:]
        return self._label, around

    def add_attribute(self, element: Element, local_name: str, around: list[Element]) -> None:
        if (name := written_name(element, local_name)) and has_letters(text := element.attributes[name]):
            self._add(text, partial(self._set_attribute, element, name), around)

    def _set_attribute(self, element: Element, name: str, text: str) -> str:
        self.part.set_attributes(element, {name: text})
        return ""

    def _add_text(self, element: Element, around: list[Element]) -> None:
        def fill(translation: str) -> str:
            self.part.apply(element.filled(self.part.encode(escaped(translation))))
            return ""

        if has_letters(element.text) and not self.is_left(around):
            self._add(element.text, fill, around)

    def _add(self, text: str, render: Callable[[str], str], around: list[Element]) -> None:
        passage = unless_unchanged(text, "", render, location=self.locate(around))
        self.reading.document.append(self.reading.budget.add(passage))

    def _follow_in_value(self, cell: Element, lines: list[Line], around: list[Element]) -> None:
        """A cell's string-value counts before its paragraphs, and usually repeats them."""
        if self._cell_lines and self._cell_lines[0].start > cell.start:
            self._cell_lines += lines
            return
        self._cell_lines = list(lines)
        if lines[0].source.split()[0] in cell.get("string-value"):
            self.reading.before_writing.append(partial(self._set_value, cell, self._cell_lines))
        else:
            self.add_attribute(cell, "string-value", around)

    def _set_value(self, cell: Element, lines: list[Line]) -> None:
        if any(line.translated != line.source for line in lines):
            name = written_name(cell, "string-value")
            self._set_attribute(cell, name or "", with_translations(cell.get("string-value"), lines))

    def _read_object(self, element: Element, around: list[Element]) -> None:
        package, folder = self.reading.package, linked_name("", element.get("href")[:1000])
        name, kind = f"{folder}/{CONTENT}", package.kind_of(folder)
        if kind == "chart" and name in package:
            if folder not in self.reading.objects:
                self.reading.objects.add(folder)
                _ChartReader(self.reading, name, self.locate(around), self.translates_chart_data).read()
        elif kind != "formula" and (name in package or folder in package):
            self.reading.warnings.add(OTHER_OBJECT)


def with_translations(value: str, lines: list[Line]) -> str:
    pieces, position = [], 0
    for line in lines:
        pace()
        if (start := value.find(source := line.source.strip(), position)) < 0:  # its white space differs
            return "\n".join(each.translated for each in lines)
        pieces += [value[position:start], line.translated.strip()]
        position = start + len(source)
    return "".join([*pieces, value[position:]])


class _ChartReader(BodyReader):
    """A chart has a table of its data, which in a spreadsheet is only a copy of cells."""

    def __init__(self, reading: Reading, name: str, location: Location, translates_data: bool) -> None:
        super().__init__(reading, name)
        self._location, self._translates_data = {**location, "part": "chart"}, translates_data

    def locate(self, around: list[Element]) -> Location:
        return self._location

    def is_left(self, around: list[Element]) -> bool:
        names = [each.name for each in around]
        return "table" in names and ("g" in names or not self._translates_data)

    def _read_object(self, element: Element, around: list[Element]) -> None:
        self.reading.warnings.add(OTHER_OBJECT)
