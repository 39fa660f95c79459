"""The structures of the C headers that several kernels take."""

import ctypes
from array import array
from collections.abc import Sequence
from ctypes import c_float, c_int, c_int64, c_void_p
from itertools import accumulate, chain, repeat
from typing import Any, Self

import numpy as np

from wordgate.engine.backends.packing import LEVELS, SIGNS, WEIGHT_OFFSET, Packed
from wordgate.engine.paging import RowLayout
from wordgate.engine.table_file import TableFile

_LEVEL_TABLES = {bits: np.tile(each[-16:].view(np.uint8) ^ np.uint8(WEIGHT_OFFSET), 4) for bits, each in LEVELS.items()}


def address(target: object) -> int | None:
    if isinstance(target, array):
        return target.buffer_info()[0]
    if isinstance(target, np.ndarray):
        return target.ctypes.data
    if isinstance(target, ctypes.Structure | ctypes.Array):
        return ctypes.addressof(target)
    if target is not None:
        raise TypeError(f"a kernel cannot take a {type(target).__name__}")
    return None


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Structure(ctypes.Structure):
    """A pointer's field takes the array or structure itself, and keeps it alive."""

    def __init__(self, *values: object) -> None:
        self.held = values
        pairs = zip(self._fields_, values, strict=False)
        super().__init__(*[address(value) if field[1] is c_void_p else value for field, value in pairs])

    @classmethod
    def array_of(cls, items: Sequence[Self]) -> "ctypes.Array[Self]":
        made = (cls * len(items))(*items)
        made.held = items  # type: ignore[attr-defined]
        return made


class Layer(Structure):
    _fields_ = fields(c_void_p, "weights scales bias signs input_scales levels") + fields(c_int, "inputs outputs bits")

    @classmethod
    def of(cls, packed: Packed) -> Self:
        bias = np.zeros(len(packed.scales), np.float32) if packed.bias is None else packed.bias
        arrays = packed.weight, packed.scales, bias, SIGNS, packed.input_scales, _LEVEL_TABLES.get(packed.bits)
        return cls(*arrays, packed.inputs, packed.outputs, packed.bits)


class Norm(Structure):
    _fields_ = fields(c_void_p, "weight bias") + fields(c_float, "epsilon")

    @classmethod
    def of(cls, module: dict[str, np.ndarray], epsilon: float) -> Self:
        return cls(module["weight"], module.get("bias"), epsilon)


class Table(Structure):
    _fields_ = fields(c_int64, "start") + fields(c_int, "descriptor rows width")

    @classmethod
    def of(cls, file: TableFile) -> Self:
        return cls(file.start, file.descriptor, file.rows, file.width, file)  # the last only keeps it open


class Screen(Structure):
    _fields_ = (("layer", Layer), ("rows", Table), ("center", c_void_p))


class Subset(Structure):
    _fields_ = (("layer", Layer), ("tokens", c_void_p))


class Metadata(Structure):
    """Which slots each row reads. A group is a run of rows that read the same."""

    _fields_ = fields(c_void_p, "slots key_starts row_groups row_positions") + fields(c_int, "rows")

    @classmethod
    def of(cls, groups: Sequence[Sequence[int]], row_counts: Sequence[int] | None, positions: Sequence[int]) -> Self:
        """Without `row_counts`, each group has one row."""
        slots = array("i")
        for group in groups:
            slots.extend(group)  # one copy if the group is such an array too
        numbers = range(len(groups))
        row_groups = list(numbers if row_counts is None else chain.from_iterable(map(repeat, numbers, row_counts)))
        key_starts = list(accumulate(map(len, groups), initial=0))
        return cls(slots, array("i", key_starts), array("i", row_groups), array("i", positions), len(positions))


class Cache(Structure):
    _fields_ = (
        fields(c_void_p, "kv_cache query_norm key_norm")
        + fields(c_int, "heads kv_heads head_size norm_after_rope")
        + fields(c_float, "norm_epsilon scale")
    )


class Step(Structure):
    _fields_ = fields(c_void_p, "blocks row_sequences row_positions cos sin") + fields(c_int, "rows max_blocks window")

    @classmethod
    def of(cls, layout: RowLayout, frequencies: np.ndarray, rope_scale: float, window: int | None) -> Self:
        angles = layout.row_positions[:, None].astype(np.float32) * frequencies
        tables = np.cos(angles) * np.float32(rope_scale), np.sin(angles) * np.float32(rope_scale)
        rows = layout.blocks, layout.row_sequences, layout.row_positions
        return cls(*rows, *tables, len(angles), layout.blocks.shape[1], window or 0)
