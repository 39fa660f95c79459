"""Each generator family beside the Llama on the batched int8 engine: seeded checkpoints at SmolLM2-360M's sizes."""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models

from loadtest.reporting import spread
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.backends.native.build import ensure_library
from wordgate.engine.backends.select import AnyKernels, choose_kernels
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.cache_size import PREFILL_TOKENS
from wordgate.engine.causal.loading import open_rounded
from wordgate.engine.causal.model import CausalModel
from wordgate.engine.causal.native_model import NativeCausalModel
from wordgate.engine.causal.runner import CausalRunner
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.scheduler import CausalScheduler
from wordgate.engine.causal.streams import Stream
from wordgate.engine.engine import Engine
from wordgate.engine.paging import blocks_for
from wordgate.engine.spec import GeneratorSpec
from wordgate.engine.threads import thread_count, use_threads
from wordgate.models.convert import convert, describe_generator
from wordgate.models.families import generator_family

SIZES = {
    "hidden_size": 960,
    "intermediate_size": 2560,
    "num_attention_heads": 15,
    "num_key_value_heads": 5,
    "head_dim": 64,
    "tie_word_embeddings": True,
}
LAYERS, VOCABULARY = 32, 49_152
# The Llama is first. The windows are those of Mistral 7B v0.1 and Gemma 3 1B.
FAMILIES: dict[str, dict[str, Any]] = {
    "llama": {},
    "qwen2": {},
    "qwen3": {},
    "mistral": {"sliding_window": 4096},
    "gemma3_text": {"sliding_window": 512, "query_pre_attn_scalar": 64},
    "hunyuan_v1_dense": {},
}
STREAMS = (1, 16)
LEAST_SHARE = 0.85  # of the Llama's speed
METRICS = ModelMetrics("bench")


def seeded_model(
    model_type: str, layers: int, vocabulary: int, kernels: AnyKernels, blocks: int
) -> NativeCausalModel | CausalModel:
    sizes = SIZES | {"num_hidden_layers": layers, "vocab_size": vocabulary} | FAMILIES[model_type]
    config = transformers.AutoConfig.for_model(model_type, eos_token_id=0, **sizes)
    with tempfile.TemporaryDirectory() as name:
        source, converted = Path(name), Path(name, "converted")
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(source)
        tokenizer = Tokenizer(models.BPE({"a": 0}, []))  # the prompts are tokens already
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(source)
        converted.mkdir()
        describe_generator(source, converted)
        convert(source, converted, converted, "int8")
        shape = GeneratorSpec.read(converted).shape
        assert shape
        model = open_rounded(shape, converted, kernels, blocks)
        for _ in range(shape.layers):
            model.load_layer()
    return model


def tokens_per_s(
    model: NativeCausalModel | CausalModel, prompts: list[list[int]], blocks: int, clock: Callable[[], float]
) -> float:
    """Each answer is as long as its prompt, whose prefill is in the time."""
    scheduler = CausalScheduler(BlockPool(blocks), len(prompts), PREFILL_TOKENS["cpu"])
    engine, written = Engine(scheduler, CausalRunner(model), METRICS), list[object]()
    for prompt in prompts:
        engine.add(Stream(prompt, len(prompt), Sampler(SamplingParams(), prompt), written.append, METRICS))
    started_s = clock()
    while engine.busy:
        engine.step()
    elapsed_s = clock() - started_s
    for token in written:
        if isinstance(token, Exception):
            raise token
    return len(written) / elapsed_s


def print_table(rates: dict[tuple[str, int], list[float]]) -> None:
    print("| Family |" + "".join(f" Tokens/s at {count} | Share of the Llama's |" for count in STREAMS))
    print("|---" * (1 + 2 * len(STREAMS)) + "|")
    for name in FAMILIES:
        cells = [generator_family(name).title]
        for count in STREAMS:
            pairs = zip(rates[name, count], rates["llama", count], strict=True)
            share = statistics.median(rate / llamas for rate, llamas in pairs)
            cells += [spread(rates[name, count]), f"{share:.0%}{'' if share >= LEAST_SHARE else ', MISSES'}"]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=64, help="in each prompt and each answer")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--layers", type=int, default=LAYERS, help="the vocabulary shrinks with them")
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()
    use_threads(arguments.threads)
    settings, clock = Settings.from_environment(), time.process_time if arguments.cpu_time else time.perf_counter
    kernels, _ = choose_kernels("int8", settings.kernels, ensure_library(settings.cache_folder))
    vocabulary, blocks = VOCABULARY * arguments.layers // LAYERS, max(STREAMS) * blocks_for(2 * arguments.tokens)
    loaded = {name: seeded_model(name, arguments.layers, vocabulary, kernels, blocks) for name in FAMILIES}
    prompts = [random.Random(seed).choices(range(vocabulary), k=arguments.tokens) for seed in range(max(STREAMS))]
    rates: dict[tuple[str, int], list[float]] = defaultdict(list)
    with torch.no_grad():
        for model in loaded.values():
            tokens_per_s(model, [prompt[:4] for prompt in prompts], blocks, clock)  # to warm up
        # The families take turns, so that a change in the machine's speed falls on all alike.
        for count in STREAMS * arguments.runs:
            for name, model in loaded.items():
                rates[name, count].append(tokens_per_s(model, prompts[:count], blocks, clock))
    print(f"{kernels.name}; threads: {arguments.threads}; layers: {arguments.layers}; tokens: {arguments.tokens}\n")
    print_table(rates)


if __name__ == "__main__":
    main()
