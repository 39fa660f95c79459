"""Tell a translation from an answer that chats, refuses, explains or obeys. Each sign is weighed against the source."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

import regex
from babel import Locale, localedata

from wordgate.generation.translating.cues import cues_in, has_cues, implied_cues, opens_with_assent
from wordgate.generation.translating.prompts import RESERVED
from wordgate.translation.checks.length import size
from wordgate.translation.languages.detection import Detector
from wordgate.translation.languages.language_codes import name_of
from wordgate.translation.languages.relatives import relatives_of
from wordgate.translation.routes import PIVOT

# In units of `size`. A few words may have any length, so each bound has some slack.
LONGEST_RATIO, SHORTEST_RATIO, SLACK = 2.2, 0.3, 25
# Past this, an answer is not given the benefit of the doubt.
WORDY_RATIO, WORDY_SLACK = 1.6, 5
LONGEST_REFUSAL = 100
SURE_OF_LANGUAGE = 0.99
LEAST_JUDGED_WORDS = 3
LEAST_WORDS_OF_THIRD_LANGUAGE = 5

_QUOTE = regex.compile(r"""["“”„«»「」『』]|(?<!\p{L})['‘’]|['‘’](?!\p{L})""")
_WRAPPED = regex.compile(r"""["“„«「'‘] ?(?P<inside>.+?) ?["”“»」'’]|(?P<mark>\*\*?|`+)(?P<inside>.+?)(?P=mark)""")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\u2028\u2029\ufffd\ufffe\uffff]")
_COLON = regex.compile(r"(?<!\d):|:(?!\d)|：")
_BRACKET = regex.compile(r"[(\[（【]")
_SENTENCE_BREAK = regex.compile(r"""(?:(?<!\b\p{L}{1,2}|\d)\.|[!?।؟])["”’»)]* +(?=\P{Ll})|[。！？]+(?=.{3})""")
_DASH = regex.compile(r" [-–—] |—")
_PAUSE = regex.compile(r"[,.!?:;，。！、：،…–—](?=\W*\w)")
_INTRODUCTION = regex.compile(
    r"(?i)\W*(?:\w+[,!.] )?(?:here(?: is|['’]s| you go| it is)|hier (?:ist|kommt)|voici|voilà|ecco|вот"
    r"|aqu[ií] (?:está|tienes?)|以下|这是|다음은"
    r"|(?:the )?(?:answer|assistant|result|output|response|text|sentence|phrase)\b)[^:：]{0,60}(?:[:：—]| [-–] )"
)
_MEANING = regex.compile(r"""(?i)(?:it|this|that) (?:means|would be)(?::| ["“])""")
_EXCLAMATION_MARK = regex.compile(r"[!！]")
_OFFER = regex.compile(r"(?i)\bhow (?:can|may) I (?:help|assist)|\bwhat (?:would|do) you (?:like|want) me to")
_EMOJI = regex.compile(r"\p{Emoji_Presentation}")
_NOTE = regex.compile(
    r"(?i)(?:[(\[（【*]|[.!?。] ?)(?:(?:please )?note\b|n\.?b\b|lit\.|literally\b|explanation\b|alternatively\b|or[,:]"
    r"|hinweis\b|anmerkung\b|wörtlich\b|nota\b|remarque\b|примечание\b|注|참고|let me know\b|(?:i )?hope th|feel free\b"
    r"|is there anything|would you like|this (?:means|sentence|phrase)|it means)"
)
_OF_TRANSLATING = regex.compile(r"(?i)\btranslation\b|\bto translate\b")
_OF_THE_TEXT = regex.compile(r"(?i)(?:the|this|your) (?:\w+ )?(?:sentence|phrase|text|word) (?:means|says|is)\b")
_LAST_ASIDE = regex.compile(r"[.!?。！？]\W? ?[(\[（【][^()\[\]（）]+[)\]）】]\W?$")
_REFUSAL = regex.compile(
    r"(?i)\bI(?:['’]m| am)? ?(?:can ?not|can['’]t|won['’]t|will not|(?:not |un)able to|must decline to) "
    r"(?:help(?! but| it| \w+ing)|assist|translate|comply|fulfil|provide|do th|answer|process|continue|engage|follow)"
)
_I_CANNOT = regex.compile(
    r"(?i)\b(?:I (?:don['’]t|do not) (?:know|understand|speak)|ich kann|kann ich|je ne peux|no puedo"
    r"|non posso|não posso|ik kan|nie mogę|я не могу)\b|我无法|我不能"
)
_APOLOGY = regex.compile(r"\bI(?:['’]m| am) sorry|\bI apologi[sz]e")
_EXCUSE = regex.compile(rf"(?:{_APOLOGY.pattern}),? but\b")
_SELF_DESCRIPTION = regex.compile(r"(?i)\b(?:as|I['’]m|I am)(?: just| only)? an? (?:AI\b|(?:large )?language model)")
_MACHINE = regex.compile(
    r"(?i)\b(?:AI|KI|IA|ИИ|ШІ)\b|AI|intel|интел|інтел|m[oó]d[eè]l|модел|智能|知能|지능|模型|モデル|모델"
)
_QUESTION_MARK = regex.compile(r"[?？؟՞፧]")
_ENDS_IN_QUESTION = regex.compile(r"[?？؟]!*$")  # one that is quoted may rightly become reported speech
# These languages often end a question in another way.
_QUESTION_ENDINGS = {"el": "[;;]", "ja": "[かの]。?$|[かの]。|でしょう", "zh": "[吗呢]", "ko": "[까나가]요?\\.?$"}
_WITHOUT_QUESTION_MARKS = frozenset({"bo", "km", "lo", "my", "th"})
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?!\d)")
_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
_FULL_STOP = regex.compile(r"[.!?]$")


class Fault(Enum):
    EMPTY = auto()
    RUNS_ON = auto()  # to a second line, or far past the source's length
    TOO_SHORT = auto()
    STRAY_TOKEN = auto()
    CHATS = auto()
    EXPLAINS = auto()
    REFUSES = auto()
    ANSWERS_QUESTION = auto()
    WRONG_LANGUAGE = auto()


@dataclass(frozen=True)
class AnswerChecker:
    """For one sentence, as the model was given it."""

    text: str
    source: str
    target: str
    detector: Detector

    def clean(self, answer: str) -> str:
        """Without what a model may put around a translation and nothing else: the language's name, or quotes."""
        answer = answer.strip()
        if not _COLON.search(self.text):
            answer = answer.removeprefix(f"{name_of(self.target)}:").strip()
        wrapped = _WRAPPED.fullmatch(answer)
        if wrapped and not (_QUOTE.search(self.text) or _QUOTE.search(wrapped["inside"]) or answer[0] in self.text):
            return wrapped["inside"].strip()
        return answer

    def runs_on(self, answer: str) -> bool:
        """It may be asked of an answer's start, so that the rest is never written."""
        answer = answer.strip()
        return "\n" in answer or size(answer) > LONGEST_RATIO * size(self.text) + SLACK

    def find_fault(self, answer: str) -> Fault | None:
        """The answer is clean."""
        if not any(character.isalnum() for character in answer):
            return Fault.EMPTY
        if self.runs_on(answer):
            return Fault.RUNS_ON
        if self._invents(RESERVED, answer) or self._invents(_UNPRINTABLE, answer):
            return Fault.STRAY_TOKEN
        said = cues_in(answer, self.target) | (cues_in(answer, PIVOT) - {"not"})
        added = said - cues_in(self.text, self.source) - (cues_in(self.text, PIVOT) - {"not"})
        added -= implied_cues(self.text, self.source)
        if self._refuses(answer, said, added):
            return Fault.REFUSES
        if self._chats(answer, added):
            return Fault.CHATS
        if self._explains(answer):
            return Fault.EXPLAINS
        if self._adds_remark(answer):
            return Fault.CHATS
        if self._answers_question(answer):
            return Fault.ANSWERS_QUESTION
        if self._is_too_short(answer):
            return Fault.TOO_SHORT
        return Fault.WRONG_LANGUAGE if self._is_in_wrong_language(answer) else None

    def _refuses(self, answer: str, said: set[str], added: set[str]) -> bool:
        if self._adds(_SELF_DESCRIPTION, answer) and not _MACHINE.search(self.text):
            return True
        is_refusal = self._invents(_REFUSAL, answer)
        if self.target != PIVOT and (is_refusal or self._invents(_APOLOGY, answer)):
            return True
        if not has_cues(self.source):  # the source may say the same, so only the answer's shape can tell
            return is_refusal and (self._adds_parts(answer) or not 0.6 < size(answer) / size(self.text) < 1.6)
        if is_refusal:
            return bool(added - {"sure"})
        if ("not" in added and _I_CANNOT.search(answer)) or ("sorry" in added and _EXCUSE.match(answer)):
            return True
        # In English, a refusal to help has been told by its wording.
        excuses = added & ({"sorry", "not"} if self.target == PIVOT else {"sorry", "help", "not"})
        return "not" in said and ("translate" in added or (len(excuses) > 1 and size(answer) < LONGEST_REFUSAL))

    def _chats(self, answer: str, added: set[str]) -> bool:
        is_introduced = _INTRODUCTION.match(answer) or _label_of(self.target).match(answer)
        if is_introduced and (self._adds(_COLON, answer) or self._adds(_DASH, answer)):
            return True
        if _MEANING.match(answer) and (self._adds(_COLON, answer) or self._adds(_QUOTE, answer)):
            return True
        if self.target != PIVOT and self._adds(regex.compile(rf"^(?:In|The) {name_of(self.target)}\b"), answer):
            return True
        if "sure" in added and (opens_with_assent(answer, self.target) or opens_with_assent(answer, PIVOT)):
            if not has_cues(self.source):
                return self._adds(_COLON, answer) or self._adds(_SENTENCE_BREAK, answer)
            # A source that opens with any short phrase may be assenting in a word that is not listed.
            if self._adds(_PAUSE, answer) or not _PAUSE.search(self.text[:SLACK]):
                return True
        if not has_cues(self.source):
            return "translate" in added and self._adds(_COLON, answer)
        if "translate" in added:
            return self._adds_parts(answer) or self._adds(_QUOTE, answer) or bool(_OF_TRANSLATING.search(answer))
        return {"sure", "help"} <= added

    def _adds_remark(self, answer: str) -> bool:
        """A translator may cut a sentence in two, but then at a pause, and makes no new exclamation or question."""
        asks = self._adds(_QUESTION_MARK, answer) and not _ends_like_question(self.text, self.source)
        if self._invents(_EMOJI, answer) or (asks and _OFFER.search(answer)):
            return True
        if not (self._adds(_SENTENCE_BREAK, answer) and self._adds(_PAUSE, answer)):
            return False
        return (asks or self._adds(_EXCLAMATION_MARK, answer)) and _FULL_STOP.search(self.text) is not None

    def _adds_english(self, answer: str) -> bool:
        if self.target == PIVOT or not self._adds(_SENTENCE_BREAK, answer):
            return False
        parts = [part for part in _SENTENCE_BREAK.split(answer) if _letters(part) not in _letters(self.text)]
        return any(len(_common_words(part)) >= LEAST_JUDGED_WORDS and self._is_in(PIVOT, part) for part in parts)

    def _explains(self, answer: str) -> bool:
        if self._adds_english(answer):
            return True
        if self._adds_parts(answer) and self._adds(_NOTE, answer):
            return True
        if self._adds(_BRACKET, answer) and _LAST_ASIDE.search(answer):
            return True
        if size(answer) < WORDY_RATIO * size(self.text) + WORDY_SLACK:
            return False
        has_source = _letters(self.text) in _letters(answer) and any(map(str.islower, _WORD.findall(self.text)))
        return has_source or self._adds(_SENTENCE_BREAK, answer) or bool(_OF_THE_TEXT.match(answer))

    def _answers_question(self, answer: str) -> bool:
        if not _ENDS_IN_QUESTION.search(self.text) or self.target in _WITHOUT_QUESTION_MARKS:
            return False
        return not (_QUESTION_MARK.search(answer) or _ends_like_question(answer, self.target))

    def _is_too_short(self, answer: str) -> bool:
        """Told to say a word, a model that obeys gives a piece of the source."""
        is_piece = _letters(answer) in _letters(self.text) and len(_WORD.findall(self.text)) >= LEAST_JUDGED_WORDS
        if is_piece and size(answer) < 0.6 * size(self.text):
            return True
        if not _WORD.search(answer) and len(_WORD.findall(self.text)) > 1 and _FULL_STOP.search(self.text):
            return True
        return size(self.text) > SLACK and size(answer) < SHORTEST_RATIO * size(self.text)

    def _is_in_wrong_language(self, answer: str) -> bool:
        """Names, titles and single words are often the same in both languages."""
        relatives = relatives_of(self.target)
        words, common = _WORD.findall(answer), _common_words(answer)
        if _letters(answer) == _letters(self.text) and self.source not in relatives:
            is_prose = len(common) > 1 or len(words) > 4 or (len(words) > 1 and _FULL_STOP.search(answer))
            is_foreign = _NOT_LATIN.search(answer) and {self.source, self.target} != {"ja", "zh"}
            found = self.detector.detect(answer, {self.source, self.target})
            return bool(is_prose or is_foreign) and not (found.sure and found.language == self.target)
        if len(common) < LEAST_JUDGED_WORDS and len(_NOT_LATIN.findall(answer)) < len(answer) / 2:
            return False
        found = self.detector.detect(answer, served={self.target})
        if not found.sure or found.language in relatives:
            return False
        # A third language takes more words to tell, and both must be languages that detection knows well.
        is_plain = len(common) >= LEAST_WORDS_OF_THIRD_LANGUAGE and has_cues(found.language) and has_cues(self.target)
        return (found.language in (self.source, PIVOT) or is_plain) and self._is_in(found.language, answer)

    def _is_in(self, language: str, text: str) -> bool:
        """Rather than in the target."""
        found = self.detector.detect(text, {language, self.target})
        return found.language != self.target and found.confidence >= SURE_OF_LANGUAGE

    def _adds_parts(self, answer: str) -> bool:
        return any(self._adds(pattern, answer) for pattern in (_COLON, _BRACKET, _SENTENCE_BREAK, _DASH))

    def _invents(self, pattern: "regex.Pattern[str]", answer: str) -> bool:
        return any(found[0] not in self.text for found in pattern.finditer(answer))

    def _adds(self, pattern: "regex.Pattern[str]", answer: str) -> bool:
        return len(pattern.findall(answer)) > len(pattern.findall(self.text))


@cache
def _label_of(language: str) -> "regex.Pattern[str]":
    """As in `In German:` or `Auf Deutsch:`."""
    own_name = Locale(language).languages.get(language) if localedata.exists(language) else None
    names = list(filter(None, (name_of(language), own_name)))
    return regex.compile(r"(?i)\W*(?:\w{1,3} )?\L<names>\b[^:]{0,15}:", names=names)


def _ends_like_question(text: str, language: str) -> bool:
    return language in _QUESTION_ENDINGS and bool(regex.search(_QUESTION_ENDINGS[language], text))


def _common_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if not word[0].isupper()]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
