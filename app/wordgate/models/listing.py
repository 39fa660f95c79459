"""The translators that the settings ask for, in order, and what is known of each before its weights are fetched."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from wordgate.core.errors import ModelError, first_line
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, GENERATOR_ENTRY, Settings
from wordgate.models import hub
from wordgate.models.catalog import firefox, published
from wordgate.models.catalog.languages import no_model_note, wanted_languages
from wordgate.models.catalog.offers import ENGLISH, Offer, Pair, Ranking, arrange, preferred, rank
from wordgate.models.entries import Source
from wordgate.models.families import holds_translator
from wordgate.models.prepare import describe, needs_hub, prepare
from wordgate.models.prepared import PreparedModel, PrepareRequest

log = logging.getLogger(__name__)

Targets = Mapping[str, frozenset[str]]  # by source language

MODEL_SUFFIXES = (".safetensors", ".bin", ".spm", ".model")


@dataclass(frozen=True)
class ListedTranslator:
    name: str  # as responses give it
    request: PrepareRequest | None = None  # None for the generator
    targets: Targets = field(default_factory=dict)
    parameters: int = 0
    licence: str | None = None
    is_prepared: bool = False
    is_downloaded: bool = False  # or in a folder of the user's; it may still need preparing
    fallback_notice: str | None = None
    failure: str | None = None  # why it could not be described, or is known not to load
    # The rest is for those that WORDGATE_LANGUAGES brings.
    is_best: bool = False  # for some direction, and so fetched before anyone asks
    is_runner_up: bool = False  # fetched only if a better one cannot be
    scores: Mapping[Pair, float] = field(default_factory=dict)  # published chrF, by pair
    fetch: Callable[[], Path] | None = None  # gets a model that is not on the hub, and must pickle

    @property
    def is_from_catalog(self) -> bool:
        return self.is_best or self.is_runner_up

    @property
    def is_on_disk(self) -> bool:
        return self.is_prepared or self.is_downloaded

    def knowing(self, targets: Targets) -> Self:
        """With the pairs that the model itself gives. One from the catalog keeps to those that it was chosen for."""
        if self.is_from_catalog:
            shared = {source: chosen & targets.get(source, frozenset()) for source, chosen in self.targets.items()}
            targets = {source: reached for source, reached in shared.items() if reached}
        return replace(self, targets=targets)


@dataclass(frozen=True)
class Listing:
    translators: list[ListedTranslator]
    notes: list[str] = field(default_factory=list)  # for the log, such as that a source is out of reach
    lacks_registry: bool = False  # whether Firefox's models are left out for want of it


def named_translators(settings: Settings) -> list[ListedTranslator]:
    """Those of WORDGATE_TRANSLATE_MODEL, not yet described. It reads nothing but the names in folders."""
    if not settings.translate_model:
        request = PrepareRequest.for_translator(settings)
        return [ListedTranslator(request.model, request)]
    names = dict.fromkeys(name for entry in settings.translator_entries for name in _models_in(entry))
    return [
        ListedTranslator(name)
        if name == GENERATOR_ENTRY
        else ListedTranslator(name, PrepareRequest.for_translator(replace(settings, translate_model=name)))
        for name in names
    ]


def list_translators(settings: Settings, refresh: bool = False) -> Listing:
    """Blocks, and may fetch configs and tokenizers, so a worker calls it in a subprocess.

    `refresh` asks for Firefox's registry even if there is a copy. Raises ModelError for an unknown language.
    """
    languages = wanted_languages(settings.languages)
    named = [_with_published_facts(listed) for listed in _all_described(named_translators(settings), bool(languages))]
    if not languages:
        return Listing(named)
    offers, notes, lacks_registry = list(published.OPUS_MT), [], False
    if settings.firefox_registry != "none":
        try:
            registry = firefox.read_registry(settings.firefox_registry, settings.cache_folder, refresh)
        except ModelError as error:
            notes, lacks_registry = [str(error)], True
        else:
            # First, since between equal scores the smaller model is the better choice.
            offers, notes = registry.offers(languages) + offers, registry.notes
    ranking = rank(offers, languages, _floors(named))
    notes += _unmatched_notes(languages, ranking, named)
    return Listing(_joined(_chosen(ranking, settings), named), notes, lacks_registry)


def described(listed: ListedTranslator) -> ListedTranslator:
    """A failure is kept, not raised, since the other models go on."""
    if not listed.request:
        return listed
    try:
        is_folder = Path(listed.request.model).expanduser().is_dir()
        return replace(listed, **vars(describe(listed.request)), is_downloaded=is_folder)
    except ModelError as error:
        return replace(listed, failure=str(error))
    except OSError as error:
        advice = f"Check that it is readable, and that {listed.request.cache_folder} is writable and has room."
        return replace(listed, failure=f"{listed.name} could not be read or stored: {error}. {advice}")
    except Exception as error:
        log.exception("Describing %s failed", listed.name)
        return replace(listed, failure=f"{listed.name} cannot be read ({type(error).__name__}: {first_line(error)}).")


def prepare_listed(listed: ListedTranslator) -> PreparedModel:
    """As `prepare`."""
    assert listed.request
    if listed.fetch:
        return replace(prepare(replace(listed.request, model=str(listed.fetch()))), name=listed.name)
    return prepare(listed.request)


def _all_described(named: list[ListedTranslator], has_catalog: bool) -> list[ListedTranslator]:
    """The hub's retries take half a minute a model, which is worth waiting only if nothing else could serve."""
    absent = [listed.name for listed in named if listed.request and needs_hub(listed.request)]
    is_down = bool(absent) and (has_catalog or len(absent) < len(named)) and hub.is_down(absent[0])
    return [
        replace(listed, failure=f"The model hub is out of reach, and {listed.name} is not on disk.")
        if is_down and listed.name in absent
        else described(listed)
        for listed in named
    ]


def _with_published_facts(listed: ListedTranslator) -> ListedTranslator:
    if listed.name == DEFAULT_TRANSLATE_MODEL:
        return replace(listed, scores=published.M2M100_SCORES, licence=listed.licence or published.M2M100_LICENCE)
    for offer in published.OPUS_MT:
        if listed.name == offer.name:
            return replace(listed, scores=offer.known_scores, licence=offer.licence)
    return listed


def _floors(named: list[ListedTranslator]) -> dict[Pair, float]:
    """The published score, if there is one, of the first named model that has each pair."""
    floors, named = {}, [listed for listed in named if not listed.failure]
    for pair in {pair for listed in named for pair in listed.scores}:
        first = next((listed for listed in named if pair[1] in listed.targets.get(pair[0], ())), None)
        floors[pair] = first.scores.get(pair, 0) if first else 0
    return floors


def _unmatched_notes(languages: tuple[str, ...], ranking: Ranking, named: list[ListedTranslator]) -> list[str]:
    known = {code for pair in ranking for code in pair}
    for listed in named:
        # The generator, or a model that could not be described, may have any language.
        known.update(listed.targets or languages, *listed.targets.values())
    notes = [no_model_note(code) for code in languages if code not in known]
    if languages == (ENGLISH,):
        notes.append("WORDGATE_LANGUAGES names only English, so it chooses nothing. Use commas, as in en,de,ko.")
    others = [code for code in languages if code != ENGLISH and code in known]
    legs = [pair for code in others for pair in ((ENGLISH, code), (code, ENGLISH))]
    if unmatched := ["-".join(pair) for pair in legs if pair not in ranking]:
        notes.append(f"No better model is on offer for {', '.join(unmatched)}, so WORDGATE_TRANSLATE_MODEL decides.")
    return notes


def _chosen(ranking: Ranking, settings: Settings) -> list[ListedTranslator]:
    """Where the hub does not give the best model, the next in rank is fetched beforehand too."""
    listed = {offer: _listed(offer, pairs, settings) for offer, pairs in arrange(ranking).items()}
    while True:
        leaders = set()
        for source, target in ranking:
            able = (
                offer
                for offer in preferred(ranking, (source, target))
                if offer in listed and target in listed[offer].targets.get(source, ()) and not listed[offer].failure
            )
            leaders.add(next(able, None))
        promoted = [offer for offer in listed if offer in leaders and not listed[offer].is_best]
        if not promoted:
            return list(listed.values())
        with ThreadPoolExecutor(len(promoted)) as threads:
            failures = list(threads.map(_why_out_of_reach, [listed[offer] for offer in promoted]))
        for offer, failure in zip(promoted, failures, strict=True):
            listed[offer] = replace(listed[offer], is_best=True, is_runner_up=False, failure=failure)


def _listed(offer: Offer, pairs: list[Pair], settings: Settings) -> ListedTranslator:
    request = PrepareRequest.for_translator(replace(settings, translate_model=offer.name))
    listed = ListedTranslator(
        offer.name,
        request,
        targets={source: frozenset(pair[1] for pair in pairs if pair[0] == source) for source, _ in pairs},
        parameters=offer.parameters,
        licence=offer.licence,
        is_runner_up=True,
        scores=offer.known_scores,
    )
    if offer.remote:
        listed = replace(listed, fetch=partial(offer.remote.fetch, settings.cache_folder))
        if not offer.remote.is_on_disk(settings.cache_folder):
            return listed
        listed = replace(listed, is_downloaded=True)
        request = replace(request, model=str(offer.remote.folder(settings.cache_folder)))
    if not Source.chosen(request.model, request.role, request.cache_folder).cached("about"):
        return listed
    on_disk = described(replace(listed, request=request))
    return replace(listed, parameters=on_disk.parameters, is_prepared=on_disk.is_prepared, failure=on_disk.failure)


def _why_out_of_reach(listed: ListedTranslator) -> str | None:
    """Asks briefly, where a download would keep a first request waiting through the hub's retries."""
    if listed.is_prepared or listed.fetch or hub.has(listed.name):
        return None
    return f"The model hub is out of reach, or refuses {listed.name}."


def _joined(chosen: list[ListedTranslator], named: list[ListedTranslator]) -> list[ListedTranslator]:
    """A model in both lists takes the earlier place, with all of its pairs."""
    return list({listed.name: listed for listed in chosen + named}.values())


def _models_in(entry: str) -> list[str]:
    """A folder that is no model stands for the models in it, in the order of their names."""
    folder = Path(entry).expanduser()
    try:
        if entry == GENERATOR_ENTRY or not folder.is_dir() or holds_translator(folder) or not _has_model_in(folder):
            return [entry]
        return [str(Path(entry) / path.name) for path in _visible(folder) if _is_meant_as_model(path)]
    except OSError:
        return [entry]  # describing it says what is wrong


def _visible(folder: Path) -> list[Path]:
    """The top of a volume has a `lost+found`, which only root may read."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(".") and path.name != "lost+found")


def _has_model_in(folder: Path) -> bool:
    for path in _visible(folder):
        with suppress(OSError):
            if path.is_dir() and holds_translator(path):
                return True
    return False


def _is_meant_as_model(path: Path) -> bool:
    """Also one that lacks a file, is closed to us or is a level too deep, so that its error is seen."""
    try:
        if not path.is_dir():
            return False
        has_part = any(each.suffix in MODEL_SUFFIXES for each in _visible(path))
        return has_part or holds_translator(path) or _has_model_in(path)
    except OSError:
        return True
