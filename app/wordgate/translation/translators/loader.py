"""Bring one listed translator from the hub, the cache or the generator into this worker."""

from collections.abc import Callable
from functools import partial

from gevent.lock import BoundedSemaphore

from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.engine.compute_thread import ComputeThread
from wordgate.engine.spec import BYTES_PER_VALUE, ModelSpec
from wordgate.models.listing import ListedTranslator, Listing, list_translators, named_translators, prepare_listed
from wordgate.models.prepare_process import already_prepared, in_subprocess
from wordgate.models.prepared import PreparedModel
from wordgate.translation.sentence_cache import CachedOutputs
from wordgate.translation.translators.base import Translator
from wordgate.translation.translators.seq2seq import load_seq2seq_translator

# A conversion holds a model in fp32, so few may run at once.
PREPARING_AT_ONCE = 2


class TranslatorLoader:
    """Its methods block only the calling greenlet, and raise ModelError."""

    def __init__(
        self,
        settings: Settings,
        compute: ComputeThread,
        outputs: CachedOutputs,
        metrics: ModelMetrics,
        generator: Callable[[], Translator],
    ) -> None:
        self._settings, self._compute, self._outputs, self._metrics = settings, compute, outputs, metrics
        self._generator = generator
        # Apart, so that a model on disk never waits for another's download.
        self._converting, self._checking = BoundedSemaphore(PREPARING_AT_ONCE), BoundedSemaphore(PREPARING_AT_ONCE)

    def list(self) -> Listing:
        named = named_translators(self._settings)
        if len(named) == 1 and not self._settings.languages:
            return Listing(named)  # it loads at once, which tells its pairs
        return in_subprocess(partial(list_translators, self._settings), self._settings.cache_folder)

    def prepare(self, listed: ListedTranslator) -> PreparedModel:
        if listed.request and not listed.fetch and (prepared := already_prepared(listed.request)):
            return prepared
        with self._checking if listed.is_prepared else self._converting:
            return in_subprocess(partial(prepare_listed, listed), self._settings.cache_folder)

    def load(self, listed: ListedTranslator, reserve: Callable[[int], None]) -> Translator:
        """`reserve` is told the bytes that it needs once the model is on disk, which may be minutes from now."""
        if not listed.request:
            return self._generator()
        prepared = self.prepare(listed)
        reserve(ModelSpec.read(prepared.about_folder).parameters * BYTES_PER_VALUE[prepared.precision])
        return load_seq2seq_translator(prepared, self._settings, self._compute, self._outputs, self._metrics)
