"""A decoder of Llama's kind over unpadded rows, in torch. The kernels and weights decide its precision and device."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from wordgate.engine.backends.paged_attention import Heads, QkNorm
from wordgate.engine.backends.torch_ops import Kernels, Linear
from wordgate.engine.causal.precision import forward_lone_tokens_apart, rescore
from wordgate.engine.paging import Chunk
from wordgate.engine.spec import DecoderShape
from wordgate.engine.weights import ModelWeights

# In the order of use.
LAYER_NORMS = ("self_attn.norm", "mlp.norm")
LAYER_LINEARS = ("self_attn.qkv_proj", "self_attn.o_proj", "mlp.gate_up_proj", "mlp.down_proj")
# Only some families have these.
QK_NORMS = ("self_attn.q_norm", "self_attn.k_norm")
OUTPUT_NORMS = ("self_attn.output_norm", "mlp.output_norm")


class _Precise(Linear):
    def __init__(self, layer: Linear) -> None:
        self._layer, self.bias = layer, None

    def multiply(self, x: Tensor) -> Tensor:
        return self._layer.precisely(x)


class DecoderLayer:
    def __init__(self, weights: ModelWeights, index: int, kernels: Kernels, shape: DecoderShape, blocks: int) -> None:
        name = f"decoder.layers.{index}"
        self.norms = [weights.norm(f"{name}.{part}", shape.norm_epsilon) for part in LAYER_NORMS]
        self.linears = [kernels.linear(weights.linear(f"{name}.{part}")) for part in LAYER_LINEARS]
        self.output_norms = [
            weights.norm(f"{name}.{part}", shape.norm_epsilon) for part in OUTPUT_NORMS if shape.output_norms
        ]
        qk_norm = None
        if shape.qk_norm:
            query_weight, key_weight = (weights.module(f"{name}.{part}")["weight"] for part in QK_NORMS)
            qk_norm = QkNorm(query_weight, key_weight, shape.norm_epsilon, shape.qk_norm == "after_rope")
        heads = Heads(shape.heads, shape.kv_heads, shape.head_size, shape.attention_scale, qk_norm)
        self._attend = kernels.paged_attention(heads, blocks)
        self._kernels, self._activation = kernels, shape.activation

    def attention(self, x: Tensor, metadata: Any, precise: bool = False) -> Tensor:
        """Store the rows' keys and values, and attend. `metadata` is from the kernels' `plan`."""
        qkv_proj = _Precise(self.linears[0]) if precise else self.linears[0]
        return self._attend(qkv_proj(x, self.norms[0]), metadata)

    def add_branches(self, x: Tensor, attended: Tensor, precise: bool = False) -> None:
        """Add attention's output to `x`, and then the MLP's."""
        _, o_proj, gate_up_proj, down_proj = map(_Precise, self.linears) if precise else self.linears
        if self.output_norms:
            after_attention, after_mlp = self.output_norms
            self._kernels.add_normalized(x, o_proj(attended), after_attention)
            branch = down_proj.gated(gate_up_proj(x, self.norms[1]), None, self._activation)
            self._kernels.add_normalized(x, branch, after_mlp)
        else:
            o_proj(attended, add_to=x)
            down_proj.gated(gate_up_proj(x, self.norms[1]), x, self._activation)


class CausalModel:
    """Call `load_layer` once for each layer; other work can run in between. The KV cache has `blocks` blocks."""

    def __init__(self, shape: DecoderShape, weights: ModelWeights, kernels: Kernels, blocks: int) -> None:
        self._shape, self._weights, self._kernels, self._blocks = shape, weights, kernels, blocks
        self._embed_tokens = weights.embedding()
        self._norm = weights.norm("decoder.norm", shape.norm_epsilon)
        self._lm_head = kernels.linear(weights.linear("lm_head"))
        self._head_rows = weights.head_rows()
        kinds = list(dict.fromkeys(shape.attention))
        self._kinds = [(torch.tensor(kind.frequencies, device=kernels.device), kind) for kind in kinds]
        self._layer_kinds = [kinds.index(kind) for kind in shape.attention]
        self._layers: list[DecoderLayer] = []

    def load_layer(self) -> None:
        self._layers.append(DecoderLayer(self._weights, len(self._layers), self._kernels, self._shape, self._blocks))

    def __call__(self, chunks: Sequence[Chunk]) -> Tensor:
        """Store the chunks' keys and values, and return logits for each chunk that predicts."""
        return forward_lone_tokens_apart(chunks, self._forward, torch.cat)

    def _forward(self, chunks: Sequence[Chunk], precise: bool) -> Tensor:
        step = self._kernels.plan(chunks, self._shape, self._kinds)
        steps, wanted = step.metadata, step.predicting_rows
        x = self._embed_tokens(step.tokens)
        if self._shape.embedding_scale != 1:
            x *= self._shape.embedding_scale
        for layer, kind in zip(self._layers, self._layer_kinds, strict=True):
            attended = layer.attention(x, steps[kind], precise)
            if layer is self._layers[-1] and len(wanted) < len(x):
                if not len(wanted):
                    return x.new_empty(0, self._lm_head.outputs)
                x, attended = x[wanted], attended[wanted]
            layer.add_branches(x, attended, precise)
        hidden = self._norm(x)
        logits = self._lm_head.precisely(hidden) if precise else self._lm_head(hidden)
        if self._head_rows:
            bias = self._lm_head.bias
            rescore(logits.numpy(), hidden.numpy(), self._head_rows, None if bias is None else bias.numpy())
        return logits
