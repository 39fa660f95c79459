"""Hosted models: an ONNX model beside ONNX Runtime itself, and Python models beside real Triton."""

import json
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from examples.build import build
from loadtest.measure import in_new_process, spread
from loadtest.real_servers import ensure_triton, start_triton
from loadtest.servers import ROOT, Server, start_wordgate
from loadtest.swarm import Calls, Outcome, swarm

USERS = (8, 16)
IMAGE = (3, 640, 640)
MODELS = {"ten_ms": "Python, 10 ms a batch", "empty": "Python, empty", "detector": "OCR detector"}


def write_python_models(repository: Path) -> None:
    for name, seconds in (("ten_ms", "0.01"), ("empty", "0")):
        config = Path(shutil.copytree(ROOT / "loadtest/repository/ten_ms", repository / name), "config.pbtxt")
        config.write_text(config.read_text().replace('"0.01"', f'"{seconds}"'))


def calls_to(server: Server, model: str, seconds: float) -> Calls:
    array = np.random.default_rng(0).random((1, *(IMAGE if model == "detector" else [1])), np.float32)
    described = {"name": "input", "datatype": "FP32", "shape": array.shape}
    inputs = [described | {"parameters": {"binary_data_size": array.nbytes}}]
    header = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
    headers = {"Inference-Header-Content-Length": str(len(header)), "Content-Type": "application/octet-stream"}
    return Calls(server.url, f"/v2/models/{model}/infer", [header + array.tobytes()], headers, seconds)


def direct_images_per_s(model: Path, rows: int, cores: int, seconds: float) -> float:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(model, options)
    infer = partial(session.run, None, {"input": np.random.default_rng(0).random((rows, *IMAGE), np.float32)})
    infer()
    started_s, images = time.perf_counter(), 0
    while time.perf_counter() - started_s < seconds:
        images += len(infer()[0])
    return images / (time.perf_counter() - started_s)


def run(peers: Collection[str], cores: int, rounds: int, seconds: float) -> None:
    outcomes: dict[tuple[str, int, str], list[Outcome]] = defaultdict(list)
    direct: dict[int, list[float]] = defaultdict(list)

    def load(name: str, server: Server, models: Collection[str]) -> None:
        for model in models:
            swarm(calls_to(server, model, seconds / 4), max(USERS))
            for users in (1, *USERS) if model == "empty" else USERS:
                outcomes[model, users, name].append(swarm(calls_to(server, model, seconds), users))

    with tempfile.TemporaryDirectory() as folder:
        ours, tritons = Path(folder, "ours"), Path(folder, "tritons")  # this Triton has no ONNX backend
        for repository in (ours, tritons):
            write_python_models(repository)
        build(ours, ["detector"])
        for _ in range(rounds):
            with start_wordgate("none", model_repository=ours, grpc_bind="none") as server:
                load("Wordgate", server.wait_for(), MODELS)
            for rows in (1, 3):
                model = ours / "detector/1/model.onnx"
                direct[rows].append(in_new_process(direct_images_per_s, model, rows, cores, seconds))
            if "triton" in peers:
                with start_triton(ensure_triton(), tritons) as server:
                    load("Triton", server.wait_for("/v2/models/ten_ms"), ("ten_ms", "empty"))
    report(outcomes, direct)


def report(outcomes: dict[tuple[str, int, str], list[Outcome]], direct: dict[int, list[float]]) -> None:
    print("\n| Model | Users | Server | Requests/s | Median, ms | p99, ms | Share of the peer |\n" + "|---" * 7 + "|")
    for (model, users, name), runs in sorted(outcomes.items(), key=lambda item: item[0][:2]):
        peers = list(direct.values()) if model == "detector" else []
        peers += filter(None, [[each.per_s for each in outcomes.get((model, users, "Triton"), ())]])
        rates = [each.per_s for each in runs]
        share = statistics.median(rates) / max(map(statistics.median, peers)) if peers and name == "Wordgate" else 0
        waits = [statistics.median(getattr(each, what) for each in runs) * 1e3 for what in ("median_s", "p99_s")]
        cells = [MODELS[model], users, name, spread(rates), *(f"{ms:.1f}" for ms in waits)]
        print(f"| {' | '.join(map(str, cells))} | {f'{share:.0%}' if share else ''} |")
    for rows, rates in direct.items():
        print(f"| {MODELS['detector']} | | ONNX Runtime, {rows} a call | {spread(rates)} | | | |")
