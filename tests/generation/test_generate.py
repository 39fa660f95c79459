"""POST /generate, on a model with a known answer, a random one and real ones."""

import itertools
import json
import logging
import shutil

import gevent
import jsonschema
import pytest
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from client import read_events
from tests.support.helpers import App, asking, eventually, user
from wordgate.api.protocols.native.generate import GenerateRequest
from wordgate.core.errors import BadInputError
from wordgate.engine.causal.sampler import Sampler
from wordgate.generation.detokenizer import Detokenizer
from wordgate.generation.request import Options

FRANCE = user("Name the capital of France.")
LLAMA2_PROMPT = "<s>[INST]<<SYS>>\n당신은 친절한 도우미입니다.\n<</SYS>>\n\n서울에 대해 알려 주세요. [/INST]"
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 0, "maximum": 99},
    },
    "required": ["name", "age"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module", params=["batched", "pipeline"])
def llama2(request, tiny_llama2):
    with App(
        translate_model="none", generate_model=str(tiny_llama2), generate_engine=request.param, precision="fp32"
    ) as app:
        yield app


def test_the_response(reciting, reciter):
    assert reciting.generate(FRANCE) == {
        "generated_text": "The capital of France is Paris.",
        "finish_reason": "stop",
        "usage": {"prompt_tokens": 36, "completion_tokens": 8},
        "model": str(reciter),
    }


def test_in_fp32_a_real_models_greedy_answer_is_transformers(smollm):
    theirs = transformers.AutoModelForCausalLM.from_pretrained(smollm, dtype="float32")
    tokenizer, chat = transformers.AutoTokenizer.from_pretrained(smollm), user("Why is the sky blue?")
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    expected = tokenizer.decode(theirs.generate(**inputs, max_new_tokens=24)[0, inputs["input_ids"].shape[1] :])
    with App(translate_model="none", generate_model=str(smollm), precision="fp32") as app:
        assert app.generate(chat, max_new_tokens=24)["generated_text"] == expected


def test_another_architecture_is_served_by_the_pipeline(distilgpt2, caplog):
    theirs = transformers.pipeline("text-generation", str(distilgpt2), device="cpu")
    expected = theirs("The weather today is", do_sample=False, max_new_tokens=12)[0]["generated_text"]
    with App(translate_model="none", generate_model=str(distilgpt2)) as app:
        pieces, answer = app.stream("The weather today is", max_new_tokens=12, return_full_text=True)
        assert (answer["generated_text"], len(pieces)) == (expected, 13)
        assert "no chat template" in app.client.post("/generate", json={"messages": FRANCE}).json["error"]
    assert all(cost in caplog.text for cost in ("one request at a time", "0.3 GB of weights in fp32, 4 times"))


def test_a_raw_llama_2_request(llama2, tiny_llama2):
    options = {"do_sample": True, "top_k": 10, "num_return_sequences": 1, "max_length": 1024, "return_full_text": True}
    answer = llama2.generate(LLAMA2_PROMPT, eos_token_id=0, seed=3, **options)
    tokens = transformers.AutoTokenizer.from_pretrained(tiny_llama2).encode(LLAMA2_PROMPT, add_special_tokens=False)
    assert answer["usage"] == {"prompt_tokens": len(tokens), "completion_tokens": 1024 - len(tokens)}
    assert (answer["generated_text"][: len(LLAMA2_PROMPT)], answer["finish_reason"]) == (LLAMA2_PROMPT, "length")


def test_defaults_are_the_checkpoints_and_options_are_per_request(llama2, smol):
    def text(app=llama2, **options):
        return app.generate("The shop", max_new_tokens=12, **options)["generated_text"]

    assert text(seed=1) == text(seed=1, temperature=0.6, top_p=0.9, top_k=50) != text(seed=2)
    assert text(do_sample=False) == text(temperature=0) == text(temperature=0.0001) == text(top_k=1)
    together = [gevent.spawn(text, seed=seed) for seed in range(4)]
    assert [call.get() for call in together] == [text(seed=seed) for seed in range(4)]
    assert text(smol, seed=1) == text(smol, seed=2) != text(smol, seed=1, temperature=2)


def test_the_default_length_is_256_or_what_the_context_leaves(llama2):
    assert llama2.generate("a", eos_token_id=0, seed=0)["usage"]["completion_tokens"] == 256
    assert sum(llama2.generate("\n" * 1090, eos_token_id=0, seed=0)["usage"].values()) == 1100


def test_of_two_limits_the_tighter_holds(llama2):
    assert sum(llama2.generate("a", max_length=9, max_new_tokens=9000, eos_token_id=0, seed=0)["usage"].values()) == 9


def test_a_folder_saved_by_a_windows_editor_gives_the_same_answer(llama2, tiny_llama2, tmp_path):
    folder = shutil.copytree(tiny_llama2, tmp_path / "model")
    for name, encoding in (("config", "utf-8-sig"), ("generation_config", "utf-16"), ("tokenizer_config", "utf-8-sig")):
        path = folder / f"{name}.json"
        path.write_text(path.read_text(), encoding, newline="\r\n")
    with App(**vars(llama2.runtime.settings) | {"generate_model": str(folder)}) as app:
        texts = [each.generate(FRANCE, max_new_tokens=9, seed=1)["generated_text"] for each in (app, llama2)]
    assert texts[0] == texts[1]


def test_a_schema_holds_even_a_random_model(llama2):
    for seed in range(5):
        answer = llama2.generate("a", json_schema=PERSON | {"x-guidance": {"whitespace_pattern": " +"}}, seed=seed)
        jsonschema.validate(json.loads(answer["generated_text"]), PERSON)
        assert answer["generated_text"].lstrip().startswith('{"name":')


def test_either_engine_makes_a_forced_call_with_log_probabilities(llama2):
    parameters = {"type": "object", "properties": {"n": {"enum": [1, 2]}}, "required": ["n"]}
    tools = [{"type": "function", "function": {"name": "f", "parameters": parameters}}]
    body = {"messages": user("a"), "tools": tools, "tool_choice": "required", "parallel_tool_calls": False}
    (choice,) = llama2.client.post("/v1/chat/completions", json={**body, "logprobs": True}).json["choices"]
    (call,) = choice["message"]["tool_calls"]
    assert choice["finish_reason"] == "tool_calls"
    jsonschema.validate(json.loads(call["function"]["arguments"]), parameters)
    written = b"".join(bytes(token["bytes"]) for token in choice["logprobs"]["content"])
    assert call["function"]["arguments"] in written.decode()


def test_a_schema_on_a_real_model(smol):
    _, answer = smol.stream(user("Anna is 31. Describe her."), json_schema=PERSON)
    jsonschema.validate(json.loads(answer["generated_text"]), PERSON)
    assert answer["finish_reason"] == "stop"


def test_a_schema_is_answered_after_the_cache_folder_is_removed(tiny_llama2, tiny_m2m100, tmp_path):
    models = {"translate_model": str(tiny_m2m100), "generate_model": str(tiny_llama2)}
    with App(cache_dir=tmp_path / "cache", kernels="portable", **models) as app:
        shutil.rmtree(tmp_path / "cache")
        assert json.loads(app.generate(FRANCE, json_schema={"const": "a"})["generated_text"]) == "a"
        assert app.post("The shop is open.", source="auto").status_code == 200


def test_korean_and_emoji_stream_as_whole_characters(reciting):
    pieces, _ = reciting.stream(FRANCE, json_schema={"const": "안녕하세요 🫠"})
    assert ("".join(pieces), len(pieces) > 3) == ('"안녕하세요 🫠"', True)
    for count in range(1, 6):
        assert '"안녕하세요'.startswith(
            reciting.generate(FRANCE, json_schema={"const": "안녕하세요"}, max_new_tokens=count)["generated_text"]
        )


@pytest.mark.parametrize(
    ("stop", "limit", "text", "reason"),
    [
        ("tal of Fr", 99, "The capi", "stop"),
        (["Paris", " is"], 99, "The capital of France", "stop"),
        ("The", 99, "", "stop"),
        (["France was", ".."], 99, "The capital of France is Paris.", "stop"),
        ("of Spain", 3, "The capital of", "length"),
    ],
)
def test_stop_strings(reciting, stop, limit, text, reason):
    _, answer = reciting.stream(FRANCE, stop=stop, max_new_tokens=limit)
    assert (answer["generated_text"], answer["finish_reason"]) == (text, reason)
    assert answer == reciting.generate(FRANCE, stop=stop, max_new_tokens=limit)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "code", "names"),
    [
        ({}, "missing_field", "prompt or messages"),
        (asking(""), "invalid_field", "empty"),
        (asking("a", messages=FRANCE), "invalid_field", "not both"),
        (asking([]), "invalid_field", "messages must"),
        (asking(["Hello"]), "invalid_field", "messages must"),
        (asking([{"role": "robot", "content": "a"}]), "invalid_field", "messages[0].role"),
        (asking([*FRANCE, {"role": "user"}]), "missing_field", "messages[1].content"),
        (asking([{**FRANCE[0], "nmae": "a"}]), "unknown_field", "messages[0].nmae'. Did you mean name"),
        (asking(FRANCE, return_full_text=True), "invalid_field", "return_full_text"),
        (asking("a", top_k=0.01), "invalid_field", "top_k"),
        (asking("a", temperature=float("nan")), "invalid_field", "temperature"),
        (asking("a", top_p=1.5), "invalid_field", "top_p"),
        (asking("a", repetition_penalty=0), "invalid_field", "repetition_penalty"),
        (asking("a", stop=[""]), "invalid_field", "stop"),
        (asking("a", eos_token_id=[2, 49152]), "invalid_field", "eos_token_id has the token 49152"),
        (asking("a", eos_token_id=-1), "invalid_field", "eos_token_id"),
        (asking("a", num_return_sequences=2), "invalid_field", "num_return_sequences"),
        (asking("a", num_beams=2), "unknown_field", "num_beams"),
        (asking("a", min_new_tokens=9, max_new_tokens=8), "invalid_field", "min_new_tokens"),
        (asking("a b c", max_length=3), "invalid_field", "3 tokens, which max_length (3)"),
        (asking(" a" * 9000), "context_length_exceeded", "9000 tokens, but the context holds 8192"),
        (asking(" a" * 900_000), "context_length_exceeded", "about 900000 tokens, but the context holds 8192"),
        (asking("a", max_new_tokens=8192), "context_length_exceeded", "8192 more"),
        (asking("a", json_schema={"type": "colour"}), "invalid_schema", "colour"),
        (asking("a", json_schema={"type": "array", "uniqueItems": True}), "invalid_schema", "uniqueItems"),
        (asking("a", json_schema={"$ref": "other.json"}), "invalid_schema", "other.json"),
        (asking("a", json_schema={"type": "integer", "minimum": 2, "maximum": 1}), "invalid_schema", "minimum"),
        (asking("a", json_schema={}, lang="de"), "invalid_field", "lang"),
        (asking("a", json_schema={}, eos_token_id=0), "invalid_field", "eos_token_id"),
        (asking("a", json_schema={"enum": [2**53 + 1]}), "invalid_schema", "rounded"),
        (asking("a", lang="de"), "unsupported_pair", "WORDGATE_TRANSLATE_MODEL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_name_before_it_is_queued(reciting, body, code, names, stream):
    response = reciting.client.post("/generate", json={**body, "stream": stream})
    assert (response.status_code, response.json["code"]) == (400, code)
    assert names in response.json["error"]


SCALARS = st.sampled_from([None, True, -1, 0, 1, 3, 10**30, 1e-300, 0.5, 1e308, "", "a", "\0", "en", "user", "object"])
KEYS = st.sampled_from(["role", "content", "type", "enum", "$ref", "items", "pattern", "x-guidance"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(fields=st.dictionaries(st.sampled_from(list(GenerateRequest.model_fields)), VALUES, max_size=2))
def test_no_body_causes_a_500(llama2, fields):
    with llama2.client.post(
        "/generate", json={"prompt": "a", "max_length": 6, "max_new_tokens": 3, **fields}
    ) as response:
        assert response.status_code in (200, 400)
        assert "internal_error" not in response.text


def test_a_failure_ends_a_stream_with_an_error_event_and_the_next_request_works(llama2, monkeypatch):
    with monkeypatch.context() as patch:
        tokens = iter([300])
        patch.setattr(Sampler, "choose", lambda *_: next(tokens, 0) or 1 / 0)
        with llama2.client.post("/generate", json=asking("a", stream=True)) as response:
            _, (name, error) = read_events(response.data.splitlines())
        assert (name, error["code"]) == ("error", "internal_error")
        assert llama2.client.post("/generate", json=asking("a", stream=True)).status_code == 500
    assert llama2.generate("a", max_new_tokens=1)["usage"]["completion_tokens"] == 1


def test_a_stream_that_is_abandoned_stops_and_is_logged_without_its_text(llama2, caplog):
    body = asking("secret", stream=True, min_new_tokens=1000, max_new_tokens=1000)
    with caplog.at_level(logging.INFO), llama2.client.post("/generate", json=body) as response:
        next(response.response)
    llama2.generate("a", max_new_tokens=3)
    assert not llama2.runtime.generation.model.compute.call(lambda: llama2.runtime.generation.model.engine.busy).get()
    assert ("code=caller_left" in caplog.text, "secret" in caplog.text) == (True, False)


def counted():
    labels = [{"model": "generate", "direction": direction} for direction in ("in", "out")]
    return [REGISTRY.get_sample_value("wordgate_tokens_total", each) or 0 for each in labels]


def counted_since(before):
    return [now - then for now, then in zip(counted(), before, strict=True)]


def wait_until_idle(app):
    model = app.runtime.generation.model
    eventually(lambda: not model.compute.call(lambda: model.engine.busy).get())


def test_tokens_are_counted_as_they_are_written_and_add_up_to_the_usage(llama2):
    before = counted()
    usage = llama2.generate("The shop", max_new_tokens=9, stop="e", seed=1)["usage"]
    wait_until_idle(llama2)
    assert counted_since(before) == [usage["prompt_tokens"], usage["completion_tokens"]]

    before, body = counted(), asking("The shop", stream=True, min_new_tokens=1000, max_new_tokens=1000)
    with llama2.client.post("/generate", json=body) as response:
        for _ in range(3):
            next(response.response)
        read, written = counted_since(before)
    assert (read, written >= 3) == (usage["prompt_tokens"], True)
    wait_until_idle(llama2)
    assert counted_since(before)[0] == read


@pytest.mark.parametrize("engine", ["batched", "pipeline"])
def test_each_of_a_list_stops_at_its_stop_string_before_it_is_read(reciter, engine):
    with App(translate_model="none", generate_model=str(reciter), generate_engine=engine) as app:
        service, before = app.runtime.generation, counted()
        options = Options(max_new_tokens=200, stop=["se was", " and and"])
        generations = [service.prepare(prompt, options, "") for prompt in ("Hello!", "Once upon")]
        with service.running(generations, "") as texts:
            wait_until_idle(app)
            assert counted_since(before)[1] == 3 + 4
            assert ["".join(text) for text in texts] == [" My hou", " a time"]
        assert [each.answer.completion_tokens for each in generations] == [3, 4]


def test_each_choice_is_its_own_on_either_engine(llama2):
    asked = {"prompt": "a b c " * 9, "n": 3, "seed": 1, "max_tokens": 8, "min_new_tokens": 8}
    whole = llama2.client.post("/v1/completions", json=asked).json
    texts = [""] * 3
    with llama2.client.post("/v1/completions", json=asked | {"stream": True}) as response:
        for line in response.text.split("\n\n")[:-2]:
            (choice,) = json.loads(line.removeprefix("data: "))["choices"]
            texts[choice["index"]] += choice["text"]
    assert texts == [choice["text"] for choice in whole["choices"]]
    assert (len(set(texts)), whole["usage"]["completion_tokens"]) == (3, 24)


def test_a_caller_who_leaves_or_a_choice_that_fails_ends_every_choice(llama2, monkeypatch):
    asked = {"prompt": "a", "n": 3, "max_tokens": 1000, "min_new_tokens": 1000}
    before = counted()
    with llama2.client.post("/v1/completions", json=asked | {"stream": True}, buffered=False) as response:
        next(iter(response.response))
    wait_until_idle(llama2)
    add, calls = Detokenizer.add, itertools.count()
    monkeypatch.setattr(Detokenizer, "add", lambda *args: add(*args) if next(calls) != 5 else 1 / 0)
    assert llama2.client.post("/v1/completions", json=asked).status_code >= 500
    wait_until_idle(llama2)
    assert counted_since(before)[1] < 1000


@pytest.mark.parametrize(("kind", "method"), [(Sampler, "choose"), (Detokenizer, "add")])
def test_an_error_on_the_compute_thread_keeps_its_field(llama2, monkeypatch, kind, method):
    def fail(*_):
        raise BadInputError("No way on.", "invalid_schema", "json_schema")

    monkeypatch.setattr(kind, method, fail)
    for stream in (False, True):
        response = llama2.client.post("/v1/completions", json={"prompt": "a", "min_new_tokens": 2, "stream": stream})
        error = response.json["error"]
        assert (response.status_code, error["code"], error["param"]) == (400, "invalid_schema", "json_schema")


def test_an_earlier_turn_is_reused(reciting, caplog):
    chat = user("Name one colour that is not red, in as few words as you can.")
    first = reciting.generate(chat, max_new_tokens=20)
    with caplog.at_level(logging.INFO):
        reciting.generate([*chat, {"role": "assistant", "content": first["generated_text"]}, *FRANCE], max_new_tokens=1)
    assert f"reused={(sum(first['usage'].values()) - 1) // 16 * 16} " in caplog.text


def test_a_model_that_is_turned_off_says_so(reciting, tiny):
    for response, setting in (
        (reciting.post("a"), "TRANSLATE"),
        (tiny.client.post("/generate", json=asking("a")), "GENERATE"),
    ):
        assert (response.status_code, f"WORDGATE_{setting}_MODEL is none" in response.json["error"]) == (404, True)
