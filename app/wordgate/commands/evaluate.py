"""`wordgate evaluate`: chrF of the served path, rounded and in fp32, on the user's own sentences."""

import sys
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wordgate.api.python.naming import with_model
from wordgate.commands.flag_quality import chrf_of, describe_flags, line_of
from wordgate.core.decoding import read_lines
from wordgate.core.errors import BadInputError
from wordgate.core.settings import INTEGER_PRECISIONS, Settings
from wordgate.runtime import Runtime, for_translating
from wordgate.translation.request import Options, models_of
from wordgate.translation.routes import JOINER
from wordgate.translation.service import TranslationService

LINES_PER_CALL = 200
REMOTE = "remote"  # in place of a precision


@dataclass(frozen=True)
class Corpus:
    sources: list[str]
    references: list[str]
    source_language: str | None
    target_language: str


@dataclass(frozen=True)
class Score:
    model: str
    precision: str
    chrf: float
    lines_per_s: float
    lines_with_warnings: int
    flags: list[str]  # how well they match low chrF, in lines to print


def read_pairs(source: Path, reference: Path) -> list[tuple[str, str]]:
    sources, references = read_lines(source), read_lines(reference)
    if len(sources) != len(references):
        raise BadInputError(
            f"{source} has {len(sources)} lines and {reference} has {len(references)}. They must match line for line."
        )
    pairs = []
    for number, (text, expected) in enumerate(zip(sources, references, strict=True), 1):
        if bool(text.strip()) != bool(expected.strip()):
            raise BadInputError(f"Line {number} is blank in only one of the files. They must match line for line.")
        if text.strip():
            pairs.append((text, unicodedata.normalize("NFC", expected)))
    if not pairs:
        raise BadInputError(f"{source} holds no text.")
    return pairs


def evaluate(settings: Settings, corpus: Corpus, num_beams: int | None, model: str | None = None) -> Iterator[Score]:
    settings, named = with_model(settings, model)
    options = Options(corpus.source_language, corpus.target_language, num_beams, model=named, details=True)
    # `auto` is int8, but for a generator that has none.
    rounded = settings.precision if settings.precision in INTEGER_PRECISIONS else "auto"
    for precision in (rounded, "fp32"):
        unlimited = replace(
            for_translating(settings),
            precision=precision,
            cache_mb=0,
            max_characters=sys.maxsize,
            max_items=sys.maxsize,
        )
        runtime = Runtime(unlimited)
        try:
            runtime.load()
            score = _score(runtime, corpus, options)
        finally:
            runtime.close()
        yield score
        if not any(name in score.precision for name in INTEGER_PRECISIONS):
            return  # a second run would be the same


def _score(runtime: Runtime, corpus: Corpus, options: Options) -> Score:
    service = runtime.translation
    service.translate(corpus.sources[:1], options)  # loads the route's models, which is not to be timed
    results, started_s = [], time.perf_counter()
    for start in range(0, len(corpus.sources), LINES_PER_CALL):
        lines = corpus.sources[start : start + LINES_PER_CALL]
        results += service.translate(lines, options)
        precision = _precision_used(service, models_of(results)) or runtime.settings.translate_precision
        print(f"{precision}: {len(results)} of {len(corpus.sources)} lines", file=sys.stderr)
    lines_per_s = len(results) / (time.perf_counter() - started_s)
    scored = [line_of(result, reference) for result, reference in zip(results, corpus.references, strict=True)]
    warned = sum(bool(line.codes) for line in scored)
    return Score(models_of(results), precision, chrf_of(scored), lines_per_s, warned, list(describe_flags(scored)))


def _precision_used(service: TranslationService, models: str) -> str:
    """Which may not be the one asked for: a model that int8 spoils runs in fp32."""
    ran = [each.loaded for each in service.pool.translators if each.loaded and each.name in models.split(JOINER)]
    return "+".join(dict.fromkeys(str(model.about.get("precision", REMOTE)) for model in ran))
