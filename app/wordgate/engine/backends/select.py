"""Choose the fastest int8 kernels that give right answers on this machine. Only the other routes import torch."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from wordgate.core.errors import ModelError
from wordgate.engine.backends.native.check import check
from wordgate.engine.backends.native.kernels import NativeKernels
from wordgate.engine.threads import run_single_threaded, start_torch

if TYPE_CHECKING:
    from wordgate.engine.backends.torch_ops import Kernels

AnyKernels: TypeAlias = "NativeKernels | Kernels"
FAILURES = (ArithmeticError, AttributeError, OSError, RuntimeError, TypeError)


def choose_kernels(precision: str, wanted: str, library: Path | None) -> tuple[AnyKernels, tuple[str, ...]]:
    """Return the kernels, and why any faster ones were passed over. For the thread that is to run them."""
    failures: dict[str, str] = {}
    if library and precision != "fp32" and wanted in ("auto", "native"):
        try:
            return checked_native(library), ()
        except FAILURES as error:
            failures["native"] = f"The native kernels do not work here: {error}"
    start_torch()
    from wordgate.engine.backends import torch_ops, torch_routes

    if precision == "fp32":
        return torch_ops.Kernels(), ()
    for route, make in torch_routes.ROUTES:
        if wanted in ("auto", route):
            try:
                kernels = torch_routes.checked(make)
            except FAILURES as error:
                failures[route] = f"The {route} kernels do not work here: {error}"
            else:
                return kernels, tuple(reason for other, reason in failures.items() if other != route)
    raise ModelError(f"{' '.join(failures.values())}. Unset WORDGATE_KERNELS, or set WORDGATE_PRECISION=fp32.")


def work_meter(kernels: AnyKernels) -> Callable[[], tuple[float, float]] | None:
    """For an Engine, which it spares what loading has computed. Only the native kernels count their work."""
    if not isinstance(kernels, NativeKernels):
        return None
    kernels.take_work()
    return kernels.take_work


@cache
def checked_native(library: Path) -> NativeKernels:
    """Models share the kernels, so they are checked once. Raises one of FAILURES."""
    kernels = NativeKernels(library)
    run_single_threaded(partial(check, kernels))
    return kernels
