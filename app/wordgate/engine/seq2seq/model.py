"""An encoder-decoder Transformer over unpadded rows. Every translator is converted to it."""

import mmap
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from wordgate.core.errors import ModelError
from wordgate.engine.backends.native.stack import fused
from wordgate.engine.backends.stack import Branch, Layer, Stack
from wordgate.engine.backends.torch_ops import ACTIVATIONS, AttentionMetadata, Kernels, Linear, Norm
from wordgate.engine.seq2seq.shortlist import Shortlist
from wordgate.engine.spec import ModelSpec
from wordgate.engine.weights import ConvertedWeights

BANNED_LOGIT = -1e9
SMALL_PAGES_BYTES = 1 << 20  # at the start of each layer's KV cache


class _StackLoader:
    """Reads branches in the order in which they run, since post-norm gives each the norm of the one before."""

    def __init__(self, name: str, spec: ModelSpec, weights: ConvertedWeights, kernels: Kernels) -> None:
        self._name, self._spec, self._weights, self._kernels = name, spec, weights, kernels
        self._last_norm = self._norm(f"{name}.embed_norm") if weights.has(f"{name}.embed_norm") else None
        self._layers: list[Layer] = []

    def add_layer(self, kv_cache: Tensor | None = None) -> None:
        name = f"{self._name}.layers.{len(self._layers)}"
        if kv_cache is not None and self._spec.recurrent_decoder:
            self_attn = self._branch(f"{name}.ssru", "in_proj", None)
        else:
            self_attn = self._branch(f"{name}.self_attn", "qkv_proj", "o_proj")
        cross_attn = None if kv_cache is None else self._branch(f"{name}.cross_attn", "q_proj", "o_proj")
        mlp = self._branch(f"{name}.mlp", "gate_up_proj" if self._spec.gated else "up_proj", "down_proj")
        self._layers.append(Layer(self_attn, mlp, cross_attn, kv_cache))

    def stack(self, heads: int) -> Stack:
        spec, bias = self._spec, self._weights.optional(f"{self._name}.relative_attention_bias")
        return Stack(self._layers, self._kernels, heads, bias, spec.activation, spec.gated, spec.post_norm)

    def output_norm(self) -> Norm:
        return self._last_norm if self._spec.post_norm and self._last_norm else self._norm(f"{self._name}.norm")

    def linear(self, name: str) -> Linear:
        return self._kernels.linear(self._weights.linear(name))

    def _branch(self, name: str, into: str, out: str | None) -> Branch:
        norm: Norm | None = self._norm(f"{name}.norm")
        if self._spec.post_norm:
            norm, self._last_norm = self._last_norm, norm
        return Branch(norm, self.linear(f"{name}.{into}"), self.linear(f"{name}.{out}") if out else None)

    def _norm(self, name: str) -> Norm:
        return self._weights.norm(name, self._spec.norm_epsilon)


@dataclass(frozen=True)
class DecoderRows:
    """One new token for each row of a decoding step."""

    tokens: Sequence[int]
    histories: Sequence[Sequence[int]]  # a row's slots from the first token on; the last is written now
    sources: Sequence[Sequence[int]]  # each sentence's source slots
    row_counts: Sequence[int]  # each sentence's number of rows
    predicting: Sequence[int]  # the rows whose next token is wanted


class Seq2SeqModel:
    """Keys and values live in `slots` slots of the KV cache, one token each; the caller hands them out.

    With `in_steps`, the caller exhausts `loading` before anything else, and other work can run in between.
    """

    def __init__(
        self, spec: ModelSpec, weights: ConvertedWeights, kernels: Kernels, slots: int, in_steps: bool = False
    ) -> None:
        if spec.activation not in ACTIVATIONS:
            raise ModelError(f"The activation {spec.activation!r} is not supported. Choose another model.")
        self.spec, self._kernels = spec, kernels
        self._sources: list[tuple[Linear, Linear, Tensor]] = []
        self._kv_pages: list[mmap.mmap] = []
        self.loading = self._load(weights, slots)
        if not in_steps:
            list(self.loading)

    def encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> None:
        """Encode sentences, and store what the decoder needs of each token in its slot."""
        positions = [position for source in sources for position in range(len(source))]
        starts = [row for row, position in enumerate(positions) if position == 0]
        rows = [range(start, start + len(source)) for start, source in zip(starts, sources, strict=True)]
        metadata = AttentionMetadata(rows, [len(source) for source in sources], positions)
        tokens = list(chain(*sources))
        x = self._place(self._embed_source(tokens), tokens, self._source_positions, positions)
        self._encoder(x, metadata, None, range(len(x)))
        x, targets = self._encoder_norm(x), torch.tensor(slots, dtype=torch.int32)
        for keys, values, kv_cache in self._sources:
            # Rounding noise in these keys can move attention to a neighbouring word, which drops or doubles one.
            self._kernels.store(keys.precisely(x), kv_cache[:, : keys.outputs], targets)
            self._kernels.store(values(x), kv_cache[:, keys.outputs :], targets)

    def decode(self, rows: DecoderRows) -> Tensor:
        """Return the last layer's predicting rows, for `output` with `decoder_norm`."""
        positions = [len(history) - 1 for history in rows.histories]
        read = [history[-2:][:1] for history in rows.histories] if self.spec.recurrent_decoder else rows.histories
        own = AttentionMetadata(read, [1] * len(positions), positions)
        cross = AttentionMetadata(rows.sources, rows.row_counts, positions)
        x = self._embed_target(rows.tokens)
        if self.spec.zero_start and 0 in positions:
            x.numpy()[np.equal(positions, 0)] = 0
        x = self._place(x, rows.tokens, self._target_positions, positions)
        self._decoder(x, own, cross, [history[-1] for history in rows.histories])
        return x if len(rows.predicting) == len(positions) else x[torch.tensor(rows.predicting)]

    def clear_kv_cache(self) -> None:
        """Give its pages back to the system. No slot may be in use."""
        for pages in self._kv_pages:
            pages.madvise(mmap.MADV_DONTNEED)

    def _place(self, x: Tensor, tokens: Sequence[int], table: np.ndarray | None, positions: list[int]) -> Tensor:
        rows = x.numpy()
        rows *= self.spec.embedding_scale
        if table is not None:
            added = table[positions]
            if self.spec.positions_skip_pad and self.spec.pad_token in tokens:
                added[np.equal(tokens, self.spec.pad_token)] = 0
            rows += added
        return x

    def _load(self, weights: ConvertedWeights, slots: int) -> Iterator[None]:
        spec = self.spec
        self._load_vocabulary(weights)
        encoder = _StackLoader("encoder", spec, weights, self._kernels)
        for _ in range(spec.encoder_layers):
            yield
            encoder.add_layer()
        self._encoder, self._encoder_norm = fused(encoder.stack(spec.encoder_heads)), encoder.output_norm()
        decoder = _StackLoader("decoder", spec, weights, self._kernels)
        for index in range(spec.decoder_layers):
            yield
            keys, values = (decoder.linear(f"decoder.layers.{index}.cross_attn.{part}_proj") for part in "kv")
            kv_cache = self._reserve_kv_cache(slots, 2 * keys.outputs)
            self._sources.append((keys, values, kv_cache))
            decoder.add_layer(kv_cache)
        self._decoder, self.decoder_norm = fused(decoder.stack(spec.decoder_heads)), decoder.output_norm()

    def _load_vocabulary(self, weights: ConvertedWeights) -> None:
        self._embed_source = self._embed_target = weights.embedding()
        if weights.has("encoder.embed_tokens"):
            self._embed_source = weights.embedding("encoder.embed_tokens")
        shared, own = weights.optional("embed_positions"), weights.optional("decoder.embed_positions")
        self._source_positions = None if shared is None else shared.numpy()
        self._target_positions = self._source_positions if own is None else own.numpy()
        head = weights.linear("lm_head")
        if self.spec.renormalize_logits:
            bias = torch.zeros(len(head.matrix)) if head.bias is None else head.bias
            bias[self.spec.banned_tokens] = BANNED_LOGIT
            head = replace(head, bias=bias)
        self.output = self._kernels.linear(head)
        self.shortlist = Shortlist.read(weights.folder, self.output.outputs, self.spec.end_token)

    def _reserve_kv_cache(self, slots: int, width: int) -> Tensor:
        """Pages become resident only when their slots are first used."""
        dtype = self._kernels.kv_cache_dtype
        pages = mmap.mmap(-1, slots * width * dtype.itemsize, flags=mmap.MAP_PRIVATE)
        # Attention reads a large batch faster from huge pages; a lone sentence would only wait for them to be cleared.
        if sys.platform == "linux" and len(pages) > SMALL_PAGES_BYTES:
            with suppress(OSError):  # a kernel without them
                pages.madvise(mmap.MADV_HUGEPAGE, SMALL_PAGES_BYTES)
        self._kv_pages.append(pages)
        return torch.frombuffer(pages, dtype=dtype).view(slots, width)
