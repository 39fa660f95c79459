"""The copies of one model: start them, feed them batches, and replace one that dies."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wordgate.errors import DeadlineError, ModelError, UnavailableError, WordgateError
from wordgate.repository.batcher import Batcher, Batching, Job
from wordgate.repository.channel import Emit
from wordgate.repository.failures import to_error, to_failure
from wordgate.repository.processes import RunnerProcess, Services
from wordgate.repository.runner.messages import Failure, Placement
from wordgate.repository.statistics import Statistics

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 60


@dataclass(frozen=True)
class Plan:
    config: dict[str, Any]
    batching: Batching
    timeout_s: float  # for one batch
    warm_up: Sequence[Any] = ()


class Pool:
    def __init__(self, placements: Sequence[Placement], services: Services, statistics: Statistics) -> None:
        self._services, self._statistics, self._model = services, statistics, placements[0].model
        self.runners = [RunnerProcess(placement, services, self._deliver) for placement in placements]
        self.serving: set[RunnerProcess] = set()
        self.failure: str | None = None  # to restart
        self._running: dict[int, tuple[Job, RunnerProcess]] = {}
        self._keepers: list[asyncio.Task[None]] = []

    async def open(self, config: dict[str, Any]) -> dict[str, Any]:
        """Start the processes, and return the config as the model completes it."""
        self._given = config
        completed: list[dict[str, Any]] = await asyncio.gather(*map(self._open, self.runners))
        return completed[0]

    async def start(self, plan: Plan) -> None:
        self._plan = plan
        self.batcher = Batcher(self._model, plan.batching, self._services.settings.max_model_queue_mb << 20)
        await asyncio.gather(*map(self._start, self.runners))
        self.serving = set(self.runners)
        self._keepers = [asyncio.create_task(self._keep(i)) for i in range(len(self.runners))]

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)
        await asyncio.gather(*(runner.stop() for runner in self.serving))
        for runner in self.runners:
            runner.kill()

    @property
    def trouble(self) -> str | None:
        return None if self.serving else self.failure or "its process died, and it is restarting"

    def state(self) -> dict[str, Any]:
        """For /health/ready."""
        if not self.trouble:
            return {"state": "ready"}
        return {"state": "failed" if self.failure else "loading", "error": self.trouble}

    async def run(self, job: Job, emit: Emit) -> Any:
        """Raises a WordgateError. Cancelling the caller drops the job."""
        if self.trouble:
            raise UnavailableError(f"Model '{self._model}' is not ready: {self.trouble}", "restarting")
        self.batcher.add(job)
        try:
            while not (reply := await job.replies.get()).final:
                await emit(reply)
        finally:
            self.batcher.discard(job)
            if running := self._running.pop(job.number, None):
                running[1].cancel(job.number)
        if isinstance(reply, Failure):
            raise to_error(reply)
        return reply

    async def _open(self, runner: RunnerProcess) -> Any:
        await runner.open()
        return await runner.order("complete", runner.placement, self._given)

    async def _start(self, runner: RunnerProcess) -> None:
        await runner.order("start", self._plan.config)
        for i, request in enumerate(self._plan.warm_up):
            replies, _ = await runner.order("run", {-1 - i: request})
            if failure := next((reply for reply in replies.values() if isinstance(reply, Failure)), None):
                raise ModelError(f"its warm-up failed: {failure.message}")

    async def _keep(self, index: int) -> None:
        pause_s = 0.0
        while True:
            runner, started_s = self.runners[index], time.monotonic()
            feeding = asyncio.create_task(self._feed(runner))
            try:
                await asyncio.wait([runner.gone])
            finally:
                feeding.cancel()
            log.error("The process of %s died; starting another", runner.placement.instance)
            self.serving.discard(runner)
            self._fail_running(runner, runner.death())
            self._services.changed()
            pause_s = pause_s if time.monotonic() - started_s < pause_s + 1 else 0
            while True:
                await asyncio.sleep(pause_s)
                pause_s = min(2 * pause_s + 0.5, LONGEST_PAUSE_S)
                if await self._replace(index):
                    break

    async def _replace(self, index: int) -> bool:
        runner = self.runners[index] = RunnerProcess(self.runners[index].placement, self._services, self._deliver)
        try:
            await self._open(runner)
            await self._start(runner)
            self.serving.add(runner)
            self.failure = None
        except WordgateError as error:
            runner.kill()
            self.failure = f"it failed to restart: {error}"
            log.error("%s: %s", runner.placement.instance, self.failure)
            if not self.serving:
                self.batcher.fail_all(Failure(f"Model '{self._model}': {self.failure}", "UnavailableError"))
        self._services.changed()
        return runner in self.serving

    async def _feed(self, runner: RunnerProcess) -> None:
        loop = asyncio.get_running_loop()
        while True:
            batch, now_s = await self.batcher.next_batch(), time.monotonic()
            self._running |= {job.number: (job, runner) for job in batch}
            overdue = loop.call_later(self._plan.timeout_s, self._give_up, runner)
            try:
                replies, phases_ns = await runner.order("run", {job.number: job.request for job in batch})
            except WordgateError:
                runner.kill()
                return
            finally:
                overdue.cancel()
            self._statistics.executed(
                sum(job.rows for job in batch), [now_s - job.queued_s for job in batch], phases_ns
            )
            for number, reply in replies.items():
                self._deliver(number, reply)

    def _give_up(self, runner: RunnerProcess) -> None:
        message = f"Model '{self._model}' took over {self._plan.timeout_s:g} s on one batch, so it is restarting."
        log.error(message)
        self._fail_running(runner, DeadlineError(message))
        runner.kill()

    def _fail_running(self, runner: RunnerProcess, error: WordgateError) -> None:
        for number in [number for number, (_, owner) in self._running.items() if owner is runner]:
            self._deliver(number, to_failure(error))

    def _deliver(self, number: int, reply: Any) -> None:
        if number in self._running:
            job, _ = self._running.pop(number) if reply.final else self._running[number]
            job.replies.put_nowait(reply)
