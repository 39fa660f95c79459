"""Whatever must not be translated is replaced by one private-use character, whose range says how it may move.

A word goes wherever grammar puts it. Ordered words, such as `%s`, also keep their order. Tags keep their nesting.
"""

from collections import defaultdict
from collections.abc import Iterator

import regex

from wordgate.core.errors import TooLargeError
from wordgate.core.pacing import pace
from wordgate.translation.text.scanning import PacedPattern

_WORDS, _ORDERED, _OPENINGS = range(0xF0000, 0xF8000), range(0xF8000, 0xFFFFE), range(0x100000, 0x107FFE)
_TO_CLOSING = 0x8000
ANY = regex.compile("[\U000f0000-\U0010ffff]")
WORD = regex.compile("[\U000f0000-\U000fffff]")
ORDERED = regex.compile("[\U000f8000-\U000fffff]")
TAG = regex.compile("[\U00100000-\U0010ffff]")
OPENING = regex.compile("[\U00100000-\U00107fff]")
CLOSING = regex.compile("[\U00108000-\U0010ffff]")
_SPLIT_WORD = PacedPattern(rf"(?<!\p{{LC}})\p{{LC}}++(?:{TAG.pattern}++\p{{Ll}}++){{1,1000}}+")
_CONTENT = regex.compile(rf"[\p{{L}}\p{{N}}]|{WORD.pattern}")
_TAG_RUN, _LETTER_RUN = regex.compile(f"{TAG.pattern}+"), regex.compile(r"\p{LC}+")
_RUN = regex.compile(f"{ANY.pattern}{{1,1000}}")


def has_placeholders(text: str) -> bool:
    return not text.isascii() and bool(ANY.search(text))


class Placeholders:
    """Characters that `text` already has are never handed out, so one set can be used on top of another."""

    def __init__(self, text: str = "") -> None:
        self.originals: dict[str, object] = {}  # each is revealed as its str()
        self._taken: set[str] = set()
        for run in () if text.isascii() else _RUN.finditer(text):
            pace()
            self._taken.update(run[0])
        self._free: dict[range, Iterator[int]] = {kind: iter(kind) for kind in (_WORDS, _ORDERED, _OPENINGS)}
        self._words: dict[object, str] = {}
        self._open: dict[str, list[str]] = defaultdict(list)

    def word(self, original: object) -> str:
        if original not in self._words:
            self._words[original] = self._keep(self._next(_WORDS), original)
        return self._words[original]

    def ordered(self, original: str) -> str:
        return self._keep(self._next(_ORDERED), original)

    def opening(self, name: str, original: object) -> str:
        self._open[name].append(self._next(_OPENINGS))
        return self._keep(self._open[name][-1], original)

    def closing(self, name: str, original: object) -> str:
        """The partner of the last opening of that name, if there is one."""
        return self._keep(partner(self._open[name].pop() if self._open[name] else self._next(_OPENINGS)), original)

    def claim(self, character: str, original: str) -> bool:
        """Use that very character, if it is free."""
        if character in self._taken or character in self.originals:
            return False
        self._taken.add(self._keep(character, original))
        return True

    def reveal(self, text: str) -> str:
        def revealed(found: "regex.Match[str]") -> str:
            pace()
            return str(self.originals.get(found[0], found[0]))

        return ANY.sub(revealed, text) if self.originals else text

    def _keep(self, character: str, original: object) -> str:
        self.originals[character] = original
        return character

    def _next(self, kind: range) -> str:
        for character in map(chr, self._free[kind]):
            pace()
            if character not in self._taken and partner(character) not in self._taken:
                return character
        raise TooLargeError(f"One passage has over {len(kind)} tags, placeholders or pieces of code. Send it in parts.")


def spare_word(number: int, is_ordered: bool) -> str:
    """Counted from the end of its range, which is handed out last."""
    kind = _ORDERED if is_ordered else _WORDS
    return chr(kind[-1 - number % len(kind)])


def partner(tag: str) -> str:
    return chr(ord(tag) ^ _TO_CLOSING)


def clear_of_words(text: str) -> str:
    """Move tags out of the middle of a word, as after a bold initial: it cannot be translated in halves."""

    def widened(word: "regex.Match[str]") -> str:
        return enclose(_select(_LETTER_RUN, word[0]), tags_in(word[0]))

    return _SPLIT_WORD.sub(widened, text)


def tags_in(text: str) -> str:
    return _select(_TAG_RUN, text)


def enclose(word: str, tags: str) -> str:
    """Set the word among tags that stood inside it, before the first that closes. They keep their order."""
    cut = first.start() if (first := CLOSING.search(tags)) else len(tags)
    return tags[:cut] + word + tags[cut:]


def _select(pattern: "regex.Pattern[str]", text: str) -> str:
    runs = []
    for run in pattern.finditer(text):
        pace()
        runs.append(run[0])
    return "".join(runs)


def keeps_structure(source: str, translation: str) -> bool:
    """Whether every placeholder came back once, in a place where it still works."""
    if not has_placeholders(source):
        return not has_placeholders(translation)
    if sorted(ANY.findall(source)) != sorted(ANY.findall(translation)):
        return False
    if ORDERED.findall(source) != ORDERED.findall(translation) or not _filled(source) <= _filled(translation):
        return False
    if tags_in(source) == tags_in(translation):
        return True
    nesting = _nesting(source)
    return nesting is not None and nesting == _nesting(translation)


def _filled(text: str) -> set[str]:
    """The openings whose pair has something in it."""
    filled, content, position = set(), 0, 0
    content_before: dict[str, int] = {}  # how many stretches between tags had content, at each opening
    for tag in TAG.finditer(text):
        pace()
        if _CONTENT.search(text, position, tag.start()):
            content += 1
        position = tag.end()
        if OPENING.match(tag[0]):
            content_before[tag[0]] = content
        elif content_before.get(partner(tag[0]), content) < content:
            filled.add(partner(tag[0]))
    return filled


def _nesting(text: str) -> dict[str, tuple[str, int]] | None:
    """Each tag's parent, and how many tags without a partner precede it. None if pairs overlap."""
    places, parents, lone = {}, [""], 0
    tags = tags_in(text)
    present = set(tags)
    for tag in tags:
        pace()
        is_paired = partner(tag) in present
        if is_paired and CLOSING.match(tag):
            if parents.pop() != partner(tag):
                return None
            continue
        places[tag] = parents[-1], lone
        if is_paired:
            parents.append(tag)
        else:
            lone += 1
    return places
