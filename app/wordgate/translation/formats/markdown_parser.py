"""markdown-it, with GitHub's extensions, made to note the source of what it would otherwise normalize."""

from collections.abc import Callable
from functools import partial

import regex
from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from wordgate.translation.formats.html import Rules
from wordgate.translation.formats.html_tokens import tokenize

# Maths, footnotes, alerts, emoji's names, templates and wiki links, none of which CommonMark has.
_KEPT = regex.compile(
    r"\$\$[^$]{1,5000}+\$\$|\$(?![\s{])[^$\n]{1,200}+(?<!\s)\$(?!\d)|\[\^[^\s\]]{1,80}+\]:?|\[![A-Za-z]{1,20}\]"
    r"|(?<!\w):[a-z][a-z0-9_+-]{1,40}:|\{\{.{1,300}?\}\}|\{%.{1,300}?%\}|!?\[\[[^\[\]\n]{1,200}+\]\](?![(\[])"
)
LONGEST_ELEMENT = 2000


def _kept(state: StateInline, silent: bool) -> bool:
    found = _KEPT.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("kept", "", 0).meta["raw"] = found[0]
    state.pos = found.end() if found else state.pos
    return bool(found)


def _noting(rule: Callable[[StateInline, bool], bool], state: StateInline, silent: bool) -> bool:
    start, count = state.pos, len(state.tokens)
    if not rule(state, silent):
        return False
    if silent or len(state.tokens) == count:
        return True
    token = state.tokens[-1]
    if rule is rules_inline.html_inline and Rules().leaves(tag := tokenize(token.content)[1]) and tag.kind == "start":
        window = state.src[state.pos : min(state.posMax, state.pos + LONGEST_ELEMENT)]
        if closing := regex.search(rf"(?i)</{regex.escape(tag.name)}>", window):
            token.type, state.pos = "kept", state.pos + closing.end()
    elif rule is rules_inline.autolink:
        del state.tokens[-3:-1]
        token.type, token.nesting = "kept", 0
    elif rule in (rules_inline.link, rules_inline.image):
        bracket = state.src.index("[", start)
        start = state.md.helpers.parseLinkLabel(state, bracket, rule is rules_inline.link)
        token.meta["label"] = state.src[bracket + 1 : start]
    token.meta["raw"] = state.src[start : state.pos]
    return True


def _definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote of one word looks like a link's definition."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and rules_block.reference(state, start, end, silent)


def make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("text_join")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
    parser.inline.ruler.before("escape", "kept", _kept)
    parser.block.ruler.at("reference", _definition)
    for name in ("backticks", "link", "image", "autolink", "html_inline", "escape"):
        parser.inline.ruler.at(name, partial(_noting, getattr(rules_inline, name.replace("ticks", "tick"))))
    return parser
