"""Hide Markdown's code from the translator, each piece behind one private-use character that it carries through."""

import re
from collections.abc import Sequence
from itertools import chain

from markdown_it import MarkdownIt

from wordgate.errors import TooLargeError

_BLOCKS = MarkdownIt("commonmark").disable("inline").disable("html_block")
# CommonMark does not let a fence open at the end of a sentence, but people and models write it so.
_LATE_FENCE = re.compile(r"(?=[^`]*[^\W\d])[^`]+(`{3,})[\w+#-]*\s*")
_TICKS = re.compile(r"`+")
_PRIVATE_USE = (range(0xF0000, 0xFFFFE), range(0x100000, 0x10FFFE))
_PRIVATE = re.compile("[\U000f0000-\U0010ffff]")


def find_code_lines(lines: Sequence[str]) -> tuple[set[int], int]:
    """Which lines are in fenced or indented code, and the line on which the last outermost block starts."""
    late = {i: found[1] for i, line in enumerate(lines) if "```" in line and (found := _LATE_FENCE.fullmatch(line))}
    text = "\n".join(f"{late[i]}code" if i in late else line.replace("\r", " ") for i, line in enumerate(lines))
    code, last_start = set[int](), 0
    for block in _BLOCKS.parse(text + "\n"):
        if block.map and block.type in ("fence", "code_block"):
            code.update(range(block.map[0] + (block.map[0] in late), block.map[1]))
        if block.map and not block.level:
            last_start = block.map[0]
    return code, last_start


class Hider:
    """Is shown a text's lines in order, since code between backticks may go on in the next line."""

    def __init__(self) -> None:
        self._characters = map(chr, chain(*_PRIVATE_USE))
        self._hidden: dict[str, str] = {}  # by the code that each character stands for
        self.open_ticks = ""

    def hide(self, code: str) -> str:
        if code not in self._hidden:
            self._hidden[code] = next(self._characters, "")
        if not self._hidden[code]:
            raise TooLargeError("The text has too many pieces of code. Send it in parts.")
        return self._hidden[code]

    def hide_inline(self, prose: str) -> str:
        """Code runs from some backticks to the next run of as many or, if it starts a word, to the line's end."""
        runs = list(_TICKS.finditer(prose))
        partners: dict[re.Match[str], re.Match[str] | None] = {}
        first: dict[str, re.Match[str]] = {}
        for run in reversed(runs):
            partners[run], first[run[0]] = first.get(run[0]), run
        position = first[self.open_ticks].end() if self.open_ticks in first else 0
        parts, self.open_ticks = [self.hide(prose[:position])] if position else [], ""
        for run in runs:
            starts_word = (
                not prose[run.start() - 1 : run.start()].isalnum() and prose[run.end() : run.end() + 1].strip()
            )
            if run.start() >= position and ((partner := partners[run]) or starts_word):
                end, self.open_ticks = (partner.end(), "") if partner else (len(prose), run[0])
                parts += [self._plain(prose[position : run.start()]), self.hide(prose[run.start() : end])]
                position = end
        return "".join(parts) + self._plain(prose[position:])

    def hide_all(self, text: str) -> str:
        code, _ = find_code_lines(lines := text.split("\n"))
        self.open_ticks = ""
        return "\n".join(self.hide(line) if i in code else self.hide_inline(line) for i, line in enumerate(lines))

    def reveal(self, text: str) -> str:
        return text.translate({ord(character): code for code, character in self._hidden.items()})

    def _plain(self, prose: str) -> str:
        """The text's own private-use characters must not be taken for ours."""
        return _PRIVATE.sub(lambda found: self.hide(found[0]), prose)
