"""The engines of the generation benchmark. Each has layouts to choose from, and measures its speed in one."""

import statistics
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from client import connect, read_events
from loadtest import llama_cpp, openvino_peer
from loadtest.counters import describe_engine, engine_rates, read_metrics
from loadtest.measure import in_new_process, sampled
from loadtest.peer_cache import checkpoint_folder
from loadtest.servers import Server, start_wordgate
from loadtest.workloads import Speed, Streams
from wordgate.models import hub

FEWER_BITS = ("int5", "int4")
PEERS = (*FEWER_BITS, "openvino", "llama.cpp", "pipeline")

# Takes a prompt, and returns the seconds to the first token.
Generate = Callable[[list[int]], float]


@dataclass(frozen=True)
class Generator:
    model: str
    cores: int
    name: str

    @property
    def checkpoint(self) -> Path:
        return checkpoint_folder(self.model, hub.GENERATOR)

    @property
    def layouts(self) -> Sequence[Any]:
        return [None]

    def measure(self, layout: Any, loads: list[Streams]) -> list[Speed]:
        """A speed for each load."""
        raise NotImplementedError


@dataclass(frozen=True)
class Wordgate(Generator):
    precision: str

    def measure(self, layout: None, loads: list[Streams]) -> list[Speed]:
        speeds = []
        with start_wordgate("none", self.model, precision=self.precision) as server:
            engine = describe_engine(server.wait_for(), "generate")
            for load in loads:
                generate = partial(complete, server, {"min_new_tokens": load.length})
                generate(load.warm_up)
                before = read_metrics(server)
                speed = measure_streams(generate, load, server.total_bytes)
                wall_s = load.length * len(load.prompts) / speed.tokens_per_s
                speeds.append(replace(speed, layout=engine, rates=engine_rates(before, read_metrics(server), wall_s)))
        return speeds


@dataclass(frozen=True)
class LlamaCpp(Generator):
    quantization: str

    @property
    def layouts(self) -> Sequence[str]:
        return llama_cpp.LAYOUTS

    def measure(self, layout: str, loads: list[Streams]) -> list[Speed]:
        speeds = []
        for load in loads:
            with self.start(layout, load.count, 2 * load.length) as server:
                generate = partial(complete, server.wait_for("/health"), {"ignore_eos": True})
                generate(load.warm_up[:8])
                speeds.append(replace(measure_streams(generate, load, server.total_bytes), layout=f"`{layout}`"))
        return speeds

    def start(self, layout: str, streams: int, tokens_each: int) -> Server:
        gguf = llama_cpp.ensure_gguf(self.checkpoint, self.quantization, self.cores)
        return llama_cpp.start_server(gguf, self.cores, streams, tokens_each, layout)


@dataclass(frozen=True)
class OpenVino(Generator):
    @property
    def layouts(self) -> Sequence[openvino_peer.Layout]:
        return openvino_peer.LAYOUTS

    def measure(self, layout: openvino_peer.Layout, loads: list[Streams]) -> list[Speed]:
        return openvino_peer.measure(self.checkpoint, self.cores, layout, loads)


@dataclass(frozen=True)
class Pipeline(Generator):
    def measure(self, layout: None, loads: list[Streams]) -> list[Speed]:
        """It serves one request at a time, however many wait, and it is slow. So one prompt stands for every load."""
        one = replace(loads[0], count=1, prompts=loads[0].prompts[:1])
        return [in_new_process(_measure_pipeline_here, self.checkpoint, self.cores, one)] * len(loads)


def choose_generators(model: str, cores: int, peers: Collection[str]) -> list[Generator]:
    """Wordgate in int8 is the first."""
    chosen: list[Generator] = [Wordgate(model, cores, "Wordgate int8", "int8")]
    chosen += [
        Wordgate(model, cores, f"Wordgate {precision}", precision) for precision in FEWER_BITS if precision in peers
    ]
    if "openvino" in peers:
        chosen.append(OpenVino(model, cores, "OpenVINO GenAI int8"))
    if "llama.cpp" in peers:
        chosen += [LlamaCpp(model, cores, f"llama.cpp {each}", each) for each in llama_cpp.QUANTIZATIONS]
    if "pipeline" in peers:
        chosen.append(Pipeline(model, cores, "transformers pipeline, fp32"))
    return chosen


def measure_streams(generate: Generate, load: Streams, resident_bytes: Callable[[], int]) -> Speed:
    with ThreadPoolExecutor(load.count) as pool, sampled(resident_bytes, 1) as memory:
        started_s = time.perf_counter()
        waits_s = list(pool.map(generate, load.prompts))
        wall_s = time.perf_counter() - started_s
    return Speed(load.length * len(load.prompts) / wall_s, statistics.median(waits_s), int(max(memory)))


def complete(server: Server, never_end: dict[str, Any], prompt: list[int]) -> float:
    body = {"prompt": prompt, "max_tokens": len(prompt), "temperature": 0, **never_end}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    started_s = time.perf_counter()
    with connect(f"{server.url}/v1/completions", body) as answer:
        first = answer.readline()
        while first and not first.startswith(b"data:"):
            first = answer.readline()
        first_token_s = time.perf_counter() - started_s
        stream = first + answer.read()
    # Only the end is parsed, since the client shares the server's cores.
    *_, (_, last) = read_events(stream.splitlines()[-6:])
    if last.get("usage", {}).get("completion_tokens") != len(prompt):
        raise RuntimeError(f"The answer is not {len(prompt)} tokens long: {last}")
    return first_token_s


def _measure_pipeline_here(checkpoint: Path, cores: int, load: Streams) -> Speed:
    import torch
    import transformers

    torch.set_num_threads(cores)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    pipeline: Any = transformers.pipeline("text-generation", str(checkpoint), dtype=torch.float32, device="cpu")

    def generate(prompt: list[int]) -> float:
        times = [time.perf_counter()]

        def note_time(_tokens: Any, logits: Any) -> Any:
            times.append(time.perf_counter())
            return logits

        lengths = {"min_new_tokens": len(prompt), "max_new_tokens": len(prompt)}
        pipeline(pipeline.tokenizer.decode(prompt), do_sample=False, logits_processor=[note_time], **lengths)
        return times[1] - times[0]

    generate(load.warm_up[:4])
    speed = measure_streams(generate, load, lambda: int(psutil.Process().memory_info().rss))
    return replace(speed, layout="one prompt, whose figures stand for any number of streams")
