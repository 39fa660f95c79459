"""The encoder-decoder on torch's kernels: in fp32, and in int8 where there are no native ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from wordgate.engine.backends.stack import Branch, Layer, Stack
from wordgate.engine.backends.torch_ops import AttentionMetadata, Kernels, Linear, Norm
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.seq2seq.model import BranchNames, Candidates, DecoderRows, Seq2SeqModel, encoder_groups
from wordgate.engine.spec import ModelSpec
from wordgate.engine.weights import ConvertedWeights


class TorchSeq2Seq(Seq2SeqModel):
    def __init__(self, spec: ModelSpec, weights: MappedWeights, kernels: Kernels, slots: int) -> None:
        super().__init__(spec, weights, slots)
        self._kernels, self._tensors = kernels, ConvertedWeights(weights)
        self._tables = {stack: weights.table(self._own(stack, "embed_tokens")) for stack in ("encoder", "decoder")}
        self._positions = {stack: weights.optional(self._own(stack, "embed_positions")) for stack in self._tables}
        self._sources: list[tuple[Linear, Linear, Tensor]] = []
        self._stacks: dict[str, tuple[Stack, Norm]] = {}

    def encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> None:
        metadata, (encoder, norm) = AttentionMetadata(*encoder_groups(sources)), self._stacks["encoder"]
        x = self._embed("encoder", list(chain(*sources)), metadata.positions)
        encoder(x, metadata, None, range(len(x)))
        x, targets = norm(x), torch.tensor(slots, dtype=torch.int32)
        for keys, values, kv_cache in self._sources:
            # Rounding noise in these keys can move attention to a neighbouring word, which drops or doubles one.
            self._kernels.store(keys.precisely(x), kv_cache[:, : keys.outputs], targets)
            self._kernels.store(values(x), kv_cache[:, keys.outputs :], targets)

    def subset(self, tokens: np.ndarray) -> np.ndarray:
        return tokens

    def predict(self, rows: DecoderRows, count: int, subsets: Sequence[np.ndarray] = ()) -> Candidates:
        logits = self.logits(rows)
        for row, subset in zip(logits[len(logits) - len(subsets) :], subsets, strict=True):
            kept = row[subset]
            row[:], row[subset] = -np.inf, kept
        scores, tokens = torch.from_numpy(logits).log_softmax(1).topk(count)
        return scores.tolist(), tokens.tolist()

    def logits(self, rows: DecoderRows) -> np.ndarray:
        positions, (decoder, norm) = rows.positions, self._stacks["decoder"]
        own = AttentionMetadata(self._slots_read(rows), [1] * len(positions), positions)
        x = self._embed("decoder", rows.tokens, positions)
        decoder(x, own, AttentionMetadata(rows.sources, rows.row_counts, positions), rows.targets)
        return self._output(x if len(rows.predicting) == len(x) else x[torch.tensor(rows.predicting)], norm).numpy()

    def _embed(self, stack: str, tokens: Sequence[int], positions: Sequence[int]) -> Tensor:
        spec, x = self.spec, self._tables[stack](tokens)
        x *= spec.embedding_scale
        if spec.zero_start and stack == "decoder":
            x[np.equal(positions, 0)] = 0
        if (table := self._positions[stack]) is not None:
            added = table[positions]
            if spec.positions_skip_pad:
                added[np.equal(tokens, spec.pad_token)] = 0
            x += added
        return torch.from_numpy(x)

    def _load(self) -> Iterator[None]:
        spec, head = self.spec, self._tensors.linear("lm_head")
        bias = self._with_bans(None if head.bias is None else head.bias.numpy(), self.vocabulary)
        self._output = self._kernels.linear(replace(head, bias=None if bias is None else torch.from_numpy(bias)))
        del head
        for stack, heads in (("encoder", spec.encoder_heads), ("decoder", spec.decoder_heads)):
            (layer_names, output_norm), layers = self._stack_names(stack), []
            for index, names in enumerate(layer_names):
                yield
                cross_attn = self._branch(names.cross_attn) if names.cross_attn else None
                kv_cache = self._load_source(f"decoder.layers.{index}.cross_attn") if cross_attn else None
                layers.append(Layer(self._branch(names.self_attn), self._branch(names.mlp), cross_attn, kv_cache))
            bias_name = f"{stack}.relative_attention_bias"
            relative = self._tensors.module(bias_name)["weight"] if self.weights.has(bias_name) else None
            loaded = Stack(layers, self._kernels, heads, relative, spec.activation, spec.gated, spec.post_norm)
            self._stacks[stack] = loaded, self._tensors.norm(output_norm, spec.norm_epsilon)

    def _load_source(self, name: str) -> Tensor:
        """Returns the layer's KV cache."""
        keys, values, dtype = (
            self._linear(f"{name}.k_proj"),
            self._linear(f"{name}.v_proj"),
            self._kernels.kv_cache_dtype,
        )
        pages = self._reserve_kv_cache(2 * keys.outputs * dtype.itemsize)
        kv_cache = torch.frombuffer(pages, dtype=dtype).view(-1, 2 * keys.outputs)
        self._sources.append((keys, values, kv_cache))
        return kv_cache

    def _branch(self, names: BranchNames) -> Branch:
        norm = self._tensors.norm(names.norm, self.spec.norm_epsilon) if names.norm else None
        return Branch(norm, self._linear(names.into), self._linear(names.out) if names.out else None)

    def _linear(self, name: str) -> Linear:
        return self._kernels.linear(self._tensors.linear(name))
