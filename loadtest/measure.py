"""Measure one server or library on a list of sentences."""

import multiprocessing
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from client import call
from loadtest.servers import Server
from loadtest.swarm import p99

T = TypeVar("T")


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


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """So that a peer's threads and memory are gone before the next one runs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def median_seconds(function: Callable[[str], object], sentences: list[str]) -> float:
    return statistics.median(_seconds(partial(function, sentence)) for sentence in sentences)


def translate_on(server: Server, work: Workload, text: str) -> str:
    body = {"src_text": text, "src_lang": work.source, "tgt_lang": work.target}
    return str(call(f"{server.url}/translate", body)["translated"])


def measure_server(name: str, server: Server, work: Workload) -> Result:
    """The server has just become ready."""
    start_s = time.perf_counter() - server.started_s

    translate = partial(translate_on, server, work)
    idle_bytes = server.worker_bytes()
    translate(work.sentences[-1])
    one_user_s = median_seconds(translate, work.sentences[: work.single])
    with (
        sampled(partial(health_seconds, server), 0.2) as health,
        sampled(server.worker_bytes, 1) as memory,
        ThreadPoolExecutor(work.users) as pool,
    ):
        started_s = time.perf_counter()
        answers = list(pool.map(translate, work.sentences))
        per_s = len(answers) / (time.perf_counter() - started_s)
    return Result(name, answers, per_s, one_user_s, p99(health), idle_bytes, int(max(memory)), start_s)


def health_seconds(server: Server) -> float:
    return _seconds(partial(call, f"{server.url}/health/ready"))


def spread(values: list[float]) -> str:
    """The median of several runs, then the least and the most."""
    digits = 2 if max(values) < 100 else 0
    least, median, most = (f"{each(values):.{digits}f}" for each in (min, statistics.median, max))
    return f"{median} ({least}–{most})" if len(values) > 1 else median


def _seconds(function: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    function()
    return time.perf_counter() - started_s


@contextmanager
def sampled(sample: Callable[[], float], interval_s: float) -> Iterator[list[float]]:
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
