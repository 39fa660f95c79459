"""Check what one model makes of a sentence and, if it is doubtful, try the ways that are likely to mend it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from wordgate.core.metrics import count_repair
from wordgate.translation.checks.checker import Checker
from wordgate.translation.checks.names import name_spans
from wordgate.translation.checks.words import WORD, is_copy
from wordgate.translation.drafts import USUAL_SEARCH, Draft, Search, by_sentence
from wordgate.translation.languages.detection import Detector
from wordgate.translation.numbers.notation import carried_numbers
from wordgate.translation.request import Surroundings
from wordgate.translation.text.capitals import is_in_capitals, to_capitals, to_sentence_case
from wordgate.translation.text.edges import match_edges
from wordgate.translation.text.normalizing import normalize_letters
from wordgate.translation.text.placeholders import Placeholders, keeps_structure
from wordgate.translation.text.punctuation import localize_punctuation
from wordgate.translation.translators.base import Drafter

# Further runs of the model for one sentence. A short one costs little, and fails in more ways.
MOST_RETRIES, MOST_RETRIES_IF_SHORT = 2, 4
SHORT_CHARACTERS = 60
# A shorter sentence loses more by a cut than it gains.
LEAST_CUT_CHARACTERS = 80
# Such a model is being given text that is not in its source language, and would only copy it again.
MOST_COPIES_IN_A_ROW = 8


@dataclass(frozen=True)
class Repairs:
    """What a worker's requests share."""

    detector: Detector
    copies_in_a_row: Counter[str] = field(default_factory=Counter)  # by model


@dataclass(frozen=True)
class RepairingTranslator:
    """One model, in one pair."""

    name: str
    start: Callable[[], Drafter]
    checker: Checker
    repairs: Repairs

    def translate(self, text: str, surroundings: Surroundings, may_retry: bool = True) -> Draft:
        """Blocks the calling greenlet."""
        source, target = self.checker.pair
        normal = normalize_letters(text)
        has_capitals = is_in_capitals(_with_terms(normal, surroundings))
        plain = to_sentence_case(normal, source) if has_capitals else normal
        sentence = _Sentence(plain, surroundings, self.start(), self.checker)
        draft = sentence.draft()
        streaks = self.repairs.copies_in_a_row
        if not is_copy(plain, draft.text):
            streaks[self.name] = 0
        elif "wrong_language" in draft.doubts:
            streaks[self.name] += 1
        if draft.serious and may_retry and not self.only_copies:
            draft = sentence.repair(draft)
        if draft.gave_up and draft.text == plain:
            draft = replace(draft, text=text)
        elif has_capitals:
            draft = replace(draft, text=normal if draft.text == plain else to_capitals(draft.text, target, normal))
        return Draft(draft.text, draft.doubts, draft.confidence, [self.name])

    @property
    def only_copies(self) -> bool:
        return self.repairs.copies_in_a_row[self.name] > MOST_COPIES_IN_A_ROW


def _with_terms(text: str, surroundings: Surroundings) -> str:
    if not surroundings.terms:
        return text
    return text.translate({ord(placeholder): term.source for placeholder, term in surroundings.terms.items()})


@dataclass(frozen=True)
class _Sentence:
    text: str
    surroundings: Surroundings
    drafter: Drafter
    checker: Checker

    def draft(self, search: Search = USUAL_SEARCH) -> Draft:
        return self.checker.check(self.text, self.drafter.draft(self.text, self.surroundings, search))

    def repair(self, first: Draft) -> Draft:
        best, method, was_copied = first, "", is_copy(self.text, first.text) and not first.gave_up
        for name, draft in self._alternatives(first):
            if draft.is_better_than(best) and (not was_copied or self._is_translated_anew(draft)):
                best, method = draft, name
            if not best.serious:
                break
        if method == "cutting" and (negation := self.drafter.segmenter.severed_negation(self.text)):
            best = replace(best, doubts={**best.doubts, "possibly_incomplete": [negation]})
        for code in first.serious - best.serious:
            count_repair(code, method)
        return best

    def _is_translated_anew(self, draft: Draft) -> bool:
        """A name or a command is rightly copied, and a model that is pressed only spoils a word or two of it."""
        words, written = (set(WORD.findall(text.casefold())) for text in (self.text, draft.text))
        return not draft.serious and 2 * len(words & written) < len(words)

    def _alternatives(self, first: Draft) -> Iterator[tuple[str, Draft]]:
        is_short = len(self.text) <= SHORT_CHARACTERS
        if first.gave_up:  # the model has been asked twice already
            for method, draft in self._reworded() if is_short and self.drafter.finished_beams else ():
                # What it writes after failing twice is often invented.
                yield method, replace(draft, doubts={**draft.doubts, "low_confidence": []})
            return
        # The search's other beams cost nothing, but none of them is surer than the first.
        if first.serious != {"low_confidence"}:
            yield from (("beams", self.draft(Search(rank))) for rank in range(1, self.drafter.finished_beams))
        retries = self._retries(first, is_short)
        for _, retry in zip(range(MOST_RETRIES_IF_SHORT if is_short else MOST_RETRIES), retries, strict=False):
            yield retry
            if retry[0] == "beams":
                yield from (("beams", self.draft(Search(r, True))) for r in range(1, self.drafter.finished_beams))

    def _retries(self, first: Draft, is_short: bool) -> Iterator[tuple[str, Draft]]:
        faults, text = first.serious, self.text
        if spans := self._spans_to_carry(first):
            draft = self._carrying(spans)
            # A carried number takes its tags along, perhaps to where they no longer nest.
            yield "carrying", draft if keeps_structure(text, draft.text) else first
        may_cut = faults - {"low_confidence"} and len(text) >= LEAST_CUT_CHARACTERS
        if may_cut and ("possibly_incomplete" in faults or self.drafter.segmenter.has_clauses(text)):
            yield "cutting", self._in_halves()
        if is_short and faults & {"wrong_language", "text_added", "low_confidence"}:
            yield from self._reworded()
        if is_short and self.drafter.finished_beams:
            yield "beams", self.draft(Search(is_wide=True))

    def _reworded(self) -> Iterator[tuple[str, Draft]]:
        source, target = self.checker.pair
        for reworded in self._rewordings():
            draft = self.drafter.draft(reworded, self.surroundings)
            lacks_stop = self.text[-1] == "." and draft.text[-1:].isalnum()
            text = localize_punctuation(f"{draft.text}.", target) if lacks_stop else draft.text
            yield "rewording", self.checker.check(self.text, replace(draft, text=match_edges(self.text, text, source)))

    def _rewordings(self) -> Iterator[str]:
        """A model may know a label only as a sentence, or the reverse."""
        text = self.text
        if text[-1].isalnum():
            yield f"{text}."
        elif text[-1] == "." and text[-2:-1].isalpha():
            yield text[:-1]

    def _spans_to_carry(self, first: Draft) -> list[tuple[int, int, str]]:
        spans = carried_numbers(self.text, *self.checker.tags) if "number_changed" in first.doubts else []
        for start, end in name_spans(self.text) if "name_changed" in first.doubts else ():
            if not any(start < other_end and other_start < end for other_start, other_end, _ in spans):
                spans.append((start, end, self.text[start:end]))
        return sorted(spans)

    def _carrying(self, spans: list[tuple[int, int, str]]) -> Draft:
        carried, parts, position = Placeholders(self.text), [], 0
        for start, end, written in spans:
            parts += [self.text[position:start], carried.word(written)]
            position = end
        draft = self.drafter.draft("".join(parts) + self.text[position:], self.surroundings)
        # Words that were translated apart from their number may no longer say what it counts.
        is_shredded = "translated_in_parts" in draft.doubts
        doubts = {**draft.doubts, "possibly_incomplete": []} if is_shredded else draft.doubts
        return self.checker.check(self.text, replace(draft, text=carried.reveal(draft.text), doubts=doubts))

    def _in_halves(self) -> Draft:
        halves = self.drafter.segmenter.halve(self.text)
        return self.checker.check(self.text, by_sentence(halves, lambda s: self.drafter.draft(s, self.surroundings)))
