"""The `wordgate` command."""

import argparse
import logging
import os
import sys
from pathlib import Path

from wordgate.core.errors import BadInputError, WordgateError
from wordgate.core.settings import PREFIX, Settings, unknown_settings
from wordgate.translation.formats.registry import string_formats

# The setting that each option overrides.
_OVERRIDES = {
    "translate_model": "TRANSLATE_MODEL",
    "languages": "LANGUAGES",
    "generate_model": "GENERATE_MODEL",
    "bind": "BIND",
}


def main() -> None:
    arguments = _parser().parse_args()
    # Through the environment, so that workers and reloads see them too.
    for option, setting in _OVERRIDES.items():
        if value := getattr(arguments, option, None):
            os.environ[PREFIX + setting] = value
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        arguments.run(arguments)
    except WordgateError as error:
        sys.exit(f"wordgate: {error}")
    except BrokenPipeError:  # as under `| head`
        os._exit(141)
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wordgate", description="A self-hosted language server.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="serve translation and generation over HTTP")
    serve.add_argument("--bind", metavar="HOST:PORT", help="overrides WORDGATE_BIND")
    serve.set_defaults(run=_serve)

    translate = commands.add_parser("translate", help="translate text, standard input, files or folders")
    translate.add_argument("inputs", nargs="*", metavar="TEXT_OR_PATH", help="default, or -: standard input")
    option = translate.add_argument
    option("-t", "--to", "--tgt-lang", required=True, action="append", metavar="LANG", help="one or more, as in de,fr")
    option("-f", "--from", "--src-lang", dest="source", default="auto", metavar="LANG", help="default: detect it")
    option("-o", "--output", type=Path, help="a file or a folder (default: beside the input, or standard output)")
    option("--force", action="store_true", help="replace outputs that exist; an input is never replaced")
    option("--update", action="store_true", help="bring outputs up to date, and keep what people edited in them")
    option("--check", action="store_true", help="change nothing, and exit with status 1 if --update has work to do")
    option("--format", choices=list(string_formats()), help="of text or standard input (default: text)")
    option("--glossary", metavar="FILE_OR_NAME", help="a JSON, CSV, TSV or TBX file, or a stored glossary's name")
    option("--memory", metavar="NAME", help="use this stored memory's approved translations")
    option("--glossary-encoding", metavar="ENCODING", help="of a glossary that is not UTF-8 or UTF-16, such as cp1252")
    option("--keep", action="append", metavar="PATTERN", help="a regular expression for text to keep; may be repeated")
    option("--join-lines", action="store_true", help="join hard-wrapped lines of plain text")
    option("--encoding", help="of input that is not UTF-8 or UTF-16, such as cp949")
    option("--formality", choices=["more", "less"], help="for a language model as translator")
    option("--context", metavar="TEXT", help="what the text is about, for a language model as translator")
    option("--strict", action="store_true", help="exit with status 1 on a serious warning; outputs are still written")
    option("--review", type=Path, metavar="FILE", help="write source and translation side by side, as .html or .csv")
    option("--back-translate", action="store_true", help="show doubtful sentences translated back, if that is served")
    option(
        "--mark", action="store_true", help="in files, make doubtful PO entries fuzzy and comment on docx paragraphs"
    )
    option("--columns", action="append", metavar="NAMES", help="of a table, by heading or number, as in title,4")
    option("--bilingual", action="store_true", help="in an EPUB, keep each paragraph before its translation")
    translate.set_defaults(run=_translate)

    chat = commands.add_parser("chat", help="talk with the generator; Ctrl-C stops an answer, and Ctrl-D ends")
    chat.add_argument("--lang", help="chat in this language, through the translator")
    chat.add_argument("--system", metavar="TEXT", help="a system message")
    chat.add_argument("--max-new-tokens", type=int, metavar="N", help="the longest answer (default: 256)")
    chat.set_defaults(run=_chat)

    for command in (translate, chat):
        where = command.add_mutually_exclusive_group()
        where.add_argument("--server", "--url", metavar="URL", help="default: WORDGATE_BIND, if a server is there")
        where.add_argument("--local", action="store_true", help="load the model here, even if a server is running")
        command.add_argument("--key", default=os.environ.get("API_KEY"), help="an API key (default: $API_KEY)")

    evaluate = commands.add_parser("evaluate", help="report chrF, and how well warnings match it, on your own text")
    evaluate.add_argument("source", type=Path, help="text to translate, one sentence or paragraph a line")
    evaluate.add_argument("reference", type=Path, help="its right translation, line for line")
    evaluate.add_argument("--src-lang", default="auto", help="the source's language (default: detect each line's)")
    evaluate.add_argument("--tgt-lang", required=True, help="the reference's language")
    evaluate.add_argument("--num-beams", type=int, help="default: each model's own")
    evaluate.add_argument("--limit", type=int, metavar="N", help="use only the first N lines")
    evaluate.set_defaults(run=_evaluate)

    doctor = commands.add_parser("doctor", help="report the hardware, the layout, the models and the memory needed")
    doctor.set_defaults(run=_doctor)
    check = commands.add_parser("check-gpu", help="check and time generation on a GPU, on a seeded Llama, offline")
    option = check.add_argument
    option("--size", choices=["7b", "1b", "tiny"], default="7b", help="of the Llama (default: 7b, for a 24 GB card)")
    option("--device", choices=["cuda", "cpu"], default="cuda", help="cpu runs the same code, slowly")
    option("--precision", choices=["fp16", "bf16"], default="fp16", help="default: fp16")
    option("--tokens", type=int, default=128, metavar="N", help="in each prompt, and in each answer (default: 128)")
    check.set_defaults(run=_check_gpu)
    models = commands.add_parser("models", help="show each pair's route, score, size and licence, and what is on disk")
    option = models.add_argument
    option("-f", "--from", dest="sources", action="append", metavar="LANG", help="only from these, as in de,fr")
    option("-t", "--to", dest="targets", action="append", metavar="LANG", help="only into these")
    models.set_defaults(run=_models)
    pull = commands.add_parser("pull", help="download and convert the models, for a start with no network")
    pull.set_defaults(run=_pull)
    _add_store_actions(commands.add_parser("store", help="list, move, delete or back up what a server has stored"))

    for command in (serve, translate, chat, evaluate, doctor, models, pull):
        command.add_argument("--generate-model", metavar="MODEL", help="overrides WORDGATE_GENERATE_MODEL")
    for command in (serve, chat, doctor, models, pull):
        about = "hub names or folders; overrides WORDGATE_TRANSLATE_MODEL"
        command.add_argument("--model", dest="translate_model", metavar="MODEL", help=about)
    for command in (translate, evaluate):
        command.add_argument("--model", help="use only this: a hub name, a folder, or a route from `wordgate models`")
    for command in (serve, evaluate, doctor, models, pull):
        command.add_argument("--languages", metavar="LANGS", help="as in en,de,ko; overrides WORDGATE_LANGUAGES")
    return parser


def _add_store_actions(store: argparse.ArgumentParser) -> None:
    actions = store.add_subparsers(required=True, dest="action", metavar="ACTION")
    actions.add_parser("owners", help="show what each owner has, and which keys reach it")
    move = actions.add_parser("move", help="give all that one owner has to another")
    move.add_argument("old", metavar="OLD")
    move.add_argument("new", metavar="NEW")
    actions.add_parser("delete", help="delete all that an owner has").add_argument("owner", metavar="OWNER")
    backup = actions.add_parser("backup", help="copy a SQLite store, even while it serves")
    backup.add_argument("file", type=Path, metavar="FILE")
    store.set_defaults(run=_store)


def _serve(arguments: argparse.Namespace) -> None:
    from wordgate.server.config import Application

    Application().run()


def _translate(arguments: argparse.Namespace) -> None:
    from wordgate.commands.translate import translate

    sys.exit(0 if translate(arguments) else 1)


def _chat(arguments: argparse.Namespace) -> None:
    from wordgate.commands.chat import chat

    sys.exit(0 if chat(arguments) else 1)


def _doctor(arguments: argparse.Namespace) -> None:
    from wordgate.commands.doctor import examine

    logging.disable()
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    problems = 0
    for finding in examine(Settings.from_environment()):
        problems += finding.is_problem
        print(f"{finding.subject:<13} {'PROBLEM: ' if finding.is_problem else ''}{finding.text}", flush=True)
    sys.exit(1 if problems else 0)


def _check_gpu(arguments: argparse.Namespace) -> None:
    from wordgate.commands.check_gpu import check

    for line in check(arguments.size, arguments.device, arguments.precision, arguments.tokens):
        print(line, flush=True)


def _models(arguments: argparse.Namespace) -> None:
    from wordgate.commands.models import report
    from wordgate.commands.terminal import show

    for warning in unknown_settings():
        print(warning, file=sys.stderr)
    for line in report(Settings.from_environment(), arguments.sources or [], arguments.targets or []):
        show(f"{line}\n")


def _pull(arguments: argparse.Namespace) -> None:
    from wordgate.commands.pull import pull

    for warning in unknown_settings():
        print(warning, file=sys.stderr)
    for line in pull(Settings.from_environment()):
        print(line, flush=True)


def _store(arguments: argparse.Namespace) -> None:
    from wordgate.commands.store import store

    for warning in unknown_settings():
        print(warning, file=sys.stderr)
    for line in store(arguments, Settings.from_environment()):
        print(line, flush=True)


def _evaluate(arguments: argparse.Namespace) -> None:
    from wordgate.commands.evaluate import Corpus, evaluate, read_pairs
    from wordgate.translation.request import MAX_BEAMS

    logging.basicConfig(format="%(message)s")
    for warning in unknown_settings():
        logging.warning(warning)
    if arguments.num_beams is not None and not 1 <= arguments.num_beams <= MAX_BEAMS:
        raise BadInputError(f"--num-beams must be from 1 to {MAX_BEAMS}.")
    if arguments.limit is not None and arguments.limit < 1:
        raise BadInputError("--limit must be 1 or more.")
    sources, references = zip(*read_pairs(arguments.source, arguments.reference)[: arguments.limit], strict=True)
    source_language = None if arguments.src_lang.lower() == "auto" else arguments.src_lang
    corpus = Corpus(list(sources), list(references), source_language, arguments.tgt_lang)
    beam = f"beam {arguments.num_beams}" if arguments.num_beams else "default beam"
    first_model = None
    for score in evaluate(Settings.from_environment(), corpus, arguments.num_beams, arguments.model):
        if first_model is None:
            first_model = score.model
            print(f"{first_model}, {len(sources)} lines, {beam}")
        warned = f"lines with warnings: {score.lines_with_warnings}"
        other = f"; by {score.model}" if score.model != first_model else ""
        print(f"{score.precision}  chrF {score.chrf:.2f}  ({score.lines_per_s:.1f} lines/s; {warned}{other})")
        print("\n".join(f"  {line}" for line in score.flags), flush=True)
