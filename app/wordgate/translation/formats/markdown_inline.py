"""One paragraph, heading or cell of Markdown as prose with stand-ins, and its translation as Markdown again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import regex
from markdown_it.token import Token

from wordgate.translation.documents import Document
from wordgate.translation.formats.html_text import read_tag
from wordgate.translation.formats.html_tokens import tokenize
from wordgate.translation.protecting import protect
from wordgate.translation.segmenting import has_letters
from wordgate.translation.stand_ins import StandIns
from wordgate.translation.wrapping import joint

_SPECIAL = regex.compile(r"[\\`*_\[\]<~$]|&(?=#?\w+;)|!(?=[\U00100000-\U00107fff])")
# German writes "1. Mai", which would begin a list.
_BLOCK_START = regex.compile(r"(?m)^ *(?:\d{1,9}\K[.)](?= |$)|\K(?:[-+*](?= |$)|#(?=#* )|>|[-=](?=[-= ]*$)))")
_DIRECTIVE = regex.compile(":::")


class Inline:
    """`document` gains a passage for each attribute, such as alt, of any HTML in it."""

    def __init__(self, source: str, parse: Callable[[str], Sequence[Token]], document: Document) -> None:
        self._parse, self._document, self._stand_ins = parse, document, StandIns(source)
        self._breaks: list[str] = []  # as typed, for each line break in the prose
        self._as_html: dict[str, object] = {}
        tokens = parse(source)
        self._shape = _shape(tokens)
        self.prose = self._join("".join(self._read(tokens)).split("\n"))

    def write(self, translation: str) -> str:
        """The plainest way that parses to the same elements as the source."""
        escaped = _SPECIAL.sub(r"\\\g<0>", translation)
        for candidate in (translation, escaped):
            if _shape(self._parse(written := self._reveal(candidate))) == self._shape:
                return written
        # Emphasis cannot be written between some neighbours, such as a closing quote and a particle.
        self._stand_ins.originals |= self._as_html
        return self._reveal(escaped)

    def _reveal(self, translation: str) -> str:
        lines = _BLOCK_START.sub(r"\\\g<0>", translation).split("\n")
        return self._stand_ins.reveal("".join(map(str.__add__, lines, [*self._breaks, *[""] * len(lines)])))

    def _join(self, lines: list[str]) -> str:
        """A soft break between lines of prose is only wrapping. One beside a badge or a directive is layout."""
        reveal = self._stand_ins.reveal
        lines = [self._stand_ins.word(reveal(line)) if _DIRECTIVE.match(line) else line for line in lines]
        parts, typed, self._breaks = lines[:1], self._breaks, []
        for before, after, raw in zip(lines, lines[1:], typed, strict=False):
            if after.startswith(": ") or reveal(after[:1]).endswith("]:"):  # a definition, or a footnote
                raw, after = raw + reveal(after[:1]), after[1:]
            is_wrapping = raw == "\n" and has_letters(before) and (has_letters(after) or after[-1:] in (".", "!", "?"))
            self._breaks += [] if is_wrapping else [raw]
            parts += [joint(before, after) if is_wrapping else "\n", after]
        return "".join(parts)

    def _read(self, tokens: Sequence[Token]) -> Iterator[str]:
        stand_ins = self._stand_ins
        for token in tokens:
            raw = token.meta.get("raw", token.markup)
            if token.type == "text" or (token.type == "text_special" and token.content == token.markup):
                yield protect(token.content, stand_ins)
            elif token.type in ("softbreak", "hardbreak"):
                self._breaks.append("\n" if token.type == "softbreak" else "\\\n" if raw else "  \n")
                yield "\n"
            elif token.type == "html_inline":
                yield self._read_html(raw)
            elif token.type in ("link_open", "image"):
                yield stand_ins.opening("link", "[" if token.nesting else "![")
                yield from self._read(token.children or ())
            elif token.nesting and token.type != "link_close":
                yield (hidden := (stand_ins.opening if token.nesting > 0 else stand_ins.closing)(token.tag, raw))
                self._as_html[hidden] = f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>"
            elif token.type != "link_close":
                yield stand_ins.word(raw)
            if token.type in ("link_close", "image"):
                # A link whose text is its label must now name the label.
                yield stand_ins.closing("link", f"][{token.meta['label']}]" if raw in ("]", "][]") else raw)

    def _read_html(self, raw: str) -> str:
        token = tokenize(raw)[1]
        token.raw = raw
        if token.name == "br":
            self._breaks.append(raw)
            return "\n"
        tag = read_tag(token, self._document)
        hide = {"start": self._stand_ins.opening, "end": self._stand_ins.closing}.get(token.kind)
        return hide(f"<{token.name}", tag) if hide else self._stand_ins.word(tag)


def _shape(tokens: Sequence[Token]) -> Counter[str]:
    shape = Counter(token.type for token in tokens if token.type not in ("text", "text_special", "softbreak"))
    return sum((_shape(token.children) for token in tokens if token.children), shape)
