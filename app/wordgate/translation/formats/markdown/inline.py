"""One paragraph, heading or cell of Markdown as prose with placeholders, and its translation as Markdown again."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import regex
from markdown_it.token import Token

from wordgate.core.errors import TooLargeError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location, Passage
from wordgate.translation.formats.html import tokens as html_tokens
from wordgate.translation.formats.html.blocks import Rules, hide_between_spaces
from wordgate.translation.formats.html.text import Joined, read_tag
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.markdown import jsx, titles
from wordgate.translation.formats.markdown.parser import Dialect, make_parser
from wordgate.translation.formats.markdown.values import jsx_string
from wordgate.translation.text.placeholders import Placeholders
from wordgate.translation.text.protected_spans import has_choices, protect
from wordgate.translation.text.segmenting import has_letters
from wordgate.translation.text.wrapping import joint

_PARSER = make_parser()  # only rules: all that a reading knows is in its state
_SPECIAL = regex.compile(r"[\\`*_\[\]<~$]|&(?=#?\w++;)|!(?=[\U00100000-\U00107fff])")
# German writes "1. Mai", which would begin a list.
_BLOCK_START = regex.compile(r"(?m)^ *+(?:\d{1,9}\K[.)](?= |$)|\K(?:[-+*](?= |$)|#(?=#*+ )|>|[-=](?=[-= ]*+$)))")
# MkDocs knows no backslash before most of these, so they are written as entities.
_EXTENSION_START = regex.compile(r"(?m)^ *+\K(?:!(?=!!)|\?(?=\?\?)|=(?===)|:(?=::| )|/(?=//)|-(?=-*+8<))")
_MODULE_START = regex.compile(r"^(?:i(?=mport )|e(?=xport ))")
_BRACE, _BRACKET = regex.compile("[{}]"), regex.compile(r"[\[\]]")
_ENDS_BLOCK = regex.compile(r"</(?:summary|figcaption|p|div|h[1-6]|li|dt|dd)>")
_DIRECTIVE = regex.compile(":::")
_MAY_BE_MARKUP = re.compile(r"[\n\\`*_~\[<&${}:+=^]")
# markdown-it pairs up a paragraph's marks in passes that cannot pause.
_MARKS = "\n\\`*_~[<&"
MOST_MARKS = 20_000
_RULES = Rules()


class Inline:
    """`document` gains a passage for what is no part of a sentence: a link's title, a comment, an attribute.

    `is_left` says that it lies in an element that is not translated.
    """

    def __init__(
        self,
        source: str,
        definitions: dict[str, Any],
        document: Document,
        budget: Budget,
        location: Location,
        is_left: bool,
    ) -> None:
        if _has_too_many_marks(source):
            raise TooLargeError(f"A paragraph has over {MOST_MARKS} lines and marks. Part it with blank lines.")
        self._definitions, self._document, self._budget = definitions, document, budget
        self._is_mdx = definitions["dialect"] is Dialect.MDX
        self._placeholders, self._location = Placeholders(source), location
        self.originals = self._placeholders.originals
        self._breaks: list[str] = []  # as typed, for each line break in the prose
        self._as_html: dict[str, object] = {}
        self._tags_with_prose: list[tuple[object, str]] = []  # and each as it was typed
        tokens = _parse(source, {**definitions, "on_step": partial(budget.count, "marks in its paragraphs")})
        self._shape = _shape(tokens)
        self.has_unread_prose = self._is_mdx and any(
            jsx.has_unread_prose(each.content) for each in tokens if each.type in ("kept", "html_inline")
        )
        self.prose = self._join("".join(self._read(tokens, is_left)).split("\n"))

    def is_unchanged(self, translation: str) -> bool:
        return translation == self.prose and all(str(tag) == raw for tag, raw in self._tags_with_prose)

    def write(self, translation: str, is_in_brackets: bool = False) -> str:
        """The plainest way that parses to the same elements as the source."""
        is_unsafe = (self._is_mdx and ("<" in translation or "\\" in translation)) or (
            is_in_brackets and _BRACKET.search(translation)
        )
        if not is_unsafe and self._has_same_shape(written := self._reveal(translation)):
            return written
        escaped = _SPECIAL.sub(_escaped, translation)
        if self._has_same_shape(written := self._reveal(escaped)):
            return written
        # Emphasis cannot be written between some neighbours, such as a closing quote and a particle.
        self._placeholders.originals |= self._as_html
        return self._reveal(escaped)

    def _has_same_shape(self, written: str) -> bool:
        return not _has_too_many_marks(written) and _shape(_parse(written, self._definitions)) == self._shape

    def _reveal(self, translation: str) -> str:
        if not has_choices(translation):  # whose braces are ICU's, and have been checked
            translation = _BRACE.sub(_escaped, translation)
        translation = _EXTENSION_START.sub(_as_entity, translation)
        if self._is_mdx:
            translation = _MODULE_START.sub(_as_entity, translation)
        lines = _BLOCK_START.sub(_escaped, translation).split("\n")
        breaks = chain(self._breaks, repeat(""))
        return self._placeholders.reveal("".join(line + end for line, end in zip(lines, breaks, strict=False)))

    def _join(self, lines: list[str]) -> str:
        """A soft break between lines of prose is only wrapping. One beside a badge or a directive is layout."""
        reveal = self._placeholders.reveal
        lines = [self._placeholders.word(reveal(line)) if _DIRECTIVE.match(line) else line for line in lines]
        parts, typed, self._breaks = lines[:1], self._breaks, []
        for before, after, raw in zip(lines, lines[1:], typed, strict=False):
            pace()
            if after.startswith(": ") or reveal(after[:1]).endswith("]:"):  # a definition, or a footnote
                raw, after = raw + reveal(after[:1]), after[1:]
            is_wrapping = raw == "\n" and has_letters(before) and (has_letters(after) or after[-1:] in (".", "!", "?"))
            is_wrapping = is_wrapping and not _ENDS_BLOCK.fullmatch(reveal(before[-1:]))
            self._breaks += [] if is_wrapping else [raw]
            parts += [joint(before, after) if is_wrapping else "\n", after]
        return "".join(parts)

    def _read(self, tokens: Sequence[Token], is_left: bool) -> Iterator[str]:
        """An element that is left is one word, unless a part of it asks to be translated."""
        tags, ends, next_exception = _html_in(tokens, self._budget, self._is_mdx)
        scopes, i, characters = [(len(tokens), is_left)], 0, 0  # where each ends, and whether it is left
        while i < len(tokens):
            pace()
            while scopes[-1][0] < i:
                scopes.pop()
            token, tag, is_left, end = tokens[i], tags.get(i), scopes[-1][1], ends.get(i)
            if tag and _RULES.resumes(tag):
                is_left = False
            elif tag and _RULES.leaves(tag):
                is_left = True
            if end and is_left and next_exception[i] > end and token.level == tokens[end].level:
                yield self._placeholders.word("".join(map(_as_typed, tokens[i : end + 1])))
                i = end + 1
                continue
            if end:
                scopes.append((end, is_left))
            if token.type == "text" and not is_left:
                characters += len(token.content)
                self._budget.check(characters)
            if i + 1 < len(tokens) and tokens[i + 1].type == "attributes" and not tag and token.nesting <= 0:
                i += 1
                token = _attached(token, tokens[i].meta["raw"])
            yield from [self._read_html(tag, is_left)] if tag else self._read_token(token, is_left)
            i += 1

    def _read_token(self, token: Token, is_left: bool) -> Iterator[str]:
        placeholders, raw = self._placeholders, token.meta.get("raw", token.markup)
        if token.type == "text" or (token.type == "text_special" and token.content == token.markup):
            yield (hide_between_spaces if is_left else protect)(token.content, placeholders)
        elif token.type in ("softbreak", "hardbreak"):
            self._breaks.append(_as_typed(token))
            yield "\n"
        elif token.type in ("link_open", "image"):
            yield placeholders.opening("link", "[" if token.nesting else "![")
            yield from self._read(token.children or (), is_left)
        elif token.type.startswith("critic_"):
            hide = placeholders.opening if token.type == "critic_open" else placeholders.closing
            name = "comment" if token.type == "critic_comment" else "change"
            yield hide(
                name, raw if is_left or "aside" not in token.meta else self._read_aside(raw, *token.meta["aside"])
            )
        elif token.nesting and token.type != "link_close":
            opens = token.nesting > 0
            hidden = placeholders.opening(token.tag, raw) if opens else placeholders.closing(token.tag, raw)
            self._as_html[hidden] = f"<{token.tag}>" if opens else f"</{token.tag}>"
            yield hidden
        elif token.type != "link_close":
            yield placeholders.word(self._with_attributes(raw, token, is_left))
        if token.type in ("link_close", "image"):
            # A link whose text is its label must now name the label.
            end = f"][{token.meta['label']}]" if raw in ("]", "][]") else raw
            if not is_left and (span := titles.title_of_link(end)):
                title = titles.link_title(end[slice(*span)], end[span[0] - 1], self._location)
                end = self._with_passage(end, *span, title)
            yield placeholders.closing("link", self._with_attributes(end, token, is_left))

    def _with_attributes(self, markup: Joined | str, token: Token, is_left: bool) -> Joined | str:
        attributes: str = token.meta.get("attributes", "")
        if not is_left and (span := titles.title_among(attributes)):
            title = titles.attribute_title(attributes[slice(*span)], attributes[span[0] - 1], self._location)
            return Joined([markup, self._with_passage(attributes, *span, title)])
        return markup + attributes if isinstance(markup, str) else Joined([markup, attributes])

    def _read_aside(self, raw: str, start: int, end: int) -> Joined | str:
        typed = raw[start:end].strip()
        if not has_letters(typed):
            return raw
        start = raw.index(typed, start)
        aside = Inline(typed, self._definitions, self._document, self._budget, self._location, False)

        def render(translation: str) -> str:
            return typed if aside.is_unchanged(translation) else aside.write(translation)

        passage = Passage(aside.prose, render, aside.originals, self._location)
        return self._with_passage(raw, start, start + len(typed), passage)

    def _with_passage(self, raw: str, start: int, end: int, passage: Passage) -> Joined:
        """Markup in which that span is translated by itself, before the paragraph is."""
        markup = Joined([raw[:start], raw[start:end], raw[end:]])
        settle = partial(_settle, markup, 1, passage.render or str)
        self._document.append(self._budget.add(replace(passage, render=settle)))
        self._tags_with_prose.append((markup, raw))
        return markup

    def _read_html(self, token: html_tokens.Token, is_left: bool) -> str:
        if token.name == "br":
            self._breaks.append(token.raw)
            return "\n"
        tag = token.raw if is_left else self._read_tag(token)
        if not isinstance(tag, str):
            self._tags_with_prose.append((tag, token.raw))
        hide = {"start": self._placeholders.opening, "end": self._placeholders.closing}.get(token.kind)
        return hide(f"<{token.name}", tag) if hide else self._placeholders.word(tag)

    def _read_tag(self, token: html_tokens.Token) -> Joined | str:
        if not self._is_mdx:
            return read_tag(token, self._document, self._budget, lambda _: self._location)
        tag, position = Joined([]), 0
        for start, end, is_script in jsx.prose_strings(token.raw):
            tag.parts += [token.raw[position:start], token.raw[start:end]]
            passage = jsx_string(token.raw[start:end], is_script, self._location)
            settle = partial(_settle, tag, len(tag.parts) - 1, passage.render or str)
            self._document.append(self._budget.add(replace(passage, render=settle)))
            position = end
        tag.parts.append(token.raw[position:])
        return tag if position else token.raw


def plain_text(source: str, definitions: dict[str, Any]) -> str:
    """As a reader sees it, but for pictures and icons."""
    tokens = _parse(source, definitions)
    return "".join(
        "\n" if each.type == "softbreak" else each.content
        for each in tokens
        if each.type in ("text", "text_special", "code_inline", "softbreak")
    ).replace("\n", " ")


def _settle(tag: Joined, index: int, render: Callable[[str], str], translation: str) -> str:
    tag.parts[index] = render(translation)
    return ""


def _attached(token: Token, attributes: str) -> Token:
    if token.type in ("link_close", "image", "kept", "code_inline"):
        return token.copy(meta=token.meta | {"attributes": attributes})
    if token.type in ("text", "text_special", "softbreak", "hardbreak"):
        return Token("kept", "", 0, meta={"raw": _as_typed(token) + attributes})
    return token.copy(meta=token.meta | {"raw": token.meta.get("raw", token.markup) + attributes})


def _has_too_many_marks(text: str) -> bool:
    return len(text) > MOST_MARKS and sum(map(text.count, _MARKS)) > MOST_MARKS


def _parse(text: str, env: dict[str, Any]) -> list[Token]:
    if not _MAY_BE_MARKUP.search(text):
        return [Token("text", "", 0, content=text)]
    return _PARSER.inline.parse(text, _PARSER, env, [])


def _html_in(
    tokens: Sequence[Token], budget: Budget, is_mdx: bool
) -> tuple[dict[int, html_tokens.Token], dict[int, int], dict[int, int]]:
    """By their indices: the tags, each start tag's end tag, and the first tag after each that resumes translation."""
    tags, ends, next_exception = {}, {}, {}
    end_tags: dict[str, list[int]] = defaultdict(list)
    exception = len(tokens)
    for i in reversed([i for i, token in enumerate(tokens) if token.type == "html_inline"]):
        raw = tokens[i].content
        tag = tags[i] = jsx.as_token(raw) if is_mdx else next(html_tokens.scan(raw, False, budget))
        tag.raw, next_exception[i] = raw, exception
        if tag.kind == "end":
            end_tags[tag.name].append(i)
        elif tag.kind == "start" and end_tags[tag.name]:
            ends[i] = end_tags[tag.name].pop()
        if _RULES.resumes(tag):
            exception = i
    return tags, ends, next_exception


def _as_typed(token: Token) -> str:
    pace()
    raw: str = token.meta.get("raw", token.markup)
    match token.type:
        case "text":
            return token.content
        case "softbreak":
            return "\n"
        case "hardbreak":
            return "\\\n" if raw else "  \n"
        case "link_open":
            return "["
        case "image":
            return f"![{token.content}{raw}"
    return raw


def _escaped(found: "regex.Match[str]") -> str:
    pace()
    return f"\\{found[0]}"


def _as_entity(found: "regex.Match[str]") -> str:
    return f"&#{ord(found[0])};"


def _shape(tokens: Sequence[Token]) -> Counter[str]:
    shape: Counter[str] = Counter()
    for token in tokens:
        pace()
        if token.type not in ("text", "text_special", "softbreak"):
            shape[token.type] += 1
        if token.children:
            shape.update(_shape(token.children))
    return shape
