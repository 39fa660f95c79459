"""Settle a document's language, and cut its prose into sentences."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import langcodes

from wordgate.core.errors import BadInputError
from wordgate.core.pacing import pace
from wordgate.translation.counting import CountingTranslator
from wordgate.translation.documents import Document, Notice
from wordgate.translation.engine_client import EngineClient
from wordgate.translation.glossary.terms import Glossary
from wordgate.translation.languages import chinese, language_codes
from wordgate.translation.languages.detection import SAMPLE_CHARACTERS, Detection
from wordgate.translation.memory.recall import Recall, Remembered
from wordgate.translation.plan import DocumentPlan, PassagePlan, PlannedSentence
from wordgate.translation.repairing import Repairs
from wordgate.translation.request import MAX_CONTEXT_CHARACTERS, Options, Translation
from wordgate.translation.router import Route, Router
from wordgate.translation.second_opinions import TextTranslator
from wordgate.translation.text.keep_patterns import KeepPatterns
from wordgate.translation.text.segmenting import Piece, Segmenter, Sentence
from wordgate.translation.text.wrapping import join_lines

CHOICES = Notice("choices_not_translated", "An ICU plural, select or choice argument is kept as it is, words and all.")
CONTEXT_NOT_USED = Notice("context_not_used", "The model reads one sentence at a time, so it did not use the context.")
FORMALITY_NOT_USED = Notice("formality_not_used", "The model cannot be told how formal to be, so it chose for itself.")
_HONOURED_SCRIPTS = ("Hans", "Hant", "Hang")  # beside each language's usual one


class Planner:
    """For one request. `region` is that of a target in traditional Chinese; the model has only simplified."""

    def __init__(
        self,
        options: Options,
        router: Router,
        client: EngineClient,
        keep: KeepPatterns,
        region: str | None,
        repairs: Repairs,
    ) -> None:
        self._options, self._router, self._client, self._keep, self._region = options, router, client, keep, region
        self._glossary, self._repairs = Glossary(options.glossary), repairs
        self._stored_glossaries: dict[str, Glossary | None] = {}  # by the source language

    def settle_language(
        self, document: Document, result: Translation, room: int, stated: str | None = None
    ) -> DocumentPlan:
        """Notes the language, and any doubts, in `result`. Raises a WordgateError."""
        plan = DocumentPlan(document, self._keep, self._target_as_asked, room)
        prose = plan.prose()
        found = self._router.source_of(prose, stated)
        result.source, result.confidence, result.warnings = found.language, found.confidence, _doubts_about(found)
        plan.is_traditional = result.source == "zh" and chinese.is_traditional(prose[:SAMPLE_CHARACTERS])
        return plan

    def leave_untranslated(self, plan: DocumentPlan, result: Translation) -> None:
        """For a text that is in the target language already, or in none."""
        plan.changes_script = result.source == "zh" and plan.is_traditional != bool(self._region)
        simplifies = plan.is_traditional and not self._region
        for each in plan.passages:
            pace()
            each.pieces = [chinese.to_simplified(each.text) if simplifies else each.text]

    def cut_sentences(self, plan: DocumentPlan, route: Route, result: Translation) -> None:
        translator = TextTranslator(route, self._router, self._options, self._client, self._repairs)
        plan.translator = CountingTranslator(translator, plan.examples)
        result.models = route.names
        result.warnings += route.warnings + self._unused_options(route) + self._script_warnings + plan.warnings
        if plan.keeps_choices:
            result.warnings.append(CHOICES)
        glossary = self._glossary_for(result)
        for each in plan.passages:
            pace()
            each.pieces = list(self._cut(each, plan.translator.segmenter, glossary, plan.is_traditional))
        if self._options.memories:
            plan.recall = Recall(self._options.memories, result.source, self._target_as_asked)
            plan.recall.apply(plan.passages)
        for each in plan.passages:
            for number, sentence in enumerate(piece for piece in each.pieces if isinstance(piece, Sentence)):
                pace()
                approved = sentence.draft if isinstance(sentence, Remembered) else None
                plan.sentences.append(PlannedSentence(sentence.text, each, number, approved))
        if plan.sentences and all(each.approved for each in plan.sentences):
            result.models = ()

    @cached_property
    def _target_as_asked(self) -> str:
        """What people approved may be in a variant that no model has."""
        return language_codes.tag_of(self._options.target)

    @cached_property
    def _script_warnings(self) -> list[Notice]:
        """Only Chinese is converted. A model writes any other language in the script that it learned."""
        if self._options.target in language_codes.NAMES:
            return []
        with suppress(ValueError):
            asked = langcodes.Language.get(self._options.target.strip())
            usual = langcodes.Language.get(language_codes.without_region(self._target_as_asked)).maximize().script
            if asked.script not in (None, usual, *_HONOURED_SCRIPTS):
                message = f"The model cannot be told to write the script {asked.script}, so it chose for itself."
                return [Notice("script_not_used", f"{message} Files name the language as {self._target_as_asked}.")]
        return []

    def _glossary_for(self, result: Translation) -> Glossary:
        stored, source = self._options.dictionaries, result.source
        if not stored:
            return self._glossary
        if source not in self._stored_glossaries:
            terms = stored.terms_for(source, self._target_as_asked)
            self._stored_glossaries[source] = None if terms is None else Glossary(terms)
        if not self._stored_glossaries[source]:
            message = f"The glossary {stored.name} has no terms from {source} to {self._target_as_asked}."
            result.warnings.append(Notice("glossary_not_used", message))
        return self._stored_glossaries[source] or self._glossary

    def _unused_options(self, route: Route) -> list[Notice]:
        """Raises BadInputError."""
        notices, last = [], route.legs[-1].model
        if self._options.context and not any(leg.model.uses_instructions for leg in route.legs):
            notices.append(CONTEXT_NOT_USED)
        elif (length := len(self._options.context)) > MAX_CONTEXT_CHARACTERS:  # DeepL's routes take any length
            message = f"context has {length} characters, and a language model is given up to {MAX_CONTEXT_CHARACTERS}."
            raise BadInputError(f"{message} Shorten it.", "invalid_field", "context")
        if self._options.formality in ("more", "less") and not last.uses_instructions:
            if self._options.insists_on_formality:
                message = f'formality must be "default", "prefer_more" or "prefer_less", as {last.name} has none.'
                raise BadInputError(message, "invalid_field", "formality")
            notices.append(FORMALITY_NOT_USED)
        return notices

    def _cut(
        self, plan: PassagePlan, segmenter: Segmenter, glossary: Glossary, is_traditional: bool
    ) -> Iterator[Piece]:
        text = join_lines(plan.text) if self._options.join_lines and plan.is_plain_text else plan.text
        text = glossary.hide(text, plan.placeholders, plan.passage.originals)
        for piece in segmenter.split(chinese.to_simplified(text) if is_traditional else text):
            pace()
            if piece:
                yield piece


def _doubts_about(found: Detection) -> list[Notice]:
    name, doubts = language_codes.name_of(found.language), []
    if not found.sure:
        doubts.append(Notice("language_uncertain", f"The language is a guess: {name}. Set src_lang if it is wrong."))
    if found.also:
        other = language_codes.name_of(found.also)
        doubts.append(Notice("several_languages", f"Part of the text is in {other}, but all of it was read as {name}."))
    return doubts
