"""Choose the generator when no setting names one: the one that answers well, if it fits and can be had."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from wordgate.core.errors import ModelError, first_line
from wordgate.core.hardware import WORKER_BYTES
from wordgate.core.settings import INTEGER_PRECISIONS, LARGE_GENERATE_MODEL, SMALL_GENERATE_MODEL, Settings
from wordgate.engine.spec import BYTES_PER_VALUE
from wordgate.models import hub
from wordgate.models.engine_choice import held_bytes, native_library
from wordgate.models.entries import Source
from wordgate.models.listing import list_translators
from wordgate.models.prepare_process import in_subprocess

# So that neither's config has to be fetched to choose.
LARGE_PARAMETERS, DEFAULT_TRANSLATOR_PARAMETERS = 1_711_000_000, 484_000_000


@dataclass(frozen=True)
class GeneratorChoice:
    settings: Settings  # which name the model
    reason: str | None = None  # None if the user chose it


def choose_generator(settings: Settings, on_gpu: bool, share_bytes: int) -> GeneratorChoice:
    """`share_bytes` is a worker's memory. It may ask the hub, and describe translators, but fetches no weights."""
    if settings.generate_model:
        return GeneratorChoice(settings)
    name, why = (LARGE_GENERATE_MODEL, "it is the default on a GPU") if on_gpu else _on_cpu(settings, share_bytes)
    return _default(settings, name, why)


def choose_in_subprocess(settings: Settings, on_gpu: bool, share_bytes: int) -> GeneratorChoice:
    """Blocks only the calling greenlet, and keeps the hub's library and transformers out of this process."""
    choose = partial(choose_generator, settings, on_gpu, share_bytes)
    return choose() if settings.generate_model or on_gpu else in_subprocess(choose, settings.cache_folder)


def choose_after_failure(choice: GeneratorChoice, error: ModelError) -> GeneratorChoice:
    """For a CPU, where `choice` could not be prepared. Raises `error` unless the small default can take its place."""
    settings = choice.settings
    is_large_default = choice.reason and settings.generate_model == LARGE_GENERATE_MODEL
    if not is_large_default or not in_subprocess(partial(_can_have_small, settings), settings.cache_folder):
        raise error
    why = f"{LARGE_GENERATE_MODEL} failed, and is tried again at the next start: {first_line(error).rstrip('.')}"
    return _default(settings, SMALL_GENERATE_MODEL, why)


def _default(settings: Settings, name: str, why: str) -> GeneratorChoice:
    reason = f"The generator is {name}, since {why}. WORDGATE_GENERATE_MODEL names another."
    return GeneratorChoice(replace(settings, generate_model=name), reason)


def _cpu_precision(settings: Settings) -> str:
    if settings.precision != "auto":
        return settings.precision
    return "fp32" if settings.generate_engine == "pipeline" else "int8"


def _on_cpu(settings: Settings, share_bytes: int) -> tuple[str, str]:
    # The KV cache takes half of what the weights leave, so the other half must hold all the rest.
    others = WORKER_BYTES + _translator_bytes(settings, share_bytes)
    needed = _large_bytes(settings) + 2 * others
    sizes = f"needs {needed / 1e9:.1f} GB in all, and a worker has {share_bytes / 1e9:.1f} GB"
    if needed > share_bytes:
        return SMALL_GENERATE_MODEL, f"{LARGE_GENERATE_MODEL}, which answers better, {sizes}"
    if (
        not _is_on_disk(LARGE_GENERATE_MODEL, settings)
        and _is_on_disk(SMALL_GENERATE_MODEL, settings)
        and not hub.has(LARGE_GENERATE_MODEL, hub.GENERATOR)
    ):
        return SMALL_GENERATE_MODEL, f"it is on disk, and the model hub does not offer {LARGE_GENERATE_MODEL} just now"
    return LARGE_GENERATE_MODEL, f"it {sizes}"


def _large_bytes(settings: Settings) -> int:
    precision, library = _cpu_precision(settings), None
    if INTEGER_PRECISIONS.get(precision, 8) < 8:  # only then is it worth compiling the kernels to know
        with suppress(ModelError, OSError):  # preparing says why
            library, _ = native_library(settings.cache_folder, precision, settings.kernels)
    return held_bytes(LARGE_PARAMETERS, precision, bool(library))


def _translator_bytes(settings: Settings, share_bytes: int) -> int:
    if "translate" not in settings.models:
        return 0
    parameters = [DEFAULT_TRANSLATOR_PARAMETERS]
    if settings.translate_model or settings.languages:
        try:
            parameters = [each.parameters for each in list_translators(settings).translators if not each.is_runner_up]
        except ModelError:
            return 0  # none will load, and the translator's own start says why
    weights = [count * BYTES_PER_VALUE[settings.translate_precision] for count in parameters]
    return resident_bytes(weights, settings, share_bytes) + settings.cache_mb * 1_000_000


def resident_bytes(weights: list[int], settings: Settings, share_bytes: int) -> int:
    """Of translators with those weights. Idle ones leave past the budget, but the largest stays whatever that is."""
    return max([min(sum(weights), settings.translator_budget_bytes(share_bytes)), *weights])


def _can_have_small(settings: Settings) -> bool:
    return _is_on_disk(SMALL_GENERATE_MODEL, settings) or hub.has(SMALL_GENERATE_MODEL, hub.GENERATOR)


def _is_on_disk(name: str, settings: Settings) -> bool:
    source, precision = Source(name, hub.GENERATOR, settings.cache_folder), _cpu_precision(settings)
    is_prepared = source.cached("about") and source.cached(
        precision if precision in INTEGER_PRECISIONS else "checkpoint"
    )
    return bool(is_prepared) or hub.is_downloaded(name, hub.GENERATOR)
