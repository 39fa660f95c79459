"""A presentation's slides in the order that they are shown, each with its charts, diagrams, notes and comments."""

from collections.abc import Iterable

from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, File, Location, Notice
from wordgate.translation.formats.archives import in_chunks
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.drawingml import DrawingPart
from wordgate.translation.formats.drawingml_paragraphs import Styles, list_styles, number
from wordgate.translation.formats.fitting import SMALLEST_UNREMARKED_SCALE
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.packages import Package, PackageReader
from wordgate.translation.formats.pptx.autofit import fit_shape, fit_table, room_below
from wordgate.translation.formats.pptx.charts import Workbooks, read_chart
from wordgate.translation.formats.pptx.shapes import EMU_PER_PT, ShapeTree
from wordgate.translation.formats.xml_elements import Element, find_elements

# By the kind of a slide's relationship to it, in the order of reading.
_PART_LABELS = {
    "chart": "chart",
    "chartEx": "chart",
    "diagramData": "diagram",
    "diagramDrawing": "diagram",
    "notesSlide": "notes",
    "comments": "comments",
}
MOST_SLIDES_NAMED = 20
_WARNINGS = {
    "text_shrunk": "Text on {} grew so much that it was set at under half its size, and may still not fit.",
    "chart_data_not_translated": "A chart's series and categories on {} are translated, but not in its workbook, which "
    "is linked, unreadable or depends on them. They change back if the chart's data is edited.",
    "object_not_translated": "An embedded object on {}, such as a sheet or a document, is not translated.",
}


class PptxReader(PackageReader):
    def parse(self, package: Package, data: bytes) -> File:
        presentation = _Presentation(package, self.language, self.budget)
        presentation.read()
        return File(presentation.document, lambda _: presentation.write() or data, presentation.warnings.notices)


class _Presentation:
    def __init__(self, package: Package, language: str, budget: Budget) -> None:
        self._package, self._language, self._budget = package, language, budget
        self.document: Document = []
        self.warnings = Warnings()
        self._parts: dict[str, DrawingPart] = {}
        self._defaults: Styles = {}
        self._height_pt = 0.0
        self._templates: dict[str, ShapeTree] = {}
        self._shown_templates: set[ShapeTree] = set()
        self._fitted: list[tuple[int, ShapeTree, bool]] = []  # the slide, and whether the tree has autofit
        self._charts: list[tuple[int, str | None, dict[str, str]]] = []  # the slide, the workbook and its names
        self._warned: dict[str, set[int]] = {code: set() for code in _WARNINGS}  # the slides

    def read(self) -> None:
        main = next(iter(self._related("", "officeDocument")), "")
        if not any(word in self._package.content_types.get(main, "") for word in ("presentationml", "powerpoint")):
            raise damaged("it has no slides of a presentation")
        part, relationships = self._open(main), self._package.relationships(main)
        slides: list[str] = []

        def on_element(element: Element, _: list[Element]) -> None:
            self._budget.count("tags")
            if element.name == "defaultTextStyle":
                self._defaults = list_styles(element)
            elif element.name == "sldSz":
                self._height_pt = number(element.get("cy")) / EMU_PER_PT
            elif element.name == "section":
                part.add_attribute(element, "name", {"part": "sections"})
            else:
                link = next((value for name, value in element.attributes.items() if name.endswith(":id")), "")
                if link not in relationships:
                    raise damaged(f"its slide {len(slides) + 1} is missing")
                slides.append(relationships[link].target)

        find_elements(part.xml, ("sldId", "sldSz", "defaultTextStyle", "section"), on_element)
        for slide, name in enumerate(slides, 1):
            pace()
            if name not in self._parts:
                self._read_slide(name, slide)
        self._warn("object_not_translated")

    def write(self) -> bytes | None:
        """None if nothing has changed."""
        for slide, tree, has_autofit in self._fitted:
            pace()
            scales = [fit_shape(tree.part, shape, has_autofit) for shape in tree.shapes]
            scales += [fit_table(tree.part, table, room_below(table, tree, self._height_pt)) for table in tree.tables]
            if min(scales, default=1) < SMALLEST_UNREMARKED_SCALE:
                self._warned["text_shrunk"].add(slide)
        changed: dict[str, Iterable[bytes | bytearray]] = {
            name: part.chunks() for name, part in self._parts.items() if part.edits
        }
        changed |= {name: in_chunks(content) for name, content in self._renamed_workbooks().items()}
        self._warn("text_shrunk")
        self._warn("chart_data_not_translated")
        return self._package.write(changed, {}) if changed else None

    def _read_slide(self, name: str, slide: int) -> None:
        related: dict[str, list[str]] = {}
        for each in self._package.relationships(name, only_xml=False).values():
            related.setdefault(each.kind, []).append(each.target)
        tree = ShapeTree(self._open(name), self._defaults, self._layout(related.get("slideLayout", [])))
        tree.read({"slide": slide})
        self._fitted.append((slide, tree, True))
        if b"oleObj" in tree.part.xml:
            self._warned["object_not_translated"].add(slide)
        for kind, label in _PART_LABELS.items():
            for target in related.get(kind, ()):
                if target not in self._parts and self._package.is_xml(target):
                    self._read_related(target, kind, slide, {"slide": slide, "part": label})
        for label in ("layout", "master"):
            if not (tree.parent and tree.shows_parent):
                break
            tree = tree.parent
            if tree not in self._shown_templates:
                self._shown_templates.add(tree)
                shown = ShapeTree(tree.part, self._defaults, tree.parent)
                shown.read({"slide": slide, "part": label}, is_template=True)
                self._fitted.append((slide, shown, True))

    def _layout(self, names: list[str]) -> ShapeTree | None:
        if not names or names[0] in self._templates:
            return self._templates[names[0]] if names else None
        masters = self._related(names[0], "slideMaster")
        return self._template(names[0], self._template(masters[0], None) if masters else None)

    def _template(self, name: str, parent: ShapeTree | None) -> ShapeTree:
        if name not in self._templates:
            if name in self._parts or not self._package.is_xml(name):
                raise damaged("a slide's layout is something else")
            self._templates[name] = ShapeTree(self._open(name), self._defaults, parent)
            self._templates[name].read(None, is_template=True)
        return self._templates[name]

    def _read_related(self, name: str, kind: str, slide: int, location: Location) -> None:
        part = self._open(name)
        if kind in ("chart", "chartEx"):
            names = read_chart(part, location)
            if b"externalData" in part.xml:
                self._charts.append((slide, next(iter(self._related(name, "package", only_xml=False)), None), names))
            for drawing in self._related(name, "chartUserShapes"):
                if drawing not in self._parts:
                    self._open(drawing).read(location)
        elif kind == "diagramDrawing":  # what is shown, until the diagram is laid out again from its data
            tree = ShapeTree(part, self._defaults)
            tree.read(location)
            self._fitted.append((slide, tree, False))
        elif kind == "comments":  # plain text, or paragraphs since 2018
            find_elements(part.xml, ("text", "txBody"), lambda element, _: _add_comment(part, element, location))
        else:
            part.read(location)

    def _renamed_workbooks(self) -> dict[str, bytes]:
        names_in: dict[str, dict[str, str]] = {}
        for _, workbook, names in self._charts:
            if workbook and names:
                names_in.setdefault(workbook, {}).update(names)
        workbooks, renamed = Workbooks(), {}
        for workbook, names in names_in.items():
            if content := workbooks.renamed(self._package.read(workbook), names):
                renamed[workbook] = content
        left = (slide for slide, workbook, names in self._charts if names and workbook not in renamed)
        self._warned["chart_data_not_translated"].update(left)
        return renamed

    def _open(self, name: str) -> DrawingPart:
        xml = self._package.read_xml(name)
        self._parts[name] = DrawingPart(xml, self._language, self._budget, self.document, self.warnings)
        return self._parts[name]

    def _related(self, name: str, kind: str, only_xml: bool = True) -> list[str]:
        return [each.target for each in self._package.relationships(name, only_xml).values() if each.kind == kind]

    def _warn(self, code: str) -> None:
        if slides := sorted(self._warned[code]):
            named = f"slide{'s' * (len(slides) > 1)} {first_few(slides, MOST_SLIDES_NAMED)}"
            self.warnings.add(Notice(code, _WARNINGS[code].format(named)))


def _add_comment(part: DrawingPart, element: Element, location: Location) -> None:
    if element.name == "text":
        part.add_text(element, location)
    else:
        part.add_body(element, location)
