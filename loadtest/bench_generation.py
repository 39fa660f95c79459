"""Generation: Wordgate beside llama.cpp's server and a transformers pipeline, on the same prompts."""

import random
import statistics
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from client import call, connect, read_events
from loadtest import llama_cpp
from loadtest.measure import Workload, health_seconds, in_new_process, sampled, spread
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.echo import describe
from loadtest.swarm import p99
from wordgate.models import hub

PEERS = ("llama.cpp", "pipeline")

# Takes a prompt, and returns the seconds to the first token.
Generate = Callable[[list[int]], float]


@dataclass(frozen=True)
class Load:
    model: str
    lines: list[str]
    streams: int
    rounds: int
    tokens: int

    @property
    def folder(self) -> Path:
        return Path(self.model) if Path(self.model).is_dir() else hub.fetch(self.model, hub.GENERATOR)

    def prompts(self, first: int, count: int) -> list[list[int]]:
        """Each starts with its own number, so that no cache of prefixes helps."""
        from transformers import AutoTokenizer  # seconds of imports, which the other peers' processes skip

        tokenizer = AutoTokenizer.from_pretrained(self.folder)
        texts = [
            " ".join([f"{number}.", *random.Random(number).choices(self.lines, k=self.tokens)])
            for number in range(first, first + count)
        ]
        return [tokenizer.encode(text, verbose=False)[: self.tokens] for text in texts]


@dataclass(frozen=True)
class Speed:
    tokens_per_s: float
    first_token_s: float


@dataclass(frozen=True)
class Result:
    name: str
    one: Speed
    many: Speed | None = None
    peak_bytes: int | None = None


def measure(generate: Generate, prompts: list[list[int]], streams: int) -> Speed:
    with ThreadPoolExecutor(streams) as pool:
        started_s = time.perf_counter()
        waits = list(pool.map(generate, prompts))
        return Speed(sum(map(len, prompts)) / (time.perf_counter() - started_s), statistics.median(waits))


def measure_one_stream(generate: Generate, load: Load) -> Speed:
    warm_up, *prompts = load.prompts(0, load.rounds + 2)
    generate(warm_up)
    return measure(generate, prompts, 1)


def complete(server: Server, never_end: dict[str, Any], prompt: list[int]) -> float:
    body = {"prompt": prompt, "max_tokens": len(prompt), "temperature": 0, **never_end}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    started_s = time.perf_counter()
    with connect(f"{server.url}/v1/completions", body) as lines:
        events = [(time.perf_counter(), data) for _, data in read_events(lines)]
    if events[-1][1].get("usage", {}).get("completion_tokens") != len(prompt):
        raise RuntimeError(f"The answer is not {len(prompt)} tokens long: {events[-1][1]}")
    return events[0][0] - started_s


def measure_server(name: str, server: Server, generate: Generate, load: Load) -> Result:
    one = measure_one_stream(generate, load)
    with sampled(server.worker_bytes, 1) as memory:
        many = measure(generate, load.prompts(1000, load.streams * load.rounds), load.streams)
    return Result(name, one, many, int(max(memory)))


def measure_llama_cpp(load: Load, cores: int) -> list[Result]:
    results = []
    for flash in llama_cpp.FLASH_ATTENTION:
        with llama_cpp.start_server(load.folder, cores, load.streams, load.streams * 4 * load.tokens, flash) as server:
            generate = partial(complete, server.wait_for("/health"), {"ignore_eos": True})
            results.append(measure_server(f"llama.cpp Q8_0, flash attention {flash}", server, generate, load))
    return results


def measure_pipeline(load: Load, cores: int) -> list[Result]:
    return in_new_process(_measure_pipeline_here, load, cores)


def _measure_pipeline_here(load: Load, cores: int) -> list[Result]:
    import torch
    import transformers

    torch.set_num_threads(cores)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    pipeline: Any = transformers.pipeline("text-generation", str(load.folder), dtype=torch.float32, device="cpu")

    def generate(prompt: list[int]) -> float:
        times = [time.perf_counter()]

        def note_time(_tokens: Any, logits: Any) -> Any:
            times.append(time.perf_counter())
            return logits

        lengths = {"min_new_tokens": len(prompt), "max_new_tokens": len(prompt)}
        pipeline(pipeline.tokenizer.decode(prompt), do_sample=False, logits_processor=[note_time], **lengths)
        return times[1] - times[0]

    return [Result("transformers pipeline, fp32", measure_one_stream(generate, load))]


def report_both_models(load: Load, work: Workload) -> None:
    with start_wordgate(work.model, load.model) as server, ThreadPoolExecutor(max(work.users)) as translators:
        generate = partial(complete, server.wait_for(), {"min_new_tokens": load.tokens})
        idle_bytes = server.worker_bytes()
        with sampled(server.worker_bytes, 1) as memory, sampled(partial(health_seconds, server), 0.2) as health:
            translations = translators.map(partial(call, f"{server.url}/translate"), map(work.request, work.sentences))
            # Twice as many, which at the default sizes fills the KV cache.
            measure(generate, load.prompts(2000, 2 * load.streams * load.rounds), load.streams)
            list(translations)
    print(
        f"\nWith {describe(work.model)} too, {max(work.users)} translating users and {load.streams} streams: "
        f"the worker has {idle_bytes / 1e9:.2f} GB idle and {max(memory) / 1e9:.2f} GB at its peak; health p99 is "
        f"{p99(health) * 1e3:.0f} ms"
    )


def measure_wordgate(load: Load, cores: int) -> list[Result]:
    with start_wordgate("none", load.model) as server:
        generate = partial(complete, server.wait_for(), {"min_new_tokens": load.tokens})
        return [measure_server("Wordgate", server, generate, load)]


def table_row(results: Sequence[Result], ours: Sequence[Result]) -> str:
    cells = [results[0].name]
    for which in ("many", "one"):
        # A pipeline serves one request at a time, however many wait.
        speeds, own = ([getattr(result, which) or result.one for result in each] for each in (results, ours))
        leads = [a.tokens_per_s / b.tokens_per_s for a, b in zip(own, speeds, strict=True)]
        cells += [spread([speed.tokens_per_s for speed in speeds]), "" if results is ours else spread(leads)]
        cells += [f"{statistics.median(s.first_token_s for s in speeds):.2f}" if getattr(results[0], which) else ""]
    peak_bytes = max(result.peak_bytes or 0 for result in results)
    return f"| {' | '.join(cells)} | {f'{peak_bytes / 1e9:.2f}' if peak_bytes else ''} |"


def run(load: Load, work: Workload, peers: Collection[str], cores: int, runs: int) -> None:
    contenders = {"wordgate": measure_wordgate, "llama.cpp": measure_llama_cpp, "pipeline": measure_pipeline}
    chosen = [each for name, each in contenders.items() if name in ("wordgate", *peers)]
    by_run = [[result for each in chosen for result in each(load, cores)] for _ in range(runs)]
    ours, *others = zip(*by_run, strict=True)
    print(f"\n{load.model}, {load.tokens} tokens in and {load.tokens} out, greedy, distinct prompts\n")
    columns = "".join(
        f" Tokens/s, {n} | Wordgate's lead | First token, s |" for n in (f"{load.streams} streams", "one")
    )
    print(
        f"| |{columns} Memory, GB |", "|---" * 8 + "|", *(table_row(each, ours) for each in (ours, *others)), sep="\n"
    )
    report_both_models(load, work)
