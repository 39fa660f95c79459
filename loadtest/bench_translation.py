"""Translation: Wordgate and its peers in turn, on the same sentences, at each load."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from client import call, triton_request
from loadtest import ctranslate2_peer
from loadtest.counters import describe_engine, engine_rates, read_metrics
from loadtest.measure import sampled
from loadtest.real_servers import ensure_triton, start_torchserve_translator, start_triton
from loadtest.reporting import progress
from loadtest.servers import ROOT, Server, free_port, start_wordgate
from loadtest.swarm import Calls, swarm
from loadtest.workloads import Result, Workload

PEERS = ("plain", "torchserve", "triton", "ctranslate2")
# The checks take an echo for an untranslated sentence, and try the first few again, at twice the cost.
WARM_UP_SENTENCES = 12


def run(
    work: Workload, peers: Collection[str], cores: int, runs: int, layout: ctranslate2_peer.Layout | None
) -> list[list[Result]]:
    """`layout` is CTranslate2's for the whole list. Without one, the best is found."""
    # Peers that are far behind, or that only repeat Triton's comparison, take a sample.
    contenders: dict[str, Callable[[], Iterator[Result]]] = {
        "wordgate": partial(measure_wordgate, work),
        "plain": partial(_plain, work.shortened(2), cores),
        "torchserve": partial(_torchserve, work.shortened(4)),
        "triton": partial(_triton, work),
    }
    if "ctranslate2" in peers:
        layout = layout or ctranslate2_peer.best_layout(work, cores)
        contenders["ctranslate2"] = partial(ctranslate2_peer.measure, work.shortened(2), cores, layout)
    chosen = [measure for name, measure in contenders.items() if name in ("wordgate", *peers)]
    return [[noted(result) for measure in chosen for result in measure()] for _ in range(runs)]


def noted(result: Result) -> Result:
    load = f"{result.users} users" if result.users else "all at once"
    progress(f"{result.name}, {load}: {result.outcome.per_s:.2f} sentences/s")
    return result


def measure_wordgate(work: Workload, name: str = "Wordgate") -> Iterator[Result]:
    with start_wordgate(work.model) as server:
        calls_for = partial(work.calls, server.wait_for().url, "/translate")
        _warm_up(calls_for(work.users[0]), WARM_UP_SENTENCES)
        for users in work.users:
            before = read_metrics(server)
            result = _load(name, server, calls_for(users), work, users)
            rates = engine_rates(before, read_metrics(server), result.outcome.wall_s)
            yield replace(result, layout=describe_engine(server, "translate"), rates=rates)


def _warm_up(calls: Calls, count: int) -> None:
    swarm(replace(calls, bodies=calls.bodies[:count]), count)


def _load(name: str, server: Server, calls: Calls, work: Workload, users: int) -> Result:
    with sampled(server.total_bytes, 1) as memory:
        outcome = swarm(calls, users)
    answers = map(json.loads, outcome.answers)
    translations = [each["outputs"][0]["data"][0] if "outputs" in each else each["translated"] for each in answers]
    return Result(name, users, outcome, work.sentences_for(users), translations, int(max(memory)))


def _load_peer(
    name: str,
    server: Server,
    calls_for: Callable[[int], Calls],
    work: Workload,
    loads: Sequence[int],
    warm_up: int = WARM_UP_SENTENCES,
) -> Iterator[Result]:
    _warm_up(calls_for(loads[0]), warm_up)
    for users in loads:
        yield _load(name, server, calls_for(users), work, users)


def _plain(work: Workload, cores: int) -> Iterator[Result]:
    """One worker on every core suits one user, and a worker for each core suits more."""
    for workers, loads in ((1, [n for n in work.users if n == 1]), (cores, [n for n in work.users if n > 1])):
        port = free_port()
        # Its workers block while they translate, so each takes one request, and must not be taken for dead.
        options = f"-c /dev/null -k gevent -w {workers} -b 127.0.0.1:{port} --timeout 0 --no-control-socket"
        options += " --worker-connections 1 --keep-alive 0 loadtest.plain_recipe:app"
        environment = {"PEER_MODEL": work.model, "OMP_NUM_THREADS": str(cores // workers)}
        if loads:
            with Server([sys.executable, "-m", "gunicorn", *options.split()], port, environment) as server:
                while server.wait_for().log.count("loaded\n") < workers:
                    time.sleep(0.2)
                calls_for = partial(work.calls, server.url, "/translate")
                yield from _load_peer("Plain recipe", server, calls_for, work, loads, warm_up=2)


def _torchserve(work: Workload) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, start_torchserve_translator(Path(folder), _settings(work)) as server:
        call(f"{server.wait_for('/ping').url}/predictions/translate", work.request("Hello."))  # waits for its worker
        calls_for = partial(work.calls, server.url, "/predictions/translate")
        yield from _load_peer("TorchServe", server, calls_for, work, work.users)


def _triton(work: Workload) -> Iterator[Result]:
    def calls_for(users: int) -> Calls:
        bodies = [json.dumps(triton_request(work.request(text))).encode() for text in work.sentences_for(users)]
        return Calls(server.url, "/v2/models/translate/infer", bodies)

    with start_triton(ensure_triton(), ROOT / "deploy/triton", _settings(work)) as server:
        yield from _load_peer("Triton", server.wait_for("/v2/models/translate/ready"), calls_for, work, work.users)


def _settings(work: Workload) -> dict[str, str]:
    return {"WORDGATE_TRANSLATE_MODEL": work.model, "WORDGATE_CACHE_MB": "0"}
