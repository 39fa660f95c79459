"""The commands' connection to a server."""

import httpx2

from wordgate.commands.connection import Connection


def test_a_busy_server_is_asked_again_when_it_says(monkeypatch, capsys):
    busy, waits = {"error": "Busy.", "code": "overloaded"}, []
    replies = [
        httpx2.Response(503, json=busy, headers={"Retry-After": "17"}),
        httpx2.Response(503, json=busy),
        httpx2.Response(200, text="event: done\ndata: {}\n\n"),
    ]
    monkeypatch.setattr("time.sleep", waits.append)
    with httpx2.Client(base_url="http://localhost", transport=httpx2.MockTransport(lambda _: replies.pop(0))) as client:
        assert list(Connection(client, 60).events("/translate")) == [("done", {})]
    assert (waits, capsys.readouterr().err) == ([17, 2], "Waiting. Busy.\n")
