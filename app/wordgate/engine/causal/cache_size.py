"""How large the batched engine's KV cache is. Importing this does not import torch."""

from wordgate.core.errors import ModelError
from wordgate.core.settings import Settings
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.paging import BLOCK_TOKENS, blocks_for
from wordgate.engine.spec import GeneratorSpec

# Prompt tokens in a step. On a CPU, more is no faster and only makes running streams wait longer.
PREFILL_TOKENS = {"cpu": 64, "cuda": 2048}
# The cache's default size, if memory allows.
CPU_CACHED_TOKENS, GPU_TOKENS_PER_STREAM = 10_240, 4096
SHARE_OF_SPARE_MEMORY = {"cpu": 0.5, "cuda": 0.9}
# What the check in reference.py writes to, so a model has these even if its scheduler is given fewer.
LEAST_BLOCKS = 6
# A short prompt and the room that the scheduler reserves for its answer.
SHORT_STREAM_TOKENS = 384

# CUDA's context, which a process has paid for by the time that it asks what is free.
CUDA_CONTEXT_BYTES = 500_000_000
# cuBLAS's workspace, kernels that load on first use, and attention's scratch space.
WORKSPACE_BYTES = 500_000_000
# Sampling holds several copies of the logits, some in doubles, and sorts them with 64-bit indices.
BYTES_PER_LOGIT = 64


def step_bytes(spec: GeneratorSpec, max_streams: int, value_bytes: int) -> int:
    """A generous estimate of what the largest step takes on a GPU, besides the weights and the cache."""
    assert spec.shape
    # About the widths of all a layer's products together. Doubled, for the temporaries between them.
    row_values = 2 * spec.parameters // (spec.shape.layers * spec.shape.heads * spec.shape.head_size)
    activations = (PREFILL_TOKENS["cuda"] + max_streams) * row_values * value_bytes
    # A prompt's later pieces attend to a copy of one layer's keys and values.
    prefix = spec.context * spec.token_values // spec.shape.layers * value_bytes
    return WORKSPACE_BYTES + activations + prefix + max_streams * spec.vocabulary * BYTES_PER_LOGIT


def count_blocks(spec: GeneratorSpec, settings: Settings, device: str, value_bytes: int, free_bytes: int) -> int:
    """`free_bytes` is what the weights leave. Raises ModelError."""
    block_bytes = BLOCK_TOKENS * spec.token_values * value_bytes
    tokens, spare, takers = CPU_CACHED_TOKENS, free_bytes, "the weights"
    if device == "cuda":
        tokens = max(spec.context, settings.max_streams * min(spec.context, GPU_TOKENS_PER_STREAM))
        spare -= step_bytes(spec, settings.max_streams, value_bytes)
        takers = f"the weights and a step of {settings.max_streams} streams (WORDGATE_MAX_STREAMS)"
    default = min(blocks_for(tokens) * block_bytes, int(spare * SHARE_OF_SPARE_MEMORY[device]))
    budget = settings.kv_cache_mb * 1_000_000 if settings.kv_cache_mb else default
    if not block_bytes <= budget <= spare:
        # The pipeline may yet fit, but is no answer to a size that the user chose.
        raise (ModelError if settings.kv_cache_mb else EngineError)(
            f"The KV cache must have from {block_bytes / 1e6:.1f} MB to the {max(spare, 0) / 1e6:.0f} MB that "
            f"{takers} leave free. Change WORDGATE_KV_CACHE_MB, or set WORDGATE_GENERATE_MODEL to a smaller model."
        )
    return budget // block_bytes


def cache_notes(spec: GeneratorSpec, settings: Settings, device: str, blocks: int) -> list[str]:
    """What a cache of that size limits."""
    notes, tokens = [], blocks * BLOCK_TOKENS
    if tokens < spec.context:
        notes.append(f"The KV cache limits the context to {tokens} tokens. WORDGATE_KV_CACHE_MB raises it.")
    streams = max(1, tokens // min(spec.context, SHORT_STREAM_TOKENS))
    if device == "cuda" and streams < settings.max_streams:
        notes.append(
            f"The KV cache holds {tokens} tokens, so about {streams} short requests run at once, "
            f"not the {settings.max_streams} of WORDGATE_MAX_STREAMS."
        )
    return notes
