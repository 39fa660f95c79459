"""What a model's tokenizer makes of a sentence: its tokens, what must be masked, and whether it fits."""

import regex

from wordgate.core.pacing import pace
from wordgate.models.tokenizers import Tokenizer
from wordgate.translation.text.masking import Masked, Span, find_spans
from wordgate.translation.text.normalizing import normalize_letters, without_break_hints
from wordgate.translation.text.placeholders import ANY
from wordgate.translation.text.segmenting import Segmenter

# Models are trained on sentences, and skip parts of anything much longer.
MAX_SENTENCE_TOKENS = 128
MAX_SENTENCE_CHARACTERS = 1500
# More than these confuse a model.
MAX_MARKERS = 9
OUTPUT_TOKENS_PER_SOURCE_TOKEN = 3
SPARE_OUTPUT_TOKENS = 12
MOST_REMEMBERED = 128

_WORD = regex.compile(r"\S+")


class SourceReader:
    """Serves one text. A sentence is read when it is cut and again when it is translated, so results are remembered."""

    def __init__(self, tokenizer: Tokenizer, max_positions: int) -> None:
        self._tokenizer = tokenizer
        room = (max_positions - SPARE_OUTPUT_TOKENS) // OUTPUT_TOKENS_PER_SOURCE_TOKEN
        self._max_tokens = min(MAX_SENTENCE_TOKENS, room)
        self._tokens: dict[str, list[int]] = {}
        self._spans: dict[str, tuple[list[Span], bool]] = {}

    def encode(self, text: str) -> list[int]:
        if text not in self._tokens:
            if len(self._tokens) >= MOST_REMEMBERED:
                self._tokens.clear()
                self._spans.clear()
            self._tokens[text] = self._tokenizer.encode(without_break_hints(text))
        return self._tokens[text]

    def spans(self, text: str) -> tuple[list[Span], bool]:
        """Those to mask, and whether any is there for the sake of a letter."""
        if text not in self._spans:
            self._spans[text] = self._find_spans(text)
        return self._spans[text]

    def fits(self, text: str) -> bool:
        if len(text) > MAX_SENTENCE_CHARACTERS:
            return False
        text = normalize_letters(text)
        spans, _ = self.spans(text)
        if len(spans) > self._max_tokens or (count := len(self.encode(Masked(text, spans).text))) > self._max_tokens:
            return False
        # With no good place to cut, it is tried whole, and cut only if it then ends early.
        return count <= (self._tokenizer.reach_tokens or count) or not Segmenter.has_clauses(text)

    def _find_spans(self, text: str) -> tuple[list[Span], bool]:
        carries, unknown_in = self._tokenizer.carries, self._tokenizer.unknown_characters
        unknown = self._unknown_places(text)
        spans = find_spans(text, carries, unknown)
        # Beside a marker, a letter may lose the piece that spelled it.
        if 0 < len(spans) <= MAX_MARKERS and (stranded := unknown_in(without_break_hints(Masked(text, spans).text))):
            unknown |= {place for place, character in enumerate(text) if character in stranded}
            spans = find_spans(text, carries, unknown)
        altered = [c for start, end in spans for c in text[start:end] if c.isalpha() and not carries(c)]
        return spans, bool(altered) or any(text[place].isalpha() for place in unknown)

    def _unknown_places(self, text: str) -> set[int]:
        """No piece reaches across a space, so a word is all the context that a letter has."""
        places: set[int] = set()
        for word in _WORD.finditer(text) if self._tokenizer.unknown_token in self.encode(ANY.sub(" ", text)) else ():
            pace()
            unknown = self._tokenizer.unknown_characters(without_break_hints(word[0]))
            places.update(place for place, character in enumerate(word[0], word.start()) if character in unknown)
        return places
