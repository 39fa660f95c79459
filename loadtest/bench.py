"""`make bench`: Wordgate beside its peers; and its store, its formats and --update."""

import argparse
import platform
import random
import sys
from importlib.metadata import version
from pathlib import Path

from client import call
from loadtest import (
    bench_book,
    bench_generation,
    bench_hosting,
    bench_memory,
    bench_small_models,
    bench_translation,
    bench_update,
    comparison,
)
from loadtest.databases import KINDS, check_installed
from loadtest.limits import describe_limits, measure_limits
from loadtest.measure import Workload, in_new_process
from loadtest.servers import ROOT, start_wordgate
from loadtest.stand_ins import echo
from loadtest.stand_ins.small_echoes import ensure_firefox_echo
from wordgate.core.decoding import read_lines
from wordgate.core.errors import WordgateError
from wordgate.core.hardware import processor_name, usable_cores
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, ROLES, SMALL_GENERATE_MODEL, Settings
from wordgate.models import hub

PEERS = (*bench_translation.PEERS, *bench_generation.PEERS, *bench_small_models.PEERS)
STORE_PARTS = ("memory", "book")
PARTS = (*ROLES, "agreement", "hosting", "detector", *bench_small_models.PARTS, *STORE_PARTS, "update", "formats")
SENTENCES = 256


def folder_or_name(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).exists() else model


def describe_machine(cores: int) -> str:
    packages = ", ".join(f"{package} {version(package)}" for package in ("torch", "transformers", "gunicorn"))
    return f"{cores} cores of {processor_name()}; Python {platform.python_version()}, {packages}"


def own_sentences() -> list[str]:
    """The lines of sentences.txt, and pairs of them made into one sentence. On average they are as long as news."""
    lines, chance = read_lines(ROOT / "loadtest/sentences.txt"), random.Random(0)
    statements = sorted((line for line in lines if line.endswith(".")), key=len)
    shortest = statements[: len(statements) // 3]
    pairs = [_joined(first, second) for first in statements for second in shortest if first != second]
    sentences = [*filter(None, lines), *chance.sample(pairs, len(pairs))][:SENTENCES]
    chance.shuffle(sentences)
    return sentences


def _joined(first: str, second: str) -> str:
    clause = second if second.startswith("I ") else second[0].lower() + second[1:]
    return f"{first.removesuffix('.')}, and {clause}"


def default_model() -> str:
    """Not Wordgate's own fallback, t5-small, which costs a fraction of M2M100 to run."""
    if hub.has(DEFAULT_TRANSLATE_MODEL):
        return DEFAULT_TRANSLATE_MODEL
    return str(in_new_process(echo.ensure_full_size_echo))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=folder_or_name, help="folder or hub name (default: M2M100, or the echo model)")
    parser.add_argument("--text", type=Path, help="one sentence a line (default: made from loadtest/sentences.txt)")
    parser.add_argument("--src-lang", default="en")
    parser.add_argument("--tgt-lang", default="de")
    parser.add_argument("--sentences", type=int, default=SENTENCES, help="how many, spread evenly over the file")
    parser.add_argument("--users", type=int, nargs="+", default=[1, 8, 16, 32])
    parser.add_argument("--plot", type=Path, default=Path("bench.png"))
    parser.add_argument("--generate-model", type=folder_or_name, default=SMALL_GENERATE_MODEL)
    parser.add_argument("--streams", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3, help="prompts for each stream")
    parser.add_argument("--tokens", type=int, default=64, help="in each prompt, and in each answer")
    parser.add_argument("--prompts", type=int, default=30, help="in `agreement`")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", type=int, choices=range(2, 11), default=10, help="loaded at once, in `many`")
    parser.add_argument("--runs", type=int, default=2, help="times that each server is measured, in turn")
    parser.add_argument(
        "--seconds", type=float, default=4, help="of each load on a hosted model, and of each idle spell in `book`"
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS, help="for `memory` and `book`")
    parser.add_argument("--entries", type=int, default=1_000_000, help="in `memory`")
    parser.add_argument("--book-characters", type=int, default=2_000_000)
    parser.add_argument("--book-sentences", type=int, default=2000, help="distinct ones, which the rest repeats")
    parser.add_argument("--files", type=int, default=200, help="in `update`")
    return parser.parse_args()


def run_store(arguments: argparse.Namespace, sentences: list[str]) -> None:
    model = arguments.model or str(in_new_process(ensure_firefox_echo))
    if "memory" in arguments.only:
        bench_memory.run(model, arguments.databases, arguments.entries)
    if "book" in arguments.only:
        book = bench_book.make_book(sentences, arguments.book_characters, arguments.book_sentences)
        bench_book.run(model, arguments.databases, sentences, book, arguments.seconds)


def run_agreement(load: bench_generation.Load, prompts: int, peers: list[str], cores: int) -> None:
    from loadtest import bench_agreement  # with torch and a model in fp32, which must be gone before anything is timed

    bench_agreement.run(load.model, load.folder, load.lines, prompts, peers, cores)


def main() -> None:
    arguments = parse_arguments()
    cores = Settings.from_environment().threads or usable_cores()  # a peer gets as many threads as Wordgate
    text = read_lines(arguments.text) if arguments.text else own_sentences()
    # Distinct, because Wordgate would share the work of identical sentences.
    lines = list(dict.fromkeys(line for line in text if line.strip()))
    if not lines:
        sys.exit(f"{arguments.text} holds no text.")
    sentences = lines[:: max(1, len(lines) // arguments.sentences)][: arguments.sentences]
    print(describe_machine(cores), describe_limits(measure_limits(cores)), sep="\n", flush=True)
    if set(arguments.only) & set(STORE_PARTS):
        check_installed(arguments.databases)
        run_store(arguments, sentences)
    if "update" in arguments.only:
        bench_update.run(arguments.model or str(in_new_process(ensure_firefox_echo)), arguments.files)
    if "formats" in arguments.only:
        from loadtest import bench_formats  # whose libraries `make chaos` does not install

        bench_formats.run(arguments.model or str(in_new_process(ensure_firefox_echo)), sentences)
    if "hosting" in arguments.only:
        bench_hosting.run(arguments.peers, cores, arguments.runs, arguments.seconds)
    elif "detector" in arguments.only:
        bench_hosting.run(arguments.peers, cores, arguments.runs, arguments.seconds, ["detector"])
    users = max(arguments.users)
    if "opus" in arguments.only:
        bench_small_models.run_opus(sentences, users, arguments.peers, cores, arguments.runs)
    if "firefox" in arguments.only:
        m2m100 = (arguments.model or default_model()) if "m2m100" in arguments.peers else None
        bench_small_models.run_firefox(sentences, users, arguments.peers, cores, arguments.runs, m2m100)
    if "many" in arguments.only:
        bench_small_models.run_many(sentences, users, arguments.models)
    load = bench_generation.Load(arguments.generate_model, lines, arguments.streams, arguments.rounds, arguments.tokens)
    if "agreement" in arguments.only:
        in_new_process(run_agreement, load, arguments.prompts, arguments.peers, cores)
    if not set(arguments.only) & set(ROLES):
        return
    model = arguments.model or default_model()
    with start_wordgate(model) as server:  # also fills the cache of converted models
        state = call(f"{server.wait_for().url}/health/ready")["models"]["translate"]
    print(f"\nWordgate in {state['precision']} on {state['kernels']} kernels, with {echo.describe(model)}", flush=True)
    work = Workload(state["model"], sentences, arguments.src_lang, arguments.tgt_lang, sorted(set(arguments.users)))
    if "generate" in arguments.only:
        bench_generation.run(load, work, arguments.peers, cores, arguments.runs)
    if "translate" in arguments.only:
        comparison.report(work, bench_translation.run(work, arguments.peers, cores, arguments.runs), arguments.plot)


if __name__ == "__main__":
    try:
        main()
    except WordgateError as error:
        sys.exit(str(error))
