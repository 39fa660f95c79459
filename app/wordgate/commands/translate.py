"""`wordgate translate`."""

import argparse
import base64
import csv
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from wordgate.commands.connection import Connection, connect
from wordgate.commands.outputs import Job, plan_jobs, refuse_to_replace, write_atomically
from wordgate.commands.terminal import show, tell
from wordgate.errors import BadInputError, WordgateError
from wordgate.text_files import read_lines
from wordgate.translation.formats.encodings import decode
from wordgate.translation.formats.suffixes import FORMATS
from wordgate.translation.languages import tag_of

# Every other file would fail in the same way.
_FATAL = ("unauthorized", "unavailable", "model_failed", "model_not_found")


def translate(arguments: argparse.Namespace) -> bool:
    """Whether everything was translated. One file's failure does not stop the rest."""
    languages = list(dict.fromkeys(tag_of(each) for given in arguments.to for each in given.split(",")))
    glossary = json.dumps(_read_glossary(arguments.glossary) if arguments.glossary else {})
    fields = {"src_lang": arguments.source, "glossary": glossary, "join_lines": arguments.join_lines, "stream": True}
    paths = _paths(arguments.inputs)
    if not paths:
        _translate_text(arguments, languages, fields)
        return True
    if arguments.format:
        raise BadInputError("--format is for text and standard input; a file's name gives its format.")
    jobs = plan_jobs(paths, languages, arguments.output, arguments.force)
    fields |= {"encoding": arguments.encoding} if arguments.encoding else {}
    with connect(arguments, ("translate",)) as connection:
        done = sum(_translate_file(connection, job, fields, f"[{i}/{len(jobs)}]") for i, job in enumerate(jobs, 1))
    if done < len(jobs):
        tell(f"{len(jobs) - done} of {len(jobs)} failed.")
    return done == len(jobs)


def _paths(inputs: list[str]) -> list[Path]:
    """None if the arguments are text. A mistyped file name is not taken for text."""
    found = [each for each in inputs if os.path.exists(each)]
    if inputs[1:] and not any(os.path.isfile(each) or "/" in each for each in found) and len(found) < len(inputs):
        found = []  # words without quotes, one of which happens to name a folder
    for each in inputs:
        is_like_path = (
            " " not in each and "://" not in each and (Path(each).suffix.lower() in FORMATS or each[-1:] == "/")
        )
        if each not in found and (found or is_like_path):
            raise BadInputError(f"There is no file or folder {each}. To translate it as text, use standard input.")
    return list(map(Path, dict.fromkeys(found)))


def _translate_text(arguments: argparse.Namespace, languages: list[str], fields: dict[str, Any]) -> None:
    if arguments.output and (languages[1:] or arguments.output.is_dir()):
        raise BadInputError("For text, --output must be a file, and there must be one target language.")
    if arguments.output:
        if os.path.isfile(arguments.output) and os.path.samestat(os.stat(arguments.output), os.fstat(0)):
            raise BadInputError(f"{arguments.output} is the input, and would be overwritten. Choose another --output.")
        refuse_to_replace(arguments.output, arguments.force)
    is_typed = arguments.inputs not in ([], ["-"])
    data = os.fsencode(" ".join(arguments.inputs)) + b"\n" if is_typed else sys.stdin.buffer.read()
    fields = fields | {"src_text": decode(data, arguments.encoding), "format": arguments.format}
    with connect(arguments, ("translate",)) as connection:
        for language in languages:
            events = connection.events("/translate", json=fields | {"tgt_lang": language})
            if arguments.output:
                answer = _follow(events, str(arguments.output))
                _write(arguments.output, answer["translated"].encode())
            else:
                show(f"{language}: " if languages[1:] else "")
                answer = _follow(_showing(events), "", quietly=sys.stdout.isatty())
                show("\n" if languages[1:] and not answer["translated"].endswith("\n") else "")
            _warn(answer)


def _translate_file(connection: Connection, job: Job, fields: dict[str, Any], place: str) -> bool:
    try:
        upload = {"file": (f"file{job.source.suffix}", job.source.read_bytes())}
        events = connection.events("/translate/file", data=fields | {"tgt_lang": job.language}, files=upload)
        answer = _follow(events, place)
        _write(job.output, base64.b64decode(answer["content"]), job.source.stat().st_mode & 0o666 | 0o200)
    except (OSError, WordgateError) as error:
        if getattr(error, "code", None) in _FATAL:
            raise
        tell(f"{place} {job.source} failed: {getattr(error, 'strerror', error)}")
        return False
    tell(f"{place} {job.source} -> {job.output}")
    _warn(answer)
    return True


def _showing(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, data in events:
        show(data.get("text", ""))
        yield name, data


def _follow(events: Iterator[tuple[str, Any]], label: str, quietly: bool = False) -> Any:
    """Returns the last event. The bar shows only on a terminal."""
    layout = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
    with tqdm(total=1, desc=label, bar_format=layout, leave=False, disable=quietly or None) as bar:
        for _, data in events:
            bar.update(data.get("progress", 1) - bar.n)
    return data


def _write(path: Path, content: bytes, mode: int = 0o666) -> None:
    try:
        write_atomically(path, content, mode)
    except OSError as error:
        raise WordgateError(f"{path} cannot be written: {error.strerror}.") from None


def _warn(answer: dict[str, Any]) -> None:
    for warning in answer["warnings"]:
        tell(f"warning: {warning['message']}")


def _read_glossary(path: Path) -> Any:
    lines = read_lines(path)
    try:
        if path.suffix.lower() == ".json":
            return json.loads("\n".join(lines))
        first = next(filter(str.strip, lines), "")
        delimiter = next((each for each in "\t,;" if each in first), ",")
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, strict=True)]
    except (ValueError, RecursionError, csv.Error) as error:
        raise BadInputError(f"{path} cannot be read as a glossary: {error}.") from None
    terms: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if number == 1 and [cell.lower() for cell in row[:2]] in (["term", "translation"], ["source", "target"]):
            continue
        if any(row) and (len(row) < 2 or any(row[2:]) or terms.setdefault(row[0], row[1]) != row[1]):
            raise BadInputError(f"Row {number} of {path} must be a new term and its translation.")
    return terms
