"""The structures of linear.h and attention.h. They only point to tensors, which the caller keeps alive."""

import ctypes
from array import array
from ctypes import c_float, c_int, c_void_p
from itertools import accumulate
from typing import Self

from torch import Tensor

from wordgate.engine.backends import torch_ops


def address(tensor: Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()


class Layer(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("weights", "scales", "bias", "signs", "input_scales")),
        *((name, c_int) for name in ("inputs", "outputs")),
    )


class Norm(ctypes.Structure):
    _fields_ = (("weight", c_void_p), ("bias", c_void_p), ("epsilon", c_float))

    @classmethod
    def of(cls, norm: torch_ops.Norm) -> Self:
        return cls(address(norm.weight), address(norm.bias), norm.epsilon)


class Subset(ctypes.Structure):
    _fields_ = (("layer", Layer), ("tokens", c_void_p))


class Metadata(ctypes.Structure):
    """Unlike the others, it holds what it points to."""

    _fields_ = (
        *((name, c_void_p) for name in ("slots", "key_starts", "row_groups", "row_positions")),
        ("rows", c_int),
    )

    def __init__(self, metadata: torch_ops.AttentionMetadata) -> None:
        slots, row_groups = array("i"), []
        for index, (group, rows) in enumerate(zip(metadata.groups, metadata.row_counts, strict=True)):
            slots.extend(group)  # one copy if the group is such an array too
            row_groups += [index] * rows
        key_starts = list(accumulate(map(len, metadata.groups), initial=0))
        self._arrays = [slots, *(array("i", numbers) for numbers in (key_starts, row_groups, metadata.positions))]
        super().__init__(*(numbers.buffer_info()[0] for numbers in self._arrays), len(row_groups))
