"""Every format. The routes, the command and the page read this list, and importing it loads no parser."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.util import resolve_name
from pathlib import PurePath
from typing import TYPE_CHECKING

from wordgate.core.errors import BadInputError

if TYPE_CHECKING:
    from wordgate.translation.formats.reader import Reader


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str  # separated by spaces
    media_type: str
    reader_path: str  # "module:Class"
    label: str | None = None  # on the page, for a format that strings may be in as well as files
    output_suffixes: Mapping[str, str] = field(default_factory=dict)  # where a translation's is not its source's
    takes_options: tuple[str, ...] = ()  # the fields of FileOptions that its reader uses; any other gets a warning

    @property
    def reader_module(self) -> str:
        return resolve_name(self.reader_path.partition(":")[0], __package__)

    @cached_property
    def reader(self) -> "type[Reader]":
        """It is imported here. A request comes through `sources.py`, which keeps that off the event loop."""
        reader: type[Reader] = getattr(import_module(self.reader_module), self.reader_path.partition(":")[2])
        return reader


_OFFICE = "application/vnd.openxmlformats-officedocument"
_DOCX = f"{_OFFICE}.wordprocessingml.document"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
_OLD_OFFICE = (".doc", ".xls", ".ppt")
_COLUMNS = ("columns",)

FORMATS = [
    Format("text", ".txt", "text/plain", ".plain:PlainReader", label="Text"),
    Format("markdown", ".md .markdown", "text/markdown", ".markdown.document:MarkdownReader", label="Markdown"),
    Format("mdx", ".mdx", "text/mdx", ".markdown.document:MdxReader"),
    Format("html", ".html .htm", "text/html", ".html.page:HtmlReader", label="HTML"),
    Format("srt", ".srt", "application/x-subrip", ".subtitles:SrtReader"),
    Format("vtt", ".vtt", "text/vtt", ".subtitles:VttReader"),
    Format("ass", ".ass .ssa", "text/x-ssa", ".substation:SubstationReader"),
    Format("po", ".po .pot", "text/x-gettext-translation", ".po.catalogue:PoReader", output_suffixes={".pot": ".po"}),
    Format("json", ".json .arb", "application/json", ".json_locale:JsonReader"),
    Format("docx", ".docx", _DOCX, ".docx.document:DocxReader"),
    Format("pptx", ".pptx", f"{_OFFICE}.presentationml.presentation", ".pptx.presentation:PptxReader"),
    Format("xlsx", ".xlsx", f"{_OFFICE}.spreadsheetml.sheet", ".xlsx.workbook:XlsxReader", takes_options=_COLUMNS),
    Format("odt", ".odt", f"{_OPEN_DOCUMENT}.text", ".odf.document:OdtReader"),
    Format("odp", ".odp", f"{_OPEN_DOCUMENT}.presentation", ".odf.document:OdpReader"),
    Format("ods", ".ods", f"{_OPEN_DOCUMENT}.spreadsheet", ".odf.document:OdsReader", takes_options=_COLUMNS),
    Format("epub", ".epub", "application/epub+zip", ".epub.book:EpubReader", takes_options=("bilingual",)),
    Format("pdf", ".pdf", _DOCX, ".pdf.document:PdfReader", output_suffixes={".pdf": ".docx"}),
    Format("csv", ".csv", "text/csv", ".delimited.table:CsvReader", takes_options=_COLUMNS),
    Format("tsv", ".tsv", "text/tab-separated-values", ".delimited.table:TsvReader", takes_options=_COLUMNS),
    Format("xliff", ".xlf .xliff .sdlxliff", "application/xliff+xml", ".app_strings.xliff:XliffReader"),
    Format("android", ".xml", "application/xml", ".app_strings.android:AndroidReader"),
    Format("resx", ".resx .resw", "application/xml", ".app_strings.resx:ResxReader"),
    Format("strings", ".strings", "text/plain", ".app_strings.apple_strings:StringsReader"),
    Format("xcstrings", ".xcstrings", "application/json", ".app_strings.xcstrings:XcstringsReader"),
    Format("yaml", ".yml .yaml", "application/yaml", ".app_strings.yaml_locale:YamlReader"),
    Format("properties", ".properties", "text/x-java-properties", ".app_strings.properties:PropertiesReader"),
]


def formats_by_suffix() -> dict[str, Format]:
    return {suffix: each for each in FORMATS for suffix in each.suffixes.split()}


def string_formats() -> dict[str, Format]:
    """Those that the field `format` may name, with its default first."""
    default, *others = (each for each in FORMATS if each.label)
    return {each.name: each for each in [default, *sorted(others, key=lambda each: each.name)]}


def format_of(name: str) -> Format:
    """Raises BadInputError."""
    suffix, formats = PurePath(name).suffix.lower(), formats_by_suffix()
    if suffix in _OLD_OFFICE:
        message = f"{suffix} is the binary format of Office 97 to 2003. Save the file as {suffix}x, and send that."
        raise BadInputError(message, "unsupported_format")
    if suffix not in formats:
        message = f"The file's name ends in {suffix[:20]!r}; it must end in one of {', '.join(formats)}."
        raise BadInputError(message, "unsupported_format")
    return formats[suffix]


def translated_suffix(name: str) -> str:
    suffix = PurePath(name).suffix
    return format_of(name).output_suffixes.get(suffix.lower(), suffix)


def translated_name(name: str, language: str) -> str:
    """`guide.md` becomes `guide.de.md`, and a file of strings is named as its platform expects."""
    from wordgate.translation.formats.naming import platform_name  # late, since it loads the tables of languages

    return platform_name(name, language) or f"{PurePath(name).stem}.{language}{translated_suffix(name)}"


def import_readers() -> list["type[Reader]"]:
    return [each.reader for each in FORMATS]
