"""`make bench`: Wordgate beside the plain recipe and CTranslate2, one after another, on the same sentences."""

import argparse
import multiprocessing
import platform
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from client import call
from loadtest.measure import Result, Workload, measure_server
from loadtest.servers import ROOT, Server, free_port
from wordgate.errors import WordgateError
from wordgate.hardware import usable_cores
from wordgate.text_files import read_lines

PEERS = ("plain", "ctranslate2")


def start_wordgate(model: str | None) -> Server:
    port = free_port()
    settings = {"WORDGATE_BIND": f"127.0.0.1:{port}", "WORDGATE_CACHE_MB": "0"}
    settings |= {"WORDGATE_TRANSLATE_MODEL": model} if model else {}
    return Server([sys.executable, "-m", "gunicorn"], port, settings)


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


def describe_machine(cores: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    packages = ", ".join(f"{package} {version(package)}" for package in ("torch", "transformers", "gunicorn"))
    return f"{cores} cores of {name}; Python {platform.python_version()}, {packages}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="folder or hub name (default: what Wordgate serves)")
    parser.add_argument("--text", type=Path, default=ROOT / "loadtest/sentences.txt", help="one sentence a line")
    parser.add_argument("--src-lang", default="en")
    parser.add_argument("--tgt-lang", default="de")
    parser.add_argument("--sentences", type=int, default=160, help="how many, spread evenly over the file")
    parser.add_argument("--single", type=int, default=9, help="how many of them are also sent one at a time")
    parser.add_argument("--users", type=int, default=32)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    return parser.parse_args()


def main() -> None:
    arguments, cores = parse_arguments(), usable_cores()
    # Distinct, because Wordgate would share the work of identical sentences.
    lines = list(dict.fromkeys(line for line in read_lines(arguments.text) if line.strip()))
    if not lines:
        sys.exit(f"{arguments.text} holds no text.")
    sentences = lines[:: max(1, len(lines) // arguments.sentences)][: arguments.sentences]
    model = (
        str(Path(arguments.model).resolve()) if arguments.model and Path(arguments.model).exists() else arguments.model
    )

    with start_wordgate(model) as server:  # fills the cache, so that the measured start is a warm one
        state = call(f"{server.wait_for().url}/health/ready")["models"]["translate"]
    work = Workload(
        state["model"], sentences, arguments.src_lang, arguments.tgt_lang, arguments.users, arguments.single
    )
    print(f"{work.model}, {len(sentences)} sentences, {work.source} to {work.target}, beam 2, cache off")
    print(f"{describe_machine(cores)}; Wordgate in {state['precision']} on {state['kernels']} kernels\n")
    print(f"| | Sentences/s, {work.users} users | One user, median s | Health p99, ms ", end="")
    print("| Worker idle, GB | Worker peak, GB | Start, s | Answers equal to the source |\n" + "|---" * 8 + "|")

    with start_wordgate(model) as server:
        ours = measure_server("Wordgate", server.wait_for(), work)
    print(table_row(ours, work), flush=True)
    ratios = []
    for peer in arguments.peers:
        # In a process of its own, whose threads and memory are gone before the next peer runs.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results = pool.submit(measure_plain if peer == "plain" else measure_ctranslate2, work, cores).result()
        print(*(table_row(result, work) for result in results), sep="\n", flush=True)
        throughput = ours.per_s / max(result.per_s for result in results)
        speed = min(result.one_user_s for result in results) / ours.one_user_s
        ratios.append(
            f"Against the best {peer} layout: {throughput:.2f}× the throughput, {speed:.2f}× as fast for one user"
        )
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except WordgateError as error:
        sys.exit(str(error))
