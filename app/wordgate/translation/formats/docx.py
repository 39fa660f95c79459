"""Word documents. A paragraph is a passage, and each stretch of one formatting keeps its own words."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import docx
import regex
from docx.opc.exceptions import OpcError
from docx.opc.oxml import serialize_part_xml
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from wordgate.errors import BadInputError, TooLargeError
from wordgate.translation.documents import Document, File, Passage, unless_unchanged
from wordgate.translation.protecting import find_protected, protect
from wordgate.translation.stand_ins import StandIns, clear_of_words

MAX_ENTRIES = 5000
# Parsed, XML takes about ten times its size.
MAX_XML_BYTES = 32 << 20
_STORIES = regex.compile(r"wordprocessingml\.(?:document\.main|header|footer|footnotes|endnotes|comments)\+xml")
_BREAKS = frozenset(map(qn, ("w:tab", "w:br", "w:cr", "w:ptab")))
_UNSEEN = frozenset(map(qn, ("w:t", "w:rPr", "w:lastRenderedPageBreak", "w:softHyphen", "w:lang", "w:noProof")))
_NOT_XML = regex.compile(r"[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]")


def read_docx(data: bytes, max_unpacked_bytes: int) -> File:
    try:
        _check_size(data, max_unpacked_bytes)
        package = docx.Document(io.BytesIO(data))
        parts: list[Any] = [part for part in package.part.package.iter_parts() if _STORIES.search(part.content_type)]
        # python-docx leaves footnotes and endnotes unparsed.
        roots = [part.element if hasattr(part, "element") else parse_xml(part.blob) for part in parts]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OpcError,
        etree.LxmlError,
        LookupError,
        ValueError,
        RuntimeError,
        AttributeError,
        TypeError,
    ):
        message = "The file is not a Word document: it is damaged, has a password, or is in the older .doc format."
        raise BadInputError(message, "bad_file") from None
    document: Document = [
        _passage(stretches) for root in roots for paragraph in root.iter(qn("w:p")) for stretches in _lines(paragraph)
    ]

    def write(_: str) -> bytes:
        for part, root in zip(parts, roots, strict=True):
            if not hasattr(part, "element"):
                part._blob = serialize_part_xml(root)
        package.save(output := io.BytesIO())
        return output.getvalue()

    return File(document, write)


def _check_size(data: bytes, max_bytes: int) -> None:
    """zipfile reads no more of an entry than its stated size."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
    if (size := sum(entry.file_size for entry in entries)) > max_bytes:
        raise TooLargeError.over(size, "bytes when unpacked", max_bytes, "MAX_UNPACKED_BYTES")
    xml_bytes = sum(entry.file_size for entry in entries if entry.filename.endswith((".xml", ".rels")))
    if len(entries) > MAX_ENTRIES or xml_bytes > MAX_XML_BYTES:
        raise TooLargeError(f"The document has over {MAX_ENTRIES} parts or {MAX_XML_BYTES} bytes of XML. Split it.")


def _lines(paragraph: Any) -> Iterator[list[list[Any]]]:
    """Between tabs and breaks: the text elements, grouped where Word split them for no visible reason."""
    stretches: list[list[Any]] = []
    previous = None
    for run in paragraph.iter(qn("w:r")):
        if next(run.iterancestors(qn("w:p"))) is not paragraph:  # in a text box
            continue
        style = [(each.tag, each.items()) for each in run.iterfind(f"{qn('w:rPr')}/*") if _is_seen(each)]
        for child in run:
            if child.tag == qn("w:t") and child.text:
                if previous != (previous := (run.getparent(), style)):
                    stretches.append([])
                stretches[-1].append(child)
            elif child.tag not in _UNSEEN:  # a picture, a footnote's mark or a field stays between the same words
                previous = None
                if child.tag in _BREAKS and stretches:
                    yield stretches
                    stretches = []
    if stretches:
        yield stretches


def _is_seen(setting: Any) -> bool:
    return bool(setting.tag not in _UNSEEN and setting.keys() != [qn("w:hint")])


def _passage(stretches: list[list[Any]]) -> Passage:
    texts = ["".join(element.text for element in stretch) for stretch in stretches]
    whole, stand_ins, prose = "".join(texts), StandIns("".join(texts)), []
    # Word may change formatting in the middle of a placeholder, which then takes that of its beginning.
    ends = {i: end for start, end, _ in find_protected(whole) for i in range(start + 1, end)}
    texts = [whole[a:b] for a, b in pairwise([0, *(ends.get(i, i) for i in accumulate(map(len, texts)))])]
    for i, text in enumerate(texts):
        if i:  # tags without partners keep their order
            begins_word = texts[i - 1][-1:].isspace() and not text[:1].isspace()
            prose.append((stand_ins.opening if begins_word else stand_ins.closing)(str(i), "\0"))
        prose.append(protect(text, stand_ins))
    return unless_unchanged(clear_of_words("".join(prose)), "", partial(_fill, stretches, stand_ins))


def _fill(stretches: list[list[Any]], stand_ins: StandIns, translation: str) -> str:
    texts = stand_ins.reveal(_NOT_XML.sub(" ", translation)).split("\0")
    for (first, *rest), text in zip(stretches, texts, strict=True):
        first.text = text
        first.set(qn("xml:space"), "preserve")
        for element in rest:
            element.getparent().remove(element)
    return ""
