"""A translation's warnings, printed as linters print theirs."""

from collections.abc import Mapping
from typing import Any

from wordgate.commands.terminal import one_line, tell
from wordgate.core.pacing import pace
from wordgate.translation.documents import Location

# An older server gives these for a whole text, and does not say that they are serious.
_ALWAYS_SERIOUS = ("possibly_incomplete", "untranslated")
_SHOWN = {"source": "source:", "translated": "translation:", "back_translation": "back:"}
# The page has the same order, in web/places.js.
_WIDEST_FIRST = ("slide", "sheet", "page", "cell", "part", "paragraph", "cue", "line", "column", "key")


def is_serious(warning: Mapping[str, Any]) -> bool:
    return bool(warning.get("serious", warning["code"] in _ALWAYS_SERIOUS))


def is_about_sentence(warning: Mapping[str, Any]) -> bool:
    return "source" in warning


def place_in_words(location: Location | None) -> str:
    """As in `cue 3, line 11` or `slide 3, notes`. What a newer server adds comes first."""
    found = location or {}
    names = [name for name in found if name not in _WIDEST_FIRST] + [name for name in _WIDEST_FIRST if name in found]
    return ", ".join(_named(name, found) for name in names)


def _named(name: str, location: Location) -> str:
    value = str(location[name])
    if name == "part" and ("slide" in location or "sheet" in location):
        return value
    return f"{name} {_quoted(value)}"


def _quoted(value: str) -> str:
    """A PO entry's key is its whole source, which would run into the message."""
    return f'"{value}"' if " " in value else value


def print_warnings(name: str, warnings: list[dict[str, Any]], language: str | None) -> None:
    """`language` is the target, if there are several to tell apart."""
    for warning in warnings:
        pace()
        if not is_about_sentence(warning):
            tell(one_line(f"warning: {warning['message']}"))
            continue
        tell(one_line(_heading(name, warning, language)))
        for field, label in _SHOWN.items():
            if warning.get(field):
                tell(f"    {label:<12} {one_line(warning[field])}")


def _heading(name: str, warning: Mapping[str, Any], language: str | None) -> str:
    """Editors and CI look for `file:line: warning:`, so a key or a cue comes after that."""
    location = dict(warning.get("location") or {})
    line = None if "part" in location else location.pop("line", None)  # a chapter's line is not the book's
    place = place_in_words(location)
    start = [name, place, "warning"] if line is None else [f"{name}:{line}", "warning", place]
    parts = [*start, f"into {language}" if language else "", f"{warning['message']} [{warning['code']}]"]
    return ": ".join(part for part in parts if part)
