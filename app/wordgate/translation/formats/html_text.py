"""The text of HTML, in and out: entities, white space, and the attributes that people read."""

import html
from dataclasses import dataclass
from functools import partial

import regex

from wordgate.translation.documents import Document, Passage, unless_unchanged
from wordgate.translation.formats.html_tokens import Token
from wordgate.translation.protecting import protect
from wordgate.translation.segmenting import has_letters
from wordgate.translation.stand_ins import StandIns
from wordgate.translation.wrapping import joint

_READ = ("alt", "title", "placeholder", "aria-label", "label")
_READ_METADATA = ("description", "keywords", "og:title", "og:description", "twitter:title", "twitter:description")
_ATTRIBUTE = regex.compile(r"""(?<![^\s"'/])([^\s"'=<>/]++)\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]++)""")
_VALUE = regex.compile(r"""=\s*+(["']?)(.*)\1$""", regex.S)
_ENTITY = regex.compile(r"&#?\w{1,32};")
_WHITE_SPACE = regex.compile(r"[ \t\r\n\f]+")
_LONG_NUMBER = regex.compile(r"&#\d{9}")


class Text:
    """Reads the stretches of one passage, and writes its translation."""

    def __init__(self, raw: str) -> None:
        self.stand_ins = StandIns(raw + _unescape(raw))
        # The author's own spelling of a character, as in &nbsp;, is used again.
        spelled = {_unescape(entity): entity for entity in _ENTITY.findall(raw)}
        self._spelled = {ord(plain): entity for plain, entity in spelled.items() if len(plain) == 1 and plain > "~"}

    def read(self, raw: str, keep_lines: bool = False) -> str:
        text = _unescape(_ENTITY.sub(self._keep_if_special, protect(raw, self.stand_ins, entities=False)))

        def collapsed(found: "regex.Match[str]") -> str:
            before, after = text[max(0, found.start() - 1) : found.start()], text[found.end() : found.end() + 1]
            return joint(before, after) if "\n" in found[0] else " "

        return text if keep_lines else _WHITE_SPACE.sub(collapsed, text)

    def _keep_if_special(self, entity: "regex.Match[str]") -> str:
        """A document's own entity is unknown here, and a brace may be escaped to hide it from a template."""
        plain = _unescape(entity[0])
        return self.stand_ins.word(entity[0]) if plain in "{}%$" or plain.endswith(";") else entity[0]

    def write(self, translation: str, quote: str = "") -> str:
        escaped = html.escape(translation, quote=False).translate(self._spelled)
        return self.stand_ins.reveal(escaped.replace(quote, html.escape(quote)) if quote else escaped)


@dataclass(eq=False)
class Joined:
    """Markup whose parts are settled only by the time that it is revealed."""

    parts: list[object]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


def read_tag(token: Token, document: Document) -> Joined:
    """Adds a passage to the document for each attribute that people read. They come before the tag is written."""
    tag, position = Joined([]), 0
    for found in _ATTRIBUTE.finditer(token.raw) if token.kind != "end" and token.attributes else ():
        value = _VALUE.search(token.raw, found.end(1), found.end())
        if value and _is_read(token, found[1].lower()) and has_letters(value[2]):
            tag.parts += [token.raw[position : value.start(1)], token.raw[value.start(1) : value.end()]]
            document.append(_attribute(tag, len(tag.parts) - 1, value[2], value[1] or '"'))
            position = value.end()
    tag.parts.append(token.raw[position:])
    return tag


def _is_read(token: Token, name: str) -> bool:
    given = {attribute: value.lower() for attribute, value in token.attributes.items()}
    if name == "content":
        return token.name == "meta" and (given.get("name") or given.get("property")) in _READ_METADATA
    # A named button's value is also sent to the server, which may depend on it.
    is_label = given.get("type") in ("button", "reset") or (given.get("type") == "submit" and "name" not in given)
    return name in _READ or (name == "value" and is_label)


def _attribute(tag: Joined, index: int, raw: str, quote: str) -> Passage:
    def settle(text: Text, translation: str) -> str:
        tag.parts[index] = quote + text.write(translation, quote) + quote
        return ""

    text = Text(raw)
    return unless_unchanged(text.read(raw), "", partial(settle, text))


def _unescape(raw: str) -> str:
    """Python refuses a number of thousands of digits, which is no character anyway."""
    return html.unescape(_LONG_NUMBER.sub(lambda found: f"&amp;{found[0][1:]}", raw))
