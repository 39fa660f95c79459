"""Mistral 7B, NeMo and Small: one window for every layer, or none.

transformers reads a config that has `layer_types` as another type, `ministral`, which is left to the pipeline.
"""

from typing import Any

from wordgate.models.families.llama import Llama

TEKKEN_TOKENS = 131_072  # the older models' sentencepiece vocabularies have about 32,000


class Mistral(Llama):
    title = "Mistral"

    def window(self, config: Any, index: int) -> int | None:
        window: int | None = config.sliding_window
        return window

    def tokenizer_options(self, config: Any) -> dict[str, Any]:
        # Some Tekken models' tokenizer.json splits words by another pattern than they were trained with.
        return {"fix_mistral_regex": config.vocab_size >= TEKKEN_TOKENS}
