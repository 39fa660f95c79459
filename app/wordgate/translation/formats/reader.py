"""What a format's module provides: a subclass of TextReader or, for a file that is not text, of Reader."""

from abc import ABC, abstractmethod

from wordgate.core.decoding import decode_file
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.pacing import pace
from wordgate.core.settings import Settings
from wordgate.translation.documents import Document, File, FileOptions
from wordgate.translation.formats.limits import Budget
from wordgate.translation.languages.language_codes import tag_of

MOST_BYTES_PER_CHARACTER = 4
HEAD_BYTES = 1 << 16


class Reader(ABC):
    """Reads one file, and raises a WordgateError as soon as it is at fault or passes a limit.

    Reading, rendering and writing all call `pace`, as `budget` does, so they belong in the request's greenlet.
    """

    content_type_parameters = ""

    def __init__(
        self, target: str, budget: Budget, options: FileOptions | None = None, asked_source: str | None = None
    ) -> None:
        """`asked_source` is the source language, if the request names one."""
        self._target, self.budget, self.options = target, budget, options or FileOptions()
        self.asked_source = asked_source

    @property
    def language(self) -> str:
        """The target, as in `pt-BR`."""
        return tag_of(self._target)

    @property
    def locale(self) -> str:
        """The target, as in `pt_BR`."""
        return self.language.replace("-", "_")

    @staticmethod
    @abstractmethod
    def unpacked_size(data: bytes, settings: Settings) -> int:
        """The bytes that reading will have to parse. It comes before the file has room, so it must be cheap."""

    @abstractmethod
    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File: ...


class TextReader(Reader):
    """Text is written back as UTF-8, with its own line ends."""

    content_type_parameters = "; charset=utf-8"

    @abstractmethod
    def parse(self, source: str) -> File:
        """Each passage goes through `budget.add`."""

    def declared_charset(self, head: str) -> str | None:
        """For a format whose files may name their encoding."""
        return None

    @classmethod
    def read_string(cls, source: str, target: str) -> Document:
        """For a string of a request, whose length has been checked. It is streamed, so no File writes it."""
        return cls(target, Budget.fitting(source)).parse(source).document

    @staticmethod
    def unpacked_size(data: bytes, settings: Settings) -> int:
        fewest, limit = len(data) // MOST_BYTES_PER_CHARACTER - 1, settings.max_body_bytes
        if fewest > limit:
            raise TooLargeError.over(fewest, "characters or more, markup included", limit, "MAX_BODY_BYTES")
        return len(data)

    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File:
        source, limit = self.decode(data, encoding), settings.max_body_bytes
        if len(source) > limit:  # only pictures need more, and parsing takes time
            raise TooLargeError.over(len(source), "characters, markup included", limit, "MAX_BODY_BYTES")
        pace()
        return self.parse(source)

    def decode(self, data: bytes, encoding: str | None) -> str:
        """A file's own declaration counts last, since editors save as UTF-8 and leave an old one in place."""
        try:
            return decode_file(data, encoding)
        except BadInputError:
            declared = self.declared_charset(data[:HEAD_BYTES].decode("latin-1"))
            if encoding or not declared:
                raise
        pace()
        return decode_file(data, declared)
