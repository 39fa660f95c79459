"""Gemma 3's text models. Most layers have a window and a RoPE of their own, and each branch has a norm at both ends."""

from typing import Any

from wordgate.engine.spec import LayerAttention, Origin
from wordgate.models.families.llama import LAYER, Llama, has_fixed_rope, is_plain, window_by_layer_type


def _norm(module: str) -> Origin:
    return Origin([module], offset=1.0)


class Gemma3(Llama):
    title = "Gemma 3"
    half_precision = "bf16"  # its residual stream passes fp16's largest number
    qk_norm = "before_rope"
    layer = LAYER | {
        "self_attn.norm": _norm("input_layernorm"),
        "self_attn.q_norm": _norm("self_attn.q_norm"),
        "self_attn.k_norm": _norm("self_attn.k_norm"),
        "self_attn.output_norm": _norm("post_attention_layernorm"),
        "mlp.norm": _norm("pre_feedforward_layernorm"),
        "mlp.output_norm": _norm("post_feedforward_layernorm"),
    }

    def is_supported(self, config: Any) -> bool:
        return (
            is_plain(config)
            and config.hidden_activation == "gelu_pytorch_tanh"
            and config.attn_logit_softcapping is None
            and config.final_logit_softcapping is None
            and not config.use_bidirectional_attention
            and all(has_fixed_rope(config.rope_parameters[kind]) for kind in config.layer_types)
        )

    def attention(self, config: Any, rotary: Any, index: int) -> LayerAttention:
        kind = config.layer_types[index]
        frequencies, scale = getattr(rotary, f"{kind}_inv_freq"), getattr(rotary, f"{kind}_attention_scaling")
        return LayerAttention(tuple(frequencies.tolist()), float(scale), window_by_layer_type(config, index))

    def differences(self, config: Any) -> dict[str, Any]:
        return {
            "attention_scale": config.query_pre_attn_scalar**-0.5,
            "activation": config.hidden_activation,
            "output_norms": True,
            "embedding_scale": config.hidden_size**0.5,
        }

    def origins(self, config: Any) -> dict[str, Origin]:
        return super().origins(config) | {"decoder.norm": _norm("model.norm")}
