"""TorchScript models, with tensors named as Triton's PyTorch backend has them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import torch

from wordgate.repository.runner.backend import Refusal
from wordgate.repository.runner.merging import MergingBackend, as_text


class TorchScriptBackend(MergingBackend):
    def start(self, config: dict[str, Any]) -> None:
        parameters = {name: value["string_value"].lower() for name, value in config["parameters"].items()}
        torch.set_num_threads(int(parameters.get("INTRA_OP_THREAD_COUNT", self.placement.threads)))
        self._device = f"cuda:{self.placement.gpu}" if self.use_gpu(torch.cuda.is_available(), "torch") else "cpu"
        self._optimized = parameters.get("DISABLE_OPTIMIZED_EXECUTION") != "true"
        self._model = torch.jit.load(str(self.model_file(config)), map_location=self._device).eval()
        arguments = self._model.forward.schema.arguments[1:]
        names = [each["name"] for each in config["input"]]
        self._takes_dict = len(arguments) == 1 and arguments[0].type.kind() == "DictType"
        self._arguments = dict(zip(names, names))
        if not self._takes_dict and not set(names) <= {each.name for each in arguments}:
            positions = _positions(names)
            if max(positions.values()) >= len(arguments):
                raise Refusal(f"forward() takes {[each.name for each in arguments]}, and the config has {names}")
            self._arguments = {name: arguments[position].name for name, position in positions.items()}
        self._outputs = _positions([each["name"] for each in config["output"]])

    def infer(self, inputs: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
        values = {self._arguments[name]: self._to_torch(array) for name, array in inputs.items()}
        with torch.no_grad(), torch.jit.optimized_execution(self._optimized):  # type: ignore[attr-defined]
            result = self._model(values) if self._takes_dict else self._model(**values)
        if isinstance(result, dict):
            return {name: _to_numpy(result[name]) for name in outputs}
        is_several = isinstance(result, (tuple, list)) and result and not isinstance(result[0], str)
        results = result if is_several else [result]
        if missing := [name for name in outputs if self._outputs[name] >= len(results)]:
            raise Refusal(f"the model returns {len(results)} values, which leaves none for {', '.join(missing)}")
        return {name: _to_numpy(results[self._outputs[name]]) for name in outputs}

    def _to_torch(self, array: Any) -> Any:
        return list(as_text(array).flat) if array.dtype == object else torch.tensor(array, device=self._device)


def _positions(names: list[str]) -> dict[str, int]:
    """By the index in `name__index` if every name has one, and otherwise in the config's order."""
    found = [re.search(r"__(\d+)$", name) for name in names]
    return {name: int(index[1]) if index and all(found) else i for i, (name, index) in enumerate(zip(names, found))}


def _to_numpy(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return np.atleast_1d(value.detach().cpu().numpy())
    return np.atleast_1d(np.array(value, object if not value or isinstance(value, (str, list)) else None))
