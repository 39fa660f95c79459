"""What is sent to a remote engine and what comes of its chunks, in the shapes that vLLM and others give them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from client import read_events
from tests.support.helpers import App, user
from wordgate.core.errors import UnavailableError
from wordgate.generation.request import Chat, Options, TokenLogprob, Tool, Tools

WEATHER, CLOCK = Tool("weather", "Tells it.", {"type": "object"}, strict=True), Tool("clock", None, {})
BOTH, HELLO = Tools([WEATHER, CLOCK]), Chat(user("Hello"))
PARIS, ROME = '{"city": "Paris"}', '{"city": "Rome"}'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        models = {"data": [{"id": "theirs", "owned_by": self.server.owner}]}
        self.send(
            json.dumps({"chat_template_caps": {"supports_tool_calls": False}} if self.path == "/props" else models)
        )

    def do_POST(self):
        self.server.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in self.server.chunks))

    def send(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Engine(ThreadingHTTPServer):
    owner = "vllm"

    def says(self, *chunks, reason="stop"):
        self.chunks = [*chunks, {"choices": [{"delta": {}, "finish_reason": reason}]}]

    def ask(self, prompt=HELLO, **options):
        service = self.app.runtime.generation
        generation = service.prepare(prompt, Options(**options), "")
        with service.running([generation], "") as (deltas,):
            self.deltas = list(deltas)
        return generation.answer

    def poses_as(self, owner):
        self.owner = owner
        self.app.runtime.generation.model.probe()


@pytest.fixture(scope="module")
def listening():
    with Engine(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with App(translate_model="none", generate_model=f"http://127.0.0.1:{server.server_port}/v1") as server.app:
            yield server
        server.shutdown()


@pytest.fixture
def engine(listening):
    listening.poses_as("vllm")
    listening.says(delta(content="Hi"))
    return listening


def delta(logprobs=None, **fields):
    return {"choices": [{"delta": fields, "logprobs": logprobs}]}


def part(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def calling(*parts):
    return [delta(tool_calls=[each]) for each in parts]


def calls_of(answer):
    return [(call.name, call.arguments) for call in answer.tool_calls]


def codes(answer):
    return [notice.code for notice in answer.warnings]


TWO_CALLS = {
    "in turn": [part(0, "a", "weather"), part(0, arguments=PARIS), part(1, "b", "clock", ""), part(1, arguments=ROME)],
    "interleaved": [
        part(0, "a", "weather", PARIS[:5]),
        part(1, "b", "clock", ROME[:5]),
        part(0, arguments=PARIS[5:]),
        part(1, arguments=ROME[5:]),
    ],
    "names first": [part(0, "a", "weather"), part(1, "b", "clock"), part(1, arguments=ROME), part(0, arguments=PARIS)],
    "one index": [part(0, "a", "weather", PARIS), part(0, "b", "clock", ROME)],
    "one id": [part(0, "a", "weather", PARIS), part(1, "a", "clock", ROME)],
    "no ids": [part(0, None, "weather", PARIS), part(1, None, "clock", ROME)],
    "no indexes": [
        part(id="a", name="weather"),
        part(id="b", name="clock", arguments=ROME),
        part(None, "a", "", PARIS),
    ],
    "neither": [part(name="weather"), part(arguments=PARIS), part(name="clock", arguments=ROME)],
    "objects": [part(0, "a", "weather", json.loads(PARIS)), part(1, "b", "clock", json.loads(ROME))],
    "repeated": [part(0, "a", "weather", PARIS[:5]), part(0, "a", "weather", PARIS[5:]), part(1, "b", "clock", ROME)],
    "name in parts": [part(0, "a", "wea"), part(0, name="ther"), part(0, arguments=PARIS), part(1, "b", "clock", ROME)],
    "late space": [part(0, "a", "weather", PARIS), part(1, "b", "clock", ROME), part(0, arguments="\n")],
}


@pytest.mark.parametrize("parts", TWO_CALLS.values(), ids=TWO_CALLS)
def test_parallel_calls_come_whole_and_in_order(engine, parts):
    for chunks in (calling(*parts), [delta(tool_calls=parts)]):
        engine.says(delta(content="Wait."), *chunks, reason="tool_calls")
        answer = engine.ask(tools=BOTH)
        assert (answer.text, calls_of(answer)) == ("Wait.", [("weather", PARIS), ("clock", ROME)])
        assert (answer.finish_reason, codes(answer)) == ("tool_calls", [])
        assert len({call.id for call in answer.tool_calls if call.id}) == 2


def test_arguments_stream_and_nothing_comes_between_them(engine):
    first, *others = calling(part(0, "a", "weather", "{"), part(0, arguments="}"), part(1, "b", "weather", "{"))
    engine.says(first, delta(content="So."), *others, *calling(part(1, arguments="}"), part(2, "c", "clock")))
    answer = engine.ask(tools=BOTH)
    shown = [getattr(each, "id", None) or getattr(each, "text", each) for each in engine.deltas]
    assert (shown, answer.finish_reason) == (["a", "{", "}", "b", "{", "}", "c", "{}", "So."], "tool_calls")


def test_each_tool_choice_is_passed_on_and_held_to(engine):
    engine.ask(tools=BOTH)
    weather = {"name": "weather", "description": "Tells it.", "parameters": {"type": "object"}, "strict": True}
    assert engine.body["tools"][0] == {"type": "function", "function": weather}
    assert (engine.body["tool_choice"], engine.body["parallel_tool_calls"]) == ("auto", True)
    engine.ask(tools=Tools([WEATHER], "none"))
    assert not {"tools", "tool_choice"} & engine.body.keys()
    with pytest.raises(UnavailableError, match="did not make the call"):
        engine.ask(tools=Tools([WEATHER], "required"))

    engine.says(*calling(*TWO_CALLS["in turn"]))
    for tools in (Tools([WEATHER, CLOCK], parallel=False), Tools([WEATHER, CLOCK], "required", "weather")):
        answer = engine.ask(tools=tools)
        assert (calls_of(answer), codes(answer)) == ([("weather", PARIS)], ["calls_left_out"])
        assert engine.body["parallel_tool_calls"] is False
    assert engine.body["tool_choice"] == {"type": "function", "function": {"name": "weather"}}
    with pytest.raises(UnavailableError, match="did not make the call"):
        engine.ask(tools=Tools([WEATHER, CLOCK], "required", "clock"))


CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "Paris"}}\n</tool_call>'


@pytest.mark.parametrize(
    ("written", "text", "calls"),
    [
        (f"a < b. {CALL}\n{CALL}", "a < b. ", 2),
        (f"<think>{CALL}</think>{CALL.removesuffix('</tool_call>')}", "", 1),
        (f"{CALL} Done.", "Done.", 1),
        *((text, text, 0) for text in ("See <tool", CALL[:30], CALL.replace("weather", "other"), "<tool_call>[]")),
    ],
)
def test_where_a_template_has_no_tools_calls_are_read_from_the_text_and_nothing_is_lost(engine, written, text, calls):
    engine.poses_as("llamacpp")
    for pieces in (written, [written]):
        engine.says(*(delta(content=piece) for piece in pieces))
        answer = engine.ask(tools=BOTH)
        assert (answer.text, calls_of(answer)) == (text, [("weather", PARIS)] * calls)
    assert ("tools" in engine.body, "Tells it." in engine.body["messages"][0]["content"]) == (False, True)


def test_with_tools_a_schema_is_sent_only_once_the_model_has_made_no_call(engine):
    def said(**delta):
        return {"choices": [{"delta": delta}]}

    engine.says(said(reasoning="Hm."), said(content="Let me look."), *calling(part(0, "a", "weather", PARIS)))
    answer = engine.ask(tools=BOTH, json_schema={})
    assert (answer.reasoning, answer.text, calls_of(answer)) == ("Hm.", "", [("weather", PARIS)])
    assert ("tools" in engine.body, "response_format" in engine.body) == (True, False)
    for text in ("1", "1" * 300):
        engine.says(said(reasoning="Hm."), said(content=text))
        answer = engine.ask(tools=BOTH, json_schema={}, top_logprobs=0)
        assert (answer.reasoning, answer.text, codes(answer)) == ("Hm.", text, ["logprobs_not_given"])
        assert ("tools" in engine.body, "response_format" in engine.body) == (False, True)
    engine.says(said(reasoning="Hm."), reason="length")
    answer = engine.ask(tools=BOTH, json_schema={})
    assert (answer.reasoning, answer.finish_reason, "tools" in engine.body) == ("Hm.", "length", True)


@pytest.mark.parametrize(
    ("reason", "ending"), [("length", ("length", [])), ("stop", ("tool_calls", ["invalid_arguments"]))]
)
def test_unfinished_arguments_are_told_of(engine, reason, ending):
    engine.says(*calling(part(0, "a", "weather", PARIS[:5])), reason=reason)
    answer = engine.ask(tools=BOTH)
    assert (answer.finish_reason, codes(answer)) == ending


@pytest.mark.parametrize(
    "chunks",
    [
        calling(part(0, "a", None, PARIS)),
        calling(part(0, "a", 7, PARIS)),
        calling(*TWO_CALLS["in turn"], part(0, arguments=ROME)),
        [delta(tool_calls=["weather"])],
        [delta(content=["Hi"])],
        [delta({"tokens": ["a"], "token_logprobs": []})],
    ],
)
def test_chunks_that_make_no_sense_are_the_engine_s_failure(engine, chunks):
    engine.says(*chunks)
    with pytest.raises(UnavailableError, match="does not answer as OpenAI's API does"):
        engine.ask(tools=BOTH, top_logprobs=0)


@pytest.mark.parametrize(
    "thoughts",
    [
        [delta(reasoning="a < b")],
        [delta(reasoning_content="a <"), delta(reasoning_content=" b", reasoning=" b")],
        [delta(content=character) for character in "\n<think>a < b</think>\n\n"],
    ],
)
def test_generate_keeps_reasoning_apart_and_streams_it_only_if_asked(engine, thoughts):
    engine.says(*thoughts, delta(content="Use <think>."))
    _, answer = engine.app.stream(HELLO.messages)
    assert (answer["generated_text"], answer["reasoning"]) == ("Use <think>.", "a < b")
    body = {"messages": HELLO.messages, "stream": True, "stream_reasoning": True}
    *events, text, done = read_events(engine.app.client.post("/generate", json=body).data.splitlines())
    assert ({name for name, _ in events}, "".join(data["text"] for _, data in events)) == ({"reasoning"}, "a < b")
    assert (text, done) == (("delta", {"text": "Use <think>."}), ("done", answer))


def test_what_only_looks_like_reasoning_is_text(engine):
    for prompt, text in ((HELLO, " <th"), (HELLO, "<thing>"), ("a prompt", "<think>a</think>")):
        engine.says(*({"choices": [{"text": character}]} for character in text))
        assert engine.ask(prompt).text == text


@pytest.mark.parametrize(
    ("owner", "effort", "field", "variables"),
    [
        ("vllm", "none", None, {"enable_thinking": False}),
        ("vllm", "low", "low", {"enable_thinking": True}),
        ("llamacpp", "low", None, {"enable_thinking": True, "reasoning_effort": "low"}),
        ("other", "none", "none", None),
    ],
)
def test_reasoning_effort_is_said_in_the_engine_s_way_and_warned_of_if_it_shows_no_effect(
    engine, owner, effort, field, variables
):
    engine.poses_as(owner)
    for reasoning in ("", "Hm."):
        engine.says(delta(reasoning=reasoning), delta(content="Hi"))
        warnings = engine.app.generate(HELLO.messages, reasoning_effort=effort).get("warnings", [])
        is_ignored = bool(reasoning) == (effort == "none")
        assert [each["code"] for each in warnings] == ["reasoning_effort_not_used"] * is_ignored
    assert (engine.body.get("reasoning_effort"), engine.body.get("chat_template_kwargs")) == (field, variables)


def test_log_probabilities_in_both_forms(engine):
    assert codes(engine.ask(top_logprobs=1)) == ["logprobs_not_given"]
    assert (engine.body["logprobs"], engine.body["top_logprobs"]) == (True, 1)
    expected = TokenLogprob(b"\xec\x95", -9999.0, [TokenLogprob(b"a", -0.5, [])])
    chosen = {"token": "\ufffd", "bytes": [0xEC, 0x95], "logprob": None}
    likeliest = {"token": "a", "bytes": None, "logprob": -0.5}
    engine.says(delta({"content": [chosen | {"top_logprobs": [chosen, likeliest]}]}, content="안"))
    engine.ask(top_logprobs=1)
    assert engine.deltas == [expected, "안"]
    token = "bytes:\\xec\\x95"
    logprobs = {"tokens": [token], "token_logprobs": [-1e9], "top_logprobs": [{token: -1e9, "a": -0.5}]}
    engine.says({"choices": [{"text": "안", "logprobs": logprobs}]})
    engine.ask("a prompt", top_logprobs=1)
    assert (engine.deltas, engine.body["logprobs"]) == ([expected, "안"], 1)


def test_tokens_are_counted_once_however_many_deltas_they_give(engine, monkeypatch):
    def using(tokens):
        return {"usage": {"prompt_tokens": 40, "completion_tokens": tokens, "prompt_tokens_details": cached}}

    service, counts, cached = engine.app.runtime.generation, [], {"cached_tokens": 32}
    monkeypatch.setattr(service._throughput, "count", counts.append)
    token = {"content": [{"token": "a", "logprob": 0}]}
    engine.says(delta(token, reasoning="a", content="b") | using(1), delta(content="cde") | using(4), using(5))
    answer = engine.ask(top_logprobs=0)
    assert (answer.prompt_tokens, answer.reused_tokens, answer.completion_tokens) == (40, 32, 5)
    assert sum(counts) == service.prepare(HELLO, Options(top_logprobs=0), "").prepared.prompt_tokens + 5
