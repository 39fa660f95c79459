"""An engine's step: the scheduler chooses a batch, the runner computes it, and the scheduler records the result."""

from collections.abc import Callable, Sized
from typing import Generic, Protocol, TypeVar

from wordgate.core.errors import is_fatal
from wordgate.core.metrics import ModelMetrics

Request = TypeVar("Request", contravariant=True)
Batch = TypeVar("Batch", bound=Sized)
Result = TypeVar("Result", contravariant=True)
RunnerBatch = TypeVar("RunnerBatch", contravariant=True)
RunnerResult = TypeVar("RunnerResult", covariant=True)


class Scheduler(Protocol[Request, Batch, Result]):
    """Chooses and records. It never calls the model."""

    @property
    def busy(self) -> bool: ...

    def add(self, request: Request, /) -> None: ...

    def schedule(self) -> Batch:
        """What the next step computes, which may be nothing."""

    def record(self, batch: Batch, result: Result, /) -> None: ...

    def record_failure(self, batch: Batch, error: Exception, /) -> None:
        """Only the request at fault is to fail, so each of several must be scheduled again by itself."""


class Runner(Protocol[RunnerBatch, RunnerResult]):
    """Has the model, and answers in token ids."""

    def run(self, batch: RunnerBatch, /) -> RunnerResult: ...


class Engine(Generic[Request, Batch, Result]):
    """Lives on the compute thread."""

    def __init__(
        self,
        scheduler: Scheduler[Request, Batch, Result],
        runner: Runner[Batch, Result],
        metrics: ModelMetrics,
        on_idle: Callable[[], None] = lambda: None,
        take_work: Callable[[], tuple[float, float]] | None = None,
    ) -> None:
        """`take_work` gives the operations and the bytes of weights since it was last called."""
        self._take_work = take_work
        self._scheduler, self._runner, self._metrics, self._on_idle = scheduler, runner, metrics, on_idle

    @property
    def busy(self) -> bool:
        return self._scheduler.busy

    def add(self, request: Request) -> None:
        self._scheduler.add(request)

    def step(self) -> None:
        batch = self._scheduler.schedule()
        if len(batch):
            self._run(batch)
        if not self.busy:
            self._on_idle()

    def _run(self, batch: Batch) -> None:
        self._metrics.batch_size.observe(len(batch))
        try:
            result = self._runner.run(batch)
        except Exception as error:
            if is_fatal(error):
                raise
            self._scheduler.record_failure(batch, error)
        else:
            if self._take_work:
                self._metrics.count_work(*self._take_work())
            self._scheduler.record(batch, result)
