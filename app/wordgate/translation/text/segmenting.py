"""Cut text into sentences that a model can take, keeping everything between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import regex
import sentencex

from wordgate.core.pacing import pace
from wordgate.translation.languages.language_codes import UNSPACED
from wordgate.translation.text.placeholders import CLOSING, TAG, WORD, has_placeholders
from wordgate.translation.text.scanning import PacedPattern


@dataclass(frozen=True)
class Sentence:
    text: str


# A plain string is kept as it is.
Piece = str | Sentence

_LAYOUT = PacedPattern(r"[\t-\r\x1c-\x1f\x85\u2028\u2029]\s*| {3}\s*|(?<![\p{Ll},])  |  (?!\p{Ll})")
_LETTER = regex.compile(r"\p{L}")
_LEADING = regex.compile(r"[\s\u200b\u200e\u200f\u2060\ufeff]*")
_TRAILING = regex.compile(f"(?r){_LEADING.pattern}")
_BULLET = regex.compile(r"\s*+(?:(?:[-*+>•‣◦·–—]|#{1,6}|\d{1,3}\.?\)|[A-Za-z]\.\)|\[[ xX]\]) ++){0,50}+")
_NUMBER_OR_BRACKET = PacedPattern(r"(?<!\S)(?P<number>[0-9]{1,3}|[A-Za-z])(?P<style>\.?\)|\.) ++(?=(?P<next>\S))|[()]")
_EARLY_NUMBERS = frozenset("123456789aA")
_FULL_STOP_BEFORE = regex.compile(
    rf"(?r)\p{{Sentence_Terminal}}(?:[\s\p{{Quotation_Mark}})]|{CLOSING.pattern}){{0,20}}+"
)
# In these, `2. Juni` is a date.
_WITH_ORDINAL_DOTS = frozenset("bs cs da de et fi hr hu is lb lv no pl sk sl sr tr".split())
_ENCLOSING = r"[\p{Quotation_Mark}\p{Ps}\p{Pe}]"
_QUOTE_OR_BRACKET = regex.compile(rf"{_ENCLOSING}(?<!\p{{L}}['’](?=\p{{L}}))")
_FAR_QUOTE_OR_BRACKET = PacedPattern(_QUOTE_OR_BRACKET.pattern)
_CLOSERS = regex.compile(
    rf"(?:{_ENCLOSING}|{CLOSING.pattern})++(?!\S)|\s»(?!\S)|(?:[\p{{Pe}}\p{{Pf}}]|{CLOSING.pattern})*"
)
# `"Stop!" he said` and 「行く。」と言った are one sentence each.
_GOES_ON_AFTER_QUOTE = regex.compile(r"\s*[\p{Ll},]|と|って|\p{Hangul}| (?:라고|하고|며)")
_WITHIN_REFERENCE = regex.compile(r"(?i)(?<=\b(?:art|para|par|sec|subs|cl|ch|fig|vol|pp|abs|nr|approx)s?\.)\s\d")
# Without a space, `ASP.NET` is a name; `shut.Did` is a slip.
_BREAK_WITHOUT_SPACE = regex.compile(r"(?<=\p{Ll}{3}[.!?]+)\p{Lu}\p{Ll}|(?<=[^\p{ASCII}\p{LC}][.!?]*)|\p{Lo}")
_AFTER_EMOJI_OR_ELLIPSIS = regex.compile(r"(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f…])(?= \p{Lu}\p{Ll})")
# Has no case and is no initial, so that a placeholder can both begin and end a sentence.
_ANY_WORD = "字"
# A clause that begins with one of these keeps its sense by itself.
_OPENS_CLAUSE = (
    r"(?i:unless|except|provided|but|because|although|though|whereas|while|if|when|where|which|so that|even if"
    r"|aber|sondern|weil|wenn|sofern|obwohl|während|dass|mais|sauf|à moins|parce que|lorsque"
    r"|pero|salvo|porque|aunque|mas|ma|perché|maar|tenzij|omdat|но|если|хотя)\b"
)
_GOES_ON = r"(?i:and|or|und|oder|et|ou)\b"
_NEGATION = regex.compile(r"(?ri)\b(?:not|no|never|neither|cannot|\w+n['’]t|nicht|kein\w{0,2}|pas|non|não|не)\b")
# Left at the end of a part, such a word would be dropped, or would lose what it applies to.
_NEEDS_NEXT = (
    r"(?i:\b(?:not|no|never|nor|neither|unless|without|except|only|even|if|and|or|the|an?|of|to|shall|may|must"
    r"|nicht|kein\w{0,2}|ohne|ne|pas|sans|non|sin|não|не)|n['’]t|\d)"
)
_CUTS = (
    regex.compile(r"(?<=[.!?;:][\"”’)]?)(?=\s)|(?<=[。！？；：])"),
    regex.compile(rf"(?<=,)(?= {_OPENS_CLAUSE})"),
    regex.compile(rf"(?<=,)(?= {_GOES_ON})"),
    regex.compile(r"(?<=[,،–—])(?=\s)|(?<=[，、])"),
    regex.compile(rf"(?<=\S)(?<!{_NEEDS_NEXT})(?= (?:{_OPENS_CLAUSE}|{_GOES_ON}))"),
    regex.compile(rf"(?<=\S)(?<!{_NEEDS_NEXT})(?=[\s\u200b])"),
    regex.compile(r"(?<=\S)(?=[\s\u200b])"),
)
_CLAUSE_CUTS, _PAUSE_CUTS = _CUTS[:2], _CUTS[:4]
_GRAPHEME = regex.compile(r"\X")
_CUT_WINDOW = 300
# sentencex takes quadratic time on text without spaces, so it sees a long line in overlapping windows.
_SCAN_WINDOW = 2000
_SCAN_CONTEXT = 200
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\uff01-\uff60]")
_UNSPACED_SCRIPT = regex.compile(rf"{_CJK.pattern}|[\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]")
_WITHOUT_FULL_STOPS = frozenset({"th", "lo"})
# Thai marks a sentence's end with only a space, and models drop sentences from long input.
_UNPUNCTUATED_CHARACTERS = 160


@dataclass(frozen=True)
class Segmenter:
    source: str
    target: str
    fits: Callable[[str], bool]

    def split(self, text: str) -> Iterator[Piece]:
        """Joined, the pieces are the text again, but for the target language's spacing between sentences."""
        position = 0
        is_one_line = text.isprintable() and "  " not in text
        for layout in () if is_one_line else _LAYOUT.finditer(text):
            yield from self._split_line(text[position : layout.start()])
            yield layout[0]
            position = layout.end()
        yield from self._split_line(text[position:])

    def _split_line(self, line: str) -> Iterator[Piece]:
        if not has_letters(line):
            yield line
            return
        for item in self._items(line):
            start = _end_of(_BULLET, item)
            yield item[:start]
            previous = ""
            for sentence in self.sentences(item[start:]):
                yield from self.fit(self._respace(previous, sentence))
                previous = sentence

    def _items(self, line: str) -> Iterator[str]:
        """Cut before each number of a list that is typed on one line. sentencex would take its dot for a full stop."""
        if ". " not in line and ") " not in line:
            yield line
            return
        start, open_brackets, has_full_stop = 0, 0, _ends_sentence(line, len(line))
        expected: tuple[str, str] | None = None
        for found in _NUMBER_OR_BRACKET.finditer(line):
            number, style = found["number"], found["style"]
            if found[0] == "(" or (open_brackets and ")" in found[0]):
                open_brackets += 1 if found[0] == "(" else -1
            elif number and self._is_item(found, expected, has_full_stop):
                yield line[start : found.start()]
                following = str(int(number) + 1) if number.isdigit() else chr(ord(number) + 1)
                start, expected = found.start(), (following, style)
        yield line[start:]

    def _is_item(self, found: "regex.Match[str]", expected: tuple[str, str] | None, has_full_stop: bool) -> bool:
        """`1)` and `1.` are also found inside sentences, so they count only in a series that begins the line."""
        number, style = found["number"], found["style"]
        is_in_series = found.start() == 0 or (number, style) == expected
        if style == ".)":  # otherwise it may close a bracket that an earlier line opened
            return is_in_series or number in _EARLY_NUMBERS
        if not number.isdigit() or found["next"].islower() or (style == "." and self.source in _WITH_ORDINAL_DOTS):
            return False
        # Items are punctuated alike, so in "1. Set it to 2. Then wait." the dot is a full stop.
        if style == "." and found.start() and has_full_stop and not _ends_sentence(found.string, found.start()):
            return False
        return is_in_series

    @classmethod
    def has_clauses(cls, text: str) -> bool:
        """Whether `halve` would cut it at a pause, where its sense survives."""
        cut = _best_cut(text)
        return any(pattern.match(text, cut) for pattern in _PAUSE_CUTS) and not cls.severed_negation(text)

    @staticmethod
    def severed_negation(text: str) -> str | None:
        """The word that `halve` would part from some of what it negates, as in "must not drive | or drink"."""
        cut = _best_cut(text)
        if any(pattern.match(text, cut) for pattern in _CLAUSE_CUTS):
            return None
        found = _NEGATION.search(text, text.rfind(";", 0, cut) + 1, cut)
        return found[0] if found else None

    def halve(self, text: str) -> Iterator[Piece]:
        """Cut near the middle, at a clause if there is one, else at a space, else between characters."""
        cut = _best_cut(text)
        yield from self.fit(text[:cut])
        if self.target not in UNSPACED and _UNSPACED_SCRIPT.match(text, cut - 1) and not text[cut].isspace():
            yield " "
        if self.target in UNSPACED and self.source not in UNSPACED and text[cut - 1 : cut + 1] in (", ", "; ", ": "):
            cut += 1  # the target's own mark has its space built in
        yield from self.fit(text[cut:])

    def sentences(self, line: str) -> Iterator[str]:
        start = scanned = 0
        while scanned < len(line):
            pace()
            window = line[scanned : scanned + _SCAN_WINDOW]
            is_last = scanned + len(window) == len(line)
            cuts = [scanned + cut for cut in self._boundaries(window) if is_last or cut < _SCAN_WINDOW - _SCAN_CONTEXT]
            for cut in cuts:
                yield line[start:cut]
                start = cut
            if is_last:
                break
            scanned = start if cuts else scanned + _SCAN_WINDOW - 2 * _SCAN_CONTEXT
        yield line[start:]

    def _boundaries(self, line: str) -> list[int]:
        # sentencex keeps a quotation whole, and a model would then drop some of its sentences.
        unquoted = _QUOTE_OR_BRACKET.sub(
            " ", WORD.sub(_ANY_WORD, TAG.sub(" ", line)) if has_placeholders(line) else line
        )
        cuts = set() if line.isascii() else {found.start() for found in _AFTER_EMOJI_OR_ELLIPSIS.finditer(line)}
        position = 0
        for sentence in sentencex.segment(self.source, unquoted)[:-1]:
            stop = position + len(sentence.rstrip())
            position += len(sentence)
            cut = _end_of(_CLOSERS, line, stop)
            if _WITHIN_REFERENCE.match(line, cut):
                continue
            if TAG.sub("", line[stop:cut]) and _GOES_ON_AFTER_QUOTE.match(line, cut):
                continue
            if line[cut : cut + 1].isspace() or _BREAK_WITHOUT_SPACE.match(line, cut) or CLOSING.match(line, cut - 1):
                cuts.add(cut)
        return sorted(cuts - {0, len(line)})

    def _respace(self, previous: str, sentence: str) -> str:
        if not (has_letters(previous) and has_letters(sentence)):
            return sentence
        if self.target in UNSPACED:
            return sentence if self.source in UNSPACED else sentence.removeprefix(" ")
        is_unspaced = self.source in UNSPACED or _CJK.search(previous[-3:])
        return f" {sentence}" if is_unspaced and not sentence[0].isspace() else sentence

    def fit(self, text: str) -> Iterator[Piece]:
        """Trim one sentence, and cut it until every part fits the model."""
        pace()
        before, core, after = trim(text)
        yield before
        if not has_letters(core):
            yield core
        elif len(core) > 1 and (self._holds_unmarked_sentences(core) or not self.fits(core)):
            yield from self.halve(core)
        else:
            yield Sentence(core)
        yield after

    def _holds_unmarked_sentences(self, text: str) -> bool:
        third = len(text) // 3
        return self.source in _WITHOUT_FULL_STOPS and len(text) > _UNPUNCTUATED_CHARACTERS and " " in text[third:-third]


def has_letters(text: str) -> bool:
    return bool(_LETTER.search(text))


def _ends_sentence(text: str, end: int) -> bool:
    return bool(_FULL_STOP_BEFORE.match(text, 0, end))


def trim(text: str) -> tuple[str, str, str]:
    """Set apart the whitespace at each end, and a quote or bracket there whose partner is in another sentence."""
    start = _end_of(_LEADING, text)
    end = _TRAILING.match(text, start).start()  # type: ignore[union-attr]
    if (lone := _FAR_QUOTE_OR_BRACKET.search(text)) and not _FAR_QUOTE_OR_BRACKET.search(text, lone.end()):
        if lone.start() == start:
            start = _end_of(_LEADING, text[:end], lone.end())
        elif lone.end() == end:
            end = len(text[: lone.start()].rstrip())
    return text[:start], text[start:end], text[end:]


def _end_of(pattern: "regex.Pattern[str]", text: str, position: int = 0) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _best_cut(text: str) -> int:
    middle = len(text) // 2
    reach = min(_CUT_WINDOW, len(text) * 3 // 10)
    start, end = max(1, middle - reach), middle + reach + 1
    for pattern in (*_CUTS, _GRAPHEME):
        window = pattern.finditer(text, start, end)
        if cuts := [found.end() for found in window if found.end() < min(end, len(text))]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return middle
