"""One process's models: their compute threads, and whether each is loading, serving or failed."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import gevent

from wordgate.engine.bridge import ComputeThread
from wordgate.engine.startup import start_torch
from wordgate.errors import NotServedError, UnavailableError, WordgateError
from wordgate.generation.model import load_generator
from wordgate.generation.service import GenerationService
from wordgate.gpus import Gpu
from wordgate.hardware import thread_count, usable_memory_bytes
from wordgate.settings import Settings
from wordgate.translation.model import load_model
from wordgate.translation.service import TranslationService

log = logging.getLogger(__name__)

STOP_TIMEOUT_S = 10
NOUNS = {"translate": "translation model", "generate": "generation model"}

Service = TranslationService | GenerationService


class Runtime:
    """A model's role is `translate` or `generate`."""

    def __init__(
        self, settings: Settings, workers: int = 1, gpu: Gpu | None = None, on_crash: Callable[[], None] = lambda: None
    ) -> None:
        self.settings, self.threads = settings, thread_count(settings, workers)
        self.services: dict[str, Service] = {}
        self.failures: dict[str, str] = {}
        self._workers, self._gpu, self._on_crash = workers, gpu, on_crash
        self._computes = [ComputeThread(self._crashed) for _ in range(2 if gpu else 1)]

    def load(self, on_settled: Callable[[str], None] = lambda role: None) -> None:
        """Block the calling greenlet until every model has loaded or failed. Each serves as soon as it can."""
        torch_started = [compute.call(partial(start_torch, self.threads)) for compute in self._computes]
        loading = [gevent.spawn(self._load, role, on_settled) for role in self.settings.models]
        try:
            for started in torch_started:
                started.get()
            gevent.joinall(loading, raise_error=True)
        finally:
            gevent.killall(loading)

    def close(self) -> bool:
        """False if a compute thread is still busy, in which case Python cannot exit normally."""
        return all([compute.stop(STOP_TIMEOUT_S) for compute in self._computes])  # noqa: C419 - each must be stopped

    @property
    def translation(self) -> TranslationService:
        return cast(TranslationService, self.service("translate"))

    @property
    def generation(self) -> GenerationService:
        return cast(GenerationService, self.service("generate"))

    def service(self, role: str) -> Service:
        """Raises a WordgateError with the reason unless the model serves."""
        if role not in self.settings.models:
            raise NotServedError(f"This instance has no {NOUNS[role]}: WORDGATE_{role.upper()}_MODEL is none.")
        if role in self.failures:
            raise UnavailableError(self.failures[role], "model_failed")
        if role not in self.services:
            raise UnavailableError(f"The {NOUNS[role]} is loading. Try again shortly.", "loading")
        return self.services[role]

    def require_ready(self) -> None:
        """Ready means that every model has loaded or failed, and that at least one serves."""
        for role in self.settings.models:
            if role not in self.failures or len(self.failures) == len(self.settings.models):
                self.service(role)

    def states(self) -> dict[str, dict[str, Any]]:
        return {role: self._state(role) for role in self.settings.models}

    def _state(self, role: str) -> dict[str, Any]:
        if role in self.failures:
            return {"state": "failed", "error": self.failures[role]}
        if role not in self.services:
            return {"state": "loading"}
        model = self.services[role].model
        return {"state": "ready", "model": model.name, **model.about}

    def _load(self, role: str, on_settled: Callable[[str], None]) -> None:
        try:
            self.services[role] = self._load_translator() if role == "translate" else self._load_generator()
        except WordgateError as error:
            self.failures[role] = str(error)
        except Exception as error:
            log.exception("Loading the %s failed", NOUNS[role])
            self.failures[role] = f"Loading the {NOUNS[role]} failed: {error}"
        on_settled(role)

    def _load_translator(self) -> TranslationService:
        cache_bytes = self.settings.cache_mb * 1_000_000 // self._workers
        return TranslationService(load_model(self.settings, self._computes[0], cache_bytes), self.settings)

    def _load_generator(self) -> GenerationService:
        memory_bytes = usable_memory_bytes() // self.settings.instances // self._workers
        model = load_generator(self.settings, self._computes[-1], self._gpu, memory_bytes)
        return GenerationService(model, self.settings, lambda: self.translation)

    def _crashed(self, error: BaseException) -> None:
        log.critical("The compute thread died", exc_info=error)
        self.failures = dict.fromkeys(self.settings.models, "The compute thread died, and this worker is restarting.")
        self._on_crash()
