"""Time calls, sample a quantity while they run, and keep a contender to a process of its own."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from client import call
from loadtest.servers import Server

T = TypeVar("T")
Item = TypeVar("Item")


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """So that a peer's threads and memory are gone before the next one runs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def health_seconds(server: Server) -> float:
    started_s = time.perf_counter()
    call(f"{server.url}/health/ready")
    return time.perf_counter() - started_s


def timed(function: Callable[[Item], T], items: Iterable[Item]) -> tuple[list[float], list[T]]:
    """The seconds that it took on each, and its results."""
    waits_s, results = [], []
    for item in items:
        started_s = time.perf_counter()
        results.append(function(item))
        waits_s.append(time.perf_counter() - started_s)
    return waits_s, results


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
