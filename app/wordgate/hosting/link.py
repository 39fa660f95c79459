"""A worker's way to the host."""

import json
import socket
from collections.abc import Generator
from pathlib import Path
from typing import Any

from wordgate.core.errors import UnavailableError
from wordgate.core.readiness import STARTING
from wordgate.hosting.failures import to_error
from wordgate.hosting.layout import HOST_SOCKET, STATES_FILE
from wordgate.hosting.runner.connection import Connection
from wordgate.hosting.runner.messages import Failure, HttpResponse, keep_freed_memory

MAX_IDLE_CONNECTIONS = 128


class Link:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._idle: list[Connection] = []
        keep_freed_memory()

    def states(self) -> dict[str, dict[str, Any]]:
        try:
            states: dict[str, dict[str, Any]] = json.loads((self._folder / STATES_FILE).read_bytes())
        except FileNotFoundError:
            return STARTING
        return states

    def ask(self, operation: str, *arguments: Any) -> Generator[HttpResponse, None, None]:
        """Blocks the calling greenlet for each reply. Closing the generator early cancels the work."""
        connection, is_done = None, False
        try:
            connection = self._send((operation, arguments))
            while not (reply := connection.receive()).final:
                yield reply
            is_done = True
        except OSError:
            raise UnavailableError("The model repository is restarting. Try again shortly.", "restarting") from None
        finally:
            if connection and is_done and len(self._idle) < MAX_IDLE_CONNECTIONS:
                self._idle.append(connection)
            elif connection:
                connection.close()
        if isinstance(reply, Failure):
            raise to_error(reply)
        yield reply

    def _send(self, message: object) -> Connection:
        while True:
            is_new = not self._idle
            connection = self._connect() if is_new else self._idle.pop()
            try:
                connection.send(message)
                return connection
            except BaseException as error:
                connection.close()
                # An idle one may be to a host that has since died, and then nothing was delivered.
                if is_new or not isinstance(error, BrokenPipeError):
                    raise

    def _connect(self) -> Connection:
        connected = socket.socket(socket.AF_UNIX)
        try:
            connected.connect(str(self._folder / HOST_SOCKET))
        except BaseException:
            connected.close()
            raise
        return Connection(connected)
