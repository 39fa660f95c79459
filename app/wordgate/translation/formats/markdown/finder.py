"""Markdown: find each paragraph, heading and cell in the source. Code and links' targets are left."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from wordgate.core.errors import BadInputError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location, Notice, Passage, splice
from wordgate.translation.formats.html.blocks import Rules, mark, read_tokens
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.locations import Lines
from wordgate.translation.formats.markdown import jsx, titles, values
from wordgate.translation.formats.markdown.anchors import ANCHOR, LONGEST_HEADING, Slugs, anchors_for
from wordgate.translation.formats.markdown.blocks import parse_blocks
from wordgate.translation.formats.markdown.front_matter import front_matter_lines, prose_settings
from wordgate.translation.formats.markdown.inline import Inline, plain_text
from wordgate.translation.formats.markdown.parser import Dialect
from wordgate.translation.formats.markdown.site_blocks import ATTRIBUTES
from wordgate.translation.text.protected_spans import has_choices
from wordgate.translation.text.segmenting import has_letters

_LINE = re.compile(r"([^\r\n]*+)(\r\n?|\n|)")
# Without the syntax of sites, the indented body of a note or a tab is read as a list item's.
_FRAGMENT = re.compile(r"""(?:\]\(|\]: *+|href=["'])#([^\s)"']{1,1000}+)""")
# mkdocstrings and autorefs find these labels' targets in other pages.
_CROSS_REFERENCE = re.compile(r"\]\[([A-Za-z_][\w.-]{2,200}+)\]|\[(`?\w++\.[\w.]{1,200}+`?)\]\[\]")
_LAST_ATTRIBUTES = re.compile(rf"(?<![ \t])[ \t]++(?:{ATTRIBUTES}|\{{/\* *+#[^\s*]++ *+\*/\}}|<!-- *+#\S++ *+-->)$")
_TIGHT_ID = re.compile(r"\{#[^\s{}]++\}$")
_OWN_ID = re.compile(r"[\s{:]#[^\s}]|\bid=")
_LEAD = re.compile(r"(?:\[[ xX]\] +|\[\^[^\s\]]++\]: *|\[![A-Za-z]++\][-+]? +)?")
_MAY_NAME_DEFINITION = re.compile(r"\](?!\()")
_TAG = re.compile(r"<(/?)([A-Za-z][^\s/<>]*+)(?:[^<>]*+(?<!/)>|(?=\s))")
_ELSEWHERE = {"href": "link", "title": ""}
_HTML = Rules(keep_tag_lines=True)


@dataclass(frozen=True, slots=True)
class _Place:
    """Of a paragraph, heading or cell."""

    start: int
    end: int
    new_line: str  # and what begins each further line: indentation, and the marks of a quotation
    parent: str
    is_left: bool


@dataclass(frozen=True, slots=True)
class _Heading:
    content: str
    start: int
    typed_anchors: str


@dataclass(slots=True)
class Rendering:
    """Of a paragraph, heading or cell."""

    source: str
    inline: Inline
    place: _Place
    anchors: str = ""  # they keep the links to a heading working once its words change

    def __call__(self, translation: str) -> str:
        place = self.place
        if self.inline.is_unchanged(translation):
            return self.source[place.start : place.end]
        written = self.anchors + self.inline.write(translation, place.parent == "label").replace("\n", place.new_line)
        return written.replace("|", "\\|") if place.parent == "td" else written


class ProseFinder:
    def __init__(self, source: str, budget: Budget, dialect: Dialect) -> None:
        self._source, self._searched, self._budget = source, source.replace("\0", "\ufffd"), budget
        self._starts: list[int] = []  # of each line after the front matter
        self._ends: list[int] = []  # the same, before each line's break
        self._position, self._line_numbers = 0, Lines(source)
        self._fragments: set[str] = set()
        self._definitions: dict[str, Any] = {"dialect": dialect, "references": {}}
        self._by_dialect = {each: self._definitions | {"dialect": each} for each in Dialect}  # it changes within a page
        self._cross_references: set[str] = set()
        self._headings: list[_Heading] = []
        self._renderings: dict[int, Rendering] = {}  # of headings, by their starts
        self.slugs: dict[_Heading, list[str]] = {}
        self._unread: list[int] = []  # the lines of expressions with prose
        # HTML elements that go on past their block, and say whether to translate: where each ends, and whether not.
        self._scopes = [(len(source) + 1, False)]
        self._element_ends: dict[int, int] | None = None
        self._changes: list[tuple[int, int, Document]] = []
        self._waiting: list[Callable[[], None]] = []  # for the definitions of their links

    def read(self) -> Document:
        parse_blocks(self._lines(), self._definitions, self._budget, self._add_block)
        for label in self._cross_references:
            pace()
            self._definitions["references"].setdefault(normalizeReference(label), _ELSEWHERE)
        for add in self._waiting:
            add()
        self._add_anchors()
        return splice(self._source, sorted(self._changes, key=itemgetter(0)))

    def warnings(self) -> list[Notice]:
        lines = first_few(sorted(self._unread), 10)
        message = f"Text inside a JavaScript expression or an mdx-code-block is not translated: see line {lines}."
        return [Notice("text_in_expression", message)] if lines else []

    def _lines(self) -> list[str]:
        source, lines = self._searched, []
        self._budget.count("lines", max(source.count("\n"), source.count("\r")))
        for found in _LINE.finditer(source, source.startswith("\ufeff")):
            pace()
            self._starts.append(found.start())
            self._ends.append(found.end(1))
            if line := found[1]:
                for fragment in _FRAGMENT.finditer(line) if "#" in line else ():
                    pace()
                    self._fragments.add(unquote(fragment[1]).lower())
                for reference in _CROSS_REFERENCE.finditer(line) if "][" in line else ():
                    pace()
                    self._cross_references.add(reference[1] or reference[2])
            if found[0]:
                lines.append(line)
        skipped = front_matter_lines(lines) if lines else 0
        if skipped:
            self._add_front_matter(self._starts[skipped - 1])
        del self._starts[:skipped], self._ends[:skipped]
        return lines[skipped:]

    def _add_block(self, token: Token, parent: str, is_quoted: bool) -> None:
        if token.map and token.type == "fence":
            self._add_fence(token, self._ends[token.map[0]] - len(token.info))
            return
        if token.map and token.meta:
            self._add_span(token, *token.map)
        if not token.map or not has_letters(token.content):
            return
        spans = self._find(token.content, token.map[0], parent == "td")
        start, end = spans[0][0], spans[-1][1]
        if token.type == "html_block":
            source = self._source
            # In a quotation, marks lie between the lines.
            for start, end in spans if is_quoted else [(spans[0][0], spans[-1][1])]:
                pace()
                if not is_quoted or source.count("<", start, end) == source.count(">", start, end):
                    self._add_html(start, end)
            return
        is_left = self._scope_at(start)[1]
        new_line = self._source[spans[0][1] : spans[1][0]].lstrip(" \t") if len(spans) > 1 else "\n"
        content, is_heading = token.content, parent.startswith("h")
        lead, tail = _LEAD.match(content).end(), ""  # type: ignore[union-attr]
        if is_heading and (typed := ANCHOR.match(content)):
            lead = typed.end()
        if (is_heading or parent == "td") and content.endswith(("}", ">")):
            found = _LAST_ATTRIBUTES.search(content, lead) or (is_heading and _TIGHT_ID.search(content, lead))
            tail = found[0] if found and "|" not in found[0] else ""
        place = _Place(start + lead, end - len(tail), new_line, parent, is_left)
        if span := titles.title_among(tail):
            self._add_title(titles.attribute_title, place.end + span[0], place.end + span[1])
        text = content[lead : len(content) - len(tail)]
        if is_heading and not _OWN_ID.search(tail):
            self._headings.append(_Heading(text, place.start, content[:lead]))
        self._queue(text, place)

    def _add_fence(self, token: Token, info_start: int) -> None:
        if token.info.strip() == "mdx-code-block":  # Docusaurus renders what is in it
            if jsx.has_prose(token.content):
                self._unread.append(self._line_numbers.number_at(info_start))
        elif span := titles.title_of_fence(token.info):
            self._add_title(titles.attribute_title, info_start + span[0], info_start + span[1])

    def _add_title(self, read: Callable[[str, str, Location], Passage], start: int, end: int) -> None:
        if not self._scope_at(start)[1]:
            passage = read(self._source[start:end], self._source[start - 1], self._line_numbers.locate(start))
            self._changes.append((start, end, [self._budget.add(passage)]))

    def _queue(self, content: str, place: _Place) -> None:
        if place.is_left and "translate" not in content.lower():
            return
        definitions = self._by_dialect[self._definitions["dialect"]]
        if _MAY_NAME_DEFINITION.search(content):
            self._waiting.append(partial(self._add_inline, content, place, definitions))
        else:
            self._add_inline(content, place, definitions)

    def _find(self, content: str, first_line: int, is_cell: bool) -> list[tuple[int, int]]:
        """Where each of its lines is in the source."""
        spans, find = [], self._searched.find if is_cell else self._searched.rfind
        for number, line in enumerate(content.rstrip().split("\n"), first_line):
            pace()
            line = line.strip().replace("|", "\\|") if is_cell else line.strip()
            start = find(line, max(self._position, self._starts[number]), self._starts[number + 1])
            if start < 0:
                number = self._line_numbers.number_at(self._starts[number])
                raise BadInputError(f"The Markdown at line {number} cannot be read.", "bad_markup")
            self._position = start + len(line)
            spans.append((start, self._position))
        return spans

    def _add_inline(self, content: str, place: _Place, definitions: dict[str, Any]) -> None:
        document: Document = []
        location = self._line_numbers.locate(place.start)
        inline = Inline(content, definitions, document, self._budget, location, place.is_left)
        if inline.has_unread_prose and not place.is_left:
            self._unread.append(self._line_numbers.number_at(place.start))
        if not document and not has_letters(inline.prose) and not has_choices(content):
            return
        rendering = Rendering(self._source, inline, place)
        if place.parent.startswith("h"):
            self._renderings[place.start] = rendering
        passage = Passage(inline.prose, rendering, inline.originals, location)
        self._changes.append((place.start, place.end, [*document, self._budget.add(passage)]))

    def _add_span(self, token: Token, first: int, stop: int) -> None:
        before_first, before_last = token.meta["before_ends"]
        start, end = self._ends[first] - before_first, self._ends[stop - 1] - before_last
        self._position, text, is_left = end, self._searched[start:end], self._scope_at(start)[1]
        if token.type == "jsx":
            self._add_jsx(text, start, is_left)
        elif token.type == "link_title":
            self._add_title(titles.link_title, start, end)
        elif has_letters(text):
            start += len(text) - len(text.lstrip())
            self._queue(text.strip(), _Place(start, start + len(text.strip()), " ", token.type, is_left))

    def _add_jsx(self, text: str, start: int, is_left: bool) -> None:
        tag = jsx.as_token(text)
        if _HTML.leaves(tag) or _HTML.resumes(tag):
            is_left = not _HTML.resumes(tag)
            if tag.kind == "start" and (end := self._end_of_element(start)):
                self._scopes.append((end, is_left))
        if is_left:
            return
        if jsx.has_unread_prose(text):
            self._unread.append(self._line_numbers.number_at(start))
        for first, end, is_script in jsx.prose_strings(text):
            passage = values.jsx_string(text[first:end], is_script, self._locate(start, first))
            self._changes.append((start + first, start + end, [self._budget.add(passage)]))

    def _add_front_matter(self, end: int) -> None:
        for start, stop in prose_settings(self._searched, end):
            if passage := values.setting(self._source[start:stop], self._line_numbers.locate(start)):
                self._changes.append((start, stop, [self._budget.add(passage)]))

    def _add_anchors(self) -> None:
        """For the page's own links. The command, which knows the other pages, writes theirs into the source."""
        slugs = Slugs()
        for heading in self._headings:
            pace()
            names = self.slugs[heading] = slugs.of(plain_text(heading.content[:LONGEST_HEADING], self._definitions))
            if not self._fragments.isdisjoint(names) and (rendering := self._renderings.get(heading.start)):
                rendering.anchors = anchors_for(names, heading.typed_anchors)

    def _add_html(self, start: int, end: int) -> None:
        """A script, or an element that is not to be translated, may go on past the blank line that ends a block."""
        while start < end:
            scope_end, is_left = self._scope_at(start)
            stop = min(end, scope_end)
            tokens = mark(self._source[start:stop], _HTML, self._budget, is_left)
            for token in tokens:
                pace()
                is_open = token.stop == len(tokens) and (_HTML.leaves(token) or _HTML.resumes(token))
                if is_open and (element_end := self._end_of_element(start + token.start)) > stop:
                    self._scopes.append((element_end, token.is_left))
            self._changes.append((start, stop, read_tokens(tokens, _HTML, self._budget, partial(self._locate, start))))
            start = stop

    def _locate(self, start: int, offset: int) -> Location:
        return self._line_numbers.locate(start + offset)

    def _scope_at(self, position: int) -> tuple[int, bool]:
        while self._scopes[-1][0] <= position:
            self._scopes.pop()
        return self._scopes[-1]

    def _end_of_element(self, start: int) -> int:
        """0 if it has no end tag."""
        if self._element_ends is None:
            self._element_ends = self._pair_tags()
        return self._element_ends.get(start, 0)

    def _pair_tags(self) -> dict[int, int]:
        ends = {}
        starts: dict[str, list[int]] = defaultdict(list)
        for tag in _TAG.finditer(self._source):
            self._budget.count("marks in its paragraphs")
            if not tag[1]:
                starts[tag[2].lower()].append(tag.start())
            elif opened := starts[tag[2].lower()]:
                ends[opened.pop()] = tag.end()
        return ends
