"""A workbook's parts, and the strings in them: Excel's escapes, and runs of formatting."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.drawingml import DrawingPart
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.packages import Package
from wordgate.translation.formats.runs import Emphasis, emphasis_of
from wordgate.translation.formats.xml_elements import Edit, Element, escaped, safe_encoding
from wordgate.translation.formats.xml_parser import NOT_XML

LONGEST_CELL = 32_767
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LIKE_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_SETTING = re.compile(rb"""<(?:[\w.-]++:)?(\w++)(?:\s++\w++\s*+=\s*+["'](\w*+))?""")


def decoded(text: str) -> str:
    """Excel writes a carriage return as `_x000D_`."""

    def character(found: re.Match[str]) -> str:
        pace()
        return chr(int(found[1], 16))

    if "_x" not in text:
        return text
    paired = _ESCAPE.sub(character, text).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return NOT_XML.sub(" ", paired)


def encoded(text: str) -> str:
    return _LIKE_ESCAPE.sub("_x005F_", text).replace("\r", "_x000D_")


def length_of(text: str) -> int:
    """As Excel counts."""
    return len(text.encode("utf-16-le")) // 2


@dataclass(frozen=True, slots=True)
class RichText:
    texts: tuple[str, ...]
    looks: tuple[bytes, ...] = (b"",)  # each run's `rPr`, if it has one

    @classmethod
    def of(cls, xml: bytearray, element: Element) -> "RichText":
        """Without its phonetic guides, which would not fit a translation."""
        runs: list[list[str]] = []
        looks: list[bytes] = []
        for child in element.elements("t", "r"):
            settings, text = (child.first("rPr"), child.first("t")) if child.name == "r" else (None, child)
            if text and text.children:
                look = bytes(xml[settings.start : settings.end]) if settings else b""
                if not looks or look != looks[-1]:
                    runs.append([])
                    looks.append(look)
                runs[-1].append(decoded(text.text))
        return cls(tuple(map("".join, runs)), tuple(looks))

    @property
    def plain(self) -> str:
        return "".join(self.texts)

    @property
    def emphases(self) -> list[Emphasis]:
        return [
            emphasis_of((found[1].decode(), (found[2] or b"").decode()) for found in _SETTING.finditer(look))
            for look in self.looks
        ]


class Part(DrawingPart):
    prefix = ""  # of SpreadsheetML's elements

    def content(self, text: str) -> bytes:
        return escaped(encoded(text)).encode(safe_encoding(self.xml), "xmlcharrefreplace")

    def rich_content(self, looks: Sequence[bytes], texts: Sequence[str]) -> bytes:
        prefix, runs = self.prefix.encode(), []
        for look, text in zip(looks, texts, strict=True):
            pace()
            element = b'<%st xml:space="preserve">%s</%st>' % (prefix, self.content(text), prefix)
            if len(looks) == 1 and not look:
                return element
            if text:
                runs.append(b"<%sr>%s%s</%sr>" % (prefix, look, element, prefix))
        return b"".join(runs)

    def replace(self, start: int, end: int, content: bytes) -> None:
        self.edits.append(Edit(start, end, content))


class Book:
    """What the readers of a workbook's parts share."""

    def __init__(self, package: Package, language: str, budget: Budget) -> None:
        self.package, self.language, self.budget = package, language, budget
        self.document: Document = []
        self.warnings = Warnings()
        self.parts: dict[str, Part] = {}

    def open(self, name: str) -> Part:
        xml = self.package.read_xml(name)
        if b"\0" in xml[:4]:  # UTF-16 without its mark
            raise damaged()
        self.parts[name] = Part(xml, self.language, self.budget, self.document, self.warnings)
        return self.parts[name]

    def open_related(self, name: str, *kinds: str) -> Iterable[tuple[str, str, Part]]:
        """The kind, name and part of each that has not been opened yet."""
        for related in self.package.relationships(name).values():
            pace()
            if related.kind in kinds and related.target not in self.parts:
                yield related.kind, related.target, self.open(related.target)

    def warn_of_kept(self, code: str, message: str, text: str, location: Location) -> None:
        self.warnings.add_at(code, message, text, text, location)

    def fits(self, translation: str, longest: int, source: str, location: Location) -> bool:
        """Excel takes a file with a longer text for damaged. Warns if it does not."""
        if length_of(translation) > longest:
            message = f"Excel allows {longest} characters here, and the translation has more, so the text was kept."
            self.warn_of_kept("translation_too_long", message, source, location)
        return length_of(translation) <= longest
