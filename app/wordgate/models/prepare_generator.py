"""Choose the generator's engine and precision, check that it fits before its weights are fetched, and convert it."""

import sys
from pathlib import Path

from wordgate.engine.spec import BYTES_PER_VALUE, GeneratorSpec
from wordgate.errors import ModelError
from wordgate.models import hub
from wordgate.models.entries import Source, native_library
from wordgate.models.prepared import GeneratorOrder, PreparedGenerator


def prepare(order: GeneratorOrder) -> PreparedGenerator:
    source = Source.chosen(order.model, hub.GENERATOR)

    def describe(target: Path) -> None:
        folder = source.fetch(hub.GENERATOR_WITHOUT_WEIGHTS)
        from wordgate.models import llama  # seconds of imports, which a warm start skips

        llama.describe(folder, target)

    def convert(target: Path) -> None:
        folder = source.fetch(hub.GENERATOR)
        print(f"Converting {source.name} to int8; this happens once.", file=sys.stderr, flush=True)
        from wordgate.models import llama

        assert spec.llama
        llama.convert(folder, target, spec.llama)

    about = source.ensure(order.cache_folder, "about", describe)
    spec = GeneratorSpec.read(about)
    engine, precision = choose_engine(order, spec)
    require_fit(order, spec, precision)
    weights = source.ensure(order.cache_folder, "int8", convert) if precision == "int8" else source.fetch(hub.GENERATOR)
    library, notes = native_library(order.cache_folder, precision, order.kernels)
    return PreparedGenerator(str(about), str(weights), engine, precision, library, notes)


def choose_engine(order: GeneratorOrder, spec: GeneratorSpec) -> tuple[str, str]:
    """The engine and its precision."""
    engine = order.engine
    if engine == "auto":
        # The batched engine has not yet passed its tests on a real GPU.
        engine = "batched" if spec.llama and not order.on_gpu else "pipeline"
    if engine == "batched" and not spec.llama:
        raise ModelError(
            f"{order.model} (of type {spec.family}) is not a plain, unquantized Llama, which is all that the batched "
            "engine runs. Set WORDGATE_GENERATE_ENGINE=pipeline."
        )
    if order.precision == "auto":
        return engine, "fp16" if order.on_gpu else "int8" if engine == "batched" else "fp32"
    if order.precision == "int8" and engine == "pipeline":
        raise ModelError(f"{order.model} runs on the pipeline engine, which has no int8. Unset WORDGATE_PRECISION.")
    return engine, order.precision


def require_fit(order: GeneratorOrder, spec: GeneratorSpec, precision: str) -> None:
    needed = spec.parameters * BYTES_PER_VALUE[precision]
    if order.memory_bytes and needed > order.memory_bytes:
        room = "the GPU has only {:.1f} GB free" if order.on_gpu else "each worker has only {:.1f} GB of memory"
        other = "free the GPU, or set WORDGATE_GENERATE_DEVICE=cpu" if order.on_gpu else "or run fewer workers"
        raise ModelError(
            f"{order.model} needs {needed / 1e9:.1f} GB in {precision}, and {room.format(order.memory_bytes / 1e9)}. "
            f"Set WORDGATE_GENERATE_MODEL to a smaller model, {other}."
        )
