"""Qwen1.5, Qwen2 and Qwen2.5: biases on queries, keys and values, and an optional window in the upper layers."""

from typing import Any

from wordgate.models.families.llama import Llama, window_by_layer_type


class Qwen2(Llama):
    title = "Qwen2"

    def window(self, config: Any, index: int) -> int | None:
        return window_by_layer_type(config, index)
