"""One process's models: their compute thread, and whether each is loading, serving or failed."""

import logging
from collections.abc import Callable
from typing import Any

from wordgate.engine.bridge import ComputeThread
from wordgate.errors import UnavailableError, WordgateError
from wordgate.hardware import thread_count
from wordgate.settings import Settings
from wordgate.translation.model import load_model
from wordgate.translation.service import TranslationService

log = logging.getLogger(__name__)

STOP_TIMEOUT_S = 10


class Runtime:
    def __init__(self, settings: Settings, workers: int = 1, on_crash: Callable[[], None] = lambda: None) -> None:
        self.settings, self.threads = settings, thread_count(settings, workers)
        self.failure: str | None = None
        self._cache_bytes = settings.cache_mb * 1_000_000 // workers
        self._on_crash = on_crash
        self._compute = ComputeThread(self._crashed)
        self._translation: TranslationService | None = None

    def load(self) -> None:
        """Block the calling greenlet until every model has loaded or failed."""
        try:
            model = load_model(self.settings, self._compute, self.threads, self._cache_bytes)
            self._translation = TranslationService(model, self.settings)
        except WordgateError as error:
            self.failure = str(error)
        except Exception as error:
            log.exception("Loading the translation model failed")
            self.failure = f"Loading the translation model failed: {error}"

    def close(self) -> bool:
        """False if the compute thread is still busy, in which case Python cannot exit normally."""
        return self._compute.stop(STOP_TIMEOUT_S)

    @property
    def ready(self) -> bool:
        return self._translation is not None and not self.failure

    @property
    def translation(self) -> TranslationService:
        if self.failure:
            raise UnavailableError(self.failure, "model_failed")
        if not self._translation:
            raise UnavailableError("The translation model is loading. Try again shortly.", "loading")
        return self._translation

    def states(self) -> dict[str, dict[str, Any]]:
        if self.failure:
            return {"translate": {"state": "failed", "error": self.failure}}
        if not self._translation:
            return {"translate": {"state": "loading"}}
        model = self._translation.model
        state = {"state": "ready", "model": model.name, "precision": model.precision, "kernels": model.kernels}
        return {"translate": state | ({"fallback": model.fallback_notice} if model.fallback_notice else {})}

    def _crashed(self, error: BaseException) -> None:
        log.critical("The compute thread died", exc_info=error)
        self.failure = "The compute thread died, and this worker is restarting."
        self._on_crash()
