"""Where a file's fields are, and how one is written. The module `csv` gives no places, and would quote anew."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from wordgate.core.errors import BadInputError
from wordgate.core.pacing import pace
from wordgate.translation.formats.bad_files import too_many
from wordgate.translation.formats.locations import Lines

MAX_COLUMNS = 16_384  # as in Excel
SAMPLE_CHARACTERS, SAMPLE_ROWS = 1 << 14, 50
# The first wins a tie, since a file with semicolons often has a decimal comma in every row.
_SEPARATORS = "\t;,|"
_DECLARATION = re.compile(r'("?)sep=([^\r\n"])\1\2*+(?:\r\n?|\n)', re.IGNORECASE)
_CLOSED_QUOTE = re.compile(r'"[^"]*+"')
_BREAKS = re.compile(r"[\r\n]+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_CALL = re.compile(r"\||\w\(|![\w$]")


class Field(NamedTuple):
    column: int
    start: int  # with its quotes
    end: int
    text: str


class Dialect:
    def __init__(self, separator: str, start: int = 0, is_certain: bool = True) -> None:
        self.separator, self._start = separator, start
        # A file of one column does not show which separator its reader expects.
        self._dividers = (separator if is_certain else ",;") + "\r\n"
        other, space = f"[^{re.escape(separator)}\r\n]", "" if separator == " " else " *+"
        self._field = re.compile(
            rf'(?:{space}(?P<quoted>"(?:[^"]++|"")*+"){space}(?!{other})|(?P<bare>{other}*+))'
            rf"(?:(?P<separator>{re.escape(separator)})|\r\n?|\n|\Z)"
        )

    @classmethod
    def of(cls, source: str, usual: str) -> "Dialect":
        """`usual` is the separator that the file's name suggests."""
        if declared := _DECLARATION.match(source):
            return cls(declared[2], declared.end())
        if usual == "\t":
            return cls(usual)
        scores = {each: cls(each)._fitness(source[:SAMPLE_CHARACTERS]) for each in _SEPARATORS}
        best = max(scores, key=scores.__getitem__)
        return cls(best) if scores[best] > 0 else cls(usual, is_certain=False)

    def rows(self, source: str, even_empty: Collection[int] = ()) -> Iterator[list[Field]]:
        """Without empty rows, or empty fields. Raises a WordgateError.

        Those in the columns `even_empty` are given too, with no text. So is a row's last, if there are such columns.
        """
        row: list[Field] = []
        column = 1
        for found in self._field.finditer(source, self._start):
            pace()
            if found["quoted"]:
                kind, text = "quoted", found["quoted"][1:-1].replace('""', '"')
            else:
                kind, text = "bare", found["bare"]
                if self._is_broken(text):
                    line = Lines(source).number_at(found.start())
                    reason = "is never closed, or has a quote in it that is not doubled"
                    raise BadInputError(
                        f"The file is not valid CSV: a quoted field at line {line} {reason}.", "bad_file"
                    )
            if text and not text.isspace():
                row.append(Field(column, *found.span(kind), text))
            elif even_empty and (column in even_empty or not found["separator"]):
                row.append(Field(column, *found.span(kind), ""))
            if not found["separator"]:
                if any(field.text for field in row):
                    yield row
                row, column = [], 1
            elif (column := column + 1) > MAX_COLUMNS:
                raise too_many(MAX_COLUMNS, "columns")

    def written(self, original: str, source: str, translation: str) -> str:
        """`original` is the field as the file has it, and `source` its text."""
        if not _BREAKS.search(source):
            translation = _BREAKS.sub(" ", translation)
        is_quoted = original != source
        if self.separator == "\t" and not is_quoted:  # many readers of TSV know no quoting
            translation = translation.replace("\t", " ")
        translation = _as_text(source, translation)
        if self.separator == "\t":
            has_new_quotes = translation.startswith('"') and not source.startswith('"')
        else:
            has_new_quotes = '"' in translation
        if is_quoted or has_new_quotes or any(each in translation and each not in source for each in self._dividers):
            return quoted(translation)
        return translation

    def _is_broken(self, bare: str) -> bool:
        """In TSV a quote may be only a character. So it is in `"Yes" she said`, which is still one field."""
        return bare.startswith('"') and self.separator != "\t" and not _CLOSED_QUOTE.match(bare)

    def _fitness(self, sample: str) -> int:
        """Greater the more rows it divides, and divides alike. Not positive if it leaves most rows whole."""
        widths: list[int] = []
        column, stray_quotes = 1, 0
        for found in self._field.finditer(sample):
            pace()
            stray_quotes += (found["bare"] or "").startswith('"')
            if found["separator"]:
                column += 1
                continue
            if column > 1 or found[0].strip():
                widths.append(column)
            column = 1
        divided = Counter(width for width in islice(widths, SAMPLE_ROWS) if width > 1)
        if not divided or (divided.total() < 2 < len(widths)) or 3 * divided.total() < min(len(widths), SAMPLE_ROWS):
            return 0
        return max(1, divided.total() + max(divided.values()) - min(stray_quotes, SAMPLE_ROWS))


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _as_text(source: str, translation: str) -> str:
    """Quotes do not keep a spreadsheet from evaluating a field, but an apostrophe does. A list's dash may stay."""
    start = translation.lstrip()[:1]
    is_as_before = start == source.lstrip()[:1] and not _CALL.search(translation)
    return f"'{translation}" if start in _FORMULA_STARTS and not is_as_before else translation
