"""One try at a sentence, and the doubts about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

from wordgate.core.listing import first_few
from wordgate.translation.text.segmenting import Piece, Sentence

# These say that the meaning may be wrong.
SERIOUS = {
    "untranslated": "The model gave no usable translation of a sentence, so it is returned as it was sent.",
    "wrong_language": "The translation is not in the target language.",
    "number_changed": "A number was lost, changed or added.",
    "name_changed": "A name or code was lost, changed or doubled.",
    "possibly_incomplete": "The translation of a sentence may lack a character or some words.",
    "text_added": "The translation is far longer than its source, so some of it may be invented.",
    "low_confidence": "The model was unsure of this translation.",
}
MESSAGES = SERIOUS | {
    "unknown_characters": "The model does not know some letters, so the words that hold them are copied unchanged.",
    "translated_in_parts": "The model lost a placeholder, tag or term, so the text around it was translated in parts.",
    "tags_moved": "The approved translation lacks this sentence's tags, so they were placed by their position.",
    "memory_not_used": "An approved translation was not used, as it lacks this sentence's placeholders and tags.",
}
MOST_NAMED = 5

Doubts = Mapping[str, Sequence[str]]  # by code, with the words or numbers at fault


@dataclass(frozen=True)
class Search:
    """How a model is to look for a translation."""

    rank: int = 0  # among the beams that finished
    is_wide: bool = False


USUAL_SEARCH = Search()


@dataclass(frozen=True)
class Draft:
    text: str
    doubts: Doubts = field(default_factory=dict)
    confidence: float | None = None
    models: Sequence[str] = ()

    @property
    def serious(self) -> set[str]:
        return self.doubts.keys() & SERIOUS.keys()

    @property
    def gave_up(self) -> bool:
        return "untranslated" in self.doubts

    def is_better_than(self, other: "Draft") -> bool:
        """Text in the wrong language is of no use, whatever else it passes."""
        return self._faults < other._faults

    @property
    def _faults(self) -> tuple[bool, int]:
        return bool(self.serious & {"untranslated", "wrong_language"}), len(self.serious)


def combine(text: str, drafts: Sequence[Draft], in_series: bool = False) -> Draft:
    """Parts of a sentence are as sure as the least sure. In series, as in a pivot, each adds its own risk."""
    doubts: dict[str, list[str]] = {}
    for draft in drafts:
        for code, culprits in draft.doubts.items():
            doubts.setdefault(code, []).extend(culprits)
    known = [draft.confidence for draft in drafts if draft.confidence is not None]
    confidence = (prod(known) if in_series else min(known)) if known and len(known) == len(drafts) else None
    return Draft(text, doubts, confidence, list(dict.fromkeys(name for draft in drafts for name in draft.models)))


def by_sentence(pieces: Iterable[Piece], translate: Callable[[str], Draft]) -> Draft:
    texts, drafts = [], []
    for piece in pieces:
        if isinstance(piece, Sentence):
            drafts.append(translate(piece.text))
        texts.append(drafts[-1].text if isinstance(piece, Sentence) else piece)
    return combine("".join(texts), drafts)


def message_of(code: str, culprits: Iterable[str]) -> str:
    named = first_few(list(dict.fromkeys(culprits)), MOST_NAMED, "; ")
    return f"{MESSAGES[code].removesuffix('.')}: {named}." if named else MESSAGES[code]
