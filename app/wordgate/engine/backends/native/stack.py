"""A Stack as one call of the compiled library."""

import ctypes
from array import array
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_int, c_void_p

import torch
from torch import Tensor

from wordgate.engine.backends.native import kernels as native
from wordgate.engine.backends.native import structures
from wordgate.engine.backends.native.kernels import ACTIVATION_OPTIONS, WIDEST_VECTOR, NativeKernels, NativeLinear
from wordgate.engine.backends.native.structures import address
from wordgate.engine.backends.stack import Branch, Stack
from wordgate.engine.backends.torch_ops import AttentionMetadata, Linear


class _Branch(ctypes.Structure):
    _fields_ = (
        ("norm", POINTER(structures.Norm)),
        ("into", POINTER(structures.Layer)),
        ("out", POINTER(structures.Layer)),
    )


class _Layer(ctypes.Structure):
    _fields_ = (("self_attn", _Branch), ("cross_attn", _Branch), ("mlp", _Branch), ("kv_cache", c_void_p))


class _Stack(ctypes.Structure):
    _fields_ = (
        ("layers", POINTER(_Layer)),
        ("bias", c_void_p),
        *((name, c_int) for name in ("count", "heads", "bias_stride", "norm_options", "up_options", "down_options")),
    )


def fused(stack: Stack) -> Callable[[Tensor, AttentionMetadata, AttentionMetadata | None, Sequence[int]], None]:
    """The stack itself, unless it is on the native kernels and of a kind that layers.c has."""
    kernels, first = stack.kernels, stack.layers[0]
    attention_out = (first.cross_attn or first.self_attn).out
    assert attention_out
    if (
        not isinstance(kernels, NativeKernels)
        or (stack.gated and stack.activation == "relu")
        or attention_out.inputs // stack.heads % WIDEST_VECTOR
    ):
        return stack
    layers = (_Layer * len(stack.layers))()
    for index, layer in enumerate(stack.layers):
        branches = _describe(layer.self_attn), _describe(layer.cross_attn), _describe(layer.mlp)
        layers[index] = _Layer(*branches, address(layer.kv_cache))
    bias_stride = 0 if stack.bias is None else stack.bias.shape[1]
    up, down = ACTIVATION_OPTIONS[stack.activation]
    options = native.KEEP_NORMALIZED if stack.post_norm else 0, up, down | (native.GATED if stack.gated else 0)
    described = ctypes.byref(_Stack(layers, address(stack.bias), len(layers), stack.heads, bias_stride, *options))

    def run(x: Tensor, own: AttentionMetadata, cross: AttentionMetadata | None, targets: Sequence[int]) -> None:
        """Refers to the stack, and so keeps alive the tensors that the structures point to."""
        assert x.is_contiguous()
        own_pointer = ctypes.byref(structures.Metadata(own))
        cross_pointer = ctypes.byref(structures.Metadata(cross)) if cross else None
        slots = array("i", targets)
        arguments = described, address(x), own_pointer, cross_pointer, slots.buffer_info()[0]
        if kernels.library.run_layers(*arguments, torch.get_num_threads()):
            raise MemoryError(f"no memory to run {len(stack.layers)} layers")

    return run


def _describe(branch: Branch | None) -> _Branch:
    if not branch:
        return _Branch()
    norm = ctypes.pointer(structures.Norm.of(branch.norm)) if branch.norm else None
    return _Branch(norm, _point_to(branch.into), _point_to(branch.out) if branch.out else None)


def _point_to(linear: Linear) -> object:
    assert isinstance(linear, NativeLinear)
    return ctypes.pointer(linear.layer)
