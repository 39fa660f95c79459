"""Find a table's header, and the columns that a request names."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wordgate.core.errors import BadInputError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.formats.cells import column_letters, column_number, comparable, is_prose
from wordgate.translation.text.segmenting import has_letters

# The header is among this many rows, not counting empty ones.
HEAD_ROWS = 30
LISTED_COLUMNS = 30
LONGEST_HEADING = 60
_YEAR = re.compile(r"(?:FY|Q[1-4] )?(?:19|20)\d\d(?:[-/]\w{1,4})?")
_IDENTIFYING = re.compile(r"\d{3}|-\d|@|://")
_SENTENCE = re.compile(r"\w\w \w+ .*[.!]$|\w \w{4,}[.!]$|。")
_NUMBER, _LETTERS = re.compile(r"[0-9]{1,5}"), re.compile(r"[A-Z]{1,3}")

# The cells that are not empty, by their columns' numbers from 1.
Row = Mapping[int, str]


@dataclass(frozen=True)
class Header:
    index: int | None  # among the rows that it was sought in; None if they begin with data
    headings: Row

    def describe(self, column: int) -> str:
        heading = " ".join(self.headings.get(column, "")[:LONGEST_HEADING].split())
        return f"{column} ({heading})" if heading else str(column)

    def listing(self, columns: Sequence[int]) -> str:
        return first_few([self.describe(column) for column in columns], LISTED_COLUMNS)

    def columns_named(self, name: str, width: int) -> list[int]:
        """A heading counts before a number, and a number before a spreadsheet's letters."""
        wanted = _normalized(name)
        if found := [column for column, heading in _paced(self.headings) if _normalized(heading) == wanted]:
            return found
        number = int(name) if _NUMBER.fullmatch(name) else column_number(name) if _LETTERS.fullmatch(name) else 0
        return [number] if 1 <= number <= width else []


def find_header(rows: Sequence[Row], names: Sequence[str] = ()) -> Header:
    """`rows` are the first that are not empty. A title may stand above the header, and is narrower than the table."""
    if not rows:
        return Header(None, {})
    widths = Counter(map(max, rows))
    usual = max(widths, key=lambda width: (widths[width], width))
    full = (i for i, row in enumerate(rows) if max(row) >= usual and (len(row) > 1 or usual <= 2))
    likeliest = next(full, 0)
    wanted = {_normalized(name) for name in names if not _NUMBER.fullmatch(name)}
    matches = [len(wanted & {_normalized(text) for _, text in _paced(row)}) for row in rows[: likeliest + 4]]
    if max(matches):
        index = likeliest if matches[likeliest] == max(matches) else matches.index(max(matches))
        return Header(index, rows[index])
    row = rows[likeliest]
    is_list = usual == 1 and " " in row.get(1, "").strip() and row.get(2, " ").startswith(" ")  # a phrase's own comma
    is_data = is_list or any(_is_datum(text.strip()) for _, text in _paced(row))
    return Header(None, {}) if is_data else Header(likeliest, row)


def column_list(value: Any) -> Any:
    """The option `columns`, not yet checked. A form sends JSON, or a line of CSV."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), list | None):
                json.dumps(parsed, ensure_ascii=False).encode()  # refuses half a surrogate pair
                return column_list(parsed)
        rows = csv.reader(value.splitlines(), skipinitialspace=True)
        return [name.strip() for row in rows for name in row if name.strip()]
    return [str(each) if type(each) is int else each for each in value] if isinstance(value, list) else value


def unknown_column(name: str, there_are: str) -> BadInputError:
    return BadInputError(f"There is no column {name[:LONGEST_HEADING]!r}. {there_are}", "invalid_field", "columns")


def cell_name(row: int, column: int) -> str:
    return f"{column_letters(column)}{row}"


def is_wanted(text: str, is_chosen: bool) -> bool:
    """In a column that was asked for, a word that might be a code, such as BUY, is taken for a word."""
    return is_prose(text) or (is_chosen and len(text) > 1 and text.strip().isalpha())


def _is_datum(text: str) -> bool:
    if len(text) > 4 * LONGEST_HEADING or _SENTENCE.search(text):
        return True
    if _YEAR.fullmatch(text) or is_prose(text):
        return False
    return bool(_IDENTIFYING.search(text)) if has_letters(text) else any(map(str.isdigit, text))


def _normalized(heading: str) -> str:
    return " ".join(comparable(heading[:1000]).split())


def _paced(row: Row) -> Iterable[tuple[int, str]]:
    for cell in row.items():
        pace()
        yield cell
