"""What a book that runs as a job costs an interactive caller."""

import itertools
import random
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import httpx2

from client import call
from loadtest.databases import TemporaryStore
from loadtest.measure import sampled
from loadtest.reporting import median_and_p95_ms, print_columns, verdict
from loadtest.servers import Server, start_wordgate
from loadtest.stand_ins.echo import describe, is_echo

MOST_SLOWDOWN = 2
# Long enough for the job to have the model again, so that every sentence has to take it back.
PAUSES_S = (0.05, 0.15)
POLL_S = 0.1
SENTENCES_IN_PARAGRAPH = 5
PAIR = {"src_lang": "en", "tgt_lang": "de"}


@dataclass(frozen=True)
class Book:
    text: str
    sentences: int
    distinct: int
    new_share: float  # of its length. The rest repeats that, and a job does a sentence once.


class Span(NamedTuple):
    start_s: float
    end_s: float

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s


class Caller:
    """Sends one sentence at a time, and none twice."""

    def __init__(self, server: Server, lines: Sequence[str], echoes: bool) -> None:
        self._url, self._echoes, self._chance = f"{server.url}/translate", echoes, random.Random(0)
        self._texts = (_numbered(line, "at gate", n) for n, line in enumerate(itertools.cycle(lines), 1000))

    def ask_while(self, going: Callable[[], bool]) -> list[Span]:
        spans: list[Span] = []
        while not spans or going():
            time.sleep(self._chance.uniform(*PAUSES_S))
            text, started_s = next(self._texts), time.perf_counter()
            answer = call(self._url, PAIR | {"src_text": text})["translated"]
            spans.append(Span(started_s, time.perf_counter()))
            if self._echoes and answer != text:
                raise RuntimeError(f"The answer to {text!r} was {answer!r}.")
        return spans

    def ask_for(self, seconds: float) -> list[Span]:
        end_s = time.perf_counter() + seconds
        return self.ask_while(lambda: time.perf_counter() < end_s)


def make_book(lines: Sequence[str], characters: int, distinct: int) -> Book:
    chance = random.Random(0)
    new = [_numbered(chance.choice(lines), "on day", number) for number in range(1000, 1000 + distinct)]
    parts, length, sentences = list[str](), 0, itertools.cycle(new)
    while length < characters:
        parts.append(next(sentences) + (" " if (len(parts) + 1) % SENTENCES_IN_PARAGRAPH else "\n\n"))
        length += len(parts[-1])
    new_share = sum(map(len, parts[:distinct])) / length
    return Book("".join(parts).rstrip() + "\n", len(parts), min(distinct, len(parts)), new_share)


def run(model: str, databases: Collection[str], lines: Sequence[str], book: Book, idle_s: float) -> None:
    columns = {}
    for kind in databases:
        with TemporaryStore(kind) as store, start_wordgate(model, workers=1, **store.settings) as server:
            columns[store.title] = _measure(server.wait_for(), lines, book, idle_s, is_echo(model))
    size = f"{len(book.text)} characters and {book.sentences} sentences, {book.distinct} of them distinct"
    print(f"\nA book of {size}, with {describe(model)}\n")
    print_columns(columns)


def _numbered(line: str, label: str, number: int) -> str:
    return f"{line.rstrip('.?!')} {label} {number}."


def _measure(server: Server, lines: Sequence[str], book: Book, idle_s: float, echoes: bool) -> dict[str, str]:
    caller, (worker,) = Caller(server, lines, echoes), server.workers()
    caller.ask_for(idle_s / 2)  # the first sentences load what they need, and an echo's are tried again
    idle, before_bytes = caller.ask_for(idle_s), worker.memory_info().rss
    with ThreadPoolExecutor(1) as pool, sampled(lambda: worker.memory_info().rss, 0.05) as memory:
        job = pool.submit(_run_job, server, book, echoes)
        busy = caller.ask_while(lambda: not job.done())
    reading, translating, writing = job.result()
    idle += caller.ask_for(idle_s)  # on both sides, since a machine's speed drifts

    def during(phase: Span) -> list[float]:
        """If it was too short to meet a sentence, the next one's."""
        met = [each for each in busy if each.start_s < phase.end_s and each.end_s > phase.start_s]
        return [each.seconds for each in met or [min(busy, key=lambda each: abs(each.start_s - phase.end_s))]]

    idle_waits_s, busy_waits_s = [each.seconds for each in idle], during(translating)
    slowdown = median(busy_waits_s) / median(idle_waits_s)
    return {
        "A sentence on the idle server, ms": median_and_p95_ms(idle_waits_s),
        "While the book is translated, ms": median_and_p95_ms(busy_waits_s),
        "Sentences timed, idle and meanwhile": f"{len(idle)}, {len(busy_waits_s)}",
        "Ratio of the medians": f"{slowdown:.2f} {verdict(slowdown, MOST_SLOWDOWN)}",
        "The slowest while it is sent and read, ms": f"{max(during(reading)) * 1e3:.0f}",
        "The slowest while it is translated, ms": f"{max(busy_waits_s) * 1e3:.0f}",
        "The slowest while it is written and fetched, ms": f"{max(during(writing)) * 1e3:.0f}",
        "Reading, translating and writing, s": ", ".join(f"{each.seconds:.1f}" for each in job.result()),
        "The worker before it, and at its peak, MB": f"{before_bytes / 1e6:.0f}, {max(memory) / 1e6:.0f}",
    }


def _run_job(server: Server, book: Book, echoes: bool) -> tuple[Span, Span, Span]:
    """The times until its first sentence is done, from then to its last new one, and from then to its download."""
    with httpx2.Client(base_url=server.url, timeout=None, trust_env=False) as client:
        started_s = read_s = translated_s = time.perf_counter()
        job = (
            client.post("/jobs", data=PAIR, files={"file": ("book.txt", book.text.encode())}).raise_for_status().json()
        )
        while job["state"] in ("queued", "running"):
            if not job["progress"]:
                read_s = time.perf_counter()
            if job["progress"] < min(book.new_share, 0.99):  # the most that a running job reports
                translated_s = time.perf_counter()
            time.sleep(POLL_S)
            job = client.get(f"/jobs/{job['id']}").raise_for_status().json()
        result = client.get(f"/jobs/{job['id']}/result")
        ended_s = time.perf_counter()
    if job["state"] != "done":
        raise RuntimeError(f"The book failed: {job['error']}")
    if result.text != book.text if echoes else result.text.count("\n") != book.text.count("\n"):
        raise RuntimeError("The book did not come back whole.")
    return Span(started_s, read_s), Span(read_s, translated_s), Span(translated_s, ended_s)
