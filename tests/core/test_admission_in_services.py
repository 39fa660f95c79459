"""How translation and generation use admission, and the limits on a request."""

import itertools
import math
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import gevent
import pytest
from gevent.event import Event

from tests.support.helpers import SENTENCES, App, asking, user
from tests.support.pools import service_of
from wordgate.core.admission import Ticket
from wordgate.core.errors import UnavailableError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.throughput import Throughput
from wordgate.generation.request import Options as GenerationOptions
from wordgate.generation.service import GenerationService
from wordgate.translation.engine_client import EngineClient
from wordgate.translation.formats.limits import Budget
from wordgate.translation.request import Options
from wordgate.translation.run import side_by_side
from wordgate.translation.sources import Strings, Upload


def slow_service(app, tokens_per_s):
    return service_of(app, replace(app.runtime.translation.model, throughput=Throughput(tokens_per_s)))


def test_a_slow_model_refuses_most_of_a_burst_and_takes_the_rest_when_they_come_back(tiny, monkeypatch):
    monkeypatch.setattr("wordgate.core.throughput.time", SimpleNamespace(monotonic=lambda: 0))
    service, options, all_have_come = slow_service(tiny, 2), Options("en", "de"), Event()
    run = service.model.cache.run
    monkeypatch.setattr(service.model.cache, "run", lambda *task: all_have_come.wait() and run(*task))

    def outcome(number):
        try:
            return service.translate([f"A burst of callers, number {number}."], options)[0].target
        except UnavailableError as error:
            return error.retry_after_s

    callers = [gevent.spawn(outcome, number) for number in range(100, 140)]
    gevent.joinall(callers, count=33, timeout=60)
    all_have_come.set()
    # Each is 9.75 tokens, so seven fill 30 s, and the queue is down to 15 s after 20.
    assert Counter(each.get() for each in callers) == {"de": 7, 20: 33}
    assert (outcome(139), service.model.throughput.tokens_per_s > 4) == ("de", True)


@pytest.mark.parametrize("kind", ["file", "text", "list"])
def test_a_document_that_would_wait_too_long_is_refused_before_all_of_it_is_read(tiny, monkeypatch, kind):
    service, read, add = slow_service(tiny, 10), [], Budget.add
    monkeypatch.setattr(Budget, "add", lambda budget, passage: read.append(passage) or add(budget, passage))
    text, options = "- Hi there\n" * 14_000, Options("en", "de", format="markdown")
    source = {"file": Upload("a.md", text.encode()), "text": Strings([text]), "list": Strings([text[:880]] * 100)}[kind]
    with ExitStack() as held:
        for caller in "ab":
            book = held.enter_context(service.admission.hold(caller, 0, throughput=service.model.throughput))
            service.admission.expect(book, 10**6)
        with pytest.raises(UnavailableError, match="MAX_WAIT_S"), service.start(source, options, "c"):
            pass
        assert 0 < len(read) < 300
        assert service.translate(["- Hi there\n"], options, "c")[0].target == "de"
        figures = "<p>Sales.</p><table><tr>" + "<td>7123456.78</td>" * 1000
        assert service.translate([figures], replace(options, format="html"), "c")[0].target == "de"
        with service.start(Strings([text[:5500]]), options, "c", admitted=True) as run:
            assert len(run.passages()) == 500


def test_answers_from_the_cache_do_not_raise_the_rate(tiny):
    tiny.translate(SENTENCES[:3])
    service = slow_service(tiny, 2)
    service.translate(SENTENCES[:3], Options("en", "de"))
    assert service.model.throughput.tokens_per_s == 2


def test_time_spent_in_the_model_lowers_the_rate(tiny, monkeypatch):
    monkeypatch.setattr("wordgate.core.throughput.time", SimpleNamespace(monotonic=itertools.count(0, 60).__next__))
    service = slow_service(tiny, 1000)
    service.translate(["A slow house, and a slower door."], Options("en", "de", num_beams=3))
    assert service.model.throughput.tokens_per_s < 10


@pytest.mark.parametrize(("beams", "tokens"), [(2, 12), (4, 24)])
def test_a_requests_work_goes_by_its_beams_and_falls_as_it_is_done(beams, tokens):
    ticket = Ticket("a")
    client = EngineClient(ticket, beams, 30)
    with side_by_side([(str, "A house.")] * 3, client) as result_of:
        assert ticket.pending_tokens == tokens
        assert ([result_of(number) for number in range(3)], ticket.pending_tokens) == (["A house."] * 3, 0)


def test_every_sentence_and_retry_has_its_requests_place(tiny, monkeypatch):
    work, places = tiny.runtime.translation.model.cache, []
    run = work.run
    monkeypatch.setattr(work, "run", lambda task, caller, place, *rest: places.append(place) or run(task, caller))
    slow_service(tiny, 1).translate([f"Place {number}." for number in range(40)], Options("en", "de"))
    assert max(place.due_s for place in places) <= time.monotonic() + 30
    first, last = places[0], places[-1]
    assert {place.arrived_s for place in places} == {first.arrived_s}
    assert (first.is_long, first.due_s, last.is_long) == (False, first.arrived_s + 30, True)


def test_further_sentences_do_not_wait_the_longest_wait_again(tiny, monkeypatch):
    monkeypatch.setattr("wordgate.core.throughput.time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr("wordgate.translation.engine_client.time", SimpleNamespace(monotonic=lambda: math.inf))
    service, places = slow_service(tiny, 16), []
    run = service.model.cache.run
    monkeypatch.setattr(service.model.cache, "run", lambda task, _, place, __: places.append(place) or run(task, ""))
    service.translate(["A house."] * 40, Options("en", "de"))
    # Eight further sentences of 4 tokens, at a quarter of 16 tokens a second.
    assert max(place.due_s - place.arrived_s for place in places) == pytest.approx(30 + 8)


@pytest.fixture(scope="module")
def limited(tiny_llama2):
    limits = {"max_items": 2, "max_nesting": 4, "max_prompt_tokens": 40, "max_new_tokens": 5, "max_streams": 2}
    with App(translate_model="none", generate_model=str(tiny_llama2), **limits) as app:
        yield app


@pytest.mark.parametrize(
    ("path", "body", "status", "setting"),
    [
        ("/generate", asking(user("a") * 3), 413, "MAX_ITEMS"),
        ("/generate", asking("a", json_schema={"items": {"items": {"items": {}}}}), 400, "MAX_NESTING"),
        ("/generate", asking("\n" * 40), 413, "MAX_PROMPT_TOKENS"),
        ("/generate", asking("a", max_new_tokens=6), 400, "MAX_NEW_TOKENS"),
        ("/v1/completions", {"prompt": ["a"] * 3}, 413, "MAX_STREAMS"),
    ],
)
def test_a_limit_names_its_setting(limited, path, body, status, setting):
    response = limited.client.post(path, json=body)
    assert (response.status_code, f"WORDGATE_{setting}" in response.text) == (status, True)


def test_within_the_limits_the_longest_answer_is_also_the_default(limited):
    answer = limited.generate("a", json_schema={"type": "array", "minItems": 9, "items": {"items": {}}})
    assert (answer["usage"]["completion_tokens"], answer["finish_reason"]) == (5, "length")


def test_generations_beyond_those_that_run_at_once_are_bounded_by_their_wait(limited):
    settings = replace(limited.runtime.settings, max_new_tokens=None, max_wait_s=1)
    service = GenerationService(limited.runtime.generation.model, settings, ModelMetrics("generate"), lambda: None)
    started = []

    def start_many(running):
        for _ in range(50):
            generation = service.prepare("a b c " * 4, GenerationOptions(), "caller")
            started.append(running.enter_context(service.running([generation], "caller")))

    with ExitStack() as running, pytest.raises(UnavailableError, match="MAX_WAIT_S"):
        start_many(running)
    assert settings.max_streams < len(started) < 10


def test_running_out_of_memory_fails_that_request_and_no_more(tiny, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr("wordgate.engine.seq2seq.model.Seq2SeqModel.subset_for", exhausted)
        response = tiny.post("A sentence that no cache holds.")
    assert (response.status_code, response.json["code"]) == (503, "out_of_memory")
    assert tiny.post("A sentence that no cache holds.").status_code == 200
