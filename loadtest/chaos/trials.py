"""The trials of load and faults."""

import asyncio
import random
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from loadtest.chaos.cluster import Cluster, wait_until
from loadtest.chaos.faults import Fault
from loadtest.chaos.traffic import HANG_S, Connections, Traffic, exchange, http_request, keep_busy

USERS = 64
MOST_TRIES = 100

Act = Callable[[], Coroutine[None, None, None]]


@dataclass(frozen=True)
class Size:
    peak_s: float = 30
    overload_s: float = 120
    settle_s: float = 3
    pause_while_loading_s: float = 0  # of each user, while a worker that was stopped is replaced
    requests: int = 20_000
    connections: int = 1000
    examples: int = 50
    mutations: int = 5000
    callers: int = 300
    largest_files: bool = True
    allowed_s: float = 2
    reader_bytes: int = 200_000
    reader_rounds: int = 20
    lease_s: int = 5
    jobs: int = 50
    job_sentences: int = 200
    job_faults: tuple[Fault, ...] = ("worker", "instance", "database", "worker", "everything", "instance", "worker")
    writes_between_faults: int = 20
    write_faults: tuple[Fault, ...] = ("worker", "everything", "database", "instance", "everything")


@dataclass(frozen=True)
class Verdict:
    found: str
    is_correct: bool
    meets_target: bool = True  # of speed or memory, which only a full run can judge


async def overload(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    async with asyncio.timeout(2 * size.peak_s + size.overload_s + HANG_S):
        before = await _peak_rate(traffic, size.peak_s)
        started_s = time.monotonic()
        with closing(Connections(traffic.port)) as connections:
            await _flood(partial(traffic.translate_over, connections), 5 * before, size.overload_s)
        after = await _peak_rate(traffic, size.peak_s)  # a shared machine's speed may have drifted meanwhile
    kept = traffic.rate(started_s + size.overload_s * 0.1, started_s + size.overload_s) / ((before + after) / 2)
    refusal_ms = 1000 * statistics.median(traffic.refusal_s or [0])
    peak = f"the peak ({before:.1f}/s before, {after:.1f}/s after)"
    found = f"{traffic.summary()}; {kept:.0%} of {peak}; a refusal takes {refusal_ms:.0f} ms"
    return Verdict(found, traffic.only("right", "refused") and bool(traffic.refusal_s), kept >= 0.9)


async def _peak_rate(traffic: Traffic, seconds: float) -> float:
    end_s = time.monotonic() + seconds
    with closing(Connections(traffic.port)) as connections:
        await keep_busy(USERS, partial(traffic.translate_over, connections), lambda: time.monotonic() < end_s)
    # The better of the steady rate and the whole run's, since answers come in bursts.
    return max(traffic.rate(end_s - seconds * 0.8, end_s), traffic.rate(end_s - seconds, time.monotonic()))


async def _flood(translate: Act, per_second: float, seconds: float) -> None:
    """Whatever the answers. Returns once all have come."""
    started_s, sent = time.monotonic(), 0
    async with asyncio.TaskGroup() as calls:
        while (elapsed_s := time.monotonic() - started_s) < seconds:
            while sent < int(per_second * elapsed_s):
                calls.create_task(translate())
                sent += 1
            await asyncio.sleep(0.02)


async def burst(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    """Twice: from one address, and then from an address each, since the queue treats those differently."""
    chance = random.Random(0)

    async def caller(address: str) -> None:
        text = " ".join(traffic.sentence() for _ in range(chance.choices((1, 3, 8, 40), (50, 35, 13, 2))[0]))
        for _ in range(MOST_TRIES):
            if not (seconds := (await traffic.send(text, address)).retry_after_s):
                return
            await asyncio.sleep(seconds)

    rounds = [["127.0.0.1"] * size.callers]
    if sys.platform == "linux":  # others have only one loopback address
        rounds.append([f"127.0.{1 + i // 250}.{1 + i % 250}" for i in range(size.callers)])
    for addresses in rounds:
        await asyncio.gather(*map(caller, addresses))
    median_s, longest_s = statistics.median(traffic.answer_s or [0]), max(traffic.answer_s, default=0)
    found = (
        f"{traffic.summary()}; an accepted request took {median_s:.0f} s at the median and {longest_s:.0f} s at most"
    )
    is_correct = traffic.only("right", "refused") and traffic.outcomes["right"] == size.callers * len(rounds)
    return Verdict(found, is_correct, longest_s <= 2 * cluster.settings.max_wait_s)


async def faults(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    loading = threading.Event()

    async def act() -> None:
        await traffic.translate()
        if loading.is_set():
            await asyncio.sleep(size.pause_while_loading_s)

    breaking = asyncio.create_task(asyncio.to_thread(_break_things, cluster, size.settle_s, loading))
    await keep_busy(8, act, lambda: not breaking.done())
    await breaking
    return Verdict(traffic.summary(), traffic.only("right"))


def _break_things(cluster: Cluster, settle_s: float, loading: threading.Event) -> None:
    def wait_for_load(wait: Callable[[int], None], index: int) -> None:
        loading.set()
        wait(index)
        loading.clear()
        time.sleep(settle_s)

    first, second = cluster.instances
    time.sleep(settle_s)
    wait_for_load(cluster.kill_worker, 0)

    second.kill()
    wait_for_load(cluster.restart, 1)

    # The handover comes as the loading ends, so the traffic stays whole.
    old = first.workers()
    first.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not any(worker.is_running() for worker in old))
    time.sleep(settle_s)

    for index, instance in enumerate(cluster.instances):
        instance.process.terminate()
        instance.process.wait(600)
        wait_for_load(cluster.restart, index)


async def soak(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    chance, memory, sent = random.Random(0), list[int](), Counter[str]()
    repeated = [traffic.sentence() for _ in range(50)]
    kinds = {"new": 35, "repeat": 25, "bad": 15, "get": 10, "leave": 10, "generate": 3, "leave a stream": 2}
    if "generate" not in cluster.models:
        del kinds["generate"], kinds["leave a stream"]
    workers = [instance.workers() for instance in cluster.instances]

    async def expect(status: int, request: bytes) -> None:
        reply = await exchange(traffic.port, request)
        traffic.outcomes["right" if reply.status == status else f"failed with {reply.status}"] += 1

    async def act() -> None:
        (kind,) = chance.choices(list(kinds), list(kinds.values()))
        sent[kind] += 1
        if sent.total() % max(1, size.requests // 200) == 0:
            memory.append(sum(instance.worker_bytes() for instance in cluster.instances))
        if kind in ("new", "repeat"):
            await traffic.translate(traffic.sentence(3) if kind == "new" else chance.choice(repeated))
        elif kind == "bad":
            body = chance.choice(
                [b"{", {"src_text": "a", "tgt_lang": f"x{chance.random()}"}, {str(chance.random()): 1}]
            )
            await expect(400, http_request("/translate", body))
        elif kind == "get":
            path = chance.choice(["/languages", "/health/ready", "/metrics", f"/{chance.random()}"])
            await expect(404 if path[1].isdigit() else 200, http_request(path))
        elif kind == "generate":
            await expect(200, http_request("/generate", {"prompt": traffic.sentence(3), "max_new_tokens": 4}))
        else:
            stream = http_request("/generate", {"prompt": traffic.sentence(3), "stream": True})
            request = traffic.request(f"{traffic.sentence()} {traffic.sentence()}") if kind == "leave" else stream
            await exchange(traffic.port, request[: chance.choice([-5, None, None])], chance.uniform(0, 0.3))
            traffic.outcomes["left"] += 1

    await keep_busy(USERS // 2, act, lambda: sent.total() < size.requests)
    quarter = len(memory) // 4
    second, last = statistics.mean(memory[quarter : 2 * quarter]), statistics.mean(memory[-quarter:])
    found = f"{traffic.summary()}; {second / 1e9:.2f} GB in the second quarter and {last / 1e9:.2f} GB in the last"
    same_workers = workers == [instance.workers() for instance in cluster.instances]
    is_correct = traffic.only("right", "left") and same_workers
    return Verdict(f"{found} ({last / second - 1:+.1%})", is_correct, abs(last / second - 1) <= 0.05)


async def idle_connections(cluster: Cluster, traffic: Traffic, size: Size) -> Verdict:
    """Nginx would shield the instances, so one of them gets as many again, directly."""
    whole, ports = traffic.request(traffic.sentence()), (traffic.port, cluster.instances[0].port)
    starts = (b"", whole[:20], whole[:-20])  # nothing, half of the headers, half of the body
    writers, waits_s = [], []
    try:
        for port in ports:
            for i in range(size.connections):
                writers.append((await asyncio.open_connection("127.0.0.1", port))[1])
                writers[-1].write(starts[i % 3])
        for port in ports * 10:
            started_s = time.monotonic()
            healthy = (await exchange(port, http_request("/health/ready"), 30)).status == 200
            waits_s.append(time.monotonic() - started_s)
            traffic.outcomes["right" if healthy else "failed health checks"] += 1
            await traffic.translate()
    finally:
        for writer in writers:
            writer.close()
    return Verdict(
        f"{traffic.summary()}; the slowest health check took {max(waits_s) * 1000:.0f} ms", traffic.only("right")
    )
