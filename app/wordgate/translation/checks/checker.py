"""Put a draft through every check."""

from dataclasses import dataclass

from wordgate.translation.checks.confidence import LOW_CONFIDENCE
from wordgate.translation.checks.language import is_in_wrong_language
from wordgate.translation.checks.length import seems_incomplete, seems_invented
from wordgate.translation.checks.names import changed_names
from wordgate.translation.checks.words import is_copy
from wordgate.translation.drafts import Draft
from wordgate.translation.languages.detection import Detector
from wordgate.translation.numbers.comparing import changed_numbers
from wordgate.translation.numbers.notation import localize_numbers


@dataclass(frozen=True)
class Checker:
    pair: tuple[str, str]
    tags: tuple[str, str]  # the same with their regions, which decide the notation of numbers
    detector: Detector

    def check(self, source: str, draft: Draft) -> Draft:
        """Returns it with its numbers in the target's notation, and with the doubts added."""
        text, doubts = draft.text, dict(draft.doubts)
        if draft.gave_up:
            return draft
        is_copied = is_copy(source, text)  # which a number's notation does not change
        if is_in_wrong_language(source, text, self.pair, self.detector):
            doubts["wrong_language"] = []
            if is_copied:
                return Draft(text, doubts, draft.confidence, draft.models)
        else:
            text = localize_numbers(source, text, *self.tags)
        if numbers := changed_numbers(source, text, *self.tags):
            doubts["number_changed"] = numbers
        if names := changed_names(source, text):
            doubts["name_changed"] = names
        if not is_copied:
            if seems_incomplete(source, text, self.pair):
                doubts["possibly_incomplete"] = []
            if seems_invented(source, text, self.pair):
                doubts["text_added"] = []
        if draft.confidence is not None and draft.confidence < LOW_CONFIDENCE:
            doubts["low_confidence"] = []
        return Draft(text, doubts, draft.confidence, draft.models)
