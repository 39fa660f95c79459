"""Guess a text's language from its script, from n-gram statistics, and from how common each language is."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from wordgate.core.pacing import pace
from wordgate.translation.languages.identifier import load_identifier
from wordgate.translation.languages.language_codes import NAMES, OTHER_NAMES, UNDETERMINED
from wordgate.translation.text.normalizing import normalize_letters

SAMPLE_CHARACTERS = 600
SURE, UNSURE = 0.75, 0.5
# Less than this in another language is taken for quotations and names.
MIXED_SHARE = 0.1

_LANGUAGES_OF_SCRIPT = {
    "Hangul": "ko",
    "Han": "zh ja",
    "Cyrillic": "ru uk bg sr be mk kk mn ba uz ky tg tt",
    "Arabic": "ar fa ur ps sd ug",
    "Devanagari": "hi mr ne sa",
    "Hebrew": "he yi",
    "Armenian": "hy",
    "Bengali": "bn as",
    "Ethiopic": "am",
    "Georgian": "ka",
    "Greek": "el",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Kannada": "kn",
    "Khmer": "km",
    "Lao": "lo",
    "Malayalam": "ml",
    "Myanmar": "my",
    "Oriya": "or",
    "Sinhala": "si",
    "Tamil": "ta",
    "Telugu": "te",
    "Tibetan": "dz",
    "Thai": "th",
}
_SCRIPTS = {script: frozenset(codes.split()) for script, codes in _LANGUAGES_OF_SCRIPT.items()}
_LATIN_LANGUAGES = frozenset(NAMES | OTHER_NAMES).difference(*_SCRIPTS.values()) | {"sr", "uz"}
_SCRIPT_LETTER = {script: regex.compile(rf"\p{{{script}}}") for script in _SCRIPTS}
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LATIN_WORD = regex.compile(r"\p{Latin}+")
_BEYOND_LATIN = regex.compile(r"[^\x00-\u02ff\u1e00-\u1eff\u2000-\u20cf]")  # and its punctuation
_ADDRESS = regex.compile(r"(?<!\S)\S*(?:://|\w@\w)\S*")
_FIRST_LETTER = regex.compile(r"\p{L}")
# Labels of the n-gram model that count as one of our languages.
_DIALECTS = {"wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "nn": "no", "nso": "ns", "fuv": "ff", "pcm": "en"}
# How much likelier a language is beforehand. It settles a word or two, and a sentence outweighs it.
_PRIOR = {"en": 12.0, **dict.fromkeys(("es", "fr", "de", "pt", "it", "ru", "ar", "hi"), 4.0)}
_PRIOR |= dict.fromkeys(("nl", "pl", "tr", "id", "vi", "ro", "sv", "cs", "uk", "fa", "he"), 2.0)
_PRIOR |= dict.fromkeys(OTHER_NAMES, 0.1)
_SERVED_PRIOR = 4.0


@dataclass(frozen=True)
class Detection:
    language: str
    sure: bool
    confidence: float = field(default=1, compare=False)
    also: str | None = field(default=None, compare=False)  # the language of a good part of a long text


class _Choices(NamedTuple):
    codes: list[str]
    columns: NDArray[np.intp]  # of each code's labels in the n-gram model, padded with -1
    priors: NDArray[np.float64]


class Detector:
    def __init__(self, cache_folder: Path | None = None) -> None:
        self._identifier = load_identifier(cache_folder)
        self._choices = lru_cache(256)(self._list_choices)

    def detect_throughout(self, text: str, expected: Collection[str] = (), served: Collection[str] = ()) -> Detection:
        """The language of most of a text, which `detect` judges by its start."""
        if len(text) <= SAMPLE_CHARACTERS:
            return self.detect(text, expected, served)
        count, samples = math.ceil(len(text) / SAMPLE_CHARACTERS), []
        # Doubtful samples vote too, since a language with close relatives may have no others.
        votes: dict[str, float] = defaultdict(float)
        for i in range(count):
            pace()
            sample = text[i * len(text) // count : (i + 1) * len(text) // count]
            if (guess := self.detect(sample, expected, served)).language != UNDETERMINED:
                samples.append((sample, guess))
                votes[guess.language] += guess.confidence
        if not samples:
            return guess
        language = max(votes, key=votes.__getitem__)
        found = max((guess for _, guess in samples if guess.language == language), key=lambda each: each.confidence)
        others = Counter(guess.language for sample, guess in samples if self._is_not(language, sample, guess))
        is_mixed = others.total() >= MIXED_SHARE * len(samples)
        return replace(found, also=max(others, key=others.__getitem__)) if is_mixed else found

    def _is_not(self, language: str, sample: str, guess: Detection) -> bool:
        """A sample that could be Croatian or Bosnian is still surely not English."""
        pace()
        return guess.language != language and (guess.sure or self.detect(sample, {language, guess.language}).sure)

    def detect(self, text: str, expected: Collection[str] = (), served: Collection[str] = ()) -> Detection:
        """Choose among `expected`, if given. `served` languages win close calls, but others can be found."""
        first_letter = _FIRST_LETTER.search(text)
        if not first_letter:
            return Detection(UNDETERMINED, sure=True, confidence=0)
        sample = normalize_letters(text[first_letter.start() :][:SAMPLE_CHARACTERS])
        sample = (_ADDRESS.sub(" ", sample) if "@" in sample or "://" in sample else sample).strip() or sample
        by_script, evidence = _narrow_by_script(sample)
        candidates = by_script.intersection(expected) if expected else by_script
        fits_script = bool(candidates)
        candidates = candidates or frozenset(expected or NAMES)
        if len(candidates) == 1:
            return Detection(next(iter(candidates)), sure=fits_script, confidence=1 if fits_script else UNSURE)

        codes, columns, priors = self._choices(candidates, frozenset(served))
        probabilities = self._identifier.probabilities(evidence)
        likelihoods = np.append(probabilities, 0.0)[columns].max(axis=0)
        scores = ((likelihoods + 1e-30) * priors).tolist()
        best = scores.index(max(scores))
        # A few Han characters read as well in Japanese as in Chinese, whatever the n-grams say.
        enough = len(evidence) > 5 and likelihoods.item(best) >= probabilities.item(probabilities.argmax()) / 10
        confidence = min(scores[best] / sum(scores), 1 if fits_script and enough else UNSURE)
        return Detection(codes[best], confidence >= SURE, confidence)

    def _list_choices(self, candidates: frozenset[str], served: frozenset[str]) -> _Choices:
        codes, labels = sorted(candidates), [_DIALECTS.get(label, label) for label in self._identifier.nb_classes]
        columns = [[column for column, label in enumerate(labels) if label == code] or [-1] for code in codes]
        priors = [_PRIOR.get(code, 1.0) * (_SERVED_PRIOR if code in served else 1.0) for code in codes]
        return _Choices(codes, np.array(list(zip_longest(*columns, fillvalue=-1))), np.array(priors))


def _narrow_by_script(sample: str) -> tuple[frozenset[str], str]:
    """The languages written in the sample's main script, and the part of the sample to judge them by."""
    if sample.isascii() or (_LATIN_WORD.search(sample) and not _BEYOND_LATIN.search(sample)):
        return _LATIN_LANGUAGES, sample
    latin_words = _LATIN_WORD.findall(sample)
    letters = {script: len(letter.findall(sample)) for script, letter in _SCRIPT_LETTER.items()}
    kana = len(_KANA.findall(sample))
    letters["Han"] += kana
    script = max(letters, key=letters.__getitem__)
    if script == "Han" and letters["Hangul"] * 3 > letters["Han"]:
        script = "Hangul"
    # Other scripts borrow Latin names and terms freely, so a Latin word counts for little and a name for less.
    latin = sum(1.0 if word.islower() else 0.25 for word in latin_words)
    if not letters[script] or letters[script] * (1.5 if script in ("Han", "Hangul") else 0.5) < latin:
        return (_LATIN_LANGUAGES if latin_words else frozenset()), sample
    if script == "Han" and kana * 10 > letters["Han"]:
        return frozenset({"ja"}), sample
    return _SCRIPTS[script], _LATIN_WORD.sub("", sample).strip()
