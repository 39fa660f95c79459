"""Reasoning and log-probabilities."""

import pytest

from tests.generation.tools.templates import HERMES, HUNYUAN, OPENS_REASONING, QWEN3, STRICT
from wordgate.generation.request import TokenLogprob, Tool, Tools

CALL = '<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>'
THOUGHT = f"Should I write {CALL}, or STOP?"
OFFERED = [Tool("f", None, {})]
CASES = {
    "text": ("It is cold.", {}),
    "text with tools": ("It is cold.", {"tools": Tools(OFFERED)}),
    "json": ('{"a": 1}', {"json_schema": {"type": "object"}}),
    "auto": (CALL, {"tools": Tools(OFFERED)}),
    "required": (CALL, {"tools": Tools(OFFERED, "required")}),
}


@pytest.mark.parametrize("kind", ["spelt", "added", "pieces"])
@pytest.mark.parametrize("opened", [False, True])
def test_reasoning_is_kept_apart_and_what_is_forced_comes_after_it(write, opened, kind):
    template, opening = (OPENS_REASONING, "") if opened else (QWEN3, "<think>\n")
    for text, options in CASES.values():
        written = write(template, f"{opening}{THOUGHT}\n</think>\n\n{text}", kind=kind, stop="STOP", **options)
        expected = ("", [("f", {})]) if text == CALL else (text, [])
        assert (written.answer.reasoning, written.answer.text, written.calls) == (THOUGHT, *expected)


@pytest.mark.parametrize("case", CASES)
def test_a_model_that_may_reason_need_not(write, case):
    text, options = CASES[case]
    assert write(QWEN3, "\n" + text, **options).followed


def test_the_effort_reaches_the_template(write):
    assert "<|turn|>low\n" in write(OPENS_REASONING, "</think>", reasoning_effort="low").prompt
    written = write(QWEN3, "<think>a</think>1", reasoning_effort="none", json_schema={"const": 1})
    assert written.prompt.endswith("</think>\n\n")
    assert (written.answer.reasoning, written.answer.text) == ("", "1")


def test_an_effort_that_the_template_does_not_read_is_a_warning(write):
    for template, codes in ((QWEN3, []), (STRICT, ["reasoning_effort_ignored"])):
        assert [each.code for each in write(template, "Yes.", reasoning_effort="low").answer.warnings] == codes


def test_a_model_that_knows_no_reasoning_cannot_put_off_its_json(write):
    assert write(STRICT, "<think>a</think>1", kind="spelt", json_schema={"const": 1}).answer.reasoning == ""


def test_reasoning_that_is_cut_off_is_still_reasoning(write):
    answer = write(QWEN3, "<think>abc</think>", kind="pieces", max_new_tokens=3).answer
    assert (answer.reasoning, answer.text, answer.finish_reason) == ("ab", "", "length")


def test_hunyuans_answer_tags_are_left_out(write):
    answer = write(HUNYUAN, "<think>\nHm.\n</think>\n<answer>\nIt is cold.\n</answer>").answer
    assert (answer.reasoning, answer.text) == ("Hm.", "It is cold.")


@pytest.mark.parametrize(("text", "prompt"), [("<think>a</think>b", "Raw"), ("Write <think>a</think>.", None)])
def test_markers_in_a_raw_answer_or_within_text_are_text(write, text, prompt):
    answer = write(HERMES, text, prompt).answer
    assert (answer.reasoning, answer.text) == ("", text)


@pytest.mark.parametrize("kind", ["special", "pieces"])
def test_each_token_has_a_log_probability_with_its_own_bytes_before_its_text(write, kind):
    text = "<think>a</think>\nTromsø 雪"
    written = write(QWEN3, text, kind=kind, top_logprobs=2)
    tokens = written.answer.logprobs
    assert (b"".join(token.utf8 for token in tokens), len(tokens)) == (
        text.encode(),
        written.answer.completion_tokens - 1,
    )
    assert b"\xe9" in [token.utf8 for token in tokens]
    assert all(token.top[0] == TokenLogprob(token.utf8, token.logprob) and len(token.top) == 2 for token in tokens)
    assert written.deltas[-2:] == [tokens[-1], "雪"]
