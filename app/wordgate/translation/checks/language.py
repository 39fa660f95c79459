"""Notice a translation that was left in the source's language, or written in a third."""

import regex

from wordgate.translation.checks.words import WORD, is_copy
from wordgate.translation.languages.detection import Detector
from wordgate.translation.languages.language_codes import NAMES
from wordgate.translation.languages.relatives import relatives_of

# Fewer may all be names, or words that two languages share.
LEAST_NAMES_COPIED, LEAST_WORDS_COPIED, LEAST_WORDS_DETECTED = 6, 3, 6
COPIED_SHARE = 0.75
SURE_OF_LANGUAGE = 0.999
_CASELESS = regex.compile(r"\p{Lo}")
_SENTENCE_END = regex.compile(r"\p{Ll}{2}[.!?]\W*$")


def is_in_wrong_language(source: str, translation: str, pair: tuple[str, str], detector: Detector) -> bool:
    relatives, words = relatives_of(pair[1]), WORD.findall(translation)
    common = [word for word in words if not word[0].isupper()]
    if pair[0] not in relatives:
        if is_copy(source, translation):
            return _is_prose(translation, words, common, pair)
        in_source = set(WORD.findall(source))
        if len(common) >= LEAST_WORDS_COPIED and sum(map(in_source.__contains__, common)) >= COPIED_SHARE * len(common):
            return detector.detect(translation, pair).language != pair[1]
    is_long = len(common) >= LEAST_WORDS_DETECTED or len(_CASELESS.findall(translation)) // 3 >= LEAST_WORDS_DETECTED
    if pair[1] not in NAMES or not is_long:
        return False
    prose = " ".join(common)  # names say nothing of the language around them
    found = detector.detect(prose, served={pair[1]})
    if not found.sure or found.language in relatives:
        return False
    rival = detector.detect(prose, {found.language, pair[1]})
    return rival.language != pair[1] and rival.confidence >= SURE_OF_LANGUAGE


def _is_prose(copy: str, words: list[str], common: list[str], pair: tuple[str, str]) -> bool:
    """A name or a single word is often the same in both languages."""
    if len(_CASELESS.findall(copy)) > 1:
        return set(pair) != {"ja", "zh"} or len(copy) > LEAST_WORDS_DETECTED
    if len(words) >= LEAST_NAMES_COPIED:
        return True
    if len(words) < 2 or not common:
        return False
    return len(words) > LEAST_WORDS_COPIED or any(len(word) > 2 for word in common) or bool(_SENTENCE_END.search(copy))
