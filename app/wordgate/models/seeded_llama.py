"""A Llama of a real size with seeded weights, made straight on its device."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor

from wordgate.engine.causal.device import ResidentWeights
from wordgate.engine.causal.reference import empty_model
from wordgate.engine.spec import CheckpointLayout, GeneratorSpec
from wordgate.models.families import generator_family

CONTEXT = 4096
_FIELDS = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads".split()
SIZES = {
    "7b": (32000, 4096, 11008, 32, 32, 32),  # Llama 2's
    "1b": (32000, 2048, 5632, 22, 32, 4),  # TinyLlama's
    "tiny": (512, 64, 128, 2, 4, 2),
}


@dataclass(frozen=True)
class SeededLlama:
    spec: GeneratorSpec
    layout: CheckpointLayout
    empty: Any  # transformers' model, with no weights

    def weights(self, dtype: torch.dtype, device: torch.device) -> ResidentWeights:
        seed = torch.Generator(device).manual_seed(0)

        def draw(name: str) -> Tensor:
            shapes = [self.layout.shapes[f"{module}.weight"] for module in self.layout.origins[name].modules]
            tensor = torch.empty(sum(shape[0] for shape in shapes), *shapes[0][1:], dtype=dtype, device=device)
            if tensor.ndim == 1:
                return tensor.normal_(1, 0.1, generator=seed)
            # Each product keeps its input's scale, so attention is far from even and a fault in it shows.
            return tensor.normal_(0, tensor.shape[1] ** -0.5, generator=seed)

        weights = ResidentWeights(self.layout, draw("embed_tokens"))
        weights.modules |= {name: {"weight": draw(name)} for name in weights.missing}
        return weights


def describe(size: str) -> SeededLlama:
    sizes: dict[str, Any] = dict(zip(_FIELDS, SIZES[size], strict=True))
    config = transformers.LlamaConfig(**sizes, max_position_embeddings=CONTEXT)
    model, family = empty_model(config), generator_family("llama")
    shape = family.shape(config, model)
    spec = GeneratorSpec("llama", model.num_parameters(), config.vocab_size, CONTEXT, [], {}, [], shape)
    shapes = {name: list(weight.shape) for name, weight in model.state_dict().items()}
    return SeededLlama(spec, CheckpointLayout(family.origins(config), shapes, tied=False), model)
