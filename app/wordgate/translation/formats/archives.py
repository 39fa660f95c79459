"""The zip that an Office document, an OpenDocument or an e-book is. Nothing is unpacked in one piece."""

import codecs
import io
import posixpath
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from wordgate.core.errors import TooLargeError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Notice
from wordgate.translation.formats.bad_files import damaged, encrypted, too_many

MAX_ENTRIES = 5000
MAX_XML_BYTES = 32 << 20
# The list of entries, and that of their types. Both are read before a request is admitted.
MAX_INDEX_BYTES = 1 << 20
CHUNK_BYTES = 1 << 16
_NAMED_IN_UTF_8 = 1 << 11
SIGNED = Notice("signature_voided", "The file has a digital signature, which is not valid for its translation.")


@contextmanager
def _refusing_damage(reason: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError):
        raise damaged(reason) from None


class _Upload(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        """zipfile asks for the list of entries at once, and cannot pause while it takes that apart."""
        if size and size > MAX_INDEX_BYTES:
            raise too_many(MAX_INDEX_BYTES, "bytes in its list of parts")
        return super().read(size)


class Archive:
    """Raises a WordgateError. No more of an entry is read than its stated size, so the sizes can be trusted.

    An entry's name is in lower case, composed, and not percent-encoded.
    """

    def __init__(self, data: bytes, max_unpacked_bytes: int) -> None:
        with _refusing_damage("it is not a zip archive, as a file of its kind is, or it has been cut short"):
            self._archive = zipfile.ZipFile(_Upload(data))
        entries = self._archive.infolist()
        if len(entries) > MAX_ENTRIES:
            raise too_many(MAX_ENTRIES, "parts")
        if (size := sum(entry.file_size for entry in entries)) > max_unpacked_bytes:
            raise TooLargeError.over(size, "bytes when unpacked", max_unpacked_bytes, "MAX_UNPACKED_BYTES")
        for entry in entries:
            if not entry.flag_bits & _NAMED_IN_UTF_8:  # the zip command leaves that out
                with suppress(UnicodeError):
                    entry.filename = entry.filename.encode("cp437").decode()
        # Of two that are spelled alike, the later counts. Two that differ only in case can be copied, but not read.
        self._copied = [(_folded(name), entry) for name, entry in {each.filename: each for each in entries}.items()]
        self._entries = dict(self._copied)
        self._ambiguous = {name for name, entry in self._copied if self._entries[name] is not entry}
        if any(entry.flag_bits & 1 for entry in entries):
            raise encrypted()
        if sum(entry.compress_size for entry in entries) > len(data):
            raise damaged("its parts overlap")
        # These formats use no other method, and zipfile sets no bound on what those unpack to.
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise damaged("a part is compressed by a method that its format does not allow")

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def size_of(self, name: str) -> int:
        return self._entry(name).file_size

    def bounded_size(self, xml_names: Iterable[str]) -> int:
        """Of those parts together, which a reader may then parse."""
        if (size := sum(map(self.size_of, xml_names))) > MAX_XML_BYTES:
            raise too_many(MAX_XML_BYTES, "bytes of XML")
        return size

    def read(self, name: str) -> bytes:
        return b"".join(self._unpack(self._only_entry(name)))

    def read_xml(self, name: str) -> bytearray:
        """In UTF-8, which it then also declares."""
        xml = bytearray()
        for chunk in _as_utf_8(self._unpack(self._only_entry(name))):
            xml += chunk
        return xml

    def file_name(self, name: str) -> str:
        """As the archive spells it."""
        return self._entry(name).filename

    def verify(self) -> None:
        """Find a damaged picture before the translation, and not after."""
        for _, entry in self._copied:
            for _ in self._unpack(entry):
                pass

    def write(self, changed: Mapping[str, Iterable[bytes | bytearray]], added: Mapping[str, bytes]) -> bytes:
        """`added` is by file name."""
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            # An e-book's or an OpenDocument's type is the first entry, and is not compressed.
            if "mimetype" in changed and "mimetype" not in self:
                archive.writestr(zipfile.ZipInfo("mimetype"), b"".join(changed["mimetype"]))
            for name, entry in sorted(self._copied, key=lambda item: item[0] != "mimetype"):
                pace()
                copy = zipfile.ZipInfo(entry.filename, entry.date_time)
                if name != "mimetype" and (name in changed or entry.compress_size < 0.9 * entry.file_size):
                    copy.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(copy, "w") as file:
                    for chunk in changed[name] if name in changed else self._unpack(entry):
                        pace()
                        file.write(chunk)
            for file_name, content in added.items():
                new = zipfile.ZipInfo(file_name)
                new.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(new, "w") as file:
                    for chunk in in_chunks(content):
                        pace()
                        file.write(chunk)
        return output.getvalue()

    def _unpack(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        pace()
        with (
            _refusing_damage(f"its part {entry.filename[:100].lower()!r} cannot be unpacked"),
            self._archive.open(entry) as file,
        ):
            while chunk := file.read(CHUNK_BYTES):
                pace()
                yield chunk

    def _entry(self, name: str) -> zipfile.ZipInfo:
        if name not in self._entries:
            raise damaged(f"its part {name[:100]!r} is missing")
        return self._entries[name]

    def _only_entry(self, name: str) -> zipfile.ZipInfo:
        if name in self._ambiguous:
            raise damaged(f"it has two parts called {name[:100]!r}, whose names differ only in letter case")
        return self._entry(name)


def _folded(name: str) -> str:
    """macOS stores an accent apart from its letter, where a link has them as one."""
    return unicodedata.normalize("NFC", unquote(name).lower())


def linked_name(origin: str, link: str) -> str:
    """The entry that a relative or absolute link in the entry `origin` leads to. It may not exist."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(origin), _folded(link))).lstrip("/")


def in_chunks(content: bytes) -> Iterator[bytes]:
    return (content[start : start + CHUNK_BYTES] for start in range(0, len(content), CHUNK_BYTES))


def _as_utf_8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A part is in UTF-8 or UTF-16."""
    first = next(chunks, b"")
    if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield first
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder("utf-16")()
    with _refusing_damage("a part is not valid UTF-16"):
        head = decoder.decode(first)
        yield (head.partition("?>")[2] if head.startswith("<?xml ") else head).encode()
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
