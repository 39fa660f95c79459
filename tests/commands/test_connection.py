"""The commands' connection to a server."""

from types import SimpleNamespace

import httpx2
import pytest

from wordgate import cli
from wordgate.commands.connection import Connection
from wordgate.core.errors import WordgateError


@pytest.fixture
def waits(monkeypatch):
    """Time passes only in these."""
    waits = []
    monkeypatch.setattr("wordgate.api.python.connection.pause", waits.append)
    monkeypatch.setattr("wordgate.api.python.connection.time", SimpleNamespace(monotonic=lambda: sum(waits)))
    return waits


def refusal(code="overloaded", **options):
    return httpx2.Response(503, json={"error": "Busy.", "code": code}, **options)


def ask(*refusals, answer="event: done\ndata: {}\n\n"):
    """With a minute's patience, of a server that answers once it has given these."""
    replies = [*refusals, httpx2.Response(200, text=answer, headers={"Content-Type": "text/event-stream"})]
    with httpx2.Client(base_url="http://localhost", transport=httpx2.MockTransport(lambda _: replies.pop(0))) as client:
        return list(Connection(client, 60).events("/translate"))


def test_a_busy_server_is_asked_again_when_it_says(waits, capsys):
    assert ask(refusal(headers={"Retry-After": "17"}), refusal()) == [("done", {})]
    assert (waits, capsys.readouterr().err) == ([17, 2], "Waiting. Busy.\n")


def test_a_server_that_asks_for_no_pause_still_gets_one(waits):
    assert ask(refusal(headers={"Retry-After": "0"})) == [("done", {})]
    assert waits == [1]


@pytest.mark.parametrize(("asked", "paused"), [("17", 17), ("0", 1), ("36000", 60)])
def test_a_server_whose_database_is_down_is_asked_again_when_it_says(waits, asked, paused):
    replies = [refusal("store_unavailable", headers={"Retry-After": asked}), httpx2.Response(200)]
    with httpx2.Client(base_url="http://localhost", transport=httpx2.MockTransport(lambda _: replies.pop(0))) as client:
        connection = Connection(client, 60)
        assert connection.through_restarts(lambda: connection.request("GET", "/jobs")).status_code == 200
    assert waits == [paused]


def test_the_last_try_is_at_the_deadline_whatever_the_server_asks(waits):
    with pytest.raises(WordgateError, match="Busy"):
        ask(refusal(), *[refusal(headers={"Retry-After": "36000"}) for _ in range(2)])
    assert waits == [2, 58]


def test_an_event_may_hold_a_large_file():
    content = "A" * 2_000_000
    assert ask(answer=f'event: done\ndata: "{content}"\n\n') == [("done", content)]


@pytest.mark.parametrize(
    ("ending", "message"),
    [("", "broke off"), ('event: done\ndata: {"tra', "broke off"), ('event: error\ndata: {"error": "No."}\n\n', "No")],
)
def test_a_stream_that_does_not_end_well_is_an_error(ending, message):
    with pytest.raises(WordgateError, match=message):
        ask(answer="event: delta\ndata: {}\n\n" + ending)


def test_a_failed_model_is_not_waited_for(waits):
    with pytest.raises(WordgateError, match="Busy"):
        ask(refusal("model_failed"))
    assert waits == []


def test_an_address_given_as_the_model_is_not_sent_the_text(monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")  # or the command would, for good
    monkeypatch.setattr("sys.argv", "wordgate translate Hi --to de --local --model unix:nowhere".split())
    with pytest.raises(SystemExit, match="address as --server"):
        cli.main()
