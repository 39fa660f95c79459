"""The encoder-decoder on the native kernels: one call a step, on weights that stay mapped, with no torch."""

import ctypes
from array import array
from collections.abc import Generator, Iterator, Sequence
from ctypes import c_float, c_int, c_void_p
from dataclasses import replace
from itertools import chain

import numpy as np

from wordgate.engine.backends.native import kernels as native
from wordgate.engine.backends.native.kernels import ACTIVATION_OPTIONS, NativeKernels, empty_best
from wordgate.engine.backends.native.structures import Layer, Metadata, Norm, Screen, Structure, Subset, Table, fields
from wordgate.engine.mapped_weights import SCREEN, MappedWeights
from wordgate.engine.seq2seq.model import BranchNames, Candidates, DecoderRows, Seq2SeqModel, encoder_groups
from wordgate.engine.spec import ModelSpec

HALF_BYTES = 2
# Threads that share a product fetch each other's rows, and wait at its end. In a narrow model that costs more than
# it does for each to read all the weights.
WIDEST_WITH_LANES = 512
# Each lane reads all the weights, and the threads share the memory's bandwidth. So for each thread that there is, a
# lane needs this many rows.
LANE_ROWS_PER_THREAD = 6


# The structures of seq2seq.c.
class _Branch(Structure):
    _fields_ = fields(c_void_p, "norm into out")


class _StackLayer(Structure):
    _fields_ = fields(_Branch, "self_attn cross_attn mlp") + fields(c_void_p, "kv_cache source_keys source_values")


class _Embedding(Structure):
    _fields_ = (
        ("table", Table),
        ("positions", c_void_p),
        ("scale", c_float),
        *fields(c_int, "unplaced is_start_zero max_positions"),
    )


class _Stack(Structure):
    _fields_ = (
        fields(_Embedding, "embedding")
        + fields(c_void_p, "layers output_norm bias")
        + fields(c_int, "count heads bias_stride norm_options up_options down_options")
    )


class _Model(Structure):
    _fields_ = fields(_Stack, "encoder decoder") + fields(c_void_p, "output screen")


class _Rows(Structure):
    _fields_ = fields(c_void_p, "own cross tokens targets predicting") + fields(c_int, "predicting_rows")


class NativeSeq2Seq(Seq2SeqModel):
    def __init__(self, spec: ModelSpec, weights: MappedWeights, kernels: NativeKernels, slots: int) -> None:
        super().__init__(spec, weights, slots)
        self.kernels = kernels

    def encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> None:
        own = Metadata.of(*encoder_groups(sources))
        self.kernels.run("encode", self.described, array("i", chain(*sources)), own, array("i", slots))

    def subset(self, tokens: np.ndarray) -> Subset:
        return self.kernels.subset(self._output, tokens)

    def predict(self, rows: DecoderRows, count: int, subsets: Sequence[Subset] = ()) -> Candidates:
        scores, tokens = empty_best(len(rows.predicting), count)
        listed = array("Q", map(ctypes.addressof, subsets))
        self.kernels.run(
            "decode_best", self.described, self._describe(rows), listed, len(listed), count, scores, tokens
        )
        return scores.tolist(), tokens.tolist()

    def logits(self, rows: DecoderRows) -> np.ndarray:
        logits = np.empty((len(rows.predicting), self.vocabulary), np.float32)
        self.kernels.run("decode_logits", self.described, self._describe(rows), logits)
        return logits

    def _describe(self, rows: DecoderRows) -> _Rows:
        positions = array("i", rows.positions)
        own = Metadata.of(self._slots_read(rows), None, positions)
        cross = Metadata.of(rows.sources, rows.row_counts, positions)
        numbers = array("i", rows.tokens), array("i", rows.targets), array("i", rows.predicting)
        return _Rows(own, cross, *numbers, len(rows.predicting))

    def least_lane_rows(self, threads: int) -> int:
        has_lanes = threads > 1 and self._output.inputs <= WIDEST_WITH_LANES
        return LANE_ROWS_PER_THREAD * threads * threads if has_lanes else 0

    def _load(self) -> Iterator[None]:
        weights, screen = self.weights, None
        if weights.has(SCREEN):
            center = weights.optional(f"{SCREEN}.center")
            screen = Screen(self._output_layer(SCREEN), Table.of(weights.head_rows()), center)
        self._output = self._output_layer("lm_head", is_needed_now=not screen)
        encoder = yield from self._load_stack("encoder", self.spec.encoder_heads)
        decoder = yield from self._load_stack("decoder", self.spec.decoder_heads)
        self.described = _Model(encoder, decoder, self._output, screen)

    def _output_layer(self, name: str, is_needed_now: bool = True) -> Layer:
        packed = self.weights.packed(name, is_needed_now)
        return Layer.of(replace(packed, bias=self._with_bans(packed.bias, len(packed.scales))))

    def _load_stack(self, stack: str, heads: int) -> Generator[None, None, _Stack]:
        spec, weights = self.spec, self.weights
        (layer_names, output_norm), layers = self._stack_names(stack), []
        for index, names in enumerate(layer_names):
            yield
            branches = map(self._branch, (names.self_attn, names.cross_attn, names.mlp))
            source = self._load_source(f"decoder.layers.{index}.cross_attn") if names.cross_attn else ()
            layers.append(_StackLayer(*branches, *source))
        embedding = _Embedding(
            Table.of(weights.table(self._own(stack, "embed_tokens"))),
            weights.optional(self._own(stack, "embed_positions")),
            spec.embedding_scale,
            spec.pad_token if spec.positions_skip_pad else -1,
            spec.zero_start and stack == "decoder",
            spec.max_positions,
        )
        bias = weights.optional(f"{stack}.relative_attention_bias")
        sizes = len(layers), heads, 0 if bias is None else bias.shape[1]
        up, down = 0, ACTIVATION_OPTIONS[spec.activation] | (native.GATED if spec.gated else 0)
        if down == native.RELU_INPUT:
            up, down = native.RELU, 0
        options = native.KEEP_NORMALIZED if spec.post_norm else 0, up, down
        return _Stack(embedding, _StackLayer.array_of(layers), self._norm(output_norm), bias, *sizes, *options)

    def _load_source(self, name: str) -> tuple[np.ndarray, Layer, Layer]:
        keys, values = self._layer(f"{name}.k_proj"), self._layer(f"{name}.v_proj")
        return np.frombuffer(self._reserve_kv_cache(2 * keys.outputs * HALF_BYTES), np.uint16), keys, values

    def _branch(self, names: BranchNames | None) -> _Branch:
        if not names:
            return _Branch()
        return _Branch(
            names.norm and self._norm(names.norm), self._layer(names.into), names.out and self._layer(names.out)
        )

    def _layer(self, name: str) -> Layer:
        return Layer.of(self.weights.packed(name))

    def _norm(self, name: str) -> Norm:
        return Norm.of(self.weights.module(name), self.spec.norm_epsilon)
