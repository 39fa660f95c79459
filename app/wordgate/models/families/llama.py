"""Llama 2, Llama 3 and SmolLM2. The other generators' families say how they differ from it."""

from collections.abc import Mapping
from typing import Any, Literal

from wordgate.engine.spec import DecoderShape, LayerAttention, Origin
from wordgate.models.families.base import CausalFamily, each_layer

# Their frequencies do not change within the model's context.
FIXED_ROPE_TYPES = ("default", "linear", "llama3", "yarn", "dynamic")
LAYER = {
    "self_attn.norm": Origin(["input_layernorm"]),
    "self_attn.qkv_proj": Origin(["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"]),
    "self_attn.o_proj": Origin(["self_attn.o_proj"]),
    "mlp.norm": Origin(["post_attention_layernorm"]),
    "mlp.gate_up_proj": Origin(["mlp.gate_proj", "mlp.up_proj"]),
    "mlp.down_proj": Origin(["mlp.down_proj"]),
}


class Llama(CausalFamily):
    """Biases and tied embeddings need no word from a family: the checkpoint's layout shows them."""

    title = "Llama"
    layer: Mapping[str, Origin] = LAYER
    qk_norm: Literal["before_rope", "after_rope"] | None = None

    def shape(self, config: Any, model: Any) -> DecoderShape | None:
        if not self.is_supported(config):
            return None
        # Made again, since the model's own holds no numbers.
        rotary = type(model.model.rotary_emb)(config)
        layers = [self.attention(config, rotary, index) for index in range(config.num_hidden_layers)]
        self_attn = model.model.layers[0].self_attn
        has_partial_rope = any(2 * len(layer.frequencies) != self_attn.head_dim for layer in layers)
        has_empty_window = any(layer.window is not None and layer.window < 1 for layer in layers)
        if has_partial_rope or has_empty_window or config.num_attention_heads % config.num_key_value_heads:
            return None
        return DecoderShape(
            heads=config.num_attention_heads,
            kv_heads=config.num_key_value_heads,
            head_size=self_attn.head_dim,
            norm_epsilon=config.rms_norm_eps,
            attention=layers,
            qk_norm=self.qk_norm,
            **self.differences(config),
        )

    def is_supported(self, config: Any) -> bool:
        """Whether the engine has the maths that the config asks for."""
        return is_plain(config) and config.hidden_act == "silu" and has_fixed_rope(config.rope_parameters)

    def attention(self, config: Any, rotary: Any, index: int) -> LayerAttention:
        frequencies = tuple(rotary.inv_freq.tolist())
        return LayerAttention(frequencies, float(rotary.attention_scaling), self.window(config, index))

    def window(self, config: Any, index: int) -> int | None:
        return None

    def differences(self, config: Any) -> dict[str, Any]:
        """Any more fields of DecoderShape."""
        return {}

    def origins(self, config: Any) -> dict[str, Origin]:
        return {
            "embed_tokens": Origin(["model.embed_tokens"]),
            "lm_head": Origin(["lm_head"]),
            "decoder.norm": Origin(["model.norm"]),
            **each_layer("decoder", "model.layers", config.num_hidden_layers, self.layer),
        }


def is_plain(config: Any) -> bool:
    """Whether it leaves alone the options that transformers reads in any architecture's config."""
    is_quantized = getattr(config, "quantization_config", None) is not None
    return getattr(config, "is_causal", True) and not is_quantized and not config.is_heterogeneous


def has_fixed_rope(parameters: Mapping[str, Any]) -> bool:
    return parameters["rope_type"] in FIXED_ROPE_TYPES


def window_by_layer_type(config: Any, index: int) -> int | None:
    return config.sliding_window if config.layer_types[index] == "sliding_attention" else None
