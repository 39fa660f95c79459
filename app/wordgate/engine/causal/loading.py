"""Load a prepared generator in short calls to its compute thread, so that translation goes on in between."""

import gc
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wordgate.core.errors import ModelError, first_line
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import INTEGER_PRECISIONS, Settings
from wordgate.engine.backends.native.kernels import NativeKernels
from wordgate.engine.backends.select import AnyKernels, choose_kernels, work_meter
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.cache_size import LEAST_BLOCKS, PREFILL_TOKENS, cache_notes, count_blocks
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.causal.native_model import NativeCausalModel
from wordgate.engine.causal.runner import CausalRunner
from wordgate.engine.causal.scheduler import Batch, CausalScheduler
from wordgate.engine.causal.streams import Stream
from wordgate.engine.compute_thread import ComputeThread, Stepper, return_freed_memory, run_in_new_thread
from wordgate.engine.engine import Engine, Runner
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.paging import BLOCK_TOKENS, Chunk
from wordgate.engine.spec import CheckpointLayout, DecoderShape, GeneratorSpec

if TYPE_CHECKING:
    from wordgate.engine.causal.device import ResidentWeights
    from wordgate.engine.causal.model import CausalModel
    from wordgate.engine.causal.pipeline import PipelineEngine
    from wordgate.engine.weights import CheckpointWeights

log = logging.getLogger(__name__)

TRIAL_STEP = [Chunk([0], 0, [0], predicts=True)]
BYTES_PER_KV_VALUE = 2  # beside rounded weights


@dataclass(frozen=True)
class Placement:
    about_folder: Path
    weights_folder: Path
    precision: str
    device: str  # "cpu" or "cuda"
    library: Path | None
    spare_bytes: int  # what the weights leave of a CPU worker's memory; a GPU is asked


@dataclass(frozen=True)
class LoadedGenerator:
    engine_name: str
    engine: Stepper[Stream]
    context: int
    kernels: str
    notes: list[str]
    fallback_notice: str | None = None  # why this is not the engine that was chosen


def load_batched(
    spec: GeneratorSpec, where: Placement, settings: Settings, compute: ComputeThread, metrics: ModelMetrics
) -> LoadedGenerator:
    """Raises EngineError where the pipeline might yet run the model, and otherwise ModelError."""
    if where.precision in INTEGER_PRECISIONS:
        runner, blocks, kernels, notes, meter = _load_rounded(spec, where, settings, compute)
    else:
        try:
            runner, blocks, kernels, notes, meter = _load_floats(spec, where, settings, compute, metrics)
        except ModelError:
            raise
        except Exception as error:
            raise EngineError(f"The batched engine failed as it started ({first_line(error)}).") from error
    compute.call(return_freed_memory).get()
    scheduler = CausalScheduler(BlockPool(blocks), settings.max_streams, PREFILL_TOKENS[where.device])
    notes += cache_notes(spec, settings, where.device, blocks)
    context = min(spec.context, blocks * BLOCK_TOKENS)
    return LoadedGenerator("batched", Engine(scheduler, runner, metrics, take_work=meter), context, kernels, notes)


def open_rounded(
    shape: DecoderShape, weights_folder: Path, kernels: AnyKernels, blocks: int
) -> "NativeCausalModel | CausalModel":
    """Its layers are yet to be loaded."""
    if isinstance(kernels, NativeKernels):
        return NativeCausalModel(shape, MappedWeights(weights_folder), kernels, blocks)
    from wordgate.engine.causal.model import CausalModel
    from wordgate.engine.weights import ConvertedWeights

    return CausalModel(shape, ConvertedWeights(MappedWeights(weights_folder)), kernels, blocks)


def load_pipeline(spec: GeneratorSpec, where: Placement, compute: ComputeThread) -> LoadedGenerator:
    def load() -> "PipelineEngine":
        from wordgate.engine.causal import device, pipeline, token_pipeline

        kind = device.DTYPES[where.precision], device.find_device(where.device)
        return pipeline.PipelineEngine(token_pipeline.load_pipeline(where.weights_folder, *kind))

    # transformers loads in one long call, which would stop translation if the compute thread made it.
    engine = run_in_new_thread(load)
    _take_trial_step(compute, engine.try_model)
    return LoadedGenerator("pipeline", engine, spec.context, "transformers", [])


def device_has_bf16(name: str) -> bool:
    """For the compute thread. Raises ModelError."""
    from wordgate.engine.causal import device

    return device.has_bf16(device.find_device(name))


def release_gpu_memory() -> None:
    """Give back what a load that failed had taken."""
    import torch

    gc.collect()
    with suppress(RuntimeError):  # after a CUDA error, even this fails
        torch.cuda.empty_cache()


def _take_trial_step(compute: ComputeThread, step: Callable[[], object]) -> None:
    """A model that cannot take one step should fail now, not at its first caller."""
    try:
        compute.call(step).get()
    except Exception as error:
        advice = "Check WORDGATE_GENERATE_MODEL and WORDGATE_GENERATE_DEVICE."
        raise ModelError(f"The generator loaded, but failed a trial step ({first_line(error)}). {advice}") from error


class _Loaded(NamedTuple):
    runner: Runner[Batch, Mapping[Stream, int | Exception]]
    blocks: int
    kernels: str
    notes: list[str]
    meter: Callable[[], tuple[float, float]] | None = None


def _load_rounded(spec: GeneratorSpec, where: Placement, settings: Settings, compute: ComputeThread) -> _Loaded:
    def start() -> tuple["NativeCausalModel | CausalModel", _Loaded]:
        assert spec.shape
        kernels, notes = choose_kernels(where.precision, settings.kernels, where.library)
        blocks = count_blocks(spec, settings, "cpu", BYTES_PER_KV_VALUE, where.spare_bytes)
        model = open_rounded(spec.shape, where.weights_folder, kernels, blocks)
        return model, _Loaded(CausalRunner(model), blocks, kernels.name, list(notes), work_meter(kernels))

    assert spec.shape
    loaded: _Loaded
    model, loaded = compute.call(start).get()
    for _ in range(spec.shape.layers):
        compute.call(model.load_layer).get()
    _take_trial_step(compute, partial(model, TRIAL_STEP))
    return loaded


def _load_floats(
    spec: GeneratorSpec, where: Placement, settings: Settings, compute: ComputeThread, metrics: ModelMetrics
) -> _Loaded:
    def start() -> tuple["CausalModel", _Loaded]:
        from wordgate.engine.causal import device

        assert spec.shape
        kernels = device.float_kernels(weights.dtype, weights.device)
        free_bytes = device.free_gpu_bytes() if where.device == "cuda" else where.spare_bytes
        blocks = count_blocks(spec, settings, where.device, weights.dtype.itemsize, free_bytes)
        model, runner = device.build_model(spec.shape, weights, kernels, max(blocks, LEAST_BLOCKS))
        model(TRIAL_STEP).cpu()  # which waits for a GPU
        return model, _Loaded(runner, blocks, kernels.name, [])

    def build_reference() -> Callable[[], float]:
        from wordgate.engine.causal import reference

        theirs = reference.share_weights(reference.empty_model(reference.read_config(where.weights_folder)), weights)

        def compare() -> float:
            assert spec.shape
            error = reference.compare(model, loaded.runner, theirs, max(loaded.blocks, LEAST_BLOCKS), metrics)
            reference.compare_long_attention(spec.shape, weights.dtype, weights.device)
            return error

        return compare

    weights = _read_weights(where, compute)
    loaded: _Loaded
    model, loaded = compute.call(start).get()
    # fp32 on a CPU is plain torch, which the tests hold equal to transformers.
    if (where.precision, where.device) != ("fp32", "cpu"):
        compare = run_in_new_thread(build_reference)  # importing transformers takes seconds
        log.info("The batched engine's logits are within %.2f%% of transformers'.", 100 * compute.call(compare).get())
    return loaded


def _read_weights(where: Placement, compute: ComputeThread) -> "ResidentWeights":
    def start() -> tuple["CheckpointWeights", "ResidentWeights"]:
        from wordgate.engine.causal import device
        from wordgate.engine.weights import CheckpointWeights

        kind = device.DTYPES[where.precision], device.find_device(where.device)
        checkpoint = CheckpointWeights(where.weights_folder, CheckpointLayout.read(where.about_folder), *kind)
        return checkpoint, device.ResidentWeights(checkpoint.layout, checkpoint.table)

    weights: ResidentWeights
    checkpoint, weights = compute.call(start).get()
    for name in weights.missing:
        weights.modules[name] = compute.call(partial(checkpoint.module, name)).get()
    return weights
