"""Put one sentence to a language model, once more if need be, and see that all that was hidden in it comes back."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import regex

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.pacing import pace
from wordgate.generation.translating.prompts import RESERVED, Question
from wordgate.translation.checks.length import size
from wordgate.translation.drafts import USUAL_SEARCH, Draft, Search
from wordgate.translation.request import Options, Surroundings, Term
from wordgate.translation.sentences import MARKER_LETTERS, between, decoration, is_sound, tags_or_all
from wordgate.translation.source_reader import MAX_MARKERS
from wordgate.translation.text.edges import match_edges
from wordgate.translation.text.masking import Masked, Span, find_spans
from wordgate.translation.text.normalizing import normalize_letters, without_break_hints
from wordgate.translation.text.placeholders import WORD
from wordgate.translation.text.punctuation import localize_punctuation
from wordgate.translation.text.segmenting import Piece, Segmenter, Sentence, has_letters

# In units of `size`. With its answer, such a sentence fits a context of 2,048 tokens.
MAX_SENTENCE_SIZE = 600
_MARKER = regex.compile(rf"[{''.join(MARKER_LETTERS)}]+\d+")


class PromptedSentenceTranslator:
    """Serves one sentence. `ask` blocks the calling greenlet, and gives None for an answer that is no translation."""

    finished_beams = 0

    def __init__(self, ask: Callable[[Question], str | None], pair: tuple[str, str], options: Options) -> None:
        self._ask = ask
        self._question = Question(*pair, "", context=options.context, formality=options.formality)
        self.segmenter = Segmenter(*pair, fits=_fits)
        self.warnings: set[str] = set()

    def draft(self, text: str, surroundings: Surroundings, search: Search = USUAL_SEARCH) -> Draft:
        self.warnings = set()
        return Draft(self.translate(text, surroundings), dict.fromkeys(self.warnings, ()))

    def translate(self, text: str, surroundings: Surroundings) -> str:
        pace()
        sent, text = text, without_break_hints(normalize_letters(text))
        spans = _find_spans(text)
        if at_ends := decoration(text, spans):
            return self._translate_around(text, at_ends, surroundings)
        if len(spans) > MAX_MARKERS or not any(map(has_letters, between(text, spans))):
            return self._translate_around(text, tags_or_all(text, spans), surroundings) if spans else sent

        first = replace(self._question, before=surroundings.before)
        terms = {each: term for each, term in surroundings.terms.items() if each in text and _can_be_shown(term)}
        # The retry leaves out the sentences before, which a model may translate too, and has markers for the terms.
        for question, shown in ((first, terms), (replace(self._question, is_retry=True), {})):
            spelt = text.translate({ord(each): term.source for each, term in shown.items()})
            masked = Masked(spelt, _find_spans(spelt), MARKER_LETTERS[question.is_retry])
            markers = [each for each in _MARKER.findall(masked.text) if each not in _MARKER.findall(spelt)]
            answer = self._answer(replace(question, text=masked.text, markers=markers, terms=list(shown.values())))
            restored = answer and masked.restore(answer)
            if restored and is_sound(text, restored := _hide_terms(restored, text, shown)):
                return localize_punctuation(match_edges(text, restored, self.segmenter.source), self.segmenter.target)
        if answer and spans:
            self.warnings.add("translated_in_parts")
            return self._translate_around(text, tags_or_all(text, spans), Surroundings())
        self.warnings.add("untranslated")
        return sent

    def _answer(self, question: Question) -> str | None:
        try:
            return self._ask(question)
        except (BadInputError, TooLargeError) as error:
            if question.before or question.terms:  # the prompt may fit without them
                return None
            part = "a sentence with the request's context" if question.context else "a sentence"
            raise type(error)(f"The language model could not take {part}. {error}", error.code) from None

    def _translate_around(self, text: str, spans: list[Span], surroundings: Surroundings) -> str:
        kept = [text[start:end] for start, end in spans]
        fragments = [self._join(self.segmenter.fit(fragment), surroundings) for fragment in between(text, spans)]
        return "".join(fragment + span for fragment, span in zip(fragments, [*kept, ""], strict=True))

    def _join(self, pieces: Iterable[Piece], surroundings: Surroundings) -> str:
        return "".join(
            self.translate(each.text, surroundings) if isinstance(each, Sentence) else each for each in pieces
        )


def _fits(text: str) -> bool:
    return len(text) <= MAX_SENTENCE_SIZE and size(text) <= MAX_SENTENCE_SIZE


def _find_spans(text: str) -> list[Span]:
    """Placeholders, emoji, and whatever would read as a control token."""
    spans: list[Span] = []
    reserved = [found.span() for found in RESERVED.finditer(text, overlapped=True)]
    for start, end in sorted([*find_spans(text, lambda character: True), *reserved]):
        if spans and start <= spans[-1][1]:
            start, last_end = spans.pop()
            end = max(end, last_end)
        spans.append((start, end))
    return spans


def _can_be_shown(term: Term) -> bool:
    both = f"{term.source} {term.target}"
    return both.isprintable() and not RESERVED.search(both)


def _hide_terms(translation: str, source: str, terms: Mapping[str, Term]) -> str:
    """Put each term's placeholder where the model wrote it. One that it inflected or left out stays missing."""
    counts = Counter(WORD.findall(source))
    for placeholder, term in sorted(terms.items(), key=lambda item: -len(item[1].target)):
        pattern = rf"(?<![\p{{LC}}\d]){regex.escape(term.target)}(?![\p{{LC}}\d])"
        # Where a script has no case, it may also have no spaces, or join particles to a word.
        if not any(character.lower() != character.upper() for character in term.target):
            pattern = regex.escape(term.target)
        for flags in (0, regex.IGNORECASE):
            if (missing := counts[placeholder] - translation.count(placeholder)) > 0:
                translation = regex.sub(pattern, placeholder, translation, count=missing, flags=flags)
    return translation
