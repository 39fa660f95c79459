"""The memory of Wordgate's workers under load: the first, each further one, and one with both models."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from client import call
from loadtest.bench_generation import Load
from loadtest.counters import read_metrics
from loadtest.generators import complete, measure_streams
from loadtest.measure import health_seconds, sampled
from loadtest.reporting import print_table
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.echo import describe
from loadtest.swarm import p99, swarm
from loadtest.workloads import Workload

SENTENCES_EACH = 4  # for each user, which keeps the batch full for most of the load
SAMPLE_S = 0.2


def run_workers(work: Workload) -> None:
    """Nothing is timed, since reading a proportional size stalls the process."""
    users, rows, peaks = max(work.users), [], []
    for workers in (1, 2):
        load = work.shortened(SENTENCES_EACH * workers)
        with start_wordgate(work.model, workers=workers) as server:
            _wait_for_all(server, workers)
            idle_bytes = server.proportional_bytes()
            with (
                sampled(server.proportional_bytes, SAMPLE_S) as proportional,
                sampled(server.worker_bytes, SAMPLE_S) as resident,
            ):
                swarm(load.calls(server.url, "/translate", users), users * workers)
            sizes = (max(resident), idle_bytes, max(proportional), server.proportional_bytes())
        peaks.append(max(proportional))
        rows.append([str(workers), str(users * workers), *(f"{size / 1e6:,.0f}" for size in sizes)])
    print(f"\nMemory in MB, with {describe(work.model)}\n")
    header = ["Workers", "Users", "The largest worker's peak, resident"]
    print_table([*header, "All processes when idle, proportional", "Their peak", "After the load"], rows)
    print(f"\nA further worker adds {(peaks[1] - peaks[0]) / 1e6:,.0f} MB to the peak of the proportional size.")


def run_both_models(load: Load, work: Workload) -> None:
    users, sentences = max(work.users), work.shortened(2 * SENTENCES_EACH).sentences
    # Twice as many prompts, which at the default sizes fills the KV cache.
    streams = load.for_streams(load.streams, 2 * load.streams * load.rounds, load.tokens)
    with start_wordgate(work.model, load.model) as server, ThreadPoolExecutor(users) as translators:
        generate = partial(complete, server.wait_for(), {"min_new_tokens": load.tokens})
        idle_bytes = server.worker_bytes()
        with sampled(server.worker_bytes, 1) as memory, sampled(partial(health_seconds, server), 0.2) as health:
            translations = translators.map(partial(call, f"{server.url}/translate"), map(work.request, sentences))
            measure_streams(generate, streams, server.worker_bytes)
            list(translations)
    print(
        f"\nWith {load.model} and {describe(work.model)}, {users} translating users and {load.streams} streams: "
        f"the worker has {idle_bytes / 1e9:.2f} GB resident when idle and {max(memory) / 1e9:.2f} GB at its peak; "
        f"health p99 is {p99(health) * 1e3:.0f} ms"
    )


def _wait_for_all(server: Server, workers: int) -> None:
    deadline = time.monotonic() + 600
    while read_metrics(server.wait_for())["wordgate_model_ready"] < workers:
        if time.monotonic() > deadline:
            raise RuntimeError(f"Not all of {workers} workers became ready:\n{server.log}")
        time.sleep(0.2)
