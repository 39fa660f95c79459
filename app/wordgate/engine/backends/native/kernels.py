"""The Kernels interface on the compiled library. Each call releases the GIL."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import c_int, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wordgate.engine.backends.native import structures
from wordgate.engine.backends.native.paged_attention import NativePagedAttention
from wordgate.engine.backends.native.structures import address
from wordgate.engine.backends.paged_attention import Heads, PagedAttention
from wordgate.engine.backends.quantize import SIGNS
from wordgate.engine.backends.torch_ops import AttentionMetadata, Kernels, Linear, Norm, Subset, Weights

WIDEST_VECTOR = 16
CACHE_LINE = 64
RELU, ADD, REMAINDER, GATED, SILU, GELU, GELU_TANH, KEEP_NORMALIZED = (1 << bit for bit in range(8))  # as in linear.h
# The options of an MLP's two products.
ACTIVATION_OPTIONS = {
    "relu": (RELU, 0),
    "gelu": (0, GELU),
    "gelu_new": (0, GELU_TANH),
    "gelu_pytorch_tanh": (0, GELU_TANH),
    "silu": (0, SILU),
    "swish": (0, SILU),
}


@dataclass(frozen=True)
class NativeSubset(Subset):
    """A packed copy of the tokens' weights."""

    memory: np.ndarray
    described: structures.Subset


class NativeLinear(Linear):
    def __init__(self, weights: Weights, library: ctypes.CDLL) -> None:
        super().__init__(weights)
        assert weights.scales is not None
        self._library = library
        panel = c_int.in_dll(library, "panel_width").value
        offset = c_int.in_dll(library, "weight_offset").value
        spare = -self.outputs % panel
        matrix = F.pad(weights.matrix, (0, 0, 0, spare)) if spare else weights.matrix
        # Moved as 32-bit words: the four bytes that one instruction multiplies stay together.
        words = matrix.view(torch.int32).view(-1, panel, matrix.shape[1] // 4).transpose(1, 2)
        self._packed = words.clone(memory_format=torch.contiguous_format)
        self._packed.view(torch.uint8).bitwise_xor_(offset)
        self._scales = F.pad(weights.scales, (0, spare))
        self._bias = torch.zeros_like(self._scales) if self.bias is None else F.pad(self.bias, (0, spare))
        tensors = self._packed, self._scales, self._bias, SIGNS, self.input_scales
        self.layer = structures.Layer(*map(address, tensors), self.inputs, self.outputs)

    def __call__(
        self, x: Tensor, norm: Norm | None = None, *, relu: bool = False, add_to: Tensor | None = None
    ) -> Tensor:
        return self._run(x, norm, RELU if relu else 0, add_to)

    def precisely(self, x: Tensor) -> Tensor:
        return self._run(x, None, REMAINDER, self(x))

    def gated(self, x: Tensor, add_to: Tensor | None, activation: str = "silu") -> Tensor:
        if option := ACTIVATION_OPTIONS[activation][1]:
            return self._run(x, None, GATED | option, add_to)
        return super().gated(x, add_to, activation)

    def topk_logprobs(self, x: Tensor, norm: Norm, count: int) -> tuple[Tensor, Tensor]:
        return self._topk(self._library.topk_logprobs, ctypes.byref(self.layer), x, norm, count)

    def subset(self, tokens: np.ndarray) -> Subset:
        _, words, panel = self._packed.shape
        outputs = len(tokens) + -len(tokens) % panel
        memory = np.empty(outputs * (words + 2) + CACHE_LINE // 4, np.int32)
        weights = memory.ctypes.data + -memory.ctypes.data % CACHE_LINE
        scales, bias = weights + 4 * outputs * words, weights + 4 * outputs * (words + 1)
        shared = self.layer.signs, self.layer.input_scales, self.inputs
        layer = structures.Layer(weights, scales, bias, *shared, len(tokens))
        described = structures.Subset(layer, tokens.ctypes.data)
        threads = torch.get_num_threads()
        self._library.select_outputs(ctypes.byref(self.layer), described.tokens, ctypes.byref(layer), threads)
        return NativeSubset(tokens, memory, described)

    def topk_among(self, x: Tensor, norm: Norm, count: int, subsets: Sequence[Subset]) -> tuple[Tensor, Tensor]:
        addresses = [ctypes.addressof(cast(NativeSubset, subset).described) for subset in subsets]
        return self._topk(self._library.topk_among, (c_void_p * len(x))(*addresses), x, norm, count)

    def _topk(
        self, kernel: Callable[..., int], weights: object, x: Tensor, norm: Norm, count: int
    ) -> tuple[Tensor, Tensor]:
        x = x.contiguous()
        scores, tokens = torch.empty(len(x), count), torch.empty(len(x), count, dtype=torch.int32)
        if kernel(
            weights,
            ctypes.byref(structures.Norm.of(norm)),
            x.data_ptr(),
            len(x),
            count,
            scores.data_ptr(),
            tokens.data_ptr(),
            torch.get_num_threads(),
        ):
            raise MemoryError("no memory for the output layer")
        return scores, tokens

    def _run(self, x: Tensor, norm: Norm | None, options: int, add_to: Tensor | None) -> Tensor:
        x = x.contiguous()
        rows = x.shape[0]
        out = torch.empty(rows, self.outputs) if add_to is None else add_to
        if self._library.linear(
            ctypes.byref(self.layer),
            norm and ctypes.byref(structures.Norm.of(norm)),
            x.data_ptr(),
            rows,
            options | (0 if add_to is None else ADD),
            out.data_ptr(),
            torch.get_num_threads(),
        ):
            raise MemoryError("no memory for a layer's quantized input")
        return out


class NativeKernels(Kernels):
    kv_cache_dtype = torch.float16

    def __init__(self, library_path: Path) -> None:
        self.name = f"native {library_path.stem}"
        self.library = library = ctypes.CDLL(str(library_path))
        pointer = c_void_p
        library.linear.argtypes = [pointer, pointer, pointer, c_int, c_int, pointer, c_int]
        library.attend.argtypes = [pointer, c_int, pointer, pointer, c_int, c_int, pointer, c_int, pointer, c_int]
        library.topk_logprobs.argtypes = [pointer, pointer, pointer, c_int, c_int, pointer, pointer, c_int]
        library.store_rows.argtypes = [pointer, c_int, c_int, c_int, pointer, c_int, pointer, c_int]
        library.topk_among.argtypes = library.topk_logprobs.argtypes
        library.select_outputs.argtypes = [pointer, pointer, pointer, c_int]
        library.run_layers.argtypes = [*[pointer] * 5, c_int]
        library.add_normalized.argtypes = [pointer, pointer, c_int, c_int, pointer]

    def add_normalized(self, x: Tensor, branch: Tensor, norm: Norm) -> None:
        self.library.add_normalized(ctypes.byref(structures.Norm.of(norm)), branch.data_ptr(), *x.shape, x.data_ptr())

    def store(self, rows: Tensor, kv_cache: Tensor, slots: Tensor) -> None:
        target = address(kv_cache), kv_cache.stride(0), address(slots)
        self.library.store_rows(address(rows), rows.stride(0), *rows.shape, *target, torch.get_num_threads())

    def linear(self, weights: Weights) -> Linear:
        return NativeLinear(weights, self.library)

    def attend(
        self, queries: Tensor, kv_cache: Tensor, metadata: AttentionMetadata, heads: int, bias: Tensor | None
    ) -> Tensor:
        rows, width = queries.shape
        if width // heads % WIDEST_VECTOR:
            return super().attend(queries, kv_cache, metadata, heads, bias)
        out = torch.empty(rows, width)
        self.library.attend(
            queries.data_ptr(),
            queries.stride(0),
            kv_cache.data_ptr(),
            ctypes.byref(structures.Metadata(metadata)),
            heads,
            width // heads,
            address(bias),
            0 if bias is None else bias.shape[1],
            out.data_ptr(),
            torch.get_num_threads(),
        )
        return out

    def paged_attention(self, heads: Heads, blocks: int) -> PagedAttention:
        if heads.size % WIDEST_VECTOR:
            return super().paged_attention(heads, blocks)
        return NativePagedAttention(heads, blocks, self.library)
