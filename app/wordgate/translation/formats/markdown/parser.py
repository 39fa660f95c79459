"""markdown-it, with GitHub's extensions, made to pause and to note the source of what it would otherwise normalize."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from types import SimpleNamespace
from typing import Any

import regex
from markdown_it import MarkdownIt, helpers, rules_inline
from markdown_it.rules_inline import StateInline

from wordgate.core.pacing import pace
from wordgate.translation.formats.markdown import critic, tex
from wordgate.translation.formats.markdown.jsx import Scanner
from wordgate.translation.formats.markdown.site_blocks import ATTRIBUTES
from wordgate.translation.formats.markdown.titles import LONGEST_TITLE

# Maths, footnotes, alerts, emoji's names, templates, wiki links and keys, none of which CommonMark has.
_KEPT = regex.compile(
    r"\$\$[^$]{1,5000}+\$\$|\$(?![\s{])[^$\n]{1,200}+(?<!\s)\$(?!\d)|\[\^[^\s\]]{1,80}+\]:?|\[![A-Za-z]{1,20}\]"
    r"|(?<!\w):[a-z][a-z0-9_+-]{1,40}:|\{\{.{1,300}?\}\}|\{%.{1,300}?%\}|!?\[\[[^\[\]\n]{1,200}+\]\](?![(\[])"
    r"""|(?<![\w+])\+\+(?:[\w-]{1,40}+|"[^"\n]{1,80}+")(?:\+(?:[\w-]{1,40}+|"[^"\n]{1,80}+")){0,8}+\+\+"""
)
_ATTRIBUTES = re.compile(ATTRIBUTES)
_MARKED = re.compile(r"(==|\^\^)(?![\s=^])[^\n]{1,500}?(?<!\s)\1")
# These two rules cannot pause, and one takes memory for each attribute. What is longer is text.
_WITHIN_BOUNDS: dict[object, re.Pattern[str]] = {
    rules_inline.autolink: re.compile(r"<[^<>\s]{1,20000}+>"),
    rules_inline.html_inline: re.compile(r"""<(?:[!?]|(?:[^\s"'<>]++|\s++|"[^"]*+"|'[^']*+'){1,20000}+>)"""),
}
_IN_DESTINATION = r"[^\0- \x7f()\\]++|\\[^ ]"
_DESTINATION_DEPTH = 8
_BARE_DESTINATION = rf"(?:{_IN_DESTINATION}|\(" * _DESTINATION_DEPTH + rf"(?:{_IN_DESTINATION})*+"
_BARE_DESTINATION += r"\))*+" * _DESTINATION_DEPTH
_DESTINATION = re.compile(rf"<(?:[^\n<>\\]++|\\.)*+>|(?!<){_BARE_DESTINATION}(?!\()")


class Dialect(Enum):
    MARKDOWN = auto()
    MDX = auto()


def _step(state: StateInline, silent: bool) -> bool:
    """It runs at every place where markup could begin."""
    state.env.get("on_step", pace)()
    return False


def _kept(state: StateInline, silent: bool) -> bool:
    found = _KEPT.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("kept", "", 0).meta["raw"] = found[0]
    state.pos = found.end() if found else state.pos
    return bool(found)


def _attributes(state: StateInline, silent: bool) -> bool:
    """A list such as `{ .md-button }` belongs to the element that it touches, and must move with it."""
    if silent or state.pending or not state.tokens or not (found := _ATTRIBUTES.match(state.src, state.pos)):
        return False
    state.push("attributes", "", 0).meta["raw"] = found[0]
    state.pos = found.end()
    return True


def _marked(state: StateInline, silent: bool) -> bool:
    """`==marked==` and `^^inserted^^`."""
    if silent or not (found := _MARKED.match(state.src, state.pos, state.posMax)):
        return False
    if found[0].count("`") % 2 or found[0].count("[") != found[0].count("]") or state.level > _DESTINATION_DEPTH:
        return False
    tag, end = "mark" if found[1] == "==" else "ins", state.posMax
    state.push(f"{tag}_open", tag, 1).markup = found[1]
    state.pos, state.posMax = found.start() + 2, found.end() - 2
    state.md.inline.tokenize(state)
    state.push(f"{tag}_close", tag, -1).markup = found[1]
    state.pos, state.posMax = found.end(), end
    return True


def _jsx(state: StateInline, silent: bool) -> bool:
    if state.env.get("dialect") is not Dialect.MDX or state.src[state.pos] not in "<{":
        return False
    if "scanner" not in vars(state):
        vars(state)["scanner"] = Scanner(state.src)
    end = vars(state)["scanner"].end_of(state.pos)
    if not 0 < end <= state.posMax:
        return False
    if not silent:
        token = state.push("html_inline" if state.src[state.pos] == "<" else "kept", "", 0)
        token.content = token.meta["raw"] = state.src[state.pos : end]
    state.pos = end
    return True


def _noting(rule: Callable[[StateInline, bool], bool], first: str, state: StateInline, silent: bool) -> bool:
    start, count = state.pos, len(state.tokens)
    if state.src[start] != first or (rule in _WITHIN_BOUNDS and not _WITHIN_BOUNDS[rule].match(state.src, start)):
        return False
    if silent and rule is rules_inline.link and helpers.parseLinkLabel(state, start) < 0:
        # The brackets around one that never closes cannot close either, and each would search again.
        state.pos = state.posMax
        return True
    if not rule(state, silent):
        return False
    if silent or len(state.tokens) == count:
        return True
    token = state.tokens[-1]
    if rule is rules_inline.autolink:
        del state.tokens[-3:-1]
        token.type, token.nesting = "kept", 0
    elif rule in (rules_inline.link, rules_inline.image):
        bracket = state.src.index("[", start)
        start = state.md.helpers.parseLinkLabel(state, bracket, rule is rules_inline.link)
        token.meta["label"] = state.src[bracket + 1 : start]
    token.meta["raw"] = state.src[start : state.pos]
    return True


def _destination(text: str, start: int, end: int) -> SimpleNamespace:
    """markdown-it's own goes a character at a time, and a picture's data may be a million of them."""
    pace()
    found = _DESTINATION.match(text, start, end)
    return SimpleNamespace(ok=bool(found and found[0]), pos=found.end() if found else 0, str="")


def _title(text: str, start: int, end: int, previous: Any = None) -> Any:
    pace()
    title = helpers.parseLinkTitle(text, start, min(end, start + LONGEST_TITLE), previous)
    title.can_continue &= end <= start + LONGEST_TITLE
    title.str = title.str[:1]  # or it would be copied again for each further line
    return title


def make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    # Nothing is rendered, so where a link leads does not matter.
    parser.validateLink, parser.normalizeLink, parser.normalizeLinkText = bool, _any_link, str  # type: ignore
    parser.helpers = SimpleNamespace(  # type: ignore[assignment]
        parseLinkLabel=helpers.parseLinkLabel, parseLinkDestination=_destination, parseLinkTitle=_title
    )
    parser.inline.ruler.after("text", "step", _step)
    parser.inline.ruler.before("escape", "kept", _kept)
    parser.inline.ruler.before("kept", "attributes", _attributes)
    parser.inline.ruler.before("kept", "jsx", _jsx)
    parser.inline.ruler.after("kept", "tex", tex.inline)
    parser.inline.ruler.after("kept", "marked", _marked)
    parser.inline.ruler.after("kept", "critic", critic.inline)
    firsts = {"backticks": "`", "link": "[", "image": "!", "autolink": "<", "html_inline": "<", "escape": "\\"}
    for name, first in firsts.items():
        parser.inline.ruler.at(name, partial(_noting, getattr(rules_inline, name.replace("ticks", "tick")), first))
    return parser


def _any_link(url: str) -> str:
    return "link"
