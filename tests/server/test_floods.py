"""A flood is taken in batches, and nobody in it is lost."""

from types import SimpleNamespace

import gevent
import pytest
from gevent import socket
from gevent.event import Event

from wordgate.server import floods, worker


@pytest.mark.parametrize("is_flooded", [False, True])
def test_newcomers_wait_for_the_next_batch_only_during_a_flood(monkeypatch, is_flooded):
    accepted, pauses, three_came = [], [], Event()
    monkeypatch.setattr(floods.gevent, "spawn_later", lambda seconds, resume: pauses.append((seconds, resume)))

    def handle(connection, address):
        accepted.append(address)
        if len(accepted) == 3:
            three_came.set()

    def connect():
        socket.create_connection(listener.address).close()

    listener = floods.Listener(("127.0.0.1", 0), handle, is_flooded=lambda: is_flooded)
    listener.start()
    try:
        connect()
        with gevent.Timeout(30):
            while not accepted:
                gevent.sleep(0.001)
        connect()
        connect()
        if is_flooded:
            ((seconds, resume),) = pauses
            assert (0 < seconds <= floods.BATCH_S, three_came.wait(0.05)) == (True, False)
            resume()
        assert (three_came.wait(30), bool(pauses)) == (True, is_flooded)
    finally:
        listener.stop()
    for _, resume in pauses:
        resume()  # after a stop, it must not touch the closed socket


@pytest.mark.parametrize(
    ("status", "is_flooded", "waits"), [(b"503", True, True), (b"503", False, False), (b"200", True, False)]
)
def test_only_a_caller_refused_in_a_flood_waits_and_only_once_answered(monkeypatch, status, is_flooded, waits):
    answer, received_by_then = b"HTTP/1.1 %b Whatever\r\n\r\n" % status, []
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(worker.ggevent.GeventWorker, "handle_request", lambda *given: given[3].sendall(answer))
    monkeypatch.setattr(worker.gevent, "sleep", lambda _: received_by_then.append(theirs.recv(99)))
    serving = worker.Worker.__new__(worker.Worker)
    serving._runtime = SimpleNamespace(settings=SimpleNamespace(idle_timeout_s=5), is_refusing_translations=is_flooded)
    with ours, theirs:
        theirs.settimeout(5)
        serving.handle_request(None, None, ours, None)
    assert received_by_then == ([answer] if waits else [])
