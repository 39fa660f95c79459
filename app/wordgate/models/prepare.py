"""Every model's way into the cache: describe it, choose its engine, check that it fits, and only then get its weights.

A worker calls `prepare` through prepare_process.py, unless `prepare_from_cache` will do. A warm start imports neither
torch nor transformers here.
"""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from wordgate.core.errors import ModelError
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, FALLBACK_TRANSLATE_MODEL, INTEGER_PRECISIONS
from wordgate.engine.backends.native.build import has_library
from wordgate.engine.spec import GeneratorSpec, ModelSpec
from wordgate.models import hub
from wordgate.models.engine_choice import choose_engine, native_library, pipeline_cost, require_fit, takes_library
from wordgate.models.entries import Source
from wordgate.models.families import translator_family
from wordgate.models.prepared import ModelSize, PreparedModel, PrepareRequest, TranslatorDescription
from wordgate.models.verdict import Verdict

log = logging.getLogger(__name__)

FALLBACK_NOTICE = (
    f"The model hub refused {DEFAULT_TRANSLATE_MODEL}, so the fallback {FALLBACK_TRANSLATE_MODEL} is serving. "
    "It translates only English to German, French and Romanian. "
    "For 100 languages, set WORDGATE_TRANSLATE_MODEL to a folder that holds M2M100."
)


Result = TypeVar("Result", PreparedModel, ModelSize, TranslatorDescription)


def prepare(request: PrepareRequest) -> PreparedModel:
    """Blocks, for minutes at a first start. Raises ModelError, or OSError if the cache cannot be written."""
    return _with_fallback(_prepare, request)


def prepare_from_cache(request: PrepareRequest) -> PreparedModel | None:
    """As `prepare`, if that has nothing to fetch, convert, compile or refuse. It may read whole files to check them."""
    with suppress(ModelError, OSError):
        if (source := _source(request)).cached("about"):
            _, precision = choose_engine(request, _describe(source)[1])
            weights = source.cached(precision)
            is_good = weights and not (request.role == hub.TRANSLATOR and Verdict.read(weights).failure)
            if is_good and (not takes_library(precision, request.kernels) or has_library(request.cache_folder)):
                return _prepare(request)
    return None


def measure(request: PrepareRequest) -> ModelSize:
    """What `prepare` would choose. Fetches no weights."""
    return _with_fallback(_measure, request)


def describe(request: PrepareRequest) -> TranslatorDescription:
    """What routing needs to know of a translator. Fetches no weights."""
    return _with_fallback(_describe_translator, request)


def needs_hub(request: PrepareRequest) -> bool:
    """Whether nothing on this machine could describe the model."""
    names = (request.model, FALLBACK_TRANSLATE_MODEL) if request.may_fall_back else (request.model,)
    try:
        sources = [_source(replace(request, model=name)) for name in names]
        return not any(each.folder or each.cached("about") or hub.is_begun(each.name) for each in sources)
    except (ModelError, OSError, ValueError):
        return False  # describing it says what is wrong


def _with_fallback(step: Callable[[PrepareRequest], Result], request: PrepareRequest) -> Result:
    if not request.may_fall_back:
        return step(request)
    # The record of a refusal lets the fallback start without a network, as any cached model does.
    refusal = request.cache_folder / "default-model-refused"
    if not refusal.exists() or _source(request).cached(request.precision) or hub.has(request.model):
        try:
            return step(request)
        except hub.RefusedError as error:
            if error.status not in (403, 404):
                raise
        refusal.touch()
    return replace(step(replace(request, model=FALLBACK_TRANSLATE_MODEL)), fallback_notice=FALLBACK_NOTICE)


def _prepare(request: PrepareRequest) -> PreparedModel:
    source = _source(request)
    about, spec = _describe(source)
    engine, precision = choose_engine(request, spec)
    if isinstance(spec, ModelSpec):
        require_fit(request, spec, precision)
        return _prepare_translator(replace(request, precision=precision), source, about, spec)
    library, notes = native_library(request.cache_folder, precision, request.kernels)
    require_fit(request, spec, precision, library)
    # A generator's floats go straight from the checkpoint to the device.
    if precision in INTEGER_PRECISIONS:
        weights = source.ensure(precision, lambda target: _convert_generator(source, about, target, precision))
    elif request.self_contained and not source.folder:
        weights = source.ensure("checkpoint", lambda target: _copy(source, target))
    else:
        weights = source.cached("checkpoint") or source.fetch(weights=True)
    if engine == "pipeline" and request.engine == "auto":
        notes.append(pipeline_cost(request, spec, precision))
    return PreparedModel(request.model, about, weights, engine, precision, library, notes)


def _prepare_translator(request: PrepareRequest, source: Source, about: Path, spec: ModelSpec) -> PreparedModel:
    """In fp32 instead, if int8 fails its check."""
    precision = request.precision
    library, notes = native_library(request.cache_folder, precision, request.kernels)

    def build(target: Path) -> None:
        folder = _fetch_to_convert(source, precision)
        from wordgate.models.verification import Verifier

        convert = partial(_converter(source).convert, folder, about)
        Verifier(folder, about, convert, request.kernels, library).build(target, precision)

    weights = source.ensure(precision, build)
    verdict = Verdict.read(weights)
    if verdict.warning:
        notes.append(f"{request.model} {verdict.warning}, so its translations may be poor.")
    if verdict.shortlist_fault:
        notes.append(
            f"{request.model} is served without its shortlist, which {verdict.shortlist_fault}. That is slower. "
            "Check that its lex.*.bin is of the same model and direction."
        )
    if not verdict.failure:
        return PreparedModel(request.model, about, weights, request.engine, precision, library, notes)
    if precision == "fp32" or verdict.is_final:
        raise _refusal(request.model, weights)
    require_fit(request, spec, "fp32")
    precise = _prepare_translator(replace(request, precision="fp32"), source, about, spec)
    note = f"{request.model} is served in fp32, which is slower and larger, since it {verdict.failure}."
    return replace(precise, notes=[note, *precise.notes])


def _refusal(name: str, weights: Path) -> ModelError:
    return ModelError(
        f"{name} is not served, since it {Verdict.read(weights).failure}. Its files are damaged, or "
        f"Wordgate reads them wrongly. Choose another model, or delete {weights} to check it again."
    )


def _require_not_refused(name: str, source: Source, precision: str) -> None:
    """By a check that has already been made."""
    if not (weights := source.cached(precision)) or not (verdict := Verdict.read(weights)).failure:
        return
    if precision == "fp32" or verdict.is_final:
        raise _refusal(name, weights)
    _require_not_refused(name, source, "fp32")


def _prepared_precision(source: Source, precision: str) -> str | None:
    """That in which the cache has a translator ready to serve."""
    if not (weights := source.cached(precision)):
        return None
    if not Verdict.read(weights).failure:
        return precision
    return _prepared_precision(source, "fp32") if precision != "fp32" else None


def _measure(request: PrepareRequest) -> ModelSize:
    source = _source(request)
    _, spec = _describe(source)
    engine, precision = choose_engine(request, spec)
    # Finding the library may mean compiling it, and only the fit depends on it.
    library = native_library(request.cache_folder, precision, request.kernels)[0] if request.memory_bytes else None
    require_fit(request, spec, precision, library)
    if source.folder:
        source.fetch(weights=True)  # which only checks that they are there
    if isinstance(spec, ModelSpec):
        _require_not_refused(request.model, source, precision)
        prepared_in = _prepared_precision(source, precision)
        precision, is_prepared = prepared_in or precision, bool(prepared_in)
    elif precision in INTEGER_PRECISIONS:
        is_prepared = bool(source.cached(precision))
    else:
        is_prepared = bool(source.folder or source.cached("checkpoint"))
    value_bytes = 4 if precision == "fp32" else 2
    token_bytes = spec.token_values * value_bytes if engine == "batched" else 0
    batched = spec if isinstance(spec, GeneratorSpec) and engine == "batched" else None
    return ModelSize(request.model, engine, precision, spec.parameters, token_bytes, is_prepared, batched_spec=batched)


def _describe_translator(request: PrepareRequest) -> TranslatorDescription:
    source = _source(request)
    about, spec = _describe(source)
    assert isinstance(spec, ModelSpec)
    targets = translator_family(spec.family).tokenizer(about, spec).targets
    is_prepared, failure = bool(_prepared_precision(source, request.precision)), None
    if not is_prepared:
        try:
            _measure(request)
        except ModelError as error:
            failure = str(error)  # its pairs are still given, so that a request for one learns of this
    return TranslatorDescription(request.model, targets, spec.parameters, spec.licence, is_prepared, failure)


def _source(request: PrepareRequest) -> Source:
    if request.may_fall_back:  # the default and the fallback are never folders that happen to have their names
        return Source(request.model, request.role, request.cache_folder)
    return Source.chosen(request.model, request.role, request.cache_folder)


def _describe(source: Source) -> tuple[Path, ModelSpec | GeneratorSpec]:
    """The entry with the spec and the tokenizer, which needs no weights."""
    translates = source.role == hub.TRANSLATOR

    def build(target: Path) -> None:
        folder = source.fetch(weights=False)
        log.info("Reading the config and tokenizer of %s.", source.name)
        converter = _converter(source)
        describe = converter.describe_translator if translates else converter.describe_generator
        describe(folder, target)

    about = source.ensure("about", build)
    return about, ModelSpec.read(about) if translates else GeneratorSpec.read(about)


def _convert_generator(source: Source, about: Path, target: Path, precision: str) -> None:
    folder = _fetch_to_convert(source, precision)
    _converter(source).convert(folder, about, target, precision)


def _fetch_to_convert(source: Source, precision: str) -> Path:
    folder = source.fetch(weights=True)
    log.info("Converting %s to %s; this happens once.", source.name, precision)
    return folder


def _converter(source: Source) -> ModuleType:
    """Imported only when it is needed: transformers takes seconds, and Firefox's models do without it."""
    if source.is_firefox:
        from wordgate.models.families.firefox import convert as firefox_convert

        return firefox_convert
    from wordgate.models import convert

    return convert


def _copy(source: Source, target: Path) -> None:
    for path in filter(Path.is_file, source.fetch(weights=True).iterdir()):
        try:
            os.link(path.resolve(), target / path.name)
        except OSError:
            shutil.copyfile(path, target / path.name)
