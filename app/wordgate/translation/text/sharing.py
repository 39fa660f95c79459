"""Cut a translation into as many parts as its source had, each of about the same share."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

from wordgate.translation.text.placeholders import CLOSING, OPENING

_AFTER_MARK = rf"(?:[\p{{Quotation_Mark}}\p{{Pe}}]|{CLOSING.pattern})*+"
_SENTENCE_END = regex.compile(rf"(?:[.!?؟।]++{_AFTER_MARK}(?=\s++\P{{Ll}})|[。！？]++{_AFTER_MARK}(?=\S))")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー、。，！？]"
# Not at a space that does not break, nor before a mark that French sets off.
_SPACE = regex.compile(r"(?<=[^\s«])[ \n]++(?=[^\s?!:;»%])")
_BETWEEN_LETTERS = regex.compile(
    rf"(?<={_UNSPACED}{CLOSING.pattern}{{0,9}})(?<![เ-ไເ-ໄ្្])(?={OPENING.pattern}{{0,9}}[\p{{Lo}}\p{{LC}}\p{{N}}])"
    r"(?![ぁぃぅぇぉっゃゅょァィゥェォッャュョะาำະາຳ])"
)
_AFTER_PAUSE = regex.compile(rf"(?r)[\p{{Terminal_Punctuation}}…–—]{CLOSING.pattern}*")
_JAPANESE_WORD = regex.compile(r"(?<=\p{Hiragana})[\p{Han}\p{Katakana}]")
# What a place to cut is worth, in shares of a part's length by which it may miss the ideal one.
AT_PAUSE, AT_WORD = 0.5, 0.2


def share(translation: str, parts: Sequence[str]) -> list[str]:
    """If it has too few words, the last one stands for the further parts too."""
    shares = cut_like(translation, parts)
    return shares + shares[-1:] * (len(parts) - len(shares))


def cut_like(translation: str, parts: Sequence[str]) -> list[str]:
    """Into as many parts, or as many as its words allow."""
    translation = translation.strip()
    worth = {found.start(): 0.0 for found in _BETWEEN_LETTERS.finditer(translation)}
    worth |= {found.start(): AT_WORD for each in (_SPACE, _JAPANESE_WORD) for found in each.finditer(translation)}
    worth |= {place: AT_PAUSE for place in worth if _AFTER_PAUSE.match(translation, 0, place)}
    places, usual_length = sorted(worth), len(translation) / len(parts)
    ideals, cuts, first = _ideal_cuts(translation, parts)[: len(places)], [0], 0
    for done, ideal in enumerate(ideals, 1):
        free = range(first, len(places) - (len(ideals) - done))
        best = min(free, key=lambda i: abs(places[i] - ideal) / usual_length - worth[places[i]])
        first = best + 1
        cuts.append(places[best])
    return [translation[start:end].strip() for start, end in pairwise([*cuts, len(translation)])]


def _ideal_cuts(translation: str, parts: Sequence[str]) -> list[float]:
    """Sentence by sentence, if both have as many."""
    source = "".join(parts)
    own, theirs = (
        [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)] for text in (source, translation)
    )
    if len(own) != len(theirs):
        own, theirs = [0, len(source)], [0, len(translation)]
    cuts = []
    for cut in accumulate(map(len, parts[:-1])):
        i = min(bisect_right(own, cut), len(own) - 1)
        cuts.append(theirs[i - 1] + (theirs[i] - theirs[i - 1]) * (cut - own[i - 1]) / max(1, own[i] - own[i - 1]))
    return cuts
