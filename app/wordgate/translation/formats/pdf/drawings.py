"""What a page has besides text: rules, drawn bullets, pictures and figures."""

import ctypes
import io
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from wordgate.translation.formats.pdf.geometry import Box, clusters
from wordgate.translation.formats.pdf.glyphs import Frame
from wordgate.translation.formats.pdf.text_objects import OUTSIDE_FORMS

THICKEST_RULE_PT = 3.2
LARGEST_BULLET_PT = 8
MOST_SEGMENTS_OF_A_GRID = 2000
MAX_FORM_DEPTH = 15
PICTURE_DPI, MOST_PICTURE_PIXELS = 200, 4_000_000

# With its kind, and the matrix of the forms that it is in.
PageObject = tuple[Any, int, Any]


@dataclass(slots=True, eq=False)
class Image(Box):
    checksum: int
    pixels: int


@dataclass(slots=True)
class Drawings:
    rules: list[Box] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)
    panels: list[Box] = field(default_factory=list)  # filled rectangles: a chart's bars, or only a background
    curves: list[Box] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    text_objects: list[Any] = field(default_factory=list)

    def figures(self, page_area: float) -> Iterator[list[Box]]:
        """The parts of what may be a chart or a diagram."""
        parts = [box for box in self.curves + self.panels + self.rules if box.width * box.height < 0.7 * page_area]
        curves, panels = set(self.curves), set(self.panels)
        for cluster in clusters(parts, margin=8):
            bars = {(round(box.width), round(box.height)) for box in cluster if box in panels}
            if len(bars) >= 3 or not curves.isdisjoint(cluster):
                yield cluster


def objects_of(page: Any) -> list[PageObject]:
    return list(_objects(page.raw, pdfium.FPDFPage_CountObjects, pdfium.FPDFPage_GetObject))


def read_drawings(objects: list[PageObject], frame: Frame) -> Drawings:
    found = Drawings()
    for each, kind, outer in objects:
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            found.text_objects.append(each)
            continue
        sides = [ctypes.c_float() for _ in range(4)]
        pdfium.FPDFPageObj_GetBounds(each, *sides)
        whole = frame.box(*outer.on_rect(*(side.value for side in sides)))
        box = Box(max(whole.left, 0), max(whole.top, 0), min(whole.right, frame.width), min(whole.bottom, frame.height))
        if not (box.width >= 0 and box.height >= 0):
            continue
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            found.images.append(_image(each, box))
        elif kind == pdfium.FPDF_PAGEOBJ_PATH:
            _add_path(found, each, box, _matrix(each).multiply(outer), frame)
    return found


def _objects(
    parent: Any, count: Callable[..., int], get: Callable[..., Any], outer: Any = OUTSIDE_FORMS, depth: int = 0
) -> Iterator[PageObject]:
    for i in range(count(parent)):
        kind = pdfium.FPDFPageObj_GetType(each := get(parent, i))
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            yield each, kind, outer
        elif depth < MAX_FORM_DEPTH:
            inner = _matrix(each).multiply(outer)
            yield from _objects(each, pdfium.FPDFFormObj_CountObjects, pdfium.FPDFFormObj_GetObject, inner, depth + 1)


def _matrix(page_object: Any) -> Any:
    pdfium.FPDFPageObj_GetMatrix(page_object, matrix := pdfium.FS_MATRIX())
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _image(image: Any, box: Box) -> Image:
    width, height = ctypes.c_uint(), ctypes.c_uint()
    pdfium.FPDFImageObj_GetImagePixelSize(image, width, height)
    data = ctypes.create_string_buffer(pdfium.FPDFImageObj_GetImageDataRaw(image, None, 0))
    pdfium.FPDFImageObj_GetImageDataRaw(image, data, len(data))
    return Image(box.left, box.top, box.right, box.bottom, zlib.crc32(data), width.value * height.value)


def _add_path(found: Drawings, path: Any, box: Box, matrix: Any, frame: Frame) -> None:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroke)
    thin, long = sorted((box.width, box.height))
    if not stroke.value and (not fill.value or _is_white(path)):
        return
    if 2 < long < LARGEST_BULLET_PT and thin > 0.8 * long:
        found.dots.append(box)
    elif thin < THICKEST_RULE_PT:
        found.rules.append(box)
    elif (sides := _straight_sides(path, matrix, frame)) is None:
        found.curves.append(box)
    elif stroke.value or len(sides) > 5:  # one path may fill all the thin rectangles of a grid
        found.rules += sides
    else:
        found.panels.append(box)


def _is_white(path: Any) -> bool:
    *colour, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    known = pdfium.FPDFPageObj_GetFillColor(path, *channels)
    return bool(known) and (not alpha.value or all(channel.value > 252 for channel in colour))


def _straight_sides(path: Any, matrix: Any, frame: Frame) -> list[Box] | None:
    """None unless all are level or upright."""
    if (count := pdfium.FPDFPath_CountSegments(path)) > MOST_SEGMENTS_OF_A_GRID:
        return None
    sides, previous, x, y = [], (0.0, 0.0), ctypes.c_float(), ctypes.c_float()
    for i in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, i)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point, kind = matrix.on_point(x.value, y.value), pdfium.FPDFPathSegment_GetType(segment)
        if kind != pdfium.FPDF_SEGMENT_MOVETO:
            side = frame.box(previous[0], previous[1], point[0], point[1])
            if kind == pdfium.FPDF_SEGMENT_BEZIERTO or not min(side.width, side.height) < 1.5:
                return None
            sides.append(side)
        previous = point
    return sides


def render(page: Any, frame: Frame, area: Box, scale: float) -> Any:
    """A Pillow image of that part of the page, as a viewer shows it: with masks, clipping and colours applied."""
    scale = min(scale, math.sqrt(MOST_PICTURE_PIXELS / max(1, area.width * area.height)))
    width, height = max(1, round(area.width * scale)), max(1, round(area.height * scale))
    bitmap = pypdfium2.PdfBitmap.new_native(width, height, pdfium.FPDFBitmap_BGR)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
    place = (round(length * scale) for length in (-area.left, -area.top, frame.width, frame.height))
    pdfium.FPDF_RenderPageBitmap(bitmap, page, *place, 0, 0)
    return bitmap.to_pil()


def encoded(image: Any) -> bytes:
    """A photograph as JPEG, and a drawing as PNG."""
    if image.getcolors(4096):
        image.save(file := io.BytesIO(), "PNG", compress_level=3)
    else:
        image.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
