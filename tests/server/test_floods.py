"""A flood is taken in batches, and nobody in it is lost."""

import gevent
import pytest
from gevent import socket
from gevent.event import Event

from wordgate.server import floods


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
