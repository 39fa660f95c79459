"""Join lines that were broken only to fit a width, and break them again."""

import regex

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u303f\uff01-\uff60]")
_LINE_END = regex.compile(r"(\r\n|\r|\n)")
_ITEM = regex.compile(r"\s*(?:[-*+>•‣◦·–—]|#{1,6}|\d{1,3}[.)]|\[[ xX]\])\s")
_HEADING = regex.compile(r"\s*#{1,6}\s")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}\p{Co}]")


def joint(before: str, after: str) -> str:
    """What stands for a line break inside a sentence."""
    is_unspaced = _UNSPACED.match(before[-1:]) and _UNSPACED.match(after[:1])
    return "" if is_unspaced or (before[-1:] == "-" and before[-2:-1].isalpha()) else " "


def join_lines(text: str) -> str:
    """Blank lines, headings, rules and the items of a list keep their breaks."""
    parts = _LINE_END.split(text)
    for i in range(1, len(parts), 2):
        before, after = parts[i - 1], parts[i + 1]
        is_prose = _ALPHANUMERIC.search(before) and _ALPHANUMERIC.search(after)
        if is_prose and not _ITEM.match(after) and not _HEADING.match(before):
            parts[i - 1 : i + 2] = before.rstrip(), joint(before.rstrip(), after.lstrip()), after.lstrip()
    return "".join(parts)


def break_evenly(text: str, count: int) -> list[str]:
    """Into that many lines, or as many as its spaces allow."""
    spaces = [i for i, character in enumerate(text) if character == " " and 0 < i < len(text) - 1]
    if count < 2 or not spaces:
        return [text]
    cut = min(spaces, key=lambda i: abs(i - len(text) / count))
    return [text[:cut], *break_evenly(text[cut:].lstrip(), count - 1)]
