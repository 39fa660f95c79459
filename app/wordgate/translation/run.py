"""One request's documents: their sentences are translated side by side, and come out in order."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Protocol

import gevent
from gevent.event import Event

from wordgate.core.errors import BadInputError, TooLargeError, UnavailableError, WordgateError
from wordgate.core.pacing import pace
from wordgate.core.quarantine import Watch
from wordgate.translation.documents import Document, Notice, Passage
from wordgate.translation.engine_client import SENTENCES_AT_ONCE, EngineClient
from wordgate.translation.languages import chinese, language_codes
from wordgate.translation.plan import DocumentPlan, PlannedSentence
from wordgate.translation.planner import Planner
from wordgate.translation.repairing import Repairs
from wordgate.translation.reporting import Outcome, Reporter
from wordgate.translation.request import Delta, Options, Translation, models_of
from wordgate.translation.router import Route, Router
from wordgate.translation.routes import joined_names
from wordgate.translation.text.keep_patterns import KeepPatterns
from wordgate.translation.text.segmenting import Piece, Sentence

SentenceJob = tuple[Callable[[str], Outcome], str]  # what translates it, and its text


class SavedSentences(Protocol):
    """What a job has done so far, by each sentence's text."""

    def get(self, text: str) -> Outcome | None: ...

    def put(self, text: str, outcome: Outcome) -> None:
        """May block."""


class TranslationRun:
    """The service has it read and plan; then the caller takes its deltas. Each step may raise a WordgateError."""

    def __init__(self, options: Options, router: Router, client: EngineClient, watch: Watch, repairs: Repairs) -> None:
        self.options, self.watch, self._router, self._client = options, watch, router, client
        self._repairs = repairs
        self.saved: SavedSentences | None = None
        self.results: list[Translation] = []
        self.target_tag = language_codes.tag_of(options.target, {router.target})
        self._keep = KeepPatterns(options.keep)
        self._region = language_codes.traditional_region(options.target) if router.target == "zh" else None
        self._documents: dict[int, Document] = {}
        self._stated_languages: dict[int, str | None] = {}
        self._plans: dict[int, DocumentPlan] = {}
        self._routes: dict[int, Route] = {}
        self._taken = self._taken_characters = 0

    @property
    def model(self) -> str:
        """The models that ran, for the response."""
        return models_of(self.results) or joined_names(self._router.idle_models)

    @property
    def has_sentences(self) -> bool:
        return any(plan.sentences for plan in self._plans.values())

    @property
    def has_choices(self) -> bool:
        return any(plan.has_choices for plan in self._plans.values())

    @property
    def changes_script(self) -> bool:
        return any(plan.changes_script for plan in self._plans.values())

    def read(self, texts: Sequence[str], reader: Callable[[str], Document]) -> None:
        self.results = [Translation(language_codes.UNDETERMINED, self._router.target, 0) for _ in texts]
        for index, text in enumerate(texts):
            pace()
            with self._blaming(index):
                self._documents[index] = reader(text)

    def add(self, document: Document, stated_language: str | None = None) -> None:
        """One that has been read already."""
        self._stated_languages[len(self.results)] = stated_language
        self._documents[len(self.results)] = document
        self.results.append(Translation(language_codes.UNDETERMINED, self._router.target, 0))

    def passages(self) -> list[str]:
        return [item.text for document in self._documents.values() for item in document if isinstance(item, Passage)]

    def planned_passages(self) -> list[str]:
        """Once the languages are settled. An ICU message has one for each branch."""
        return [each.passage.text for plan in self._plans.values() for each in plan.passages]

    def settle_languages(self, room: int) -> None:
        """`room` is how many characters the branches of ICU messages may add."""
        self._planner = Planner(self.options, self._router, self._client, self._keep, self._region, self._repairs)
        for index, document in self._documents.items():
            with self._blaming(index):
                stated = self._stated_languages.get(index)
                self._plans[index] = self._planner.settle_language(document, self.results[index], room, stated)
                room -= self._plans[index].added_characters

    def load_models(self) -> None:
        for index in list(self._plans):
            result = self.results[index]
            if result.source not in (result.target, language_codes.UNDETERMINED):
                with self._blaming(index):
                    self._routes[index] = self._router.route_from(result.source)

    def cut_sentences(self) -> None:
        for index, plan in list(self._plans.items()):
            with self._blaming(index):
                if index in self._routes:
                    self._planner.cut_sentences(plan, self._routes[index], self.results[index])
                else:
                    self._planner.leave_untranslated(plan, self.results[index])

    def skip(self, index: int, reason: WordgateError) -> None:
        self._plans.pop(index, None)
        self.results[index].is_skipped, self.results[index].models = True, ()
        self.results[index].warnings = [Notice(reason.code, str(reason))]

    def finish(self) -> list[Translation]:
        for _ in self.deltas():
            pass
        return self.results

    def deltas(self) -> Generator[Delta, None, None]:
        """One for each sentence, or each passage of markup, in order. An index's texts join up to its result."""
        jobs: list[SentenceJob] = []
        for plan in self._plans.values():
            jobs += [(partial(self._translate, plan, number), each.text) for number, each in enumerate(plan.sentences)]
        self._characters = sum(len(text) for _, text in jobs)
        with side_by_side(jobs, self._client) as self._result_of:
            for index, plan in self._plans.items():
                yield from self._deltas_of(index, plan)

    @contextmanager
    def _blaming(self, index: int) -> Iterator[None]:
        """Name the item of a list that is at fault."""
        try:
            yield
        except (BadInputError, TooLargeError) as error:
            if self.options.skip_failed:
                self.skip(index, error)
            elif len(self.results) > 1:
                raise type(error)(f"Item {index}: {error}", error.code, error.field) from None
            else:
                raise
        except UnavailableError as error:
            if not (self.options.skip_failed and error.code == "model_failed"):
                raise
            self.skip(index, error)

    def _deltas_of(self, index: int, plan: DocumentPlan) -> Generator[Delta, None, None]:
        texts: list[str] = []
        sent, taken = 0, self._taken
        reporter = Reporter(self.results[index], self.options, self._in_script)
        for text in plan.output(partial(self._translated, iter(plan.sentences), reporter)):
            pace()
            texts.append(text)
            if self._taken > taken:
                yield self._delta(index, texts[sent:])
                sent, taken = len(texts), self._taken
        if any(texts[sent:]) or not sent:
            yield self._delta(index, texts[sent:])
        self.results[index].text = "".join(texts)
        reporter.close()

    def _delta(self, index: int, texts: list[str]) -> Delta:
        return Delta("".join(texts), index, round((self._taken_characters + 1) / (self._characters + 1), 4))

    def _translated(self, sentences: Iterator[PlannedSentence], reporter: Reporter, piece: Piece) -> str:
        pace()
        if not isinstance(piece, Sentence):
            return self._in_script(piece)
        outcome = self._result_of(self._taken)
        self._taken += 1
        self._taken_characters += len(piece.text)
        sentence = next(sentences)
        reporter.add(sentence, outcome)
        return outcome.draft.text if sentence.approved else self._in_script(outcome.draft.text)

    def _in_script(self, text: str) -> str:
        return chinese.to_traditional(text, self._region) if self._region else text

    def _translate(self, plan: DocumentPlan, number: int, text: str) -> Outcome:
        sentence = plan.sentences[number]
        if sentence.approved:
            return Outcome(sentence.approved)
        if not (outcome := self.saved.get(text) if self.saved else None):
            outcome = self._ask_models(plan, number)
            if self.saved:
                self.saved.put(text, outcome)
        if plan.recall and plan.recall.had_unusable_entry(sentence.passage, text):
            return replace(
                outcome, draft=replace(outcome.draft, doubts={**outcome.draft.doubts, "memory_not_used": ()})
            )
        return outcome

    def _ask_models(self, plan: DocumentPlan, number: int) -> Outcome:
        assert plan.translator
        sentence = plan.sentences[number]
        draft = plan.translator.translate(sentence.text, plan.surroundings(number))
        wants_back = self.options.back_translate and draft.serious
        back = plan.translator.translate_back(draft.text) if wants_back else None
        if plan.recall and self.options.details:
            return Outcome(draft, back, plan.recall.near(sentence.passage.tagged(sentence.text).text))
        return Outcome(draft, back)


@contextmanager
def side_by_side(jobs: Sequence[SentenceJob], client: EngineClient) -> Iterator[Callable[[int], Outcome]]:
    """Gives a function that waits for a job's result, and raises any job's failure. Leaving drops the rest."""
    client.expect(text for _, text in jobs)
    remaining, changed = enumerate(jobs), Event()
    results: dict[int, Outcome] = {}
    failures: list[Exception] = []

    def work() -> None:
        try:
            for number, (translate, text) in remaining:
                client.begin(number, text)
                results[number] = translate(text)
                client.finish(text)
                changed.set()
                pace()
        except Exception as error:
            failures.append(error)
            changed.set()

    def result_of(number: int) -> Outcome:
        while number not in results and not failures:
            changed.clear()
            changed.wait()
        if failures:
            raise failures[0]
        return results.pop(number)

    workers = [gevent.spawn(work) for _ in jobs[:SENTENCES_AT_ONCE]]
    try:
        yield result_of
    finally:
        gevent.killall([worker for worker in workers if not worker.dead], block=False)
