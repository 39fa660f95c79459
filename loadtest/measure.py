"""Measure one server or library on a list of sentences."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from client import call
from loadtest.servers import Server


@dataclass(frozen=True)
class Workload:
    model: str
    sentences: list[str]
    source: str
    target: str
    users: int
    single: int  # how many of the sentences are also sent one at a time


@dataclass(frozen=True)
class Result:
    name: str
    answers: list[str]
    per_s: float
    one_user_s: float
    health_p99_s: float | None = None
    idle_bytes: int | None = None
    peak_bytes: int | None = None
    start_s: float | None = None


def median_seconds(function: Callable[[str], object], sentences: list[str]) -> float:
    return statistics.median(_seconds(partial(function, sentence)) for sentence in sentences)


def measure_server(name: str, server: Server, work: Workload) -> Result:
    """The server has just become ready."""
    start_s = time.perf_counter() - server.started_s

    def translate(text: str) -> str:
        body = {"src_text": text, "src_lang": work.source, "tgt_lang": work.target}
        return str(call(f"{server.url}/translate", body)["translated"])

    def worker_bytes() -> int:
        return max(int(worker.memory_info().rss) for worker in server.workers())

    idle_bytes = worker_bytes()
    translate(work.sentences[-1])
    one_user_s = median_seconds(translate, work.sentences[: work.single])
    check_health = partial(_seconds, partial(call, f"{server.url}/health/ready"))
    with (
        _sampled(check_health, 0.2) as health,
        _sampled(worker_bytes, 1) as memory,
        ThreadPoolExecutor(work.users) as pool,
    ):
        started_s = time.perf_counter()
        answers = list(pool.map(translate, work.sentences))
        per_s = len(answers) / (time.perf_counter() - started_s)
    health_p99_s = sorted(health)[len(health) * 99 // 100]
    return Result(name, answers, per_s, one_user_s, health_p99_s, idle_bytes, int(max(memory)), start_s)


def _seconds(function: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    function()
    return time.perf_counter() - started_s


@contextmanager
def _sampled(sample: Callable[[], float], interval_s: float) -> Iterator[list[float]]:
    samples, done = [], threading.Event()

    def keep_sampling() -> None:
        samples.append(sample())
        while not done.wait(interval_s):
            samples.append(sample())

    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(keep_sampling)
        try:
            yield samples
        finally:
            done.set()
        sampling.result()
