"""`wordgate translate`."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from wordgate.commands.assets import copy_assets
from wordgate.commands.connection import open_translator
from wordgate.commands.file_translator import FileTranslator
from wordgate.commands.journal import Journal, Order
from wordgate.commands.outputs import (
    FileJob,
    check_review,
    is_stream,
    refuse_to_replace,
    uninterrupted,
    write_file,
)
from wordgate.commands.planning import Planner
from wordgate.commands.report import Report, follow
from wordgate.commands.request_fields import request_fields
from wordgate.commands.review import Review
from wordgate.commands.state_files import without_translations
from wordgate.commands.terminal import show, tell
from wordgate.core.decoding import decode_file
from wordgate.core.errors import BadInputError, WordgateError
from wordgate.core.settings import Settings
from wordgate.translation.formats.registry import formats_by_suffix, string_formats
from wordgate.translation.languages.language_codes import tag_of

_OTHER_SUFFIXES = ".csv .doc .epub .odt .pdf .pptx .rst .rtf .xlf .xliff .xlsx .xml .yaml .yml".split()
# From the root, the home folder or a drive; or a file with an ending, in a folder.
_PATH_SHAPE = re.compile(r"~?/[\w.]|[A-Za-z]:[/\\]|[\w-]+[/\\].*\w\.[A-Za-z]\w{1,4}$")


def translate(arguments: argparse.Namespace) -> bool:
    """Whether everything was translated and, with --strict, nothing is doubtful."""
    languages = list(dict.fromkeys(tag_of(each) for given in arguments.to for each in given.split(",")))
    report = Report(len(languages) > 1, Review(arguments.review) if arguments.review else None)
    fields = {language: request_fields(arguments, language) for language in languages}
    paths, is_update = _paths(arguments.inputs), arguments.update or arguments.check
    _check_options(arguments, bool(paths))
    source_language = fields[languages[0]]["src_lang"]
    jobs = Planner(languages, arguments.output, is_update, source_language).plan(paths)
    if is_update:
        jobs = without_translations(jobs, paths)
    if arguments.check:
        from wordgate.commands.update import check

        return check(arguments, paths, jobs)
    if report.review:
        inputs = [job.source for job in jobs] + ([Path(arguments.glossary)] if arguments.glossary else [])
        outputs = [job.output for job in jobs] + ([arguments.output] if arguments.output else [])
        check_review(report.review.path, inputs, outputs, arguments.force)
    review_mode = _shared_mode([job for job in jobs if not job.is_copy])
    if jobs and arguments.encoding:
        fields = {language: each | {"encoding": arguments.encoding} for language, each in fields.items()}
    journal = Journal(Settings.from_environment(), [*paths, arguments.output], languages)
    with FileTranslator(partial(open_translator, arguments), journal) as translator:
        if is_update:
            from wordgate.commands.update import update  # late, since it loads the formats' readers

            update(arguments, paths, jobs, fields, translator, report)
        elif jobs:
            _translate_files(jobs, fields, translator, report, arguments.force)
        else:
            _translate_text(arguments, fields, translator, report)
    if report.review:
        write_file(report.review.path, report.review.content(), review_mode)
        tell(f"The review is in {report.review.path}.")
    if report.failed:
        tell(f"{report.failed} of {max(report.failed, sum(not job.is_copy for job in jobs))} failed.")
    if arguments.strict:
        tell(f"{report.serious} serious warning{'' if report.serious == 1 else 's'}.")
    return not report.failed and not (arguments.strict and report.serious)


def _check_options(arguments: argparse.Namespace, has_files: bool) -> None:
    if has_files and arguments.format:
        raise BadInputError("--format is for text and standard input; a file's name gives its format.")
    if arguments.mark and not has_files:
        raise BadInputError("--mark is for files. For text, use --review.")
    if (arguments.columns or arguments.bilingual) and not has_files:
        raise BadInputError("--columns and --bilingual are for files. Name one that exists.")
    if (arguments.update or arguments.check) and not has_files:
        raise BadInputError("--update and --check are for files and folders. Name one that exists.")
    if arguments.check and arguments.review:
        raise BadInputError("--check translates nothing, so it has nothing for --review.")


def _shared_mode(jobs: list[FileJob]) -> int:
    """The review quotes every input, so it is as private as the most private of them."""
    mode = 0o666
    for job in jobs:
        mode &= job.source.stat().st_mode
    return mode | 0o600


def _paths(inputs: list[str]) -> list[Path]:
    """Empty if the arguments are text. A mistyped file name is not taken for text."""
    found = [each for each in inputs if os.path.exists(each)]
    has_path = any(os.path.isfile(each) or "/" in each for each in found)
    if len(inputs) > 1 and len(found) < len(inputs) and not has_path:
        found = []  # words without quotes, one of which happens to name a folder
    for each in inputs:
        if each not in found and (found or _is_like_path(each, is_alone=len(inputs) == 1)):
            raise BadInputError(f"There is no file or folder {each}. To translate it as text, use standard input.")
    return list(map(Path, dict.fromkeys(found)))


def _is_like_path(argument: str, is_alone: bool) -> bool:
    """`and/or`, `km/h` and `Hello.` are text, unless there is a folder `and` or `km`."""
    folder = re.split(r"[/\\]", argument)[0]
    if "://" in argument:
        return False
    if folder not in ("", argument) and os.path.isdir(folder):
        return True
    if " " in argument:
        return False
    suffix = Path(argument).suffix.lower()
    if suffix in formats_by_suffix() or (argument.endswith("/") and argument.strip("/")):
        return True
    # Among words without quotes, a sentence may well mention a path.
    return is_alone and (suffix in _OTHER_SUFFIXES or bool(_PATH_SHAPE.match(argument)))


def _translate_text(
    arguments: argparse.Namespace, fields: dict[str, dict[str, Any]], translator: FileTranslator, report: Report
) -> None:
    has_several = len(fields) > 1
    if arguments.output and (has_several or arguments.output.is_dir()):
        raise BadInputError("For text, --output must be a file, and there must be one target language.")
    if arguments.output:
        if is_stream(arguments.output, 0):
            raise BadInputError(f"{arguments.output} is the input, and would be overwritten. Choose another --output.")
        refuse_to_replace(arguments.output, arguments.force)
    is_typed = arguments.inputs not in ([], ["-"])
    data = os.fsencode(" ".join(arguments.inputs)) + b"\n" if is_typed else sys.stdin.buffer.read()
    text = decode_file(data, arguments.encoding)
    for language in fields:
        show(f"{language}: " if has_several and not arguments.output else "")
        answer = _answer_for_text(arguments, fields[language], text, translator)
        if arguments.output:
            write_file(arguments.output, answer["translated"].encode())
        else:
            more_follows = has_several or (answer["warnings"] and sys.stdout.isatty())
            show("\n" if more_follows and not answer["translated"].endswith("\n") else "")
        translator.release()
        report.add("<text>" if is_typed else "<stdin>", language, answer)


def _answer_for_text(
    arguments: argparse.Namespace, fields: dict[str, Any], text: str, translator: FileTranslator
) -> Any:
    """It is shown as it comes, unless it is for a file. A book goes as a file does."""
    suffix = string_formats()[arguments.format or "text"].suffixes.split()[0]
    order, label = Order(suffix, text.encode(), fields), str(arguments.output or "")
    if not translator.is_long(order):
        events = translator.text_events(fields | {"src_text": text, "format": arguments.format})
        try:
            return follow(events, label) if arguments.output else follow(_showing(events), "", sys.stdout.isatty())
        except WordgateError as error:
            if error.code != "too_large":
                raise
    content, answer = translator.translate(order, label)
    show("" if arguments.output else content.decode())
    return answer | {"translated": content.decode()}


def _translate_files(
    jobs: list[FileJob], fields: dict[str, dict[str, Any]], translator: FileTranslator, report: Report, force: bool
) -> None:
    """One file's failure does not stop the rest."""
    journal, assets = translator.journal, [job for job in jobs if job.is_copy]
    jobs, written = [job for job in jobs if not job.is_copy], set[Path]()
    for job in jobs:
        refuse_to_replace(job.output, force or journal.has_written(job.output))
    for i, job in enumerate(jobs, 1):
        place = f"[{i}/{len(jobs)}]"
        try:
            # A catalog gains one language after another.
            data = job.output.read_bytes() if job.output in written else job.read(fields[job.language].get("encoding"))
            order = Order(job.source.suffix, data, fields[job.language])
            if answer := journal.answer_for(job.output, order):
                tell(f"{place} {job.output} was finished by the run that was interrupted.")
            else:
                content, answer = translator.translate(order, place)
                with uninterrupted():
                    write_file(job.output, content, job.output_mode)
                    if i < len(jobs):
                        journal.note_written(job.output, order, answer)
                translator.release()
                tell(f"{place} {job.source} -> {job.output}")
        except (OSError, WordgateError) as error:
            report.add_failure(job, place, error)
        else:
            written.add(job.output)
            report.add(str(job.source), job.language, answer)
    copy_assets(assets, None, report, force)


def _showing(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, data in events:
        show(data.get("text", ""))
        yield name, data
