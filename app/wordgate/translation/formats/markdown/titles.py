"""The titles of links, pictures and fences of code, and among attributes. Each is plain text between quotes."""

import html
import re
import string

import regex

from wordgate.translation.documents import Location, Passage, unless_unchanged
from wordgate.translation.formats.html.text import Text
from wordgate.translation.text.placeholders import Placeholders
from wordgate.translation.text.protected_spans import protect
from wordgate.translation.text.segmenting import has_letters

LONGEST_TITLE = 20_000
# A quotation's marks may begin a line.
_SPACE = r"[ \t]*+(?:\n[ \t>]*+)?+"
# `[//]: # (…)` and `[note]: <> (…)` are how people write comments.
_BEFORE_TITLE = re.compile(
    rf"(?:\]\(|\[(?:[^\]\\]++|\\.)*+\]:(?!{_SPACE}(?:#|<>)\s))"
    rf"{_SPACE}(?:<(?:[^<>\\]++|\\.)*+>|[^ \t\n]++){_SPACE}[\"'(]",
    re.S,
)
_LINE_BREAK = re.compile(r"[\r\n][\s>]*+")
_ESCAPE = re.compile(rf"\\([{re.escape(string.punctuation)}])")
_TITLE_ATTRIBUTE = re.compile(r"""(?<![\w-])(?:title|data-toc-label)=(?:"([^"]++)"|'([^']++)')""")
# One word with a dot, a slash or a capital inside it; a sign of code; or options such as docsify's `:size=50`.
_NAME_OR_CODE = regex.compile(
    r"^(?=[!-~]++$).*?(?:[._/\\:@#]\w|/$|[a-z][A-Z])|^:\w|^(?:Docker|Make|Gem|Proc|Jenkins|Vagrant|Caddy|Pip)file$"
    r"|\w=|\(\)|[{;]$"
)
_COMMAND = regex.compile(
    r"^[a-z][!-~]*+$|(?:^| )--?[a-z]"
    r"|^(?:[$>]|apt|brew|cargo|curl|docker|git|kubectl|make|npm|npx|pip|pnpm|sudo|uv|yarn) "
)


def title_of_link(typed: str) -> tuple[int, int] | None:
    """Within its quotes, if it is prose. `typed` is a valid definition, or a valid link from its `](` on."""
    if not (before := _BEFORE_TITLE.match(typed)):
        return None
    end = len(typed.removesuffix(")" if typed.startswith("]") else "").rstrip()) - 1
    return (before.end(), end) if _is_prose(typed[before.end() : end]) else None


def title_of_fence(info: str) -> tuple[int, int] | None:
    """Within its quotes, if it is prose. Most name a file, a command or the language."""
    if not (span := title_among(info)):
        return None
    title, language = info[slice(*span)], info.split(maxsplit=1)[0]
    return None if _COMMAND.search(title) or title.lower() == language.lower() else span


def title_among(attributes: str) -> tuple[int, int] | None:
    """Within its quotes, if it is prose."""
    found = _TITLE_ATTRIBUTE.search(attributes)
    return found.span(1 if found[1] else 2) if found and _is_prose(found[1] or found[2]) else None


def link_title(typed: str, opening: str, location: Location) -> Passage:
    """What would end it is written as an entity, since MkDocs knows no backslash there."""
    raw = _ESCAPE.sub(lambda found: html.escape(found[1]), _LINE_BREAK.sub("\n", typed))
    text, unsafe = Text(raw), "\\" + ("()" if opening == "(" else opening)
    entities = {ord(each): f"&#{ord(each)};" for each in unsafe} | {ord("\n"): " "}

    def write(translation: str) -> str:
        return text.write(translation).translate(entities)

    return unless_unchanged(text.read(raw), typed, write, text.placeholders.originals, location)


def attribute_title(typed: str, opening: str, location: Location) -> Passage:
    """No escape works there. A backtick would undo a fence, and a brace a list of attributes."""
    placeholders = Placeholders(typed)
    lookalikes = str.maketrans({opening: "'" if opening == '"' else "’", "`": "’", "{": "(", "}": ")", "\n": " "})

    def write(translation: str) -> str:
        return placeholders.reveal(translation.translate(lookalikes))

    return unless_unchanged(protect(typed, placeholders), typed, write, placeholders.originals, location)


def _is_prose(title: str) -> bool:
    return len(title) <= LONGEST_TITLE and has_letters(title) and not _NAME_OR_CODE.search(title)
