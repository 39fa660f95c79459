"""A page's characters from PDFium, as words with their places and styles."""

import ctypes
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from wordgate.translation.formats.pdf.fonts import Font, Fonts
from wordgate.translation.formats.pdf.geometry import Box, Word
from wordgate.translation.formats.pdf.text_objects import Drawn

UNKNOWN = "\ufffd"
# PDFium gives a hyphen at a line's end as U+0002. The others are the bullets of Symbol and Wingdings.
_REPLACED = {2: "-"} | dict.fromkeys((0xF06C, 0xF06E, 0xF076, 0xF0A7, 0xF0A8, 0xF0B7, 0xF0D8, 0xF0FC), "•")
_TEX_LIGATURES = {start + i: text for start in (11, 27) for i, text in enumerate(("ff", "fi", "fl", "ffi", "ffl"))}
# Ligatures, Arabic's shaped letters, and the radicals that some fonts give for the ideographs that look like them.
_PRESENTATION_FORM = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fd5]")
_ACCENTS = dict(
    zip("´`¨ˆ˜ˇ˘˚˝¯˙¸", "\u0301\u0300\u0308\u0302\u0303\u030c\u0306\u030a\u030b\u0304\u0307\u0327", strict=True)
)
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0710-\u07b1]")
_INDIC = re.compile("[\u0900-\u0dff]")
KASHIDA = "\u0640"
DOWNWARDS = 270
FURTHEST_MARK, LONGEST_CLUSTER = 100, 8


class _Glyph(NamedTuple):
    text: str
    font: Font
    drawn: Drawn
    address: bytes  # of its text object
    x: float
    y: float
    box: tuple[float, float, float, float]
    position: int  # among the page's characters


class Frame:
    """From a page's own coordinates to those in which text at `angle` is upright."""

    def __init__(self, crop: tuple[float, float, float, float], angle: int) -> None:
        self._cos, self._sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        self._left = self._top = 0.0
        page = self.box(*crop)
        self._left, self._top, self.width, self.height = page.left, page.top, page.width, page.height

    def point(self, x: float, y: float) -> tuple[float, float]:
        return x * self._cos + y * self._sin - self._left, x * self._sin - y * self._cos - self._top

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        (left, top), (right, bottom) = self.point(x0, y0), self.point(x1, y1)
        if left > right:
            left, right = right, left
        return Box(left, top, right, bottom) if top < bottom else Box(left, bottom, right, top)


@dataclass(slots=True)
class PageText:
    words: dict[int, list[Word]]  # by their angle
    angle: int | None  # of most
    characters: int
    unknown: int
    right_to_left: bool
    is_invisible: bool  # as a scanner's own OCR writes it


def read_text(
    page: Any, drawn: dict[bytes, Drawn], crop: tuple[float, float, float, float], links: list[tuple[Box, str]]
) -> PageText:
    """`links` are in the page's own coordinates."""
    with closing(page.get_textpage()) as text_page:
        glyphs = _glyphs(text_page.raw, crop, drawn)
    text = "".join(glyph.text for glyph in glyphs)
    if _RIGHT_TO_LEFT.search(text):
        glyphs = list(_in_clusters(glyphs))
    glyphs = _with_marks_placed(_as_drawn(glyphs, bool(_INDIC.search(text))))
    seen = [glyph for glyph in glyphs if glyph.text != " "]
    is_vertical = _is_vertical(seen)
    by_angle: dict[int, list[_Glyph]] = defaultdict(list)
    for glyph in glyphs:
        by_angle[DOWNWARDS if is_vertical else glyph.font.angle].append(glyph)
    text = "".join(glyph.text for glyph in seen)
    backwards = len(_RIGHT_TO_LEFT.findall(text))
    words = {
        angle: _words(group, Frame(crop, angle), links, bool(backwards), is_vertical)
        for angle, group in by_angle.items()
    }
    counts = Counter({angle: len(group) for angle, group in by_angle.items() if angle % 90 == 0 and words[angle]})
    return PageText(
        words,
        angle=counts.most_common(1)[0][0] if counts else None,
        characters=len(text),
        unknown=text.count(UNKNOWN),
        right_to_left=5 * backwards > 2 * sum(map(str.isalpha, text)),
        is_invisible=2 * sum(glyph.font.is_invisible for glyph in seen) > len(seen),
    )


def _glyphs(text_page: Any, crop: tuple[float, float, float, float], drawn: dict[bytes, Drawn]) -> list[_Glyph]:
    glyphs: list[_Glyph] = []
    unmapped: dict[int, int] = {}
    rect, x, y, fonts = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double(), Fonts(text_page)
    objects: dict[bytes, tuple[Font, Drawn]] = {}
    high_surrogate = 0
    for i in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, i)
        if 0xD800 <= code < 0xDC00:
            high_surrogate = code
            continue
        if high_surrogate and 0xDC00 <= code < 0xE000:
            code = 0x10000 + ((high_surrogate - 0xD800) << 10) + code - 0xDC00
        high_surrogate, text = 0, _character(code)
        is_unmapped = code != 32 and pdfium.FPDFText_HasUnicodeMapError(text_page, i) == 1
        if text == " " and not is_unmapped:
            if glyphs and not pdfium.FPDFText_IsGenerated(text_page, i):  # its guesses say less than the places do
                glyphs.append(glyphs[-1]._replace(text=" "))
            continue
        pdfium.FPDFText_GetLooseCharBox(text_page, i, rect)
        box = rect.left, rect.bottom, rect.right, rect.top
        if not (text and box[2] >= crop[0] and box[0] <= crop[2] and box[3] >= crop[1] and box[1] <= crop[3]):
            continue
        pdfium.FPDFText_GetCharOrigin(text_page, i, x, y)
        if is_unmapped:
            unmapped[len(glyphs)] = code
        text_object = pdfium.FPDFText_GetTextObject(text_page, i)
        if (address := bytes(text_object)) not in objects:
            objects[address] = fonts.of(text_object, i, box[3] - box[1]), drawn.get(address) or Drawn(-i - 1, box)
        glyphs.append(_Glyph(text, *objects[address], address, x.value, y.value, box, i))
    # With no map, a glyph's code is all there is. TeX's bitmap fonts use ASCII, where these letters are the commonest.
    is_ascii = sum(code in b"etaoinsr" for code in unmapped.values() if code < 128) > 0.4 * len(unmapped) > 8
    for place, code in unmapped.items():
        text = _TEX_LIGATURES.get(code, _character(code)) if is_ascii else UNKNOWN
        glyphs[place] = glyphs[place]._replace(text=text)
    return glyphs


def _in_clusters(glyphs: list[_Glyph]) -> Iterator[_Glyph]:
    """A right-to-left letter with its marks becomes one glyph: PDFium scatters and misplaces them."""
    done: set[int] = set()
    for glyph in glyphs:
        drawn = glyph.drawn
        if glyph.text == " " or glyph.font.angle:
            yield glyph
        elif _RIGHT_TO_LEFT.search(drawn.text) and len(drawn.text) <= LONGEST_CLUSTER and " " not in drawn.text:
            if drawn.order not in done:
                done.add(drawn.order)
                text = "".join(_character(ord(each)) for each in drawn.text)
                if text:
                    yield glyph._replace(text=text, y=drawn.baseline, box=drawn.letter)
        else:
            yield glyph._replace(text=KASHIDA) if _is_kashida(glyph) else glyph


def _is_kashida(glyph: _Glyph) -> bool:
    """The stroke along the baseline that stretches a word. LibreOffice gives it no letter, so it reads as any."""
    (left, bottom, right, top), size = glyph.drawn.ink, glyph.font.size
    is_flat = 0 < top - bottom < min(0.2 * size, right - left)
    return is_flat and abs(bottom - glyph.y) < 0.03 * size and left < glyph.x + 0.01 * size and glyph.text not in ".…_"


def _as_drawn(glyphs: list[_Glyph], is_indic: bool) -> list[_Glyph]:
    """With the spaces that were drawn alone, and each ActualText once."""
    if is_indic:  # PDFium sorts by place, and a vowel may stand anywhere
        glyphs = sorted(glyphs, key=lambda glyph: glyph.drawn.order)
    kept: list[_Glyph] = []
    first_objects: dict[int, bytes] = {}
    for glyph in glyphs:
        if first_objects.setdefault(glyph.drawn.order, glyph.address) != glyph.address:
            continue
        last = kept[-1] if kept else glyph
        if (
            kept
            and last.drawn.marks_after
            and last.text != " "
            and (glyph.text == " " or glyph.drawn is not last.drawn)
        ):
            kept.append(last._replace(text=last.drawn.marks_after))
        has_room = abs(glyph.box[0] - last.box[2]) > 0.08 * glyph.font.size  # a soft hyphen has no ink either
        if has_room and glyph.drawn.blanks_before > last.drawn.blanks_before:
            kept.append(last._replace(text=" "))
        left, bottom, right, top = glyph.box
        reach = glyph.drawn.ink[2] if is_indic and glyph.drawn.text and glyph.font.angle == 0 else None
        if reach and 0 < reach - right < 3 * glyph.font.size:
            glyph = glyph._replace(box=(left, bottom, reach, top))
        kept.append(glyph)
    return kept


def _with_marks_placed(glyphs: list[_Glyph]) -> list[_Glyph]:
    """A mark that is raised or lowered may be drawn apart, some words after its letter."""
    for i, glyph in enumerate(glyphs):
        if glyph.text >= "\u0900" and unicodedata.category(glyph.text[0]) == "Mn":
            for j in range(i - 1, max(-1, i - FURTHEST_MARK), -1):
                if (
                    glyphs[j].text != " "
                    and glyphs[j].box[0] < glyph.box[0]
                    and abs(glyphs[j].y - glyph.y) < glyph.font.size
                ):
                    if glyphs[i - 1].box[0] > glyph.box[2]:
                        glyphs[j + 1 : i + 1] = [glyph, *glyphs[j + 1 : i]]
                    break
    return glyphs


@lru_cache(maxsize=1 << 14)
def _character(code: int) -> str:
    if code in _REPLACED or code > 0x10FFFF:
        return _REPLACED.get(code, UNKNOWN)
    character = chr(code)
    if character.isspace():
        return " "
    if character in "\u200b\u200e\u200f\ufeff":
        return ""
    if _PRESENTATION_FORM.match(character):
        return unicodedata.normalize("NFKC", character).strip()
    return UNKNOWN if unicodedata.category(character) in ("Cc", "Co", "Cs") or code in (0xFFFE, 0xFFFF) else character


def _is_vertical(glyphs: list[_Glyph]) -> bool:
    """Chinese and Japanese may be set in upright characters, one below the other."""
    steps = sum(
        a.text >= "\u3000" and a.font.angle == 0 and abs(a.x - b.x) < 0.3 * a.font.size < a.y - b.y < 1.4 * a.font.size
        for a, b in pairwise(glyphs)
    )
    return 2 * steps > len(glyphs) > 10


def _words(
    glyphs: list[_Glyph], frame: Frame, links: list[tuple[Box, str]], singly: bool, is_vertical: bool
) -> list[Word]:
    """Where some text runs from right to left, PDFium's order cannot be trusted, so each glyph stays by itself."""
    words: list[Word] = []
    last: Word | None = None
    for text, font, _, _, x, y, bounds, position in glyphs:
        if text == " ":
            if last and not singly:
                last.space_after = True
            continue
        box, style, size = frame.box(*bounds), font.style, font.size
        start, baseline = (box.left, box.bottom) if is_vertical else frame.point(x, y)
        if box.left - 0.15 * size < start < box.left:  # some boxes are only as wide as the ink
            box.left = start
        if links:
            middle_x, middle_y = (bounds[0] + bounds[2]) / 2, (bounds[1] + bounds[3]) / 2
            for area, address in links:
                if area.left <= middle_x <= area.right and area.top <= middle_y <= area.bottom:
                    style = style._replace(link=address)
        if last and last.text[-1] in _ACCENTS and text.isalpha() and box.left < last.right - 0.2 * size:
            # TeX draws an accent, and then its letter under it.
            accented = unicodedata.normalize("NFC", text.replace("ı", "i") + _ACCENTS[last.text[-1]])
            last.text, last.right = last.text[:-1] + accented, box.right
        elif last and not singly and text >= "\u0300" and unicodedata.category(text[0])[0] == "M":
            last.text, last.right, last.space_after = last.text + text, max(last.right, box.right), False
        elif (
            last
            and not (singly or last.space_after)
            and last.style == style
            and abs(last.size - size) < 0.05 * size
            and abs(last.bottom - baseline) < 0.2 * size
            and last.left - 0.3 * size <= box.left < last.right + (0.03 if text >= "\u2e80" else 0.1) * size
        ):
            last.text, last.right = last.text + text, max(last.right, box.right)
        else:
            words.append(last := Word.at(box.left, box.right, baseline, text, size, style, position))
    return words
