"""The layers of an encoder or a decoder, run one operation at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from wordgate.engine.backends.torch_ops import ACTIVATIONS, AttentionMetadata, Kernels, Linear, Norm


@dataclass(frozen=True)
class Branch:
    """A residual branch: normalize, project in, (attend, recur or activate), project out."""

    norm: Norm | None  # only a post-norm stack's first branch may lack one
    into: Linear
    out: Linear | None  # an SSRU has none


@dataclass(frozen=True)
class Layer:
    self_attn: Branch  # or an SSRU
    mlp: Branch
    cross_attn: Branch | None = None
    kv_cache: Tensor | None = None  # a decoder's keys and values, by slot; an SSRU's cell fills a slot in fp32


@dataclass(frozen=True)
class Stack:
    """Post-norm is pre-norm in which normalized rows replace the old, and each branch has the last one's norm."""

    layers: Sequence[Layer]
    kernels: Kernels
    heads: int
    bias: Tensor | None
    activation: str
    gated: bool
    post_norm: bool = False

    def __call__(
        self, x: Tensor, own: AttentionMetadata, cross: AttentionMetadata | None, slots: Sequence[int]
    ) -> None:
        """Changes `x` in place. `slots` are for its rows' own keys and values.

        In a recurrent stack, each row of `own` has one slot: that of the cell before, unless its position is 0.
        """
        attend, targets = self.kernels.attend, torch.tensor(slots, dtype=torch.int32)
        for layer in self.layers:
            projected, out, kv_cache = self._project(layer.self_attn, x), layer.self_attn.out, layer.kv_cache
            if out:
                queries, stored = projected.tensor_split([out.inputs], 1)
                if kv_cache is None:
                    kv_cache = torch.empty(stored.shape, dtype=self.kernels.kv_cache_dtype)
                self.kernels.store(stored, kv_cache, targets)
                out(attend(queries, kv_cache, own, self.heads, self.bias), add_to=x)
            else:
                assert kv_cache is not None
                x += _recur(projected, kv_cache.view(torch.float32)[:, : x.shape[1]], own, targets).relu()
            if layer.cross_attn and layer.cross_attn.out and cross:
                queries = self._project(layer.cross_attn, x)
                layer.cross_attn.out(attend(queries, kv_cache, cross, self.heads, None), add_to=x)
            assert layer.mlp.out
            layer.mlp.out(self._activate(self._project(layer.mlp, x)), add_to=x)

    def _project(self, branch: Branch, x: Tensor) -> Tensor:
        if self.post_norm and branch.norm:
            return branch.into(x.copy_(branch.norm(x)))
        return branch.into(x, branch.norm)

    def _activate(self, projected: Tensor) -> Tensor:
        activate = ACTIVATIONS[self.activation]
        if not self.gated:
            return activate(projected)
        gate, value = projected.chunk(2, 1)
        return activate(gate) * value


def _recur(projected: Tensor, cells: Tensor, own: AttentionMetadata, targets: Tensor) -> Tensor:
    """Store and return each row's cell. Positions go in order, since a row may follow another of the same step."""
    new, gates = projected.chunk(2, 1)
    keep = gates.sigmoid()
    result = (1 - keep) * new
    for position in own.row_positions.unique():
        rows = own.row_positions == position
        if position:
            result[rows] += keep[rows] * cells[own.slots[rows, 0]]
        cells[targets[rows]] = result[rows]
    return result
