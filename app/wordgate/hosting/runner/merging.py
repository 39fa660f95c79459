"""Backends whose model takes a batch as whole arrays: requests are joined along the first dimension, then split."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from wordgate.hosting.runner.arrays import to_array, to_shared_tensor
from wordgate.hosting.runner.backend import Backend, Refusal, Stopwatch
from wordgate.hosting.runner.messages import Request, Response


class MergingBackend(Backend):
    def start(self, config: dict[str, Any]) -> None:
        self._has_rows = config["max_batch_size"] > 0

    @abstractmethod
    def infer(self, inputs: dict[str, Any], outputs: list[str]) -> dict[str, Any]: ...

    def run(self, requests: dict[int, Request], watch: Stopwatch) -> dict[int, Any]:
        batch = list(requests.values())
        inputs = {name: _join([to_array(each.inputs[name]) for each in batch]) for name in batch[0].inputs}
        with watch.computing():
            outputs = self.infer(inputs, sorted({name for each in batch for name in each.outputs}))
        if self._has_rows and inputs:
            _require_rows(outputs, len(next(iter(inputs.values()))))
        parts = {name: [array] if len(batch) == 1 else _split(name, array, batch) for name, array in outputs.items()}
        return {
            number: Response({name: to_shared_tensor(parts[name][i]) for name in request.outputs})
            for i, (number, request) in enumerate(requests.items())
        }


def _join(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _require_rows(outputs: dict[str, Any], rows: int) -> None:
    """Triton also cuts off any rows that are over. Here the requests are run apart, and each gets all of its own."""
    for name, array in outputs.items():
        if array.ndim and len(array) < rows:
            expected = f"expected batch size of at least {rows} in model output, got {len(array)}"
            raise Refusal(f"failed to split the output tensor '{name}' in responses: {expected}", "UnsupportedError")


def _split(name: str, array: Any, batch: list[Request]) -> list[Any]:
    ends = np.cumsum([next(iter(request.inputs.values())).shape[0] for request in batch])
    if array.shape[:1] != (ends[-1],):
        raise Refusal(f"output '{name}' has shape {list(array.shape)} for a batch of {ends[-1]}")
    return list(np.split(array, ends[:-1]))


def as_text(array: Any) -> Any:
    """Frameworks take strings where the wire has bytes."""
    if array.dtype != object:
        return array
    return np.array([element.decode() for element in array.flat], object).reshape(array.shape)
