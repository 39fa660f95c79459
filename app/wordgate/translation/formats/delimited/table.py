"""CSV and TSV. The cells of some columns are translated. The header stays, since programs find columns by it."""

import codecs
import json
from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from wordgate.core.decoding import codec_for
from wordgate.core.pacing import pace
from wordgate.core.settings import Settings
from wordgate.translation.documents import Document, File, Notice, unless_unchanged
from wordgate.translation.formats.cells import is_prose
from wordgate.translation.formats.columns import Header
from wordgate.translation.formats.delimited.dialect import Dialect, Field
from wordgate.translation.formats.delimited.layout import Layout, Move
from wordgate.translation.formats.locations import Lines
from wordgate.translation.formats.reader import TextReader

_MOVE_SIZE = 6


class CsvReader(TextReader):
    separator = ","

    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File:
        """Excel takes a file for UTF-8 only by its byte order mark, so one that was not plain UTF-8 gets that."""
        file = super().read(data, encoding, settings)
        if json.detect_encoding(data) == "utf-8" and codec_for(encoding or "utf-8") in ("utf-8", "utf-8-sig"):
            return file
        return replace(file, write=lambda text: codecs.BOM_UTF8 + file.write(text))

    def parse(self, source: str) -> File:
        layout = Layout(source, self.separator, self.options.columns, self.asked_source, self.language)
        writer, texts, lines = Writer(source, layout.dialect), dict[str, int](), Lines(source)
        document: Document = []
        for move in layout.moves():
            field = move.origin
            if move.is_prose and field.text not in texts:
                texts[field.text] = len(texts)
                location = {"line": lines.number_at(field.start), "column": field.column}
                keep = partial(writer.keep, texts[field.text], field.text)
                document.append(self.budget.add(unless_unchanged(field.text, "", keep, location=location)))
            writer.add(move, texts[field.text] if move.is_prose else None)
        warnings = [] if self.options.columns else [Notice("columns_left", each) for each in _columns_left(layout)]
        if _may_be_content(layout.header, layout.head, layout.filled <= layout.chosen and not layout.targets):
            line = lines.number_at(layout.head[-1][0].start)
            above = ", with all above it" * (len(layout.head) > 1)
            warnings.append(Notice("header_kept", f"Line {line} was taken for the header, so it was left{above}."))
        return File(document, writer.write, warnings)


class TsvReader(CsvReader):
    separator = "\t"


def _columns_left(layout: Layout) -> Iterator[str]:
    listing, advice = layout.header.listing, "The option columns chooses others."
    if targets := layout.targets:
        places, origins = listing([*targets.values()]), listing([*targets])
        yield f"Only the empty cells of {places} were filled, from {origins}. {advice}"
        return
    if layout.translations:
        message = f"These columns seem to hold translations, and were left: {listing(sorted(layout.translations))}."
        yield f"{message} These were translated where they stand: {listing(sorted(layout.chosen))}. {advice}"
    if left := sorted(layout.filled - layout.chosen - layout.translations):
        yield f"These columns do not seem to hold prose, and were left: {listing(left)}. {advice}"


def _may_be_content(header: Header, left_rows: list[list[Field]], is_all_prose: bool) -> bool:
    """A word above a column of numbers or ids is surely a heading. Above prose alone, it may be the first entry."""
    has_title = len(left_rows) > 1
    return has_title or (is_all_prose and any(map(is_prose, header.headings.values())))


class Writer:
    """Its places are in an array, since a file may have a million cells and few different texts."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self._source, self._dialect, self._moves = source, dialect, array("i")
        self._translations: dict[int, tuple[str, str]] = {}  # each after its source, by that text's number

    def add(self, move: Move, number: int | None = None) -> None:
        """A text with no number, or no translation, is copied."""
        origin, place = move.origin, move.place
        self._moves.extend((place.start, place.end, move.padding, origin.start, origin.end))
        self._moves.append(-1 if number is None else number)

    def keep(self, number: int, text: str, translation: str) -> str:
        if translation.strip():
            self._translations[number] = text, translation
        return ""

    def write(self, _: str = "") -> bytes:
        written, position = bytearray(), 0
        for index in range(0, len(self._moves), _MOVE_SIZE):
            pace()
            start, end, padding, origin_start, origin_end, number = self._moves[index : index + _MOVE_SIZE]
            field = self._source[origin_start:origin_end]
            if number in self._translations:
                field = self._dialect.written(field, *self._translations[number])
            written += (self._source[position:start] + padding * self._dialect.separator + field).encode()
            position = end
        return bytes(written + self._source[position:].encode())
