"""Find placeholders, addresses and code in prose, and put stand-ins in their place."""

from collections.abc import Iterator

import regex

from wordgate.translation.stand_ins import StandIns

_CONVERSION = r"(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqzjt])?[diouxXeEfFgGaAcspr@]"
_POSITION = r"(?:\d{1,3}\$|\([\w.]{1,80}\)|<\w{1,80}>)"
_MACRO = r"%(?:\d{1,3}\$)?[-+#0]{0,4}\d{0,3}<PRI\w{2,12}>"
# Every directive of a string that is known to be a format, such as the `% d` of "100% done".
PRINTF = rf"%%|{_MACRO}|%{_POSITION}?[-+ #0']{{0,5}}{_CONVERSION}"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}"
_URL_PART = rf"[^\s<>\"“”«»`()\[\]&\u3000-\u303f\uff00-\uff65\U000f0000-\U0010ffff{_UNSPACED}]"
# Other scripts belong to an address only where they begin a part of it; otherwise they are the next word.
_URL_REST = (
    rf"(?:(?<=[/=#_+-])[{_UNSPACED}ー]++|{_URL_PART}|&(?!nbsp;|lt;|gt;|quot;)"
    rf"|\({_URL_PART}{{0,200}}+\)|\[{_URL_PART}{{0,200}}+\])*(?<![.,;:!?'’…*])"
)
# Without a path, only endings that are no common word.
_DOMAINS = r"com|org|net|edu|gov|io|dev|co\.[a-z]{2}|ai|br|ca|ch|cn|de|eu|fr|jp|kr|nl|pl|ro|ru|uk"
_START = r"(?<![A-Za-z0-9_])"
_PATTERNS = {
    "fence": r"(?<=^[ \t]{0,8})```(?s:.*?)\n[ \t]*```+",
    "code": r"(?<!`)(?P<ticks>`++)[^\n]{1,2000}?(?<!`)(?P=ticks)(?!`)",
    "url": rf"{_START}(?:[A-Za-z][A-Za-z0-9+]{{1,20}}://|www\.(?=\w)|mailto:(?=\w)){_URL_REST}",
    "email": r"(?<![\p{LC}\d._%+-])[\p{LC}\d._%+'-]{1,64}+@[\p{LC}\d-]{1,63}+(?:\.[\p{LC}\d-]{1,63}+){1,8}",
    "host": r"(?<![A-Za-z0-9_.-])(?:[A-Za-z0-9-]{1,63}+\.){1,5}"
    rf"(?:{_DOMAINS}|[a-z]{{2,24}}(?=/\w))(?![A-Za-z0-9])(?:/{_URL_REST})?",
    "tag": r"<(?P<slash>/?)(?P<name>\w[\w:.-]{0,80}+)"
    r"(?:\s(?:(?<=<(?:v|lang)\s)|(?=[^<>]{0,999}=))[^<>]{1,999}+)?\s?/?>",
    "brace": r"[$%#]?\{|\}",
    "macro": _MACRO,
    "printf": rf"%%|%#@\w{{1,80}}+@|%{_POSITION}[-+#0]{{0,4}}{_CONVERSION}",
    "variable": r"\$t\([^()\n]{1,200}\)|\$[A-Z][A-Z0-9_]{1,80}+\$|(?<!\d)%[A-Za-z][A-Za-z0-9_]{2,80}+%(?![A-Za-z])|"
    r"\$\d(?!\d|[.,]\d)|@:[A-Za-z][\w.]{0,80}(?<!\.)|\$[A-Za-z_][A-Za-z0-9_]{0,80}+|<%.{1,200}?%>",
    # After a digit and before a letter, as in "20%discount", it is a percentage.
    "ordered": rf"(?<!\d)%[-+#0]{{0,4}}{_CONVERSION}|%[-+#0]{{0,4}}{_CONVERSION}(?![A-Za-z])",
    "numbered": r"(?<!\d)%(?:L?\d{1,2}(?!\d)|[A-Za-z](?![A-Za-z]))|\\[nrtN]|(?<= )\|(?= )",
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    "name": rf"{_START}(?:(?=[A-Za-z0-9]{{1,80}}+_[A-Za-z0-9]|__[A-Za-z0-9_]{{1,80}}__)[A-Za-z0-9_]++(?:\.[a-z]\w*+)*"
    r"(?:\(\))?|[A-Za-z_][A-Za-z0-9_.]{0,80}+\(\))",
    "path": r"(?<![^\s(\"'])(?:--[a-z][a-z-]++|(?:~|\.\.?|/[A-Za-z0-9_.-]++|[A-Z]:)(?:[/\\][A-Za-z0-9_.-]+)+(?<!\.))",
}
_PROTECTED = regex.compile("|".join(f"(?P<{kind}_>{pattern})" for kind, pattern in _PATTERNS.items()), regex.M)
_BRACE = regex.compile(r"[{}]")
_CHOICES = regex.compile(r"\{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal)\s*+,")
_PROSE_IN_BRACES = regex.compile(r"\{\p{L}[\p{L}'’-]*+(?: [\p{L}'’,.!?-]++){2,}+\}")
_UNNUMBERED = regex.compile(r"\{(?:[:!][^{}]*)?\}|%(?!%|\d+\$|\(|<(?!PRI))")
LONGEST_PLACEHOLDER = 300


def protect(text: str, stand_ins: StandIns, entities: bool = True) -> str:
    """`entities` is off for markup that decodes its own."""
    parts, position, closed = [], 0, {name.lower() for name in regex.findall(r"</([\w:.-]+)", text)}
    for start, end, found in find_protected(text):
        original, name = text[start:end], (found["name"] or "").partition(".")[0].lower()
        if found["entity_"] and not entities:
            hidden = original
        elif name in closed and not original.endswith("/>"):
            hidden = (stand_ins.closing if found["slash"] else stand_ins.opening)(name, original)
        elif found["ordered_"] or found["macro_"] or original[0] == "{":
            hidden = hide_placeholder(original, stand_ins)
        else:
            hidden = stand_ins.word(original)
        parts += [text[position:start], hidden]
        position = end
    return "".join(parts) + text[position:]


def find_protected(text: str) -> Iterator[tuple[int, int, "regex.Match[str]"]]:
    brace_ends, end = _brace_ends(text), 0
    while found := _PROTECTED.search(text, end):
        start, end = found.span()
        if found["brace_"] and (whole := brace_ends.get(end - 1)) and _is_placeholder(text, start, end - 1, whole):
            end = whole
        yield start, end, found


def hide_placeholder(original: str, stand_ins: StandIns) -> str:
    """A program fills in those that have no name or number by their order."""
    return stand_ins.ordered(original) if _UNNUMBERED.match(original) else stand_ins.word(original)


def has_choices(text: str) -> bool:
    """Whether it has an ICU plural or select argument, whose words stay untranslated."""
    return bool(_CHOICES.search(text))


def _brace_ends(text: str) -> dict[int, int]:
    ends, starts = {}, []
    for found in _BRACE.finditer(text):
        if found[0] == "{":
            starts.append(found.start())
        elif starts:
            ends[starts.pop()] = found.end()
    return ends


def _is_placeholder(text: str, start: int, brace: int, end: int) -> bool:
    if _CHOICES.match(text, brace):
        return True
    return end - start <= LONGEST_PLACEHOLDER and not _PROSE_IN_BRACES.fullmatch(text, start, end)
