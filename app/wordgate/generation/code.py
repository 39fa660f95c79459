"""Hide Markdown's code from the translator, each piece behind one private-use character that it carries through."""

import re
from itertools import chain

from wordgate.errors import TooLargeError

_FENCE = re.compile(r"\s*(?:(?:[-*+>]|\d{1,3}[.)]) +)*(`{3,}(?=[^`]*$)|~{3,})")
_INDENTED = re.compile(r" {4}|\t")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)]) ")
_TICKS = re.compile(r"`+")
_PRIVATE_USE = (range(0xF0000, 0xFFFFE), range(0x100000, 0x10FFFE))
_PRIVATE = re.compile("[\U000f0000-\U0010ffff]")


class CodeBlocks:
    """Is shown a text's lines in order, and tells which are fenced or indented code."""

    def __init__(self) -> None:
        self._fence = ""
        self._in_list = False
        self._may_indent = True  # an indented block cannot interrupt a paragraph

    def holds(self, start: str) -> bool:
        """Whether a line that starts so is code."""
        is_indented = self._may_indent and not self._in_list and _INDENTED.match(start)
        return bool(self._fence or is_indented or _FENCE.match(start))

    def pass_line(self, line: str) -> None:
        is_code, bare = self.holds(line), line.strip()
        if self._fence:
            if bare.startswith(self._fence) and not bare.strip(self._fence[0]):
                self._fence = ""
        elif fence := _FENCE.match(line):
            self._fence = fence[1]
        elif bare and not is_code:
            self._in_list = bool(_LIST_ITEM.match(line)) or (self._in_list and line[0].isspace())
        self._may_indent = is_code or not bare


class Hider:
    def __init__(self) -> None:
        self._characters = map(chr, chain(*_PRIVATE_USE))
        self._hidden: dict[str, str] = {}  # by the code that each character stands for

    def hide(self, code: str) -> str:
        if code not in self._hidden:
            self._hidden[code] = next(self._characters, "")
        if not self._hidden[code]:
            raise TooLargeError("The text has too many pieces of code. Send it in parts.")
        return self._hidden[code]

    def hide_inline(self, prose: str) -> str:
        """Code runs from some backticks to the next run of as many."""
        runs = list(_TICKS.finditer(prose))
        partners: dict[re.Match[str], re.Match[str] | None] = {}
        later: dict[str, re.Match[str]] = {}
        for run in reversed(runs):
            partners[run], later[run[0]] = later.get(run[0]), run
        parts, position = [], 0
        for run in runs:
            if run.start() >= position and (partner := partners[run]):
                parts += [self._plain(prose[position : run.start()]), self.hide(prose[run.start() : partner.end()])]
                position = partner.end()
        return "".join(parts) + self._plain(prose[position:])

    def hide_all(self, text: str) -> str:
        blocks, parts = CodeBlocks(), []
        for line in text.split("\n"):
            parts.append(self.hide(line) if blocks.holds(line) else self.hide_inline(line))
            blocks.pass_line(line)
        return "\n".join(parts)

    def reveal(self, text: str) -> str:
        return text.translate({ord(character): code for code, character in self._hidden.items()})

    def _plain(self, prose: str) -> str:
        """The text's own private-use characters must not be taken for ours."""
        return _PRIVATE.sub(lambda found: self.hide(found[0]), prose)
