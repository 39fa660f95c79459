"""Load a converted encoder-decoder in short calls to the compute thread, so that other models go on serving."""

import time
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.backends.native.kernels import NativeKernels
from wordgate.engine.backends.select import AnyKernels, choose_kernels, work_meter
from wordgate.engine.compute_thread import ComputeThread, Stepper, return_freed_memory
from wordgate.engine.engine import Engine, Runner
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.seq2seq.beam_search import Output, Task
from wordgate.engine.seq2seq.model import Seq2SeqModel
from wordgate.engine.seq2seq.native_model import NativeSeq2Seq
from wordgate.engine.seq2seq.native_runner import NativeRunner
from wordgate.engine.seq2seq.runner import Seq2SeqRunner
from wordgate.engine.seq2seq.scheduler import Batch, SentenceRequest, Seq2SeqScheduler
from wordgate.engine.spec import ModelSpec
from wordgate.engine.threads import thread_count, use_threads

T = TypeVar("T")

TRIAL_SENTENCES, TRIAL_TOKENS = 8, 8
# Some sandboxes count a thread's time in ticks of this length, and a small model's trial can end within one.
COARSE_TICK_S = 0.01
# Loading takes steps for this long before the models that are serving get theirs.
LOADING_TURN_S = 0.03


class UnloadableEngine:
    """The only holder of a model, so that its memory goes whoever still refers to this."""

    def __init__(self, engine: Stepper[SentenceRequest]) -> None:
        self._engine: Stepper[SentenceRequest] | None = engine
        self._is_leaving = False

    @property
    def busy(self) -> bool:
        return self._engine is not None and self._engine.busy

    def add(self, request: SentenceRequest) -> None:
        if self._engine and not self._is_leaving:
            self._engine.add(request)
        else:
            request.on_done(ModelError("The model has been unloaded. Send the request again."))

    def step(self) -> None:
        if self._engine:
            self._engine.step()
            if self._is_leaving:
                self.unload()

    def unload(self) -> None:
        self._is_leaving = True
        if not self.busy:
            self._engine = None
            return_freed_memory()


@dataclass(frozen=True)
class LoadedSeq2Seq:
    engine: UnloadableEngine
    background_engine: UnloadableEngine  # for jobs, whose batch stands still while the other has work
    trial_tokens_per_s: float
    kernels: str
    notes: list[str]
    memory_bytes: int  # what it holds when idle

    def unload(self) -> None:
        """For the compute thread. Sentences that it already has are finished first; later ones fail."""
        self.engine.unload()
        self.background_engine.unload()


def open_model(spec: ModelSpec, weights_folder: Path, kernels: AnyKernels, slots: int) -> Seq2SeqModel:
    """Its `loading` is yet to be exhausted."""
    if isinstance(kernels, NativeKernels):
        return NativeSeq2Seq(spec, MappedWeights(weights_folder), kernels, slots)
    from wordgate.engine.seq2seq.torch_model import TorchSeq2Seq

    return TorchSeq2Seq(spec, MappedWeights(weights_folder), kernels, slots)


def load_model(spec: ModelSpec, weights_folder: Path, kernels: AnyKernels, slots: int) -> Seq2SeqModel:
    """In one go, and with no engine: for checks and benchmarks."""
    model = open_model(spec, weights_folder, kernels, slots)
    list(model.loading)
    return model


def runner_for(model: Seq2SeqModel, slots: int, first_slot: int = 0) -> NativeRunner | Seq2SeqRunner:
    if isinstance(model, NativeSeq2Seq):
        return NativeRunner(model, slots, first_slot)
    return Seq2SeqRunner(model, slots, first_slot)


def load_seq2seq(
    spec: ModelSpec, weights_folder: Path, library: Path | None, settings: Settings, metrics: ModelMetrics
) -> LoadedSeq2Seq:
    return finish(_load(spec, weights_folder, library, settings, metrics), lambda turn: turn())


def load_seq2seq_in_steps(
    spec: ModelSpec,
    weights_folder: Path,
    library: Path | None,
    settings: Settings,
    metrics: ModelMetrics,
    compute: ComputeThread,
) -> LoadedSeq2Seq:
    """Blocks only the calling greenlet."""
    return finish(_load(spec, weights_folder, library, settings, metrics), lambda turn: compute.call(turn).get())


def finish(steps: Generator[None, None, T], call: Callable[[Callable[[], T | None]], T | None]) -> T:
    """Run a generator to its result, a turn to each call."""
    result = None
    while result is None:
        result = call(partial(_take_turn, steps))
    return result


def _take_turn(steps: Generator[None, None, T]) -> T | None:
    end_s = time.monotonic() + LOADING_TURN_S
    try:
        next(steps)
        while time.monotonic() < end_s:
            next(steps)
    except StopIteration as stop:
        result: T = stop.value
        return result
    return None


def _load(
    spec: ModelSpec, weights_folder: Path, library: Path | None, settings: Settings, metrics: ModelMetrics
) -> Generator[None, None, LoadedSeq2Seq]:
    kernels, notes = choose_kernels(settings.translate_precision, settings.kernels, library)
    slots = settings.max_batch_tokens
    model = open_model(spec, weights_folder, kernels, 2 * slots)
    yield from model.loading
    runner, background_runner = runner_for(model, slots), runner_for(model, slots, first_slot=slots)
    # A model that cannot take one step should fail now, not at its first caller.
    runner.run(Batch({"warm-up": Task((spec.end_token,), (), 1, 1)}))
    tokens_per_s = yield from time_trial(runner, spec.end_token)
    runner.rest()
    return_freed_memory()
    threads = thread_count()
    new_scheduler = partial(Seq2SeqScheduler, slots, metrics, threads, model.least_lane_rows(threads))
    scheduler, background_scheduler = new_scheduler(), new_scheduler()
    meter = work_meter(kernels)
    engine = Engine(scheduler, runner, metrics, lambda: runner.rest(not background_scheduler.busy), meter)
    background_engine = Engine(
        background_scheduler, background_runner, metrics, lambda: background_runner.rest(not scheduler.busy), meter
    )
    memory_bytes = model.weights.read_bytes + (model.shortlist.nbytes if model.shortlist else 0)
    return LoadedSeq2Seq(
        UnloadableEngine(engine),
        UnloadableEngine(background_engine),
        tokens_per_s,
        kernels.name,
        list(notes),
        memory_bytes,
    )


def time_trial(runner: Runner[Batch, dict[Hashable, Output]], token: int) -> Generator[None, None, float]:
    """Source tokens a second, on a small batch of made-up sentences.

    It counts one thread's own time: other models are loading meanwhile, and by the clock it can take ten times as long.
    """
    task = Task((token,) * TRIAL_TOKENS, (), 2, TRIAL_TOKENS, min_new_tokens=TRIAL_TOKENS)
    batch = Batch(dict.fromkeys(range(TRIAL_SENTENCES), task))
    threads, spent_s = thread_count(), 0.0
    while batch:
        yield
        use_threads(1)
        started_s = time.thread_time()
        try:
            for key in runner.run(batch):
                del batch[key]
        finally:
            spent_s += time.thread_time() - started_s
            use_threads(threads)
    return threads * TRIAL_SENTENCES * TRIAL_TOKENS / (spent_s or COARSE_TICK_S)
