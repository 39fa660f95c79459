"""The one layout of every model's weights, read a module at a time from a checkpoint or from a converted folder.

    embed_tokens, lm_head, and embed_positions if positions are absolute
    encoder.embed_tokens, decoder.embed_positions                          only where the two sides' differ
    STACK.relative_attention_bias if positions are relative                STACK is `encoder` or `decoder`
    STACK.norm                                                             only before a pre-norm stack's output
    STACK.embed_norm                                                       only after some post-norm stacks' input
    STACK.layers.N.self_attn.{norm, qkv_proj, o_proj}
    decoder.layers.N.self_attn.{q_norm, k_norm}                            in some generators, over each head
    decoder.layers.N.{self_attn, mlp}.output_norm                          in some generators
    decoder.layers.N.ssru.{norm, in_proj}                                  self_attn's stand-in, in a recurrent decoder
    STACK.layers.N.cross_attn.{norm, q_proj, k_proj, v_proj, o_proj}       in a decoder that has an encoder
    STACK.layers.N.mlp.{norm, gate_up_proj, down_proj}                     `up_proj` if there is no gate

A module has a `weight`, which for a product is [output, input], and may have a `bias`. Attention's scale is folded into
the queries. `in_proj` stacks the SSRU's new values, then its forget gates. A translator may also have the file of
seq2seq/shortlist.py.

conversion.py writes a converted folder, and mapped_weights.py maps it.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from wordgate.core.errors import REFETCH, ModelError
from wordgate.engine.backends.packing import Packed
from wordgate.engine.backends.torch_ops import Norm, Weights
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.spec import CHECKPOINT_FILES, CheckpointLayout
from wordgate.engine.table_file import TableFile

Embedding = Callable[[Sequence[int] | Tensor], Tensor]


class ModelWeights(ABC):
    @abstractmethod
    def embedding(self) -> Embedding: ...

    @abstractmethod
    def module(self, name: str) -> dict[str, Tensor]:
        """Its `weight` and any `bias`. An int8 weight is padded, and comes with `scales` and a count of `inputs`.

        A generator's also has `input_scales`.
        """

    def head_rows(self) -> TableFile | None:
        """A generator's output layer as it was before rounding, or None if it is not rounded."""
        return None

    def norm(self, name: str, epsilon: float) -> Norm:
        tensors = self.module(name)
        return Norm(tensors["weight"], tensors.get("bias"), epsilon)

    def linear(self, name: str) -> Weights:
        tensors = self.module(name)
        inputs = int(tensors.get("inputs", tensors["weight"].shape[1]))
        return Weights(tensors["weight"], inputs, *map(tensors.get, ("scales", "bias", "input_scales")))


class CheckpointWeights(ModelWeights):
    """Each tensor goes to the device in its final type, so there is never a whole copy in memory.

    `loaded` stands in for the folder's files, where transformers has already read them.
    """

    def __init__(
        self,
        folder: Path,
        layout: CheckpointLayout,
        dtype: torch.dtype,
        device: torch.device,
        loaded: Mapping[str, Tensor] | None = None,
    ) -> None:
        self._folder, self.layout, self._dtype, self._device, self._loaded = folder, layout, dtype, device, loaded
        self._main = next(folder / name for name in CHECKPOINT_FILES if (folder / name).is_file())
        self._shards = json.loads(self._main.read_bytes())["weight_map"] if self._main.suffix == ".json" else {}
        self._table_name = f"{layout.origins['embed_tokens'].modules[0]}.weight"
        self._head_name = f"{layout.origins['lm_head'].modules[0]}.weight"

    @cached_property
    def table(self) -> Tensor:
        is_in_head = self.layout.tied and not self._has(self._table_name)
        return self._tensor(self._head_name if is_in_head else self._table_name)

    def embedding(self) -> Embedding:
        table = self.table
        return lambda tokens: table[torch.as_tensor(tokens, device=table.device)]

    def module(self, name: str) -> dict[str, Tensor]:
        origin, tensors = self.layout.origins[name], {}
        has_bias = f"{origin.modules[0]}.bias" in self.layout.shapes
        read = self._tied_head_or_tensor if self.layout.tied else self._tensor
        for kind in ("weight", "bias") if has_bias else ("weight",):
            first, *others = (read(f"{module}.{kind}") for module in origin.modules)
            if origin.first_scale != 1:
                first = first * origin.first_scale
            if origin.offset:
                first = first + origin.offset
            tensors[kind] = torch.cat([first, *others]) if others else first.contiguous()
        return tensors

    def _tied_head_or_tensor(self, name: str) -> Tensor:
        if name != self._head_name:
            return self._tensor(name)
        if not self._has(name):
            return self.table
        # As in transformers, a stored output layer wins even where the config ties it.
        head = self._tensor(name)
        return self.table if head.equal(self.table) else head

    def _has(self, name: str) -> bool:
        try:
            self._stored(name)
        except ModelError:
            return False
        return True

    def _stored(self, name: str) -> Tensor:
        try:
            if self._loaded:
                return self._loaded[name]
            return _map_tensor(self._folder / self._shards[name] if self._shards else self._main, name)
        except Exception as error:
            raise ModelError(f"{name} cannot be read from {self._folder} ({error}). {REFETCH}") from error

    def _tensor(self, name: str) -> Tensor:
        stored = self._stored(name)
        # The C kernels trust these sizes.
        if list(stored.shape) != self.layout.shapes[name] or not stored.is_floating_point():
            raise ModelError(f"{name} in {self._folder} is not what config.json describes. {REFETCH}")
        tensor = stored.to(self._device, self._dtype, copy=not self._loaded)
        if not torch.stack(tensor.aminmax()).isfinite().all():
            raise ModelError(f"{name} in {self._folder} is not finite in {self._dtype}. {REFETCH}")
        return tensor


def _map_tensor(path: Path, name: str) -> Tensor:
    """Opened afresh each time, so that the file's pages do not stay mapped beside the loaded weights."""
    tensor: Tensor
    if path.suffix == ".safetensors":
        with safe_open(path, "pt") as file:
            tensor = file.get_tensor(name)
    else:
        tensor = torch.load(path, "cpu", weights_only=True, mmap=True)[name]
    return tensor


class ConvertedWeights(ModelWeights):
    """For torch's kernels, which take copies."""

    def __init__(self, mapped: MappedWeights) -> None:
        self._mapped = mapped

    def embedding(self) -> Embedding:
        table = self._mapped.table()
        return lambda tokens: torch.from_numpy(table(torch.as_tensor(tokens).tolist()))

    def head_rows(self) -> TableFile:
        return self._mapped.head_rows()

    def module(self, name: str) -> dict[str, Tensor]:
        arrays = self._mapped.module(name)
        if "sizes" in arrays:
            packed = Packed(**arrays)
            arrays |= {"weight": packed.values(), "inputs": np.array(packed.inputs)}
            arrays |= {kind: arrays[kind][: packed.outputs] for kind in ("scales", "bias") if kind in arrays}
        tensors = {kind: torch.tensor(array) for kind, array in arrays.items()}
        self._mapped.release()
        return tensors
