"""A remote engine: llama.cpp's real server, on a model with a known answer."""

import json
import shutil

import pytest

from client import read_events
from loadtest.servers import Server, free_port
from loadtest.stand_ins.llama_gguf import write_gguf
from tests.support.helpers import ENDLESS, asking, eventually, gunicorn, need, scrape, send, start_request, user
from wordgate.core.errors import SettingsError
from wordgate.core.settings import Settings
from wordgate.generation.backends.remote_fields import remote_request
from wordgate.generation.request import Options

FRANCE = user("Name the capital of France.")


class Engine:
    def __init__(self, gguf):
        self.port, program = free_port(), need(shutil.which("llama-server"), "llama.cpp's llama-server")
        options = f"--host 127.0.0.1 --port {self.port} -t 1 -np 1 -c 4096 --api-key engine-key --alias smol"
        self._command = [program, "-m", str(gguf), *options.split()]

    def start(self):
        return Server(self._command, self.port, {})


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
