"""Words in number formats, as in `5 days`. They stay, as a workbook's do."""

import regex

from wordgate.core.pacing import pace
from wordgate.translation.formats.cells import LONGEST_VALUE, is_format_prose
from wordgate.translation.formats.xml_elements import Element

NUMBER_STYLES = frozenset(f"{kind}-style" for kind in "number currency percentage date time boolean text".split())
_WORD = regex.compile(r"[\p{L}\p{M}]+")


class FormatWords:
    """A cell holds its value as it is shown, so its style need not be traced through columns and conditions."""

    def __init__(self) -> None:
        self._unseen: set[str] = set()

    def note(self, style: Element) -> None:
        for literal in style.elements("text"):
            if is_format_prose(text := literal.text[:LONGEST_VALUE]):
                self._unseen.update(_WORD.findall(text))

    def first_shown_in(self, text: str) -> bool:
        """Whether it has one of those words that no earlier text had."""
        pace()
        shown = self._unseen.intersection(_WORD.findall(text[:LONGEST_VALUE])) if self._unseen else set()
        self._unseen -= shown
        return bool(shown)
