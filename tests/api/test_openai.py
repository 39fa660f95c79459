"""The `openai` package and LangChain against a real Gunicorn, whose generator has a known answer."""

import json
import math
from functools import reduce
from operator import add
from typing import Literal

import openai
import pydantic
import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from tests.support.helpers import eventually, send, user

# The package marks /v1/completions as deprecated.
pytestmark = [pytest.mark.each_route, pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")]

FRANCE, PARIS = user("Name the capital of France."), "The capital of France is Paris."
NO_THINKING = {"enable_thinking": False}
EVEN_ODDS = {str(token): 100 for token in range(1000, 1008)}
City = Literal["Paris", "Rome"]


class Weather(pydantic.BaseModel):
    """Look up a city's weather."""

    city: City
    is_metric: bool


WEATHER = openai.pydantic_function_tool(Weather)
CLOCK = {"type": "function", "function": {"name": "clock"}}


@pytest.fixture(scope="module")
def server(reciting_server):
    return reciting_server


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def test_a_served_process_takes_the_same_kernels_as_the_tests(server, int8_kernels):
    models = send(server.port, path="/health/ready")[1]["models"]
    assert [state["kernels"] for state in models.values()] == [int8_kernels.name] * 2
    eventually(lambda: server.log.count(f"precision: int8, kernels: {int8_kernels.name}") == 2)


def test_models(client, reciter):
    (model,) = client.models.list()
    assert model.id == str(reciter)
    assert client.models.retrieve(model.id) == model
    with pytest.raises(openai.NotFoundError, match="no such model"):
        client.models.retrieve("other")


def test_a_chat_whose_answer_is_sent_back_as_it_came(client, reciter):
    harmless = {"n": 1, "user": "a", "store": False, "logprobs": False, "tools": [], "frequency_penalty": 0}
    first = client.chat.completions.create(model="any", messages=FRANCE, **harmless)
    assert (first.object, first.model, first.choices[0].finish_reason) == ("chat.completion", str(reciter), "stop")
    assert (first.choices[0].message.content, first.usage.total_tokens) == (PARIS, 36 + 8)
    for answer in (first.choices[0].message, first.choices[0].message.model_dump()):
        messages = [*FRANCE, answer, *user("And of Italy?")]
        second = client.chat.completions.create(model="a", messages=messages)
        # The first turn, then a line break, the new message and the assistant's heading.
        assert (second.choices[0].message.content, second.usage.prompt_tokens) == (PARIS, 36 + 8 + 14)


def test_content_parts_and_the_developer_role(client):
    def ask(role, content):
        messages = [{"role": role, "content": "Be brief."}, *user(content)]
        answer = client.chat.completions.create(model="a", messages=messages, max_completion_tokens=5)
        return answer.choices, answer.usage.prompt_tokens, answer.usage.completion_tokens

    parts = [{"type": "text", "text": text} for text in ("Name ", "a colour.", "Thanks.")]
    assert ask("developer", parts) == ask("system", "Name a colour.\nThanks.")


def test_a_streamed_chat(client):
    options = {"model": "a", "messages": FRANCE, "stream_options": {"include_usage": True}}
    *chunks, end, usage = client.chat.completions.create(stream=True, **options)
    assert [chunk.choices[0].delta.role for chunk in chunks] == ["assistant", *[None] * 6]
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == PARIS
    assert (end.choices[0].finish_reason, usage.choices, usage.usage.completion_tokens) == ("stop", [], 8)
    with client.chat.completions.stream(**options) as stream:
        assert stream.get_final_completion().choices[0].message.content == PARIS


def test_usage_counts_the_cached_tokens_of_each_prompt_once(client):
    asked = {"model": "a", "prompt": "Only this test sends these words. " * 5, "max_tokens": 1, "n": 2}
    first, again = (client.completions.create(**asked).usage for _ in range(2))
    assert (first.prompt_tokens, first.prompt_tokens_details.cached_tokens) == (36, 0)
    assert again.prompt_tokens_details.cached_tokens == 32


def test_completions(client):
    def texts(prompt, **options):
        return [choice.text for choice in client.completions.create(model="a", prompt=prompt, **options).choices]

    prompts = ["The capital of France is", "Once upon a"]
    assert texts(prompts, max_tokens=1) == [" Paris", " time"]
    assert texts([504, 3575, 282, 4649, 314], max_tokens=1) == [" Paris"]
    assert texts(prompts[0], echo=True, stop=[".", ","]) == ["The capital of France is Paris"]
    assert texts("a", logit_bias={"504": 100}, extra_body={"parallel_tool_calls": False}) == ["The" * 16]
    chunks = [
        chunk.choices[0] for chunk in client.completions.create(model="a", prompt=prompts, max_tokens=1, stream=True)
    ]
    found = [(chunk.index, chunk.text, chunk.finish_reason) for chunk in chunks]
    assert found == [(0, " Paris", None), (0, "", "length"), (1, " time", None), (1, "", "length")]


def test_choices_differ_under_a_seed_and_repeat_with_it(client):
    def texts(**options):
        answer = client.chat.completions.create(**asked | options)
        assert [choice.index for choice in answer.choices] == list(range(options["n"]))
        assert answer.usage.prompt_tokens == 36
        return [choice.message.content for choice in answer.choices]

    asked = {"model": "a", "messages": FRANCE, "max_tokens": 12, "logit_bias": EVEN_ODDS, "seed": 1}
    three = texts(n=3)
    assert (texts(n=3), texts(n=1, temperature=1)) == (three, three[:1])
    assert len({*three, *texts(n=3, seed=2)}) == 6
    with pytest.raises(openai.APIStatusError, match=r"65 choices.*MAX_STREAMS"):
        texts(n=65)


def test_streamed_choices_are_interleaved_and_each_has_its_role_and_logprobs(client):
    asked = {"model": "a", "messages": FRANCE, "max_tokens": 30, "logit_bias": EVEN_ODDS, "seed": 1, "n": 3}
    asked |= {"logprobs": True, "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(**asked) as stream:
        chunks = [choice for event in stream if event.type == "chunk" for choice in event.chunk.choices]
        final = stream.current_completion_snapshot
    assert [(chunk.index, chunk.delta.role) for chunk in chunks if chunk.delta.role] == [
        (i, "assistant") for i in range(3)
    ]
    written = [chunk.index for chunk in chunks if chunk.delta.content]
    assert written != sorted(written)
    assert sorted(chunk.index for chunk in chunks if chunk.finish_reason) == [0, 1, 2]
    assert (final.usage.prompt_tokens, final.usage.completion_tokens) == (36, 90)
    for choice in final.choices:
        spelt = b"".join(bytes(token.bytes) for token in choice.logprobs.content)
        assert (len(choice.logprobs.content), spelt.decode(errors="replace")) == (30, choice.message.content)


def test_each_prompt_of_a_completion_has_n_choices(client):
    prompts = ["The capital of France is", "Once upon a"]
    answer = client.completions.create(model="a", prompt=prompts, n=2, best_of=2, max_tokens=1, temperature=0)
    assert [choice.text for choice in answer.choices] == [" Paris", " Paris", " time", " time"]
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (5 + 3, 4)


def test_a_chats_logprobs(client):
    for count in (0, 20):
        asked = {"model": "a", "messages": FRANCE, "logprobs": True, "top_logprobs": count}
        tokens = client.chat.completions.create(**asked).choices[0].logprobs.content
        assert "".join(token.token for token in tokens) == PARIS
        assert {len(token.top_logprobs) for token in tokens} == {count}
    for token in tokens:
        scores = [each.logprob for each in token.top_logprobs]
        assert (token.top_logprobs[0].bytes, scores[0]) == (token.bytes, token.logprob)
        assert scores == sorted(scores, reverse=True)
        assert sum(map(math.exp, scores)) < 1.001
    chunks = [chunk.choices[0] for chunk in client.chat.completions.create(stream=True, **asked)]
    assert [[each.token for each in chunk.logprobs.content] for chunk in chunks[:-1]] == [[t.token] for t in tokens]


def test_a_completions_logprobs(client):
    asked = {"model": "a", "prompt": "Hello!", "max_tokens": 3, "logprobs": 2}
    found = client.completions.create(**asked).choices[0].logprobs
    assert (found.tokens, found.text_offset) == ([" My", " house", " was"], [0, 3, 9])
    assert [top[token] for top, token in zip(found.top_logprobs, found.tokens, strict=True)] == found.token_logprobs
    assert list(map(len, found.top_logprobs)) == [2] * 3
    streamed = [chunk.choices[0].logprobs for chunk in client.completions.create(stream=True, **asked)]
    assert [offset for each in streamed if each for offset in each.text_offset] == found.text_offset


def test_response_formats(client):
    class Capital(pydantic.BaseModel):
        city: Literal["Paris", "Rome"]
        is_large: bool

    message = client.chat.completions.parse(model="a", messages=FRANCE, response_format=Capital).choices[0].message
    assert isinstance(message.parsed, Capital)
    closing_brace = {"109": 100}
    answer = client.chat.completions.create(
        model="a", messages=FRANCE, response_format={"type": "json_object"}, logit_bias=closing_brace, max_tokens=99
    )
    assert json.loads(answer.choices[0].message.content) == {}


def created(client, **asked):
    return client.chat.completions.create(**asked)


def parsed(client, **asked):
    return client.chat.completions.parse(**asked)


def streamed(client, **asked):
    with client.chat.completions.stream(stream_options={"include_usage": True}, **asked) as stream:
        return stream.get_final_completion()


@pytest.mark.parametrize("ask", [created, parsed, streamed])
def test_a_tool_round_trip(client, ask):
    asked = {"model": "a", "tools": [WEATHER], "max_tokens": 99}
    first = ask(client, messages=FRANCE, tool_choice="required", parallel_tool_calls=False, **asked)
    message = first.choices[0].message
    (call,) = message.tool_calls
    assert (first.choices[0].finish_reason, message.content, call.function.name) == ("tool_calls", None, "Weather")
    arguments = Weather.model_validate_json(call.function.arguments)
    assert ask is created or call.function.parsed_arguments == arguments
    sizes = []
    for sent_back, result in ((message, "Warm"), (message.model_dump(), "Warm and dry")):
        messages = [*FRANCE, sent_back, {"role": "tool", "tool_call_id": call.id, "content": result}]
        second = ask(client, messages=messages, **asked)
        assert (second.choices[0].message.content, second.choices[0].finish_reason) == (PARIS, "stop")
        sizes.append(second.usage.prompt_tokens)
    assert sizes[1] == sizes[0] + 2


def test_each_streamed_choice_calls_the_named_or_allowed_tool(client):
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [CLOCK]}}
    asked = {"model": "a", "messages": FRANCE, "tools": [WEATHER, CLOCK], "parallel_tool_calls": False, "n": 2}
    for choice, name in (({"type": "function", "function": {"name": "Weather"}}, "Weather"), (allowed, "clock")):
        chunks = client.chat.completions.create(tool_choice=choice, stream=True, temperature=0, max_tokens=99, **asked)
        deltas = [
            (chunk.choices[0].index, call) for chunk in chunks for call in chunk.choices[0].delta.tool_calls or ()
        ]
        starts = sorted((index, call.index, call.type, call.function.name) for index, call in deltas if call.id)
        assert starts == [(0, 0, "function", name), (1, 0, "function", name)]
        assert len({call.id for _, call in deltas if call.id}) == 2
        assert isinstance(json.loads("".join(call.function.arguments for index, call in deltas if index)), dict)


def test_a_round_trip_with_the_older_functions(client):
    asked = {"model": "a", "functions": [WEATHER["function"]], "max_tokens": 99}
    choice = created(client, messages=FRANCE, function_call={"name": "Weather"}, **asked).choices[0]
    Weather.model_validate_json(choice.message.function_call.arguments)
    assert (choice.finish_reason, choice.message.tool_calls) == ("function_call", None)
    messages = [*FRANCE, choice.message, {"role": "function", "name": "Weather", "content": "Warm"}]
    assert created(client, messages=messages, **asked).choices[0].message.content == PARIS


@pytest.fixture
def langchain(server, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")  # which outranks its other switches
    return ChatOpenAI(model="a", base_url=f"{server.url}/v1", api_key="unused", max_retries=0, max_tokens=99)


@pytest.mark.parametrize("streams", [False, True])
def test_langchain_runs_a_tool(langchain, streams):
    @tool
    def weather(city: City) -> str:
        """Look up a city's weather."""
        return f"It is warm in {city}."

    def ask(messages, **options):
        model = langchain.bind_tools([weather], **options)
        return reduce(add, model.stream(messages)) if streams else model.invoke(messages)

    question = HumanMessage("Is it warm?")
    calling = ask([question], tool_choice="any", parallel_tool_calls=False)
    (call,) = calling.tool_calls
    result = weather.invoke(call)
    assert result.content == f"It is warm in {call['args']['city']}."
    assert ask([question, calling, result]).content == PARIS


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")  # LangChain's own, on dumping what it has parsed
@pytest.mark.parametrize("method", ["function_calling", "json_schema"])
def test_langchain_gets_structured_output(langchain, method):
    model = langchain.with_structured_output(Weather, method=method)
    assert isinstance(model.invoke("Is it warm?"), Weather)
    assert isinstance(list(model.stream("Is it warm?"))[-1], Weather)


def test_lang_as_an_extra_field(client, server):
    answer = client.completions.create(model="a", prompt="Hello!", max_tokens=5, extra_body={"lang": "de"})
    english = " My house was wonderful!"
    german = send(server.port, {"src_text": english, "src_lang": "en", "tgt_lang": "de"})[1]["translated"]
    assert (answer.choices[0].text, answer.choices[0].original_text) == (german, english)
    assert german != english


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"n": 0}, "n"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"logprobs": True, "top_logprobs": 21}, "top_logprobs"),
        ({"logprobs": True, "extra_body": {"lang": "de"}}, "logprobs"),
        ({"tool_choice": {"type": "function", "function": {"name": "f"}}}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"reasoning_effort": "some"}, "reasoning_effort"),
        ({"reasoning_effort": "low", "extra_body": {"chat_template_kwargs": NO_THINKING}}, "reasoning_effort"),
        ({"extra_body": {"chat_template_kwargs": {"bos_token": "a"}}}, "chat_template_kwargs.bos_token"),
        ({"logit_bias": {"49152": 1}}, "logit_bias"),
        ({"logit_bias": {"a": 1}}, "logit_bias"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"response_format": {"type": "json_schema", "json_schema": {}}}, "response_format.json_schema.schema"),
        ({"messages": user([{"type": "image_url", "image_url": {"url": "a"}}])}, "messages[0].content[0].type"),
        ({"messages": [{"role": "tool", "content": "a", "tool_call_id": "a"}]}, "messages[0].role"),
        ({"extra_body": {"min_p": 0.1}}, "min_p"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(client, options, param):
    with pytest.raises(openai.BadRequestError) as caught:
        client.chat.completions.create(**{"model": "a", "messages": FRANCE, **options})
    assert (caught.value.param, caught.value.type) == (param, "invalid_request_error")
    assert param in caught.value.body["message"]


def test_other_errors_have_openais_shape(client):
    for options, reason in (
        ({"prompt": [49152]}, "token 49152"),
        ({"prompt": "a", "logprobs": 0, "echo": True}, "logprobs cannot be used with echo"),
        ({"prompt": "a", "n": 2, "best_of": 3}, "best_of"),
    ):
        with pytest.raises(openai.BadRequestError, match=reason):
            client.completions.create(model="a", **options)
    with pytest.raises(openai.BadRequestError) as too_long:
        client.completions.create(model="a", prompt="a", max_tokens=9000)
    with pytest.raises(openai.NotFoundError) as no_route:
        client.embeddings.create(model="a", input="a")
    assert (too_long.value.code, no_route.value.code) == ("context_length_exceeded", "not_found")
