"""`wordgate models`: which models would translate each pair, with these settings. It fetches no weights."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

from wordgate.core.errors import BadInputError, ModelError
from wordgate.core.gpus import generator_gpu
from wordgate.core.hardware import memory_share_bytes
from wordgate.core.settings import Settings
from wordgate.engine.spec import weight_bytes
from wordgate.models.catalog.languages import wanted_languages
from wordgate.models.catalog.offers import Pair
from wordgate.models.default_generator import GeneratorChoice, choose_in_subprocess
from wordgate.models.listing import ListedTranslator, list_translators
from wordgate.models.prepare import measure
from wordgate.models.prepare_process import in_subprocess
from wordgate.models.prepared import PrepareRequest
from wordgate.translation.languages.language_codes import NAMES, resolve
from wordgate.translation.routes import JOINER, Leg, find_route, served_pairs

Route = list[Leg[ListedTranslator]]
Row = tuple[str, ...]

HEADINGS = ("Pair", "Route", "chrF", "Size", "Licence", "On disk")
# With more pairs than this, a model, or the whole list, is summed up unless the user asks for particular ones.
MOST_ROWS = 60
UNKNOWN = "?"


def report(settings: Settings, sources: Sequence[str], targets: Sequence[str]) -> Iterator[str]:
    """`sources` and `targets` narrow it, and are as the user typed them. Raises WordgateError."""
    if "translate" not in settings.models:
        raise BadInputError("WORDGATE_TRANSLATE_MODEL is none, so nothing is translated.")
    listing = in_subprocess(partial(list_translators, settings), settings.cache_folder)
    listed = [each if each.request else _as_generator(each, settings) for each in listing.translators]
    able, languages = [each for each in listed if not each.failure], wanted_languages(settings.languages)
    routes = _routes(able, languages)
    if sources or targets:
        routes, summed = _narrowed(routes, sources, targets), {}
    else:
        summed = _to_sum_up(routes, able, languages)
    rows = [_pair_row(pair, route) for pair, route in routes.items() if pair not in summed]
    yield from _table([HEADINGS, *rows, *_summary_rows(list(summed.values()), able)])
    yield ""
    yield "chrF is the score published on FLORES, leg by leg, and size is that of the weights in memory."
    if summed:
        yield "For the pairs that are summed up, ask as in: wordgate models --from de --to fr,ko"
    in_use = {leg.model.name for route in routes.values() for leg in route}
    if reserve := [each.name for each in able if each.name not in in_use and not (sources or targets)]:
        yield f"In reserve: {', '.join(reserve)}."
    if any(not each.is_on_disk and each.request for each in able if each.name in in_use):
        yield "A model that is not on disk is fetched when it is needed, or by `wordgate pull`."
    yield from listing.notes
    yield from (each.fallback_notice for each in able if each.fallback_notice)
    yield from (f"{each.name} is not available. {each.failure}" for each in listed if each.failure)


def needed_translators(translators: list[ListedTranslator], settings: Settings) -> list[ListedTranslator]:
    """All that were named, and those of WORDGATE_LANGUAGES' that a route takes."""
    routes = [find_route(translators, *pair) for pair in permutations(wanted_languages(settings.languages), 2)]
    routed = {leg.model.name for route in routes for leg in route}
    return [each for each in translators if each.name in routed or not each.is_from_catalog]


def chosen_generator(settings: Settings, on_gpu: bool) -> GeneratorChoice:
    return choose_in_subprocess(settings, on_gpu, memory_share_bytes(settings))


def _as_generator(listed: ListedTranslator, settings: Settings) -> ListedTranslator:
    """A language model may be asked for any pair."""
    if "generate" not in settings.models:
        return replace(listed, failure="WORDGATE_GENERATE_MODEL is none, which stops a start.")
    listed = replace(listed, targets=dict.fromkeys(NAMES, frozenset(NAMES)))
    if settings.generates_remotely:
        return listed
    on_gpu = bool(generator_gpu(settings))
    request = PrepareRequest.for_generator(chosen_generator(settings, on_gpu).settings, on_gpu)
    try:
        size = in_subprocess(partial(measure, request), settings.cache_folder)
    except ModelError as error:
        return replace(listed, failure=str(error))
    request, is_folder = replace(request, precision=size.precision), Path(request.model).expanduser().is_dir()
    sized = replace(listed, request=request, parameters=size.parameters)
    return replace(sized, is_prepared=size.is_prepared, is_downloaded=is_folder)


def _routes(able: list[ListedTranslator], languages: Sequence[str]) -> dict[Pair, Route]:
    """The wanted languages' come first, even where there is no route."""
    served = sorted((source, target) for source, targets in served_pairs(able).items() for target in targets)
    pairs = dict.fromkeys([*permutations(languages, 2), *served])
    return {(source, target): find_route(able, source, target) for source, target in pairs if source != target}


def _narrowed(routes: dict[Pair, Route], sources: Sequence[str], targets: Sequence[str]) -> dict[Pair, Route]:
    known = {code for pair in routes for code in pair}
    froms, tos = (
        [resolve(spelling, option, known) for text in given for spelling in text.split(",")]
        for option, given in (("--from", sources), ("--to", targets))
    )
    if froms and tos:
        return {(source, to): routes.get((source, to), []) for source in froms for to in tos if source != to}
    return {pair: route for pair, route in routes.items() if pair[0] in froms or pair[1] in tos}


def _to_sum_up(routes: dict[Pair, Route], able: list[ListedTranslator], languages: Sequence[str]) -> dict[Pair, Route]:
    """All but the wanted languages' pairs, and those that a narrow model translates directly."""
    if len(routes) <= MOST_ROWS:
        return {}
    wide = {each.name for each in able if sum(map(len, each.targets.values())) > MOST_ROWS}
    return {
        pair: route
        for pair, route in routes.items()
        if not set(pair) <= set(languages) and (len(route) > 1 or route[0].model.name in wide)
    }


def _pair_row(pair: Pair, route: Route) -> Row:
    if not route:
        return "-".join(pair), "no route"
    legs = [_cells(leg.model, leg.model.scores.get((leg.source, leg.target))) for leg in route]
    return "-".join(pair), *(JOINER.join(cells) for cells in zip(*legs, strict=True))


def _summary_rows(routes: list[Route], able: list[ListedTranslator]) -> Iterator[Row]:
    direct = Counter(route[0].model.name for route in routes if len(route) == 1)
    for each in able:
        if direct[each.name]:
            yield f"{direct[each.name]:,} more", *_cells(each, None)
    if pivots := len(routes) - direct.total():
        yield f"{pivots:,} more", "through English"


def _cells(model: ListedTranslator, chrf: float | None) -> Row:
    if not model.request:
        return model.name, UNKNOWN, UNKNOWN, UNKNOWN, "remote"
    megabytes = weight_bytes(model.parameters, model.request.precision) / 1e6
    return (
        model.name,
        UNKNOWN if chrf is None else f"{chrf:.1f}",
        f"{max(megabytes, 1):,.0f} MB" if megabytes else UNKNOWN,
        model.licence or UNKNOWN,
        "yes" if model.is_on_disk else "no",
    )


def _table(rows: list[Row]) -> Iterator[str]:
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(HEADINGS))]
    for row in rows:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False)).rstrip()
