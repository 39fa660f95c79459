"""What is said in subtitles of any format. A sentence over several cues is one passage, and is shared between them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from math import ceil

import regex

from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, Location, Passage, splice, unless_unchanged
from wordgate.translation.formats.limits import Budget
from wordgate.translation.text.placeholders import ANY, CLOSING, OPENING, TAG, Placeholders, partner
from wordgate.translation.text.protected_spans import protect
from wordgate.translation.text.sharing import cut_like, share
from wordgate.translation.text.wrapping import break_evenly, joint

_DIRECTION = r"[\u200e\u200f\u202a-\u202c]|&(?:lrm|rlm);"
NEW_SPEAKER = regex.compile(rf"(?:<[^<>]*+>|{_DIRECTION})*+(?:[-–—♪♫\[(]|# |>>|&gt;&gt;|\p{{Lu}}[\p{{Lu}} .]++:)")
# YouTube pads its lines. Marks of direction around a line are for the source's script.
_PADDING = rf"(?:[ \t\xa0]|&nbsp;|{_DIRECTION})*+"
_LEADING_PADDING, _TRAILING_PADDING = regex.compile(_PADDING), regex.compile(f"(?r){_PADDING}")
_ENCLOSING = regex.compile(r"[\p{Quotation_Mark}\p{Ps}\p{Pe}]")
_SENTENCE_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…]")
# The language is not known yet. These are titles and initials, which no sentence ends with in most.
_ABBREVIATION = regex.compile(r"\b(?:Mr|Mrs|Ms|Mme|Dr|Prof|St|Sr|Sra|Hr|Fr|Lt|Sgt|Capt|vs|\p{L}\.\p{Lu}|[A-HJ-Z])\.$")
_LOWER_CASE = regex.compile(r"\W*+\p{Ll}")
_ENDS_OPEN = regex.compile(r"(?r)[\p{L}\p{M}\p{N}%,;:、，،]")
_ENDS_IN_CLAUSE = regex.compile(r"(?r)[,、，،]|\S \S+ \p{Ll}+")
_CASED = regex.compile(r"\p{LC}")
_SMALL_LETTER = regex.compile(r"\p{Ll}")
# By these subtitlers show that a sentence goes on.
_LEADING_DOTS = regex.compile(r"(?:\.\.\.|…) ?")
_TRAILING_DOTS = regex.compile(r"(?r) ?(?:\.\.\.|…)")
_SOUND_OR_SONG = regex.compile(r"(?r)[♪♫\])]| #")
_LEADING_TAGS, _TRAILING_TAGS = regex.compile(f"{TAG.pattern}*+"), regex.compile(f"(?r){TAG.pattern}*+")
_WIDE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
CONTEXT_CHARACTERS = 60
WIDE_CHARACTERS_IN_LINE = 16
# Captions with no punctuation would otherwise be one sentence.
MOST_CUES, MOST_CHARACTERS = 8, 400
# The longest silence within a sentence: before a small letter, and before anything else.
LONG_PAUSE_S, SHORT_PAUSE_S = 10, 2


@dataclass(frozen=True)
class Notation:
    line_end: re.Pattern[str]
    escape: Callable[[str], str]
    usual_line_end: str = "\n"
    hide: Callable[[str, Placeholders], str] = protect


@dataclass(frozen=True, slots=True)
class Speech:
    """One speaker's text in one cue."""

    raw: str
    start: int
    cue: int
    line: int
    shown_s: tuple[float, float]
    speaker: str | None  # None if it must stay by itself

    @property
    def location(self) -> Location:
        return {"cue": self.cue, "line": self.line}


def read_speeches(source: str, speeches: Iterable[Speech], notation: Notation, budget: Budget) -> Document:
    def changes() -> Iterator[tuple[int, int, Document]]:
        for sentence in _sentences(speeches, notation):
            first, *others = _Shared(sentence, notation).passages() if sentence[1:] else [_whole(sentence[0], notation)]
            for speech, passage in zip(sentence, [budget.add(first), *others], strict=True):
                yield speech.start, speech.start + len(speech.raw), [passage]

    return splice(source, changes())


def _sentences(speeches: Iterable[Speech], notation: Notation) -> Iterator[list[Speech]]:
    """Each run of speeches at whose end a sentence ends."""
    run: list[tuple[Speech, str]] = []
    for speech in speeches:
        pace()
        words = _words(speech, notation)
        is_full = len(run) == MOST_CUES or len(words) + sum(len(said) for _, said in run) > MOST_CHARACTERS
        if run and (is_full or not _may_go_on(*run[-1], speech, words)):
            yield from _confirmed(run)
            run = []
        run.append((speech, words))
    yield from _confirmed(run) if run else ()


def _words(speech: Speech, notation: Notation) -> str:
    """Without tags. Empty if it is too long to be joined to another."""
    if len(speech.raw) > 2 * MOST_CHARACTERS:
        return ""
    hidden = notation.hide(" ".join(_lines(speech.raw, notation)), Placeholders(speech.raw))
    return ANY.sub("Word", TAG.sub("", hidden)).strip()


def _lines(raw: str, notation: Notation) -> Iterator[str]:
    for line in notation.line_end.split(raw):
        pace()
        start = _LEADING_PADDING.match(line).end()  # type: ignore[union-attr]
        yield line[start : _TRAILING_PADDING.match(line, start).start()]  # type: ignore[union-attr]


def _may_go_on(before: Speech, said: str, after: Speech, saying: str) -> bool:
    pause_s = after.shown_s[0] - before.shown_s[1]
    is_next = after.cue == before.cue + 1 and after.shown_s[0] >= before.shown_s[0] and pause_s <= LONG_PAUSE_S
    is_same_speaker = before.speaker is not None and after.speaker in (before.speaker, "")
    begins_afresh = NEW_SPEAKER.match(saying) or NEW_SPEAKER.match(after.raw)
    if not (is_next and is_same_speaker and saying) or begins_afresh or _SOUND_OR_SONG.match(said):
        return False
    if before.raw.splitlines()[-1] == after.raw.splitlines()[0] and "\n" in before.raw + after.raw:
        return False  # captions that roll up repeat a line
    if _TRAILING_DOTS.match(said):
        return bool(_LOWER_CASE.match(saying) or _LEADING_DOTS.match(saying))
    end = _bare(said[-CONTEXT_CHARACTERS:])
    if not (_ENDS_OPEN.match(end) or _ABBREVIATION.search(end)):
        return False
    if _LOWER_CASE.match(saying):
        return True
    # A title or a sign has no full stop either.
    has_no_case = not _SMALL_LETTER.search(said + saying)
    is_unfinished = has_no_case or _ENDS_IN_CLAUSE.match(end) or _ABBREVIATION.search(end)
    return bool(is_unfinished) and pause_s <= SHORT_PAUSE_S


def _confirmed(run: list[tuple[Speech, str]]) -> Iterator[list[Speech]]:
    """Many subtitles have no full stops at all. Unless the run ends in one, only a small letter or a comma joins.

    Where there are no capitals either, as in automatic captions, a small letter says nothing.
    """
    last = _bare(run[-1][1])
    is_punctuated = _SENTENCE_END.match(last) and (_CASED.search(last) or not last.endswith(("?", "!", "？", "！")))
    has_capitals = any(not said.islower() for _, said in run)
    sentence = [run[0][0]]
    for (_, said), (speech, saying) in pairwise(run):
        if not (is_punctuated or (has_capitals and _LOWER_CASE.match(saying)) or said.endswith((",", "、", "，", "،"))):
            yield sentence
            sentence = []
        sentence.append(speech)
    yield sentence


def _unwrapped(raw: str, notation: Notation, placeholders: Placeholders) -> tuple[str, list[int]]:
    """A line break inside a sentence is only wrapping. One between sentences stays; each of those has its lines."""
    lines = notation.hide("\n".join(_lines(raw, notation)), placeholders).split("\n")
    prose, line_counts = [lines[0]], [1]
    for before, line in pairwise(lines):
        pace()
        if _ends_sentence(before, line) or NEW_SPEAKER.match(TAG.sub("", line[:CONTEXT_CHARACTERS])):
            prose.append("\n" + line)
            line_counts.append(1)
        else:
            prose.append(joint(before, line) + line)
            line_counts[-1] += 1
    return "".join(prose), line_counts


def _wrapped(text: str, line_counts: list[int], raw: str, notation: Notation, placeholders: Placeholders) -> str:
    sentences = notation.escape(text).split("\n")
    counts = chain(line_counts, [1] * len(sentences))
    lines = [line for each, count in zip(sentences, counts, strict=False) for line in _broken(each, count)]
    line_end = found[0] if (found := notation.line_end.search(raw)) else notation.usual_line_end
    # An empty line would end the cue.
    return placeholders.reveal("\n".join(line for line in lines if line.strip())).replace("\n", line_end)


def _broken(text: str, count: int) -> list[str]:
    """Chinese and Japanese have no spaces. A break may then fall within a word, so a line that fits gets none."""
    if count == 1 or len(text) > MOST_CHARACTERS or not _WIDE.search(text):
        return break_evenly(text, count)
    shown = TAG.sub("", text)
    width = len(shown) - sum(map(str.isascii, shown)) / 2
    return cut_like(text, ["-"] * min(count, ceil(width / WIDE_CHARACTERS_IN_LINE)))


def _whole(speech: Speech, notation: Notation) -> Passage:
    placeholders = Placeholders(speech.raw)
    prose, line_counts = _unwrapped(speech.raw, notation, placeholders)

    def render(translation: str) -> str:
        return _wrapped(translation, line_counts, speech.raw, notation, placeholders)

    return unless_unchanged(prose, speech.raw, render, placeholders.originals, speech.location)


@dataclass(frozen=True, slots=True)
class _Part:
    """Of a sentence, in one cue. The tags around all of it, and the dots that carry it on, stay with the cue."""

    raw: str
    before: str
    prose: str
    after: str
    line_count: int


class _Shared:
    """The first cue's passage has the whole sentence. Those of the others are empty, and render their shares of it."""

    def __init__(self, speeches: list[Speech], notation: Notation) -> None:
        self._notation, self._location = notation, speeches[0].location
        self._placeholders = Placeholders("".join(each.raw for each in speeches))
        self._parts = [self._part(each.raw, each is speeches[0], each is speeches[-1]) for each in speeches]
        texts = [each.prose for each in self._parts]
        self._texts = [texts[0], *(joint(before, text) + text for before, text in pairwise(texts))]
        self._written: Iterator[str] = iter(())

    def passages(self) -> list[Passage]:
        first = Passage("".join(self._texts), self._render, self._placeholders.originals, self._location)
        return [first, *[Passage("", lambda _: next(self._written))] * (len(self._parts) - 1)]

    def _part(self, raw: str, is_first: bool, is_last: bool) -> _Part:
        text, line_counts = _unwrapped(raw, self._notation, self._placeholders)
        start, end = _around(text)
        if not is_first and (dots := _LEADING_DOTS.match(text, start, end)):
            start = dots.end()
        if not is_last and (dots := _TRAILING_DOTS.match(text, start, end)):
            end = dots.start()
        return _Part(raw, text[:start], text[start:end], text[end:], sum(line_counts))

    def _render(self, translation: str) -> str:
        if translation == "".join(self._texts):
            self._written = (each.raw for each in self._parts)
        else:
            self._written = map(self._write, self._parts, _with_pairs_whole(share(translation, self._texts)))
        return next(self._written)

    def _write(self, part: _Part, text: str) -> str:
        if part.after.lstrip().startswith((".", "…")):
            text = text.removesuffix(",")
        counts = [] if "\n" in text else [part.line_count]
        return _wrapped(part.before + text + part.after, counts, part.raw, self._notation, self._placeholders)


def _around(text: str) -> tuple[int, int]:
    """Where the tags at its start end, and those at its end begin, but for any whose partner is among the words."""
    start = _LEADING_TAGS.match(text).end()  # type: ignore[union-attr]
    end = _TRAILING_TAGS.match(text, start).start()  # type: ignore[union-attr]
    start = next((i for i in range(start) if partner(text[i]) in text[start:end]), start)
    return start, next((i + 1 for i in reversed(range(end, len(text))) if partner(text[i]) in text[start:end]), end)


def _with_pairs_whole(shares: list[str]) -> Iterator[str]:
    """Formatting ends with its cue, so what goes on past a cut is closed there and opened again."""
    closed, still_open = set(CLOSING.findall("".join(shares))), ""
    for text in shares:
        text = still_open + text
        still_open = "".join(
            tag for tag in OPENING.findall(text) if partner(tag) in closed and partner(tag) not in text
        )
        yield text + "".join(map(partner, reversed(still_open)))


def _ends_sentence(line: str, following: str) -> bool:
    line, following = _bare(line[-CONTEXT_CHARACTERS:]), _bare(following[:CONTEXT_CHARACTERS])
    return bool(_SENTENCE_END.match(line)) and not _ABBREVIATION.search(line) and not _LOWER_CASE.match(following)


def _bare(text: str) -> str:
    return _ENCLOSING.sub("", ANY.sub("word", TAG.sub("", text))).strip()
