"""What there is to translate: strings, or a file. Each has its format's reader turn it into documents."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import PureWindowsPath

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.late_imports import import_in_thread
from wordgate.core.settings import Settings
from wordgate.translation.documents import Document, FileOptions, Notice, SentenceNotice
from wordgate.translation.formats.bad_files import explaining_damage
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.reader import Reader, TextReader
from wordgate.translation.formats.registry import Format, format_of, string_formats, translated_name
from wordgate.translation.languages.language_codes import name_of
from wordgate.translation.request import TranslatedFile
from wordgate.translation.run import TranslationRun

LONGEST_NAME = 255
# Less text than this is too little to harm a worker, and is not worth a trip to the disk.
WATCHED_CHARACTERS = 4000
NO_PROSE = Notice("nothing_to_translate", "The file has no text that needs translating.")
NO_MARKS = Notice("not_marked", "Only gettext, docx and odt files can be marked, so this one has no marks.")
MARKING_FAILED = Notice("not_marked", "The document cannot take comments, as a part of it is missing or damaged.")


@dataclass(frozen=True)
class Strings:
    texts: Sequence[str]

    def check(self, settings: Settings) -> None:
        if len(self.texts) > settings.max_items:
            raise TooLargeError.over(len(self.texts), "strings", settings.max_items, "MAX_ITEMS")
        check_characters(self.texts, settings)

    def watched_content(self) -> bytes | None:
        joined = "".join(self.texts)
        return joined.encode() if len(joined) >= WATCHED_CHARACTERS else None

    def size(self, settings: Settings) -> int:
        return sum(map(len, self.texts))

    def read(self, run: TranslationRun, settings: Settings) -> None:
        run.read(self.texts, run.options.reader or _string_reader(run))


class Upload:
    """A file, in the format that its name gives. It stays in memory."""

    def __init__(self, path: str, data: bytes, encoding: str | None = None) -> None:
        name = PureWindowsPath(path).name  # which splits at either kind of slash
        self.name = "".join(character if character.isprintable() else " " for character in name[: LONGEST_NAME + 1])
        self.data, self.encoding = data, encoding

    def check(self, settings: Settings) -> None:
        if len(self.name) > LONGEST_NAME:
            raise BadInputError(f"The file's name is over {LONGEST_NAME} characters.", "invalid_field", "file")

    def watched_content(self) -> bytes:
        return self.data

    def size(self, settings: Settings) -> int:
        reader = _reader_of(format_of(self.name))
        with self._explaining_damage():
            return reader.unpacked_size(self.data, settings)

    def read(self, run: TranslationRun, settings: Settings) -> None:
        budget = Budget(settings.max_characters)
        reader = _reader_of(format_of(self.name))(run.target_tag, budget, run.options.file, run.options.source)
        with self._explaining_damage():
            self._file = reader.read(self.data, self.encoding, settings)
        run.add(self._file.document, self._file.source_language)

    def write(self, run: TranslationRun) -> TranslatedFile:
        """Once the run has given its last delta."""
        file_format, (result,) = format_of(self.name), run.results
        with run.watch():
            unmarked = self._mark(result.warnings) if run.options.mark else []
            content = self._file.write(result.text)
        unused = _unused_options(run.options.file, file_format)
        return TranslatedFile(
            name=translated_name(self.name, run.target_tag),
            content_type=file_format.media_type + file_format.reader.content_type_parameters,
            content=content,
            source=result.source,
            warnings=[*self._file.warnings, *result.warnings, *_why_untranslated(run), *unmarked, *unused],
        )

    def _explaining_damage(self) -> AbstractContextManager[None]:
        return explaining_damage(self.data, PureWindowsPath(self.name).suffix.lower())

    def _mark(self, warnings: Sequence[Notice]) -> list[Notice]:
        """Returns why it could not."""
        if not self._file.mark:
            return [NO_MARKS]
        doubts = [each for each in warnings if isinstance(each, SentenceNotice) and each.serious]
        return [] if not doubts or self._file.mark(doubts) else [MARKING_FAILED]


def check_characters(texts: Sequence[str], settings: Settings) -> int:
    """Returns how many more there is room for."""
    if (count := sum(map(len, texts))) > settings.max_characters:
        raise TooLargeError.over(count, "characters", settings.max_characters, "MAX_CHARACTERS")
    return settings.max_characters - count


def _reader_of(file_format: Format) -> type[Reader]:
    import_in_thread(file_format.reader_module)
    return file_format.reader


def _string_reader(run: TranslationRun) -> Callable[[str], Document]:
    reader = _reader_of(string_formats()[run.options.format])
    assert issubclass(reader, TextReader)
    return lambda text: reader.read_string(text, run.target_tag)


def _unused_options(options: FileOptions, file_format: Format) -> list[Notice]:
    """No error, since one command may be given a folder of several formats."""
    asked = {"columns": options.columns, "bilingual": options.bilingual}
    return [
        Notice("option_not_used", f"The option {name} does not apply to {file_format.name} files, so it was not used.")
        for name, value in asked.items()
        if value and name not in file_format.takes_options
    ]


def _why_untranslated(run: TranslationRun) -> list[Notice]:
    """A file that comes back untranslated looks like any other, so it says why."""
    (result,) = run.results
    if result.source != result.target:
        return [] if run.has_sentences else [NO_PROSE]
    if run.changes_script:
        return []
    return [Notice("same_language", f"The file is already in {name_of(result.target)}, so it was not translated.")]
