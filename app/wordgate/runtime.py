"""One process's models: their compute threads, and whether each is loading, serving or failed."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import gevent
import psutil
from gevent.event import Event

from wordgate.core.errors import ModelError, NotServedError, SettingsError, UnavailableError, first_line
from wordgate.core.gpus import Gpu, fallback_notice, why_no_gpu
from wordgate.core.hardware import memory_share_bytes, thread_count
from wordgate.core.late_imports import import_in_thread
from wordgate.core.metrics import MEMORY, WORKER_STARTS, ModelMetrics
from wordgate.core.readiness import first_obstacle, is_ready
from wordgate.core.settings import GENERATOR_ENTRY, Settings
from wordgate.engine.causal.loading import release_gpu_memory
from wordgate.engine.compute_thread import ComputeThread
from wordgate.engine.threads import use_threads
from wordgate.generation.backend import GenerationBackend
from wordgate.generation.service import GenerationService
from wordgate.served_model import ServedModel, Service
from wordgate.store.service import Store
from wordgate.translation.languages.detection import Detector
from wordgate.translation.sentence_cache import CachedOutputs
from wordgate.translation.service import TranslationService
from wordgate.translation.translators.base import Translator
from wordgate.translation.translators.loader import TranslatorLoader
from wordgate.translation.translators.pool import TranslatorPool

if TYPE_CHECKING:
    from wordgate.hosting.link import Link

log = logging.getLogger(__name__)

STOP_TIMEOUT_S = 10
RESTARTING = "The compute thread died or is stuck, and this worker is restarting. Try again shortly."
NOUNS = {"translate": "translation model", "generate": "generation model"}


@dataclass(frozen=True)
class Host:
    """What Gunicorn's master tells a worker."""

    workers: int = 1
    gpu: Gpu | None = None
    folder: Path | None = None  # shared by the instance's workers


def for_translating(settings: Settings) -> Settings:
    """For a process that only translates: without the generator, unless the list of translators names it."""
    return settings if GENERATOR_ENTRY in settings.translator_entries else replace(settings, generate_model="none")


def _is_failure(leaving_on: BaseException | None) -> bool:
    """Gunicorn ends a worker that has stalled by raising SystemExit(1) in it, and one that is told to quit with 0."""
    return bool(leaving_on.code) if isinstance(leaving_on, SystemExit) else isinstance(leaving_on, Exception)


class Runtime:
    def __init__(self, settings: Settings, host: Host = Host(), quarantines: bool = True) -> None:
        self.settings, self.host, self.threads = settings, host, thread_count(settings, host.workers)
        self._quarantines = quarantines
        loaders: dict[str, Callable[[ModelMetrics], Service]] = {
            "translate": self._load_translator,
            "generate": self._load_generator,
        }
        self.models = {label: ServedModel(label, NOUNS[label], loaders[label]) for label in settings.models}
        self.crashed = Event()  # once a compute thread is dead or stuck; only a new process mends that
        self.waiters: set[gevent.Greenlet[Any, Any]] = set()  # requests that a crash must fail
        self.crashed.rawlink(self._fail_waiters)
        self._computes = [ComputeThread(self._thread_died) for _ in range(2 if host.gpu else 1)]
        self._watchers = [gevent.spawn(self._watch, compute) for compute in self._computes]
        self._pool: TranslatorPool | None = None
        self.store = Store(settings, lambda: self.translation)
        self.repository: Link | None = None
        if settings.hosts_models and host.folder:
            from wordgate.hosting import link

            self.repository = link.Link(host.folder)
        WORKER_STARTS.inc()

    def load(self, on_settled: Callable[[ServedModel], None] = lambda served: None) -> None:
        """Block the calling greenlet until every model has loaded or failed. Each serves as soon as it can."""

        def load(served: ServedModel) -> None:
            served.load()
            on_settled(served)

        for compute in self._computes:
            compute.call(partial(use_threads, self.threads))
        loading = [gevent.spawn(load, served) for served in self.models.values()]
        try:
            gevent.joinall(loading, raise_error=True)
        finally:
            gevent.killall(loading)

    def close(self) -> bool:
        """False if a compute thread is still busy, in which case Python cannot exit normally."""
        gevent.killall(self._watchers)
        self.store.close(has_failed=_is_failure(sys.exception()))
        if self._pool:
            self._pool.close()
        stopped = [compute.stop(STOP_TIMEOUT_S) for compute in self._computes]
        return all(stopped)

    @property
    def translation(self) -> TranslationService:
        return cast(TranslationService, self.service("translate"))

    @property
    def generation(self) -> GenerationService:
        return cast(GenerationService, self.service("generate"))

    @property
    def is_refusing_translations(self) -> bool:
        """For lack of room or time, just now."""
        service = self.models["translate"].service if "translate" in self.models else None
        return isinstance(service, TranslationService) and service.admission.is_refusing()

    def service(self, label: str) -> Service:
        """Raises a WordgateError with the reason unless the model serves."""
        if label not in self.models:
            raise NotServedError(f"This instance has no {NOUNS[label]}: WORDGATE_{label.upper()}_MODEL is none.")
        if self.crashed.is_set():
            raise UnavailableError(RESTARTING, "restarting")
        return self.models[label].require_service()

    def require_ready(self, name: str | None = None) -> None:
        """Raises UnavailableError unless that model serves or, without a name, the instance is ready."""
        states = {name: self.states()[name]} if name else self.states()
        if is_ready(states):
            return
        if not states:
            raise UnavailableError("No model is loaded.", "model_failed")
        name = first_obstacle(states)
        if name in self.models:
            self.service(name)
        elif states[name]["state"] == "loading":
            raise UnavailableError(f"The model '{name}' is loading. Try again shortly.", "loading")
        else:
            raise UnavailableError(f"The model '{name}' failed: {states[name]['error']}", "model_failed")

    def built_in_states(self) -> dict[str, dict[str, Any]]:
        if self.crashed.is_set():
            return {label: {"state": "failed", "error": RESTARTING} for label in self.models}
        return {label: served.state() for label, served in self.models.items()}

    def states(self) -> dict[str, dict[str, Any]]:
        return self.built_in_states() | (self.repository.states() if self.repository else {})

    def update_gauges(self) -> None:
        MEMORY.set(psutil.Process().memory_info().rss)
        for label, state in self.built_in_states().items():
            self.models[label].metrics.ready.set(state["state"] == "ready")

    def _load_translator(self, metrics: ModelMetrics) -> TranslationService:
        if GENERATOR_ENTRY in self.settings.translator_entries and "generate" not in self.models:
            raise SettingsError(
                f"WORDGATE_TRANSLATE_MODEL lists `{GENERATOR_ENTRY}`, but WORDGATE_GENERATE_MODEL is none. "
                "Name a generator there, or take that entry out."
            )
        settings, detector = self.settings, gevent.get_hub().threadpool.spawn(Detector, self.settings.cache_folder)
        outputs = CachedOutputs(settings.cache_mb * 1_000_000 // self.host.workers)

        def load_generator_as_translator() -> Translator:
            import_in_thread("wordgate.generation.translating.translator")
            from wordgate.generation.translating.translator import PromptedTranslator

            return PromptedTranslator(self._wait_for_generator(), detector.get(), outputs, metrics)

        loader = TranslatorLoader(settings, self._computes[0], outputs, metrics, load_generator_as_translator)
        share_bytes = memory_share_bytes(self.settings, self.host.workers)
        self._pool = TranslatorPool(loader.list(), loader, settings.translator_budget_bytes(share_bytes), share_bytes)
        self._pool.start()
        return TranslationService(self._pool, detector.get(), settings, metrics, self._quarantines)

    def _wait_for_generator(self) -> GenerationService:
        served = self.models["generate"]
        served.settled.wait()
        if not isinstance(served.service, GenerationService):
            raise ModelError(f"The generator did not load, so it cannot translate. {served.failure}")
        return served.service

    def _load_generator(self, metrics: ModelMetrics) -> GenerationService:
        load = self._connect_to_generator if self.settings.generates_remotely else self._load_local_generator
        return GenerationService(load(metrics), self.settings, metrics, lambda: self.translation)

    def _connect_to_generator(self, metrics: ModelMetrics) -> GenerationBackend:
        import_in_thread("wordgate.generation.backends.remote")
        from wordgate.generation.backends.remote import RemoteBackend

        remote = RemoteBackend(self.settings, metrics)
        remote.probe()
        self._watchers.append(gevent.spawn(remote.keep_probing))
        return remote

    def _load_local_generator(self, metrics: ModelMetrics) -> GenerationBackend:
        import_in_thread("wordgate.generation.model")
        from wordgate.generation.model import load_generator

        settings, gpu = self.settings, self.host.gpu
        memory_bytes = memory_share_bytes(settings, self.host.workers)
        workers = settings.instances * self.host.workers
        if not gpu:
            return load_generator(
                settings, self._computes[0], None, memory_bytes, metrics, why_no_gpu(settings), workers
            )
        try:
            return load_generator(settings, self._computes[1], gpu, memory_bytes, metrics)
        except Exception as error:
            if settings.generate_device != "auto":
                raise
            notice = fallback_notice(gpu, first_line(error))
        # On the CPU it shares the translator's thread, since two would halve each other's speed.
        self._computes[1].call(release_gpu_memory).get()
        self._computes[1].stop(STOP_TIMEOUT_S)
        return load_generator(settings, self._computes[0], None, memory_bytes, metrics, notice, workers)

    def _watch(self, compute: ComputeThread) -> None:
        """Counts its own turns and not the clock, so that a machine that was suspended is not taken to be stuck."""
        step, stuck_s = None, 0
        while stuck_s < self.settings.stuck_after_s:
            self.update_gauges()
            gevent.sleep(1)
            previous, step = step, compute.step_in_progress
            stuck_s = stuck_s + 1 if step and step is previous else 0
        log.critical("The compute thread has been stuck in one step for %d s (WORDGATE_STUCK_AFTER_S)", stuck_s)
        self.crashed.set()

    def _fail_waiters(self, _: object) -> None:
        while self.waiters:
            self.waiters.pop().throw(UnavailableError(RESTARTING, "restarting"))

    def _thread_died(self, error: BaseException) -> None:
        log.critical("The compute thread died", exc_info=error)
        self.crashed.set()
