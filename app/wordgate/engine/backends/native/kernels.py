"""The compiled library. Each call releases the GIL. Importing this does not import torch."""

import ctypes
from ctypes import c_double, c_void_p
from pathlib import Path

import numpy as np

from wordgate.engine.backends.native.structures import Layer, Norm, Subset, address
from wordgate.engine.backends.packing import ROTATION, SIGNS, WIDEST_STRIP
from wordgate.engine.threads import thread_count

CACHE_LINE = 64
# As in linear.h and simd.h.
RELU, ADD, REMAINDER, GATED, SILU, GELU, GELU_TANH, KEEP_NORMALIZED, RELU_INPUT, PRECISE = (1 << i for i in range(10))
NO_MEMORY, NO_SUCH_TOKEN = 1, 2
# For the product whose input is activated.
ACTIVATION_OPTIONS = {
    "relu": RELU_INPUT,
    "gelu": GELU,
    "gelu_new": GELU_TANH,
    "gelu_pytorch_tanh": GELU_TANH,
    "silu": SILU,
    "swish": SILU,
}


class NativeKernels:
    """Raises OSError if the library cannot be loaded, or the system does not allow its instructions."""

    def __init__(self, library_path: Path) -> None:
        self.name = f"native {library_path.stem}"
        self._library = ctypes.CDLL(str(library_path))
        self._take_work = ctypes.PyDLL(str(library_path)).take_work  # too short to give up the GIL for
        for infallible in (self._library.attend, self._library.store_rows, self._library.select_outputs):
            infallible.restype = None
        if self._library.start_kernels():
            raise OSError(f"the system does not allow the instructions of {library_path.stem}")

    def run(self, kernel: str, *arguments: object) -> None:
        """Arrays and structures go by address, and the number of threads goes last."""
        converted = [each if type(each) is int else c_void_p(address(each)) for each in arguments]
        failure = getattr(self._library, kernel)(*converted, thread_count())
        if failure == NO_SUCH_TOKEN:
            raise IndexError("the model has no such token or position")
        if failure:
            raise MemoryError(f"no memory for the kernel {kernel}")

    def take_work(self) -> tuple[float, float]:
        """The int8 operations and the bytes of weights in this thread's products since it last asked."""
        work = (c_double * 2)()
        self._take_work(work)
        return work[0], work[1]

    def linear(
        self, layer: Layer, x: np.ndarray, norm: Norm | None = None, options: int = 0, add_to: np.ndarray | None = None
    ) -> np.ndarray:
        """One product by itself. Both arrays are contiguous fp32."""
        out = np.empty((len(x), layer.outputs), np.float32) if add_to is None else add_to
        self.run("linear", layer, norm, x, len(x), options | (0 if add_to is None else ADD), out)
        return out

    def subset(self, layer: Layer, tokens: np.ndarray) -> Subset:
        """A packed copy of some of an 8-bit layer's outputs, which are given as int32."""
        outputs, width = len(tokens) + -len(tokens) % WIDEST_STRIP, layer.inputs + -layer.inputs % ROTATION
        memory = np.empty(outputs * width + CACHE_LINE, np.uint8)
        weights = memory[-memory.ctypes.data % CACHE_LINE :]
        scales, bias = np.empty((2, outputs), np.float32)
        copy = Layer(weights, scales, bias, SIGNS, None, None, layer.inputs, len(tokens), 8)
        self.run("select_outputs", layer, tokens, copy)
        return Subset(copy, tokens)


def empty_best(rows: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for each row's best scores and their tokens."""
    return np.empty((rows, count), np.float32), np.empty((rows, count), np.int32)
