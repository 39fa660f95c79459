"""Read a file of any supported format, by its name."""

from collections.abc import Callable

from wordgate.errors import TooLargeError
from wordgate.settings import Settings
from wordgate.translation import languages
from wordgate.translation.documents import Document, File, Passage
from wordgate.translation.formats import html, po
from wordgate.translation.formats.docx import read_docx
from wordgate.translation.formats.encodings import decode
from wordgate.translation.formats.json_locale import read_json
from wordgate.translation.formats.markdown import read_markdown
from wordgate.translation.formats.packages import Package
from wordgate.translation.formats.subtitles import read_srt, read_vtt
from wordgate.translation.formats.suffixes import format_of

READERS: dict[str, Callable[[str], Document]] = {
    "text": lambda source: [Passage(source)],
    "html": html.read_html,
    "markdown": read_markdown,
    "srt": read_srt,
    "vtt": read_vtt,
}
_DECLARATIONS = {"html": html.declared_charset, "po": po.declared_charset}

MOST_BYTES_PER_CHARACTER = 4


def unpacked_size(name: str, data: bytes, settings: Settings) -> int:
    """The bytes that reading will have to parse. It is cheap, and raises a WordgateError as `read_file` would."""
    if format_of(name) == "docx":
        return Package(data, settings.max_unpacked_bytes).xml_bytes
    if (fewest := len(data) // MOST_BYTES_PER_CHARACTER - 1) > settings.max_body_bytes:
        raise TooLargeError.over(
            fewest, "characters or more, markup included", settings.max_body_bytes, "MAX_BODY_BYTES"
        )
    return len(data)


def read_file(name: str, data: bytes, encoding: str | None, target: str, settings: Settings) -> File:
    """Raises a WordgateError. Text is written back as UTF-8, with the line ends that it had."""
    kind = format_of(name)
    if kind == "docx":
        return read_docx(data, settings.max_unpacked_bytes)
    source = decode(data, encoding, _DECLARATIONS.get(kind, lambda head: None))
    if len(source) > settings.max_body_bytes:  # only pictures need more, and parsing takes time
        raise TooLargeError.over(len(source), "characters, markup included", settings.max_body_bytes, "MAX_BODY_BYTES")
    language = languages.tag_of(target)
    locale = language.replace("-", "_")
    match kind:
        case "html":
            return html.read_page(source, language)
        case "po":
            return po.read_po(source, locale)
        case "json":
            return File(read_json(source, locale))
    return File(READERS[kind](source))
