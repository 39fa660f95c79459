"""HTML or XML as a flat list of tokens that join up to the source again."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal

import regex

from wordgate.errors import BadInputError

VOID = frozenset("area base br col embed hr img input link meta source track wbr".split())
# An element that needs no end tag, and the start tags that end it.
_ENDED_BY = {
    "p": "p div ul ol dl table pre blockquote section article header footer h1 h2 h3 h4 h5 h6 hr form".split(),
    **dict.fromkeys(("dt", "dd"), ("dt", "dd")),
    **dict.fromkeys(("td", "th"), ("td", "th", "tr")),
    **{name: (name,) for name in ("li", "tr", "option")},
}

LONGEST_INSTRUCTION = 20_000
Kind = Literal["text", "start", "end", "void", "other"]


@dataclass(eq=False)
class Token:
    kind: Kind
    start: int
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    raw: str = ""
    parent: "Token | None" = None  # an end tag's is that of its start tag
    stop: int = 0  # for a start tag: the index after its element
    holds_prose: bool = False  # directly


def tokenize(source: str, is_xml: bool = False) -> list[Token]:
    scanner = _Scanner(source, frozenset() if is_xml else VOID)
    try:
        scanner.feed(source)
    except (AssertionError, ValueError) as error:
        raise BadInputError(f"The markup is malformed at line {scanner.getpos()[0]}: {error}.", "bad_markup") from None
    # Not close(), which takes quadratic time over tags that never end.
    if rest := scanner.rawdata:
        scanner.add("other" if regex.match(r"<[!?]|</?\w[^<>=]*=", rest) or scanner.cdata_elem else "text")
    tokens = [Token("text", 0), *scanner.tokens, Token("other", len(source))]
    for token, following in pairwise(tokens):
        token.raw = source[token.start : following.start]
    _nest(tokens, {} if is_xml else _ENDED_BY)
    return tokens


def _nest(tokens: list[Token], ended_by: Mapping[str, Collection[str]]) -> None:
    parents: list[Token] = [Token("start", 0)]
    counts: Counter[str] = Counter()

    def close(stop: int) -> str:
        element = parents.pop()
        element.stop = stop
        counts[element.name] -= 1
        return element.name

    for i, token in enumerate(tokens):
        while token.kind in ("start", "void") and token.name in ended_by.get(parents[-1].name, ()):
            close(i)
        if token.kind == "end" and counts[token.name]:
            while parents[-1].name != token.name:
                close(i)
            close(i + 1)
        token.parent = parents[-1]
        if token.kind == "start":
            token.stop = len(tokens)
            parents.append(token)
            counts[token.name] += 1
        elif token.kind == "text" and any(map(str.isalpha, regex.sub(r"&\w+;", "", token.raw))):
            parents[-1].holds_prose = True


class _Scanner(HTMLParser):
    cdata_elem: str | None

    def __init__(self, source: str, void: frozenset[str]) -> None:
        super().__init__()
        self.tokens: list[Token] = []
        self._void, self._line_starts = void, [0, *(found.end() for found in regex.finditer("\n", source))]

    def add(self, kind: Kind, name: str = "", attributes: list[tuple[str, str | None]] | None = None) -> None:
        line, column = self.getpos()
        if not (kind == "text" and self.tokens and self.tokens[-1].kind == "text"):
            values = {attribute: value or "" for attribute, value in attributes or ()}
            self.tokens.append(Token(kind, self._line_starts[line - 1] + column, name, values))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.add("void" if tag in self._void else "start", tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.add("void", tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.add("end", tag)

    def handle_data(self, data: str) -> None:
        self.add("text")

    def handle_comment(self, data: str) -> None:
        self.add("void", "!")

    def parse_pi(self, i: int) -> int:
        """PHP's and XML's run to `?>`, past any other `>`."""
        end = self.rawdata.find("?>", i, i + LONGEST_INSTRUCTION)
        end = end + 2 if end >= 0 else self.rawdata.find(">", i) + 1
        if end:
            self.add("void", "?")
        return end or -1

    def handle_decl(self, decl: str) -> None:
        self.add("other")

    def unknown_decl(self, data: str) -> None:
        self.add("other")
