"""The decoder on the native kernels: one call a step, on weights that stay mapped, with no torch."""

from array import array
from collections.abc import Sequence
from ctypes import c_float, c_int, c_void_p
from itertools import chain

import numpy as np

from wordgate.engine.backends.native.kernels import ACTIVATION_OPTIONS, GATED, NativeKernels
from wordgate.engine.backends.native.structures import Cache, Layer, Norm, Step, Structure, Table, fields
from wordgate.engine.causal.precision import forward_lone_tokens_apart, rescore
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.paging import BLOCK_TOKENS, Chunk, RowLayout, predicting_rows
from wordgate.engine.spec import DecoderShape


# The structures of causal.c.
class _Branch(Structure):
    _fields_ = fields(c_void_p, "norm output_norm into out")


class _DecoderLayer(Structure):
    _fields_ = (*fields(_Branch, "attention mlp"), ("cache", Cache), ("kind", c_int))


class _Model(Structure):
    _fields_ = (
        ("embeddings", Table),
        *fields(c_void_p, "layers output_norm output"),
        ("embedding_scale", c_float),
        *fields(c_int, "count down_options"),
    )


class NativeCausalModel:
    """As model.py's CausalModel, but its logits are numpy's."""

    def __init__(self, shape: DecoderShape, weights: MappedWeights, kernels: NativeKernels, blocks: int) -> None:
        self._shape, self._weights, self._kernels, self._blocks = shape, weights, kernels, blocks
        self._kinds = list(dict.fromkeys(shape.attention))
        self._ropes = [(np.array(kind.frequencies, np.float32), kind.rope_scale, kind.window) for kind in self._kinds]
        for frequencies, *_ in self._ropes:
            if 2 * len(frequencies) != shape.head_size:  # the C code would read past the tables
                raise ValueError(
                    f"RoPE covers {2 * len(frequencies)} of a head's {shape.head_size} dimensions, not all"
                )
        self._head, self._head_rows = weights.packed("lm_head"), weights.head_rows()
        self._layers: list[_DecoderLayer] = []

    def load_layer(self) -> None:
        shape, weights, index = self._shape, self._weights, len(self._layers)
        name = f"decoder.layers.{index}"
        # Pages become resident only when first used.
        kv_cache = np.empty((self._blocks, shape.kv_heads, 2 * BLOCK_TOKENS * shape.head_size), np.float16)
        qk_norms = [weights.optional(f"{name}.self_attn.{part}_norm") for part in "qk"]
        sizes = shape.heads, shape.kv_heads, shape.head_size
        scale = shape.head_size**-0.5 if shape.attention_scale is None else shape.attention_scale
        cache = Cache(kv_cache, *qk_norms, *sizes, shape.qk_norm == "after_rope", shape.norm_epsilon, scale)
        attention = self._branch(f"{name}.self_attn", "qkv_proj", "o_proj")
        mlp = self._branch(f"{name}.mlp", "gate_up_proj", "down_proj")
        self._layers.append(_DecoderLayer(attention, mlp, cache, self._kinds.index(shape.attention[index])))
        if len(self._layers) == shape.layers:
            parts = _DecoderLayer.array_of(self._layers), self._norm("decoder.norm"), Layer.of(self._head)
            options = GATED | ACTIVATION_OPTIONS[shape.activation]
            self._model = _Model(Table.of(weights.table()), *parts, shape.embedding_scale, shape.layers, options)

    def __call__(self, chunks: Sequence[Chunk]) -> np.ndarray:
        return forward_lone_tokens_apart(chunks, self._forward, np.concatenate)

    def _forward(self, chunks: Sequence[Chunk], precise: bool) -> np.ndarray:
        layout, wanted = RowLayout(chunks), array("i", predicting_rows(chunks))
        steps = Step.array_of([Step.of(layout, *rope) for rope in self._ropes])
        tokens = array("i", chain.from_iterable(chunk.tokens for chunk in chunks))
        hidden, logits = (np.empty((len(wanted), size), np.float32) for size in (self._head.inputs, self._head.outputs))
        self._kernels.run("run_decoder", self._model, steps, tokens, wanted, len(wanted), int(precise), hidden, logits)
        if wanted:
            rescore(logits, hidden, self._head_rows, self._head.bias)
        return logits

    def _branch(self, name: str, into: str, out: str) -> _Branch:
        output_norm = self._norm(f"{name}.output_norm") if self._shape.output_norms else None
        layers = (Layer.of(self._weights.packed(f"{name}.{part}")) for part in (into, out))
        return _Branch(self._norm(f"{name}.norm"), output_norm, *layers)

    def _norm(self, name: str) -> Norm:
        return Norm.of(self._weights.module(name), self._shape.norm_epsilon)
