"""The host's end of a socket of messages. asyncio's transports cannot carry descriptors, so it uses none."""

import asyncio
import io
import pickle
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from wordgate.hosting.runner.connection import HEADER, LeaseUnpickler, Receiver, frame, send_some
from wordgate.hosting.runner.shared_memory import Descriptor

# Takes each reply of a stream but the last, which is returned.
Emit = Callable[[Any], Awaitable[None]]

_scratch = memoryview(bytearray(1 << 18))  # one for all, since they read in turn


class Channel:
    def __init__(self, on_message: Callable[[Any], None], on_close: Callable[[], None]) -> None:
        self._on_message, self._on_close = on_message, on_close
        self._received = bytearray()
        self._unsent: deque[tuple[memoryview, list[Descriptor]]] = deque()
        self._has_room = asyncio.Event()
        self._is_open = False

    def open(self, connected: socket.socket) -> None:
        """The channel owns the socket from here on."""
        connected.setblocking(False)
        self._socket, self._receiver, self._loop = connected, Receiver(connected), asyncio.get_running_loop()
        self._loop.add_reader(connected.fileno(), self._read)
        self._is_open = True
        self._has_room.set()

    def send(self, message: object) -> None:
        if self._is_open:
            parts, leases = frame(message)
            self._unsent.append((memoryview(parts[0]), leases))
            self._unsent.extend((memoryview(part), []) for part in parts[1:])
            if self._has_room.is_set():
                self._write()

    async def emit(self, message: object) -> None:
        await self._has_room.wait()
        self.send(message)

    def close(self) -> None:
        """Drops whatever is unsent."""
        if self._is_open:
            self._is_open = False
            self._loop.remove_reader(self._socket.fileno())
            self._loop.remove_writer(self._socket.fileno())
            self._receiver.close()
            self._received.clear()
            self._unsent.clear()
            self._has_room.set()
            self._loop.call_soon(self._on_close)

    def _write(self) -> None:
        try:
            while self._unsent:
                data, leases = self._unsent[0]
                if rest := data[send_some(self._socket, data, leases) :]:
                    self._unsent[0] = rest, []
                else:
                    self._unsent.popleft()
        except BlockingIOError:
            self._has_room.clear()
            self._loop.add_writer(self._socket.fileno(), self._write)
        except OSError:
            self.close()
        else:
            if not self._has_room.is_set():
                self._loop.remove_writer(self._socket.fileno())
                self._has_room.set()

    def _read(self) -> None:
        try:
            size = self._receiver.readinto(_scratch)
        except BlockingIOError:
            return
        except OSError:
            size = 0
        if not size:
            self.close()
            return
        self._received += _scratch[:size]
        try:
            self._deliver()
        except Exception:
            self.close()  # or the other end would wait for ever
            raise

    def _deliver(self) -> None:
        while len(self._received) >= HEADER.size:
            length, has_leases = HEADER.unpack_from(self._received)
            end = HEADER.size + length
            if len(self._received) < end:
                return
            with memoryview(self._received)[HEADER.size : end] as pickled:
                if has_leases:
                    message = LeaseUnpickler(io.BytesIO(pickled), self._receiver.leases.popleft()).load()
                else:
                    message = pickle.loads(pickled)
            del self._received[:end]
            self._on_message(message)


async def ignore(_: object) -> None:
    """An Emit for a call that has only one reply."""
