"""Chat with an English-only model in another language: messages go into English, and the answer comes back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from wordgate.core.pacing import pace
from wordgate.generation.code import CodeMasker, find_code_lines
from wordgate.generation.request import CallStart, Chat, Delta
from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Dictionaries
from wordgate.translation.languages import language_codes
from wordgate.translation.request import Options
from wordgate.translation.service import TranslationService
from wordgate.translation.text.segmenting import Segmenter, has_letters

ENGLISH = "en"
_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
# A title, a borrowed phrase or an aside: what is in quotation marks or brackets, and has no end of a sentence.
_PHRASE = regex.compile(r"""(?<!\S)["“„«(\[][^"“”„«»()\[\].!?:\n]*+["“”»)\]](?!\w)""")
_SENTENCE_END = regex.compile(r"([.!?:](?![\w/])|\n)")
_CODE_SIGN = regex.compile(r"[={}]")
_PLAIN_WORD = regex.compile(r"\W*+(\p{L}[\p{L}\p{M}'’-]*+)\W*+")
# A borrowed word sways the guess at a few English ones, so all but a question of several words needs more than usual.
SURE_OF_A_SENTENCE = 0.95


class Interpreter:
    """Serves one request. Its methods block the calling greenlet, and add to `warnings`."""

    def __init__(
        self, translation: TranslationService, lang: str, caller: str = "", glossary: Dictionaries | None = None
    ) -> None:
        self._translation, self._caller, self._glossary = translation, caller, glossary
        self._language = language_codes.resolve(lang, "lang", translation.pool.languages)
        self._as_asked = lang  # which may name a script too
        self._segmenter = Segmenter(ENGLISH, self._language, fits=lambda _: True)
        self._masker = CodeMasker()  # of the answer
        self.warnings: list[Notice] = []
        # A missing pair or a full queue is refused now, and not halfway through the answer.
        self._translate([""], ENGLISH, lang, admitted=False)

    def into_english(self, chat: Chat) -> Chat:
        """Calls and their results are left alone, as is a message that is plainly English, like many system prompts."""
        masker = CodeMasker()
        spoken = {i: message["content"] for i, message in enumerate(chat.messages) if message["role"] != "tool"}
        self._translation.check_size(list(spoken.values()))
        foreign = {}
        for i, content in spoken.items():
            pace()
            prose = masker.mask_all(content)
            if has_letters(prose) and not self._is_english(prose):
                foreign[i] = prose
        translated = self._translate(list(foreign.values()), self._language, ENGLISH) if foreign else []
        contents = dict(zip(foreign, map(masker.reveal, translated), strict=True))
        messages = [{**m, "content": contents.get(i, m["content"])} for i, m in enumerate(chat.messages)]
        return replace(chat, messages=messages)

    def from_english(self, pieces: Iterable[Delta]) -> Iterator[Delta]:
        """Yields each sentence once the next has begun, and each line of code once it ends. Only text is translated."""
        block: list[str] = []  # the lines that bear on whether the next is code
        line, sent = "", 0
        for piece in pieces:
            if isinstance(piece, CallStart) and line:
                yield self._rest(block, line, sent)
                line, sent = "", 0
            if not isinstance(piece, str):
                yield piece
                continue
            *ended, line = (line + piece).split("\n")
            for whole in ended:
                code, start = find_code_lines([*block, whole])
                yield (whole if len(block) in code else self._prose(whole, sent, len(whole))) + "\n"
                block, sent = [*block, whole][start:], 0
            end = sent + self._finished_length(line[sent:]) if " " in piece else sent
            if end > sent and not _is_code(block, line):
                yield self._prose(line, sent, end)
                sent = end
        yield self._rest(block, line, sent)

    def _rest(self, block: list[str], line: str, sent: int) -> str:
        return line if _is_code(block, line) else self._prose(line, sent, len(line))

    def _is_english(self, prose: str) -> bool:
        if _NOT_LATIN.search(prose):
            return False
        whole = self._translation.detector.detect(prose, expected={ENGLISH, self._language})
        if whole.sure:
            could_be_english = whole.language == ENGLISH
        else:
            # With no way into English, a text in doubt could only be refused.
            could_be_english = ENGLISH not in self._translation.pool.pairs.get(self._language, ())
        return could_be_english and not self._has_foreign_sentence(prose)

    def _has_foreign_sentence(self, prose: str) -> bool:
        """A short question may stand anywhere in a long English quotation, which outweighs it."""
        parts = _SENTENCE_END.split(_PHRASE.sub("", prose) + "\n")
        for sentence, end in set(zip(parts[::2], parts[1::2], strict=False)):
            pace()
            words = [] if _CODE_SIGN.search(sentence) else _without_names(sentence)
            if len(words) < (1 if end == "?" else 2):
                continue
            text = " ".join(words) + end.strip()
            found = self._translation.detector.detect(text, expected={ENGLISH, self._language})
            is_sure = found.sure and ((end == "?" and len(words) > 1) or found.confidence >= SURE_OF_A_SENTENCE)
            if is_sure and found.language == self._language:
                return True
        return False

    def _finished_length(self, prose: str) -> int:
        # A boundary is sure only when a whole word follows it, and none lies inside code that is still open.
        masker = CodeMasker()
        settled = "" if self._masker.open_ticks else masker.mask_inline(prose).partition("`")[0].rpartition(" ")[0]
        *finished, last = self._segmenter.sentences(settled)
        text = "".join(finished)
        return len(masker.reveal(text)) if has_letters(text) and has_letters(last) else 0

    def _prose(self, line: str, start: int, end: int) -> str:
        prose = self._masker.mask_inline(line[start:end])
        if start and self._language in language_codes.UNSPACED:
            prose = prose.removeprefix(" ")
        return self._masker.reveal(self._translate([prose], ENGLISH, self._as_asked)[0])

    def _translate(self, texts: list[str], source: str, target: str, admitted: bool = True) -> list[str]:
        glossary = self._glossary
        if glossary and target == ENGLISH and glossary.terms_for(source, target) is None:
            glossary = None  # one for the answer alone is nothing to warn of
        options = Options(source, target, dictionaries=glossary)
        results = self._translation.translate(texts, options, self._caller, admitted)
        for notice in (notice for result in results for notice in result.warnings):
            if notice not in self.warnings:
                self.warnings.append(notice)
        return [result.text for result in results]


def _without_names(sentence: str) -> list[str]:
    """Its words, less those that may be names, or none if it is mostly names. The first has a capital anyway."""
    words = [found[1] for found in map(_PLAIN_WORD.fullmatch, sentence.split()) if found]
    common = [word for word in words[1:] if not word[0].isupper()]
    return words[:1] + common if 3 * len(common) >= len(words) - 1 else []


def _is_code(block: list[str], line: str) -> bool:
    return len(block) in find_code_lines([*block, line])[0]
