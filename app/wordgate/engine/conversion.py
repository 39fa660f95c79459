"""Write a converted folder: round and pack each product, a module at a time. weights.py names the modules."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from torch import Tensor

from wordgate.core.settings import INTEGER_PRECISIONS
from wordgate.engine.backends.packing import pack
from wordgate.engine.backends.quantize import balance, quantize
from wordgate.engine.mapped_weights import SCREEN, write_arrays
from wordgate.engine.weights import CheckpointWeights

Module = Mapping[str, Tensor]
Arrays = Iterator[tuple[str, Mapping[str, np.ndarray | None]]]

# A lone sentence waits for the reading of the weights. A smaller output layer is too little of that to repay a screen.
LEAST_SCREENED_WEIGHTS = 64_000_000
SCREEN_BITS = 4


def checkpoint_modules(weights: CheckpointWeights) -> Iterator[tuple[str, Module]]:
    for name in weights.layout.origins:
        yield name, {"weight": weights.table} if name == "embed_tokens" else weights.module(name)


def write_modules(
    modules: Iterable[tuple[str, Module]], target: Path, precision: str, input_squares: Module | None = None
) -> None:
    """From each module's name and fp32 tensors. The C kernels trust their shapes.

    A generator has `input_squares`, from causal/calibration.py, by which its products are balanced.
    """

    def arrays() -> Arrays:
        for name, module in modules:
            weight = module["weight"]
            if precision == "fp32" or not name.endswith(("_proj", "lm_head")):
                yield from _unrounded(name, module, target, precision)
                continue
            input_scales = balance(weight, input_squares[name]) if input_squares else None
            yield name, _packed(module, INTEGER_PRECISIONS[precision], input_scales)
            if name == "lm_head" and (input_squares or weight.numel() >= LEAST_SCREENED_WEIGHTS):
                _write_head_rows(weight, target)
                if not input_squares:
                    yield from _screen(module)

    write_arrays(arrays(), target)


def _unrounded(name: str, module: Module, target: Path, precision: str) -> Arrays:
    if name.endswith("embed_tokens"):
        table = module["weight"] if precision == "fp32" else module["weight"].half()
        np.save(target / f"{name}.npy", table.contiguous().numpy())
    else:
        yield name, {kind: tensor.numpy() for kind, tensor in module.items()}


def _packed(module: Module, bits: int, input_scales: Tensor | None = None) -> dict[str, np.ndarray | None]:
    values, scales = quantize(module["weight"], input_scales, bits)
    bias, balancing = (None if each is None else each.numpy() for each in (module.get("bias"), input_scales))
    return vars(pack(values.numpy(), scales.numpy(), module["weight"].shape[1], bias, balancing, bits))


def _screen(head: Module) -> Arrays:
    """What all the rows have in common changes no probability, and would only take up bits."""
    center = head["weight"].mean(0)
    yield SCREEN, _packed({**head, "weight": head["weight"] - center}, SCREEN_BITS)
    yield f"{SCREEN}.center", {"weight": center.numpy()}


def _write_head_rows(head: Tensor, target: Path) -> None:
    """A tied output layer is in the embeddings' file already."""
    rows, table = head.half().contiguous().numpy(), target / "embed_tokens.npy"
    if not table.exists() or not np.array_equal(rows.view(np.uint16), np.load(table, mmap_mode="r").view(np.uint16)):
        np.save(target / "lm_head.npy", rows)
