"""`make bench`: Wordgate beside its peers; and its store, its formats and --update."""

import argparse
import os
import platform
import random
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from loadtest import (
    bench_book,
    bench_generation,
    bench_hosting,
    bench_memory,
    bench_small_models,
    bench_translation,
    bench_update,
    bench_workers,
    comparison,
    ctranslate2_peer,
    generators,
)
from loadtest.databases import KINDS, check_installed
from loadtest.limits import describe_limits, measure_limits
from loadtest.measure import in_new_process
from loadtest.servers import ROOT
from loadtest.stand_ins import echo
from loadtest.stand_ins.small_echoes import ensure_firefox_echo
from loadtest.workloads import Workload, sample_by_length
from wordgate.core.decoding import read_lines
from wordgate.core.errors import WordgateError
from wordgate.core.hardware import processor_name, usable_cores
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, ROLES, SMALL_GENERATE_MODEL, Settings
from wordgate.models import hub

PEERS = (*bench_translation.PEERS, *generators.PEERS, *bench_small_models.PEERS)
STORE_PARTS = ("memory", "book")
MODEL_PARTS = (*ROLES, "agreement", "workers", "both", *bench_small_models.PARTS)
PARTS = (*MODEL_PARTS, "hosting", "detector", *STORE_PARTS, "update", "formats")
SENTENCES = 256
# Wordgate's kernels follow oneDNN's cap. CTranslate2 has kernels of its own, and oneDNN or MKL; torch has FBGEMM too.
AVX2_CAPS = ("ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "CT2_FORCE_CPU_ISA", "FBGEMM_ENABLE_INSTRUCTIONS")
AVX2_ONLY = {**dict.fromkeys(AVX2_CAPS, "AVX2"), "ATEN_CPU_CAPABILITY": "avx2"}
AVX2_PARTS = ("translate", "t5", "opus", "firefox")  # whose peers all take a cap, or have nothing above AVX2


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
    parser.add_argument("--reference", type=Path, help="the translation of --text, line for line, for chrF")
    parser.add_argument("--src-lang", default="en")
    parser.add_argument("--tgt-lang", default="de")
    parser.add_argument("--sentences", type=int, help="how many, spread over the text's lengths (default: all)")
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
    parser.add_argument(
        "--peers", nargs="*", choices=PEERS, default=PEERS, help="int5 and int4 are Wordgate in fewer bits"
    )
    parser.add_argument("--avx2", action="store_true", help="hold Wordgate and its peers to AVX2")
    parser.add_argument(
        "--ctranslate2-layout",
        nargs=3,
        metavar=("REPLICAS", "BATCH", "UNIT"),
        help="such as `2 32 sentences` or `2 1024 tokens` (default: the best in short trials)",
    )
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS, help="for `memory` and `book`")
    parser.add_argument("--entries", type=int, default=1_000_000, help="in `memory`")
    parser.add_argument("--book-characters", type=int, default=2_000_000)
    parser.add_argument("--book-sentences", type=int, default=2000, help="distinct ones, which the rest repeats")
    parser.add_argument("--files", type=int, default=200, help="in `update`")
    arguments = parser.parse_args()
    if arguments.reference and not arguments.text:
        parser.error("--reference needs --text")
    if arguments.sentences is not None and arguments.sentences < 1:
        parser.error("--sentences must be at least 1")
    if arguments.avx2 and not set(arguments.only) <= set(AVX2_PARTS):
        parser.error(f"--avx2 needs --only, with some of {', '.join(AVX2_PARTS)}: the other parts' peers take no cap")
    return arguments


def parse_layout(words: list[str] | None, cores: int) -> ctranslate2_peer.Layout | None:
    if not words:
        return None
    replicas, batch = (int(word) if word.isdecimal() else 0 for word in words[:2])
    if not (1 <= replicas <= cores and batch and words[2] in ctranslate2_peer.UNITS):
        sys.exit(f"--ctranslate2-layout takes 1 to {cores} replicas, a batch's size, and `sentences` or `tokens`.")
    return ctranslate2_peer.Layout(replicas, cores // replicas, batch, words[2])


def read_references(arguments: argparse.Namespace) -> dict[str, str]:
    if not arguments.reference:
        return {}
    from wordgate.commands.evaluate import read_pairs  # seconds of imports

    return dict(read_pairs(arguments.text, arguments.reference))


def run_store(arguments: argparse.Namespace, sentences: list[str]) -> None:
    model = arguments.model or str(in_new_process(ensure_firefox_echo))
    if "memory" in arguments.only:
        bench_memory.run(model, arguments.databases, arguments.entries)
    if "book" in arguments.only:
        book = bench_book.make_book(sentences, arguments.book_characters, arguments.book_sentences)
        bench_book.run(model, arguments.databases, sentences, book, arguments.seconds)


def run_models(arguments: argparse.Namespace, contest: bench_small_models.Contest, lines: list[str]) -> None:
    only, peers, cores, limits = arguments.only, contest.peers, contest.cores, contest.limits
    source, target, references = arguments.src_lang, arguments.tgt_lang, read_references(arguments)

    @cache
    def work() -> Workload:
        model = arguments.model or default_model()
        return Workload(model, contest.sentences, source, target, sorted(set(arguments.users)))

    if "workers" in only:
        bench_workers.run_workers(work())
    if "t5" in only:
        contest.run_t5(source, target, references)
    if "opus" in only:
        contest.run_opus()
    if "firefox" in only:
        contest.run_firefox(work().model if "m2m100" in peers else None)
    if "many" in only:
        bench_small_models.run_many(contest.sentences, contest.users, arguments.models)
    if "translate" in only:
        runs = bench_translation.run(work(), peers, cores, arguments.runs, contest.ctranslate2_layout)
        comparison.report(work(), runs, limits, references)
        comparison.draw(runs, arguments.plot)
    load = bench_generation.Load(arguments.generate_model, lines, arguments.streams, arguments.rounds, arguments.tokens)
    if "generate" in only or "agreement" in only:
        chosen = generators.choose_generators(load.model, cores, peers)
        prompts = arguments.prompts if "agreement" in only else 0
        bench_generation.run(load, chosen, arguments.runs if "generate" in only else 0, prompts, limits)
    if "both" in only:
        bench_workers.run_both_models(load, work())


def main() -> None:
    arguments = parse_arguments()
    cores = Settings.from_environment().threads or usable_cores()  # a peer gets as many threads as Wordgate
    layout = parse_layout(arguments.ctranslate2_layout, cores)
    if arguments.avx2:
        os.environ.update(AVX2_ONLY)  # every contender starts in a process of its own
    text = read_lines(arguments.text) if arguments.text else own_sentences()
    # Distinct, because Wordgate would share the work of identical sentences.
    lines = list(dict.fromkeys(line for line in text if line.strip()))
    if not lines:
        sys.exit(f"{arguments.text} holds no text.")
    sentences, limits = sample_by_length(lines, arguments.sentences or len(lines)), measure_limits(cores)
    print(describe_machine(cores) + ("; held to AVX2" if arguments.avx2 else ""), describe_limits(limits), sep="\n")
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
    contest = bench_small_models.Contest(sentences, users, arguments.peers, cores, arguments.runs, limits, layout)
    run_models(arguments, contest, lines)


if __name__ == "__main__":
    try:
        main()
    except WordgateError as error:
        sys.exit(str(error))
