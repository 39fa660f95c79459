"""What the routes say and hear of memories and glossaries. Like jobs/records.py, it needs no SQLAlchemy."""

from collections.abc import Mapping
from dataclasses import dataclass

from wordgate.translation.glossary.dictionaries import Pair

MAX_PAIRS = 200  # of languages, in one glossary


@dataclass(frozen=True)
class GlossarySummary:
    id: str
    name: str
    title: str  # what DeepL calls its name, which may be any text and need not be unique
    created_s: float
    term_counts: Mapping[Pair, int]
    shared: bool  # by another owner, and so not to be changed


@dataclass(frozen=True)
class Filter:
    """A language without a region stands for all of its regions."""

    src_lang: str | None = None
    tgt_lang: str | None = None
    text: str = ""  # in the source or the target, in any letter case
