"""/v1/responses, with every body and event held to the `openai` package's models."""

import json
from itertools import cycle, groupby
from typing import Literal

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from client import read_events
from tests.support.helpers import user
from wordgate.api.protocols.openai.responses.fields import ResponseRequest
from wordgate.api.protocols.openai.responses.items import chat_of_items
from wordgate.api.protocols.openai.responses.output import Output
from wordgate.api.protocols.openapi.shapes import Completion, ModelResponse
from wordgate.core.errors import UnavailableError
from wordgate.engine.causal.sampler import Sampler
from wordgate.generation.request import CallArguments, CallStart, Reasoning, TokenLogprob

pytestmark = pytest.mark.each_route

QUESTION, PARIS = "Which city is it?", "The capital of France is Paris."
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)
CALL = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"}


class Place(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    city: Literal["Paris"]


WEATHER = {"type": "function", "name": "weather", "parameters": Place.model_json_schema(), "strict": True}
CLOCK = WEATHER | {"name": "clock"}


@pytest.fixture(scope="module")
def client(reciting_server):
    with openai.OpenAI(base_url=f"{reciting_server.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def post(app, **fields):
    return app.client.post("/v1/responses", json={"input": QUESTION, **fields})


def stream(app, **fields):
    with post(app, stream=True, **fields) as response:
        assert response.status_code == 200, response.text
        named = list(read_events(response.data.splitlines()))
    assert [(name, i) for i, (name, _) in enumerate(named)] == [(e["type"], e["sequence_number"]) for _, e in named]
    return [EVENT.validate_python(event, strict=True) for _, event in named]


def names(events):
    return [name.removeprefix("response.") for name, _ in groupby(event.type for event in events)]


def ask(app, **fields):
    """Asks twice, and checks that the stream adds up to the whole response."""
    body = post(app, **fields).json
    ModelResponse.model_validate(body)
    whole, events = Response.model_validate(body, strict=True), stream(app, **fields)
    streamed = events[-1].response
    assert events[-1].type == f"response.{whole.status}"
    assert [event.item for event in events if event.type == "response.output_item.done"] == streamed.output
    assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == whole.output_text
    assert [(item.type, item.status) for item in streamed.output] == [(item.type, item.status) for item in whole.output]
    assert streamed.usage.total_tokens == whole.usage.total_tokens
    return whole


def test_an_answer_and_its_usage(reciting, reciter):
    answer = ask(reciting, instructions="Be brief. " * 20, store=True, metadata={"a": "b"}, temperature=0, seed=1)
    assert (answer.output_text, answer.status, answer.model) == (PARIS, "completed", str(reciter))
    assert (answer.store, answer.metadata, answer.temperature) == (False, {"a": "b"}, 0)
    messages = [{"role": "system", "content": "Be brief. " * 20}, *user(QUESTION)]
    assert answer.usage.input_tokens == reciting.generate(messages)["usage"]["prompt_tokens"]
    assert (answer.usage.output_tokens, answer.usage.total_tokens) == (8, answer.usage.input_tokens + 8)
    again = post(reciting, instructions="Be brief. " * 20).json["usage"]
    assert 0 < again["input_tokens_details"]["cached_tokens"] <= again["input_tokens"]


def test_the_order_of_events(reciting):
    events = stream(reciting)
    assert names(events) == [
        *("created", "in_progress", "output_item.added", "content_part.added", "output_text.delta"),
        *("output_text.done", "content_part.done", "output_item.done", "completed"),
    ]
    assert (events[0].response.output, events[2].item.content, events[3].part.text) == ([], [], "")


def test_an_answer_that_is_cut_or_empty(reciting):
    cut = ask(reciting, max_output_tokens=2)
    assert (cut.output_text, cut.status, cut.output[0].status) == ("The capital", "incomplete", "incomplete")
    assert (cut.incomplete_details.reason, cut.completed_at) == ("max_output_tokens", None)
    empty = ask(reciting, stop="The")
    assert (empty.status, [part.text for part in empty.output[0].content]) == ("completed", [""])


@pytest.mark.parametrize(
    ("fields", "top"), [({"include": ["message.output_text.logprobs"]}, 0), ({"top_logprobs": 3}, 3)]
)
def test_logprobs(reciting, fields, top):
    tokens = ask(reciting, **fields).output[0].content[0].logprobs
    assert b"".join(bytes(token.bytes) for token in tokens).decode() == PARIS
    assert {len(token.top_logprobs) for token in tokens} == {top}
    deltas = [event for event in stream(reciting, **fields) if event.type == "response.output_text.delta"]
    assert [[token.token for token in event.logprobs] for event in deltas] == [[event.delta] for event in deltas]
    assert post(reciting, top_logprobs=0).json["output"][0]["content"][0]["logprobs"] == []


@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "name": "weather"},
        {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "weather"}]},
    ],
)
def test_a_chosen_tool(reciting, choice):
    answer = ask(reciting, tools=[CLOCK, WEATHER], tool_choice=choice, parallel_tool_calls=False)
    (call,) = answer.output
    assert (call.name, json.loads(call.arguments), answer.status) == ("weather", {"city": "Paris"}, "completed")
    assert (answer.tool_choice.model_dump(), answer.parallel_tool_calls) == (choice, False)


def test_a_failure_in_mid_stream(reciting, monkeypatch):
    accept, accepted = Sampler.accept, []

    def fail_at_the_third(self, token, logprobs):
        accepted.append(token)
        if len(accepted) == 3:
            raise UnavailableError("The engine broke.", "engine_failed")
        accept(self, token, logprobs)

    monkeypatch.setattr(Sampler, "accept", fail_at_the_third)
    *_, delta, error, failed = stream(reciting)
    assert names([delta, error, failed]) == ["output_text.delta", "error", "failed"]
    assert (error.code, error.message, error.error["message"]) == ("engine_failed", *["The engine broke."] * 2)
    response = failed.response
    assert (response.status, response.error.code, response.error.message) == ("failed", "server_error", error.message)
    assert (response.output_text, response.output[0].status) == ("The capital", "incomplete")

    accepted[:] = [0, 0]
    assert post(reciting, stream=True).status_code == 503  # since no event has been sent


def test_reasoning_is_counted_and_may_be_sent_back(reciting, monkeypatch):
    def tokens_of(text):
        return reciting.runtime.generation.model.tokenizer.encode(text).ids

    def scripted(self, logits):
        logits = logits.copy()
        logits[next(script)] = 100
        return choose(self, logits)

    choose, script = Sampler.choose, cycle(tokens_of("<think>Let me see</think>\n\nIn Paris<|im_end|>"))
    monkeypatch.setattr(Sampler, "choose", scripted)
    answer = ask(reciting, top_logprobs=1)
    reasoning, message = answer.output
    assert (reasoning.content[0].text, answer.output_text) == ("Let me see", "In Paris")
    assert "".join(token.token for token in message.content[0].logprobs) == "In Paris"
    assert answer.usage.output_tokens_details.reasoning_tokens == len(tokens_of("<think>Let me see"))
    assert (
        post(reciting, input=[*user(QUESTION), reasoning.to_dict(), message.to_dict(), *user("So?")]).status_code == 200
    )


def test_reasoning_text_and_calls_are_items_of_their_own():
    def spelt(*tokens):
        return [TokenLogprob(token.encode(), -1.0) for token in tokens]

    deltas = [*spelt("<think>", "Hm"), Reasoning("Hm"), Reasoning("m."), *spelt("</think>", "\n\n", "So"), "So"]
    deltas += [CallStart("a", "clock"), CallArguments("{"), CallArguments("}"), CallStart("b", "weather")]
    output = Output()
    steps = [*(step for delta in deltas for step in output.add(delta)), *output.end("incomplete")]
    events = [EVENT.validate_python(step | {"sequence_number": 0}, strict=True) for step in steps]
    assert names(event for event in events if event.output_index in (0, 2)) == [
        *("output_item.added", "content_part.added", "reasoning_text.delta", "reasoning_text.done"),
        *("content_part.done", "output_item.done"),
        *("output_item.added", "function_call_arguments.delta", "function_call_arguments.done", "output_item.done"),
    ]
    reasoning, message, first, second = (event.item for event in events if event.type == "response.output_item.done")
    assert (reasoning.content[0].text, [token.token for token in message.content[0].logprobs]) == ("Hmm.", ["So"])
    calls = [(call.call_id, call.arguments, call.status) for call in (first, second)]
    assert calls == [("a", "{}", "completed"), ("b", "", "incomplete")]


def test_items_become_the_turns_of_a_chat():
    items = [
        {"role": "developer", "content": "Be kind."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hello"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "abc"},
        {"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}], "phase": "commentary"},
        CALL,
        CALL | {"call_id": "b"},
        {"type": "function_call_output", "call_id": "b", "output": [{"type": "input_text", "text": "Rain"}]},
        {"type": "function_call_output", "call_id": "a", "output": ""},
    ]
    calls = [{"id": id, "type": "function", "function": {"name": "weather", "arguments": "{}"}} for id in "ab"]
    assert chat_of_items("Be brief.", ResponseRequest(input=items).input).messages == [
        {"role": "system", "content": "Be brief.\nBe kind."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "No.", "tool_calls": calls},
        {"role": "tool", "content": "Rain", "tool_call_id": "b"},
        {"role": "tool", "content": "", "tool_call_id": "a"},
    ]


def test_the_description_has_the_fields_of_a_chats_choices(reciting):
    asked = {"messages": user(QUESTION), "tools": [WEATHER], "tool_choice": "required", "parallel_tool_calls": False}
    body = reciting.client.post("/v1/chat/completions", json=asked | {"logprobs": True}).json
    (choice,) = Completion.model_validate(body).choices
    assert choice.model_fields_set == body["choices"][0].keys()
    assert choice.message.model_fields_set == body["choices"][0]["message"].keys()
    assert choice.message.tool_calls[0].function.name == "weather"


def test_every_field_of_the_package_is_known():
    assert set(ResponseCreateParamsStreaming.__annotations__) <= set(ResponseRequest.model_fields)


@pytest.mark.parametrize(
    ("fields", "param", "words"),
    [
        ({"previous_response_id": "resp_1", "input": None}, "previous_response_id", "Send the earlier input"),
        ({"conversation": {"id": "a"}}, "conversation", "keeps no conversations"),
        ({"background": True}, "background", "Set stream"),
        ({"prompt": {"id": "a"}}, "prompt", "in instructions"),
        ({"truncation": "auto"}, "truncation", "shorten input"),
        ({"input": [{"id": "msg_1"}]}, "input[0].type", "Send the item itself"),
        ({"input": [{"type": "web_search_call"}]}, "input[0].type", "'web_search_call'"),
        ({"input": user([{"type": "input_image", "image_url": "a"}])}, "input[0].content[0].type", "'input_image'"),
        ({"input": user([{"type": "input_text"}])}, "input[0].content[0].text", "is missing"),
        ({"input": user([{"type": "input_text", "text": 1}])}, "input[0].content[0].text", "a string"),
        ({"input": [{"role": "tool", "content": "a"}]}, "input[0].role", '"assistant"'),
        ({"input": [{"role": "user"}]}, "input[0].content", "is missing"),
        ({"input": [CALL | {"arguments": {}}]}, "input[0].arguments", "a string of JSON"),
        ({"input": [{"type": "function_call_output", "call_id": "a", "output": ""}]}, "input[0].call_id", "again"),
        ({"input": ["a"]}, "input", "input[0] is not valid"),
        ({"input": []}, "input", "no message"),
        ({"messages": user("a")}, "messages", "Unknown field"),
        ({"tools": [WEATHER, {"type": "web_search"}]}, "tools[1].type", "'web_search'"),
        ({"tools": [{"type": "function", "function": WEATHER}]}, "tools[0].name", "is missing"),
        ({"tools": [WEATHER | {"name": "a b"}]}, "tools[0].name", "letters"),
        ({"tools": [CLOCK], "tool_choice": {"type": "function", "name": "a"}}, "tool_choice", "names 'a'"),
        ({"tool_choice": {"type": "file_search"}}, "tool_choice", '"required"'),
        ({"tool_choice": "required"}, "tool_choice", "no function"),
        ({"text": {"format": {"type": "json_schema"}}}, "text.format.schema", "must be given"),
        ({"text": {"format": {"type": "json_schema", "schema": {"type": "a"}}}}, "text.format.schema", "be used"),
        ({"reasoning": {"summary": "detailed"}}, "reasoning.summary", "comes whole"),
        ({"include": ["file_search_call.results"]}, "include", "include[0]"),
        ({"top_logprobs": 1, "lang": "en"}, "top_logprobs", "with lang"),
        ({"max_output_tokens": 0}, "max_output_tokens", "from 1"),
    ],
)
def test_what_is_refused_is_named(reciting, fields, param, words):
    response = post(reciting, stream=True, **fields)
    assert (response.status_code, response.json["error"]["param"]) == (400, param)
    assert words in response.json["error"]["message"]


def test_a_history_that_the_template_refuses_is_blamed_on_input(reciting, monkeypatch):
    monkeypatch.setattr(
        reciting.runtime.generation.model.encoder, "chat_template", "{{ raise_exception('Odd roles') }}"
    )
    error = post(reciting).json["error"]
    assert (error["param"], "Odd roles" in error["message"]) == ("input", True)


def test_too_many_items_are_refused_though_they_make_one_turn(reciting):
    response = post(reciting, input=[CALL] * (reciting.runtime.settings.max_items + 1))
    assert (response.status_code, "WORDGATE_MAX_ITEMS" in response.text) == (413, True)


def test_the_package_finds_no_stored_response(client):
    for call in (client.responses.retrieve, client.responses.delete, client.responses.cancel):
        with pytest.raises(openai.NotFoundError, match="keeps no responses"):
            call("resp_1")
    with pytest.raises(openai.NotFoundError, match="keeps no conversations"):
        client.conversations.create()


def test_the_package_parses_json_and_sends_output_back_as_it_came(client):
    first = client.responses.parse(model="a", input=QUESTION, text_format=Place)
    assert first.output_parsed == Place(city="Paris")
    for output in (first.output, [item.model_dump(warnings=False) for item in first.output]):
        with client.responses.stream(model="a", input=[*user(QUESTION), *output, *user("Sure?")]) as events:
            second = events.get_final_response()
        assert (second.output_text, second.usage.input_tokens > first.usage.total_tokens) == (PARIS, True)
    any_object = client.responses.create(input=QUESTION, text={"format": {"type": "json_object"}}, max_output_tokens=2)
    assert any_object.output_text.startswith("{")


def test_the_package_makes_a_tool_round_trip(client):
    asked = {"model": "a", "tools": [openai.pydantic_function_tool(Place)], "parallel_tool_calls": False}
    with client.responses.stream(input=QUESTION, tool_choice="required", **asked) as events:
        (call,) = events.get_final_response().output
    assert call.parsed_arguments == Place(city="Paris")
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"}
    assert client.responses.parse(input=[*user(QUESTION), call, result], **asked).output_text == PARIS


def test_lang(client):
    answer = client.responses.create(input="Please tell me the name of the capital.", extra_body={"lang": "de"})
    assert answer.original_text == PARIS != answer.output_text != ""
