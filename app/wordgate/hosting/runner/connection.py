"""Messages on a Unix socket. Both ends are processes of one instance, so pickle is safe here.

A message is a header and a pickle. The leases of its shared memory travel with its first byte.
"""

from __future__ import annotations

import io
import pickle
import socket
import struct
from array import array
from collections import deque
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import IO, Any

from wordgate.hosting.runner.messages import Tensor
from wordgate.hosting.runner.shared_memory import Descriptor, SharedBytes, share

HEADER = struct.Struct("<Q?")  # the pickle's length, and whether leases come with it
MAX_LEASES = 128  # Linux takes 253 at once
_LEASES_BYTES = socket.CMSG_SPACE(MAX_LEASES * array("i").itemsize)
_CLOSE_ON_EXEC = int(getattr(socket, "MSG_CMSG_CLOEXEC", 0))
_TRUNCATED = int(socket.MSG_CTRUNC)


def frame(message: object) -> tuple[list[bytes], list[Descriptor]]:
    """The parts to write, and the leases to send with the first. Large bytes are a part of their own, not copied."""
    parts: list[bytes] = []
    leases: list[Descriptor] = []

    def reduce_shared(shared: SharedBytes) -> tuple[Any, ...]:
        if not shared.lease:
            return SharedBytes, (None, shared.start, len(shared))
        if len(leases) == MAX_LEASES:
            return bytes, (bytes(shared),)
        leases.append(shared.lease)
        return _attach, (len(leases) - 1, shared.start, len(shared))

    pickler = pickle.Pickler(SimpleNamespace(write=parts.append), 5)
    pickler.dispatch_table = {SharedBytes: reduce_shared, Tensor: _reduce_tensor}
    pickler.dump(message)
    return [HEADER.pack(sum(map(len, parts)), bool(leases)) + parts[0], *parts[1:]], leases


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    return Tensor, (tensor.datatype, tensor.shape, share(tensor.data))


def _attach(index: int, start: int, size: int, leases: Sequence[Descriptor]) -> SharedBytes:
    return SharedBytes(leases[index] if index < len(leases) else None, start, size)


class LeaseUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], leases: Sequence[Descriptor]) -> None:
        super().__init__(file)
        self._leases = leases

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return partial(_attach, leases=self._leases) if found is _attach else found


def send_some(connected: socket.socket, data: bytes | memoryview, leases: Sequence[Descriptor]) -> int:
    """Returns how many bytes went. The leases went with the first."""
    if not leases:
        return connected.send(data)
    numbers = array("i", [lease.number for lease in leases])
    return connected.sendmsg([data], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, numbers)])


class Receiver(io.RawIOBase):
    """Reads a socket's bytes, and sets aside the leases that come with them."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self.leases: deque[list[Descriptor]] = deque()  # a list for each message that has any

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size, ancillary, flags, _ = self._socket.recvmsg_into([buffer], _LEASES_BYTES, _CLOSE_ON_EXEC)
        # At its limit of open files, a process gets only the first few, or none.
        if ancillary or flags & _TRUNCATED:
            self.leases.append([Descriptor(number) for _, _, data in ancillary for number in array("i", data)])
        return size

    def close(self) -> None:
        self.leases.clear()
        self._socket.close()
        super().close()


class Connection:
    """A blocking socket of messages."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._receiver = connected, Receiver(connected)
        self._reader = io.BufferedReader(self._receiver, 1 << 16)

    def send(self, message: object) -> None:
        parts, leases = frame(message)
        while leases:
            if sent := send_some(self._socket, parts[0], leases):  # gevent may send nothing
                parts[0], leases = parts[0][sent:], []
        for part in filter(None, parts):
            self._socket.sendall(part)

    def receive(self) -> Any:
        """Raises ConnectionError once the other end has gone."""
        try:
            _, has_leases = HEADER.unpack(self._reader.read(HEADER.size))
            if has_leases:
                return LeaseUnpickler(self._reader, self._receiver.leases.popleft()).load()
            return pickle.load(self._reader)
        except (EOFError, struct.error, pickle.UnpicklingError):
            raise ConnectionError("the other process has gone") from None

    def close(self) -> None:
        self._reader.close()
