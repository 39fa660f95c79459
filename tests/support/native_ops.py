"""The C kernels one at a time, behind the interface of torch's, so that one test holds for every route."""

import ctypes
from array import array

import numpy as np
import torch

from wordgate.engine.backends.native import kernels as native
from wordgate.engine.backends.native import structures
from wordgate.engine.backends.packing import pack
from wordgate.engine.backends.torch_ops import Kernels, Linear
from wordgate.engine.paging import BLOCK_TOKENS


def arrays(*tensors):
    return [None if tensor is None else tensor.numpy() for tensor in tensors]


def native_norm(norm):
    return norm and structures.Norm(*arrays(norm.weight, norm.bias), norm.epsilon)


class NativeLinear(Linear):
    def __init__(self, weights, kernels, bits):
        super().__init__(weights)
        values, scales, bias, input_scales = arrays(weights.matrix, weights.scales, weights.bias, weights.input_scales)
        self._kernels = kernels
        self.layer = structures.Layer.of(pack(values, scales, weights.inputs, bias, input_scales, bits))

    def __call__(self, x, norm=None, *, relu=False, add_to=None):
        return self.run(x, norm, native.RELU if relu else 0, add_to)

    def precisely(self, x):
        return self.run(x, None, native.PRECISE)

    def gated(self, x, add_to, activation="silu"):
        return self.run(x, None, native.GATED | native.ACTIVATION_OPTIONS[activation], add_to)

    def run(self, x, norm, options, add_to=None):
        x, add_to = arrays(x.contiguous(), add_to)
        return torch.from_numpy(self._kernels.linear(self.layer, x, native_norm(norm), options, add_to))

    def topk_logprobs(self, x, norm, count):
        return self.topk("topk_logprobs", self.layer, x, norm, count)

    def topk_among(self, x, norm, count, subsets):
        copies = [self._kernels.subset(self.layer, tokens.numpy()) for tokens in subsets]
        return self.topk("topk_among", array("Q", map(ctypes.addressof, copies)), x, norm, count)

    def topk(self, kernel, weights, x, norm, count):
        best = native.empty_best(len(x), count)
        self._kernels.run(kernel, weights, native_norm(norm), x.clone().numpy(), len(x), count, *best)
        return tuple(map(torch.from_numpy, best))


class NativePagedAttention:
    def __init__(self, heads, blocks, kernels):
        self._kv_cache = torch.empty(blocks * BLOCK_TOKENS, 2 * heads.keys, heads.size, dtype=torch.float16)
        norm, scale = heads.qk_norm, heads.size**-0.5 if heads.scale is None else heads.scale
        tensors = arrays(self._kv_cache, norm and norm.query_weight, norm and norm.key_weight)
        options = (norm.after_rope, norm.epsilon) if norm else (0, 0)
        self._cache = structures.Cache(*tensors, heads.queries, heads.keys, heads.size, *options, scale)
        self._kernels, self._width = kernels, heads.queries * heads.size

    def __call__(self, projected, step):
        out, rows = torch.empty(len(projected), self._width), (step.blocks, step.row_sequences, step.row_positions)
        described = structures.Step(*rows, *arrays(step.cos, step.sin), len(out), rows[0].shape[1], step.window or 0)
        self._kernels.run("paged_attention", self._cache, described, *arrays(projected.contiguous(), out))
        return out


class NativeOps(Kernels):
    kv_cache_dtype = torch.float16

    def __init__(self, kernels):
        self.native, self.name = kernels, kernels.name

    def linear(self, weights, bits=8):
        return NativeLinear(weights, self.native, bits)

    def store(self, rows, kv_cache, slots):
        sizes = rows.stride(0), *rows.shape
        self.native.run("store_rows", rows.numpy(), *sizes, kv_cache.numpy(), kv_cache.stride(0), slots.numpy())

    def attend(self, queries, kv_cache, metadata, heads, bias):
        described = structures.Metadata.of(metadata.groups, metadata.row_counts, metadata.positions)
        out, sizes = np.empty(queries.shape, np.float32), (heads, queries.shape[1] // heads)
        biases = (None, 0) if bias is None else (bias.numpy(), bias.shape[1])
        self.native.run("attend", queries.numpy(), queries.stride(0), kv_cache.numpy(), described, *sizes, *biases, out)
        return torch.from_numpy(out)

    def paged_attention(self, heads, blocks):
        return NativePagedAttention(heads, blocks, self.native)
