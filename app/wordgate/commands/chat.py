"""`wordgate chat`: each line of standard input is a turn."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wordgate.api.python.connection import Connection
from wordgate.commands.connection import connect
from wordgate.commands.terminal import show, tell
from wordgate.core.decoding import decode
from wordgate.core.errors import WordgateError


def chat(arguments: argparse.Namespace) -> bool:
    """Whether every turn was answered."""
    opening = [{"role": "system", "content": arguments.system}] if arguments.system else []
    options = {"stream": True, "lang": arguments.lang, "max_new_tokens": arguments.max_new_tokens}
    if sys.stderr.isatty():
        options["stream_reasoning"] = True
    messages, worked = list(opening), True
    with connect(arguments, ("generate", "translate") if arguments.lang else ("generate",)) as connection:
        for line in _turns():
            if line == "/new":
                messages = list(opening)
                continue
            question = {"role": "user", "content": line}
            try:
                answer = _answer(connection, {"messages": [*messages, question], **options})
                messages += [question, {"role": "assistant", "content": answer}]
            except WordgateError as error:
                advice = " /new starts afresh." if error.code == "context_length_exceeded" else ""
                tell(f"wordgate: {error}{advice}")
                worked = False
    return worked


def _turns() -> Iterator[str]:
    if not sys.stdin.isatty():
        for data in sys.stdin.buffer:
            if line := decode(data, subject="A turn on standard input").strip():
                yield line
        return
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() line editing
    tell("Ctrl-C stops an answer, /new starts afresh, and Ctrl-D ends.")
    with suppress(EOFError):
        while True:
            if line := input("> ").strip():
                yield line


def _answer(connection: Connection, request: dict[str, Any]) -> str:
    answer, notes, is_reasoning = "", [], False
    try:
        for name, data in connection.events("/generate", json=request):
            if is_reasoning != (name == "reasoning"):
                is_reasoning = not is_reasoning
                tell("[Reasoning]" if is_reasoning else "\n[Answer]" if name == "delta" else "")
            if name == "reasoning":
                tell(data["text"], end="")
            elif name == "delta":
                show(data["text"])
                answer += data["text"]
            else:
                notes = [warning["message"] for warning in data.get("warnings", ())]
                if data["finish_reason"] == "length":
                    notes.append("The answer was cut at its limit; raise --max-new-tokens.")
    except KeyboardInterrupt:
        if not sys.stdin.isatty():
            raise
    finally:
        show("\n")
    for note in notes:
        tell(f"[{note}]")
    return answer
