"""Chat with an English-only model in another language: messages go into English, and the answer comes back."""

from collections.abc import Iterable, Iterator
from functools import partial

from wordgate.generation.code import CodeBlocks, Hider
from wordgate.generation.request import Chat
from wordgate.translation import languages
from wordgate.translation.segmenting import Segmenter, has_letters
from wordgate.translation.service import Notice, Pacer, TranslationService

ENGLISH = "en"


class Interpreter:
    """Serves one request. Its methods block the calling greenlet, and add to `warnings`."""

    def __init__(self, translation: TranslationService, lang: str) -> None:
        self._translation = translation
        self._language = languages.resolve(lang, "lang", translation.model.languages)
        self._segmenter = Segmenter(ENGLISH, self._language, fits=lambda _: True)
        self.warnings: list[Notice] = []
        self._translate([""], ENGLISH, lang)  # a missing pair is refused now, not after the answer is written

    def into_english(self, chat: Chat) -> Chat:
        """A message that is plainly English already, as system prompts often are, is left alone."""
        hider, pace = Hider(), Pacer()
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
        blocks, line, sent = CodeBlocks(), "", 0
        for piece in pieces:
            *ended, line = (line + piece).split("\n")
            for whole in ended:
                yield (whole if blocks.holds(whole) else self._prose(whole, sent, len(whole))) + "\n"
                blocks.pass_line(whole)
                sent = 0
            if " " in piece and not blocks.holds(line) and (end := sent + self._finished_length(line[sent:])) > sent:
                yield self._prose(line, sent, end)
                sent = end
        yield line if blocks.holds(line) else self._prose(line, sent, len(line))

    def _is_english(self, prose: str) -> bool:
        """Detection reads only a text's start, and a question may follow a long English quotation."""
        if has_letters("".join(character for character in set(prose) if not character.isascii())):
            return False
        detect = partial(self._translation.model.detector.detect, expected={ENGLISH, self._language})
        whole, last_line = detect(prose), detect(prose.rstrip().rpartition("\n")[2])
        return (
            whole.sure and whole.language == ENGLISH and not (last_line.sure and last_line.language == self._language)
        )

    def _finished_length(self, prose: str) -> int:
        # A boundary is sure only when a whole word follows it, and none lies inside code that is still open.
        hider = Hider()
        settled = hider.hide_inline(prose).partition("`")[0].rpartition(" ")[0]
        *finished, last = self._segmenter.sentences(settled)
        text = "".join(finished)
        return len(hider.reveal(text)) if has_letters(text) and has_letters(last) else 0

    def _prose(self, line: str, start: int, end: int) -> str:
        hider = Hider()
        prose = hider.hide_inline(line[start:end])
        if start and self._language in languages.UNSPACED:
            prose = prose.removeprefix(" ")
        return hider.reveal(self._translate([prose], ENGLISH, self._language)[0])

    def _translate(self, texts: list[str], source: str, target: str) -> list[str]:
        results = self._translation.translate(texts, source, target)
        for notice in (notice for result in results for notice in result.warnings):
            if notice not in self.warnings:
                self.warnings.append(notice)
        return [result.text for result in results]
