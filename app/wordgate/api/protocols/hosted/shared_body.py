"""Read a large body from the caller's socket straight into the memory that the model will read."""

from typing import Any

from flask import request
from gunicorn.http.body import Body, LengthReader
from gunicorn.http.unreader import SocketUnreader

from wordgate.api.http.body import read_bytes
from wordgate.api.http.waiting import within_deadline
from wordgate.core.errors import BadInputError
from wordgate.core.settings import Settings
from wordgate.hosting.runner.shared_memory import Data, allocate

ALIGNMENT = 64


def read_tensor_body(settings: Settings) -> Data:
    """Raises a WordgateError."""
    size, stream = request.content_length or 0, request.environ["wsgi.input"]
    can_share = size <= settings.max_tensor_bytes and _is_all_unread(stream, size)
    if not can_share or not (allocated := allocate(size, _padding())):
        return read_bytes(settings, "MAX_TENSOR_BYTES", may_be_compressed=True)
    body, memory = allocated
    stream.failed = True  # until it is all read, Gunicorn must not look for another request on this connection
    with within_deadline(settings):
        _receive(stream.reader.unreader, memory)
    stream.failed, stream.reader.length = False, 0
    return body


def _is_all_unread(stream: Any, size: int) -> bool:
    """Gunicorn's stream has no `readinto`, and its `read` copies each byte several times. So we go beneath it."""
    if not isinstance(stream, Body) or not isinstance(stream.reader, LengthReader):
        return False
    return isinstance(stream.reader.unreader, SocketUnreader) and stream.reader.length == size


def _padding() -> int:
    """What puts the first tensor, which follows the JSON, on a cache line. The host checks the header."""
    json_length = request.environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", "")
    return -int(json_length) % ALIGNMENT if json_length.isdecimal() and len(json_length) < 19 else 0


def _receive(unreader: SocketUnreader, memory: memoryview) -> None:
    read_ahead = unreader.take_buffered()
    filled = min(len(read_ahead), len(memory))
    memory[:filled] = read_ahead[:filled]
    unreader.unread(read_ahead[filled:])
    try:
        while filled < len(memory):
            if not (size := unreader.sock.recv_into(memory[filled:])):
                raise BadInputError("The body is shorter than its Content-Length. Send it again.", "incomplete_body")
            filled += size
    except OSError as error:
        raise BadInputError("The body stalled or broke off. Send it again.", "incomplete_body") from error
