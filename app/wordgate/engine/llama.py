"""The Llama architecture over unpadded rows. The kernels and weights decide its precision and device."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch

from wordgate.engine.blocks import Chunk
from wordgate.engine.causal import CausalStep, Heads
from wordgate.engine.kernels import Kernels, Norm
from wordgate.engine.llama_weights import LlamaWeights
from wordgate.engine.spec import LlamaShape


class _Layer:
    def __init__(self, weights: LlamaWeights, index: int, kernels: Kernels, shape: LlamaShape, blocks: int) -> None:
        self.attention_norm = Norm(weights.norm(f"{index}.attention_norm"), None, shape.norm_epsilon)
        self.attention_into = kernels.linear(weights.linear(f"{index}.attention_into"))
        self.attend = kernels.causal_attention(Heads(shape.heads, shape.key_heads, shape.head_size), blocks)
        self.attention_out = kernels.linear(weights.linear(f"{index}.attention_out"))
        self.feed_forward_norm = Norm(weights.norm(f"{index}.feed_forward_norm"), None, shape.norm_epsilon)
        self.feed_forward_into = kernels.linear(weights.linear(f"{index}.feed_forward_into"))
        self.feed_forward_out = kernels.linear(weights.linear(f"{index}.feed_forward_out"))


class Llama:
    """Call `load_layer` once for each layer; other work can run in between. The KV cache has `blocks` blocks."""

    def __init__(self, shape: LlamaShape, weights: LlamaWeights, kernels: Kernels, blocks: int) -> None:
        self._shape, self._weights, self._kernels, self._blocks = shape, weights, kernels, blocks
        self._embed = weights.embedding()
        self._norm = Norm(weights.norm("norm"), None, shape.norm_epsilon)
        self._output = kernels.linear(weights.linear("output"))
        self._frequencies = torch.tensor(shape.frequencies, device=kernels.device)
        self._layers: list[_Layer] = []

    def load_layer(self) -> None:
        self._layers.append(_Layer(self._weights, len(self._layers), self._kernels, self._shape, self._blocks))

    def __call__(self, chunks: Sequence[Chunk]) -> np.ndarray:
        """Store the chunks' keys and values, and return fp32 logits for each chunk that predicts."""
        step = CausalStep(chunks, self._frequencies, self._shape.turn_scale)
        ends = accumulate(step.row_counts)
        wanted = [end - 1 for end, chunk in zip(ends, chunks, strict=True) if chunk.predicts]
        x = self._embed([token for chunk in chunks for token in chunk.tokens])
        for layer in self._layers:
            attended = layer.attend(layer.attention_into(x, layer.attention_norm), step)
            if layer is self._layers[-1] and len(wanted) < len(x):
                if not wanted:
                    return np.empty((0, self._output.outputs), np.float32)
                x, attended = x[wanted], attended[wanted]
            layer.attention_out(attended, add_to=x)
            layer.feed_forward_out.gated(layer.feed_forward_into(x, layer.feed_forward_norm), add_to=x)
        return self._output(x, self._norm).float().cpu().numpy()
