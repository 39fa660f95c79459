"""How an answer's deltas are spelt for OpenAI's clients, judged by the `openai` package's types and its accumulator."""

import json
import math

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion import Choice

from tests.support.helpers import user
from wordgate.api.protocols.openai.choices import ChatChoice, TextChoice
from wordgate.api.protocols.openai.fields import ChatRequest, CompletionRequest
from wordgate.generation.request import Answer, CallArguments, CallStart, Reasoning, TokenLogprob
from wordgate.translation.documents import Notice

FUNCTIONS = [{"name": "a"}, {"name": "b"}]
TOOLS = [{"type": "function", "function": function} for function in FUNCTIONS]
CALLS = [CallStart("1", "a"), CallArguments('{"x"'), CallArguments(": 1}"), CallStart("2", "b"), CallArguments("{}")]
HEADING = {"id": "a", "object": "chat.completion.chunk", "created": 0, "model": "a"}


def asking(**fields):
    return ChatRequest(messages=user("Hello"), **fields)


def answer_of(deltas, **fields):
    answer = Answer("a", **fields)
    for delta in deltas:
        answer.add(delta)
    return answer


@pytest.fixture(params=["whole", "streamed"])
def read(request):
    def read(deltas, asked, **ending):
        choice = ChatChoice(0, answer_of(deltas, **ending), asked)
        if request.param == "whole":
            return Choice.model_validate_json(json.dumps(choice.whole(), allow_nan=False))
        state = ChatCompletionStreamState()
        for chunk in filter(None, map(choice.chunk, [*deltas, None])):
            text = json.dumps({**HEADING, "choices": [chunk]}, allow_nan=False)
            state.handle_chunk(ChatCompletionChunk.model_validate_json(text))
        return state.current_completion_snapshot.choices[0]

    return read


def test_parallel_calls_after_reasoning(read):
    choice = read([Reasoning("Ask"), Reasoning(" both."), *CALLS], asking(tools=TOOLS), finish_reason="tool_calls")
    calls = [(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls]
    assert calls == [("1", "a", '{"x": 1}'), ("2", "b", "{}")]
    assert (choice.message.content, choice.message.reasoning_content) == (None, "Ask both.")
    assert (choice.message.role, choice.finish_reason) == ("assistant", "tool_calls")


def test_an_answer_that_the_limit_cuts_says_so_and_can_be_sent_back(read):
    assert read(CALLS[:2], asking(tools=TOOLS), finish_reason="length").finish_reason == "length"
    assert read([Reasoning("Ask")], asking(tools=TOOLS), finish_reason="length").message.content == ""


def test_a_client_of_functions_gets_one_function_call(read):
    choice = read(CALLS, asking(functions=FUNCTIONS), finish_reason="tool_calls")
    assert choice.message.function_call.to_dict() == {"name": "a", "arguments": '{"x": 1}'}
    assert (choice.message.tool_calls, choice.finish_reason) == (None, "function_call")


def test_warnings_come_without_lang():
    answer = answer_of(CALLS, warnings=[Notice("of_the_backend", "A warning.")])
    choice = ChatChoice(0, answer, asking(functions=FUNCTIONS))
    for ending in (choice.whole(), choice.chunk(None)):
        assert [warning["code"] for warning in ending["warnings"]] == ["of_the_backend", "calls_left_out"]


def test_impossible_tokens_and_parts_of_characters_stay_valid_json(read):
    top = [TokenLogprob(b"\xc3", -0.5), TokenLogprob(b"\xc4", -math.inf), TokenLogprob(b"a", math.nan)]
    deltas = [TokenLogprob(b"\xc3", -0.5, top), TokenLogprob(b"\xa9", -1), "é", TokenLogprob(b"!", -2), "!"]
    tokens = read(deltas, asking(logprobs=True)).logprobs.content
    assert [token.bytes for token in tokens] == [[0xC3], [0xA9], [0x21]]
    assert [each.logprob for each in tokens[0].top_logprobs] == [-0.5, -9999, -9999]
    older = TextChoice(0, answer_of(deltas), CompletionRequest(prompt="a", logprobs=3)).whole()["logprobs"]
    assert older["top_logprobs"][0] == {"bytes:\\xc3": -0.5, "bytes:\\xc4": -9999, "a": -9999}
    assert older["text_offset"] == [0, 0, 1]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tools": TOOLS}, ("ab", "auto", None, True)),
        ({"tools": TOOLS, "tool_choice": "none", "parallel_tool_calls": False}, ("ab", "none", None, False)),
        ({"tools": TOOLS, "tool_choice": TOOLS[1]}, ("ab", "required", "b", True)),
        ({"functions": FUNCTIONS, "function_call": FUNCTIONS[0]}, ("ab", "required", "a", False)),
        (
            {
                "tools": TOOLS,
                "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": TOOLS[1:]}},
            },
            ("b", "required", None, True),
        ),
    ],
)
def test_each_way_to_choose_tools(fields, expected):
    tools = asking(**fields).options().tools
    assert ("".join(tool.name for tool in tools.offered), tools.choice, tools.named, tools.parallel) == expected


def test_enable_thinking_is_a_reasoning_effort():
    def effort(thinks, **fields):
        return asking(chat_template_kwargs={"enable_thinking": thinks}, **fields).options().reasoning_effort

    assert (effort(None), effort(False), effort(True)) == (None, "none", "medium")
    assert effort(True, reasoning_effort="low") == "low"


def test_several_choices_are_sampled_unless_the_temperature_says_otherwise():
    found = [asking(**fields).options().temperature for fields in ({}, {"n": 2}, {"n": 2, "temperature": 0})]
    assert found == [None, 1, 0]
