"""Join a paragraph's lines. What stood at a line's end is judged by how the document writes it elsewhere."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from wordgate.translation.formats.pdf.blocks import Run
from wordgate.translation.formats.pdf.korean import HANGUL, KoreanSpacing
from wordgate.translation.formats.pdf.lines import UNSPACED, Line, merged

HYPHENS = "-\u2010\u00ad"
_WORD = re.compile(r"[^\W\d_]+(?:[-\u2010][^\W\d_]+)*")
_BROKEN = re.compile(rf"(?<![^\W\d_])((?:[^\W\d_]+[-\u2010])?)([^\W\d_]+)[{HYPHENS}]$")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NEVER_HYPHENATED = re.compile(f"[\u0590-\u06ff\u0900-\u097f가-힣{UNSPACED}]")
_BETWEEN_SCRIPTS = re.compile("(?:[A-Za-z0-9](?= ?[一-鿿ぁ-ヿ])|[一-鿿ぁ-ヿ](?= ?[A-Za-z0-9]))( ?)")
_OPEN_ADDRESS = re.compile(r"(?:https?:|www\.)\S*(?:[/_=?&#-]|(\.))$|https?:$")
# After these, a hyphen stands for a shared part: "pre- and post-war", "Ein- und Ausgang".
_CONJUNCTIONS = frozenset("and or und oder bzw sowie och og eller".split())
_HEADS = frozenset("self well non half cross high low long short full".split())
_TAILS = frozenset("based old known related driven owned free term year up même mêmes là".split())
_NUMBERS = frozenset("one two three four five six seven eight nine twenty thirty forty fifty".split())
_FRENCH_INVERSION = re.compile(r"\w+(?:ez-(?:vous|moi|nous)|ons-nous|[td]-(?:ils?|elles?))")
LONGEST_WORD = 80


class Joiner:
    def __init__(self, lines: Sequence[Line]) -> None:
        """`lines` are all of the document's, in order."""
        self._words: Counter[str] = Counter()
        self._heads, self._tails = set(_HEADS | _NUMBERS), set(_TAILS)
        self._korean = KoreanSpacing(line.text for line in lines)
        is_broken = False
        for line in lines:
            words = _WORD.findall(line.text.lower().replace("\u2010", "-"))[is_broken:]
            is_broken = line.text[-1] in HYPHENS
            self._words.update(words[:-1] if is_broken else words)
        self._compounds: set[tuple[str, str]] = set()
        for word in [word for word in self._words if "-" in word]:
            self._compounds.update(pairwise(parts := word.split("-")))
            self._heads.update(part for part in parts[:-1] if len(part) > 3)
            self._tails.update(part for part in parts[1:] if len(part) > 3)
        # Browsers hyphenate with U+2010 and some programs with U+00AD, which sets the author's own hyphens apart.
        ends = Counter(line.text[-1] for line in lines)
        added = ends["\u00ad"] + ends["\u2010"] * (not any("\u2010" in line.text[:-1] for line in lines))
        self._marks_own_hyphens = added > ends["-"] or (added > 0 and ends["\u00ad"] == 0)
        broken = [halves for a, b in pairwise(lines) if (halves := _parts(a.text, b.text))]
        mended = sum((head + tail).lower() in self._words for head, tail, _ in broken)
        breakable = sum(line.text[-4:].lower() != line.text[-4:].upper() for line in lines)  # in a script with case
        self._hyphenates = len(lines) < 100 or mended > 0.15 * len(broken) or len(broken) > 0.05 * breakable
        self._keeps_end_spaces = sum(line.ends_in_space for line in lines) > 0.1 * len(lines)
        korean = [(a.text, b.text) for a, b in pairwise(lines) if HANGUL.match(a.text[-1]) and HANGUL.match(b.text)]
        self._keeps_korean_words = sum(self._korean.has_space(*pair) for pair in korean) > 0.7 * len(korean)
        mixed = [found[1] for line in lines for found in _BETWEEN_SCRIPTS.finditer(line.text)]
        self._spaces_scripts = 2 * mixed.count(" ") > len(mixed)

    def join(self, lines: Sequence[Line]) -> list[Run]:
        runs = list(lines[0].runs)
        for above, line in pairwise(lines):
            if above.text[-1] in HYPHENS and above.text[-2:-1].strip():
                ending = self._hyphen(above.text, line.text)
                runs[-1] = Run(runs[-1].text[:-1] + ending, runs[-1].style)
            elif self._has_space(above, line):
                runs.append(Run(" "))
            runs += line.runs
        return merged(Run(text.replace("\u00ad", ""), style) for text, style in runs)

    def _hyphen(self, above: str, below: str) -> str:
        """What becomes of it: nothing, a hyphen, or a hyphen and a space."""
        parts = _parts(above, below)
        if not parts or _NEVER_HYPHENATED.match(above[-2]) or _OPEN_ADDRESS.search(above[-200:]):
            is_added = above[-1] == "\u00ad" or (above[-1] == "\u2010" and self._marks_own_hyphens)
            return "" if is_added else above[-1]
        written_head, written_tail, is_in_compound = parts
        head, tail = written_head.lower(), written_tail.lower()
        is_whole_word, is_compound = head + tail in self._words, (head, tail) in self._compounds
        if self._marks_own_hyphens and above[-1] != "-":
            return "-" if is_compound and not is_whole_word else ""
        if tail in _CONJUNCTIONS and not (is_whole_word or is_compound or is_in_compound):
            return "- "
        if self._marks_own_hyphens or (written_tail[0].isupper() and not (written_head + written_tail).isupper()):
            return "" if is_whole_word and not is_compound else "-"
        if is_whole_word or is_compound:
            return "-" if is_compound and self._words[f"{head}-{tail}"] >= self._words[head + tail] else ""
        if not self._hyphenates or len(head) == 1 or (written_head.isupper() and written_tail.islower()):
            return "-"
        if _FRENCH_INVERSION.fullmatch(f"{head}-{tail}"):
            return "-"
        is_head, is_tail = head in self._words or head in self._heads, tail in self._words or tail in self._tails
        if head in _HEADS or (tail in _TAILS and len(head) > 2):
            return "-" if is_tail or len(tail) > 4 else ""
        return "-" if is_head and is_tail and (is_in_compound or head in self._heads or tail in self._tails) else ""

    def _has_space(self, above: Line, below: Line) -> bool:
        last, first = above.text[-1], below.text[0]
        if self._keeps_end_spaces and HANGUL.search(last + first) and not HANGUL.match(min(last, first)):
            return above.ends_in_space
        if HANGUL.match(last) and first == "(":
            return self._korean.has_space(above.text, below.text)
        if HANGUL.match(first) and (last.isalnum() or last in "’”)"):
            if self._keeps_korean_words and HANGUL.match(last):
                return True
            return above.ends_in_space if self._keeps_end_spaces else self._korean.has_space(above.text, below.text)
        if HANGUL.match(first) and last in "‘“([":
            return above.ends_in_space
        if _UNSPACED.match(last) or _UNSPACED.match(first):
            return above.ends_in_space or (self._spaces_scripts and bool(_BETWEEN_SCRIPTS.match(last + first)))
        if last in "—–/" and above.text[-2:-1].strip():
            return False
        if address := _OPEN_ADDRESS.search(above.text[-200:]):
            return bool(address[1]) and not first.islower()
        return True


def _parts(above: str, below: str) -> tuple[str, str, bool] | None:
    """The letters on each side of a hyphen at a line's end, and whether their word has another hyphen."""
    if above[-1] not in HYPHENS:
        return None
    head, tail = _BROKEN.search(above[-LONGEST_WORD:]), _WORD.match(below)
    if not (head and tail):
        return None
    first, *others = re.split("[-\u2010]", tail[0])
    return head[2], first, bool(head[1] or others)
