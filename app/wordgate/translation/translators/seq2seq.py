"""An encoder-decoder on the batched engine."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import gevent

from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.core.throughput import Throughput
from wordgate.engine.compute_thread import ComputeThread, run_in_thread
from wordgate.engine.seq2seq.loading import load_seq2seq_in_steps
from wordgate.engine.seq2seq.scheduler import SentenceRequest
from wordgate.engine.spec import ModelSpec
from wordgate.models.families import translator_family
from wordgate.models.listing import Targets
from wordgate.models.prepared import PreparedModel
from wordgate.models.tokenizers import Tokenizer
from wordgate.translation.engine_client import EngineClient
from wordgate.translation.request import Options
from wordgate.translation.sentence_cache import CachedOutputs, SentenceCache
from wordgate.translation.sentences import SentenceTranslator
from wordgate.translation.source_reader import SourceReader

log = logging.getLogger(__name__)

# The trial leaves out text handling and retries, and it is better to refuse a few callers than to keep many waiting.
TRIAL_SHARE = 0.5


@dataclass(frozen=True)
class Seq2SeqTranslator:
    name: str
    about: dict[str, str | int]
    spec: ModelSpec
    tokenizer: Tokenizer
    cache: SentenceCache
    throughput: Throughput
    memory_bytes: int
    unload: Callable[[], None]
    unavailable_reason = None  # once loaded, it serves
    uses_instructions = False

    @property
    def targets(self) -> Targets:
        return self.tokenizer.targets

    def for_pair(
        self, pair: tuple[str, str], options: Options, client: EngineClient
    ) -> Callable[[], SentenceTranslator]:
        run, beams = partial(client.run, self.cache, self.throughput), options.num_beams or self.spec.default_beams
        reader = SourceReader(self.tokenizer, self.spec.max_positions)
        return partial(SentenceTranslator, self.tokenizer, self.spec.max_positions, run, pair, beams, reader)


def load_seq2seq_translator(
    prepared: PreparedModel, settings: Settings, compute: ComputeThread, outputs: CachedOutputs, metrics: ModelMetrics
) -> Seq2SeqTranslator:
    """Blocks only the calling greenlet. Raises ModelError."""
    spec = ModelSpec.read(prepared.about_folder)
    read_tokenizer = partial(translator_family(spec.family).tokenizer, prepared.about_folder, spec)
    tokenizer = run_in_thread(gevent.get_hub().threadpool, read_tokenizer)
    settings = replace(settings, precision=prepared.precision)  # a model that int8 spoils is prepared in fp32
    loaded = load_seq2seq_in_steps(spec, prepared.weights_folder, prepared.library, settings, metrics, compute)

    def submit(request: SentenceRequest) -> None:
        request.on_done = compute.in_loop(request.on_done)
        is_background = request.priority.is_background
        compute.add(loaded.background_engine if is_background else loaded.engine, request, is_background)

    def unload() -> None:
        compute.call(loaded.unload)

    if spec.licence and "nc" in spec.licence.lower().split("-"):
        log.warning("%s has the licence %s, which forbids commercial use.", prepared.name, spec.licence)
    for note in filter(None, (prepared.fallback_notice, *prepared.notes, *loaded.notes)):
        log.warning(note)
    about: dict[str, str | int] = {"precision": prepared.precision, "kernels": loaded.kernels}
    if prepared.fallback_notice:
        about["fallback"] = prepared.fallback_notice
    return Seq2SeqTranslator(
        name=prepared.name,
        about=about,
        spec=spec,
        tokenizer=tokenizer,
        cache=SentenceCache(submit, outputs, metrics),
        throughput=Throughput(loaded.trial_tokens_per_s * TRIAL_SHARE),
        memory_bytes=loaded.memory_bytes,
        unload=unload,
    )
