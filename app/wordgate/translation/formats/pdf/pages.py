"""Read each page with PDFium: its text, or what OCR makes of it, and its tables and pictures."""

import ctypes
import hashlib
import math
import re
from collections.abc import Callable
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from wordgate.translation.formats.pdf import ocr
from wordgate.translation.formats.pdf.blocks import Picture, Style, Summary
from wordgate.translation.formats.pdf.drawings import (
    PICTURE_DPI,
    Drawings,
    Image,
    encoded,
    objects_of,
    read_drawings,
    render,
)
from wordgate.translation.formats.pdf.geometry import Box, Float, Page, Phrase, Word, around, clusters, phrases_of
from wordgate.translation.formats.pdf.glyphs import Frame, PageText, read_text
from wordgate.translation.formats.pdf.tables import Grid, find_grids
from wordgate.translation.formats.pdf.text_objects import drawn_text

# A scan may bear a stamp or a number as real text.
MOST_CHARACTERS_ON_A_SCAN = 120
SMALLEST_PICTURE_PT, SMALLEST_FIGURE_PT = 12, 36
LONGEST_LINK = 2000
# Arabic, and the scripts of South and Southeast Asia. One glyph may be several letters, in another order.
_SHAPED_SCRIPT = re.compile("[\u0600-\u06ff\u0900-\u109f\u1780-\u17ff]")
_LINK_SCHEMES = ("http://", "https://", "mailto:", "tel:", "ftp://")
_FILLED_IN = (pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT)


class PageReader:
    """`on_image` gets each different picture once. `before_ocr` is called before each page that needs it."""

    def __init__(self, document: Any, on_image: Callable[[bytes], None], before_ocr: Callable[[], None]) -> None:
        self._document, self._on_image, self._before_ocr = document, on_image, before_ocr
        self._ocr = ocr.Ocr.if_installed()
        self.summary = Summary(has_ocr=bool(self._ocr))
        self._images: dict[bytes, int] = {}
        self._placed: set[tuple[int, ...]] = set()

    def read(self, number: int) -> tuple[Page, list[Grid]]:
        """Raises PdfiumError."""
        source = self._document[number - 1]
        try:
            links = self._links(source)
            if self._note_annotations(source, number):
                pdfium.FPDFPage_Flatten(source, pdfium.FLAT_NORMALDISPLAY)
                source.close()
                source = self._document[number - 1]
            return self._read(source, number, links)
        finally:
            source.close()

    def _read(self, source: Any, number: int, links: list[tuple[Box, str]]) -> tuple[Page, list[Grid]]:
        shown_at, crop = source.get_rotation(), source.get_bbox()
        source.set_rotation(0)
        objects = objects_of(source)
        drawn = drawn_text((each, outer) for each, kind, outer in objects if kind == pdfium.FPDF_PAGEOBJ_TEXT)
        text = read_text(source, drawn, crop, links)
        angle = shown_at if text.angle is None else text.angle
        source.set_rotation(angle)
        frame = Frame(crop, angle)
        page, drawings = Page(number, frame.width, frame.height, text.right_to_left), read_drawings(objects, frame)
        is_garbled = text.unknown > 0.3 * text.characters
        if is_garbled or _is_scan(text, drawings, page):
            source.set_rotation(shown_at)
            if scan := self._recognise(source, Frame(crop, shown_at), number, text.characters - text.unknown):
                return scan, []
            source.set_rotation(angle)
            (self.summary.garbled if is_garbled else self.summary.scanned).append(number)
            if is_garbled or not text.characters:
                whole = Box(0, 0, page.width, page.height)
                page.floats.append(self._picture(source, frame, whole, 120 / 72))
                return page, []
        elif text.unknown:
            self.summary.garbled.append(number)
        words = text.words.pop(angle, [])
        if 5 * sum(bool(_SHAPED_SCRIPT.match(word.text)) for word in words) > len(words):
            self.summary.shaped.append(number)
        page.asides = [phrases_of(group) for group in text.words.values() if group]
        grids, words = find_grids(drawings.rules, words, page)
        page.phrases = phrases_of(words)
        if text.is_invisible:  # the picture only repeats it
            drawings.images = [image for image in drawings.images if _share(image, page) < 0.5]
        self._add_figures(source, frame, page, drawings, grids)
        self._add_images(source, frame, page, drawings)
        if page.right_to_left:
            _mirror(page, drawings.dots)
        _add_bullets(page, drawings.dots)
        return page, grids

    def _recognise(self, source: Any, frame: Frame, number: int, known_characters: int) -> Page | None:
        if not self._ocr:
            return None
        self._before_ocr()
        image = render(source, frame, Box(0, 0, frame.width, frame.height), ocr.DPI / 72)
        words, lay_on_side = self._ocr.read(image, frame.width)
        if sum(len(word.text.replace(" ", "")) for word in words) <= 1.2 * known_characters:
            return None
        self.summary.recognised.append(number)
        width, height = (frame.height, frame.width) if lay_on_side else (frame.width, frame.height)
        return Page(number, width, height, phrases=[Phrase.of([word]) for word in words])

    def _add_figures(self, source: Any, frame: Frame, page: Page, drawings: Drawings, grids: list[Grid]) -> None:
        """A drawing becomes a picture, unless it is only the frame or the background of prose."""
        for parts in drawings.figures(page.width * page.height):
            area = around(parts)
            if min(area.width, area.height) < SMALLEST_FIGURE_PT or any(area.touches(grid) for grid in grids):
                continue
            labels = [phrase for phrase in page.phrases if area.holds(phrase)]
            covered = sum(label.width * label.size for label in labels) / (area.width * area.height)
            if covered > 0.15 or (labels and len(parts) < 3) or sum(each.width > 20 * each.size for each in labels) > 1:
                continue
            near = Box(area.left - 24, area.top - 10, area.right + 10, area.bottom + 14)
            labels += [each for each in page.phrases if _is_tick(each) and near.holds(each) and not area.holds(each)]
            taken, area = set(labels), around([area, *labels])
            area = Box(area.left - 2, area.top - 2, area.right + 2, area.bottom + 3)
            page.phrases = [phrase for phrase in page.phrases if phrase not in taken]
            page.asides.append([label for label in labels if not _is_tick(label)])
            drawings.images = [each for each in drawings.images if not area.holds(each) or each.width > area.width]
            if self._is_new(area, len(parts), page):
                page.floats.append(self._picture(source, frame, area, PICTURE_DPI / 72))

    def _add_images(self, source: Any, frame: Frame, page: Page, drawings: Drawings) -> None:
        for text_object in drawings.text_objects if drawings.images else ():  # a background comes without its text
            pdfium.FPDFPageObj_SetIsActive(text_object, False)
        backgrounds = [image for image in drawings.images if _share(image, page) > 0.8]
        others = [image for image in drawings.images if _share(image, page) <= 0.8]
        for tiles in [*([each] for each in backgrounds[:1]), *clusters(others, margin=0.5)]:
            area = around(tiles)
            if min(area.width, area.height) < SMALLEST_PICTURE_PT:
                continue
            if self._is_new(area, sum(tile.checksum for tile in tiles), page):
                page.floats.append(self._picture(source, frame, area, _native_scale(tiles)))

    def _is_new(self, area: Box, checksum: int, page: Page) -> bool:
        """A logo in the margin or a background, the same on page after page, is kept once."""
        if area.bottom > 0.12 * page.height and area.top < 0.88 * page.height and _share(area, page) < 0.8:
            return True
        key = (checksum, *(round(side) for side in (area.left, area.top, area.right, area.bottom)))
        is_new = key not in self._placed
        self._placed.add(key)
        return is_new

    def _picture(self, source: Any, frame: Frame, area: Box, scale: float) -> Float:
        image = render(source, frame, area, scale)
        if (digest := hashlib.sha256(image.tobytes()).digest()) not in self._images:
            self._images[digest] = len(self._images)
            self._on_image(encoded(image))
        return Float(
            area.left, area.top, area.right, area.bottom, Picture(self._images[digest], area.width, area.height)
        )

    def _links(self, source: Any) -> list[tuple[Box, str]]:
        """Only those to the web and to mail: a link must not start a program, or open a file."""
        found, position, link, rect = [], ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
        while pdfium.FPDFLink_Enumerate(source, position, ctypes.byref(link)):
            if (action := pdfium.FPDFLink_GetAction(link)) and pdfium.FPDFLink_GetAnnotRect(link, rect):
                buffer = ctypes.create_string_buffer(LONGEST_LINK)
                pdfium.FPDFAction_GetURIPath(self._document, action, buffer, len(buffer))
                if (address := buffer.value.decode(errors="replace")).lower().startswith(_LINK_SCHEMES):
                    (left, right), (low, high) = sorted((rect.left, rect.right)), sorted((rect.top, rect.bottom))
                    found.append((Box(left, low, right, high), address))
        return found

    def _note_annotations(self, source: Any, number: int) -> bool:
        """Returns whether the page has fields or typed notes, whose text is no part of its content."""
        is_filled_in = has_comment = False
        for i in range(pdfium.FPDFPage_GetAnnotCount(source)):
            annotation = pdfium.FPDFPage_GetAnnot(source, i)
            if (kind := pdfium.FPDFAnnot_GetSubtype(annotation)) in _FILLED_IN:
                is_filled_in = True
            elif kind != pdfium.FPDF_ANNOT_LINK:
                has_comment |= pdfium.FPDFAnnot_GetStringValue(annotation, b"Contents", None, 0) > 2
            pdfium.FPDFPage_CloseAnnot(annotation)
        if has_comment:
            self.summary.commented.append(number)
        return is_filled_in


def _share(box: Box, page: Page) -> float:
    return box.width * box.height / max(1, page.width * page.height)


def _is_scan(text: PageText, drawings: Drawings, page: Page) -> bool:
    """Or a page whose letters were turned into outlines."""
    pictured = sum(_share(image, page) for image in drawings.images)
    if not text.characters:
        return pictured > 0.05 or len(drawings.curves) + len(drawings.dots) > 20
    return text.characters < MOST_CHARACTERS_ON_A_SCAN and pictured > 0.5 and not text.is_invisible


def _is_tick(phrase: Phrase) -> bool:
    return not any(character.isalpha() for word in phrase.words for character in word.text)


def _native_scale(tiles: list[Image]) -> float:
    scale = max(math.sqrt(tile.pixels / max(1, tile.width * tile.height)) for tile in tiles)
    return min(scale, PICTURE_DPI / 72) if len(tiles) == 1 and scale > 0.05 else PICTURE_DPI / 72


def _mirror(page: Page, dots: list[Box]) -> None:
    phrases = [phrase for group in (page.phrases, *page.asides) for phrase in group]
    for box in (*phrases, *(word for phrase in phrases for word in phrase.words), *page.floats, *dots):
        box.mirror(page.width)


def _add_bullets(page: Page, dots: list[Box]) -> None:
    """Browsers draw them as shapes."""
    for dot in dots[: 4 * len(page.phrases)]:
        beside = [each for each in page.phrases if each.top <= dot.top + dot.height / 2 <= each.bottom]
        item = next((each for each in beside if 0 < each.left - dot.right < 1.5 * each.size), None)
        if item and not any(-item.size < dot.left - each.right < 0.5 * item.size for each in beside):
            order = item.words[0].order - 1
            item.words.insert(0, Word.at(dot.left, dot.right, item.bottom, "•", item.size, Style(), order))
            item.left = dot.left


def open_document(data: bytes) -> Any:
    """Raises PdfiumError. Fields get their appearance from a form environment, in which no script runs."""
    document = pypdfium2.PdfDocument(data)
    if document.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
        document.init_forms()
    return document
