"""OpenVINO GenAI with int8 weights and continuous batching, as a library, with no server in its way."""

import site
import statistics
import sys
import sysconfig
import time
import venv
from collections import deque
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from loadtest.measure import in_new_process, sampled
from loadtest.peer_cache import ensure_converted, peer_folder, set_up
from loadtest.real_servers import packages_of
from loadtest.workloads import Speed, Streams

VERSION = "2026.4.1.0"
PACKAGES = (f"openvino-genai=={VERSION}", "optimum-intel==2.4.0")
# Without the first, OpenVINO and NNCF report nothing. The second may not match our torch, and no text model needs it.
UNWANTED = ("openvino-telemetry", "torchvision")

_run = partial(set_up, "OpenVINO")


@dataclass(frozen=True)
class Layout:
    precision: str | None  # None leaves it the choice, which is bf16 where the processor has that
    group: int  # of the inputs that share a scale when they are rounded to int8
    batch_tokens: int = 256

    def __str__(self) -> str:
        return f"{self.precision or 'its default precision'}, groups of {self.group}, {self.batch_tokens} tokens a step"


# A group must divide the model's width, or inputs stay unrounded, which is two or three times slower.
LAYOUTS = (Layout(None, 64), Layout("f32", 64), Layout(None, 32), Layout(None, 64, 1024))


def ensure_model(checkpoint: Path) -> Path:
    def export(folder: Path) -> None:
        command = [_ensure_python(), "-m", "optimum.commands.optimum_cli", "export", "openvino", "--model", checkpoint]
        _run(*command, "--task", "text-generation-with-past", "--weight-format", "int8", folder)

    _ensure_python()
    return ensure_converted(_folder(), checkpoint, "int8", export)


def measure(checkpoint: Path, cores: int, layout: Layout, loads: list[Streams]) -> list[Speed]:
    return in_new_process(_measure_here, ensure_model(checkpoint), cores, layout, loads)


def answer(checkpoint: Path, cores: int, layout: Layout, load: Streams, length: int) -> list[list[int]]:
    """Each prompt's greedy tokens."""
    return in_new_process(_answer_here, ensure_model(checkpoint), cores, layout, load, length)


def _folder() -> Path:
    return peer_folder("openvino-genai", VERSION)


def _environment() -> Path:
    return _folder() / f"venv-{sysconfig.get_python_version()}"


def _ensure_python() -> Path:
    """Its own packages come before ours, since the converter needs an older transformers. It shares our torch."""
    python, installed = _environment() / "bin/python", _environment() / "installed"
    is_new = not installed.exists()
    if is_new:
        print("Installing OpenVINO GenAI; this happens once.", file=sys.stderr, flush=True)
        venv.create(_environment(), clear=True, symlinks=True)
    (packages_of(_environment()) / "wordgate.pth").write_text(sysconfig.get_path("purelib"))
    if is_new:
        pip = (python, "-m", "pip", "--quiet")
        _run(*pip, "install", "--no-compile", f"torch=={version('torch').partition('+')[0]}", *PACKAGES)
        _run(*pip, "uninstall", "--yes", *UNWANTED)
        installed.touch()
    return python


def _load(model: Path, cores: int, layout: Layout) -> Any:
    site.addsitedir(str(packages_of(_environment())))
    import openvino_genai

    scheduler = openvino_genai.SchedulerConfig()
    scheduler.max_num_batched_tokens = layout.batch_tokens
    properties: dict[str, object] = {"INFERENCE_NUM_THREADS": cores, "PERFORMANCE_HINT": "LATENCY"}
    properties["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = str(layout.group)
    if layout.precision:
        properties["INFERENCE_PRECISION_HINT"] = layout.precision
    return openvino_genai.ContinuousBatchingPipeline(str(model), scheduler, "CPU", properties)


def _generate(pipeline: Any, load: Streams, length: int, ignore_end: bool) -> tuple[list[list[int]], list[float]]:
    """The answers, and the seconds to their first tokens. A stream sends its next prompt when it has an answer."""
    import openvino
    import openvino_genai

    config = pipeline.get_config()
    config.update_generation_config(max_new_tokens=length, do_sample=False, ignore_eos=ignore_end)
    config.repetition_penalty = 1.0
    waiting, waits_s = deque(enumerate(load.prompts)), []
    answers: list[list[int]] = [[] for _ in load.prompts]
    running: dict[int, tuple[Any, float]] = {}
    while waiting or running:
        while waiting and len(running) < load.count:
            number, prompt = waiting.popleft()
            tokens = openvino.Tensor(np.array([prompt], np.int64))
            running[number] = pipeline.add_request(number, tokens, config), time.perf_counter()
        pipeline.step()
        for number, (handle, sent_s) in list(running.items()):
            while handle.can_read():
                new = [token for output in handle.read().values() for token in output.generated_ids]
                if new and not answers[number]:
                    waits_s.append(time.perf_counter() - sent_s)
                answers[number] += new
            if handle.get_status() != openvino_genai.GenerationStatus.RUNNING:
                del running[number]
    return answers, waits_s


def _measure_here(model: Path, cores: int, layout: Layout, loads: list[Streams]) -> list[Speed]:
    pipeline, speeds = _load(model, cores, layout), []
    for load in loads:
        # It compiles kernels for each new shape, so it warms up with as many streams.
        _generate(pipeline, Streams(load.count, [load.warm_up] * load.count, []), 4, True)
        with sampled(lambda: psutil.Process().memory_info().rss, 1) as memory:
            started_s = time.perf_counter()
            answers, waits_s = _generate(pipeline, load, load.length, True)
            wall_s = time.perf_counter() - started_s
        if any(len(each) != load.length for each in answers):
            raise RuntimeError(f"OpenVINO's answers are not all {load.length} tokens long.")
        rate = load.length * len(answers) / wall_s
        speeds.append(Speed(rate, statistics.median(waits_s), int(max(memory)), str(layout)))
    return speeds


def _answer_here(model: Path, cores: int, layout: Layout, load: Streams, length: int) -> list[list[int]]:
    return _generate(_load(model, cores, layout), load, length, False)[0]
