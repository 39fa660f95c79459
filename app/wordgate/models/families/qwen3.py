"""The dense Qwen3 models, which normalize each head's query and key before RoPE."""

from wordgate.engine.spec import Origin
from wordgate.models.families.llama import LAYER
from wordgate.models.families.qwen2 import Qwen2


class Qwen3(Qwen2):
    title = "Qwen3"
    qk_norm = "before_rope"
    layer = LAYER | {
        "self_attn.q_norm": Origin(["self_attn.q_norm"]),
        "self_attn.k_norm": Origin(["self_attn.k_norm"]),
    }
