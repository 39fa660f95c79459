"""Every Prometheus metric. Under Gunicorn, each worker writes its own to a file in the instance's runtime folder."""

import os
from functools import cache

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 1800)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
REFUSAL_CODES = ("unauthorized", "too_large", "rate_limited", "overloaded", "loading", "model_failed")

REQUESTS = Counter("wordgate_requests_total", "Requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram("wordgate_request_seconds", "Time to a response's end.", ["route"], buckets=_SECONDS)
# A refusal takes a millisecond and a poll asks for no work, so either would hide how the models' callers fare.
OUTCOMES = Counter("wordgate_outcomes_total", "Requests for work, by how they ended.", ["model", "outcome"])
SERVED_SECONDS = Histogram("wordgate_served_seconds", "Time to a whole answer's end.", ["model"], buckets=_SECONDS)
REFUSALS = Counter("wordgate_refusals_total", "Requests turned away by a key, a limit or a load.", ["code"])
FAILURES = Counter("wordgate_failures_total", "Requests that the server took and failed, streams too.", ["code"])
QUEUED_TOKENS = Gauge("wordgate_queued_tokens", "Work waiting or running.", ["model"], multiprocess_mode="livesum")
QUEUE_LIMIT = Gauge("wordgate_queue_limit_tokens", "Work at which 503s begin.", ["model"], multiprocess_mode="livesum")
QUEUE_WAIT = Histogram("wordgate_queue_wait_seconds", "Wait for a place in the batch.", ["model"], buckets=_SECONDS)
BATCH_SIZE = Histogram("wordgate_batch_size", "Sentences or streams in a step.", ["model"], buckets=_SIZES)
TOKENS = Counter("wordgate_tokens_total", "Tokens read (in) and written (out).", ["model", "direction"])
OPERATIONS = Counter("wordgate_engine_operations_total", "Integer operations in the native products.", ["model"])
WEIGHT_BYTES = Counter("wordgate_engine_weight_bytes_total", "Bytes of weights that those read.", ["model"])
FIRST_TOKEN = Histogram("wordgate_time_to_first_token_seconds", "Time to a generation's first text.", buckets=_SECONDS)
CACHE_HITS = Counter("wordgate_cache_hits_total", "Sentences, or prompt tokens, that needed no work.", ["model"])
CACHE_MISSES = Counter("wordgate_cache_misses_total", "Sentences, or prompt tokens, that did.", ["model"])
MEMORY = Gauge("wordgate_memory_bytes", "Resident memory of the workers.", multiprocess_mode="livesum")
MODEL_READY = Gauge("wordgate_model_ready", "Workers in which a model serves.", ["model"], multiprocess_mode="livesum")
TRANSLATED = Counter("wordgate_translator_sentences_total", "Sentences that each translator took.", ["translator"])
TRANSLATOR_EVENTS = Counter("wordgate_translator_events_total", "Loads, failures and unloads.", ["translator", "event"])
TRANSLATOR_BYTES = Gauge(
    "wordgate_translator_bytes", "Memory that each translator holds.", ["translator"], multiprocess_mode="livesum"
)
REPAIRS = Counter("wordgate_repairs_total", "Doubts about a sentence that a retry mended.", ["code", "method"])
WARNINGS = Counter("wordgate_warnings_total", "Doubts about a sentence that were left, and reported.", ["code"])
JOB_EVENTS = Counter("wordgate_job_events_total", "Jobs that were done, failed, taken over or expired.", ["event"])
WORKER_STARTS = Counter("wordgate_worker_starts_total", "Workers started, by a reload or after a fault too.")

# An alert on a counter's increase misses its first count, unless the counter was already there at 0.
REFUSALS_BY_CODE = {code: REFUSALS.labels(code) for code in REFUSAL_CODES}
for _code in ("internal_error", "out_of_memory", "deadline_exceeded", "restarting", "engine_failed"):
    FAILURES.labels(_code)


class ModelMetrics:
    """One model's series, which its queue, its engine and its cache are all given."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.ready = MODEL_READY.labels(label)
        self.queued_tokens, self.queue_limit = QUEUED_TOKENS.labels(label), QUEUE_LIMIT.labels(label)
        self.queue_wait, self.batch_size = QUEUE_WAIT.labels(label), BATCH_SIZE.labels(label)
        self.tokens_in, self.tokens_out = TOKENS.labels(label, "in"), TOKENS.labels(label, "out")
        self.cache_hits, self.cache_misses = CACHE_HITS.labels(label), CACHE_MISSES.labels(label)
        self._operations, self._weight_bytes = OPERATIONS.labels(label), WEIGHT_BYTES.labels(label)

    def count_work(self, operations: float, weight_bytes: float) -> None:
        self._operations.inc(operations)
        self._weight_bytes.inc(weight_bytes)


class TranslatorMetrics:
    """The series of one model in the list of translators. Together they are the model `translate`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def count_sentence(self) -> None:
        _sentences_of(self._name).inc()

    def count_load(self, memory_bytes: int) -> None:
        TRANSLATOR_EVENTS.labels(self._name, "loaded").inc()
        TRANSLATOR_BYTES.labels(self._name).set(memory_bytes)

    def count_failure(self) -> None:
        TRANSLATOR_EVENTS.labels(self._name, "failed").inc()

    def count_unload(self) -> None:
        TRANSLATOR_EVENTS.labels(self._name, "unloaded").inc()
        TRANSLATOR_BYTES.labels(self._name).set(0)


@cache
def _sentences_of(translator: str) -> Counter:
    return TRANSLATED.labels(translator)


def count_repair(code: str, method: str) -> None:
    REPAIRS.labels(code, method).inc()


def count_warning(code: str) -> None:
    WARNINGS.labels(code).inc()


def render() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    return generate_latest(registry)
