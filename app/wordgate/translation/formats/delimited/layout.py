"""Which of a table's cells are translated, and where each translation goes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from wordgate.core.pacing import pace
from wordgate.translation.formats.columns import HEAD_ROWS, find_header, is_wanted, unknown_column
from wordgate.translation.formats.delimited.dialect import Dialect, Field
from wordgate.translation.formats.delimited.language_columns import LanguageColumns
from wordgate.translation.formats.delimited.prose_columns import ProseColumns


class Move(NamedTuple):
    origin: Field
    place: Field  # the same, or an empty one in the target's column
    is_prose: bool  # anything else is copied
    padding: int = 0  # the separators that a short row lacks before that place


class Layout:
    """`names` is the option `columns`. Raises a WordgateError."""

    def __init__(self, text: str, separator: str, names: Sequence[str], source: str | None, target: str) -> None:
        self._text, self._names, self.dialect = text, names, Dialect.of(text, separator)
        head = list(islice(self.dialect.rows(text), HEAD_ROWS))
        self.header = find_header([{field.column: field.text for field in row} for row in head], names)
        self.head = head[: 0 if self.header.index is None else self.header.index + 1]  # with any title
        columns = ProseColumns()
        for row in islice(self.dialect.rows(text), len(self.head), None):
            for field in row:
                pace()
                columns.add(field.column, field.text)
        self.filled = set(columns.filled)
        languages = LanguageColumns(self.header.headings, source, target)
        chosen = self._named() if names else columns.choose(self.header.headings)
        # Under `en`, labels such as OK are text too.
        originals = chosen if names else chosen | (self.filled & languages.headed_by_language())
        # From an original's column to the target's. One that a request names is translated where it stands.
        pairs = languages.targets_of(originals)
        self.targets = {origin: place for origin, place in pairs.items() if not (names and place in chosen)}
        if not self.targets and (lone := languages.lone_target()):
            takes_prose = lone not in chosen if names else lone in chosen or lone not in self.filled
            if takes_prose and len(others := chosen - {lone}) == 1:
                self.targets = {others.pop(): lone}
        self.translations = set() if names or self.targets else languages.translations_among(chosen)
        self.chosen = set(self.targets) if self.targets and not names else chosen - self.translations

    def moves(self) -> Iterator[Move]:
        """In the order of their places."""
        origins = {place: origin for origin, place in self.targets.items()}
        for row in islice(self.dialect.rows(self._text, origins), len(self.head), None):
            fields, last, moves = {field.column: field for field in row}, row[-1], []
            for origin in row:
                pace()
                if not origin.text or origin.column not in self.chosen:
                    continue
                column = self.targets.get(origin.column)
                is_prose = not origin.text.startswith("=") and is_wanted(origin.text, bool(self._names or column))
                if not column:
                    moves += [Move(origin, origin, True)] if is_prose else []
                elif column not in fields:
                    moves.append(Move(origin, Field(column, last.end, last.end, ""), is_prose))
                elif not fields[column].text:
                    moves.append(Move(origin, fields[column], is_prose))
            width = last.column
            for move in sorted(moves, key=lambda move: move.place.column):
                yield move._replace(padding=max(0, move.place.column - width))
                width = max(width, move.place.column)

    def _named(self) -> set[int]:
        width, chosen = max([0, *self.header.headings, *self.filled]), set()
        for name in self._names:
            if not (found := self.header.columns_named(name, width)):
                raise unknown_column(name, f"The file has these: {self.header.listing(range(1, width + 1)) or 'none'}.")
            chosen.update(found)
        return chosen
