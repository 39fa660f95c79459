"""Find a template's arguments, addresses and code in prose, and hide each behind a placeholder."""

import re
from collections.abc import Iterator

import regex

from wordgate.core.pacing import pace
from wordgate.translation.text.placeholders import Placeholders
from wordgate.translation.text.scanning import STRETCH_CHARACTERS, PacedPattern

_CONVERSION = r"(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqzjt])?[diouxXeEfFgGaAcspr@]"
_POSITION = r"(?:\d{1,3}\$|\([\w.]{1,80}\)|<\w{1,80}>)"
_MACRO = r"%(?:\d{1,3}\$)?[-+#0]{0,4}\d{0,3}<PRI\w{2,12}>"
# Every directive of a string that is known to be a format, such as the `% d` of "100% done".
PRINTF = rf"%%|{_MACRO}|%{_POSITION}?[-+ #0']{{0,5}}{_CONVERSION}"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}"
_URL_PART = rf"[^\s<>\"“”«»`()\[\]&\u3000-\u303f\uff00-\uff65\U000f0000-\U0010ffff{_UNSPACED}]"
# Other scripts belong to an address only where they begin a part of it; otherwise they are the next word.
_URL_REST = (
    rf"(?:[A-Za-z0-9]++|(?<=[/=#_+-])[{_UNSPACED}ー]++|{_URL_PART}|&(?!nbsp;|lt;|gt;|quot;)"
    rf"|\({_URL_PART}{{0,200}}+\)|\[{_URL_PART}{{0,200}}+\]){{0,20000}}(?<![.,;:!?'’…*])"
)
# Without a path, only endings that are no common word.
_DOMAINS = r"com|org|net|edu|gov|io|dev|co\.[a-z]{2}|ai|br|ca|ch|cn|de|eu|fr|jp|kr|nl|pl|ro|ru|uk"
_START = r"(?<![A-Za-z0-9_])"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# In a script without spaces, what follows a handle is the rest of the sentence.
_HANDLE_PART = rf"(?:(?![{_UNSPACED}{_SOUTHEAST_ASIAN}])\w){{1,100}}+"
_HANDLE = rf"{_HANDLE_PART}(?:-{_HANDLE_PART}){{0,8}}+"
SHORTEST_SERIAL = 32
_PATTERNS = {
    "fence": r"```(?<=^[ \t]{0,8}```)(?s:.*?)\n[ \t]*```+",
    # People type a backtick for Armenian's comma, and for an apostrophe.
    "code": r"(?=`)(?<![`\p{Armenian}])(?!` ?\p{Armenian}|(?<=\p{L})`(?:s|t|d|m|ll|re|ve) )"
    r"(?P<ticks>`++)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)",
    "url": rf"{_START}(?:[A-Za-z][A-Za-z0-9+]{{1,20}}://|www\.(?=\w)|mailto:(?=\w)){_URL_REST}",
    "email": r"(?<![\p{LC}\d._%+-])[\p{LC}\d._%+'-]{1,64}+@[\p{LC}\d-]{1,63}+(?:\.[\p{LC}\d-]{1,63}+){1,8}",
    "host": r"(?<![A-Za-z0-9_.-])(?:[A-Za-z0-9-]{1,63}+\.){1,5}"
    rf"(?:{_DOMAINS}|[a-z]{{2,24}}(?=/\w))(?![A-Za-z0-9])(?:/{_URL_REST})?",
    "tag": r"<(?P<slash>/?)(?P<name>\w[\w:.-]{0,80}+)"
    r"(?:=(?:\"[^\"<>]{0,999}+\"|[^\s<>]{1,999}+))?"
    r"(?:\s(?:(?<=<(?:v|lang)\s)|(?=[^<>]{0,999}=))[^<>]{1,999}+)?\s?/?>",
    "bbcode": r"\[(?P<slash>/?)(?P<name>b|i|u|s|url|color|size|font|quote|code|center|spoiler)"
    r"(?:=[^\[\]\n]{1,300}+)?\]",
    "chat": r"<(?:[@#!][\w&^|-]{1,80}+|a?:\w{1,80}+:\d{1,30}+)>",
    "override": r"\{(?:\\[^\s{}\\]{1,100}+){1,30}+\}",
    "brace": r"[$%#]?\{|\}",
    "macro": _MACRO,
    "printf": rf"%%|%#@\w{{1,80}}+@|%{_POSITION}[-+#0]{{0,4}}{_CONVERSION}",
    "variable": r"\$t\([^()\n]{1,200}\)|\$[A-Z][A-Z0-9_]{1,80}+\$|(?<!\d)%[A-Za-z][A-Za-z0-9_]{2,80}+%(?![A-Za-z])|"
    r"\$\d(?!\d|[.,]\d|[ -]?(?:[mb]illion|trillion|bn|[mkMK])\b)|"
    r"@:[A-Za-z][\w.]{0,80}(?<!\.)|\$[A-Za-z_][A-Za-z0-9_]{0,80}+|<%.{1,200}?%>",
    # After a digit and before a letter, as in "20%discount", it is a percentage.
    "ordered": rf"(?<!\d)%[-+#0]{{0,4}}{_CONVERSION}|%[-+#0]{{0,4}}{_CONVERSION}(?![A-Za-z])",
    "numbered": r"(?<!\d)%(?:L?\d{1,2}(?!\d)|[A-Za-z](?![A-Za-z]))|\\[nrtN]|(?<= )\|(?= )",
    "emoji": rf"(?=:){_START}:(?:[a-z0-9][a-z0-9_+-]{{0,60}}+(?<!:\d\d?)|[+-]1):(?![A-Za-z0-9])",
    # Laravel's and Rails's. After a word, a colon is punctuation.
    "parameter": rf"(?=:)(?:(?<=(?:^|[\s(\[{{/=>|~–\U00100000-\U00107fff-])[\"'“„«‘「]?):[A-Za-z][A-Za-z0-9_]{{0,80}}+"
    rf"|(?<=[{_UNSPACED}、。，]):[a-z][a-z_]{{1,80}}+(?=[{_UNSPACED}、。，]))",
    # A channel such as #dev-ops has hyphens, and the hashtag of #MeToo-Debatte ends at one.
    "hashtag": rf"(?=#)(?<![\w&#])(?:#[{_UNSPACED}ー]{{1,40}}+#|#[{_UNSPACED}{_SOUTHEAST_ASIAN}][\wー]{{0,40}}+"
    rf"|#(?=[a-z]){_HANDLE}(?!#)|(?:#(?=\d{{0,9}}+\p{{L}}){_HANDLE_PART}){{1,30}}+)",
    "mention": rf"(?=@)(?<![\p{{LC}}\d_@.])@(?!\d){_HANDLE}(?:[./@]{_HANDLE}){{0,8}}+",
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    "name": rf"{_START}(?:(?=[A-Za-z0-9]{{1,80}}+_[A-Za-z0-9]|__[A-Za-z0-9_]{{1,80}}__)[A-Za-z0-9_]++"
    r"(?:\.[a-z][\p{LC}\d_]*+){0,100}(?:\(\))?|[A-Za-z_][A-Za-z0-9_.]{0,80}+\(\))",
    "qualified": r"(?<![\p{LC}\d_.:])(?:[A-Za-z][\p{LC}\d_]{0,80}+(?:::[A-Za-z][\p{LC}\d_]{0,80}+){1,20}+"
    r"|(?:[a-z][a-z0-9_]{1,80}+\.){2,20}+[A-Z][A-Za-z0-9_$]{0,200}+)",
    # A hash, key or serial number, which a model would garble, and slowly.
    # Without a digit, its capitals tell it from a long word.
    "serial": rf"{_START}_{{0,4}}+(?=[A-Za-z]*+[0-9]|[A-Z]*+(?:[a-z]++[A-Z]++){{3}})"
    rf"[A-Za-z0-9]{{{SHORTEST_SERIAL},}}+(?:_{{1,4}}+(?![A-Za-z0-9]))?",
    "path": r"(?<![^\s(\"'])(?:--[a-z][a-z-]++|(?:~|\.\.?|/[A-Za-z0-9_.-]++|[A-Z]:)"
    r"(?:[/\\][A-Za-z0-9_.-]+){1,2000}(?<!\.))",
}
_PROTECTED = PacedPattern("|".join(f"(?P<{kind}_>{pattern})" for kind, pattern in _PATTERNS.items()), regex.M)
# Each of those patterns needs one of these, or a word as long as a serial. Most prose has none, and skips the search.
_SIGN_OF_CODE = re.compile(r"[`@<\[{}%$\\|#&_/]|\.[^\s\"'”’)]|:\S|\(\)|--")
_CLOSED = regex.compile(r"</[\w:.-]++|\[/[a-z]++\]")
_OVERRIDE_COMMAND = regex.compile(r"\\(\d?[a-z]*)([^\\}]*)")
_FIRST_ARGUMENT = regex.compile(r"%L?\d(?!\d)")
_PERCENTAGE = regex.compile(r"(?<![^\s(])%\d\d(?![A-Za-z%])")
_BARE_PERCENT = regex.compile(r"%(?!\d+\$)")
_BRACE = regex.compile(r"[{}]")
_CHOICES = regex.compile(r"\{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal)\s*+,")
_ANY_CHOICES = PacedPattern(_CHOICES.pattern)
_PROSE_IN_BRACES = regex.compile(r"\{\p{L}[\p{L}'’-]*+(?: [\p{L}'’,.!?-]++){2,}+\}")
_UNNUMBERED = regex.compile(r"\{(?:[:!][^{}]*)?\}|%(?!%|\d+\$|\(|<(?!PRI))")
LONGEST_PLACEHOLDER = 300


def protect(text: str, placeholders: Placeholders, entities: bool = True) -> str:
    """`entities` is off for markup that decodes its own."""
    if _is_plain_prose(text):
        return text
    parts, position, closed = [], 0, _closed_names(text)
    for start, end, found in find_protected(text):
        original = text[start:end]
        name = original[0] + (found["name"] or "").partition(".")[0].lower()
        if found["entity_"] and not entities:
            hidden = original
        elif found["override_"]:
            hidden = _hide_override(text, start, end, placeholders)
        elif name in closed and not original.endswith("/>"):
            hidden = (placeholders.closing if found["slash"] else placeholders.opening)(name, original)
        elif found["ordered_"] or found["macro_"] or original[0] == "{":
            hidden = hide_placeholder(original, placeholders)
        else:
            hidden = placeholders.word(original)
        parts += [text[position:start], hidden]
        position = end
    return "".join(parts) + text[position:]


def find_protected(text: str) -> Iterator[tuple[int, int, "regex.Match[str]"]]:
    brace_ends, closed, end = _brace_ends(text), _closed_names(text), 0
    has_arguments = bool(_FIRST_ARGUMENT.search(text))
    while found := _PROTECTED.search(text, end):
        start, end = found.span()
        if found["brace_"] and (whole := brace_ends.get(end - 1)) and _is_placeholder(text, start, end - 1, whole):
            end = whole
        # Turkish and Persian write a percentage as %90, and a program's %10 comes with its %1.
        is_percentage = found["numbered_"] and not has_arguments and _PERCENTAGE.match(text, start)
        if is_percentage or (found["bbcode_"] and f"[{found['name']}" not in closed):
            end = start + 1
        else:
            yield start, end, found


def _is_plain_prose(text: str) -> bool:
    if len(text) > STRETCH_CHARACTERS or _SIGN_OF_CODE.search(text):
        return False
    return max(map(len, text.split()), default=0) < SHORTEST_SERIAL


def _closed_names(text: str) -> set[str]:
    """Each with its bracket, as in `<b` and `[url`."""
    names = set()
    for found in _CLOSED.finditer(text):
        pace()
        names.add(found[0].replace("/", "").removesuffix("]").lower())
    return names


def _hide_override(text: str, start: int, end: int, placeholders: Placeholders) -> str:
    """A subtitle's `{\\i1}` and `{\\i0}` are a pair of tags. So are two colours that hug the words between them."""
    commands = _OVERRIDE_COMMAND.findall(text, start, end)
    name = "\\".join(sorted(command for command, _ in commands))
    is_reset = all(value in ("", "0") for _, value in commands)
    ends_word = text[start - 1 : start].strip() not in ("", "}") and not text[end : end + 1].strip(" \r\n.,;:!?")
    return (placeholders.closing if is_reset or ends_word else placeholders.opening)(f"{{{name}", text[start:end])


def double_percents(translation: str) -> str:
    """For a string that goes to printf. A memory's translation may number its arguments itself."""
    return _BARE_PERCENT.sub("%%", translation)


def hide_placeholder(original: str, placeholders: Placeholders) -> str:
    return placeholders.ordered(original) if is_unnumbered(original) else placeholders.word(original)


def is_unnumbered(placeholder: str) -> bool:
    """A program fills in those that have no name or number by their order."""
    return bool(_UNNUMBERED.match(placeholder))


def has_choices(text: str) -> bool:
    """Whether it has an ICU plural or select argument."""
    return "{" in text and bool(_ANY_CHOICES.search(text))


def _brace_ends(text: str) -> dict[int, int]:
    ends, starts = {}, []
    for found in _BRACE.finditer(text):
        pace()
        if found[0] == "{":
            starts.append(found.start())
        elif starts:
            ends[starts.pop()] = found.end()
    return ends


def _is_placeholder(text: str, start: int, brace: int, end: int) -> bool:
    if _CHOICES.match(text, brace):
        return True
    return end - start <= LONGEST_PLACEHOLDER and not _PROSE_IN_BRACES.fullmatch(text, start, end)
