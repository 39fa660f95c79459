"""The dense Hunyuan models and the Hy-MT translators, which normalize each head's query and key after RoPE.

Their configs call RoPE `dynamic`, but its `alpha` only stretches the base, once.
"""

from wordgate.engine.spec import Origin
from wordgate.models.families.llama import LAYER, Llama


class Hunyuan(Llama):
    title = "Hunyuan"
    qk_norm = "after_rope"
    layer = LAYER | {
        "self_attn.q_norm": Origin(["self_attn.query_layernorm"]),
        "self_attn.k_norm": Origin(["self_attn.key_layernorm"]),
    }
