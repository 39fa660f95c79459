"""Read a glossary from JSON, TBX or a table as spreadsheets save it, for the command and the page alike."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import regex

from wordgate.core.decoding import decode_file
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Pair
from wordgate.translation.glossary.headers import Columns, HeaderReader
from wordgate.translation.glossary.tbx import Termbase
from wordgate.translation.glossary.terms import MAX_TERM_CHARACTERS, MAX_TERMS
from wordgate.translation.importing import FileLanguages, is_same_language
from wordgate.translation.languages.language_codes import tag_of
from wordgate.translation.text.placeholders import ANY

# Of two that fit a file equally well, the first is less likely to be a part of the terms.
SEPARATORS = "\t;,|="
SAMPLE_ROWS = 20
MAX_COLUMNS = 200
# A table for several languages has rows that one of them leaves empty.
MAX_ROWS = 4 * MAX_TERMS
_EXCEL_SEPARATOR = regex.compile(r'(?i)"?sep=([^\r\n"])"?[\t;,]*(?=[\r\n])')
# A spreadsheet would run such a cell, so it is written with one more apostrophe, and read with one fewer.
_FORMULA = regex.compile(r"'*+[=+\-@＝＋－＠]")
_XML = regex.compile(rb"[^\w<]*+<(?:\?xml|!DOCTYPE|!--|martif|tbx\b)")
_LANGUAGE_CODE = regex.compile(r"(?i)[a-z]{2}(?:[-_][a-z]{2,4})?")
_OMEGAT_COMMENT = regex.compile(r"#[^\t\r\n]*?(?:tab-separated format|-\*- coding)[^\t\r\n]*+")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EMPTY = Notice("glossary_empty", "The glossary has no terms.")
_NO_HEADER = Notice(
    "glossary_columns_ignored",
    "The glossary has no header, so its first two columns were read as the term and its translation.",
)


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]  # up to the last that has text
    width: int  # with the empty ones

    def cell(self, column: int) -> str:
        text = self.cells[column] if column < len(self.cells) else ""
        return text.removeprefix("'") if _FORMULA.match(text) else text


@dataclass
class GlossaryFile:
    terms: dict[str, str] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    languages: tuple[str | None, str | None] = (None, None)  # as far as a table names them

    def add(self, term: str, translation: str, place: str) -> None:
        """A line break in a cell only wraps it."""
        if max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
            raise _bad(f"{place} has a term or translation of over {MAX_TERM_CHARACTERS} characters.")
        if ANY.search(translation):
            raise _bad(f"{place} has a private-use character in its translation. Remove it.")
        term, translation = (regex.sub(r"\s*[\r\n]\s*", " ", text.strip()) for text in (term, translation))
        if self.terms.setdefault(term, translation) != translation:
            raise _bad(f"{place} gives “{term}” a second translation, after “{self.terms[term]}”. Keep one.")
        if len(self.terms) > MAX_TERMS:
            raise TooLargeError(f"The glossary has over {MAX_TERMS} terms. Keep those that the text needs.")


def read_glossary(
    name: str, data: bytes, source: str | None = None, target: str | None = None, encoding: str | None = None
) -> GlossaryFile:
    """The languages choose among those that the file names. Raises a WordgateError."""
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise _bad("The glossary is a workbook, a document or an archive. Save its table as CSV, in UTF-8.")
    if is_tbx(name, data):
        found, warnings = read_dictionaries(name, data, source, target, encoding)
        if len(found) > 1:
            pairs = ", ".join(f"{pair[0]} to {pair[1]}" for pair in islice(found, 30))
            raise BadInputError(f"The glossary has terms from {pairs}. Choose a target.", "missing_field", "tgt_lang")
        return GlossaryFile(next(iter(found.values()), {}), warnings)
    text, suffix = decode_file(data, encoding), name.lower().rpartition(".")[2]
    is_json = suffix == "json" or (suffix not in ("csv", "tsv") and regex.match(r'\s*\{\s*"', text))
    glossary = _read_json(text) if is_json else _read_table(text, HeaderReader(source, target))
    if not glossary.terms:
        glossary.warnings.append(_EMPTY)
    return glossary


def read_dictionaries(
    name: str, data: bytes, source: str | None, target: str | None, encoding: str | None
) -> tuple[dict[Pair, dict[str, str]], list[Notice]]:
    """For a stored glossary. A language that is not given is taken from the file. Raises a WordgateError."""
    if is_tbx(name, data):
        termbase = Termbase(data, encoding)
        found = termbase.dictionaries(source and tag_of(source), target and tag_of(target))
        return found, termbase.warnings() + ([] if found else [_EMPTY])
    glossary = read_glossary(name, data, source, target, encoding)
    source, target = source or glossary.languages[0], target or glossary.languages[1]
    if not source or not target:
        missing = "tgt_lang" if source else "src_lang"
        raise BadInputError(f"{missing} is missing, and the file does not name it.", "missing_field", missing)
    return {(tag_of(source), tag_of(target)): glossary.terms}, glossary.warnings


def write_csv(pair: Pair | None, terms: Mapping[str, str]) -> str:
    """With a byte order mark, without which Excel takes it for a local encoding."""
    writer = csv.writer(file := io.StringIO(), quoting=csv.QUOTE_ALL)
    writer.writerow([f"term ({pair[0]})", f"translation ({pair[1]})"] if pair else ["term", "translation"])
    for texts in terms.items():
        pace()
        writer.writerow(f"'{text}" if _FORMULA.match(text) else text for text in map(str.strip, texts))
    return "\ufeff" + file.getvalue()


def is_tbx(name: str, data: bytes) -> bool:
    return name.lower().endswith(".tbx") or bool(_XML.match(data[:200].replace(b"\0", b"")))


def _read_json(text: str) -> GlossaryFile:
    def pairs_of(pairs: list[tuple[str, object]]) -> tuple[tuple[str, object], ...]:
        pace()
        return tuple(pairs)  # a dict would hide a term that is given twice

    try:
        pairs = json.loads(text, object_pairs_hook=pairs_of)
    except json.JSONDecodeError as error:
        raise _bad(f"Line {error.lineno} of the glossary is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        pairs = None
    if not isinstance(pairs, tuple):
        raise _bad('A glossary in JSON must be one object of terms and their translations: {"house": "Haus"}.')
    glossary = GlossaryFile()
    for number, (term, translation) in enumerate(pairs, 1):
        pace()
        place = f"Entry {number} of the glossary"
        if not (isinstance(translation, str) and term.strip() and translation.strip()):
            raise _bad(f"{place}, {term[:40]!r}, must be a term and its translation, both as text.")
        if regex.search(r"\p{Cs}", term + translation):
            raise _bad(f"{place} holds half of a surrogate pair. Write the whole character.")
        glossary.add(term, translation, place)
    return glossary


def _read_table(text: str, headers: HeaderReader) -> GlossaryFile:
    if declared := _EXCEL_SEPARATOR.match(text):
        text, separator = text[declared.end() :], declared[1]
    elif comment := _OMEGAT_COMMENT.match(text):
        text, separator = text[comment.end() :], "\t"
    else:
        separator = max(SEPARATORS, key=lambda each: _fit(text, each))
    rows = list(islice(_rows(text, separator), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise TooLargeError(f"The glossary has over {MAX_ROWS} rows. Keep the terms that the text needs.")
    glossary, half_empty = GlossaryFile(), []
    if not rows:
        return glossary
    if by_pair := _by_named_pair(rows):
        columns, body = _choose_pair(by_pair, headers.tags, glossary.warnings)
    else:
        columns, body = _find_columns(rows, headers, separator, glossary.warnings)
    glossary.languages = columns.languages
    for row in body:
        pace()
        place = f"Line {row.line} of the glossary"
        term, translation = row.cell(columns.term), row.cell(columns.translation)
        if row.width == 1:
            raise _bad(f"{place} has only one cell. It must have a term and its translation.")
        if len(row.cells) > columns.count:
            advice = f"Put quotes round a cell that holds {separator!r}, or name every column in a header."
            raise _bad(f"{place} has more cells than the table has columns. {advice}")
        if term and translation:
            glossary.add(term, translation, place)
        else:
            half_empty.append(row.line)
    if half_empty:
        lines = first_few(half_empty, 10)
        message = f"Lines of the glossary that lack a term or its translation were left out: {lines}."
        glossary.warnings.append(Notice("glossary_rows_skipped", message))
    return glossary


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Those that have text."""
    # A tab-separated file is seldom quoted, so a quote that does not enclose a cell is a part of it.
    is_unquoted = separator == "\t" and regex.search(r'(?<![^\t\r\n])"(?:[^"]|"")*+"[^\t\r\n]', text)
    quotechar = None if is_unquoted else '"'
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, quotechar=quotechar, skipinitialspace=separator != " ", strict=True)
    line = 1
    try:
        for found in reader:
            pace()
            if "".join(found[MAX_COLUMNS:]).strip():
                raise _bad(f"Line {line} of the glossary has over {MAX_COLUMNS} columns.")
            cells = [cell.strip() for cell in found[:MAX_COLUMNS]]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield _Row(line, cells, min(len(found), MAX_COLUMNS))
            line = reader.line_num + 1
    except csv.Error:
        advice = "Close its quotes at the cell's end, and double any quote inside them."
        raise _bad(f"Line {line} of the glossary has a cell with a stray quote, or a huge one. {advice}") from None


def _fit(text: str, separator: str) -> tuple[int, int, bool]:
    """How many of the first rows the separator cuts, how evenly, and whether it is unlike a cell's own punctuation."""
    widths = []
    try:
        for row in islice(_rows(text, separator), SAMPLE_ROWS):
            widths.append(row.width)
    except BadInputError:
        widths.append(1)  # reported if this is still the best
    cut = [width for width in widths if width > 1]
    is_punctuation = separator in ",;" and f"{separator} " in text
    return len(cut), -len(set(cut)), not is_punctuation


def _by_named_pair(rows: list[_Row]) -> dict[Pair, list[_Row]] | None:
    """DeepL's glossaries have no header, and end each row with its two languages, which would pass for one."""
    tags, by_pair = FileLanguages(), defaultdict(list)
    for row in rows:
        pace()
        if len(row.cells) != 4 or not all(map(_LANGUAGE_CODE.fullmatch, row.cells[2:])):
            return None
        if not (source := tags[row.cells[2]]) or not (target := tags[row.cells[3]]):
            return None
        by_pair[source, target].append(row)
    return by_pair


def _choose_pair(
    by_pair: Mapping[Pair, list[_Row]], wanted: Sequence[str | None], warnings: list[Notice]
) -> tuple[Columns, list[_Row]]:
    """Rows of the other direction serve, turned round, only if there are no others."""

    def fits(pair: Pair) -> bool:
        return all(not asked or is_same_language(tag, asked) for tag, asked in zip(pair, wanted, strict=True))

    choices = [(pair, Columns(0, 1, 4, pair)) for pair in by_pair if fits(pair)]
    choices = choices or [(pair, Columns(1, 0, 4, pair[::-1])) for pair in by_pair if fits(pair[::-1])]
    choices = [(pair, columns) for pair, columns in choices if columns.languages[1] == wanted[1]] or choices
    if len(choices) != 1:
        pairs = ", ".join(f"{source} to {target}" for source, target in islice(by_pair, 30))
        raise _bad(f"The glossary's rows name their languages: {pairs}. Choose one of these pairs.")
    pair, columns = choices[0]
    warnings.append(_NO_HEADER)
    if others := sum(len(rows) for each, rows in by_pair.items() if each != pair):
        message = f"Rows of the glossary that are not from {pair[0]} to {pair[1]} were left out: {others} in all."
        warnings.append(Notice("glossary_rows_skipped", message))
    return columns, by_pair[pair]


def _find_columns(
    rows: list[_Row], headers: HeaderReader, separator: str, warnings: list[Notice]
) -> tuple[Columns, list[_Row]]:
    """Also gives the rows below the header."""
    # The same two notes on every row, such as the languages' names, would pass for a header.
    repeats_notes = len(rows) > 1 and len({tuple(row.cells[2:]) for row in rows}) == 1 and len(rows[0].cells) == 4
    is_first = True
    for index, row in enumerate([] if repeats_notes else rows[:SAMPLE_ROWS]):
        pace()
        if sum(map(bool, row.cells)) < 2:
            continue
        if columns := headers.read(row.cells, row.line, is_first, warnings):
            if index:
                message = f"What stands above the glossary's header, on line {row.line}, was left out."
                warnings.append(Notice("glossary_rows_skipped", message))
            return columns, rows[index + 1 :]
        is_first = False
    first = min(next(column for column, cell in enumerate(row.cells) if cell) for row in rows)
    # A spreadsheet gives every row each column. One longer row is more likely a term with a comma in it.
    # No term has a tab, though, and OmegaT writes a third cell only where there is a comment.
    may_have_notes = separator == "\t" or (len(rows) > 1 and len({row.width for row in rows}) == 1)
    if may_have_notes and any(len(row.cells) > first + 2 for row in rows):
        warnings.append(_NO_HEADER)
    return Columns(first, first + 1, MAX_COLUMNS if may_have_notes else first + 2), rows


def _bad(message: str) -> BadInputError:
    return BadInputError(message, "bad_file", "file")
