"""Load everything that generation needs."""

import logging
import os
from dataclasses import replace
from functools import partial

import gevent

from wordgate.core.errors import ModelError
from wordgate.core.gpus import Gpu, try_claim_for_worker, visible_gpus
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import INTEGER_PRECISIONS, Settings
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.causal.loading import (
    LoadedGenerator,
    Placement,
    device_has_bf16,
    load_batched,
    load_pipeline,
    release_gpu_memory,
)
from wordgate.engine.compute_thread import ComputeThread
from wordgate.engine.spec import GeneratorSpec
from wordgate.engine.threads import start_torch
from wordgate.generation.backends.local import LocalBackend
from wordgate.generation.prompts import PromptEncoder
from wordgate.models.default_generator import choose_after_failure, choose_in_subprocess
from wordgate.models.engine_choice import held_bytes, weight_sharers, without_bf16
from wordgate.models.prepare_process import already_prepared, prepare_in_subprocess
from wordgate.models.prepared import PreparedModel, PrepareRequest

log = logging.getLogger(__name__)


def load_generator(
    settings: Settings,
    compute: ComputeThread,
    gpu: Gpu | None,
    memory_bytes: int,
    metrics: ModelMetrics,
    fallback_notice: str | None = None,
    workers: int = 1,
) -> LocalBackend:
    """Blocks only the calling greenlet. Each of the host's `workers` has `memory_bytes`. Raises ModelError."""
    if fallback_notice:
        log.warning(fallback_notice)
    choice = choose_in_subprocess(settings, bool(gpu), memory_bytes)
    if choice.reason:
        log.info(choice.reason)
    if gpu:
        memory_bytes = _take_over(gpu)
    request = PrepareRequest.for_generator(choice.settings, bool(gpu), memory_bytes, workers)
    try:
        prepared = _prepare(request)
    except ModelError as error:
        if gpu:
            raise
        choice = choose_after_failure(choice, error)
        log.warning(choice.reason)
        request = PrepareRequest.for_generator(choice.settings, memory_bytes=memory_bytes, workers=workers)
        prepared = _prepare(request)
    name, about = prepared.name, prepared.about_folder
    spec, device = GeneratorSpec.read(about), "cuda" if gpu else "cpu"
    if prepared.precision not in INTEGER_PRECISIONS:
        compute.call(start_torch).get()
    if prepared.precision == "bf16" and not compute.call(partial(device_has_bf16, device)).get():
        prepared = without_bf16(request, spec, prepared)
    sharers = weight_sharers(request, prepared.library)
    spare_bytes = memory_bytes - held_bytes(spec.parameters, prepared.precision, bool(prepared.library)) // sharers
    where = Placement(about, prepared.weights_folder, prepared.precision, device, prepared.library, spare_bytes)
    encoder = PromptEncoder(about)
    if prepared.engine == "batched":
        loaded = _load_batched_or_fall_back(spec, where, settings, compute, metrics)
    else:
        loaded = load_pipeline(spec, where, compute)
    for note in (*prepared.notes, *loaded.notes):
        log.warning(note)
    if spec.unapplied:
        log.warning("%s sets %s, which Wordgate does not apply.", name, ", ".join(spec.unapplied))
    details: dict[str, str | int] = {"precision": prepared.precision, "kernels": loaded.kernels}
    details |= {"engine": loaded.engine_name, "device": device, "context": loaded.context}
    if choice.reason:
        details["chosen"] = choice.reason
    if notices := " ".join(filter(None, (fallback_notice, loaded.fallback_notice))):
        details["fallback"] = notices
    return LocalBackend(
        name, details, settings, spec, loaded.context, encoder, encoder.backend, compute, loaded.engine, metrics
    )


def _prepare(request: PrepareRequest) -> PreparedModel:
    return already_prepared(request) or prepare_in_subprocess(request)


def _load_batched_or_fall_back(
    spec: GeneratorSpec, where: Placement, settings: Settings, compute: ComputeThread, metrics: ModelMetrics
) -> LoadedGenerator:
    try:
        return load_batched(spec, where, settings, compute, metrics)
    except EngineError as error:
        if settings.generate_engine != "auto" or where.precision in INTEGER_PRECISIONS:
            raise
        notice = f"{error} The generator falls back to transformers' pipeline, which serves one request at a time."
    log.warning(notice)
    # Only out here, since the error's traceback holds the weights.
    compute.call(release_gpu_memory).get()
    return replace(load_pipeline(spec, where, compute), fallback_notice=notice)


def _take_over(gpu: Gpu) -> int:
    """Wait for the GPU's last worker to exit, and return how much memory is free then."""
    if not try_claim_for_worker(gpu):
        log.info("Waiting for the previous worker to leave %s", gpu.name)
        while not try_claim_for_worker(gpu):
            gevent.sleep(0.2)
    # CUDA numbers GPUs in an order of its own, and would otherwise open a context on the first.
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu.uuid
    return next((found.free_bytes for found in visible_gpus()), 0)
