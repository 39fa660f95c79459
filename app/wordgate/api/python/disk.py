"""Read the file that a call names, and save its translation."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

from wordgate.core.atomic_write import write_atomically
from wordgate.core.errors import BadInputError

AnyPath = str | os.PathLike[str]
AnyFile = AnyPath | bytes | bytearray | memoryview | IO[bytes] | IO[str]


@dataclass(frozen=True)
class Source:
    name: PurePath
    content: bytes
    path: Path | None  # if it is on the disk

    def saver(self, language: str) -> "Saver":
        if not self.path:
            return Saver(self.name.suffix, language)
        return Saver(self.name.suffix, language, self.path.absolute(), self.path.stat().st_mode & 0o666 | 0o600)


@dataclass(frozen=True)
class Saver:
    """What saving a translation needs to know of its source."""

    source_suffix: str = ""
    language: str = ""
    source: Path | None = None
    mode: int = 0o666  # a translation is as private as its source

    def check(self, output: AnyPath) -> None:
        """Raises BadInputError."""
        path = Path(output).expanduser()
        if self.source and self.source.exists() and path.exists() and path.samefile(self.source):
            message = f"{path} is the input, and would be overwritten. Choose another output."
            raise BadInputError(message, "invalid_field", "output")
        if path.suffix.lower() == self.source_suffix.lower() == ".pdf" and not _is_folder(output):
            message = f"A PDF comes back as a Word document, so {path} must end in .docx."
            raise BadInputError(message, "invalid_field", "output")

    def save(self, output: AnyPath, filename: str, content: bytes) -> Path:
        """Raises OSError or BadInputError."""
        path = Path(output).expanduser()
        if _is_folder(output):
            path = self._place_in(path, PurePath(filename).name)
        self.check(path)
        write_atomically(path, content, self.mode & path.stat().st_mode if path.exists() else self.mode)
        return path

    def _place_in(self, folder: Path, name: str) -> Path:
        """Some files have one name in every language, and would replace each other."""
        # Late, since they load the tables of languages.
        from wordgate.translation.formats.naming import is_language_folder, language_folder
        from wordgate.translation.languages.language_codes import tag_of

        within = self.language and language_folder(self.source_suffix, tag_of(self.language))
        return folder / within / name if within and not is_language_folder(folder, within) else folder / name


def read_source(file: AnyFile, name: AnyPath | None, encoding: str | None) -> Source:
    """Raises OSError or BadInputError."""
    content: Any
    if isinstance(file, (str, os.PathLike)):
        own_name: Any = Path(file).expanduser()
        content = own_name.read_bytes()
    elif isinstance(file, (bytes, bytearray, memoryview)):
        own_name, content = None, file
    elif hasattr(file, "read"):
        own_name, content = getattr(file, "name", None), file.read()
    else:
        message = f"file must be a path, bytes or a file object, and is of type {type(file).__name__}."
        raise BadInputError(message, "invalid_field", "file")
    path = Path(own_name) if isinstance(own_name, (str, os.PathLike)) else None
    if not (known_name := name or (path and path.name)):
        raise BadInputError('Give the file\'s name, which says its format: name="notes.md".', "missing_field", "name")
    # A name that came from the disk may hold bytes that are not UTF-8.
    known_name = os.fspath(known_name).encode(errors="replace").decode()
    content = _encoded(content, encoding) if isinstance(content, str) else bytes(content)
    return Source(PurePath(known_name), content, path if path and path.is_file() else None)


def half_a_pair(field: str) -> BadInputError:
    message = f"{field} holds half a surrogate pair, which is not text. Check how it was decoded."
    return BadInputError(message, "bad_encoding", field)


def _encoded(text: str, encoding: str | None) -> bytes:
    if encoding:
        message = "A file in text mode has been decoded already. Leave out encoding, or open it as binary."
        raise BadInputError(message, "invalid_field", "encoding")
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise half_a_pair("file") from None


def _is_folder(output: AnyPath) -> bool:
    return Path(output).expanduser().is_dir() or os.fspath(output).endswith(os.sep)
