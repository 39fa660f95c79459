"""The pool of shared memory, and its leases on their way through a socket."""

import os
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from tests.support.helpers import eventually
from wordgate.hosting.runner import shared_memory
from wordgate.hosting.runner.arrays import to_array, to_shared_tensor
from wordgate.hosting.runner.connection import MAX_LEASES, Connection
from wordgate.hosting.runner.messages import Tensor
from wordgate.hosting.runner.shared_memory import MIN_BYTES, SegmentPool, SharedBytes, share

needs_memfd = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux, for memfd")
DATA = np.random.default_rng(0).bytes(2 * MIN_BYTES)


@pytest.fixture
def ends():
    left, right = socket.socketpair()
    right.settimeout(20)  # a sender that fails must not hang the test
    with closing(Connection(left)) as sender, closing(Connection(right)) as receiver:
        yield sender, receiver


def carry(ends, message):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(ends[0].send, message)
        return ends[1].receive()


def inode(allocated):
    return os.fstat(allocated[0].lease.number).st_ino


@needs_memfd
def test_a_segment_is_used_again_only_when_its_last_holder_has_let_go(ends):
    pool = SegmentPool()
    first = pool.allocate(MIN_BYTES)
    segment = inode(first)
    ends[0].send(first[0])
    del first
    assert inode(pool.allocate(MIN_BYTES)) != segment  # in the socket
    array = np.frombuffer(ends[1].receive().view(), np.uint8)
    assert inode(pool.allocate(MIN_BYTES)) != segment  # only a mapping is left
    del array
    assert inode(pool.allocate(MIN_BYTES)) == segment


@needs_memfd
def test_a_receiver_cannot_write_and_reads_only_its_range(ends):
    part = carry(ends, share(DATA)[5000:-7])
    assert (type(part), bytes(part), part.view() == DATA[5000:-7]) == (SharedBytes, DATA[5000:-7], True)
    assert (part[3:9], part[len(part) - 2 : len(part) + 5]) == (DATA[5003:5009], DATA[-9:-7])
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.pwrite(part.lease.number, b"x", 0)
    assert not os.get_inheritable(part.lease.number)


@needs_memfd
def test_the_pool_is_bounded_and_gives_idle_memory_back(monkeypatch):
    monkeypatch.setattr(shared_memory, "MAX_SEGMENTS", 2)
    monkeypatch.setattr(shared_memory, "MAX_POOL_BYTES", 4 * MIN_BYTES)
    monkeypatch.setattr(shared_memory, "IDLE_S", 0.05)
    pool = SegmentPool()
    held = [pool.allocate(MIN_BYTES) for _ in range(3)]
    assert [bool(each) for each in held] == [True, True, False]
    del held
    larger = pool.allocate(4 * MIN_BYTES)
    assert (bool(larger), pool.allocate(MIN_BYTES)) == (True, None)
    del larger
    eventually(lambda: not pool._segments, 10)


def test_with_no_memfd_tensors_are_copied(ends, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert carry(ends, to_shared_tensor(np.frombuffer(DATA, np.uint8))) == Tensor("UINT8", (len(DATA),), DATA)


@needs_memfd
def test_arrays_of_any_layout_arrive_whole_and_aligned(ends):
    numbers = np.arange(MIN_BYTES, dtype=np.float32).reshape(256, -1)
    for array in (numbers, numbers.T, numbers[:, ::2], numbers.astype(">f4"), numbers > 9):
        tensor = carry(ends, to_shared_tensor(array))
        assert isinstance(tensor.data, SharedBytes)
        np.testing.assert_array_equal(to_array(tensor), array)
    odd = to_array(Tensor("FP32", numbers.shape, share(b"x" + numbers.tobytes())[1:]))
    assert (odd.flags.aligned, (odd == numbers).all()) == (True, True)


@needs_memfd
def test_a_message_may_hold_more_tensors_than_a_socket_takes_descriptors(ends):
    whole, starts = share(DATA), range(2 * MAX_LEASES)
    parts = carry(ends, [whole[start:] for start in starts])
    assert all(bytes(part) == DATA[start:] for start, part in zip(starts, parts, strict=True))


@needs_memfd
def test_a_lease_lost_for_want_of_descriptors_fails_only_its_own_message(ends):
    for data in (DATA, DATA[::-1]):
        ends[0].send(share(data))
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1, usual[1]))
    try:
        lost = ends[1].receive()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
    assert bytes(ends[1].receive()) == DATA[::-1]
    with pytest.raises(OSError, match="too many open files"):
        bytes(carry(ends, lost))
