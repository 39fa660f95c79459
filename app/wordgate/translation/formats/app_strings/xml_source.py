"""What the app strings that are XML share: a file's elements, lines and encoding, and changes to its bytes."""

import html
import re
from abc import abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal, TypeVar

from wordgate.core.errors import BadInputError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, File, Location, Notice
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.locations import Lines, short_key
from wordgate.translation.formats.reader import TextReader
from wordgate.translation.formats.xml_elements import Element, OnElement, escaped, find_elements

# The bytes from one place to another, and what replaces them.
Change = tuple[int, int, Document]

_Item = TypeVar("_Item")

_ENCODING = re.compile(rb"""<\?xml\s[^>]{0,200}?\bencoding\s{0,20}=\s{0,20}["']([\w.:-]{1,40})["']""")
_PROLOG = re.compile(rb"\s++|<\?.*?\?>|<!--.*?-->", re.S)
_SUBSET_START = re.compile(rb"""<!DOCTYPE(?:[^"'\[>]++|"[^"]*+"|'[^']*+')*+\[""")
_IN_SUBSET = re.compile(rb"""<!--.*?(?:-->|\Z)|"[^"]*+"?|'[^']*+'?|\]""", re.S)
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_PREDEFINED = "(?:amp|lt|gt|quot|apos);"
_OWN_ENTITY = re.compile(rf"&(?!{_PREDEFINED})[A-Za-z_][\w.:-]*+;".encode())
_CONTENT = re.compile(
    rf"<!\[CDATA\[(?P<cdata>.*?)\]\]>|(?P<comment><!--.*?-->|<\?.*?\?>)|(?P<reference>&(?:#\w++;|{_PREDEFINED}))"
    r"|(?P<entity>&[^;]++;)|(?P<text>[^<&]++)",
    re.S,
)
_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_TAG_NAME = re.compile(r"<[^\s/>]++")


@dataclass(frozen=True, slots=True)
class Entry:
    """One keyed string, or a list of them. Its spans are those of its elements."""

    key: str
    element: Element
    value: Element | None  # that holds its text, or its items
    parents: tuple[Element, ...]  # from the root inwards, with only their start tags


@dataclass(frozen=True, slots=True)
class Text:
    kind: Literal["text", "cdata", "comment", "entity"]
    text: str  # a comment and a file's own entity are as they are written


class XmlSource:
    """Places are offsets in `data`."""

    def __init__(self, source: str, budget: Budget) -> None:
        self.data, self.budget = source.encode(), budget
        self.new_line = "\r\n" if "\r\n" in source else "\n"
        self._lines = Lines(self.data.decode("latin-1"))
        self.code_keys: list[str] = []  # of the values that were kept because they are no prose
        self._entities: dict[str, None] = {}  # that were met in values

    def find(self, names: Container[str], on_element: OnElement, on_start: OnElement) -> None:
        """As `find_elements`."""

        def found(element: Element, around: list[Element]) -> None:
            self.budget.count("tags", 1 + sum(1 for _ in element.descendants()))
            on_element(element, around)

        def started(element: Element, around: list[Element]) -> None:
            self.budget.count("tags")
            on_start(element, around)

        if not self.data.strip():
            raise BadInputError("The file is empty.", "bad_file")
        find_elements(_without_definitions(self.data), names, found, started, "utf-8")

    def raw(self, start: int, end: int) -> str:
        return self.data[start:end].decode()

    def whole(self, element: Element) -> str:
        return self.raw(element.start, element.end)

    def inner(self, element: Element) -> str:
        return self.raw(element.content_start, element.content_end)

    def start_tag(self, element: Element) -> str:
        return self.raw(element.start, element.content_start)

    def space_before(self, element: Element) -> str:
        """From the end of the last line, if it begins one. It is ASCII, so its length is also in bytes."""
        before = self.data[max(0, element.start - 200) : element.start]
        space = before[len(before.rstrip(b" \t")) :].decode()
        return next((end for end in ("\r\n", "\n", "\r") if before.endswith((end + space).encode())), "") + space

    def locate(self, key: str, element: Element) -> Location:
        return {"key": short_key(key), "line": self._lines.number_at(element.start)}

    def content(self, element: Element) -> Iterator[Element | Text]:
        """Unlike its `children`, this tells CDATA from text and has the comments."""
        position = element.content_start
        for child in element.elements():
            yield from self._texts(position, child.start)
            yield child
            position = child.end
        yield from self._texts(position, element.content_end)

    def _texts(self, start: int, end: int) -> Iterator[Text]:
        for found in _CONTENT.finditer(self.raw(start, end).replace("\r\n", "\n").replace("\r", "\n")):
            pace()
            if found["reference"]:
                yield Text("text", _character(found[0]))
            elif found["entity"]:
                self._entities[found[0]] = None
                yield Text("entity", found[0])
            elif found["cdata"] is not None:
                yield Text("cdata", found["cdata"])
            else:
                yield Text("comment" if found["comment"] else "text", found[0])

    def setting(self, element: Element, attributes: Mapping[str, str]) -> Change:
        return element.start, element.content_start, [with_attributes(self.start_tag(element), attributes)]

    def removing(self, element: Element) -> Change:
        return element.start - len(self.space_before(element)), element.end, []

    def file(self, changes: list[Change], warnings: list[Notice], source_language: str | None = None) -> File:
        """The changes may come in any order, and do not overlap."""
        if (declared := _ENCODING.match(self.data)) and declared[1].lower() != b"utf-8":
            changes.append((*declared.span(1), ["utf-8"]))
        document: Document = []
        position = 0
        for start, end, parts in sorted(changes, key=itemgetter(0, 1)):
            pace()
            document += [self.raw(position, start), *parts]
            position = end
        document.append(self.raw(position, len(self.data)))
        message = "The text of entities that a DOCTYPE defines is not translated"
        warnings = warnings + naming("entities_not_translated", message, list(self._entities))
        return File(document, warnings=warnings + naming_code(self.code_keys), source_language=source_language)


class XmlReader(TextReader):
    def declared_charset(self, head: str) -> str | None:
        found = _ENCODING.match(head.encode("latin-1"))
        return found[1].decode() if found else None

    def parse(self, source: str) -> File:
        return self.read_xml(XmlSource(source, self.budget))

    @abstractmethod
    def read_xml(self, xml: XmlSource) -> File: ...


def requiring_root(name: str, advice: str) -> Callable[[Element, list[Element]], None]:
    def check(element: Element, around: list[Element]) -> None:
        if not around and element.name != name:
            raise BadInputError(f"The file's root is <{element.tag[:40]}>, not <{name}>. {advice}", "bad_file")

    return check


def with_attributes(start_tag: str, attributes: Mapping[str, str]) -> str:
    """Each is changed where it stands, or added after the others."""
    name = _TAG_NAME.match(start_tag)
    assert name, "expat has read it"
    missing, parts, position, end = dict(attributes), [], 0, name.end()
    while found := _ATTRIBUTE.match(start_tag, end):
        pace()
        end = found.end()
        if found[1] in missing:
            start, stop = found.span(2 if found[2] is not None else 3)
            parts += [start_tag[position:start], escaped(missing.pop(found[1]), quote=True)]
            position = stop
    added = "".join(f' {key}="{escaped(value, quote=True)}"' for key, value in missing.items())
    return "".join([*parts, start_tag[position:end], added, start_tag[end:]])


def naming(code: str, message: str, keys: list[str]) -> list[Notice]:
    """One warning for all of those keys, if there are any."""
    named = first_few([key[:60] for key in keys])
    return [Notice(code, f"{message}: {named}.")] if keys else []


def naming_code(keys: list[str]) -> list[Notice]:
    return naming("values_not_translated", "Values that look like code, a setting or a date's pattern are kept", keys)


def draining(items: list[_Item]) -> Iterator[_Item]:
    """Empties the list. Freeing a large file's elements all at once would hold up the event loop."""
    items.reverse()
    while items:
        pace()
        yield items.pop()


def _character(reference: str) -> str:
    """HTML's own rules would read &#150; as a dash."""
    if not reference.startswith("&#"):
        return html.unescape(reference)
    digits = reference[2:-1]
    return chr(int(digits[1:], 16) if digits[0] == "x" else int(digits.lstrip("0")))


def _without_definitions(data: bytes) -> bytes:
    """A DOCTYPE's own entities are never expanded. The parser gets a copy, as long, in which they are plain text."""
    position = 0
    while passed := _PROLOG.match(data, position):
        pace()
        position = passed.end()
    if not (subset := _SUBSET_START.match(data, position)):
        return data

    def plain(entity: re.Match[bytes]) -> bytes:
        pace()
        return b"_" + entity[0][1:]

    for token in _IN_SUBSET.finditer(data, subset.end()):
        pace()
        if token[0] == b"]":
            blank = data[subset.end() : token.start()].translate(_BLANKS)
            return data[: subset.end()] + blank + _OWN_ENTITY.sub(plain, data[token.start() :])
    return data
