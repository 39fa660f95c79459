"""Notice a translation that is too short or too long for its source, or that stops in mid-sentence."""

import math

import regex

# A language's size against English, and how much that varies in a sentence of news. From NTREX's even lines.
_MEASURED = {
    language: (float(scale), float(spread))
    for language, scale, spread in map(
        str.split,
        """ar 0.92 0.141, bn 1.00 0.115, de 1.18 0.108, en 1 0, es 1.14 0.114, fa 0.96 0.140, fr 1.17 0.134,
        hi 1.08 0.124, hy 1.06 0.137, ja 0.89 0.135, ko 0.85 0.158, lo 1.07 0.164, ro 1.17 0.135, si 1.04 0.132,
        th 0.97 0.162, vi 1.11 0.124, zh 0.90 0.155""".split(","),
    )
}
_UNMEASURED = 1.0, 0.15
# A few words may have any length.
SLACK = 20
SHORT_DEVIATIONS = 2.45
LONGEST_RATIO = 2.0
LEAST_JUDGED_SIZE = 25
# In so long a sentence, a lost ending hardly shows in the length.
LONG_SIZE = 200

_HAN, _SYLLABLE = regex.compile(r"\p{Han}"), regex.compile(r"[\p{Hangul}\p{Ethiopic}\p{Hiragana}\p{Katakana}]")
_BEYOND_ALPHABETS = regex.compile(r"[\u1100-\u1fff\u2d80-\U0010ffff]")  # where all of those are
_CLOSERS = r"[\s\p{Quotation_Mark}\p{Pe}\p{Co}\p{Cf}]*+$"
_ENDS_SENTENCE = regex.compile(rf"[.!?。！？]{_CLOSERS}")
_ENDS_IN_WORD = regex.compile(r"[\p{L}\p{M}\p{N},]$")
_WITHOUT_FULL_STOPS = frozenset({"bo", "dz", "km", "lo", "my", "th"})


def size(text: str) -> float:
    """About the characters that it would take in English."""
    if text.isascii() or not _BEYOND_ALPHABETS.search(text):
        return len(text)
    return len(text) + 2 * len(_HAN.findall(text)) + 0.8 * len(_SYLLABLE.findall(text))


def seems_incomplete(source: str, translation: str, pair: tuple[str, str]) -> bool:
    if size(source) < LEAST_JUDGED_SIZE:
        return False
    spread = math.hypot(*(_MEASURED.get(language, _UNMEASURED)[1] for language in pair))
    shortfall = -math.log(_ratio(source, translation, pair)) / spread
    if _stops_short(source, translation, pair[1]):
        return shortfall > 0 or size(source) > LONG_SIZE
    return shortfall > SHORT_DEVIATIONS


def seems_invented(source: str, translation: str, pair: tuple[str, str]) -> bool:
    return _ratio(source, translation, pair) > LONGEST_RATIO


def _ratio(source: str, translation: str, pair: tuple[str, str]) -> float:
    source_scale, target_scale = (_MEASURED.get(language, _UNMEASURED)[0] for language in pair)
    return (size(translation) / target_scale + SLACK) / (size(source) / source_scale + SLACK)


def _stops_short(source: str, translation: str, target: str) -> bool:
    return target not in _WITHOUT_FULL_STOPS and bool(
        _ENDS_IN_WORD.search(translation[-2:]) and _ENDS_SENTENCE.search(source)
    )
