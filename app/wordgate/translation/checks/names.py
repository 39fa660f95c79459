"""Notice a name, code or drug that was lost or doubled. Most capitalized words are rightly translated."""

from collections import Counter
from difflib import get_close_matches

import regex

from wordgate.translation.checks.words import WORD, letters_of

LEAST_DOUBLED_LETTERS = 7
# Enough for another spelling or an ending, and too little for hydralazine to pass as hydroxyzine.
LIKENESS = 0.72

_LONG_WORD = regex.compile(rf"\p{{L}}[\p{{L}}\p{{M}}]{{{LEAST_DOUBLED_LETTERS - 1},}}+")
_TITLES = "Mr|Mrs|Ms|Dr|Prof|Mme|Sra?|Herrn?"
# Of the international names of drugs.
_STEMS = (
    "azin|yzin|azepam|azol|cillin|m[iy]cin|c[iy]clin|oxacin|olol|pril|sartan|statin|dipin"
    "|formin|farin|oxetin|profen|isolon|umab|imab|tinib|codon|semid|tidin|thyroxin"
)
_NAME = regex.compile(
    r"(?<![\p{L}\p{N}])(?:"
    rf"(?=\p{{Lu}})(?<=\b(?:{_TITLES})\.? )\p{{Lu}}\p{{Ll}}{{2,}}+"
    r"|\p{L}\p{Ll}*+\p{Lu}\p{Ll}{2,}+\p{L}*+"  # McCann, iPhone
    r"|(?P<code>[A-Z]{2,}+-?\d{3,}+[A-Z\d]*+(?<!\b[A-Z]Y-?\d+|\b(?:USD|EUR|GBP|CHF|RMB)-?\d+))"
    rf"|(?P<drug>\p{{L}}{{7,}}+(?<=\p{{L}}{{3}}(?:{_STEMS})e?)(?<![Mm]agazine?))"
    r")(?![\p{L}\p{N}])"
)
_ACRONYM = regex.compile(r"(?<![\p{L}\p{N}])[A-Z]{3,8}+(?![\p{L}\p{N}])")
_NAME_OR_ACRONYM = regex.compile(f"{_NAME.pattern}|{_ACRONYM.pattern}")
_ACRONYM_WITHOUT_VOWELS = regex.compile("[B-DF-HJ-NP-TV-XZ]{4}")
_VOWEL = regex.compile("[AEIOUY]")
_LATIN, _OTHER_LETTER = regex.compile(r"\p{Latin}"), regex.compile(r"(?V1)[\p{L}--\p{Latin}]")


def changed_names(source: str, translation: str) -> list[str]:
    return [*_lost(source, translation), *_garbled(source, translation), *_doubled(source, translation)]


def name_spans(source: str) -> list[tuple[int, int]]:
    return [found.span() for found in _NAME_OR_ACRONYM.finditer(source)]


def _lost(source: str, translation: str) -> list[str]:
    names = list(_NAME.finditer(source))
    if not names:
        return []
    # Another script spells a name in its own way, but not a code.
    is_latin = len(_LATIN.findall(translation)) > len(_OTHER_LETTER.findall(translation))
    words, together = list(map(letters_of, WORD.findall(translation))), letters_of(translation)
    lost = []
    for name in names:
        letters = letters_of(name[0])
        is_judged = name["code"] or (is_latin and _LATIN.match(name[0]))
        if is_judged and letters not in together and not get_close_matches(letters, words, 1, LIKENESS):
            lost.append(name[0])
    return lost


def _garbled(source: str, translation: str) -> list[str]:
    """Short acronyms often have a translation, and long ones the same letters in another order: GDPR is RGPD."""
    if not _ACRONYM_WITHOUT_VOWELS.search(source):
        return []
    sent, written = ({"".join(sorted(each)): each for each in _ACRONYM.findall(text)} for text in (source, translation))
    lost = [each for letters, each in sent.items() if letters not in written and len(each) > 3]
    is_judged = written.keys() - sent.keys() or not _OTHER_LETTER.search(translation)
    return [each for each in lost if not _VOWEL.search(each) and each not in translation] if is_judged else []


def _doubled(source: str, translation: str) -> list[str]:
    """A model that cannot spell a rare word often writes another of the sentence's in its place."""
    long_words = _LONG_WORD.findall(translation.casefold())
    if len(set(long_words)) == len(long_words):
        return []
    sent, written = Counter(_LONG_WORD.findall(source.casefold())), Counter(long_words)
    doubled = [word for word in sent if written[word] > sent[word]]
    missing = [word for word in sent if word not in written]
    # A translator repeats a name in place of a pronoun, so the word that it replaced must look like it.
    replacing = {word for word in doubled if any(_is_confusable(word, other) for other in missing)}
    return [word for word in dict.fromkeys(WORD.findall(source)) if word.casefold() in replacing]


def _is_confusable(word: str, other: str) -> bool:
    shorter, longer = sorted((word, other), key=len)
    return not longer.startswith(shorter[:-2]) and bool(get_close_matches(word, [other], 1, 0.55))
