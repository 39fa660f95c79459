"""The size, angle and style of a page's characters."""

import ctypes
import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from wordgate.translation.formats.pdf.blocks import Style

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?:ital)?$|cmbx|cmb\d|sfbx|-bd|-w[6-9]", re.I)
_ITALIC = re.compile(r"ital|obli|slant|kursiv|-(?:bold|semibold)?it$|cm(?:bx)?ti|cmsl|sfti", re.I)
_MONOSPACE = re.compile(r"mono(?!type)|courier|consol|menlo|nimbusmon|cm(?:sl)?tt|sftt", re.I)
_ITALIC_FLAG, _FORCE_BOLD_FLAG = 1 << 6, 1 << 18
_LINEAR_BYTES = pdfium.FS_MATRIX.e.offset  # a matrix without its translation


class Font(NamedTuple):
    size: float
    angle: int  # anticlockwise, in degrees
    style: Style
    is_invisible: bool


class Fonts:
    """Browsers make a text object of each glyph, so what objects have in common is worked out once."""

    def __init__(self, text_page: Any) -> None:
        self._text_page = text_page
        self._matrix = pdfium.FS_MATRIX()
        self._known: dict[tuple[bytes, bytes, float, int], Font] = {}

    def of(self, text_object: Any, index: int, height: float) -> Font:
        """`index` and `height` are those of one of its characters."""
        pdfium.FPDFText_GetMatrix(self._text_page, index, self._matrix)
        nominal = pdfium.FPDFText_GetFontSize(self._text_page, index)
        mode = pdfium.FPDFTextObj_GetTextRenderMode(text_object)
        key = bytes(pdfium.FPDFTextObj_GetFont(text_object)), bytes(self._matrix)[:_LINEAR_BYTES], nominal, mode
        if not (font := self._known.get(key)):
            font = self._known[key] = self._read(index, nominal, mode)
        if 1.5 < font.size < 2000:
            return font
        return font._replace(size=min(max(height, 4), 2000))  # a Type 3 font has a scale of its own

    def _read(self, index: int, nominal: float, mode: int) -> Font:
        matrix, name, flags = self._matrix, ctypes.create_string_buffer(256), ctypes.c_int()
        pdfium.FPDFText_GetFontInfo(self._text_page, index, name, len(name), flags)
        along = math.hypot(matrix.a, matrix.b) or 1
        size = abs(nominal * (matrix.a * matrix.d - matrix.b * matrix.c)) / along
        degrees = math.degrees(math.atan2(matrix.b, matrix.a)) + (180 if nominal < 0 else 0)
        angle = round(degrees / 90) * 90 if abs((degrees + 45) % 90 - 45) < 5 else round(degrees)
        style = _style(name.value, flags.value)
        # Where a font has no bold or italic, programs stroke or shear its letters.
        if mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE:
            style = style._replace(bold=True)
        if abs(matrix.a * matrix.c + matrix.b * matrix.d) > 0.15 * along * math.hypot(matrix.c, matrix.d):
            style = style._replace(italic=True)
        return Font(size, angle % 360, style, mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)


@lru_cache(maxsize=1024)
def _style(font_name: bytes, flags: int) -> Style:
    name = font_name.decode("latin-1").rpartition("+")[2]
    return Style(
        bold=bool(_BOLD.search(name) or flags & _FORCE_BOLD_FLAG),
        italic=bool(_ITALIC.search(name) or flags & _ITALIC_FLAG),
        monospace=bool(_MONOSPACE.search(name)),
    )
