"""A remote engine: llama.cpp's real server, on a model with a known answer."""

import json
import shutil

import httpx2
import openai
import pytest

from client import read_events
from loadtest.servers import Server, free_port
from loadtest.stand_ins.llama_gguf import write_gguf
from tests.support.helpers import ENDLESS, App, asking, eventually, gunicorn, need, scrape, send, start_request, user
from wordgate.core.errors import SettingsError
from wordgate.core.settings import Settings
from wordgate.generation.backends.remote_fields import remote_request
from wordgate.generation.request import Options

FRANCE = user("Name the capital of France.")
# llama.cpp learns a call's form from the template. A call opens with one token, so that a bias makes the reciter call.
TOOL_TEMPLATE = """
{%- if tools %}{{ '<|im_start|>system\\n' + tools | tojson + '<|im_end|>\\n' }}{% endif %}
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + (m.content or '') }}
{%- for call in m.tool_calls or [] %}
{{- '@{"name": "' + call.function.name + '", "arguments": ' + call.function.arguments | tojson + '}$' }}
{%- endfor %}{{ '<|im_end|>\\n' }}{% endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
REUSED = "wordgate_cache_hits_total generate"
CALLING = {"logit_bias": {"48": 100}, "max_tokens": 200}
PLACE = {
    "type": "object",
    "properties": {"city": {"$ref": "#/$defs/city"}},
    "required": ["city"],
    "additionalProperties": False,
    "$defs": {"city": {"const": "Paris"}},
}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": PLACE}} for name in ("weather", "clock")]


class Engine:
    def __init__(self, gguf):
        self.port, program = free_port(), need(shutil.which("llama-server"), "llama.cpp's llama-server")
        options = f"--host 127.0.0.1 --port {self.port} -t 1 -np 1 -c 4096 --api-key engine-key --alias smol"
        self._command = [program, "-m", str(gguf), *options.split()]

    def start(self, *options):
        return Server([*self._command, *options], self.port, {})


@pytest.fixture(scope="module")
def engine(reciter, tmp_path_factory):
    return Engine(write_gguf(reciter, tmp_path_factory.mktemp("gguf") / "smol.gguf"))


@pytest.fixture(scope="module")
def server(engine, t5_small):
    with gunicorn(t5_small, generate_model=f"http://127.0.0.1:{engine.port}/v1", remote_api_key="engine-key") as server:
        yield server.wait_for()


@pytest.fixture
def running(engine, server):
    with engine.start() as running:
        server.wait_for("/health/ready?model=generate", timeout_s=60)
        eventually(lambda: generate(server, "a", max_new_tokens=1)[0] == 200)
        yield running


def generate(server, prompt, **fields):
    return send(server.port, asking(prompt, **fields), "/generate")[:2]


def in_german(server, english):
    return send(server.port, {"src_text": english, "src_lang": "en", "tgt_lang": "de"})[1]["translated"]


def counted(server):
    return [scrape(server.port)[f"wordgate_tokens_total {direction} generate"] for direction in ("in", "out")]


def test_until_the_engine_is_up_translation_serves_and_generation_says_why(server):
    status, answer = generate(server, FRANCE)
    assert (status, "cannot be reached" in answer["error"]) == (503, True)
    assert in_german(server, "The house is wonderful.") != "The house is wonderful."


@pytest.mark.usefixtures("running")
def test_generation_through_it(server):
    assert generate(server, FRANCE, do_sample=False)[1] == {
        "generated_text": "The capital of France is Paris.",
        "finish_reason": "stop",
        "usage": {"prompt_tokens": 36, "completion_tokens": 8},
        "model": "smol",
    }
    assert generate(server, FRANCE, top_k=1, stop="of Fr")[1]["generated_text"] == "The capital "
    for prompt in (FRANCE, "a"):
        assert json.loads(generate(server, prompt, json_schema={"const": "안녕"})[1]["generated_text"]) == "안녕"
    chat = send(server.port, {"messages": FRANCE, "max_tokens": 2, "temperature": 0}, "/v1/chat/completions")[1]
    assert (chat["choices"][0]["message"]["content"], chat["choices"][0]["finish_reason"]) == ("The capital", "length")

    body = asking("Hello!", lang="de", max_new_tokens=10, temperature=0)
    with start_request(server.port, {**body, "stream": True}, "/generate") as connection:
        *deltas, (_, answer) = read_events(connection.getresponse())
    assert [data["text"] for _, data in deltas] == [in_german(server, " My house was wonderful!")] * 2
    assert answer["original_text"] == " My house was wonderful!" * 2
    assert "".join(data["original_text"] for _, data in deltas) == answer["original_text"]

    for fields, reason in (
        ({"min_new_tokens": 3}, "does not support min_new_tokens"),
        ({"prompt": " a" * 5000}, "4096"),
    ):
        status, answer, _ = send(server.port, {"prompt": "a", "stream": True, **fields}, "/generate")
        assert (status, reason in answer["error"]) == (400, True)


@pytest.mark.usefixtures("running")
def test_each_choice_has_its_own_seed_and_the_prompt_counts_once(server):
    even_odds = {str(token): 100 for token in range(1000, 1008)}
    asked = {"messages": FRANCE, "n": 3, "seed": 1, "max_tokens": 12, "logit_bias": even_odds}
    first, again = (send(server.port, asked, "/v1/chat/completions")[1] for _ in range(2))
    assert len({choice["message"]["content"] for choice in first["choices"]}) == 3
    assert (first["choices"], first["usage"]["total_tokens"]) == (again["choices"], 36 + 3 * 12)


@pytest.mark.usefixtures("running")
def test_tokens_are_counted_as_they_come_and_add_up_to_the_usage(server):
    read, written = counted(server)
    for prompt in (FRANCE, FRANCE, "Hello!"):  # the second is in the engine's cache
        usage = generate(server, prompt, max_new_tokens=20, stop="wonder")[1]["usage"]
        read, written = read + usage["prompt_tokens"], written + usage["completion_tokens"]
        assert counted(server) == [read, written]
    with start_request(server.port, asking("Hello!", max_new_tokens=4000, stream=True), "/generate") as connection:
        next(read_events(connection.getresponse()))
        read_now, written_now = counted(server)
    assert (read_now, written_now > written) == (read + 2, True)


def test_a_caller_who_leaves_frees_the_engine_and_an_engine_that_dies_ends_the_stream_with_an_error(server, running):
    endless = {"prompt": ENDLESS["prompt"], "max_tokens": 4000, "logit_bias": {"504": 100}, "stream": True}
    with start_request(server.port, endless, "/v1/completions") as connection:
        next(read_events(connection.getresponse()))
    eventually(lambda: "cancel task" in running.log, timeout_s=20)
    with start_request(server.port, endless, "/v1/completions") as connection:
        events = read_events(connection.getresponse())
        next(events)
        running.process.kill()
        assert list(events)[-1][1]["error"]["code"] == "engine_failed"
    eventually(lambda: send(server.port, path="/health/ready?model=generate")[0] == 503)
    assert "engine-key" not in server.log


def sdk(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def check_named_calls(client, **options):
    """Each tool is called once when it is named, and the result goes back."""
    for name in ("weather", "clock"):
        choice = {"type": "function", "function": {"name": name}}
        with client.chat.completions.stream(model="", messages=FRANCE, tools=TOOLS, tool_choice=choice, **options) as s:
            first = s.get_final_completion().choices[0]
        (call,) = first.message.tool_calls
        assert (call.function.name, json.loads(call.function.arguments)) == (name, {"city": "Paris"})
        assert first.finish_reason == "tool_calls"
    counts = []
    for result in ("sunny", "sunny" + " and" * 50):
        history = [*FRANCE, first.message, {"role": "tool", "tool_call_id": call.id, "content": result}]
        answer = client.chat.completions.create(model="", messages=history, tools=TOOLS, temperature=0)
        assert answer.choices[0].message.content == "The capital of France is Paris."
        counts.append(answer.usage)
    assert counts[1].prompt_tokens == counts[0].prompt_tokens + 50


def check_responses(client):
    tools = [{"type": "function", **tool["function"]} for tool in TOOLS]
    asked = {"model": "", "tools": tools, "temperature": 0, "max_output_tokens": 200}
    with client.responses.stream(input=FRANCE, tool_choice={"type": "function", "name": "clock"}, **asked) as events:
        (call,) = events.get_final_response().output
    assert (call.name, json.loads(call.arguments), call.status) == ("clock", {"city": "Paris"}, "completed")
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Noon"}
    answer = client.responses.create(input=[*FRANCE, call, result], **asked)
    assert (answer.output_text, answer.usage.output_tokens) == ("The capital of France is Paris.", 8)
    assert answer.usage.input_tokens_details.cached_tokens > 0
    text = {"format": {"type": "json_schema", "schema": {"const": "Noon"}}}
    assert json.loads(client.responses.create(input=[*FRANCE, call, result], text=text, **asked).output_text) == "Noon"


def check_log_probabilities(client):
    for top in (0, 2):
        options = {"model": "", "max_tokens": 2, "temperature": 0}
        chat = client.chat.completions.create(messages=FRANCE, logprobs=True, top_logprobs=top, **options)
        tokens = [
            (each.token, round(each.logprob), len(each.top_logprobs)) for each in chat.choices[0].logprobs.content
        ]
        assert tokens == [("The", 0, top), (" capital", 0, top)]
        body = {"prompt": "Once upon", "logprobs": top, **options}
        text = client.post("/completions", body=body, cast_to=object)["choices"][0]["logprobs"]
        assert (text["tokens"], [len(each) for each in text["top_logprobs"]]) == ([" a", " time"], [max(top, 1)] * 2)


def test_tools_and_log_probabilities_through_it(engine, server):
    with engine.start("--chat-template", TOOL_TEMPLATE), sdk(server) as client:
        server.wait_for("/health/ready?model=generate", timeout_s=60)
        eventually(lambda: generate(server, "a", max_new_tokens=1)[0] == 200)
        reused = scrape(server.port)[REUSED]
        check_named_calls(client, **CALLING)
        assert scrape(server.port)[REUSED] > reused
        check_log_probabilities(client)
        for choice in ("auto", "required"):
            answer = client.chat.completions.create(
                model="", messages=FRANCE, tools=TOOLS, tool_choice=choice, **CALLING
            )
            first, second, *_ = answer.choices[0].message.tool_calls
            assert (json.loads(second.function.arguments), first.id != second.id) == ({"city": "Paris"}, True)
        with pytest.raises(openai.BadRequestError, match="logprobs is not supported with tools"):
            client.chat.completions.create(model="", messages=FRANCE, tools=TOOLS, logprobs=True)


@pytest.mark.usefixtures("running")
def test_a_template_with_no_tools_is_given_a_prompt(server):
    with sdk(server) as client:
        check_named_calls(client, max_tokens=200)
        check_responses(client)
        answer = client.chat.completions.create(model="", messages=FRANCE, tools=TOOLS, tool_choice="required")
        assert json.loads(answer.choices[0].message.tool_calls[0].function.arguments) == {"city": "Paris"}


def test_another_wordgate_as_the_engine(reciter):
    with gunicorn("none", generate_model=reciter) as first:
        first.wait_for()
        with App(translate_model="none", generate_model=f"{first.url}/v1") as app:
            http = httpx2.Client(transport=httpx2.WSGITransport(app.client.application))
            with openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="none", http_client=http) as client:
                check_named_calls(client, max_tokens=200)
                check_responses(client)
                check_log_probabilities(client)


def test_vllm_gets_its_own_names():
    body = remote_request("a", Options(min_new_tokens=2, repetition_penalty=1.1, json_schema={}), "vllm", 99)
    assert (body["min_tokens"], body["repetition_penalty"], body["max_tokens"]) == (2, 1.1, 99)
    assert body["stream_options"]["continuous_usage_stats"]
    assert body["response_format"]["json_schema"]["schema"] == {}


@pytest.mark.parametrize(
    "url", ["http://me:secret@localhost/v1", "http://localhost:port", "https://", "http://a/?secret"]
)
def test_a_bad_url_stops_the_start_and_is_not_shown(url):
    with pytest.raises(SettingsError, match="WORDGATE_GENERATE_MODEL") as caught:
        Settings.from_environment({"WORDGATE_GENERATE_MODEL": url})
    assert "secret" not in str(caught.value)
