"""What each kind of format provides for an update. All its texts have LF for line ends."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from wordgate.translation.documents import Document, File, Passage
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.reader import TextReader
from wordgate.translation.formats.registry import Format
from wordgate.translation.updating.state import Record

# The user's own files are read on their own machine.
NO_LIMIT = 1 << 40
CHANGED = "The source changed, so this edit was replaced"
GONE = "The source no longer has this as it was, so this edit was taken out"


@dataclass(frozen=True)
class Excerpt:
    """A file in the source's format, in which only what is new is left to translate."""

    text: str
    lines: Sequence[tuple[int, int]] = ()  # in order: a line of it, and the same line of the source
    columns: Sequence[int] = ()  # of a table, those that were translated before

    def source_line(self, line: int) -> int:
        before = bisect_right(self.lines, line, key=lambda pair: pair[0])
        own, in_source = self.lines[before - 1] if before else (1, 1)
        return in_source + line - own


Translate = Callable[[Excerpt], str]


@dataclass(frozen=True)
class Remark:
    """What a person must be told, with the whole of any text of theirs that is no longer in the output."""

    line: int  # of the output, before the update
    message: str
    text: str = ""


@dataclass(frozen=True)
class Merged:
    text: str
    records: list[Record]
    remarks: list[Remark] = field(default_factory=list)


class Merger(ABC):
    """For one source. Its methods raise a WordgateError."""

    # As the request has them. They choose a table's columns.
    asked_source: str | None = None
    asked_columns: Sequence[str] = ()

    def __init__(self, file_format: Format, language: str, source: str, join_lines: bool) -> None:
        reader = file_format.reader
        assert issubclass(reader, TextReader)
        self._reader, self._language = reader, language
        self._format, self._join_lines = file_format, join_lines
        self._source, self._source_file = source, self.parse(source)

    @property
    def states_language(self) -> bool:
        return bool(self._source_file.source_language)

    def parse(self, text: str) -> File:
        return self._reader(self._language, Budget(NO_LIMIT)).parse(text)

    def prose(self, text: str) -> Iterator[str]:
        return (item.text for item in self.parse(text).document if isinstance(item, Passage))

    @abstractmethod
    def record(self, translation: str) -> list[Record]:
        """For a translation of the whole source that a model has just written."""

    @abstractmethod
    def adopt(self, output: str, translate: Translate) -> Merged:
        """For an output of which nothing is known."""

    @abstractmethod
    def merge(self, output: str, records: list[Record], translate: Translate) -> Merged:
        """`records` are those of the source that the output was made from."""


def as_typed(document: Document) -> Iterator[tuple[str, Passage | None]]:
    """The pieces of a document in which nothing is translated, each with its passage if it is one."""
    for item in document:
        if isinstance(item, str):
            yield item, None
        else:
            yield item.render(item.text) if item.render else item.text, item
