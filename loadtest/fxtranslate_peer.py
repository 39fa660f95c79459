"""fxtranslate as a library. It takes one sentence at a time on one thread, so it gets a process for each core."""

import multiprocessing
import time
from pathlib import Path
from typing import Any

import psutil

from loadtest.swarm import Outcome
from loadtest.workloads import Result

_translators: list[Any] = []  # of this process


def measure(folder: Path, sentences: list[str], cores: int) -> Result:
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(cores + 1)
    with context.Pool(cores, _start, (folder, ready)) as pool:
        ready.wait(120)
        started_s = time.perf_counter()
        translations, waits_s = map(list, zip(*pool.map(_translate, sentences, chunksize=4), strict=True))
        outcome = Outcome(time.perf_counter() - started_s, waits_s, [])
        memory = sum(psutil.Process(child.pid).memory_info().rss for child in multiprocessing.active_children())
        return Result(f"fxtranslate on {pool.apply(_backend)}", 0, outcome, sentences, translations, memory)


def _start(folder: Path, ready: Any) -> None:
    from fxtranslate import Translator

    (model,), (vocabulary,) = ([path.read_bytes() for path in folder.glob(name)] for name in ("model.*", "vocab.*"))
    shortlist = next((path.read_bytes() for path in folder.glob("lex.*")), None)
    _translators.append(Translator(model, vocabulary, vocabulary, shortlist))
    _translate("It packs its weights on first use.")
    ready.wait()


def _translate(sentence: str) -> tuple[str, float]:
    started_s = time.perf_counter()
    return _translators[0].translate(sentence), time.perf_counter() - started_s


def _backend() -> str:
    return str(_translators[0].backend())
