"""Chat with an English-only model in another language: messages go into English, and the answer comes back."""

from collections.abc import Iterable, Iterator

import regex

from wordgate.generation.code import Hider, find_code_lines
from wordgate.generation.request import Chat
from wordgate.translation import languages
from wordgate.translation.documents import Notice
from wordgate.translation.pacing import pace
from wordgate.translation.segmenting import Segmenter, has_letters
from wordgate.translation.service import TranslationService
from wordgate.translation.translating import Options

ENGLISH = "en"
_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
_CLAUSE = regex.compile(r"""[^.!?;:,\n"“”„«»()\[\]—–]{6,200}\??""")
# A foreign name sways the guess at a few English words, so a clause that is no question needs more than the usual.
SURE_OF_A_CLAUSE = 0.95


class Interpreter:
    """Serves one request. Its methods block the calling greenlet, and add to `warnings`."""

    def __init__(self, translation: TranslationService, lang: str, caller: str = "") -> None:
        self._translation, self._caller = translation, caller
        self._language = languages.resolve(lang, "lang", translation.model.languages)
        self._as_asked = lang  # which may name a script too
        self._segmenter = Segmenter(ENGLISH, self._language, fits=lambda _: True)
        self._hider = Hider()  # of the answer
        self.warnings: list[Notice] = []
        # A missing pair or a full queue is refused now, and not halfway through the answer.
        self._translate([""], ENGLISH, lang, admitted=False)

    def into_english(self, chat: Chat) -> Chat:
        """A message that is plainly English already, as system prompts often are, is left alone."""
        hider = Hider()
        self._translation.check_size([message["content"] for message in chat.messages])
        foreign = {}
        for i, message in enumerate(chat.messages):
            pace()
            prose = hider.hide_all(message["content"])
            if has_letters(prose) and not self._is_english(prose):
                foreign[i] = prose
        translated = self._translate(list(foreign.values()), self._language, ENGLISH) if foreign else []
        contents = dict(zip(foreign, map(hider.reveal, translated), strict=True))
        return Chat([{**m, "content": contents.get(i, m["content"])} for i, m in enumerate(chat.messages)])

    def from_english(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yields each sentence once the next has begun, and each line of code once it ends."""
        block: list[str] = []  # the lines that bear on whether the next is code
        line, sent = "", 0
        for piece in pieces:
            *ended, line = (line + piece).split("\n")
            for whole in ended:
                code, start = find_code_lines([*block, whole])
                yield (whole if len(block) in code else self._prose(whole, sent, len(whole))) + "\n"
                block, sent = [*block, whole][start:], 0
            end = sent + self._finished_length(line[sent:]) if " " in piece else sent
            if end > sent and not _is_code(block, line):
                yield self._prose(line, sent, end)
                sent = end
        yield line if _is_code(block, line) else self._prose(line, sent, len(line))

    def _is_english(self, prose: str) -> bool:
        if _NOT_LATIN.search(prose):
            return False
        model = self._translation.model
        whole = model.detector.detect(prose, expected={ENGLISH, self._language})
        if whole.sure:
            could_be_english = whole.language == ENGLISH
        else:
            # With no way into English, a text in doubt could only be refused.
            could_be_english = ENGLISH not in model.tokenizer.targets.get(self._language, ())
        return could_be_english and not self._has_foreign_clause(prose)

    def _has_foreign_clause(self, prose: str) -> bool:
        """A short question may stand anywhere in a long English quotation, which outweighs it."""
        for clause in set(_CLAUSE.findall(prose)):
            pace()
            found = self._translation.model.detector.detect(clause, expected={ENGLISH, self._language})
            is_sure = found.sure and (clause.endswith("?") or found.confidence >= SURE_OF_A_CLAUSE)
            if is_sure and found.language == self._language:
                return True
        return False

    def _finished_length(self, prose: str) -> int:
        # A boundary is sure only when a whole word follows it, and none lies inside code that is still open.
        hider = Hider()
        settled = "" if self._hider.open_ticks else hider.hide_inline(prose).partition("`")[0].rpartition(" ")[0]
        *finished, last = self._segmenter.sentences(settled)
        text = "".join(finished)
        return len(hider.reveal(text)) if has_letters(text) and has_letters(last) else 0

    def _prose(self, line: str, start: int, end: int) -> str:
        prose = self._hider.hide_inline(line[start:end])
        if start and self._language in languages.UNSPACED:
            prose = prose.removeprefix(" ")
        return self._hider.reveal(self._translate([prose], ENGLISH, self._as_asked)[0])

    def _translate(self, texts: list[str], source: str, target: str, admitted: bool = True) -> list[str]:
        results = self._translation.translate(texts, Options(source, target), self._caller, admitted)
        for notice in (notice for result in results for notice in result.warnings):
            if notice not in self.warnings:
                self.warnings.append(notice)
        return [result.text for result in results]


def _is_code(block: list[str], line: str) -> bool:
    return len(block) in find_code_lines([*block, line])[0]
