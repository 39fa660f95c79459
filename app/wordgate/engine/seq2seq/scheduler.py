"""Continuous batching: decide, at every step, which sentences join and leave the running batch."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from wordgate.core.metrics import ModelMetrics
from wordgate.engine.fair_queue import FairQueue
from wordgate.engine.seq2seq.beam_search import Output, Task

log = logging.getLogger(__name__)

# Encoding stalls the sentences that are running, so each step takes in only about this much.
MAX_ENCODED_TOKENS = 256
# One sentence is too few rows to hide the reading of the encoder's weights. So a batch takes in new ones less often
# as it grows: at every step while it is small, and one step later for each so many sentences that it has.
SENTENCES_PER_SKIPPED_STEP = 6
# Short sentences need little memory, but every row makes the step longer for all.
BUDGET_TOKENS_PER_ROW = 128
# From so many rows of separate requests on, a larger batch does hardly more in a second, and only takes longer steps.
# A long sentence needs many steps, so then the short ones wait for it. A document counts as one request.
CROWD_ROWS_PER_THREAD = 15
# Each lane reads the weights for its own rows alone.
CROWD_ROWS_PER_LANE = 24
# Finding the sentences that are overdue reads the whole queue.
OVERDUE_CHECK_S = 0.5


class Batch(dict[Hashable, Task]):
    """Every running sentence. A runner may take up to `most_steps`, and then says how many it took.

    With lanes, both are the lanes' mean.
    """

    most_steps = steps_taken = 1


@dataclass(frozen=True)
class Priority:
    """Where a sentence stands in its caller's line."""

    arrived_s: float = 0  # its request's time, so that further sentences and retries go ahead of newer requests
    due_s: float = math.inf  # from when it no longer waits its turn
    is_long: bool = False  # long documents have a lane of their own, or a letter would wait for a whole book
    is_background: bool = False  # a job's, which nobody waits for


FIRST_COME = Priority()


@dataclass(eq=False)
class SentenceRequest:
    task: Task
    caller: Hashable
    on_done: Callable[[Output | Exception], None]  # called on the compute thread; must not block
    priority: Priority = FIRST_COME
    cancelled: bool = False  # any thread may set this; on_done may then never be called
    queued_s: float = field(default_factory=time.monotonic)


class Seq2SeqScheduler:
    """Callers take turns, one sentence each, so a long document blocks nobody."""

    def __init__(
        self, max_batch_tokens: int, metrics: ModelMetrics, threads: int = 2, least_lane_rows: int = 0
    ) -> None:
        self._max_batch_tokens, self._metrics = max_batch_tokens, metrics
        crowd_has_lanes = 0 < least_lane_rows <= threads * CROWD_ROWS_PER_LANE
        rows_each = CROWD_ROWS_PER_LANE if crowd_has_lanes else CROWD_ROWS_PER_THREAD
        # A lone thread cannot use all of the memory's bandwidth, so it needs as many rows as two.
        self.crowd_rows = max(2, threads) * rows_each
        self._max_rows = max_batch_tokens // BUDGET_TOKENS_PER_ROW
        self._waiting: FairQueue[SentenceRequest] = FairQueue()
        self._overdue: FairQueue[SentenceRequest] = FairQueue()
        self._checked_overdue_s = time.monotonic()
        self._running: list[SentenceRequest] = []
        self._held: dict[SentenceRequest, int] = {}  # have had their turn, at this step, and have room kept
        self._step = 0
        # Were in a step that failed. Each runs again alone, so that only the one at fault fails.
        self._suspects: deque[SentenceRequest] = deque()
        self._admitted_step = 0
        self._is_filling = False  # the last step took in all that it may

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._overdue or self._held or self._running or self._suspects)

    def add(self, request: SentenceRequest) -> None:
        if request.task.max_slots > self._max_batch_tokens or request.task.num_beams > self._max_rows:
            request.on_done(
                ValueError(f"a sentence that needs {request.task.max_slots} tokens can never fit the batch")
            )
        else:
            self._waiting.add(request, request.caller, request.priority.is_long, request.priority.arrived_s)

    def schedule(self) -> Batch:
        self._running = [request for request in self._running if not request.cancelled]
        self._held = {request: step for request, step in self._held.items() if not request.cancelled}
        if not self._suspects:
            self._admit()
        elif not self._running:
            self._running.append(self._suspects.popleft())
        batch = Batch({request: request.task for request in self._running})
        if not self._is_filling:
            batch.most_steps = max(1, self._steps_to_admission())
        return batch

    def record(self, batch: Batch, finished: Mapping[Hashable, Output]) -> None:
        self._step += batch.steps_taken
        for request in self._running:
            if request in finished:
                request.on_done(finished[request])
        self._running = [request for request in self._running if request not in finished]

    def record_failure(self, batch: Batch, error: Exception) -> None:
        failed, self._running = self._running, []
        if len(failed) == 1:
            failed[0].on_done(error)
        else:
            log.warning("A step failed with %s; its %d sentences run again singly", type(error).__name__, len(failed))
            self._suspects += failed

    def _steps_to_admission(self) -> int:
        return self._admitted_step + 1 + len(self._running) // SENTENCES_PER_SKIPPED_STEP - self._step

    def _admit(self) -> None:
        if self._running and self._steps_to_admission() > 0 and not self._is_filling:
            return
        # A sentence reserves the most it could use, so nothing that runs ever has to be evicted.
        tokens = sum(request.task.max_slots for request in chain(self._running, self._held))
        rows = sum(request.task.num_beams for request in chain(self._running, self._held))
        encoded = 0
        self._find_overdue()
        while (queue := self._overdue or self._waiting) and encoded < MAX_ENCODED_TOKENS:
            request = queue.peek()
            if not request.cancelled:
                tokens, rows = tokens + request.task.max_slots, rows + request.task.num_beams
                if tokens > self._max_batch_tokens or rows > self._max_rows:
                    break  # not skipped, or small sentences could starve a large one
                encoded += len(request.task.source)
                self._held[request] = self._step
            queue.pop()
        self._is_filling = encoded >= MAX_ENCODED_TOKENS
        starting = self._choose_held()
        for request in [request for request in self._held if request in starting]:
            del self._held[request]
            self._running.append(request)
            self._admitted_step = self._step
            if not request.priority.is_background:
                self._metrics.queue_wait.observe(time.monotonic() - request.queued_s)

    def _choose_held(self) -> set[SentenceRequest]:
        """In a crowd, the longest go first. None is held so long that it takes more steps than the longest needs."""
        if not self._held:
            return set()
        # A translation takes about a step for each token of its source.
        steps = {request: self._step - held + len(request.task.source) for request, held in self._held.items()}
        most_steps = max(len(request.task.source) for request in chain(self._running, self._held))
        rows = {request.priority.arrived_s: request.task.num_beams for request in self._running}
        starting = set()
        for request in sorted(steps, key=steps.__getitem__, reverse=True):
            if steps[request] < most_steps and sum(rows.values()) >= self.crowd_rows:
                break
            starting.add(request)
            rows[request.priority.arrived_s] = request.task.num_beams
        return starting

    def _find_overdue(self) -> None:
        """Turns alone would keep a request of many sentences waiting for as long as newer callers keep coming."""
        now_s = time.monotonic()
        if now_s - self._checked_overdue_s >= OVERDUE_CHECK_S:
            self._checked_overdue_s = now_s
            for request in self._waiting.discard(lambda request: request.priority.due_s <= now_s):
                self._overdue.add(request, caller=None, rank=request.priority.due_s)
