"""A runner's link to the host, for any of its threads."""

from __future__ import annotations

import itertools
import os
import queue
import signal
import threading
import traceback
from collections.abc import Iterator
from typing import Any

from wordgate.hosting.runner.connection import Connection


class Session:
    def __init__(self, connection: Connection) -> None:
        self.orders: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
        # The requests that are still wanted, by number, and whether each has begun to answer.
        self.wanted: dict[int, bool] = {}
        self._connection = connection
        self._sending = threading.RLock()  # a finalizer may send in the middle of a send
        self._calls: dict[int, queue.SimpleQueue[Any]] = {}
        self._call_numbers = itertools.count()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, *message: Any) -> None:
        with self._sending:
            self._connection.send(message)

    def reply(self, number: int, reply: Any) -> None:
        """Answer a request ahead of its batch's end, or after it."""
        if number in self.wanted:
            self.wanted[number] = True
            self.send("reply", number, reply)
        else:
            self.send("working")  # or a stream that outlasts its caller would look like a hang
        if reply.final:
            self.wanted.pop(number, None)

    def call(self, operation: str, *arguments: Any) -> Iterator[Any]:
        """Ask the host at once; its replies follow."""
        number = next(self._call_numbers)
        replies = self._calls[number] = queue.SimpleQueue()
        self.send("call", number, operation, arguments)
        return _until_final(replies)

    def _listen(self) -> None:
        try:
            while True:
                self._route(self._connection.receive())
        except ConnectionError:
            pass
        except Exception:
            traceback.print_exc()
        finally:
            os.killpg(0, signal.SIGKILL)  # the host has gone; take along whatever the model started

    def _route(self, message: tuple[Any, ...]) -> None:
        verb, *arguments = message
        if verb == "cancel":
            self.wanted.pop(arguments[0], None)
        elif verb == "answer":
            number, reply = arguments
            (self._calls.pop(number) if reply.final else self._calls[number]).put(reply)
        else:
            if verb == "run":
                self.wanted.update(dict.fromkeys(arguments[0], False))
            self.orders.put(message)


def _until_final(replies: queue.SimpleQueue[Any]) -> Iterator[Any]:
    while not (reply := replies.get()).final:
        yield reply
    yield reply
