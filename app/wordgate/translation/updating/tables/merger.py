"""Update a CSV or TSV file, by cell. Its rows, columns and separator follow the source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from wordgate.core.errors import BadInputError
from wordgate.translation.formats.cells import is_prose
from wordgate.translation.formats.columns import HEAD_ROWS, find_header, is_wanted
from wordgate.translation.formats.delimited.layout import Layout
from wordgate.translation.formats.delimited.table import Writer
from wordgate.translation.languages.language_codes import tag_of
from wordgate.translation.updating.digests import digest
from wordgate.translation.updating.merging import Excerpt, Merged, Merger, Translate
from wordgate.translation.updating.state import Record
from wordgate.translation.updating.tables.revision import FIRST_IN_ROW, LATER_IN_ROW, Revision
from wordgate.translation.updating.tables.table import Position, Table


class Tables(Merger):
    """A record is a cell's. Its `place` says if it begins a row, and its `length` is its column's number."""

    def prose(self, text: str) -> Iterator[str]:
        """A request may name any column."""
        table = self._read(text)
        rows = table.rows[_header_rows(table) :]
        return (field.text for row in rows for field in row.values() if is_wanted(field.text, True))

    def record(self, translation: str) -> list[Record]:
        written = self._counterpart(translation)
        return [self._record(position, written) for position in self._table.cells]

    def adopt(self, output: str, translate: Translate) -> Merged:
        revision = Revision(self._table, self.record(self._table.text), self._read(output))
        revision.adopt()
        merged = self._finish(revision, translate)
        is_complete = self._read(merged.text).digests == revision.output.digests
        return replace(merged, text=output) if is_complete else merged

    def merge(self, output: str, records: list[Record], translate: Translate) -> Merged:
        revision = Revision(self._table, records, self._read(output))
        revision.match()
        return self._finish(revision, translate)

    def _finish(self, revision: Revision, translate: Translate) -> Merged:
        is_done = len(revision.kept) == len(self._table.cells)
        fresh = self._table if is_done else self._counterpart(translate(self._excerpt(revision)))
        records = []
        for position in self._table.cells:
            record = self._record(position, fresh)
            if kept := revision.kept.get(position):
                record = replace(record, output=kept[0].output, is_adopted=kept[0].is_adopted)
            records.append(record)
        text = revision.write(fresh)
        return Merged(text, records, sorted(revision.remarks(), key=attrgetter("line")))

    def _excerpt(self, revision: Revision) -> Excerpt:
        """A cell that is done becomes a dash, so that the table keeps its shape and its lines."""
        if self._layout.targets:
            return self._excerpt_to_fill(revision)
        table, kept, rows, header_rows = self._table, revision.kept, [], _header_rows(self._table)
        translated = {column for (_, column), (record, _) in kept.items() if record.output != record.source}
        for index, row in enumerate(table.rows):
            typed = {column: table.typed(field, table.separator) for column, field in row.items()}
            done = {column: kept[index, column][0] for column in row if (index, column) in kept}
            # A request may name headings that do not look like any.
            is_header = index < header_rows or (not index and all(each.source == each.output for each in done.values()))
            for column in () if is_header else translated.intersection(done):
                breaks, filler = "\n" * typed[column].count("\n"), "-" if index else "0"  # which is no heading
                typed[column] = f'"{filler}{breaks}"' if breaks else filler
            rows.append([table.row_with(index, typed)])
        prose = [each for each, field in table.cells.items() if each[0] >= header_rows and is_prose(field.text)]
        # A column's first prose is for the reader to judge.
        is_settled = {column for _, column in prose} <= translated | {each[1] for each in prose if each in kept}
        return Excerpt(table.with_rows(rows), columns=sorted(translated) if is_settled else ())

    def _excerpt_to_fill(self, revision: Revision) -> Excerpt:
        """The originals stay, and only those of the target's cells are empty that have yet to be translated."""
        table, layout, rows = self._read(self._source), self._layout, []
        places, in_place = set(layout.targets.values()), layout.chosen - layout.targets.keys()
        for index, row in enumerate(table.rows):
            typed = {column: table.typed(field, table.separator) for column, field in row.items()}
            for column, field in self._table.rows[index].items() if index >= len(layout.head) else ():
                if (index, column) in revision.kept and (column in places or column in in_place):
                    breaks = "\n" * typed.get(column, "").count("\n")
                    typed[column] = f'"-{breaks}"' if breaks else "-"
                elif column not in row and not is_wanted(field.text, True):  # there may be nothing else to send
                    typed[column] = self._table.typed(field, table.separator)
            rows.append([table.row_with(index, typed)])
        return Excerpt(table.with_rows(rows), columns=sorted(layout.chosen))

    def _record(self, position: Position, written: Table) -> Record:
        row, column = position
        source = self._table.digests[row]
        place = FIRST_IN_ROW if column == next(iter(source)) else LATER_IN_ROW
        return Record(place, column, source[column], output=written.digests[row][column])

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self._source, self._separator, self.asked_columns, self.asked_source, tag_of(self._language))

    @cached_property
    def _table(self) -> Table:
        """An empty cell in the target's column has a copy of its original, so that it changes when that does."""
        original = self._read(self._source)
        if not self._layout.targets:
            return original
        writer = Writer(self._source, self._layout.dialect)
        for move in self._layout.moves():
            writer.add(move)
        table = self._read(writer.write().decode())
        for row, column in table.cells.keys() - original.cells.keys():  # or the two columns could not be told apart
            table.digests[row][column] = digest(f"from {table.digests[row][column]}")
        return table

    @property
    def _separator(self) -> str:
        return "\t" if self._format.name == "tsv" else ","

    def _read(self, text: str) -> Table:
        return Table(text, self._separator)

    def _counterpart(self, translation: str) -> Table:
        table = self._read(translation)
        if table.cells.keys() != self._table.cells.keys():
            raise BadInputError("The cells of the new translation could not be paired with the source's.")
        return table


def _header_rows(table: Table) -> int:
    header = find_header([{column: field.text for column, field in row.items()} for row in table.rows[:HEAD_ROWS]])
    return 0 if header.index is None else header.index + 1
