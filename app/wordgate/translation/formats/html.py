"""HTML and XML. A block is a passage, and inline tags stay inside its sentences."""

from collections.abc import Collection
from dataclasses import dataclass

import regex

from wordgate.translation.documents import Document, File, Passage, unless_unchanged
from wordgate.translation.formats.html_text import Joined, Text, read_tag
from wordgate.translation.formats.html_tokens import Token, tokenize
from wordgate.translation.stand_ins import clear_of_words

_INLINE = frozenset(
    "abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd mark math nobr q ruby s samp small span "
    "strike strong sub sup svg time tt u var wbr".split()
)
_BLOCKS = frozenset(
    "address article aside blockquote body br button caption center dd details dialog div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 head header hr html iframe label legend li link main meta nav noscript ol "
    "optgroup option p pre rp rt script section select style summary table tbody td template textarea tfoot th thead "
    "title tr ul".split()
)
_LEFT = frozenset("script style code pre kbd samp var textarea svg math".split())
_CHARSET = regex.compile(r"""(?i)(?<=<meta\s[^<>]{0,200}charset\s?=\s?["']?|<\?xml\s[^<>]{0,200}encoding=["'])[\w-]+""")
_LANGUAGE = regex.compile(r"""(?i)(?<=<html(?:\s[^<>]{0,500})?\s(?:xml:)?lang=["']?)[\w-]+""")
_CHARACTER_DATA = regex.compile(r"<!\[CDATA\[(.*)\]\]>", regex.S)
HEAD_CHARACTERS = 4096


@dataclass(frozen=True)
class Rules:
    """Which tags do what, beyond HTML's own. Others are inline where their parent has words of its own."""

    is_xml: bool = False
    left: Collection[str] = ()
    blocks: Collection[str] = ()
    inline: Collection[str] = ()
    keep_lines: bool = False

    def leaves(self, token: Token) -> bool:
        given = token.attributes
        is_marked = given.get("translate", "").lower() == "no" or "notranslate" in given.get("class", "").split()
        return token.kind != "end" and (
            is_marked or token.name in self.left or (token.name in _LEFT and not self.is_xml)
        )

    def is_inline(self, token: Token) -> bool:
        if token.kind == "text" or token.name in self.inline:
            return True
        if token.kind == "other" or token.name in self.blocks or (token.name in _BLOCKS and not self.is_xml):
            return False
        # So a menu's links are apart, and a link in a sentence is part of it.
        parent = token.parent
        is_in_prose = parent and (parent.holds_prose or (parent.name in _INLINE and not self.is_xml))
        return bool(is_in_prose) or (token.name in _INLINE and not self.is_xml)


def read_html(source: str, rules: Rules = Rules()) -> Document:
    document: Document = []
    tokens, i = tokenize(source, rules.is_xml), 0
    run: list[Token] = []
    while i < len(tokens):
        token, i = tokens[i], i + 1
        is_inline = rules.is_inline(token)
        if rules.leaves(token):
            stop = max(i, token.stop)
            raw = "".join(each.raw for each in tokens[i - 1 : stop])
            read = token.attributes if token.name == "textarea" and "translate" not in token.attributes else {}
            token, i = Token("void", token.start, attributes=read, raw=raw), stop
        if is_inline:
            run.append(token)
        elif rules.is_xml and (data := _CHARACTER_DATA.fullmatch(token.raw)):
            _add_run(document, run, rules)
            run = []
            document += ["<![CDATA[", Passage(data[1], lambda text: text.replace("]]>", "]] >")), "]]>"]
        else:
            _add_run(document, run, rules)
            run, tag = [], read_tag(token, document)
            document.append(unless_unchanged("", tag, str) if tag.parts[1:] else token.raw)
    _add_run(document, run, rules)
    return document


def _add_run(document: Document, run: list[Token], rules: Rules) -> None:
    raw = "".join(token.raw for token in run)
    if not raw.strip():
        document.append(raw)
        return
    text, prose, original = Text(raw), [], Joined([])
    before, after = regex.match(r"[ \t\r\n]*", raw)[0], regex.match(r"(?r)[ \t\r\n]*", raw)[0]  # type: ignore[index]
    run = [token for token in run if token.raw]
    run[0].raw = run[0].raw.removeprefix(before)
    run[-1].raw = run[-1].raw.removesuffix(after)
    document.append(before)
    for token in run:
        original.parts.append(tag := read_tag(token, document))
        if token.kind == "text":
            prose.append(text.read(token.raw, rules.keep_lines))
        elif token.kind == "start" or token.name in ("!", "img", "wbr"):  # which are no words of the sentence
            prose.append(text.stand_ins.opening(token.name, tag))
        else:
            prose.append(text.stand_ins.closing(token.name, tag) if token.kind == "end" else text.stand_ins.word(tag))
    document += [unless_unchanged(clear_of_words("".join(prose)), original, text.write), after]


def declared_charset(head: str) -> str | None:
    found = _CHARSET.search(head, 0, HEAD_CHARACTERS)
    return found[0] if found else None


def read_page(source: str, language: str) -> File:
    """What the page says of its own encoding and language is kept true."""

    def write(page: str) -> bytes:
        head, rest = page[:HEAD_CHARACTERS], page[HEAD_CHARACTERS:]
        if page != source:
            head = _LANGUAGE.sub(language, head)
        if page != source or not page.isascii():
            head = _CHARSET.sub(lambda found: found[0] if found[0].lower() == "utf-8" else "utf-8", head)
        return (head + rest).encode()

    return File(read_html(source), write)
