"""Translation: Wordgate beside the plain recipe and CTranslate2, one after another, on the same sentences."""

import sys
import time
from collections.abc import Collection

from client import call
from loadtest.measure import Result, Workload, in_new_process, measure_server
from loadtest.servers import Server, free_port, start_wordgate

PEERS = ("plain", "ctranslate2")


def measure_plain(work: Workload, cores: int) -> list[Result]:
    results = []
    for workers in sorted({1, cores}):
        port, threads = free_port(), cores // workers
        # Its workers block while they translate, so Gunicorn must not take them for dead.
        options = f"-c /dev/null -k gevent -w {workers} -b 127.0.0.1:{port} --timeout 0 --no-control-socket"
        command = [sys.executable, "-m", "gunicorn", *options.split(), "loadtest.plain_recipe:app"]
        with Server(command, port, {"PEER_MODEL": work.model, "OMP_NUM_THREADS": str(threads)}) as server:
            while server.wait_for().log.count("loaded\n") < workers:
                time.sleep(0.2)
            results.append(measure_server(f"Plain recipe, {workers} × {threads} threads", server, work))
    return results


def measure_ctranslate2(work: Workload, cores: int) -> list[Result]:
    from loadtest.ctranslate2_peer import measure_layouts

    return measure_layouts(work, cores)


def table_row(result: Result, work: Workload) -> str:
    def shown(value: float | None, scale: float, digits: int) -> str:
        return "" if value is None else f"{value * scale:.{digits}f}"

    if not all(answer.strip() for answer in result.answers):
        print(f"{result.name} gave empty answers.", file=sys.stderr)
    copied = sum(answer == text for answer, text in zip(result.answers, work.sentences, strict=True))
    cells = [result.name, f"{result.per_s:.2f}", f"{result.one_user_s:.2f}", shown(result.health_p99_s, 1e3, 0)]
    cells += [shown(result.idle_bytes, 1e-9, 2), shown(result.peak_bytes, 1e-9, 2), shown(result.start_s, 1, 1)]
    return f"| {' | '.join(cells)} | {copied} |"


def run(work: Workload, peers: Collection[str], cores: int) -> None:
    print(f"{work.model}, {len(work.sentences)} sentences, {work.source} to {work.target}, beam 2, cache off")
    with start_wordgate(work.model) as server:
        ours = measure_server("Wordgate", server.wait_for(), work)
        state = call(f"{server.url}/health/ready")["models"]["translate"]
    print(f"Wordgate in {state['precision']} on {state['kernels']} kernels\n")
    print(f"| | Sentences/s, {work.users} users | One user, median s | Health p99, ms ", end="")
    print("| Worker idle, GB | Worker peak, GB | Start, s | Answers equal to the source |\n" + "|---" * 8 + "|")
    print(table_row(ours, work), flush=True)
    ratios = []
    for peer in (peer for peer in PEERS if peer in peers):
        results = in_new_process(measure_plain if peer == "plain" else measure_ctranslate2, work, cores)
        print(*(table_row(result, work) for result in results), sep="\n", flush=True)
        throughput = ours.per_s / max(result.per_s for result in results)
        speed = min(result.one_user_s for result in results) / ours.one_user_s
        ratios.append(
            f"Against the best {peer} layout: {throughput:.2f}× the throughput, {speed:.2f}× as fast for one user"
        )
    print("", *ratios, sep="\n")
