"""markdown-it's block parser, made to pause, to count its work and to hand over each block as soon as it is read."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, SupportsIndex, cast

from markdown_it import MarkdownIt, rules_block
from markdown_it.ruler import RuleOptionsType
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.pacing import pace
from wordgate.translation.formats.html import tokens as html_tokens
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.markdown import site_blocks, tex, titles
from wordgate.translation.formats.markdown.jsx import Scanner, component_ends
from wordgate.translation.formats.markdown.parser import Dialect, make_parser
from wordgate.translation.formats.markdown.site_blocks import text_of

MAX_DEPTH = 19  # markdown-it skips whatever is nested deeper
# Its loops over one line's spaces and marks cannot pause.
LONGEST_RUN = 20_000
_LONG_RUN = re.compile(rf"(?<![-\s*_=~`#>|:])[-\s*_=~`#>|:]{{{LONGEST_RUN}}}")
# It looks at a line about 20 times. Only quotations that keep ending without a blank line make it look far more.
LOOKS_PER_LINE_OR_BLOCK = 60
_DELIMITER_ROW = re.compile(r"(?!- |-\t|.$)\|?+(?:[ \t]*+:?+-++:?+[ \t]*+(?:\||$))++[ \t]*+$")
_ITEM = re.compile(r" {0,3}(?:[-*+]|1\.) [^-*\s]")
_MAY_OPEN_VERBATIM = re.compile(r" *+(?:```|~~~|<|import|export|\{|-+8<)")
_CELL = re.compile(r"((?:[^|\\]++|\\\|?+)*+)(?:\||$)")
# MDX's imports and exports, and not a sentence about trade.
_MODULE_CODE = re.compile(
    r"""import\s*+(?:["'{*]|(?:type\s++)?(?:[{*]|[\w$]++(?:\s*+,\s*+[{*]|\s++from\s*+["'])))"""
    r"|export\s*+(?:[{*]|(?:const|let|var)\s++(?:[\w$]++\s*+[=:]|[{\[])"
    r"|(?:default\s++)?(?:(?:async\s++)?function[\s*]*+[\w$]*+\s*+\(|class\s++[\w$]++\s*+(?:\{|extends\s))"
    r"|default\s*+(?:[({\[<]|[\w$.]++\s*+(?:;|$|=>|\((?!\w+ \w))))"
)
_COMPONENT = re.compile(r"<(?!(?:Pre|Script|Style|Textarea|Samp|Kbd|Var|Svg)\b)[A-Z]++[a-z]")
_LINE_END = re.compile(r"[ \t]*+(?:\n|\Z)")
_CONTINUES_CODE = (" ", "\t", "}", ")", "]")
_BLOCKS = frozenset("inline html_block list_item_open blockquote_open hr fence code_block jsx title label".split())

# A paragraph, heading, cell, fence, title or piece of HTML or JSX; the tag that it is in; whether it is in a quotation.
OnBlock = Callable[[Token, str, bool], None]


class _LineEnds(list[int]):
    """Every one of markdown-it's loops over lines looks here, so this is where they are paced and counted."""

    looks_left = 0

    def __getitem__(self, line: SupportsIndex) -> int:  # type: ignore[override]
        self.looks_left -= 1
        if not self.looks_left & 7:
            pace()
            if self.looks_left < 0:
                raise TooLargeError("The Markdown's quotations are too tangled. Put a blank line after each.")
        return list.__getitem__(self, line)


class _State(StateBlock):
    def __init__(self, lines: list[str], env: dict[str, Any], budget: Budget, on_block: OnBlock) -> None:
        super().__init__("", _PARSER, env, [])
        self._budget, self._on_block = budget, on_block
        self._last, self._parent, self._quotes = Token("", "", 0), "", 0
        self.src, self.lineMax, start = "\n".join(lines), len(lines), 0
        self.scanner = Scanner(self.src)
        self.bMarks, self.tShift, self.sCount, self.bsCount = [], [], [], [0] * (len(lines) + 1)
        self.eMarks = self._ends = _LineEnds()
        self._ends.looks_left = LOOKS_PER_LINE_OR_BLOCK * (len(lines) + 100)
        for number, line in enumerate([*lines, ""], 1):
            pace()
            if len(line) >= LONGEST_RUN and _LONG_RUN.search(line):
                raise TooLargeError(f"The Markdown has over {LONGEST_RUN} spaces and marks in a row at line {number}.")
            indent = line[: len(line) - len(line.lstrip(" \t"))]
            self.bMarks.append(start)
            self._ends.append(start + len(line))
            self.tShift.append(len(indent))
            self.sCount.append(len(indent.expandtabs(4)))
            start = min(start + len(line) + 1, len(self.src))

    @property
    def is_mdx(self) -> bool:
        return self.env["dialect"] is Dialect.MDX

    @cached_property
    def component_ends(self) -> dict[int, int]:
        return component_ends(self.src)

    def is_code_block(self, line: int) -> bool:
        return not self.is_mdx and super().is_code_block(line)

    def push_span(self, kind: str, line: int, start: int, end: int) -> None:
        """Its place is given from the ends of its first and last lines, since containers move their starts."""
        last = line
        while self._ends[last] < end:
            last += 1
        token = self.push(kind, "", 0)
        token.map = [line, last + 1]
        token.meta = {"before_ends": (self._ends[line] - start, self._ends[last] - end)}

    def push(self, ttype: str, tag: str, nesting: Literal[-1, 0, 1]) -> Token:
        """No token is kept. The last one is complete once another is asked for."""
        last = self._last
        if last.type in ("inline", "html_block") or last.meta or (last.type == "fence" and last.info):
            self._on_block(last, self._parent, self._quotes > 0)
        if ttype in _BLOCKS:
            self.count_block()
        if nesting > 0 and self.level >= MAX_DEPTH and tag in ("li", "blockquote"):
            raise BadInputError(f"The Markdown is nested too deeply at line {self.line + 1}.", "bad_markup")
        self.level += nesting
        self._quotes += nesting if tag == "blockquote" else 0
        self._last, self._parent = Token(ttype, tag, nesting), last.tag if last.nesting > 0 else ""
        return self._last

    def count_block(self) -> None:
        self._budget.count("paragraphs, list items and cells")
        self._ends.looks_left += LOOKS_PER_LINE_OR_BLOCK


def parse_blocks(lines: list[str], env: dict[str, Any], budget: Budget, on_block: OnBlock) -> None:
    """`env` has the dialect, and gains the definitions of links."""
    budget.check_count("paragraphs, list items and cells", _fewest_blocks(lines))
    state = _State(lines, env, budget, on_block)
    _PARSER.block.tokenize(state, 0, state.lineMax)
    state.push("end", "", 0)


def _fewest_blocks(lines: list[str]) -> int:
    """Counting a list's items takes a hundredth of the time that parsing them does. Each holds another block."""
    items = 0
    for line in lines:
        pace()
        if _MAY_OPEN_VERBATIM.match(line):
            break
        items += bool(_ITEM.match(line))
    return 2 * items


def _cells(row: str) -> list[str]:
    row, cells = row.strip(), []
    for found in _CELL.finditer(row, row.startswith("|")):
        pace()
        if found[0]:
            cells.append(found[1].replace("\\|", "|").strip())
    return cells


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's own adds the cells that a short row lacks, and so makes a great many from a few bytes."""
    line = start + 1
    if line >= end or state.sCount[line] < state.blkIndent:
        return False
    delimiters = text_of(state, line)
    if not _DELIMITER_ROW.match(delimiters):
        return False
    header = text_of(state, start)
    if "|" not in header or state.is_code_block(start) or state.is_code_block(line):
        return False
    columns = len(_cells(delimiters))
    if len(_cells(header)) != columns:
        return False
    if silent:
        return True
    parent, state.parentType = state.parentType, "table"
    enders = state.md.block.ruler.getRules("blockquote")
    _push_row(state, start, columns)
    for line in range(start + 2, end + 1):
        if line == end or state.isEmpty(line) or state.sCount[line] < state.blkIndent or state.is_code_block(line):
            break
        if any(rule(state, line, end, True) for rule in enders):
            break
        _push_row(state, line, columns)
    state.parentType, state.line = parent, line
    return True


def _push_row(state: StateBlock, line: int, columns: int) -> None:
    for content in _cells(text_of(state, line))[:columns]:
        state.push("td_open", "td", 1)
        token = state.push("inline", "", 0)
        token.content, token.map = content, [line, line + 1]
        state.push("td_close", "td", -1)


def _module_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """It runs to a blank line, or past one while a bracket is open."""
    if state.level or state.sCount[start] or not _MODULE_CODE.match(text_of(state, start)[:1000]):
        return False
    depth, state.line = 0, start + 1
    for line in range(start, end):
        if text := text_of(state, line):
            if line > state.line and not state.src.startswith(_CONTINUES_CODE, state.bMarks[line]):
                break
            depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
            state.line = line + 1
        elif depth <= 0:
            break
    state.push("code_block", "", 0)
    if state.env["dialect"] is Dialect.MARKDOWN:  # Docusaurus reads .md as MDX, and only MDX has these
        state.env["dialect"] = Dialect.MDX
    return True


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote of one word looks like a link's definition."""
    position = state.bMarks[start] + state.tShift[start]
    if not state.src.startswith("[", position) or state.src.startswith("[^", position):
        return False
    if is_definition := rules_block.reference(state, start, end, silent):
        state.push("code_block", "", 0)
        if span := titles.title_of_link(state.src[position : state.eMarks[state.line - 1]]):
            first = next(line for line in range(start, state.line) if state.eMarks[line] >= position + span[0])
            cast(_State, state).push_span("link_title", first, position + span[0], position + span[1])
    return is_definition


def _component(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A site's own components need no import. Only their lines are read as MDX: the rest may be plain Markdown."""
    page, position = cast(_State, state), state.bMarks[start] + state.tShift[start]
    if page.is_mdx or not _COMPONENT.match(state.src, position) or state.is_code_block(start):
        return False
    stop, last = page.scanner.end_of(position), start
    if stop and not state.src.startswith("/>", stop - 2):
        stop = page.component_ends.get(position, 0)
    if not stop or not _LINE_END.match(state.src, stop) or stop > state.eMarks[end - 1]:
        return False
    while state.eMarks[last] < stop:
        last += 1
    state.env["dialect"] = Dialect.MDX
    state.md.block.tokenize(state, start, last + 1)
    state.push("end", "", 0)
    state.env["dialect"] = Dialect.MARKDOWN
    return True


def _html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's pattern takes memory for each attribute, so a tag with too many is refused first."""
    if not state.src.startswith("<", state.bMarks[start] + state.tShift[start]) or state.env["dialect"] is Dialect.MDX:
        return False
    if len(line := text_of(state, start)) > LONGEST_RUN:
        next(html_tokens.scan(line, False, Budget()))
    return rules_block.html_block(state, start, end, silent)


def _make_block_parser() -> MarkdownIt:
    parser = make_parser()
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.at("reference", _definition)
    parser.block.ruler.at("html_block", _html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.before("lheading", "module_code", _module_code)
    parser.block.ruler.before("lheading", "tex", tex.block)
    interrupting: RuleOptionsType = {"alt": ["paragraph", "reference", "blockquote"]}
    parser.block.ruler.before("table", "extension", site_blocks.extension, interrupting)
    parser.block.ruler.before("html_block", "jsx", site_blocks.jsx, interrupting)
    parser.block.ruler.before("jsx", "component", _component)
    parser.block.ruler.before("lheading", "mdx_paragraph", site_blocks.mdx_paragraph)
    return parser


_PARSER = _make_block_parser()  # only rules: all that a reading knows is in its state
