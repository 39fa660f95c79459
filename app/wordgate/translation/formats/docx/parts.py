"""Find the text in one part of a Word document, by its places in the XML. No tree is built."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.docx.settings import STRICT_NAMESPACE, WORD_NAMESPACE, Settings, Target, in_order
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.runs import Emphasis, emphasis_of
from wordgate.translation.formats.xml_elements import Edit
from wordgate.translation.formats.xml_parser import XmlParser, end_of_tag
from wordgate.translation.languages.scripts import reads_right_to_left

_NAMESPACES = frozenset({WORD_NAMESPACE, STRICT_NAMESPACE})
_BREAKS = frozenset({"tab", "br", "cr", "ptab"})
_UNSEEN = frozenset({"t", "rPr", "lastRenderedPageBreak", "softHyphen", "lang", "noProof"})
_SETTINGS_OF = {"r": "rPr", "p": "pPr", "tbl": "tblPr"}
_LINK = re.compile(rb"<(?:[\w.-]{1,100}:)?hyperlink[\s>]")
SAMPLE_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Place:
    """Of one w:t element, from its start tag to the end of its text."""

    start: int
    end: int
    run: Edit | None  # gives its run the target's language


@dataclass(frozen=True, slots=True)
class Paragraph:
    start: int
    content_start: int  # after its settings; 0 if it has nothing else
    end: int  # where its end tag begins


@dataclass(slots=True)
class Stretch:
    """Text of one formatting, which Word may have split for no visible reason."""

    is_link: bool
    emphasis: Emphasis
    places: list[Place] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Element:
    """An open run, paragraph or table, or a style's settings."""

    name: str
    prefix: str
    start: int
    depth: int
    parent_start: int
    content_start: int = 0
    settings: Settings = field(default_factory=dict)
    settings_start: int = 0  # of the element that holds them, if it has one
    settings_end: int = 0  # where that element's children end
    style: dict[str, dict[str, str]] = field(default_factory=dict)  # those settings that can be seen
    edit: Edit | None = None
    sample: str = ""  # of its text
    stretches: list[Stretch] = field(default_factory=list)
    previous: object = None  # what the last stretch's runs have in common


class PartReader:
    """`on_line` gets the stretches between a paragraph's tabs and breaks; `on_edit`, any change that is no run's.

    Paragraphs are numbered from 1, empty ones too. Those of a text box have the number of the one that holds it.
    """

    def __init__(
        self,
        xml: bytearray,
        target: Target,
        budget: Budget,
        on_line: Callable[[list[Stretch], int], None],
        on_edit: Callable[[Edit], None],
    ) -> None:
        self._xml, self._target, self._budget, self._on_line, self._on_edit = xml, target, budget, on_line, on_edit
        self._shared: dict[bytes, bytes] = {}  # most runs have the same settings
        self._emphases: dict[Emphasis, Emphasis] = {}
        self._prefixes: set[str] = set()
        self._local_names: dict[str, str] = {}
        self._starts = [0]  # of each open element
        self._open = [_Element("", "", 0, -1, 0)]
        self._paragraphs: list[_Element] = []
        self._settings_depth = 0  # of the children of an open rPr, pPr or tblPr
        self._setting, self._setting_start = "", 0
        self._texts: list[str] = []
        self._text_depth = self._pending_characters = self._paragraph_number = self._last_with_text = 0
        self.namespace = WORD_NAMESPACE
        self.paragraphs: dict[int, Paragraph] = {}  # by number: the first, and those with text
        self.comment_ids: set[str] = set()  # of comments, and of their anchors

    def read(self) -> None:
        self._parser = XmlParser(self._start, self._end)
        self._expat = self._parser.expat
        self._expat.CharacterDataHandler = self._characters
        try:
            self._parser.parse(self._xml)
        finally:
            del self._parser, self._expat

    def _note_prefixes(self, attributes: dict[str, str]) -> None:
        for name, value in attributes.items():
            keyword, _, prefix = name.partition(":")
            if keyword == "xmlns" and value in _NAMESPACES:
                self._prefixes.add(prefix)
                self.namespace = value
        self._local_names.clear()

    def _local_name(self, name: str) -> str:
        """Without its prefix, if it is Word's."""
        prefix, _, local = name.rpartition(":")
        self._local_names[name] = local if prefix in self._prefixes else f":{name}"
        return self._local_names[name]

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if attributes and not _NAMESPACES.isdisjoint(attributes.values()):
            self._note_prefixes(attributes)
        local, depth = self._local_names.get(name) or self._local_name(name), self._parser.depth
        if self._settings_depth:
            if depth == self._settings_depth:
                self._start_setting(local, attributes)
            return
        if self._text_depth or not self._prefixes:
            raise damaged()
        start, element = self._expat.CurrentByteIndex, self._open[-1]
        self._starts.append(start)
        is_child = depth == element.depth + 1
        if is_child and not element.content_start and local != "pPr":
            element.content_start = start
        if local.startswith("comment"):
            self.comment_ids.update(value for key, value in attributes.items() if key.endswith(":id"))
        if is_child and local == _SETTINGS_OF.get(element.name) and not element.edit:
            element.settings_start, self._settings_depth = start, depth + 1
        elif local in _SETTINGS_OF or (local == "rPr" and not element.name):
            self._open.append(opened := _Element(local, name.removesuffix(local), start, depth, self._starts[-2]))
            if local == "p":
                self._paragraph_number += not self._paragraphs
                self._paragraphs.append(opened)
            elif local == "rPr":
                opened.settings_start, self._settings_depth = start, depth + 1
        elif is_child and element.name == "r" and self._paragraphs:
            if local == "t":
                self._text_depth = depth
            elif local not in _UNSEEN:  # a picture, a footnote's mark or a field stays between the same words
                self._paragraphs[-1].previous = None
                if local in _BREAKS:
                    self._end_line(self._paragraphs[-1])

    def _start_setting(self, name: str, attributes: dict[str, str]) -> None:
        element, start = self._open[-1], self._expat.CurrentByteIndex
        if self._setting and self._setting != name:
            self._end_setting(element, start)
        self._setting, self._setting_start = name, start
        is_only_hint = len(attributes) == 1 and next(iter(attributes)).endswith(":hint")
        if name not in _UNSEEN and not is_only_hint:
            element.style[name] = attributes

    def _end_setting(self, element: _Element, end: int) -> None:
        element.settings[self._setting] = bytes(self._xml[self._setting_start : end])
        self._setting = ""

    def _characters(self, text: str) -> None:
        if self._text_depth == self._parser.depth:
            self._texts.append(text)
            self._pending_characters += len(text)
            self._budget.check(self._pending_characters)

    def _end(self, _: str) -> None:
        depth = self._parser.depth
        if self._settings_depth and depth >= self._settings_depth:
            return
        element, start = self._open[-1], self._starts.pop()
        if self._settings_depth:
            self._settings_depth, element.settings_end = 0, self._expat.CurrentByteIndex
            if self._setting:
                self._end_setting(element, element.settings_end)
        if depth == self._text_depth:
            self._text_depth = 0
            if self._texts and element.name == "r":
                self._end_text(element, start)
        elif depth == element.depth:
            self._end_element(self._open.pop())

    def _end_text(self, run: _Element, start: int) -> None:
        paragraph, text = self._paragraphs[-1], "".join(self._texts)
        self._texts = []
        if not run.edit:
            self._target.set_run(run.settings, run.prefix)
            run.edit = self._rewritten(run)
        if paragraph.previous != (run.parent_start, run.style):
            paragraph.stretches.append(Stretch(bool(_LINK.match(self._xml, run.parent_start)), self._emphasis(run)))
        paragraph.previous = (run.parent_start, run.style)
        paragraph.stretches[-1].places.append(Place(start, self._expat.CurrentByteIndex, run.edit))
        paragraph.stretches[-1].texts.append(text)
        paragraph.sample = (paragraph.sample + text[:SAMPLE_CHARACTERS])[:SAMPLE_CHARACTERS]

    def _emphasis(self, run: _Element) -> Emphasis:
        values = ((name, each.get(f"{run.prefix}val", "")) for name, each in run.style.items())
        emphasis = emphasis_of(values)
        return self._emphases.setdefault(emphasis, emphasis)

    def _end_line(self, paragraph: _Element) -> None:
        if stretches := paragraph.stretches:
            paragraph.stretches, self._last_with_text = [], self._paragraph_number
            self._pending_characters -= sum(len(text) for stretch in stretches for text in stretch.texts)
            self._on_line(stretches, self._paragraph_number)

    def _end_element(self, element: _Element) -> None:
        if element.name == "p":
            self._end_line(self._paragraphs.pop())
            if not self._paragraphs and self._paragraph_number in (1, self._last_with_text):
                paragraph = Paragraph(element.start, element.content_start, self._expat.CurrentByteIndex)
                self.paragraphs[self._paragraph_number] = paragraph
        if element.sample and self._open[-1].name == "tbl":
            self._open[-1].sample = element.sample
        if not (element.sample or "lang" in element.settings) or element.name == "r":
            return
        before = dict(element.settings)
        if element.name == "p":
            self._target.set_paragraph(element.settings, element.prefix, reads_right_to_left(element.sample))
        elif element.name == "tbl":
            self._target.set_table(element.settings, element.prefix)
        else:
            self._target.set_language(element.settings, element.prefix)
        if element.name != "p" or not element.sample:
            self._budget.count("tables and styles")
        if element.settings != before:
            self._on_edit(self._rewritten(element))

    def _rewritten(self, element: _Element) -> Edit:
        kind = _SETTINGS_OF.get(element.name, element.name)
        content, end_tag = in_order(kind, element.settings), f"</{element.prefix}{kind}>".encode()
        start = end_of_tag(self._xml, element.settings_start or element.start)
        if not element.settings_start:
            end, content = start, f"<{element.prefix}{kind}>".encode() + content + end_tag
        elif self._xml[start - 2 : start] == b"/>":
            start, end, content = start - 2, start, b">" + content + end_tag
        else:
            end = element.settings_end
        return Edit(start, end, self._shared.setdefault(content, content))
