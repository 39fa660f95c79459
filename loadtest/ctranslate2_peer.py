"""CTranslate2 in int8 as a library, with no server in its way, and with Wordgate's search."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from loadtest.measure import in_new_process, sampled
from loadtest.peer_cache import checkpoint_folder, ensure_converted, peer_folder
from loadtest.reporting import progress
from loadtest.swarm import Outcome
from loadtest.workloads import Result, Workload
from wordgate.translation.source_reader import OUTPUT_TOKENS_PER_SOURCE_TOKEN, SPARE_OUTPUT_TOKENS

BEAMS = 2
UNITS = ("sentences", "tokens")
BATCHES = ((16, "sentences"), (32, "sentences"), (64, "sentences"), (1024, "tokens"), (2048, "tokens"))
TRIAL_SENTENCES = 64  # at each of two lengths

Batch = dict[int, list[str]]  # tokens, by the sentence's place in the list


@dataclass(frozen=True)
class Layout:
    replicas: int
    threads: int
    batch: int
    unit: str

    def __str__(self) -> str:
        return f"{self.replicas} × {self.threads} (replicas × threads), batches of {self.batch} {self.unit}"


def best_layout(work: Workload, cores: int) -> Layout:
    """For the whole list in one call."""
    return in_new_process(_best_layout_here, work, cores)


def measure_offline(work: Workload, layout: Layout) -> Result:
    return in_new_process(_measure_here, work, layout, [0])[0]


def measure(work: Workload, cores: int, offline: Layout) -> Iterator[Result]:
    """So many users are that many sentences a call, and then it gets the whole corpus in one, as a load of 0.

    One user has every core, and more have a replica on each.
    """
    replicas_for = {**{users: 1 if users == 1 else cores for users in work.users}, 0: offline.replicas}
    for replicas in dict.fromkeys(replicas_for.values()):
        loads = [users for users, each in replicas_for.items() if each == replicas]
        layout = replace(offline, replicas=replicas, threads=cores // replicas)
        yield from in_new_process(_measure_here, work, layout, loads)


def ensure_model(model: str) -> Path:
    checkpoint = checkpoint_folder(model)

    def convert(folder: Path) -> None:
        import ctranslate2

        converter = ctranslate2.converters.TransformersConverter(str(checkpoint))
        converter.convert(str(folder), quantization="int8", force=True)

    return ensure_converted(peer_folder("ctranslate2", version("ctranslate2")), checkpoint, "int8", convert)


def make_batches(sentences: Batch, layout: Layout) -> list[Batch]:
    """Sorted by length, with padding counted, as its own `max_batch_size` would cut them.

    The longest go first, so that the replicas end together. Cut here, each can have its own limit on length.
    """
    batches: list[Batch] = []
    room = 0
    for place, tokens in sorted(sentences.items(), key=lambda item: -len(item[1])):
        if not room:
            batches.append({})
            room = layout.batch if layout.unit == "sentences" else max(1, layout.batch // len(tokens))
        batches[-1][place] = tokens
        room -= 1
    return batches


class _Translator:
    def __init__(self, work: Workload, layout: Layout) -> None:
        import ctranslate2
        import torch

        from loadtest.reference import Prompter

        if torch.backends.cpu.get_cpu_capability() == "AVX512":
            os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # faster, but its own kernels take it only if told to
        self._work, self._prompter = work, Prompter(work.model)
        self._tokenizer = self._prompter.tokenizer
        prompts, forced = self._prompter.prepare([""], work.source, work.target)
        self._prompt_tokens = len(self._tokenizer.encode(prompts[0]))
        self._prefix = None if forced is None else self._tokenizer.convert_ids_to_tokens([forced])
        config = checkpoint_folder(work.model) / "generation_config.json"
        self._length_penalty = (json.loads(config.read_text()) if config.exists() else {}).get("length_penalty") or 1.0
        folder = str(ensure_model(work.model))
        self.bytes_before = psutil.Process().memory_info().rss
        self._translator = ctranslate2.Translator(
            folder,
            compute_type="int8",
            inter_threads=layout.replicas,
            intra_threads=layout.threads,
            max_queued_batches=-1,
        )
        self.translate(make_batches(self.tokenize(work.sentences[-layout.replicas :]), replace(layout, batch=1)))

    def tokenize(self, texts: list[str]) -> Batch:
        prompts, _ = self._prompter.prepare(texts, self._work.source, self._work.target)
        return dict(enumerate(map(self._tokenizer.convert_ids_to_tokens, self._tokenizer(prompts)["input_ids"])))

    def translate(self, batches: Sequence[Batch]) -> list[str]:
        pending: dict[int, Any] = {}
        for batch in batches:
            longest = max(map(len, batch.values())) - self._prompt_tokens
            results = self._translator.translate_batch(
                list(batch.values()),
                target_prefix=self._prefix and [self._prefix] * len(batch),
                beam_size=BEAMS,
                length_penalty=self._length_penalty,
                max_decoding_length=OUTPUT_TOKENS_PER_SOURCE_TOKEN * longest + SPARE_OUTPUT_TOKENS,
                asynchronous=True,
            )
            pending |= dict(zip(batch, results, strict=True))
        texts = {place: self._decode(each.result().hypotheses[0]) for place, each in pending.items()}
        return [texts[place] for place in sorted(texts)]

    def _decode(self, tokens: list[str]) -> str:
        return str(self._tokenizer.decode(self._tokenizer.convert_tokens_to_ids(tokens), skip_special_tokens=True))


def _best_layout_here(work: Workload, cores: int) -> Layout:
    """Each is tried on short sentences and on long ones. They are neighbours by length, as in a real batch."""
    layouts = [Layout(cores, 1, *batch) for batch in BATCHES]
    translator = _Translator(work, layouts[0])
    by_length = sorted(translator.tokenize(work.sentences).items(), key=lambda item: len(item[1]))
    starts = {max(0, len(by_length) * quarter // 4 - TRIAL_SENTENCES // 2) for quarter in (1, 3)}
    groups = [dict(by_length[start : start + TRIAL_SENTENCES]) for start in starts]

    def trial_seconds(layout: Layout) -> float:
        # A trial is too short to keep replicas evenly busy, which their processor time does not hold against them.
        clock = time.perf_counter if layout.threads > 1 else lambda: time.process_time() / layout.replicas
        started_s = clock()
        translator.translate([batch for group in groups for batch in make_batches(group, layout)])
        seconds = clock() - started_s
        progress(f"CTranslate2's trial with {layout}: {sum(map(len, groups)) / seconds:.1f} sentences/s")
        return seconds

    seconds = {layout: trial_seconds(layout) for layout in layouts}
    if cores > 1:
        threaded = replace(min(seconds, key=seconds.__getitem__), replicas=1, threads=cores)
        translator = _Translator(work, threaded)
        seconds[threaded] = trial_seconds(threaded)
    return min(seconds, key=seconds.__getitem__)


def _measure_here(work: Workload, layout: Layout, loads: list[int]) -> list[Result]:
    translator, process = _Translator(work, layout), psutil.Process()

    def load(users: int) -> Result:
        sentences = work.sentences_for(users) if users else work.corpus or work.sentences
        chosen = replace(layout, batch=max(1, users // layout.replicas), unit="sentences") if users else layout
        size, translations, waits_s = users or len(sentences), [], []
        with sampled(lambda: process.memory_info().rss - translator.bytes_before, 1) as memory:
            started_s = time.perf_counter()
            for start in range(0, len(sentences), size):
                sent_s, texts = time.perf_counter(), sentences[start : start + size]
                translations += translator.translate(make_batches(translator.tokenize(texts), chosen))
                waits_s += [time.perf_counter() - sent_s] * len(texts)
            outcome = Outcome(time.perf_counter() - started_s, waits_s, [])
        return Result("CTranslate2", users, outcome, sentences, translations, int(max(memory)), str(chosen))

    return list(map(load, loads))
