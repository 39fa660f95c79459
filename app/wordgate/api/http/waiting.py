"""End a request's wait when its caller leaves, its deadline passes or its worker fails, so that its work is dropped."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import gevent
from flask import g, request
from gevent.monkey import get_original

from wordgate.core.errors import BadInputError, DeadlineError, WordgateError
from wordgate.core.settings import Settings
from wordgate.runtime import Runtime

_RealSocket = get_original("socket", "socket")


class CallerLeftError(WordgateError):
    code = "caller_left"


def within_deadline(settings: Settings) -> gevent.Timeout:
    return deadline(settings, request.environ, g.entry.started_s)


def deadline(settings: Settings, environ: dict[str, Any], started_s: float) -> gevent.Timeout:
    """To be entered at once."""
    seconds = _seconds_allowed(environ, settings.deadline_s)
    source = "WORDGATE_DEADLINE_S" if seconds == settings.deadline_s else "X-Request-Timeout"
    error = DeadlineError(f"The request was not done within {seconds:g} s. Send less at once, or raise {source}.")
    left_s = started_s + seconds - time.perf_counter()
    if left_s <= 0:
        raise error
    return gevent.Timeout(left_s, error)


@contextmanager
def waiting(runtime: Runtime) -> Iterator[None]:
    """Raise the reason in the block. Read the body first."""
    with within_deadline(runtime.settings), watching(runtime, request.environ):
        yield


@contextmanager
def watching(runtime: Runtime, environ: dict[str, Any]) -> Iterator[None]:
    """As `waiting`, with no deadline."""
    handler, connection = gevent.getcurrent(), environ.get("gunicorn.socket")
    runtime.waiters.add(handler)
    try:
        with stopping_on_hangup(connection.fileno()) if connection else nullcontext():
            yield
    finally:
        runtime.waiters.discard(handler)


def _seconds_allowed(environ: dict[str, Any], most: int) -> float:
    try:
        seconds = float(environ.get("HTTP_X_REQUEST_TIMEOUT", most))
    except ValueError:
        seconds = 0
    if not seconds > 0:
        raise BadInputError("The header X-Request-Timeout must be a number of seconds above 0.", "invalid_field")
    return min(seconds, most)


@contextmanager
def stopping_on_hangup(descriptor: int) -> Iterator[None]:
    handler, watcher = gevent.getcurrent(), gevent.get_hub().loop.io(descriptor, 1)

    def on_readable() -> None:
        watcher.stop()
        # Data means a pipelined request, whose sender is still there.
        if _is_closed(descriptor):
            handler.throw(CallerLeftError("The caller closed the connection."))

    watcher.start(on_readable)
    try:
        yield
    finally:
        watcher.stop()
        watcher.close()


def _is_closed(descriptor: int) -> bool:
    """Looks beneath gevent, which would wait, and beneath TLS, which cannot peek."""
    raw = _RealSocket(fileno=descriptor)
    try:
        return not raw.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    finally:
        raw.detach()
