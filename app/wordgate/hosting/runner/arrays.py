"""Tensors as numpy arrays, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from wordgate.hosting.runner.messages import Tensor, join_elements, split_elements
from wordgate.hosting.runner.shared_memory import allocate, in_place

DTYPES: dict[str, Any] = {
    "BOOL": np.bool_,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "UINT32": np.uint32,
    "UINT64": np.uint64,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT64": np.int64,
    "FP16": np.float16,
    "FP32": np.float32,
    "FP64": np.float64,
    "BYTES": np.object_,
}
_DATATYPES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def wire_type(config_type: str) -> str:
    return "BYTES" if config_type == "TYPE_STRING" else config_type[len("TYPE_") :]


def config_type(datatype: str) -> str:
    return "TYPE_STRING" if datatype == "BYTES" else f"TYPE_{datatype}"


def to_array(tensor: Tensor) -> np.ndarray[Any, Any]:
    """Numbers are not copied, and so are read-only. Bytes are objects, since numpy's own strings lose a final NUL."""
    if tensor.datatype == "BYTES":
        return np.array(split_elements(tensor.data), object).reshape(tensor.shape)
    array = np.frombuffer(in_place(tensor.data), DTYPES[tensor.datatype]).reshape(tensor.shape)
    # In a body, a tensor starts wherever the one before it ends.
    return array if array.flags.aligned else array.copy()


def to_tensor(array: np.ndarray[Any, Any]) -> Tensor:
    if array.dtype.kind in "OSUT":
        elements = (each if isinstance(each, (bytes, bytearray)) else str(each).encode() for each in array.flat)
        return Tensor("BYTES", array.shape, join_elements(map(bytes, elements)))
    dtype = array.dtype.newbyteorder("=")
    if dtype not in _DATATYPES:
        raise TypeError(f"an array of {array.dtype} cannot be sent as a tensor")
    return Tensor(_DATATYPES[dtype], array.shape, array.astype(dtype, copy=False).tobytes())


def to_shared_tensor(array: np.ndarray[Any, Any]) -> Tensor:
    """For a tensor that is about to be sent: many numbers are copied straight to shared memory."""
    if array.dtype.kind not in "biuf" or array.dtype not in _DATATYPES or not (allocated := allocate(array.nbytes)):
        return to_tensor(array)
    shared, memory = allocated
    np.frombuffer(memory, array.dtype).reshape(array.shape)[...] = array
    return Tensor(_DATATYPES[array.dtype], array.shape, shared)
