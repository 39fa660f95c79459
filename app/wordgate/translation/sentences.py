"""Translate one sentence, check the result, and try safer ways until nothing is lost."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import regex

from wordgate.core.pacing import pace
from wordgate.engine.seq2seq.beam_search import Output, Task
from wordgate.models.tokenizers import GAP, Tokenizer
from wordgate.translation.checks.confidence import confidence_of
from wordgate.translation.defects import Defect, find_defect, repeats_itself
from wordgate.translation.drafts import USUAL_SEARCH, Draft, Search
from wordgate.translation.request import Surroundings
from wordgate.translation.source_reader import (
    MAX_MARKERS,
    OUTPUT_TOKENS_PER_SOURCE_TOKEN,
    SPARE_OUTPUT_TOKENS,
    SourceReader,
)
from wordgate.translation.text.edges import match_edges
from wordgate.translation.text.masking import Masked, Span
from wordgate.translation.text.missing_letters import fill_gaps
from wordgate.translation.text.normalizing import normalize_letters, restore_typography
from wordgate.translation.text.placeholders import ANY, TAG, WORD, keeps_structure, partner
from wordgate.translation.text.punctuation import localize_punctuation
from wordgate.translation.text.segmenting import Piece, Segmenter, Sentence, has_letters

# A model that loses a marker may well keep another kind.
MARKER_LETTERS = ("XQZ", "ZQY")
NO_REPEAT_TOKENS = 3
WIDE_BEAMS = 5
# A beam that is this much less likely than the best is no real alternative.
RUNNER_UP_NATS = 4.0

_NOISE = regex.compile(r"[^\p{L}\p{M}\p{N}\s]{2,}|\p{S}")


class SentenceTranslator:
    """Serves one sentence. Its methods block the calling greenlet, and add the codes of its doubts to `warnings`."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        max_positions: int,
        run: Callable[[Task], Output],
        pair: tuple[str, str],
        beams: int,
        reader: SourceReader | None = None,
    ) -> None:
        self._tokenizer, self._run, self._beams = tokenizer, run, beams
        self._prompt, self._forced = tokenizer.prefixes(*pair)
        self._reader, self._max_positions = reader or SourceReader(tokenizer, max_positions), max_positions
        self.segmenter = Segmenter(*pair, fits=self._reader.fits)
        self.warnings: set[str] = set()
        self.finished_beams = 0
        self._search = USUAL_SEARCH
        self._outputs: dict[Task, Output] = {}  # so that another beam of the same search costs nothing
        self._used: list[Output] = []  # by the translation in hand

    def draft(self, text: str, surroundings: Surroundings, search: Search = USUAL_SEARCH) -> Draft:
        self.warnings, self._used, self._search, self.finished_beams = set(), [], search, 0
        translation = self.translate(text, surroundings)
        # What is protected from end to end never reaches the model, and is copied.
        confidence = confidence_of(self._used) if self._used or "untranslated" in self.warnings else 1.0
        return Draft(translation, dict.fromkeys(self.warnings, ()), confidence)

    def translate(self, text: str, surroundings: Surroundings | None = None) -> str:
        """An encoder-decoder reads only the sentence."""
        pace()
        text = normalize_letters(text)
        spans, has_unknown_letters = self._reader.spans(text)
        if has_unknown_letters:
            self.warnings.add("unknown_characters")
        if at_ends := decoration(text, spans):
            return self._translate_around(text, at_ends)
        if len(spans) > MAX_MARKERS or not any(map(has_letters, between(text, spans))):
            return self._translate_around(text, tags_or_all(text, spans))

        restored = defect = None
        for letters in MARKER_LETTERS if ANY.search(text) else MARKER_LETTERS[:1]:
            masked = Masked(text, spans, letters)
            output, translation, defect = self._attempt(masked.text, is_retry=letters != MARKER_LETTERS[0])
            restored = None if defect in (Defect.LOOP, Defect.EMPTY) else masked.restore(translation)
            if restored is not None and is_sound(text, restored):
                break
        else:
            if ANY.search(text):
                self.warnings.add("translated_in_parts")
            if obstacles := tags_or_all(text, spans) or [found.span() for found in _NOISE.finditer(text)]:
                return self._translate_around(text, obstacles)
            self.warnings.add("untranslated")
            return text
        if defect is Defect.TOO_SHORT and " " in text:
            return self._join(self.segmenter.halve(text))
        if defect:
            self.warnings.add("possibly_incomplete")
        self._used.append(output)
        return localize_punctuation(match_edges(text, restored, self.segmenter.source), self.segmenter.target)

    def _attempt(self, text: str, is_retry: bool) -> tuple[Output, str, Defect | None]:
        tokens = self._reader.encode(text)
        limit = min(OUTPUT_TOKENS_PER_SOURCE_TOKEN * len(tokens) + SPARE_OUTPUT_TOKENS, self._max_positions)
        beams = max(self._beams, WIDE_BEAMS) if self._search.is_wide else self._beams
        task = Task((*self._prompt, *tokens, self._tokenizer.end_token), self._forced, beams, limit)
        # A shortlist may be what lacked the right word, or a marker.
        if is_retry or self._search.is_wide:
            task = replace(task, use_shortlist=False)
        output, translation, defect = self._run_and_check(task, tokens)
        if defect is Defect.LOOP:
            output, translation, defect = self._run_and_check(
                replace(task, use_shortlist=False, no_repeat_ngram_size=NO_REPEAT_TOKENS), tokens
            )
            if not defect and repeats_itself(tokens, NO_REPEAT_TOKENS):
                defect = Defect.REPEATS_FORBIDDEN
        elif defect is Defect.EMPTY:
            output, translation, defect = self._run_and_check(
                replace(task, use_shortlist=False, min_new_tokens=len(self._forced) + 1), tokens
            )
        return output, restore_typography(translation.replace(GAP, "").strip(), text), defect

    def _run_and_check(self, task: Task, tokens: list[int]) -> tuple[Output, str, Defect | None]:
        if task not in self._outputs:
            self._outputs[task] = self._run(task)
        ranked = _plausible(self._outputs[task])
        self.finished_beams = max(self.finished_beams, len(ranked))
        output = ranked[min(self._search.rank, len(ranked) - 1)]
        translation = fill_gaps(self._tokenizer.decode(output.tokens), self.segmenter.target)
        return output, translation, find_defect(tokens, output, translation)

    def _translate_around(self, text: str, spans: list[Span]) -> str:
        kept = [text[start:end] for start, end in spans]
        fragments = [self._join(self.segmenter.fit(fragment)) for fragment in between(text, spans)]
        return "".join(fragment + span for fragment, span in zip(fragments, [*kept, ""], strict=True))

    def _join(self, pieces: Iterable[Piece]) -> str:
        return "".join(self.translate(piece.text) if isinstance(piece, Sentence) else piece for piece in pieces)


def _plausible(best: Output) -> list[Output]:
    least = (best.logprob or 0) - RUNNER_UP_NATS
    return [best, *(each for each in best.runners_up if each.ended and (each.logprob or 0) >= least)]


def decoration(text: str, spans: list[Span]) -> list[Span]:
    """The spans at either end that need no marker: they are no words, and close or open nothing in between."""
    at_ends = [(a, b) for a, b in spans if (a == 0 or b == len(text))]
    inside = "".join(between(text, at_ends))
    return [
        (a, b)
        for a, b in at_ends
        if not any(c.isalnum() or WORD.match(c) or (TAG.match(c) and partner(c) in inside) for c in text[a:b])
    ]


def tags_or_all(text: str, spans: list[Span]) -> list[Span]:
    """Where to cut a sentence. A part that is cut at tags may still keep its placeholders."""
    return [(start, end) for start, end in spans if TAG.search(text, start, end)] or spans


def is_sound(source: str, translation: str) -> bool:
    """Braces are always protected, so the model has made up any that it wrote, and they would break a format."""
    return keeps_structure(source, translation) and all(translation.count(c) <= source.count(c) for c in "{}")


def between(text: str, spans: list[Span]) -> list[str]:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
