"""A caller's socket, for as long as one request lasts."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from gunicorn.http import message

# Some clients put the whole text in the URL, at nine bytes for each Chinese character.
MAX_URL_BYTES = 1 << 20


def allow_long_urls() -> int:
    """Returns Gunicorn's limit_request_line. Left alone, it lowers any value to 8,190 but 0, which is no limit."""
    message.MAX_REQUEST_LINE = MAX_URL_BYTES
    return MAX_URL_BYTES


class _Connection:
    """Sends a response's headers with its first bytes.

    Gunicorn writes them apart. A worker killed between the two would leave Nginx unable to try another instance.
    """

    def __init__(self, real: socket.socket) -> None:
        self._real = real
        self._headers: bytes | None = None
        self.was_refused = False

    def sendall(self, data: bytes) -> None:
        if self._headers is None and not data.startswith(b"HTTP/1.1 1"):
            self._headers, self.was_refused = data, data.startswith((b" 429 ", b" 503 "), len("HTTP/1.1"))
        elif self._headers:
            data, self._headers = self._headers + data, b""
            self._send(data)
        else:
            self._send(data)

    def flush(self) -> None:
        if self._headers:
            self.sendall(b"")

    def _send(self, data: bytes) -> None:
        try:
            self._real.sendall(data)
        except TimeoutError:
            raise ConnectionResetError(errno.ECONNRESET, "the caller stopped reading") from None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


@contextmanager
def serving(real: socket.socket, idle_timeout_s: float) -> Iterator[Any]:
    """A caller who stops sending or reading is given up after the time-out, and what it holds is freed."""
    connection = _Connection(real)
    real.settimeout(idle_timeout_s)
    try:
        yield connection
    finally:
        # Or it would keep the last 128 URLs that Gunicorn parsed, text and all.
        urlsplit.cache_clear()  # type: ignore[attr-defined]
        with suppress(OSError):
            connection.flush()
            real.settimeout(None)
