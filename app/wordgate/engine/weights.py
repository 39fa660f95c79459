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

A converted folder has a file for each module, so that neither writing nor reading holds more than one.
"""

import ctypes
import json
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from wordgate.core.errors import REFETCH, ModelError
from wordgate.engine.backends.quantize import balance, quantize
from wordgate.engine.backends.torch_ops import Norm, Weights
from wordgate.engine.spec import CHECKPOINT_FILES, CheckpointLayout

Embedding = Callable[[Sequence[int] | Tensor], Tensor]

# Unlike os.pread it keeps the GIL, which the compute thread would have to wait for again after every row.
_pread = ctypes.PyDLL(None).pread
_pread.argtypes, _pread.restype = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64], ctypes.c_ssize_t


class ModelWeights(ABC):
    @abstractmethod
    def embedding(self) -> Embedding: ...

    @abstractmethod
    def module(self, name: str) -> dict[str, Tensor]:
        """Its `weight` and any `bias`. An int8 weight is padded, and comes with `scales` and a count of `inputs`.

        A generator's also has `input_scales`.
        """

    def head_rows(self) -> Embedding | None:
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


def write_converted(
    weights: CheckpointWeights, target: Path, precision: str, input_squares: Mapping[str, Tensor] | None = None
) -> None:
    """`precision` is int8 or fp32. With `input_squares`, from causal/calibration.py, int8 products are balanced."""
    modules = (
        (name, {"weight": weights.table} if name == "embed_tokens" else weights.module(name))
        for name in weights.layout.origins
    )
    write_modules(modules, target, precision, input_squares)


def write_head_rows(weights: CheckpointWeights, target: Path) -> None:
    """For `head_rows`. A tied output layer is in the embeddings' file already."""
    head = weights.module("lm_head")["weight"]
    if head is not weights.table:
        np.save(target / "lm_head.npy", head.half().numpy())


def write_modules(
    modules: Iterable[tuple[str, Mapping[str, Tensor]]],
    target: Path,
    precision: str,
    input_squares: Mapping[str, Tensor] | None = None,
) -> None:
    """As write_converted, from each module's name and fp32 tensors. The C kernels trust their shapes."""
    for name, module in modules:
        tensors = {kind: tensor.contiguous() for kind, tensor in module.items()}
        weight = tensors["weight"]
        if name.endswith("embed_tokens"):
            np.save(target / f"{name}.npy", (weight.half() if precision == "int8" else weight).numpy())
            continue
        if precision == "int8" and name.endswith(("_proj", "lm_head")):
            tensors["inputs"] = torch.tensor(weight.shape[1])
            if input_squares:
                tensors["input_scales"] = balance(weight, input_squares[name])
            tensors["weight"], tensors["scales"] = quantize(weight, tensors.get("input_scales"))
        # Not save_file, whose files are private: a cache may be filled by one user and read by another.
        (target / f"{name}.safetensors").write_bytes(save(tensors))


class _TableFile:
    """Rows are read, not mapped: mapped pages count as the worker's memory, and dropping them slows every step."""

    def __init__(self, path: Path) -> None:
        table = np.load(path, mmap_mode="r")
        self._path, self._start, self._dtype, self._width = path, table.offset, table.dtype, table.shape[1]
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def __call__(self, tokens: Sequence[int] | Tensor) -> Tensor:
        rows = np.empty((len(tokens), self._width), self._dtype)
        first, size = rows.ctypes.data, self._width * rows.itemsize
        for row, token in enumerate(tokens):
            if token < 0 or _pread(self._descriptor, first + row * size, size, self._start + token * size) != size:
                raise IndexError(f"{self._path} has no row for a token")
        return torch.from_numpy(rows).float()


class ConvertedWeights(ModelWeights):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, name: str) -> bool:
        return any((self.folder / f"{name}.{suffix}").exists() for suffix in ("safetensors", "npy"))

    def module_bytes(self) -> int:
        """Without the embeddings, which are never loaded."""
        return sum(path.stat().st_size for path in self.folder.glob("*.safetensors"))

    def embedding(self, name: str = "embed_tokens") -> Embedding:
        """A step reads only a few rows, so the table stays in its file, unquantized."""
        return _TableFile(self.folder / f"{name}.npy")

    def head_rows(self) -> Embedding:
        return self.embedding("lm_head" if (self.folder / "lm_head.npy").exists() else "embed_tokens")

    def module(self, name: str) -> dict[str, Tensor]:
        # Copied, so that the file's pages do not stay mapped beside the packed weights.
        with safe_open(self.folder / f"{name}.safetensors", "pt") as file:
            return {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 - not a dict

    def optional(self, name: str) -> Tensor | None:
        """The weight of a module that only some models have."""
        return self.module(name)["weight"] if self.has(name) else None
