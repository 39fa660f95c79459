"""Llama 2, Llama 3 and SmolLM2."""

from typing import Any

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
    title = "Llama"

    def shape(self, config: Any, model: Any) -> DecoderShape | None:
        if config.hidden_act != "silu" or hasattr(config, "quantization_config"):
            return None
        if config.rope_parameters["rope_type"] not in FIXED_ROPE_TYPES:
            return None
        # Made again, since the model's own holds no numbers.
        rotary = type(model.model.rotary_emb)(config)
        head_size = model.model.layers[0].self_attn.head_dim
        if 2 * len(rotary.inv_freq) != head_size:  # partial RoPE
            return None
        return DecoderShape(
            heads=config.num_attention_heads,
            kv_heads=config.num_key_value_heads,
            head_size=head_size,
            norm_epsilon=config.rms_norm_eps,
            attention=[LayerAttention(tuple(rotary.inv_freq.tolist()), float(rotary.attention_scaling))]
            * config.num_hidden_layers,
        )

    def origins(self, config: Any) -> dict[str, Origin]:
        return {
            "embed_tokens": Origin(["model.embed_tokens"]),
            "lm_head": Origin(["lm_head"]),
            "decoder.norm": Origin(["model.norm"]),
            **each_layer("decoder", "model.layers", config.num_hidden_layers, LAYER),
        }
