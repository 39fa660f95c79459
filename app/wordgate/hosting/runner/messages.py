"""What passes between the repository's processes. Only plain values cross: no arrays."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wordgate.hosting.runner.shared_memory import Data

_ELEMENT_LENGTH = struct.Struct("<I")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Tensor(NamedTuple):
    datatype: str  # as on the wire: FP32, BYTES
    shape: tuple[int, ...]
    data: Data


@dataclass
class Request:
    inputs: dict[str, Tensor]
    outputs: list[str] = field(default_factory=list)  # none stands for all
    id: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    caller: str = ""


@dataclass
class Response:
    """A stream may end with a final response that has no outputs."""

    outputs: dict[str, Tensor]
    parameters: dict[str, Any] = field(default_factory=dict)
    final: bool = True


@dataclass
class HttpRequest:
    """A KServe request over HTTP, not yet decoded."""

    body: Data
    encoding: str
    header_length: str
    accepts: str  # an encoding for the answer, if any
    caller: str


@dataclass
class Prediction:
    """A TorchServe request."""

    parts: list[tuple[str, str, bytes]]  # name, content type and value
    headers: dict[str, str]
    id: str


@dataclass
class HttpResponse:
    """An HTTP response, or one piece of it."""

    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    status: int = 200
    final: bool = True
    tensors: tuple[Data, ...] = ()  # the rest of the body, where some of it is in shared memory

    def parts(self) -> list[bytes]:
        """The whole body."""
        return [self.body, *map(bytes, self.tensors)]


@dataclass
class Failure:
    message: str
    kind: str = "ModelError"  # a class in wordgate.core.errors
    code: str | None = None
    status: int | None = None  # where a handler chose its own
    field: str | None = None
    retry_after_s: int | None = None
    final = True


@dataclass
class Placement:
    """Which model a runner is to load, and where."""

    backend: str
    model: str
    version: str
    folder: str
    instance: str
    threads: int
    kind: str = "CPU"
    gpu: int | None = None
    may_use_cpu: bool = False  # if the framework turns out to lack CUDA


class Sample(NamedTuple):
    """A value for a metric that a model declared."""

    name: str
    kind: str  # counter, gauge or histogram
    description: str
    labels: tuple[tuple[str, str], ...]
    value: float
    buckets: tuple[float, ...] = ()


def keep_freed_memory() -> None:
    """glibc hands a tensor's memory back at once, and faulting it in again costs more than copying the tensor."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def join_elements(elements: Iterable[bytes]) -> bytes:
    return b"".join(_ELEMENT_LENGTH.pack(len(element)) + element for element in elements)


def split_elements(joined: Data) -> list[bytes]:
    """Raises ValueError if a length overruns the data."""
    data, elements, end = bytes(joined), [], 0
    while end < len(data):
        start = end + _ELEMENT_LENGTH.size
        end = start + int.from_bytes(data[end:start], "little")
        if end > len(data):
            raise ValueError("a BYTES element is longer than the data that follows it")
        elements.append(data[start:end])
    return elements
