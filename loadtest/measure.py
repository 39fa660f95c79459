"""What the benchmarks share: a workload, its results, and sampling while it runs."""

import json
import multiprocessing
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from client import call
from loadtest.counters import EngineRates
from loadtest.servers import Server
from loadtest.swarm import Calls, Outcome

T = TypeVar("T")
Item = TypeVar("Item")

LEAST_SENTENCES = 12


@dataclass(frozen=True)
class Workload:
    model: str
    sentences: list[str]
    source: str
    target: str
    users: Sequence[int]
    num_beams: int | None = None  # for Wordgate, if its default is not the peers' search
    corpus: list[str] | None = None  # if `sentences` is a sample of it; fewer users get the same ones either way

    def sentences_for(self, users: int) -> list[str]:
        """The most users get them all. Fewer get three each."""
        if users == max(self.users):
            return self.sentences
        return sample_by_length(self.corpus or self.sentences, max(LEAST_SENTENCES, 3 * users))

    def shortened(self, each: int) -> "Workload":
        """For a slow peer: `each` sentences for each of the most users."""
        count = max(LEAST_SENTENCES, each * max(self.users))
        return replace(self, sentences=sample_by_length(self.sentences, count), corpus=self.sentences)

    def request(self, text: str) -> dict[str, Any]:
        search = {"num_beams": self.num_beams} if self.num_beams else {}
        return {"src_text": text, "src_lang": self.source, "tgt_lang": self.target, **search}

    def calls(self, url: str, path: str, users: int) -> Calls:
        return Calls(url, path, [json.dumps(self.request(text)).encode() for text in self.sentences_for(users)])


@dataclass(frozen=True)
class Result:
    """One contender, at one load, in one run."""

    name: str
    users: int  # 0 for the whole list in one call
    outcome: Outcome
    sentences: list[str]
    translations: list[str]
    peak_bytes: int
    layout: str = ""
    rates: EngineRates | None = None

    @property
    def copied(self) -> int:
        return sum(source == answer for source, answer in zip(self.sentences, self.translations, strict=True))


@dataclass(frozen=True)
class Streams:
    """A load on a generator: so many streams share the prompts."""

    count: int
    prompts: list[list[int]]
    warm_up: list[int]

    @property
    def length(self) -> int:
        """When speed is measured, this is the length of every prompt, and of every answer."""
        return len(self.prompts[0])


@dataclass(frozen=True)
class Speed:
    tokens_per_s: float
    first_token_s: float
    peak_bytes: int
    layout: str = ""
    rates: EngineRates | None = None


@dataclass(frozen=True)
class Agreement:
    tokens: int
    same: float  # the share of tokens that are fp32's choice too
    divergence: float | None  # the mean KL divergence from fp32, in nats, if the engine gives its scores
    worst_regret: float  # how far below its best fp32 puts any chosen token, in nats


def sample_by_length(sentences: list[str], count: int) -> list[str]:
    """In their own order. There is one from each band of lengths, so even a few cost what the whole list would."""
    if count >= len(sentences):
        return sentences
    by_length = sorted(range(len(sentences)), key=lambda place: len(sentences[place]))
    chosen = [by_length[(2 * band + 1) * len(sentences) // (2 * count)] for band in range(count)]
    return [sentences[place] for place in sorted(chosen)]


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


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


def median_and_p95_ms(waits_s: Sequence[float]) -> str:
    p95_s = sorted(waits_s)[len(waits_s) * 95 // 100]
    return f"{statistics.median(waits_s) * 1e3:.2f}, p95 {p95_s * 1e3:.2f}"


def verdict(value: float, most: float) -> str:
    return f"({'within' if value <= most else 'MISSES'} {most:g})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], sep="\n", flush=True)


def print_columns(columns: Mapping[str, Mapping[str, str]]) -> None:
    """Each has the same rows."""
    names = next(iter(columns.values()))
    print_table(["", *columns], ([name, *(column[name] for column in columns.values())] for name in names))


def spread(values: Sequence[float]) -> str:
    """The median of several runs, then the least and the most."""
    digits = 2 if max(values) < 10 else 1 if max(values) < 100 else 0
    least, median, most = (f"{value:.{digits}f}" for value in (min(values), statistics.median(values), max(values)))
    return f"{median} ({least}–{most})" if len(values) > 1 else median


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
