"""One request's documents, on their way through the model."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from wordgate.translation import chinese, languages
from wordgate.translation.documents import Document, Notice
from wordgate.translation.glossary import Glossary
from wordgate.translation.pacing import Pacer, aside
from wordgate.translation.pairs import Pairs
from wordgate.translation.plans import Part, Plan
from wordgate.translation.running import running
from wordgate.translation.segmenting import Piece, Sentence
from wordgate.translation.sentences import WARNINGS, SentenceTranslator
from wordgate.translation.wrapping import join_lines

DEFAULT_BEAMS = 2
MAX_BEAMS = 8
CHOICES = Notice("choices_not_translated", "An ICU plural or select argument is kept as it is, words and all.")


@dataclass(frozen=True)
class Options:
    source: str | None  # None to detect each text's
    target: str
    num_beams: int = DEFAULT_BEAMS
    glossary: Mapping[str, str] = field(default_factory=dict)
    join_lines: bool = False
    field_names: tuple[str, str] = ("src_lang", "tgt_lang")  # of the languages, as errors are to name them


@dataclass
class Translation:
    source: str
    target: str
    confidence: float  # that the source is right
    text: str = ""
    warnings: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Delta:
    text: str
    index: int
    progress: float


class Translating:
    """Holds nothing until it is read. Reading blocks the calling greenlet, and may raise a WordgateError."""

    def __init__(
        self,
        documents: Sequence[Document],
        options: Options,
        pairs: Pairs,
        room: AbstractContextManager[None],
        caller: str,
    ) -> None:
        self.results: list[Translation] = []
        self._documents, self._options, self._pairs, self._room = documents, options, pairs, room
        self._run, self._pace = partial(pairs.model.work.run, caller=caller, request=object()), Pacer()
        self._region = languages.traditional_region(options.target) if pairs.target == "zh" else None
        self._sentences: list[tuple[SentenceTranslator, str]] = []
        self._taken = self._taken_characters = 0

    def finish(self) -> list[Translation]:
        for _ in self.deltas():
            pass
        return self.results

    def deltas(self) -> Generator[Delta, None, None]:
        """One for each sentence, or each passage of markup, in order. An index's texts join up to its result."""
        with self._room:
            self._glossary = aside(partial(Glossary, self._options.glossary), 100 * len(self._options.glossary))
            plans = [self._plan(index, document) for index, document in enumerate(self._documents)]
            self._characters = sum(len(text) for _, text in self._sentences)
            with running([partial(each.translate, text) for each, text in self._sentences], self._pace) as result_of:
                self._result_of = result_of
                for index, (plan, translator) in enumerate(plans):
                    yield from self._deltas_of(index, plan)
                    codes = sorted(translator.warnings) if translator else []
                    self.results[index].warnings += [Notice(code, WARNINGS[code]) for code in codes]

    def _deltas_of(self, index: int, plan: Plan) -> Generator[Delta, None, None]:
        texts: list[str] = []
        sent, taken = 0, self._taken
        for text in plan.output(self._translated):
            self._pace()
            texts.append(text)
            if self._taken > taken:
                yield self._delta(index, texts[sent:])
                sent, taken = len(texts), self._taken
        if any(texts[sent:]) or not sent:
            yield self._delta(index, texts[sent:])
        self.results[index].text = "".join(texts)

    def _delta(self, index: int, texts: list[str]) -> Delta:
        return Delta("".join(texts), index, round((self._taken_characters + 1) / (self._characters + 1), 4))

    def _translated(self, piece: Piece) -> str:
        if isinstance(piece, Sentence):
            self._taken, self._taken_characters = self._taken + 1, self._taken_characters + len(piece.text)
            piece = self._result_of(self._taken - 1)
        return chinese.to_traditional(piece, self._region) if self._region else piece

    def _plan(self, index: int, document: Document) -> tuple[Plan, SentenceTranslator | None]:
        plan, model, target = Plan(document, self._pace), self._pairs.model, self._pairs.target
        sample = plan.sample()
        found = self._pairs.source_of(sample, f"Item {index}" if len(self._documents) > 1 else "The text")
        result, translator = Translation(found.language, target, found.confidence), None
        if not found.sure:
            message = f"The language is a guess: {languages.name_of(found.language)}. Set src_lang if it is wrong."
            result.warnings.append(Notice("language_uncertain", message))
        if found.language not in (target, languages.UNDETERMINED):
            pair, beams = (found.language, target), self._options.num_beams
            translator = SentenceTranslator(model.tokenizer, model.max_positions, self._run, pair, beams)
            result.warnings += [CHOICES] * plan.has_choices
        is_traditional = found.language == "zh" and chinese.is_traditional(sample)
        for part in plan.parts:
            if translator:
                self._cut(part, translator, is_traditional)
            else:
                part.pieces = [chinese.to_simplified(part.text) if is_traditional and not self._region else part.text]
        self.results.append(result)
        return plan, translator

    def _cut(self, part: Part, translator: SentenceTranslator, is_traditional: bool) -> None:
        text = join_lines(part.text) if self._options.join_lines and not part.passage.render else part.text
        if self._options.glossary:
            text = aside(partial(self._glossary.hide, text, part.stand_ins), len(text))
        for piece in translator.segmenter.split(chinese.to_simplified(text) if is_traditional else text):
            self._pace()
            if piece:
                part.pieces.append(piece)
            if isinstance(piece, Sentence):
                self._sentences.append((translator, piece.text))
