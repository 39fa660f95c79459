"""A request that goes round Flask fares exactly as one that goes through it."""

import io
import json
import logging
import socket
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace

import gevent
import pytest
from prometheus_client import REGISTRY
from werkzeug.test import EnvironBuilder

from tests.support.helpers import HOUSE
from wordgate.api.factory import create_app
from wordgate.api.http import relayed_refusal
from wordgate.api.protocols.native import short_cut
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.core.errors import UnavailableError

KEY = {"Authorization": "Bearer secret"}
OFFER = {"X-Wordgate-Relays-Refusals": "1"}
COUNTED = (
    "requests_total",
    "request_seconds_count",
    "outcomes_total",
    "served_seconds_count",
    "refusals_total",
    "failures_total",
)


def counts():
    samples = [sample for family in REGISTRY.collect() for sample in family.samples]
    return Counter({(s.name, *s.labels.values()): s.value for s in samples if s.name.endswith(COUNTED)})


@pytest.fixture(scope="module")
def app(tiny):
    with pytest.MonkeyPatch.context() as patch:
        settings = replace(tiny.runtime.settings, api_keys=("secret",), cors_origins=("https://a.example",))
        patch.setattr(tiny.runtime, "settings", settings)
        made = create_app(tiny.runtime)
    made.through_flask = []
    made.before_request_funcs[None].insert(0, lambda: made.through_flask.append(True))
    return made


@pytest.fixture
def both_ways(app, monkeypatch, caplog):
    """Gives a function that compares them, and returns the status and whether Flask was spared."""
    caplog.set_level(logging.INFO, "wordgate.api.http.request_log")

    def outcome(path, data, headers, environ):
        before = counts()
        caplog.clear()
        headers = {**headers, "X-Request-ID": "same"}
        overrides = {"CONTENT_LENGTH": str(len(data)), "wsgi.input_terminated": True}  # as in Gunicorn
        with app.test_client().post(
            path, input_stream=io.BytesIO(data), headers=headers, environ_overrides=overrides | environ, buffered=True
        ) as response:
            answer = response.status, sorted(response.headers), response.data
        lines = [{**each.fields, "ms": 0} for each in caplog.records if hasattr(each, "fields")]
        assert len(lines) == 1
        return answer, list(lines[0].items()), counts() - before

    def compare(body, headers=KEY, path="/translate", environ=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        app.through_flask.clear()
        found, was_spared = outcome(path, data, headers, environ or {}), not app.through_flask
        with monkeypatch.context() as patch:
            patch.setattr(short_cut, "MAX_BYTES", -1)
            assert found == outcome(path, data, headers, environ or {})
        assert app.through_flask
        return int(found[0][0][:3]), was_spared

    return compare


@pytest.mark.parametrize(
    ("body", "headers", "status", "is_spared"),
    [
        (HOUSE, KEY, 200, True),
        (HOUSE | {"src_text": ["Größe 😀", None], "skip_failed": True, "details": True}, KEY, 200, True),
        (HOUSE, KEY | {"Content-Type": "application/json"}, 200, True),
        (HOUSE, {}, 401, True),
        (HOUSE | {"tgt_lang": "xx"}, KEY, 400, True),
        (HOUSE | {"q": "Hello.", "api_key": "secret"}, {}, 401, True),
        (HOUSE | {"num_beams": "2"}, KEY, 400, True),
        (HOUSE | {"stream": True}, KEY, 200, False),
        (HOUSE, KEY | {"Origin": "https://a.example"}, 200, False),
        (HOUSE, KEY | {"X-Request-Timeout": "soon"}, 400, False),
        (HOUSE, KEY | {"Content-Encoding": "gzip"}, 400, False),
        (HOUSE, KEY | {"Content-Type": "application/json; charset=nonesuch"}, 400, False),
        (HOUSE, KEY | {"Transfer-Encoding": "chunked"}, 200, False),
        ({"text": "Hello.", "target_lang": "??", "token": "secret"}, {}, 400, False),
        ({"q": "Hello.", "target": "de", "api_key": "secret"}, {}, 200, False),
        ({"q": "Hello.", "target": "de"}, {}, 403, False),
        (json.dumps(HOUSE).encode("utf-16"), KEY, 200, False),
        (json.dumps(HOUSE).encode("utf-16-le"), KEY, 200, False),
        (json.dumps(HOUSE).encode("utf-8-sig"), KEY, 200, False),
        (b"src_text=Hello.&src_lang=en&tgt_lang=de", KEY, 200, False),
        (b'{"src_text": "\\uD83D", "tgt_lang": "de"}', KEY, 400, False),
        (b'{"src_text": "a", "src_text": "b"}', KEY, 400, False),
        (b"{", {}, 401, False),
        (b"", KEY, 400, False),
    ],
)
def test_the_answer_the_log_and_the_metrics_are_the_same(both_ways, body, headers, status, is_spared):
    assert both_ways(body, headers) == (status, is_spared)


def test_so_they_are_at_the_root_and_for_a_body_that_breaks_off(both_ways):
    assert both_ways(HOUSE, path="/") == (200, True)
    assert both_ways(HOUSE, environ={"CONTENT_LENGTH": "999"}) == (400, False)


def test_so_they_are_for_another_method_a_costly_query_and_a_body_over_the_limit(app, tiny, both_ways, monkeypatch):
    assert both_ways(HOUSE, environ={"REQUEST_METHOD": "PUT"}) == (405, False)
    assert both_ways(HOUSE, environ={"QUERY_STRING": "&" * 100_000}) == (413, False)
    settings = replace(tiny.runtime.settings, max_body_bytes=10)
    monkeypatch.setattr(tiny.runtime, "settings", settings)
    monkeypatch.setattr(app.extensions["gate"], "_settings", settings)
    assert both_ways(HOUSE) == (413, False)


def test_so_they_are_when_the_deadline_passes_or_the_caller_leaves(tiny, both_ways, monkeypatch):
    monkeypatch.setattr(TranslateRequest, "translate", lambda *_: gevent.sleep(5))
    ours, theirs = socket.socketpair()
    theirs.close()
    with ours:
        assert both_ways(HOUSE, environ={"gunicorn.socket": ours}) == (499, True)
    monkeypatch.setattr(tiny.runtime, "settings", replace(tiny.runtime.settings, deadline_s=0.2))
    assert both_ways(HOUSE) == (504, True)


def test_so_they_are_when_the_server_fails(both_ways, monkeypatch):
    monkeypatch.setattr(TranslateRequest, "describe", None)
    assert both_ways(HOUSE) == (500, True)


def test_a_full_queue_refuses_before_the_fields_are_validated_but_after_the_key(app, tiny, both_ways, monkeypatch):
    monkeypatch.setattr("wordgate.core.admission.REFUSAL_HOLDS_S", 600)
    with ExitStack() as held:
        with suppress(UnavailableError):
            while True:
                held.enter_context(tiny.runtime.translation.admission.hold("key 1", 10**9))
        assert (both_ways(HOUSE), both_ways(HOUSE, {})) == ((503, True), (401, True))
        with monkeypatch.context() as patch:
            patch.setattr(short_cut, "validate_fields", None)
            assert both_ways(HOUSE) == (503, True)
        assert (app.test_client().get("/health/ready").status_code, tiny.runtime.is_refusing_translations) == (
            200,
            True,
        )
    assert both_ways(HOUSE) == (200, True)


@pytest.mark.parametrize(("enough", "offer", "status"), [(0, OFFER, 429), (0, {}, 503), (1, OFFER, 503)])
def test_a_refusal_is_relayed_only_by_a_proxy_that_offers_it_and_has_many_requests_here(
    app, tiny, monkeypatch, enough, offer, status
):
    monkeypatch.setattr("wordgate.api.http.relayed_refusal.ENOUGH_REQUESTS", enough)
    assert app.test_client().post("/translate", json=HOUSE, headers=KEY | offer).status_code == 200
    with ExitStack() as held:
        with suppress(UnavailableError):
            while True:
                held.enter_context(tiny.runtime.translation.admission.hold("key 1", 0))  # as callers who bypass it
        response = app.test_client().post("/translate", json=HOUSE, headers=KEY | offer)
        assert (response.status_code, "X-Accel-Redirect" in response.headers) == (status, status == 429)
        assert json.loads(response.data or response.headers["X-Wordgate-Refusal"])["code"] == "overloaded"
        assert app.test_client().post("/translate", json=HOUSE, headers=offer).status_code == 401


def test_only_the_proxys_requests_count_and_only_while_they_last(monkeypatch):
    monkeypatch.setattr(relayed_refusal, "ENOUGH_REQUESTS", 1)
    relay, proxied = relayed_refusal.Relay(), EnvironBuilder(headers=OFFER).get_environ()
    with relay.counting({}):
        assert not relay.takes_refusal(proxied)
    with relay.counting(proxied):
        assert (relay.takes_refusal(proxied), relay.takes_refusal({})) == (True, False)
    assert not relay.takes_refusal(proxied)


def test_no_other_503_is_relayed(app, tiny, monkeypatch):
    def restarting(*_):
        raise UnavailableError("Soon.", "restarting")

    monkeypatch.setattr(TranslateRequest, "translate", restarting)
    monkeypatch.setattr("wordgate.api.http.relayed_refusal.ENOUGH_REQUESTS", 0)
    response = app.test_client().post("/translate", json=HOUSE, headers=KEY | OFFER)
    assert (response.status_code, response.json["code"]) == (503, "restarting")
