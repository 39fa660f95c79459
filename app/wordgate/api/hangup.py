"""Notice a caller who has left, so that their work can be dropped."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import gevent
from flask import request
from gevent.monkey import get_original

from wordgate.errors import WordgateError

_RealSocket = get_original("socket", "socket")


class CallerLeftError(WordgateError):
    code = "caller_left"


@contextmanager
def stop_if_caller_leaves() -> Iterator[None]:
    """Raise CallerLeftError in the block when the connection closes. Read the body first."""
    connection = request.environ.get("gunicorn.socket")
    if connection is None:
        yield
        return
    handler, watcher = gevent.getcurrent(), gevent.get_hub().loop.io(connection.fileno(), 1)

    def on_readable() -> None:
        watcher.stop()
        # Data means a pipelined request, whose sender is still there.
        if _is_closed(connection.fileno()):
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
