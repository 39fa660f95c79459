"""Check the batched engine against transformers' own model, which reads the same tensors and not a copy of them."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.engine.backends.paged_attention import Heads
from wordgate.engine.backends.torch_ops import FloatKernels
from wordgate.engine.causal.device import ResidentWeights, float_kernels
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.streams import Stream
from wordgate.engine.engine import Runner
from wordgate.engine.paging import Chunk, blocks_for
from wordgate.engine.spec import DecoderShape

# Of a row's error, as a share of the spread of its logits. docs/gpu.md has what right and wrong kernels give.
TOLERANCES = {torch.float32: 0.01, torch.float16: 0.05, torch.bfloat16: 0.2}
# Where each of two sequences has got to after each step: a prefill over three blocks, the rest of it beside a new
# prompt, then decoding across the end of a block.
STEPS = ((37, 0), (46, 14), (47, 15), (48, 16), (49, 17), (50, 18))
# Between them they take every part of sampling that needs no tokenizer, and each can only give the likeliest token.
SAMPLINGS = (
    SamplingParams(top_logprobs=2, logit_bias={0: 1e-3}),
    SamplingParams(temperature=0.7, top_k=1, top_p=0.9, repetition_penalty=1.001, presence_penalty=1e-3, seed=0),
)
# Attention alone goes further: a prefill, its second piece, and a token whose keys are in several segments.
LONG_STEPS = (0, 220, 230, 231)
WINDOW = 70  # in place of a model's own, which may be thousands of tokens


def read_config(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def empty_model(config: Any) -> Any:
    # Any other type would be made torch's default meanwhile, for every thread.
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32, trust_remote_code=False)


def share_weights(model: Any, weights: ResidentWeights) -> Any:
    """Fill an empty model with views of those weights."""
    # Buffers, such as RoPE's frequencies, are in no checkpoint. They are computed as `from_pretrained` does it, and
    # first, since that would also overwrite a module's weights.
    for module in model.modules():
        if buffers := dict(module.named_buffers(recurse=False)):
            for name, buffer in buffers.items():
                setattr(module, name, torch.zeros_like(buffer, device=weights.device))
            model._init_weights(module)
    model.load_state_dict(dict(weights.unstacked()), assign=True)
    return model.eval().requires_grad_(False)


def expected_logits(reference: Any, tokens: Sequence[int]) -> Tensor:
    """After each of the tokens. Raises ModelError if the model overflows, as it then would on either engine."""
    logits: Tensor = reference(torch.tensor([tokens], device=reference.device), use_cache=False).logits[0].float()
    if not logits.isfinite().all():
        raise ModelError(
            f"The generator overflows in {reference.dtype}, in transformers too. "
            "Set WORDGATE_PRECISION to bf16 or fp32."
        )
    return logits


def require_likeliest(expected: Tensor, tokens: Sequence[int], dtype: torch.dtype) -> None:
    """Raises EngineError unless each token is the best of its row, or as near to it as rounding explains."""
    regrets = expected.amax(1) - expected[range(len(tokens)), list(tokens)]
    # One logit's error may be several times the row's.
    if (regrets > 5 * TOLERANCES[dtype] * _spread(expected)).any():
        raise EngineError("The batched engine chose a token that transformers finds unlikely.")


def compare(
    model: Callable[[Sequence[Chunk]], Tensor],
    runner: Runner[Mapping[Stream, Chunk], Mapping[Stream, int | Exception]],
    reference: Any,
    blocks: int,
    metrics: ModelMetrics,
) -> float:
    """The largest error of a few steps, which overwrite blocks at both ends of the cache. Raises EngineError."""
    vocabulary = range(reference.config.get_text_config().vocab_size)
    sequences = [random.Random(length).choices(vocabulary, k=length) for length in STEPS[-1]]
    tables = [blocks - 1, 0, blocks - 3, 2], [1, blocks - 2]
    expected = [expected_logits(reference, tokens) for tokens in sequences]
    errors = []
    for starts, ends in zip([(0, 0), *STEPS], STEPS, strict=False):
        running = [i for i, end in enumerate(ends) if end]
        chunks = [Chunk(sequences[i][starts[i] : ends[i]], starts[i], tables[i], True) for i in running]
        wanted = torch.stack([expected[i][ends[i] - 1] for i in running])
        # Adding the same to all of a row's logits changes nothing, so only the spread of the differences counts.
        errors.append((model(chunks).float() - wanted).std(1) / _spread(wanted))
    error, tolerance = float(torch.cat(errors).max()), TOLERANCES[reference.dtype]
    if not error <= tolerance:
        raise EngineError(
            f"The batched engine's logits differ from transformers' by {error:.1%}, where {tolerance:.0%} is allowed."
        )

    streams = [
        Stream(tokens, 1, Sampler(params, tokens), lambda _: None, metrics)
        for tokens, params in zip(sequences, SAMPLINGS, strict=True)
    ]
    chosen = runner.run(dict(zip(streams, chunks, strict=True)))  # the last step again
    for stream, row in zip(streams, wanted, strict=True):
        token = chosen[stream]
        if isinstance(token, Exception):
            raise token
        require_likeliest(row[None], [token], reference.dtype)
    return error


def compare_long_attention(shape: DecoderShape, dtype: torch.dtype, device: torch.device) -> None:
    """What `compare` is too short to reach, on random rows and against plain attention in fp32. Raises EngineError."""
    heads, blocks = Heads(shape.heads, shape.kv_heads, shape.head_size), blocks_for(LONG_STEPS[-1])
    width, seed = (heads.queries + 2 * heads.keys) * heads.size, torch.Generator(device).manual_seed(0)
    rows = torch.randn(LONG_STEPS[-1], width, generator=seed, dtype=dtype, device=device)
    table = list(reversed(range(blocks)))
    chunks = [Chunk([0] * (end - start), start, table, True) for start, end in pairwise(LONG_STEPS)]
    for kind in {replace(layer, window=layer.window and WINDOW) for layer in shape.attention}:
        kinds, results = [(torch.tensor(kind.frequencies, device=device), kind)], []
        for kernels, inputs in (
            (float_kernels(dtype, device), rows),
            (FloatKernels(torch.float32, device), rows.float()),
        ):
            attend, attended = kernels.paged_attention(heads, blocks), []
            for chunk in chunks:
                (metadata,) = kernels.plan([chunk], shape, kinds).metadata
                attended.append(attend(inputs[chunk.start : chunk.end].clone(), metadata))
            results.append(torch.cat(attended).float())
        found, expected = results
        error = float(((found - expected).norm(dim=1) / expected.norm(dim=1)).max())
        if not error <= TOLERANCES[dtype]:
            reach = "in a sliding window" if kind.window else "over a long prompt"
            raise EngineError(f"The batched engine's attention {reach} is off by {error:.1%}.")


def _spread(logits: Tensor) -> Tensor:
    """Of each row. Where logits hardly differ, an error is measured in nats instead."""
    return logits.std(1).clamp(min=1)
