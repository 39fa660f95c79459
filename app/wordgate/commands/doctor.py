"""`wordgate doctor`: what this machine has, and what a start with these settings would do. It fetches no weights."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from wordgate.commands.models import needed_translators
from wordgate.core import hardware
from wordgate.core.errors import ModelError, WordgateError
from wordgate.core.gpus import HOW_TO_SPLIT, Gpu, fallback_notice, generator_gpu, visible_gpus, why_no_gpu
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import INTEGER_PRECISIONS, Settings, unknown_settings
from wordgate.engine.backends.native.build import supported_instruction_sets
from wordgate.engine.backends.native.compiler import SHIPPED
from wordgate.engine.causal.cache_size import CPU_CACHED_TOKENS, CUDA_CONTEXT_BYTES, cache_notes, count_blocks
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.paging import BLOCK_TOKENS
from wordgate.engine.spec import BYTES_PER_VALUE
from wordgate.generation.backends.remote import RemoteBackend
from wordgate.models.default_generator import GeneratorChoice, choose_generator, resident_bytes
from wordgate.models.engine_choice import held_bytes, native_library
from wordgate.models.listing import ListedTranslator, Listing, list_translators, named_translators
from wordgate.models.prepare import measure
from wordgate.models.prepared import ModelSize, PrepareRequest


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    is_problem: bool = False
    # A model's share of each worker's memory.
    weight_bytes: int = 0
    cache_bytes: int = 0
    is_rounded: bool = False  # the native kernels map such weights, so all workers share them


def examine(settings: Settings) -> Iterator[Finding]:
    instructions = ", ".join(isa.name for isa in supported_instruction_sets()) or "none that the native kernels use"
    cores, memory = hardware.usable_cores(), hardware.usable_memory_bytes()
    yield Finding("Processor", f"{hardware.processor_name()}; {cores} usable cores, {_gb(memory)} of memory")
    yield Finding("Instructions", instructions)
    yield Finding("Software", f"Python {platform.python_version()}, torch {version('torch')}")
    yield Finding("GPU", "; ".join(f"{gpu.name}, {_gb(gpu.free_bytes)} free" for gpu in visible_gpus()) or "none")
    yield from (Finding("Settings", warning) for warning in unknown_settings())
    kernels, is_native = _kernels(settings)
    yield kernels
    yield _cache(settings.cache_folder)
    if not settings.models:
        yield Finding("Models", "Both are none, which leaves nothing to serve.", is_problem=True)
        return
    gpu = generator_gpu(settings)
    workers = hardware.worker_count(settings, owns_gpu=bool(gpu))
    threads = hardware.thread_count(settings, workers)
    yield Finding("Layout", f"instances: {settings.instances}, workers in each: {workers}, threads in each: {threads}")
    if gpu and workers > 1:
        yield Finding("Layout", f"Each worker would load the GPU. {HOW_TO_SPLIT}", is_problem=True)
    notice = _why_too_small(settings, gpu) if gpu else why_no_gpu(settings)
    if notice:
        gpu = None
        yield Finding("GPU", notice)
    yield from _models(settings, gpu, workers, memory, is_native)


def _why_too_small(settings: Settings, gpu: Gpu) -> str | None:
    """The notice with which `auto` would leave this GPU."""
    try:
        measure(PrepareRequest.for_generator(settings, True, gpu.free_bytes))
    except (ModelError, OSError) as error:
        return fallback_notice(gpu, str(error)) if settings.generate_device == "auto" else None
    return None


def _kernels(settings: Settings) -> tuple[Finding, bool]:
    """And whether they are the native ones."""
    try:
        library, notes = native_library(settings.cache_folder, "int8", settings.kernels)
    except WordgateError as error:
        return Finding("Kernels", str(error), is_problem=True), False
    except OSError as error:
        reason = f"They cannot be compiled: {error}. Check WORDGATE_CACHE_DIR."
        return Finding("Kernels", reason, is_problem=True), False
    if library:
        origin = "came with the install" if library.parent == SHIPPED else "was compiled into the cache"
        notes = [f"native {library.stem}, which {origin}.", *notes]
    return Finding("Kernels", " ".join(notes) or settings.kernels), bool(library)


def _cache(cache_folder: Path) -> Finding:
    existing = next(folder for folder in (cache_folder, *cache_folder.parents) if folder.exists())
    if existing.is_dir() and os.access(existing, os.W_OK):
        disk = os.statvfs(existing)
        return Finding("Cache", f"{cache_folder}; {_gb(disk.f_bavail * disk.f_frsize)} free")
    if cache_folder.is_dir():
        return Finding("Cache", f"{cache_folder}; read-only, so only what is prepared can be served")
    return Finding("Cache", f"{cache_folder} cannot be made. Check WORDGATE_CACHE_DIR.", is_problem=True)


def _models(settings: Settings, gpu: Gpu | None, workers: int, memory: int, is_native: bool) -> Iterator[Finding]:
    findings: list[Finding] = []
    if "translate" in settings.models:
        findings += _translators(settings)
    share_bytes = memory // settings.instances // workers
    if "generate" in settings.models:
        choice = choose_generator(settings, bool(gpu), share_bytes)
        if settings.generates_remotely:
            findings.append(_remote(settings))
        else:
            findings.append(_generator(choice, gpu, share_bytes, workers * settings.instances, is_native))
    yield from findings
    shared_bytes = _weight_bytes([each for each in findings if is_native and each.is_rounded], settings, share_bytes)
    worker_bytes = (
        hardware.WORKER_BYTES + _weight_bytes(findings, settings, share_bytes) + _cache_bytes(findings, settings)
    )
    unshared_bytes = (worker_bytes - shared_bytes) * workers * settings.instances
    needed = shared_bytes + unshared_bytes
    bound = "over" if any(finding.is_problem for finding in findings) else "about"
    text = f"{bound} {_gb(needed)} needed with full caches, and {_gb(needed + unshared_bytes)} during a reload"
    yield Finding("Memory", text, is_problem=needed > memory)


def _translators(settings: Settings) -> Iterator[Finding]:
    try:
        listing = list_translators(settings) if settings.languages else Listing(named_translators(settings))
    except (ModelError, OSError) as error:
        yield Finding("Translator", str(error), is_problem=True)
        return
    yield from (Finding("Catalog", note) for note in listing.notes)
    passed_over = [each for each in listing.translators if each.is_from_catalog and each.failure]
    yield from (Finding("Catalog", f"{each.failure} The next route serves.") for each in passed_over)
    for listed in needed_translators([each for each in listing.translators if each not in passed_over], settings):
        yield _translator(listed, settings)


def _translator(listed: ListedTranslator, settings: Settings) -> Finding:
    if not listed.request:
        if "generate" in settings.models:
            return Finding("Translator", "the generator")
        return Finding("Translator", "The list names the generator, which is none.", is_problem=True)
    if listed.failure:
        return Finding("Translator", listed.failure, is_problem=True)
    if listed.is_from_catalog:  # whose config may not be here yet
        size = ModelSize(listed.name, "batched", listed.request.precision, listed.parameters, 0, listed.is_prepared)
        return _sized("Translator", size, 0, "")
    try:
        size = measure(listed.request)
    except (WordgateError, OSError) as error:
        return Finding("Translator", str(error), is_problem=True)
    return _sized("Translator", size, size.token_bytes * settings.max_batch_tokens, size.fallback_notice or "")


def _weight_bytes(findings: list[Finding], settings: Settings, share_bytes: int) -> int:
    translators = [each.weight_bytes for each in findings if each.subject == "Translator"]
    generator_bytes = sum(each.weight_bytes for each in findings if each.subject == "Generator")
    return resident_bytes(translators, settings, share_bytes) + generator_bytes


def _cache_bytes(findings: list[Finding], settings: Settings) -> int:
    translators = [each.cache_bytes for each in findings if each.subject == "Translator"]
    generator_bytes = sum(each.cache_bytes for each in findings if each.subject == "Generator")
    return (max(translators) + settings.cache_mb * 1_000_000 if translators else 0) + generator_bytes


def _remote(settings: Settings) -> Finding:
    remote = RemoteBackend(settings, ModelMetrics("generate"))
    remote.probe()
    reason = remote.unavailable_reason
    return Finding("Generator", reason or f"{remote.name} at {settings.generate_model}", bool(reason))


def _generator(
    choice: GeneratorChoice, gpu: Gpu | None, share_bytes: int, host_workers: int, is_native: bool
) -> Finding:
    settings = choice.settings
    room = (gpu.free_bytes, 1) if gpu else (share_bytes, host_workers)
    try:
        size = measure(PrepareRequest.for_generator(settings, bool(gpu), *room))
    except (WordgateError, OSError) as error:
        return Finding("Generator", str(error), is_problem=True)
    note = f"Engine: {size.engine}. {choice.reason or ''}"
    if gpu:
        return _on_gpu(size, settings, gpu, note)
    cache_bytes = size.token_bytes * CPU_CACHED_TOKENS
    if settings.kv_cache_mb and size.token_bytes:
        cache_bytes = settings.kv_cache_mb * 1_000_000
    return _sized("Generator", size, cache_bytes, note, is_native=is_native)


def _on_gpu(size: ModelSize, settings: Settings, gpu: Gpu, note: str) -> Finding:
    notes, cache_bytes = [note.strip()], 0
    if size.precision == "bf16" and settings.precision == "auto":
        notes.append("A card older than Ampere takes fp32 instead, at twice the size.")
    if size.batched_spec and gpu.free_bytes:  # a MIG slice does not say what it has free
        value_bytes = BYTES_PER_VALUE[size.precision]
        free_bytes = gpu.free_bytes - CUDA_CONTEXT_BYTES - size.parameters * value_bytes
        try:
            blocks = count_blocks(size.batched_spec, settings, "cuda", value_bytes, free_bytes)
        except ModelError as error:
            if not isinstance(error, EngineError) or settings.generate_engine != "auto":
                return Finding("Generator", str(error), is_problem=True)
            notes.append(f"It would fall back to the pipeline. {error}")
        else:
            cache_bytes = blocks * BLOCK_TOKENS * size.token_bytes
            notes += cache_notes(size.batched_spec, settings, "cuda", blocks)
    return _sized("Generator", size, cache_bytes, " ".join(notes), on_gpu=True)


def _sized(
    subject: str, size: ModelSize, cache_bytes: int, note: str, on_gpu: bool = False, is_native: bool = False
) -> Finding:
    weights = held_bytes(size.parameters, size.precision, is_native)
    needs = f"weights {_gb(weights)}" + (f", caches up to {_gb(cache_bytes)}" if cache_bytes else "")
    state = "prepared" if size.is_prepared else "not prepared yet (`wordgate pull`)"
    text = f"{size.name} in {size.precision}; {needs}{' on the GPU' if on_gpu else ''}; {state}. {note}".strip()
    if on_gpu:
        return Finding(subject, text)
    is_rounded = size.precision in INTEGER_PRECISIONS
    return Finding(subject, text, weight_bytes=weights, cache_bytes=cache_bytes, is_rounded=is_rounded)


def _gb(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.{2 if size_bytes < 1e8 else 1}f} GB"
