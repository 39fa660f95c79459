"""Choose a model's engine, precision and kernels, and check that it fits."""

from dataclasses import replace
from pathlib import Path

from wordgate.core.errors import ModelError
from wordgate.core.settings import INTEGER_PRECISIONS
from wordgate.engine.backends.native.build import KernelBuildError, usable_libraries
from wordgate.engine.spec import BYTES_PER_VALUE, GeneratorSpec, ModelSpec, weight_bytes
from wordgate.models.families import titles
from wordgate.models.families.base import CausalFamily
from wordgate.models.prepared import PreparedModel, PrepareRequest


def choose_engine(request: PrepareRequest, spec: ModelSpec | GeneratorSpec) -> tuple[str, str]:
    """The engine and its precision."""
    engine, precision = request.engine, request.precision
    can_batch = isinstance(spec, ModelSpec) or spec.shape is not None
    if engine == "auto":
        engine = "batched" if can_batch else "pipeline"
    if engine == "batched" and not can_batch:
        raise ModelError(
            f"{request.model} (of type {spec.family}) is not a plain, unquantized {titles(CausalFamily)}, which is "
            "all that the batched engine runs. Set WORDGATE_GENERATE_ENGINE=pipeline."
        )
    if precision in INTEGER_PRECISIONS and engine == "pipeline":
        raise ModelError(
            f"{request.model} runs on the pipeline engine, which has no {precision}. Unset WORDGATE_PRECISION."
        )
    if precision != "auto":
        return engine, precision
    if request.on_gpu and isinstance(spec, GeneratorSpec):
        # Gemma's other types, such as gemma2 and gemma3n, have no family to say that they overflow fp16.
        return engine, "bf16" if "gemma" in spec.family else spec.half_precision
    return engine, "int8" if engine == "batched" else "fp32"


def without_bf16(request: PrepareRequest, spec: GeneratorSpec, prepared: PreparedModel) -> PreparedModel:
    """For a card that turns out to lack it. Floats of every type are read from the same files. Raises ModelError."""
    if request.precision == "bf16":
        raise ModelError("WORDGATE_PRECISION is bf16, which needs an Ampere card (A100, RTX 30) or newer. Unset it.")
    note = f"{request.model} overflows fp16, and this GPU has no bf16, so it takes fp32: twice the memory, and slower."
    try:
        require_fit(request, spec, "fp32")
    except ModelError as error:
        raise ModelError(f"{note} {error}") from error
    return replace(prepared, precision="fp32", notes=[*prepared.notes, note])


def pipeline_cost(request: PrepareRequest, spec: GeneratorSpec, precision: str) -> str:
    cost = "serves one request at a time, and reads a chat's earlier turns again for each answer"
    if not request.on_gpu:
        size, times = spec.parameters * BYTES_PER_VALUE[precision] / 1e9, BYTES_PER_VALUE[precision]
        cost += f". It has no int8, so each token reads {size:.1f} GB of weights in {precision}, {times} times as much"
    return (
        f"{request.model} (of type {spec.family}) runs on transformers' pipeline, which {cost}. "
        f"The batched engine runs a plain, unquantized {titles(CausalFamily)}."
    )


def held_bytes(parameters: int, precision: str, is_native: bool) -> int:
    """One copy of the weights in memory. The other routes widen fewer bits to 8 as they load."""
    return weight_bytes(parameters, "int8" if precision in INTEGER_PRECISIONS and not is_native else precision)


def weight_sharers(request: PrepareRequest, library: Path | None) -> int:
    """The workers that use one copy of the weights. Only the native kernels map them."""
    return request.workers if library else 1


def require_fit(
    request: PrepareRequest, spec: ModelSpec | GeneratorSpec, precision: str, library: Path | None = None
) -> None:
    needed, sharers = held_bytes(spec.parameters, precision, bool(library)), weight_sharers(request, library)
    if not request.memory_bytes or needed <= sharers * request.memory_bytes:
        return
    free = f"{sharers * request.memory_bytes / 1e9:.1f} GB"
    if request.on_gpu:
        room, other = f"the GPU has only {free} free", "free the GPU, or set WORDGATE_GENERATE_DEVICE=cpu"
    elif sharers > 1:
        room = f"the workers together have only {free} of memory"
        other = "or add memory" if precision == "int4" else "or WORDGATE_PRECISION to fewer bits"
    else:
        room, other = f"each worker has only {free} of memory", "or run fewer workers"
    raise ModelError(
        f"{request.model} needs {needed / 1e9:.1f} GB in {precision}, and {room}. "
        f"Set {request.role.setting} to a smaller model, {other}."
    )


def takes_library(precision: str, kernels: str) -> bool:
    return precision in INTEGER_PRECISIONS and kernels in ("auto", "native")


def native_library(cache_folder: Path, precision: str, kernels: str) -> tuple[Path | None, list[str]]:
    """The fastest compiled kernels that pass their check, and why there are none faster."""
    if not takes_library(precision, kernels):
        return None, []
    from wordgate.engine.backends.select import FAILURES, checked_native  # with numpy, which describing does without

    notes: list[str] = []
    try:
        for library in usable_libraries(cache_folder, notes):
            try:
                checked_native(library)
            except FAILURES as error:
                notes.append(f"The native {library.stem} kernels do not work here: {error}.")
            else:
                return library, notes
    except KernelBuildError as error:
        notes.append(f"The native kernels are not available: {error}.")
    if kernels == "native":
        raise ModelError(f"{' '.join(notes)} Unset WORDGATE_KERNELS to use a slower route.")
    return None, notes
