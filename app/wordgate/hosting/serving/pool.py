"""The copies of one model: start them, feed them batches, and replace one that dies or hangs."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from wordgate.core.errors import DeadlineError, ModelError, UnavailableError, WordgateError
from wordgate.hosting.failures import to_error, to_failure
from wordgate.hosting.runner.messages import Failure, Placement
from wordgate.hosting.serving.batcher import Batcher, Batching, QueuedRequest
from wordgate.hosting.serving.channel import Emit
from wordgate.hosting.serving.processes import FINALIZE_S, RunnerProcess, Services, awaiting
from wordgate.hosting.serving.statistics import Statistics
from wordgate.hosting.serving.tasks import spawn
from wordgate.hosting.serving.watchdog import Limits, watch

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 60


@dataclass(frozen=True)
class PoolConfig:
    config: dict[str, Any]
    batching: Batching
    timeout_s: float  # for one batch, even one that streams or waits for other models
    warm_up: Sequence[Any] = ()


class Pool:
    def __init__(
        self, placements: Sequence[Placement], services: Services, statistics: Statistics, limits: Limits
    ) -> None:
        self._services, self._statistics, self._model = services, statistics, placements[0].model
        self.limits = limits
        self.runners = [RunnerProcess(placement, services, self._deliver) for placement in placements]
        self.serving: set[RunnerProcess] = set()
        self.failure: str | None = None  # to restart
        self._cause = "its process died"  # of the last restart
        self._hangs_in_a_row = 0
        self._running: dict[int, tuple[QueuedRequest, RunnerProcess]] = {}
        self._keepers: list[asyncio.Future[None]] = []

    async def open(self, config: dict[str, Any]) -> dict[str, Any]:
        """Start the processes, and return the config as the model completes it."""
        self._given = config
        completed: list[dict[str, Any]] = await asyncio.gather(*map(self._open, self.runners))
        return completed[0]

    async def start(self, pool_config: PoolConfig) -> None:
        self._pool_config = pool_config
        self.batcher = Batcher(self._model, pool_config.batching, self._services.settings.max_model_queue_mb << 20)
        await asyncio.gather(*map(self._start, self.runners))
        self.serving = set(self.runners)
        self._keepers = [spawn(self._keep(i), f"Keeping {self._model} running") for i in range(len(self.runners))]

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        await asyncio.gather(*(runner.stop() for runner in self.serving))
        for runner in self.runners:
            runner.kill()

    @property
    def unavailable_reason(self) -> str | None:
        return None if self.serving else self.failure or f"{self._cause}, and it is restarting"

    def state(self) -> dict[str, Any]:
        """For /health/ready."""
        if not self.unavailable_reason:
            return {"state": "ready"}
        return {"state": "failed" if self.failure else "loading", "error": self.unavailable_reason}

    async def run(self, queued: QueuedRequest, emit: Emit) -> Any:
        """Raises a WordgateError. Cancelling the caller drops the request."""
        if self.unavailable_reason:
            raise self._not_ready()
        self.batcher.add(queued)
        try:
            with awaiting(self.runners):
                while not (reply := await queued.replies.get()).final:
                    await emit(reply)
        finally:
            self.batcher.discard(queued)
            if running := self._running.pop(queued.number, None):
                running[1].cancel(queued.number)
        if isinstance(reply, Failure):
            raise to_error(reply)
        return reply

    async def _open(self, runner: RunnerProcess) -> Any:
        async with self._loading():
            await runner.open()
            return await runner.order("complete", runner.placement, self._given)

    async def _start(self, runner: RunnerProcess) -> None:
        async with self._loading():
            await runner.order("start", self._pool_config.config)
            for i, request in enumerate(self._pool_config.warm_up):
                replies, _ = await runner.order("run", {-1 - i: request})
                if failure := next((reply for reply in replies.values() if isinstance(reply, Failure)), None):
                    raise ModelError(f"its warm-up failed: {failure.message}")

    @asynccontextmanager
    async def _loading(self) -> AsyncIterator[None]:
        limit = self.limits.load
        try:
            async with asyncio.timeout(limit.seconds):
                yield
        except TimeoutError:
            raise ModelError(f"it did not load within {limit.seconds:g} s. {limit.advice}") from None

    async def _keep(self, index: int) -> None:
        pause_s = 0.0
        while True:
            runner, started_s = self.runners[index], time.monotonic()
            self._retire(runner, await self._serve(runner))
            pause_s = pause_s if time.monotonic() - started_s < pause_s + 1 else 0
            # The queue outlasts a restart, unless that hangs too.
            patience_s = max(self.limits.silence.seconds, self._services.settings.stuck_after_s)
            giving_up = asyncio.get_running_loop().call_later(patience_s, self._fail_queue)
            try:
                await asyncio.wait([runner.gone], timeout=FINALIZE_S)  # until then it holds its memory
                while True:
                    await asyncio.sleep(pause_s)
                    pause_s = min(2 * pause_s + 0.5, LONGEST_PAUSE_S)
                    if await self._replace(index):
                        break
            finally:
                giving_up.cancel()

    async def _serve(self, runner: RunnerProcess) -> WordgateError:
        """Returns, when the copy can serve no more, what to tell the callers that it had."""

        def has_work() -> bool:
            return runner.is_busy or any(owner is runner for _, owner in self._running.values())

        tasks = [
            spawn(self._feed(runner), f"Feeding {runner.placement.instance}"),
            spawn(watch(runner, has_work, self.limits.silence), f"Watching {runner.placement.instance}"),
        ]
        try:
            ended, _ = await asyncio.wait([runner.gone, *tasks], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        errors = (task.exception() for task in ended)
        return next((error for error in errors if isinstance(error, WordgateError)), runner.death())

    def _retire(self, runner: RunnerProcess, error: WordgateError) -> None:
        hung = isinstance(error, DeadlineError)
        log.error("Replacing %s: %s", runner.placement.instance, error)
        runner.kill()
        self.serving.discard(runner)
        self._cause = "it hung" if hung else "its process died"
        self._services.changed()
        self._fail_running(runner, error)
        self._hangs_in_a_row += hung
        # A new copy hung too, so each request in the queue would only wait for all those ahead of it to time out.
        if hung and self._hangs_in_a_row > len(self.runners):
            message = f"Model '{self._model}' keeps hanging, so this request was not run."
            self.batcher.fail_all(Failure(message, "UnavailableError", "restarting"))

    async def _replace(self, index: int) -> bool:
        runner = self.runners[index] = RunnerProcess(self.runners[index].placement, self._services, self._deliver)
        try:
            await self._open(runner)
            await self._start(runner)
            self.serving.add(runner)
            self.failure = None
        except Exception as error:  # such as for want of a descriptor or of memory, which may pass
            runner.kill()
            self.failure = f"it failed to restart: {error}"
            is_unexpected = not isinstance(error, WordgateError)
            log.error("%s: %s; trying again", runner.placement.instance, self.failure, exc_info=is_unexpected)
            self._fail_queue()
        self._services.changed()
        return runner in self.serving

    async def _feed(self, runner: RunnerProcess) -> None:
        """Ends only by raising."""
        while True:
            await self._run_batch(runner, await self.batcher.next_batch())

    async def _run_batch(self, runner: RunnerProcess, batch: list[QueuedRequest]) -> None:
        longest_s, now_s = self._pool_config.timeout_s, time.monotonic()
        self._running |= {queued.number: (queued, runner) for queued in batch}
        try:
            async with asyncio.timeout(longest_s):
                replies, phases_ns = await runner.order("run", {queued.number: queued.request for queued in batch})
        except TimeoutError:
            message = f"Model '{self._model}' took over {longest_s:g} s on one batch, so it is restarting."
            raise DeadlineError(message) from None
        runner.responses += len(replies)
        self._statistics.executed(
            sum(queued.rows for queued in batch), [now_s - queued.queued_s for queued in batch], phases_ns
        )
        for number, reply in replies.items():
            self._deliver(number, reply)

    def _fail_queue(self) -> None:
        """Unless another copy can serve it."""
        if self.unavailable_reason:
            self.batcher.fail_all(to_failure(self._not_ready()))

    def _not_ready(self) -> UnavailableError:
        return UnavailableError(f"Model '{self._model}' is not ready: {self.unavailable_reason}", "restarting")

    def _fail_running(self, runner: RunnerProcess, error: WordgateError) -> None:
        for number in [number for number, (_, owner) in self._running.items() if owner is runner]:
            self._deliver(number, to_failure(error))

    def _deliver(self, number: int, reply: Any) -> None:
        if not isinstance(reply, Failure):
            self._hangs_in_a_row = 0
        if number in self._running:
            queued, _ = self._running.pop(number) if reply.final else self._running[number]
            queued.replies.put_nowait(reply)
