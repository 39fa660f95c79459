"""Presentations: slides, their notes and their masters. Text that has grown is set to fit its shape or table."""

from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location
from wordgate.translation.formats.fitting import (
    SMALLEST_UNREMARKED_SCALE,
    Box,
    Paragraph,
    font_scale,
    has_grown,
    height_of,
    largest_scale,
)
from wordgate.translation.formats.odf.body import CELLS, PARAGRAPHS, BodyReader, Reading
from wordgate.translation.formats.odf.paragraphs import Line
from wordgate.translation.formats.odf.parts import whole_number, written_name
from wordgate.translation.formats.odf.styles import GRAPHIC, TEXT, Styles, points
from wordgate.translation.formats.xml_elements import Element

USUAL_SIZE_PT = 18
USUAL_PADDING_PT = {"left": 7.1, "right": 7.1, "top": 3.5, "bottom": 3.5}
LIST_INDENT_PT = 27
# The estimate of a text's height may be this much too high.
SLACK = 1.25
_SHRUNK = "This text grew so much that it was set at under half its size, and may still not fit."
_SHAPES = frozenset({"frame", "custom-shape", "rect", "ellipse", "circle", "caption", "polygon", "path"})
# On a master, these only prompt the author.
_PROMPTS = frozenset({"title", "subtitle", "outline", "notes"})
_SIZES = ("fo:font-size", "style:font-size-asian", "style:font-size-complex")
_SHRINKING = {
    "style:shrink-to-fit": "true",
    "draw:fit-to-size": "false",
    "draw:auto-grow-height": "false",
    "draw:auto-grow-width": "false",
}


@dataclass(slots=True)
class _Text:
    paragraph: Element
    lines: list[Line]
    level: int  # in a list


@dataclass(slots=True)
class _Holder:
    """A shape or a cell."""

    element: Element
    texts: list[_Text] = field(default_factory=list)
    width_pt: float = 0
    location: Location = field(default_factory=dict)


@dataclass(slots=True)
class _Table:
    frame: Element
    columns_pt: list[float] = field(default_factory=list)
    rows: list[tuple[float, list[_Holder]]] = field(default_factory=list)  # each with its least height


class SlidesReader(BodyReader):
    def __init__(self, reading: Reading, name: str, shared: Styles | None = None) -> None:
        super().__init__(reading, name, shared)
        self._slide = 0
        self._holders: dict[Element, _Holder] = {}
        self._table: _Table | None = None
        self._properties: dict[tuple[str, str], dict[str, str]] = {}

    def enter(self, element: Element, around: list[Element]) -> None:
        name, table = element.name, self._table
        if name.startswith(("table", "covered-")) or name in PARAGRAPHS:  # these are kept until they are fitted
            self.reading.budget.count("tags")
        if name == "page" and around and around[-1].name == "presentation":
            self._slide += 1
        elif name == "table" and around:
            self._table = _Table(around[-1])
            self.reading.before_writing.append(partial(self._fit_table, self._table))
        elif table and name == "table-column":
            width_pt = points(self._of("table-column", element.get("style-name")).get("column-width", ""))
            table.columns_pt += [width_pt] * min(whole_number(element, "number-columns-repeated"), 75)
        elif table and name == "table-row":
            table.rows.append((points(self._of("table-row", element.get("style-name")).get("row-height", "")), []))
        elif table and table.rows and name in CELLS:
            cells, span = table.rows[-1][1], min(whole_number(element, "number-columns-spanned"), 75)
            self._holders[element] = _Holder(element, [], sum(table.columns_pt[len(cells) : len(cells) + span]))
            cells.append(self._holders[element])
        super().enter(element, around)

    def is_left(self, around: list[Element]) -> bool:
        is_on_master = any(each.name == "master-page" for each in around)
        return is_on_master and any(each.get("class") in _PROMPTS for each in around)

    def locate(self, around: list[Element]) -> Location:
        names = {each.name for each in around}
        if "page" not in names:
            return {"part": "master"}
        part = "comments" if "annotation" in names else "notes" if "notes" in names else None
        return {"slide": self._slide, "part": part} if part else {"slide": self._slide}

    def read_paragraph(self, paragraph: Element, around: list[Element]) -> list[Line]:
        lines = super().read_paragraph(paragraph, around)
        holder = next((each for each in reversed(around) if each.name in _SHAPES or each.name in CELLS), None)
        if holder and not any(each.name in ("notes", "annotation") for each in around):
            if holder not in self._holders:
                self._holders[holder] = _Holder(holder)
                self.reading.before_writing.append(partial(self._fit_shape, self._holders[holder]))
            self._holders[holder].location = self.locate(around)
            self._holders[holder].texts.append(_Text(paragraph, lines, sum(each.name == "list" for each in around)))
        return lines

    def _of(self, family: str, name: str) -> dict[str, str]:
        if (family, name) not in self._properties:
            self._properties[family, name] = self.styles.properties(family, name)
        return self._properties[family, name]

    def _style_of(self, element: Element) -> tuple[str, str, str]:
        """Its family, its name, and the attribute that has it."""
        draw = self.part.qualified("draw:style-name")
        attribute = written_name(element, "style-name") or draw
        family = "table-cell" if element.name in CELLS else "graphic" if attribute == draw else "presentation"
        return family, element.attributes.get(attribute, ""), attribute

    def _room(self, holder: _Holder, width_pt: float, height_pt: float) -> Box:
        style = self._of(*self._style_of(holder.element)[:2])
        left, right, top, bottom = (
            points(style.get(f"padding-{side}") or style.get("padding", ""), usual)
            for side, usual in USUAL_PADDING_PT.items()
        )
        wraps = style.get("wrap-option") != "no-wrap" and style.get("auto-grow-width") != "true"
        return Box(width_pt - left - right, height_pt - top - bottom, wraps)

    def _fit_shape(self, shape: _Holder) -> None:
        element, (family, name, attribute) = shape.element, self._style_of(shape.element)
        style, (source, translation) = self._of(family, name), self._measured(shape)
        box = self._room(shape, points(element.get("width")), points(element.get("height")))
        fits_itself = style.get("shrink-to-fit") == "true" or style.get("fit-to-size", "false") != "false"
        if fits_itself or box.width_pt <= 0 or not has_grown(source, translation):
            return
        scale = font_scale(box, source, translation)
        # Shrinking is exact, since the program that shows the slide does it. It goes by the height alone.
        can_shrink = box.wraps and height_of(source, box.width_pt) <= SLACK * box.height_pt
        self._warn_if_small(shape, scale)
        if can_shrink and (scale < 1 or style.get("auto-grow-height") == "false"):
            self.part.set_attributes(element, {attribute: self.styles.copy(family, name, GRAPHIC, _SHRINKING)})
        elif scale < 1:
            self._scale(shape, scale)

    def _fit_table(self, table: _Table) -> None:
        """Rows grow with their text, and would run off the slide. One scale keeps the cells alike."""
        rows = [
            (least_pt, [(self._room(cell, cell.width_pt, 0), self._measured(cell)) for cell in cells if cell.width_pt])
            for least_pt, cells in table.rows
        ]

        def height(side: int, scale: float) -> float:
            return sum(
                max([least_pt, *(height_of(texts[side], box.width_pt, scale) - box.height_pt for box, texts in cells)])
                for least_pt, cells in rows
            )

        room_pt = max(points(table.frame.get("height")), height(0, 1))
        if (scale := largest_scale(lambda each: height(1, each) <= room_pt)) < 1:
            for _, cells in table.rows:
                for cell in cells:
                    self._scale(cell, scale)
            self._warn_if_small(next(cell for _, cells in table.rows for cell in cells if cell.texts), scale)

    def _warn_if_small(self, holder: _Holder, scale: float) -> None:
        if scale < SMALLEST_UNREMARKED_SCALE:
            lines = [line for text in holder.texts for line in text.lines]
            source, translated = (" ".join(map(attrgetter(side), lines)) for side in ("source", "translated"))
            self.reading.warnings.add_at("text_shrunk", _SHRUNK, source, translated, holder.location)

    def _measured(self, holder: _Holder) -> tuple[list[Paragraph], list[Paragraph]]:
        source, translation = [], []
        for text in holder.texts:
            pace()
            style, size_pt = self._paragraph_style(holder, text)
            spans = [self._of("text", each.get("style-name")) for each in text.paragraph.descendants("span")]
            size_pt = max((_size(each, size_pt) for each in spans), default=size_pt)
            measured = partial(
                Paragraph,
                size_pt=size_pt,
                indent_pt=points(style.get("margin-left", "")) or LIST_INDENT_PT * text.level,
                line_spacing=_share(style.get("line-height", "")),
                space_pt=points(style.get("margin-top", "")) + points(style.get("margin-bottom", "")),
                is_bold=any(each.get("font-weight") == "bold" for each in (style, *spans)),
            )
            source.append(measured("\n".join(line.source for line in text.lines)))
            translation.append(measured("\n".join(line.translated for line in text.lines)))
        return source, translation

    def _paragraph_style(self, holder: _Holder, text: _Text) -> tuple[dict[str, str], float]:
        """With what it has from its shape, and its size. Each level of an outline has a style of its own."""
        family, name, _ = self._style_of(holder.element)
        inherited = self._of(family, name)
        for style in self.styles.lineage(family, name) if text.level > 1 else ():
            if style.get("name").endswith("-outline1"):
                inherited = inherited | self._of(family, f"{style.get('name')[:-1]}{text.level}")
        own = self._of("paragraph", text.paragraph.get("style-name"))
        return inherited | own, _size(own, _size(inherited, USUAL_SIZE_PT))

    def _scale(self, holder: _Holder, scale: float) -> None:
        for text in holder.texts:
            _, size_pt = self._paragraph_style(holder, text)
            self._set_size(text.paragraph, "paragraph", size_pt * scale)
            for span in text.paragraph.descendants("span"):
                if "font-size" in (style := self._of("text", span.get("style-name"))):
                    self._set_size(span, "text", _size(style, size_pt) * scale)

    def _set_size(self, element: Element, family: str, size_pt: float) -> None:
        pace()
        name = self.styles.copy(family, element.get("style-name"), TEXT, dict.fromkeys(_SIZES, f"{size_pt:.1f}pt"))
        self.part.set_attributes(element, {self.part.qualified("text:style-name"): name})


def _size(style: dict[str, str], inherited_pt: float) -> float:
    size = style.get("font-size", "")
    return max(1, points(size) or inherited_pt * _share(size))


def _share(percentage: str) -> float:
    return points(percentage.removesuffix("%") + "pt", 100) / 100
