"""Markdown: find each paragraph, heading and cell in the source. Code, front matter and definitions are left."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

import regex
from markdown_it.token import Token

from wordgate.errors import BadInputError
from wordgate.translation.documents import Document, Passage, splice
from wordgate.translation.formats.html import Rules, read_html
from wordgate.translation.formats.html_tokens import tokenize
from wordgate.translation.formats.markdown_inline import Inline
from wordgate.translation.formats.markdown_parser import make_parser
from wordgate.translation.segmenting import has_letters

_INLINE_PARSER, _BLOCK_PARSER = make_parser(), make_parser().disable("inline")
_LINE_END = regex.compile(r"\r\n|\r|\n")
_FRONT_MATTER = regex.compile(
    r"\ufeff?(?:---|\+\+\+)[ \t]*\r?\n(.*?)^(?:---|\+\+\+|\.\.\.)[ \t]*\r?$", regex.S | regex.M
)
_SETTING = regex.compile(r"(?m)^[\w\"'.-]++ *+[:=]")
# MkDocs indents the body of a note or a tab, which is then prose, as it would be in a list.
_ADMONITION = regex.compile(r'(?m)^( *+)(?:(?:!!!|\?\?\?\+?) \w|=== ")[^\r\n]*')
_FRAGMENT = regex.compile(r"""(?:\]\(|\]: *|href=["'])#([^\s)"']++)""")
_LEAD = regex.compile(r"(?:\[[ xX]\] +|\[\^[^\s\]]+\]: *|\[![A-Za-z]+\][-+]? +)?")
MAX_DEPTH = 19  # markdown-it skips whatever is nested deeper


def read_markdown(source: str) -> Document:
    found = _FRONT_MATTER.match(source)
    front_matter = found[0] if found and _SETTING.search(found[1]) else source[: source.startswith("\ufeff")]
    body = source[len(front_matter) :]
    return [front_matter, *splice(body, _changes(body))]


def _changes(source: str) -> Iterator[tuple[int, int, Document]]:
    references: dict[str, Any] = {}
    tokens = _BLOCK_PARSER.parse(_ADMONITION.sub(r"\1-   #", source), references)
    fragments, left_until = {unquote(each).lower() for each in _FRAGMENT.findall(source)}, 0
    starts = [0, *(found.end() for found in _LINE_END.finditer(source)), len(source)]
    searched, position, quotes = source.replace("\0", "\ufffd"), 0, 0
    for before, token in pairwise([Token("", "", 0), *tokens]):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if token.map and token.level >= MAX_DEPTH and token.nesting > 0 and token.tag in ("li", "blockquote"):
            raise BadInputError(f"The Markdown is nested too deeply at line {token.map[0] + 1}.", "bad_markup")
        if not token.map or token.type not in ("inline", "html_block") or not has_letters(token.content):
            continue
        if starts[token.map[0]] < left_until:
            continue
        is_cell, spans = before.tag in ("td", "th"), []
        for number, line in enumerate(token.content.rstrip().split("\n"), token.map[0]):
            line = line.strip().replace("|", "\\|") if is_cell else line.strip()
            find = searched.find if is_cell else searched.rfind
            start = find(line, max(position, starts[number]), starts[number + 1])
            if start < 0:
                raise BadInputError(f"The Markdown at line {number + 1} cannot be read.", "bad_markup")
            spans.append((start, position := start + len(line)))
        start, end = spans[0][0], spans[-1][1]
        # What begins each further line: indentation, and the marks of a quotation.
        new_line = source[spans[0][1] : spans[1][0]].lstrip(" \t") if spans[1:] else "\n"
        if token.type == "inline":
            lead = _LEAD.match(token.content).end()  # type: ignore[union-attr]
            raw, content = source[start + lead : end], token.content[lead:]
            slug = regex.sub(r"[^\w -]", "", content.lower()).replace(" ", "-")  # as GitHub makes it
            anchor = f'<a id="{slug}"></a>' if before.type == "heading_open" and slug in fragments else ""
            yield start + lead, end, _read_inline(raw, content, references, new_line, is_cell, anchor)
            continue
        left_until = _end_of_left_element(source, start, end)
        # In a quotation, marks lie between the lines.
        for start, end in spans if quotes else [(spans[0][0], spans[-1][1])]:
            if not quotes or source.count("<", start, end) == source.count(">", start, end):
                yield start, end, read_html(source[start:end])


def _end_of_left_element(source: str, start: int, end: int) -> int:
    """A script, or an element that is not to be translated, may go on past the blank line that ends a block."""
    tokens, depth = tokenize(source[start:end]), 0
    element = next((each for each in tokens if each.stop == len(tokens) and Rules().leaves(each)), None)
    if element:
        for tag in regex.finditer(rf"(?i)<(/?){regex.escape(element.name)}[\s>]", source, pos=start + element.start):
            if not (depth := depth + (-1 if tag[1] else 1)):
                return tag.end()
    return 0


def _read_inline(
    raw: str, content: str, references: dict[str, Any], new_line: str, is_cell: bool, anchor: str
) -> Document:
    """`anchor` keeps the links to a heading working once its words change."""

    def render(translation: str) -> str:
        if translation == inline.prose and not has_attributes:
            return raw
        written = anchor + inline.write(translation).replace("\n", new_line)
        return written.replace("|", "\\|") if is_cell else written

    document: Document = []
    inline = Inline(content, partial(_parse_inline, references), document)
    has_attributes = bool(document)
    return [*document, Passage(inline.prose, render)]


def _parse_inline(references: dict[str, Any], text: str) -> list[Token]:
    return _INLINE_PARSER.inline.parse(text, _INLINE_PARSER, references, [])
