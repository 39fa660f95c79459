"""Prepare or describe models in a short-lived process, so that a worker never holds a second copy of the weights."""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

import gevent
from gevent.select import select

from wordgate.core.errors import ModelError
from wordgate.core.logs import JsonFormatter
from wordgate.core.settings import Settings
from wordgate.engine.compute_thread import run_in_thread
from wordgate.models.families import FAMILIES
from wordgate.models.prepare import prepare, prepare_from_cache
from wordgate.models.prepared import PreparedModel, PrepareRequest

T = TypeVar("T")

_this_thread = threading.local()


def hide_progress() -> None:
    """For the rest of this thread's life. A failure then quotes the child's last line."""
    _this_thread.is_quiet = True


def already_prepared(request: PrepareRequest) -> PreparedModel | None:
    """Spares a warm start the subprocess, which takes half a second to begin. Blocks only the calling greenlet."""
    return run_in_thread(gevent.get_hub().threadpool, partial(prepare_from_cache, request))


def prepare_in_subprocess(request: PrepareRequest) -> PreparedModel:
    return in_subprocess(partial(prepare, request), request.cache_folder)


def in_subprocess(work: Callable[[], T], cache_folder: Path) -> T:
    """Blocks only the calling greenlet. `work` must pickle. Progress goes to standard error. Raises ModelError."""
    # -P keeps the working folder off the path; the package is found where this process found it.
    start = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
    command = [sys.executable, "-P", "-c", start, *sys.path]
    stderr = subprocess.PIPE if getattr(_this_thread, "is_quiet", False) else None
    # Not gevent's Popen, which works only on the main thread's loop, and takes over SIGCHLD.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr) as process:
        try:
            assert process.stdin
            assert process.stdout
            pickle.dump((work, cache_folder, FAMILIES), process.stdin)
            process.stdin.flush()
            output, hidden = _read_to_end(process.stdout, process.stderr)
        finally:
            process.kill()
    if not output:
        last_line = hidden.decode(errors="replace").strip().rpartition("\n")[2]
        clue = f"Its last line was: {last_line}\nIf that does not say" if last_line else "If nothing above says"
        raise ModelError(
            f"Preparing the model ended with status {process.returncode}. "
            f"{clue} why, the machine probably ran out of memory."
        )
    answer: T
    answer, failure = pickle.loads(output)
    if failure:
        raise ModelError(*failure)
    return answer


def _read_to_end(answer: IO[bytes], progress: IO[bytes] | None) -> tuple[bytes, bytes]:
    """Until the answer ends. Of the progress, only what came last is kept."""
    output, hidden = bytearray(), b""
    pipes = [pipe.fileno() for pipe in (progress, answer) if pipe]
    while answer.fileno() in pipes:
        for pipe in select(pipes, [], [])[0]:
            if not (chunk := os.read(pipe, 1 << 16)):
                pipes.remove(pipe)
            elif pipe == answer.fileno():
                output += chunk
            else:
                hidden = (hidden + chunk)[-2000:]
    return bytes(output), hidden


def main() -> None:
    """Answers on standard output, and exits as soon as the parent closes standard input or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # or a seventh of importing transformers is spent on collections that free nothing
    work, cache_folder, families = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the hub need learn only which files are wanted
    _log_progress()
    FAMILIES.update(families)  # with any that the parent's program has added
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # whatever libraries print is progress, not the answer
        try:
            pickle.dump((work(), None), answer)
        except ModelError as error:
            pickle.dump((None, (str(error), error.code, error.field)), answer)
        except OSError as error:
            advice = f"Check that {cache_folder} is writable and has room, or set WORDGATE_CACHE_DIR."
            pickle.dump((None, (f"The model could not be stored: {error}. {advice}",)), answer)


def _log_progress() -> None:
    handler, ours = logging.StreamHandler(), logging.getLogger("wordgate")
    if Settings.from_environment().log_format == "json":
        handler.setFormatter(JsonFormatter())
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        from huggingface_hub.utils.logging import get_logger

        get_logger().handlers = [handler]  # its warnings say why a download is waiting
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)
