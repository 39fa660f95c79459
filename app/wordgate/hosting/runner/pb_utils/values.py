"""Tensors and errors."""

from __future__ import annotations

from typing import Any

import numpy as np

from wordgate.hosting.runner import arrays, messages
from wordgate.hosting.runner.messages import Failure, split_elements
from wordgate.hosting.runner.pb_utils.configs import numpy_to_triton_type
from wordgate.hosting.runner.pb_utils.text import Text, to_message, to_text

TRITONSERVER_RESPONSE_COMPLETE_FINAL = 1
TRITONSERVER_REQUEST_RELEASE_ALL, TRITONSERVER_REQUEST_RELEASE_RESCHEDULE = 1, 2
TRITONSERVER_MEMORY_CPU, TRITONSERVER_MEMORY_GPU = 0, 1


class TritonModelException(Exception):
    def message(self) -> str:
        return str(self)


class TritonError(Exception):
    UNKNOWN, INTERNAL, NOT_FOUND, INVALID_ARG, UNAVAILABLE, UNSUPPORTED, ALREADY_EXISTS, CANCELLED = range(8)

    def __init__(self, message: Text, code: int = INTERNAL) -> None:
        super().__init__(to_message(message))
        self._code = code

    def message(self) -> str:
        return str(self)

    def code(self) -> int:
        return self._code


_KINDS = {
    TritonError.NOT_FOUND: "NotServedError",
    TritonError.INVALID_ARG: "BadInputError",
    TritonError.UNAVAILABLE: "UnavailableError",
    TritonError.UNSUPPORTED: "UnsupportedError",
}


def to_failure(error: object) -> Failure:
    return Failure(str(error), _KINDS.get(error.code() if isinstance(error, TritonError) else -1, "ModelError"))


def to_error(failure: Failure) -> TritonError:
    codes = {kind: code for code, kind in _KINDS.items()}
    return TritonError(failure.message, codes.get(failure.kind, TritonError.INTERNAL))


class Tensor:
    def __init__(self, name: Text, array: Any) -> None:
        name = to_text(name)
        if not isinstance(array, (np.ndarray, np.generic)):
            raise TritonModelException(f"Tensor '{name}' needs a numpy array, and not a {type(array).__name__}.")
        self._name, self._array = name, np.asarray(array)

    def name(self) -> str:
        return self._name

    def as_numpy(self) -> Any:
        if not self._array.flags.writeable:
            self._array = self._array.copy()
        return self._array

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def triton_dtype(self) -> int:
        return numpy_to_triton_type(self._array.dtype)

    def is_cpu(self) -> bool:
        return True

    def to_dlpack(self) -> Any:
        return self.__dlpack__()

    def __dlpack__(self, **options: Any) -> Any:
        return self.as_numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    @staticmethod
    def from_dlpack(name: Text, source: Any) -> Tensor:
        if hasattr(source, "__dlpack__") and source.__dlpack_device__()[0] == 1:  # the CPU
            return Tensor(name, np.from_dlpack(source))
        from torch.utils.dlpack import from_dlpack  # numpy takes neither a bare capsule nor a GPU's memory

        return Tensor(name, from_dlpack(source).cpu().numpy())


def to_wire(tensor: Tensor) -> messages.Tensor:
    return arrays.to_shared_tensor(tensor._array)


def from_wire(tensors: dict[str, messages.Tensor]) -> list[Tensor]:
    return [Tensor(name, arrays.to_array(tensor)) for name, tensor in tensors.items()]


def serialize_byte_tensor(input_tensor: Any) -> bytes:
    return bytes(arrays.to_tensor(input_tensor).data)


def deserialize_bytes_tensor(encoded_tensor: Any) -> Any:
    return np.array(split_elements(bytes(encoded_tensor)), object)
