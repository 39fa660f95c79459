"""DrawingML, the text of Office's shapes, tables, diagrams and charts: paragraphs, alt text and links' tips."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location
from wordgate.translation.formats.docx.settings import office_tag
from wordgate.translation.formats.drawingml_paragraphs import (
    Stretch,
    Style,
    Styles,
    TextParagraph,
    list_styles,
    number,
    style_of,
)
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.runs import Emphasis, Formatting, emphasis_of, read_runs
from wordgate.translation.formats.xml_elements import (
    Edit,
    Element,
    edited,
    escaped,
    find_elements,
    safe_encoding,
    set_attribute,
)
from wordgate.translation.languages.scripts import is_right_to_left, reads_right_to_left

# What holds paragraphs: in a shape or a cell, a chart's title or label, and a diagram's node.
BODIES = frozenset({"txBody", "rich", "t"})
_WANTED = BODIES | {"cNvPr", "tblPr"}
_UNSEEN = frozenset("lang altLang dirty err noProof smtClean smtId".split())
_FILE_NAME = re.compile(r"(?i)[^\n]{1,260}\.(?:png|jpe?g|gif|bmp|tiff?|svg|emf|wmf|webp|mp[34])")
_MIRRORED = {"l": "r", "r": "l"}
SAMPLE_CHARACTERS = 200


class DrawingPart:
    """One part's XML. Its passages are added to `document`; once they are rendered, `edits` has what changes."""

    def __init__(self, xml: bytearray, language: str, budget: Budget, document: Document, warnings: Warnings) -> None:
        self.xml, self.budget, self._document, self._warnings = xml, budget, document, warnings
        self._tag, self.is_right_to_left = office_tag(language), is_right_to_left(language)
        self._encoding = safe_encoding(xml)
        self.edits: list[Edit] = []
        self._directions: list[Edit] = []  # of tables, which turn only if there are other edits
        self._unturned: list[TextParagraph] = []
        self._new_settings: dict[tuple[int, str], dict[str, str]] = {}  # their attributes, by place and tag

    def read(self, location: Location) -> None:
        """All of the part. Raises a WordgateError."""
        find_elements(self.xml, _WANTED, lambda element, _: self.add(element, location))

    def chunks(self) -> Iterator[bytes | bytearray]:
        """For `Archive.write`, if there are edits."""
        while self._unturned:  # a name or a number too, though it is unchanged, or it would stand out of line
            pace()
            self._set_direction(self._unturned.pop())
        edits = self.edits + self._directions
        for (place, tag), values in self._new_settings.items():
            pace()
            attributes = "".join(f' {name}="{value}"' for name, value in values.items())
            edits.append(Edit(place, place, f"<{tag}{attributes}/>".encode()))
        return edited(self.xml, edits)

    def add(self, element: Element, location: Location) -> None:
        if element.name in BODIES:
            self.add_body(element, location)
        elif element.name == "cNvPr":
            for name in ("title", "descr"):
                if not _FILE_NAME.fullmatch(element.attributes.get(name, "")):
                    self.add_attribute(element, name, location)
            self._add_tips(element, location)
        elif element.name == "tblPr" and is_on(element.get("rtl")) != self.is_right_to_left:
            self.budget.count("tags")
            self._directions.append(set_attribute(self.xml, element, "rtl", str(int(self.is_right_to_left))))

    def add_attribute(self, element: Element, name: str, location: Location) -> None:
        def fill(texts: list[str]) -> None:
            self.edits.append(set_attribute(self.xml, element, name, texts[0]))

        if (text := element.attributes.get(name)) and (passage := read_runs([text], fill, location, self.budget)):
            self._document.append(passage)

    def add_text(self, element: Element, location: Location, fill: Callable[[list[str]], None] | None = None) -> None:
        """An element that holds plain text. `fill` gets its translation, in place of `set_text`."""
        fill = fill or (lambda texts: self.set_text(element, texts[0]))
        if passage := read_runs([element.text], fill, location, self.budget):
            self._document.append(passage)

    def set_text(self, element: Element, text: str) -> None:
        self.edits.append(element.filled(escaped(text).encode(self._encoding, "xmlcharrefreplace")))

    def add_body(self, body: Element, location: Location, inherited: Styles | None = None) -> list[TextParagraph]:
        styles, paragraphs = list_styles(body.first("lstStyle")), []
        for element in body.elements("p"):
            self.budget.count("paragraphs, list items and cells")
            self.budget.count("tags", self._count_tags(element))  # they are kept until the part is written
            own = style_of(element.first("pPr"))
            level = int(number(own.get("lvl")))
            # Titles of charts and nodes of diagrams are centred unless they say otherwise.
            default = {"algn": "l" if body.name == "txBody" else "ctr"}
            style = default | (inherited or {}).get(level, {}) | styles.get(level, {}) | own
            paragraphs.append(paragraph := TextParagraph(element, style, self._stretches(element)))
            self._add_lines(paragraph, location)
            if any(each.runs[0].name == "r" for each in paragraph.stretches):
                self._unturned.append(paragraph)
        self._add_tips(body, location)
        return paragraphs

    def scale_sizes(self, paragraphs: Iterable[TextParagraph], scale: float) -> None:
        """Where autofit has no effect. At most once for a paragraph."""

        def size(paragraph: TextParagraph, look: Style) -> str:
            return str(max(100, int(paragraph.size_pt_with(look) * scale * 10) * 10))

        for paragraph in paragraphs if scale < 1 else ():
            for stretch in paragraph.stretches:
                for run in stretch.runs:
                    if run.name in ("r", "fld", "br") and run.children:
                        self._set(run, "rPr", {"sz": size(paragraph, stretch.look)})
            if end := paragraph.element.first("endParaRPr"):
                self.edits.append(set_attribute(self.xml, end, "sz", size(paragraph, end.attributes)))

    def _count_tags(self, element: Element) -> int:
        return self.xml.count(b"<", element.start, element.end) - self.xml.count(b"</", element.start, element.end)

    def _add_tips(self, element: Element, location: Location) -> None:
        if self.xml.find(b"tooltip", element.start, element.end) >= 0:
            for link in element.descendants("hlinkClick"):
                self.add_attribute(link, "tooltip", location)

    def _stretches(self, paragraph: Element) -> list[Stretch]:
        groups: list[list[Element]] = []
        previous: object = None
        for child in paragraph.elements():
            if child.name in ("pPr", "endParaRPr") or (child.name == "r" and not _text_of(child)):
                continue
            look = self._look(child) if child.name == "r" else None
            if look is None or look != previous:
                groups.append([])
            groups[-1].append(child)
            previous = look
        stretches = []
        for runs in groups:
            text, settings = "".join(map(_text_of, runs)), runs[0].first("rPr")
            stretches.append(Stretch(runs, text, text, settings.attributes if settings else {}))
        return stretches

    def _look(self, run: Element) -> object:
        if not (settings := run.first("rPr")):
            return {}, b""
        seen = {name: value for name, value in settings.attributes.items() if name not in _UNSEEN}
        return seen, self.xml[settings.content_start : settings.content_end]

    def _add_lines(self, paragraph: TextParagraph, location: Location) -> None:
        """A break ends a passage, unless the sentence plainly goes on after it."""
        lines: list[tuple[list[Stretch], list[str], set[int]]] = [([], [], set())]
        follows_break = False
        for stretch in paragraph.stretches:
            pace()
            stretches, texts, after_fields = lines[-1]
            if (kind := stretch.runs[0].name) == "br":
                follows_break = True
            elif kind != "r":
                after_fields.add(len(texts))
            else:
                if follows_break and texts and stretch.source[0].islower() and texts[-1].rstrip(", ")[-1:].isalpha():
                    texts[-1] = texts[-1].rstrip(" ") + " "
                elif follows_break:
                    lines.append(([], [], set()))
                lines[-1][0].append(stretch)
                lines[-1][1].append(stretch.source)
                follows_break = False
        for stretches, texts, after_fields in lines:
            fill = partial(self._fill, paragraph, stretches)
            links = {i for i, each in enumerate(stretches) if _is_link(each.runs[0])}
            emphases = [_emphasis(each.runs[0]) for each in stretches]
            formatting = Formatting(emphases, self._warnings, links, after_fields)
            if passage := read_runs(texts, fill, location, self.budget, formatting):
                self._document.append(passage)

    def _fill(self, paragraph: TextParagraph, stretches: list[Stretch], texts: list[str]) -> None:
        paragraph.is_changed = True
        for stretch, text in zip(stretches, texts, strict=True):
            first, *others = stretch.runs
            is_before_break = self.xml.startswith(f"<{first.prefix}br".encode(), stretch.runs[-1].end)
            stretch.text = text.rstrip(" ") if is_before_break and not stretch.source.endswith(" ") else text
            self.set_text(next(first.elements("t")), stretch.text)
            self._set(first, "rPr", {"lang": self._tag})
            for run in others:
                self.set_text(next(run.elements("t")), "")

    def _set_direction(self, paragraph: TextParagraph) -> None:
        """Left and right are the page's, whichever way the text runs, so they change places."""
        was_right_to_left = is_on(paragraph.style.get("rtl"))
        settings = {}
        if was_right_to_left != self.is_right_to_left:
            settings["rtl"] = str(int(self.is_right_to_left))
        sample = "".join(each.source[:SAMPLE_CHARACTERS] for each in paragraph.stretches[:SAMPLE_CHARACTERS])
        turns = (was_right_to_left or reads_right_to_left(sample)) != self.is_right_to_left
        if turns and paragraph.style["algn"] in _MIRRORED:
            settings["algn"] = _MIRRORED[paragraph.style["algn"]]
        if settings:
            self._set(paragraph.element, "pPr", settings)

    def _set(self, owner: Element, kind: str, values: dict[str, str]) -> None:
        if not (settings := owner.first(kind)):
            self._new_settings.setdefault((owner.content_start, owner.prefix + kind), {}).update(values)
        else:
            self.edits += [set_attribute(self.xml, settings, name, value) for name, value in values.items()]


def _text_of(run: Element) -> str:
    if run.name == "br":
        return "\n"
    return text.text if (text := run.first("t")) else ""


def _emphasis(run: Element) -> Emphasis:
    if not (settings := run.first("rPr")):
        return frozenset()
    colors = [(fill.name, color.get("val")) for fill in settings.elements() for color in fill.elements()]
    return emphasis_of([*settings.attributes.items(), *colors])


def _is_link(run: Element) -> bool:
    return bool((settings := run.first("rPr")) and settings.first("hlinkClick"))


def is_on(value: str | None) -> bool:
    return value in ("1", "true")
