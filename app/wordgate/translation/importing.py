"""What the readers of memories and glossaries share: the languages that a file names, and what was left out of it."""

import re
from dataclasses import dataclass, field

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import Notice
from wordgate.translation.languages.language_codes import LONGEST_SPELLING, tag_of, without_region

MAX_SPELLINGS = 1000
MOST_REASONS = 20
LINES_SHOWN = 5
_TAG = re.compile(r"(?!und|mul|zxx)[a-z]{2,3}(?:-\w+)?")


class FileLanguages(dict[str, str | None]):
    """From a spelling to its tag, or to None if it names no language."""

    def __missing__(self, spelling: str) -> str | None:
        pace()
        if len(spelling) > LONGEST_SPELLING:
            return None
        if len(self) >= MAX_SPELLINGS:
            raise TooLargeError(f"The file names over {MAX_SPELLINGS} languages.")
        try:
            tag = tag_of(spelling.partition("@")[0])  # gettext writes sr@latin
        except BadInputError:
            tag = ""
        self[spelling] = tag if _TAG.fullmatch(tag) else None
        return self[spelling]


def is_same_language(tag: str, other: str) -> bool:
    return without_region(tag) == without_region(other)


@dataclass(frozen=True)
class CountedNotice(Notice):
    count: int


@dataclass
class _Occurrences:
    count: int = 0
    lines: list[int] = field(default_factory=list)


class LeftOut:
    """One warning for each reason, however long the file."""

    def __init__(self, code: str) -> None:
        self._code, self._by_reason = code, dict[str, _Occurrences]()

    def note(self, reason: str, line: int) -> None:
        """`reason` describes one of them, as in "a unit that has no translation"."""
        if reason not in self._by_reason and len(self._by_reason) >= MOST_REASONS:
            reason = "an entry with yet another fault"
        found = self._by_reason.setdefault(reason, _Occurrences())
        found.count += 1
        if len(found.lines) <= LINES_SHOWN and line not in found.lines:
            found.lines.append(line)

    def warnings(self) -> list[Notice]:
        notices: list[Notice] = []
        for reason, found in self._by_reason.items():
            lines = first_few(found.lines, LINES_SHOWN, is_whole=False)
            times = "once" if found.count == 1 else f"{found.count} times"
            message = f"Left out {times}: {reason} ({'lines' if found.lines[1:] else 'line'} {lines})."
            notices.append(CountedNotice(self._code, message, found.count))
        return notices
