"""Memory that crosses between processes as a descriptor, so that a large tensor is not copied on its way.

A segment has no name, so the kernel frees it with its last descriptor, however its holders end. Fresh pages cost
several times as much as a copy, so the process that made a segment uses it again, once nobody holds its lease.
"""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
import threading
import time
import weakref
from contextlib import suppress
from typing import Union

MIN_BYTES = 1 << 17  # less is cheaper to copy through a socket
# For each process. Past these, data is copied, so no queue or model can hoard descriptors.
MAX_SEGMENTS = 64
MAX_POOL_BYTES = 512 << 20
IDLE_S = 5.0
SEGMENT_NAME = "wordgate-tensors"


class Descriptor:
    """Closed when nothing refers to it."""

    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, os.close, number)


class SharedBytes:
    """A read-only range of a segment. It cannot change while this, or a view of it, exists in any process.

    The lease is None if it was lost on the way. Reading then raises OSError, which fails only the one request.
    """

    def __init__(self, lease: Descriptor | None, start: int, size: int) -> None:
        self.lease, self.start, self._size = lease, start, size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> Data:
        start, stop, _ = part.indices(self._size)
        shared = SharedBytes(self.lease, self.start + start, max(0, stop - start))
        return shared if len(shared) >= MIN_BYTES else bytes(shared)

    def __bytes__(self) -> bytes:
        return os.pread(self._descriptor(), self._size, self.start)

    def view(self) -> memoryview:
        """In place. The mapping holds the lease too."""
        skipped = self.start % mmap.ALLOCATIONGRANULARITY
        mapping = mmap.mmap(self._descriptor(), skipped + self._size, prot=mmap.PROT_READ, offset=self.start - skipped)
        return memoryview(mapping)[skipped:]

    def _descriptor(self) -> int:
        if not self.lease:
            raise OSError(errno.EMFILE, "A tensor was lost, since a process had too many open files to receive it")
        return self.lease.number


Data = Union[bytes, SharedBytes]


class _Segment:
    def __init__(self, capacity: int) -> None:
        self._file = Descriptor(os.memfd_create(SEGMENT_NAME))
        os.ftruncate(self._file.number, capacity)
        self.memory = mmap.mmap(self._file.number, capacity)
        self.used_s = time.monotonic()

    def try_lease(self) -> Descriptor | None:
        """A lease is the file opened anew, read-only and locked. None if an earlier one is still held.

        The kernel keeps the lock until every copy of that descriptor has gone, even one in a socket or a mapping.
        So no process has to say that it has finished, and one that is killed cannot fail to.
        """
        lease = Descriptor(os.open(f"/proc/self/fd/{self._file.number}", os.O_RDONLY))
        try:
            fcntl.flock(lease.number, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        return lease


class SegmentPool:
    """For any thread or greenlet."""

    def __init__(self) -> None:
        self._segments: list[_Segment] = []
        self._lock = threading.Lock()
        self._is_sweep_due = False

    def allocate(self, size: int, start: int = 0) -> tuple[SharedBytes, memoryview] | None:
        """Shared bytes at `start` in a segment, and the view to fill them through.

        Fill all of it before sending any, since it holds an earlier request's data. None means that plain bytes must
        do: the size is small, the pool is all in use, or the system has no memfd, as on macOS.
        """
        if size < MIN_BYTES or not hasattr(os, "memfd_create"):
            return None
        with self._lock, suppress(OSError, RuntimeError):  # no descriptor or thread to spare, or no /proc
            leased = self._lease(1 << (start + size - 1).bit_length())
            if leased:
                segment, lease = leased
                segment.used_s = time.monotonic()
                self._plan_sweep()
                return SharedBytes(lease, start, size), memoryview(segment.memory)[start : start + size]
        return None

    def _lease(self, capacity: int) -> tuple[_Segment, Descriptor] | None:
        for segment in self._segments:
            if len(segment.memory) == capacity and (lease := segment.try_lease()):
                return segment, lease
        if not self._has_room(capacity):
            self._drop_free(unused_for_s=0)
        if self._has_room(capacity):
            segment = _Segment(capacity)
            # A sandbox whose locks granted a second lease would make reuse unsafe.
            if (lease := segment.try_lease()) and not segment.try_lease():
                self._segments.append(segment)
                return segment, lease
        return None

    def _has_room(self, capacity: int) -> bool:
        held_bytes = sum(len(segment.memory) for segment in self._segments)
        return len(self._segments) < MAX_SEGMENTS and held_bytes + capacity <= MAX_POOL_BYTES

    def _drop_free(self, unused_for_s: float) -> None:
        since_s = time.monotonic() - unused_for_s
        self._segments = [each for each in self._segments if each.used_s > since_s or not each.try_lease()]

    def _plan_sweep(self) -> None:
        if self._segments and not self._is_sweep_due:
            timer = threading.Timer(IDLE_S, self._sweep)
            timer.daemon = True
            timer.start()
            self._is_sweep_due = True

    def _sweep(self) -> None:
        with self._lock:
            with suppress(OSError):
                self._drop_free(IDLE_S)
            self._is_sweep_due = False
            self._plan_sweep()


allocate = SegmentPool().allocate


def share(data: Data) -> Data:
    """Copies large bytes to shared memory, if there is any."""
    if isinstance(data, SharedBytes) or not (allocated := allocate(len(data))):
        return data
    shared, memory = allocated
    memory[:] = data
    return shared


def in_place(data: Data) -> bytes | memoryview:
    return data.view() if isinstance(data, SharedBytes) else data
