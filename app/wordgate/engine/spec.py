"""What the engine is told about a model. Importing this does not import torch."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from wordgate.core.settings import INTEGER_PRECISIONS

# Raise this whenever a converted folder would come out differently; old folders are then rebuilt.
FORMAT_VERSION = 9
SPEC_FILE = "spec.json"
LAYOUT_FILE = "layout.json"
BYTES_PER_VALUE = {"int8": 1, "fp16": 2, "bf16": 2, "fp32": 4}
# A checkpoint's weights are in the first of these that it has.
CHECKPOINT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def weight_bytes(parameters: int, precision: str) -> int:
    return parameters * (INTEGER_PRECISIONS.get(precision) or 8 * BYTES_PER_VALUE[precision]) // 8


@dataclass(frozen=True)
class ModelSpec:
    """An encoder-decoder."""

    family: str
    parameters: int
    token_values: int  # how many numbers the KV cache holds for a token
    encoder_layers: int
    decoder_layers: int
    encoder_heads: int
    decoder_heads: int
    activation: str
    gated: bool
    norm_epsilon: float
    embedding_scale: float
    max_positions: int
    start_token: int
    end_token: int
    pad_token: int
    length_penalty: float
    early_stopping: bool | str
    post_norm: bool = False  # each branch's norm comes after the residual sum
    recurrent_decoder: bool = False  # an SSRU takes the place of the decoder's self-attention
    zero_start: bool = False  # the start token's embedding is zero, though it has a position
    positions_skip_pad: bool = True  # the padding token has no position
    banned_tokens: list[int] = field(default_factory=list)  # never generated
    renormalize_logits: bool = False  # the other tokens share the probability of those that are banned
    default_beams: int = 2
    licence: str | None = None  # as the hub or SPDX spells it; None if unknown

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / SPEC_FILE).read_text()))


@dataclass(frozen=True)
class LayerAttention:
    """What may differ from one layer's attention to the next."""

    frequencies: tuple[float, ...]  # of RoPE, with any scaling applied
    rope_scale: float
    window: int | None = None  # how many keys a query sees, its own among them


@dataclass(frozen=True)
class DecoderShape:
    """A decoder with RMS norms, RoPE, grouped-query attention and a gated MLP. The defaults are Llama's."""

    heads: int
    kv_heads: int
    head_size: int
    norm_epsilon: float
    attention: list[LayerAttention]  # for each layer
    attention_scale: float | None = None  # None is 1 / sqrt(head_size)
    qk_norm: Literal["before_rope", "after_rope"] | None = None
    activation: str = "silu"
    output_norms: bool = False  # each branch's output is normalized too, before the residual sum
    embedding_scale: float = 1.0

    @property
    def layers(self) -> int:
        return len(self.attention)

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        layers = [LayerAttention(**each | {"frequencies": tuple(each["frequencies"])}) for each in fields["attention"]]
        return replace(cls(**fields), attention=layers)


@dataclass(frozen=True)
class GeneratorSpec:
    family: str
    parameters: int
    vocabulary: int
    context: int
    end_tokens: list[int]
    defaults: dict[str, Any]  # the checkpoint's sampling options
    unapplied: list[str]  # its other options that would change an answer
    shape: DecoderShape | None  # None if the batched engine cannot run the model
    half_precision: str = "fp16"  # or bf16, for a model whose values overflow fp16

    @property
    def token_values(self) -> int:
        """How many numbers the batched engine's KV cache holds for a token."""
        assert self.shape
        return self.shape.layers * 2 * self.shape.kv_heads * self.shape.head_size

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / SPEC_FILE).read_text())
        shape = fields.pop("shape")
        return cls(**fields, shape=DecoderShape.of(shape) if shape else None)


@dataclass(frozen=True)
class Origin:
    """The checkpoint's modules that make one of ours. Those that read the same input are stacked into one product."""

    modules: list[str]
    first_scale: float = 1.0  # folded into the first module, as attention's scale is into the queries
    offset: float = 0.0  # added to the weight, since Gemma's norms store their difference from 1


@dataclass(frozen=True)
class CheckpointLayout:
    """Where a checkpoint keeps each module that weights.py names."""

    origins: dict[str, Origin]
    shapes: dict[str, list[int]]  # of the checkpoint's tensors, by its names for them
    tied: bool  # whether `embed_tokens` and `lm_head` may be stored as one

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / LAYOUT_FILE).read_text())
        origins = {name: Origin(**origin) for name, origin in fields.pop("origins").items()}
        return cls(origins, **fields)
