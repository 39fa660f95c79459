"""`wordgate check-gpu`: check and time the GPU's engine on a seeded Llama. It needs no network and no web stack."""

import random
import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers

from wordgate.core import hardware
from wordgate.core.errors import BadInputError, ModelError, first_line
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.causal import reference, token_pipeline
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.cache_size import LEAST_BLOCKS, PREFILL_TOKENS, cache_notes, count_blocks, step_bytes
from wordgate.engine.causal.device import DTYPES, build_model, find_device, float_kernels, free_gpu_bytes, has_bf16
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.scheduler import CausalScheduler
from wordgate.engine.causal.streams import Stream, Token
from wordgate.engine.engine import Engine
from wordgate.engine.paging import BLOCK_TOKENS, blocks_for
from wordgate.models import seeded_llama

STREAM_COUNTS = (1, 16, 64)
WARM_UP_TOKENS = 4
JUDGED_STREAMS = 4  # of each count
# The pipeline takes requests in turn, so more of them would only take longer at the same rate.
PIPELINE_STREAMS = 2


@dataclass(frozen=True)
class _Timing:
    tokens_per_s: float
    prompts: list[list[int]]
    answers: list[list[int]]


class _Load:
    """Greedy requests that arrive together. Every prompt is new, so the cache holds no prefix of it."""

    def __init__(self, vocabulary: int, tokens: int, metrics: ModelMetrics) -> None:
        self._vocabulary, self._tokens, self._metrics = range(vocabulary), tokens, metrics
        self._random = random.Random(0)

    def time(self, serve: Callable[[Sequence[Stream]], None], count: int) -> _Timing:
        self._run(serve, count, WARM_UP_TOKENS)
        return self._run(serve, count, self._tokens)

    def _run(self, serve: Callable[[Sequence[Stream]], None], count: int, new_tokens: int) -> _Timing:
        prompts = [self._random.choices(self._vocabulary, k=self._tokens) for _ in range(count)]
        answers: list[list[int]] = [[] for _ in prompts]
        streams = [
            Stream(prompt, new_tokens, Sampler(SamplingParams(), prompt), partial(_collect, answer), self._metrics)
            for prompt, answer in zip(prompts, answers, strict=True)
        ]
        started_s = time.perf_counter()
        serve(streams)  # each token has come from the device, so none of its work is left
        return _Timing(sum(map(len, answers)) / (time.perf_counter() - started_s), prompts, answers)


def check(size: str, device_name: str, precision: str, tokens: int) -> Iterator[str]:
    """Lines to print, the last of which is a row for docs/tested.md. Raises WordgateError."""
    if not 1 <= tokens <= seeded_llama.CONTEXT // 2:
        raise BadInputError(f"--tokens must be from 1 to {seeded_llama.CONTEXT // 2}.")
    if device_name == "cuda" and not torch.cuda.is_available():
        raise ModelError(
            f"torch {torch.__version__} finds no CUDA GPU, so nothing was checked. "
            "`--device cpu --size tiny` runs the same code on the processor."
        )
    device = find_device(device_name)
    if precision == "bf16" and not has_bf16(device):
        raise BadInputError("--precision bf16 needs an Ampere card (A100, RTX 30) or newer.")
    transformers.logging.set_verbosity_error()
    try:
        with torch.no_grad():
            yield from _check(size, device, precision, tokens)
    except torch.OutOfMemoryError as error:
        raise ModelError(f"The GPU ran out of memory ({first_line(error)}). Try a smaller --size.") from error


def _check(size: str, device: torch.device, precision: str, tokens: int) -> Iterator[str]:
    llama, dtype, settings, metrics = seeded_llama.describe(size), DTYPES[precision], Settings(), ModelMetrics("check")
    spec, on_gpu = llama.spec, device.type == "cuda"
    assert spec.shape
    name = torch.cuda.get_device_name(device) if on_gpu else f"{hardware.processor_name()}, not a GPU"
    software = f"torch {torch.__version__}, transformers {transformers.__version__}"
    subject = f"a seeded {size} Llama in {precision}, {tokens} tokens in and {tokens} out"
    yield f"{name}; {software}; {subject}"

    weight_bytes, token_bytes = spec.parameters * dtype.itemsize, spec.token_values * dtype.itemsize
    free_bytes = free_gpu_bytes() if on_gpu else hardware.usable_memory_bytes()
    stream_bytes = max(LEAST_BLOCKS, blocks_for(2 * tokens + WARM_UP_TOKENS)) * BLOCK_TOKENS * token_bytes
    needed = weight_bytes + step_bytes(spec, settings.max_streams, dtype.itemsize) + 2 * stream_bytes
    if needed > free_bytes:
        raise ModelError(f"This needs {_gb(needed)}, and {_gb(free_bytes)} is free. Choose a smaller --size.")
    weights, kernels = llama.weights(dtype, device), float_kernels(dtype, device)
    free_bytes = free_gpu_bytes() if on_gpu else free_bytes - weight_bytes
    blocks = count_blocks(spec, settings, device.type, dtype.itemsize, free_bytes)
    yield from cache_notes(spec, settings, device.type, blocks)
    model, runner = build_model(spec.shape, weights, kernels, blocks)
    theirs = reference.share_weights(llama.empty, weights)
    error = reference.compare(model, runner, theirs, blocks, metrics)
    reference.compare_long_attention(spec.shape, dtype, device)
    yield f"Logits are within {error:.2%} of transformers'."

    load, rates, matches = _Load(spec.vocabulary, tokens, metrics), [], []
    pipeline = token_pipeline.make_pipeline(theirs, None, device)
    baseline = load.time(partial(_serve_in_turn, pipeline), PIPELINE_STREAMS).tokens_per_s
    yield f"The pipeline, at any number of streams: {baseline:.0f} tokens/s"
    scheduler = CausalScheduler(BlockPool(blocks), settings.max_streams, PREFILL_TOKENS[device.type])
    engine = Engine(scheduler, runner, metrics)
    for count in STREAM_COUNTS:
        timing = load.time(partial(_serve_together, engine), count)
        matches += _judge(theirs, timing)
        rates.append(f"{timing.tokens_per_s:.0f} at {count} ({timing.tokens_per_s / baseline:.1f}×)")
        yield f"Batched, {count} at once: {timing.tokens_per_s:.0f} tokens/s"

    cache_bytes = blocks * BLOCK_TOKENS * token_bytes
    yield (
        f"| | {name} | `wordgate check-gpu` passed on {subject} ({software}). "
        f"Logits are within {error:.2%} of transformers', and {sum(matches)} of {len(matches)} greedy tokens are its "
        f"choice, the rest near ties. Tokens a second, by streams: {', '.join(rates)}; the pipeline {baseline:.0f}. "
        f"Peak memory {_gb(_peak_bytes(device))}, with {_gb(weight_bytes)} of weights and a KV cache of "
        f"{_gb(cache_bytes)}. |"
    )


def _collect(answer: list[int], token: Token | Exception) -> None:
    if isinstance(token, Exception):
        raise token
    answer.append(token.id)


def _serve_together(engine: Engine[Stream, Any, Any], streams: Sequence[Stream]) -> None:
    for stream in streams:
        engine.add(stream)
    while engine.busy:
        engine.step()


def _serve_in_turn(pipeline: Any, streams: Sequence[Stream]) -> None:
    for stream in streams:
        token_pipeline.generate(pipeline, stream)


def _judge(theirs: Any, timing: _Timing) -> list[bool]:
    """Whether transformers would choose each token of a few answers. Raises EngineError for more than a near tie."""
    matches = []
    for index in range(0, len(timing.prompts), max(1, len(timing.prompts) // JUDGED_STREAMS)):
        prompt, answer = timing.prompts[index], timing.answers[index]
        expected = reference.expected_logits(theirs, prompt + answer)[len(prompt) - 1 : -1]
        reference.require_likeliest(expected, answer, theirs.dtype)
        matches += [best == token for best, token in zip(expected.argmax(1).tolist(), answer, strict=True)]
    return matches


def _peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _gb(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.1f} GB"
