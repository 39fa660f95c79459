"""Write a converted folder: round and pack each product, a module at a time. weights.py names the modules."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from torch import Tensor

from wordgate.engine.backends.gptq import quantize_with_feedback
from wordgate.engine.backends.packing import pack
from wordgate.engine.backends.quantize import balance, quantize
from wordgate.engine.mapped_weights import SCREEN, write_arrays
from wordgate.engine.weights import CheckpointWeights

Module = Mapping[str, Tensor]
Arrays = Iterator[tuple[str, Mapping[str, np.ndarray | None]]]

# A lone sentence waits for the reading of the weights. A smaller output layer is too little of that to repay a screen.
LEAST_SCREENED_WEIGHTS = 64_000_000
# In an int4 generator: the products whose rounding costs most for their size.
KEPT_IN_8_BITS = ("qkv_proj",)


def checkpoint_modules(weights: CheckpointWeights) -> Iterator[tuple[str, Module]]:
    for name in weights.layout.origins:
        yield name, {"weight": weights.table} if name == "embed_tokens" else weights.module(name)


def write_modules(modules: Iterable[tuple[str, Module]], target: Path, precision: str) -> None:
    """A translator in int8 or fp32, from each module's name and fp32 tensors. The C kernels trust their shapes."""

    def arrays() -> Arrays:
        for name, module in modules:
            if precision != "int8" or not _is_product(name):
                yield from _unrounded(name, module, target, precision)
                continue
            yield name, _packed(module, *quantize(module["weight"]))
            if name == "lm_head" and module["weight"].numel() >= LEAST_SCREENED_WEIGHTS:
                yield from _screen(module, target)

    write_arrays(arrays(), target)


def write_generator(
    weights: CheckpointWeights, inputs: Iterable[tuple[str, Tensor]], target: Path, precision: str
) -> None:
    """In int8 or int4. `inputs` has rows that each product was given, from causal/calibration.py."""

    def arrays() -> Arrays:
        for name in weights.layout.origins:
            if not _is_product(name):
                module = {"weight": weights.table} if name == "embed_tokens" else weights.module(name)
                yield from _unrounded(name, module, target, precision)
        for name, rows in inputs:
            module = weights.module(name)
            input_scales = balance(module["weight"], rows.double().square_().mean(0))
            if precision == "int8" or name.endswith(KEPT_IN_8_BITS):
                yield name, _packed(module, *quantize(module["weight"], input_scales), input_scales)
            else:
                rounded = quantize_with_feedback(module["weight"], input_scales, rows)
                yield name, _packed(module, *rounded, input_scales, bits=4)
            if name == "lm_head":
                _write_head_rows(module["weight"], target)

    write_arrays(arrays(), target)


def _is_product(name: str) -> bool:
    return name.endswith(("_proj", "lm_head"))


def _unrounded(name: str, module: Module, target: Path, precision: str) -> Arrays:
    if name.endswith("embed_tokens"):
        table = module["weight"] if precision == "fp32" else module["weight"].half()
        np.save(target / f"{name}.npy", table.contiguous().numpy())
    else:
        yield name, {kind: tensor.numpy() for kind, tensor in module.items()}


def _packed(
    module: Module, values: Tensor, scales: Tensor, input_scales: Tensor | None = None, bits: int = 8
) -> dict[str, np.ndarray | None]:
    bias, balancing = (None if each is None else each.numpy() for each in (module.get("bias"), input_scales))
    return vars(pack(values.numpy(), scales.numpy(), module["weight"].shape[1], bias, balancing, bits))


def _screen(head: Module, target: Path) -> Arrays:
    """What all the rows have in common changes no probability, and would only take up bits."""
    center = head["weight"].mean(0)
    yield SCREEN, _packed(head, *quantize(head["weight"] - center, bits=4), bits=4)
    yield f"{SCREEN}.center", {"weight": center.numpy()}
    _write_head_rows(head["weight"], target)


def _write_head_rows(head: Tensor, target: Path) -> None:
    """A tied output layer is in the embeddings' file already."""
    rows, table = head.half().contiguous().numpy(), target / "embed_tokens.npy"
    if not table.exists() or not np.array_equal(rows.view(np.uint16), np.load(table, mmap_mode="r").view(np.uint16)):
        np.save(target / "lm_head.npy", rows)
