"""Hosted models: an ONNX model beside ONNX Runtime itself, and Python models beside real Triton."""

import json
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from examples.build import build
from loadtest.measure import in_new_process
from loadtest.real_servers import ensure_triton, start_triton
from loadtest.reporting import spread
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


def direct_images_per_s(model: Path, sessions: int, rows: int, cores: int, seconds: float) -> float:
    """The sessions divide the cores between them, and run at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores // sessions
    inputs = {"input": np.random.default_rng(0).random((rows, *IMAGE), np.float32)}
    opened = [onnxruntime.InferenceSession(model, options) for _ in range(sessions)]
    for session in opened * 2:  # the second run plans its memory
        session.run(None, inputs)

    def images_per_s(session: onnxruntime.InferenceSession) -> float:
        started_s, images = time.perf_counter(), 0
        while time.perf_counter() - started_s < seconds:
            images += len(session.run(None, inputs)[0])
        return images / (time.perf_counter() - started_s)

    with ThreadPoolExecutor(sessions) as pool:
        return sum(pool.map(images_per_s, opened))


def relaying_cpu_s(server: Server) -> float:
    """What the workers and the repository's host have used. Runners are the host's children, and are left out."""
    return float(sum(sum(process.cpu_times()[:2]) for process in server.workers()))


def run(peers: Collection[str], cores: int, rounds: int, seconds: float, models: Collection[str] = MODELS) -> None:
    outcomes: dict[tuple[str, int, str], list[Outcome]] = defaultdict(list)
    direct: dict[tuple[int, int], list[float]] = defaultdict(list)
    relaying_ms: list[float] = []

    def load(name: str, server: Server, models: Collection[str]) -> None:
        for model in models:
            swarm(calls_to(server, model, seconds / 4), max(USERS))
            for users in (1, *USERS) if model == "empty" else USERS:
                before_s = relaying_cpu_s(server)
                outcomes[model, users, name].append(outcome := swarm(calls_to(server, model, seconds), users))
                if model == "detector":
                    relaying_ms.append((relaying_cpu_s(server) - before_s) * 1e3 / len(outcome.waits_s))

    with tempfile.TemporaryDirectory() as folder:
        ours, tritons = Path(folder, "ours"), Path(folder, "tritons")  # this Triton has no ONNX backend
        for repository in (ours, tritons):
            write_python_models(repository)
        build(ours, ["detector"])
        for _ in range(rounds):
            with start_wordgate("none", model_repository=ours, grpc_bind="none") as server:
                load("Wordgate", server.wait_for(), models)
            for layout in sorted({(1, 1), (1, 3), (cores, 1)}):
                model = ours / "detector/1/model.onnx"
                direct[layout].append(in_new_process(direct_images_per_s, model, *layout, cores, seconds))
            if "triton" in peers and "empty" in models:
                with start_triton(ensure_triton(), tritons) as server:
                    load("Triton", server.wait_for("/v2/models/ten_ms"), ("ten_ms", "empty"))
    report(outcomes, direct)
    print(f"\nThe worker and the host spend {spread(relaying_ms)} ms of processor time on a request to the detector.")


def report(outcomes: dict[tuple[str, int, str], list[Outcome]], direct: dict[tuple[int, int], list[float]]) -> None:
    print("\n| Model | Users | Server | Requests/s | Median, ms | p99, ms | Share of the peer |\n" + "|---" * 7 + "|")
    for (model, users, name), runs in sorted(outcomes.items(), key=lambda item: item[0][:2]):
        peers = list(direct.values()) if model == "detector" else []
        peers += filter(None, [[each.per_s for each in outcomes.get((model, users, "Triton"), ())]])
        rates = [each.per_s for each in runs]
        share = statistics.median(rates) / max(map(statistics.median, peers)) if peers and name == "Wordgate" else 0
        waits = [statistics.median(getattr(each, what) for each in runs) * 1e3 for what in ("median_s", "p99_s")]
        cells = [MODELS[model], users, name, spread(rates), *(f"{ms:.1f}" for ms in waits)]
        print(f"| {' | '.join(map(str, cells))} | {f'{share:.0%}' if share else ''} |")
    for (sessions, rows), rates in direct.items():
        layout = f"{sessions} sessions" if sessions > 1 else "one session"
        print(f"| {MODELS['detector']} | | ONNX Runtime, {layout}, {rows} a call | {spread(rates)} | | | |")
