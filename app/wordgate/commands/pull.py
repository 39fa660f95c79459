"""`wordgate pull`: leave in the cache folder all that a start needs, so that it needs no network."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from wordgate.commands.models import chosen_generator, needed_translators
from wordgate.core.errors import ModelError
from wordgate.core.gpus import generator_gpu
from wordgate.core.settings import SMALL_GENERATE_MODEL, Settings
from wordgate.models.catalog.firefox import registry_restorer
from wordgate.models.listing import ListedTranslator, Listing, list_translators, named_translators, prepare_listed
from wordgate.models.prepare_process import in_subprocess, prepare_in_subprocess
from wordgate.models.prepared import PrepareRequest
from wordgate.translation.routes import find_route


def pull(settings: Settings) -> Iterator[str]:
    """Yields what to tell the user. One failure does not stop the rest, but at the end it raises ModelError."""
    failures: dict[str, str] = {}  # by what is missing
    if "translate" in settings.models:
        yield from _pull_translators(settings, failures)
    if "generate" in settings.models and not settings.generates_remotely:
        yield from _pull_generator(settings, failures)
    if failures:
        raise ModelError("\n".join(["These could not be fetched:", *map(": ".join, failures.items())]))
    yield (
        f"For a machine with no network, copy {settings.cache_folder} there, and start it with the same settings "
        "and with WORDGATE_CACHE_DIR naming the copy."
    )


def _pull_translators(settings: Settings, failures: dict[str, str]) -> Iterator[str]:
    if not settings.languages:
        yield from _pull_listed(Listing(named_translators(settings)), settings, failures)
        return
    # A newer registry no longer names the models on disk, so it is kept only once its own have come.
    restore_registry, is_complete = registry_restorer(settings.firefox_registry, settings.cache_folder), False
    try:
        listing = in_subprocess(partial(list_translators, settings, refresh=True), settings.cache_folder)
        yield from _pull_listed(listing, settings, failures)
        is_complete = not any(listed.fetch and listed.name in failures for listed in listing.translators)
    finally:
        if not is_complete:
            restore_registry()


def _pull_listed(listing: Listing, settings: Settings, failures: dict[str, str]) -> Iterator[str]:
    yield from listing.notes
    if listing.lacks_registry:
        failures["Firefox's registry"] = "Check the network, or set WORDGATE_FIREFOX_REGISTRY to a mirror or to none."
    tried: set[str] = set()
    # Each failure changes the routes, and may bring a runner-up into them.
    while True:
        able = [listed for listed in listing.translators if listed.name not in failures]
        waiting = [each for each in needed_translators(able, settings) if each.request and each.name not in tried]
        if not waiting:
            break
        listed = waiting[0]
        tried.add(listed.name)
        try:
            translator = in_subprocess(partial(prepare_listed, listed), settings.cache_folder)
        except ModelError as error:
            failures[listed.name] = str(error)
            yield f"The translator {listed.name} is missing, so its pairs go to the next route, if any."
        else:
            yield f"The translator {translator.name} is prepared, in {translator.precision}."
            yield from filter(None, (listed.fallback_notice or translator.fallback_notice, *translator.notes))
    for listed in listing.translators:
        if listed.name in failures and _is_replaced(listed, able):
            yield f"Its runners-up serve in place of {listed.name}. {failures.pop(listed.name)}"


def _is_replaced(listed: ListedTranslator, able: list[ListedTranslator]) -> bool:
    """Whether a start passes it over too, and other chosen models take all of its pairs, so that nothing is missing."""
    chosen = [each for each in able if each.is_from_catalog]
    pairs = [(source, target) for source, targets in listed.targets.items() for target in targets]
    return listed.is_from_catalog and bool(listed.failure) and all(find_route(chosen, *pair) for pair in pairs)


def _pull_generator(settings: Settings, failures: dict[str, str]) -> Iterator[str]:
    # The machine that will serve may have a GPU that this one lacks, or room for only the small default.
    on_gpu = settings.generate_device.startswith("cuda") or bool(generator_gpu(settings))
    choice = chosen_generator(settings, on_gpu)
    names = [choice.settings.generate_model]
    if choice.reason:
        yield choice.reason
        names += [] if on_gpu else [SMALL_GENERATE_MODEL]
    for name in dict.fromkeys(names):
        request = PrepareRequest.for_generator(replace(settings, generate_model=name), on_gpu, memory_bytes=0)
        try:
            generator = prepare_in_subprocess(replace(request, self_contained=True))
        except ModelError as error:
            failures[request.model] = str(error)
        else:
            form = f"{generator.precision} for the {generator.engine} engine"
            yield f"The generator {generator.name} is prepared, in {form}."
