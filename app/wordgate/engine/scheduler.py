"""Continuous batching: decide, at every step, which sentences join and leave the running batch."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Protocol

from wordgate.engine.search import Output, Task

# Encoding stalls the sentences that are running, so each step takes in only about this much.
MAX_ENCODED_TOKENS = 256
# Short sentences need little memory, but every row makes the step longer for all.
BUDGET_TOKENS_PER_ROW = 128


class Engine(Protocol):
    def add(self, tasks: Mapping[Hashable, Task]) -> None: ...

    def step(self) -> dict[Hashable, Output]:
        """Decode one token of every sentence, and return those that finished."""

    def remove(self, key: Hashable) -> None: ...


@dataclass(eq=False)
class Job:
    task: Task
    caller: Hashable
    on_done: Callable[[Output | Exception], None]  # called on the compute thread; must not block
    cancelled: bool = False  # any thread may set this; on_done may then never be called


class Scheduler:
    """Lives on the compute thread. Callers take turns, one sentence each, so a long document blocks nobody."""

    def __init__(self, engine: Engine, max_batch_tokens: int) -> None:
        self._engine = engine
        self._max_batch_tokens = max_batch_tokens
        self._max_rows = max_batch_tokens // BUDGET_TOKENS_PER_ROW
        self._waiting: dict[Hashable, deque[Job]] = {}
        self._running: dict[Hashable, Job] = {}

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, job: Job) -> None:
        if job.task.max_slots > self._max_batch_tokens or job.task.num_beams > self._max_rows:
            job.on_done(ValueError(f"a sentence that needs {job.task.max_slots} tokens can never fit the batch"))
        else:
            self._waiting.setdefault(job.caller, deque()).append(job)

    def step(self) -> None:
        for job in [job for job in self._running.values() if job.cancelled]:
            self._release(job)
        admitted = self._admit()
        results: Mapping[Hashable, Output | Exception]
        try:
            if admitted:
                self._engine.add(admitted)
            results = self._engine.step() if self._running else {}
        except Exception as error:
            results = dict.fromkeys(self._running, error)
        for key, result in results.items():
            self._release(key).on_done(result)

    def _admit(self) -> dict[Hashable, Task]:
        # A sentence reserves the most it could use, so nothing that runs ever has to be evicted.
        tokens = sum(job.task.max_slots for job in self._running.values())
        rows = sum(job.task.num_beams for job in self._running.values())
        admitted: dict[Hashable, Task] = {}
        encoded = 0
        while self._waiting and encoded < MAX_ENCODED_TOKENS:
            caller, jobs = next(iter(self._waiting.items()))
            job = jobs[0]
            if not job.cancelled:
                tokens, rows = tokens + job.task.max_slots, rows + job.task.num_beams
                if tokens > self._max_batch_tokens or rows > self._max_rows:
                    break  # not skipped, or small sentences could starve a large one
                encoded += len(job.task.source)
                self._running[job], admitted[job] = job, job.task
            jobs.popleft()
            del self._waiting[caller]
            if jobs:
                self._waiting[caller] = jobs
        return admitted

    def _release(self, key: Hashable) -> Job:
        self._engine.remove(key)
        return self._running.pop(key)
