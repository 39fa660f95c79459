"""How a page's text was drawn. PDFium's own account of it drops lone spaces, and reorders and doubles some letters."""

import codecs
import ctypes
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

NO_WIDTH_PT = 0.01
OUTSIDE_FORMS = pypdfium2.PdfMatrix()

Rect = tuple[float, float, float, float]  # left, bottom, right and top, in the page's own coordinates


@dataclass(slots=True)
class Drawn:
    """A text object, or all that share one ActualText, as the glyphs of a syllable do."""

    order: int
    ink: Rect  # PDFium crowds a syllable's letters into its first glyph
    blanks_before: int = 0  # objects with no ink
    text: str = ""  # the ActualText
    marks_after: str = ""  # that have no ink, as its own glyph shows them; PDFium drops those
    # Of the largest glyph under an ActualText: the letter, among its dots and marks.
    letter: Rect = (0, 0, 0, 0)
    baseline: float = 0


def drawn_text(text_objects: Iterable[tuple[Any, Any]]) -> dict[bytes, Drawn]:
    """By the address of each object, which comes with its forms' matrix. Call it before the page's text is loaded."""
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    found: dict[bytes, Drawn] = {}
    spans: dict[bytes, Drawn | None] = {}  # by the address of a mark; None if that has no ActualText
    blanks, previous, matrix = 0, Drawn(0, (0, 0, 0, 0)), pdfium.FS_MATRIX()
    for order, (text_object, outer) in enumerate(text_objects):
        pdfium.FPDFPageObj_GetBounds(text_object, left, bottom, right, top)
        own = left.value, bottom.value, right.value, top.value
        ink = own if outer is OUTSIDE_FORMS else outer.on_rect(*own)
        drawn = Drawn(order, ink, blanks)
        if (count := pdfium.FPDFPageObj_CountMarks(text_object)) > 0:
            mark = pdfium.FPDFPageObj_GetMark(text_object, count - 1)
            if (address := bytes(mark)) not in spans:
                drawn.text = _actual_text(mark)
                spans[address] = drawn if drawn.text else None
            elif span := spans[address]:
                x0, y0, x1, y1 = span.ink
                span.ink = min(x0, ink[0]), min(y0, ink[1]), max(x1, ink[2]), max(y1, ink[3])
                drawn = span
            if drawn.text and _area(ink) >= _area(drawn.letter):
                pdfium.FPDFPageObj_GetMatrix(text_object, matrix)
                drawn.letter, drawn.baseline = ink, outer.on_point(matrix.e, matrix.f)[1]
        found[bytes(text_object)] = drawn
        if own[2] - own[0] < NO_WIDTH_PT and own[3] - own[1] < NO_WIDTH_PT:
            if not pdfium.FPDFFont_GetIsEmbedded(pdfium.FPDFTextObj_GetFont(text_object)):
                _give_room(text_object)
            elif previous.text and drawn is not previous and set(map(unicodedata.category, drawn.text)) == {"Mn"}:
                previous.marks_after += drawn.text
            else:
                blanks += 1
        previous = drawn
    return found


def _area(rect: Rect) -> float:
    return (rect[2] - rect[0]) * (rect[3] - rect[1])


def _actual_text(mark: Any) -> str:
    length = ctypes.c_ulong()
    if not pdfium.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", None, 0, length):
        return ""
    buffer = (ctypes.c_ubyte * length.value)()
    pdfium.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", buffer, length.value, length)
    data = bytes(buffer)
    return data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_BE) else "utf-8-sig", errors="replace")


def _give_room(text_object: Any) -> None:
    """A letter has no ink either, if neither the file nor the machine has its font. A stroke makes it count."""
    mode = pdfium.FPDFTextObj_GetTextRenderMode(text_object)
    pdfium.FPDFTextObj_SetTextRenderMode(text_object, pdfium.FPDF_TEXTRENDERMODE_STROKE)
    pdfium.FPDFPageObj_SetStrokeWidth(text_object, 1)
    pdfium.FPDFPageObj_Transform(text_object, 1, 0, 0, 1, 0, 0)  # which measures it again
    pdfium.FPDFTextObj_SetTextRenderMode(text_object, mode)
