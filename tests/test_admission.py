"""Admission by work, and the limits on a request."""

from contextlib import ExitStack

import pytest

from helpers import App, asking, user
from wordgate.admission import Admission
from wordgate.errors import UnavailableError


def admitted(admission, held, caller, tokens):
    """How many requests of that size the caller gets in."""
    for count in range(10_000):
        try:
            held.enter_context(admission.hold(caller, tokens))
        except UnavailableError:
            return count


@pytest.mark.parametrize(("tokens", "count"), [(0, 63), (20, 50), (250, 4), (9999, 2)])
def test_work_fills_the_queue_and_not_the_number_of_requests(tokens, count):
    admission = Admission("translate", 1000)
    for _ in range(2):
        with ExitStack() as held:
            assert admitted(admission, held, "a", tokens) == count


def test_a_flood_leaves_others_their_share_and_many_callers_are_still_bounded():
    admission = Admission("translate", 1000)
    with ExitStack() as held:
        assert [admitted(admission, held, caller, 100) for caller in "abcde"] == [10, 5, 4, 1, 0]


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


def test_running_out_of_memory_fails_that_request_and_no_more(tiny, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr("wordgate.engine.transformer.Transformer.decode", exhausted)
        response = tiny.post("A sentence that no cache holds.")
    assert (response.status_code, response.json["code"]) == (503, "out_of_memory")
    assert tiny.post("A sentence that no cache holds.").status_code == 200
