"""A list of toy translators behind real Gunicorn, whose words show which of them ran."""

import json
from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest
import requests

from client import read_events
from tests.support.helpers import App, eventually, gunicorn, scrape, user
from tests.support.preparing import prepared_translator, translator_request
from tests.support.toys import write_firefox_toy, write_opus_toy
from wordgate.models.prepare import describe

GERMAN, ENGLISH, KOREAN = "das Haus ist klein.", "the house is small.", "그 집은 이다 작은."


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A model's own folder, a folder of models, and one that is cut short."""
    root = tmp_path_factory.mktemp("toys")
    prepared_translator(write_opus_toy(root / "opus-de-en", "de", "en"))
    for source, target in (("en", "de"), ("en", "ko")):
        write_firefox_toy(root / "firefox" / f"{source}{target}", source, target)
    write_firefox_toy(root / "deko", "de", "ko")
    weights = write_opus_toy(root / "broken", "en", "fr") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    describe(translator_request(weights.parent))
    return root


@pytest.fixture(scope="module")
def server(models, reciter):
    entries = ",".join(str(models / name) for name in ("opus-de-en", "firefox", "deko", "broken"))
    with gunicorn(entries, generate_model=reciter, log_format="json") as server:
        yield server.wait_for()


@pytest.fixture(scope="module")
def pivot(models):
    return f"{models}/opus-de-en + {models}/firefox/enko"


def post(server, text, source="de", target="ko", **fields):
    body = {"src_text": text, "src_lang": source, "tgt_lang": target, **fields}
    return requests.post(f"{server.url}/translate", json=body)


@pytest.mark.each_route
def test_a_pair_goes_to_the_first_models_that_can_do_it(server, models, pivot):
    for source, target, text, translated, model in (
        ("de", "en", GERMAN, ENGLISH, f"{models}/opus-de-en"),
        ("en", "de", ENGLISH, GERMAN, f"{models}/firefox/ende"),
        ("de", "ko", GERMAN, KOREAN, pivot),
    ):
        answer = post(server, text, source, target).json()
        assert answer == {"translated": translated, "src_lang": source, "model": model, "warnings": []}


def test_a_named_model_runs_or_is_refused(server, models):
    answer = post(server, GERMAN, model="deko").json()
    assert (answer["translated"], answer["model"]) == (KOREAN, f"{models}/deko")
    for name, code in (("enko", "unsupported_pair"), ("absent", "unknown_model")):
        refusal = post(server, GERMAN, model=name)
        assert (refusal.status_code, refusal.json()["code"]) == (400, code)
        assert name in refusal.json()["error"]


@pytest.mark.parametrize(
    ("text", "fields", "translated"),
    [
        ("das Haus {name} ist %s klein 🙂", {}, "그 집은 {name} 이다 %s 작은 🙂"),
        (
            '<p>das <a href="/ist">Haus</a> ist klein</p>',
            {"format": "html"},
            '<p>그 <a href="/ist">집은</a> 이다 작은</p>',
        ),
        ("# das **Haus** ist `klein`\n", {"format": "markdown"}, "# 그 **집은** 이다 `klein`\n"),
        ("das Haus ist klein", {"glossary": {"Haus": "house"}}, "그 house 이다 작은"),
    ],
)
def test_what_must_be_kept_passes_both_models(server, text, fields, translated):
    answer = post(server, text, **fields).json()
    assert (answer["translated"], answer["warnings"]) == (translated, [])


def test_a_stream_comes_by_sentences_through_english(server, pivot):
    *deltas, (last, answer) = read_events(post(server, f"{GERMAN}\nKatze schläft", stream=True).content.splitlines())
    assert [data["text"].strip() for _, data in deltas] == [KOREAN, "고양이 잔다"]
    assert (last, answer["model"]) == ("done", pivot)


def test_a_file_names_its_models(server, pivot):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n"
    fields = {"src_lang": "de", "tgt_lang": "ko"}
    response = requests.post(f"{server.url}/translate/file", fields, files={"file": ("a.srt", cue.format(GERMAN))})
    assert (response.content.decode(), response.headers["X-Model"]) == (cue.format(KOREAN), pivot)


def test_other_tools_routes_name_their_models_in_a_header(server, pivot):
    for path, body in (
        ("translate", {"q": GERMAN, "source": "de", "target": "ko"}),
        ("v2/translate", {"text": [GERMAN], "source_lang": "DE", "target_lang": "KO"}),
    ):
        assert requests.post(f"{server.url}/{path}", json=body).headers.get("X-Model") == pivot


def test_each_string_of_a_list_has_its_own_route(server, models):
    texts = ["Der Hund sieht heute eine Katze und schläft", "The dog sees a cat today and now sleeps"]
    answer = post(server, texts, "auto").json()
    assert answer["translated"] == [
        "Der 개가 본다 heute eine 고양이 그리고 잔다",
        "The 개가 본다 a 고양이 today 그리고 now 잔다",
    ]
    assert answer["model"] == f"{models}/opus-de-en + {models}/firefox/enko"


def test_the_cache_tells_models_with_the_same_token_ids_apart(server):
    hits = scrape(server.port)["wordgate_cache_hits_total translate"]
    for _ in range(2):
        assert [post(server, "red cat", "en", to).json()["translated"] for to in ("de", "ko")] == [
            "rot Katze",
            "빨간 고양이",
        ]
    assert scrape(server.port)["wordgate_cache_hits_total translate"] == hits + 2


def test_a_chat_uses_one_model_in_and_another_out(server):
    body = {"messages": user("Was ist die Hauptstadt von Frankreich?"), "lang": "de"}
    answer = requests.post(f"{server.url}/generate", json=body).json()
    assert answer["generated_text"] == "The Hauptstadt von France ist Paris."


def test_a_model_that_fails_to_load_fails_its_own_pairs_only(server, models):
    for source in ("en", "de"):
        refusal = post(server, "house", source, "fr")
        assert (refusal.status_code, refusal.json()["code"]) == (503, "model_failed")
        assert f"{models}/broken" in refusal.json()["error"]
    assert post(server, GERMAN).json()["translated"] == KOREAN
    assert requests.get(f"{server.url}/health/ready").status_code == 200
    states = {each["model"]: each["state"] for each in requests.get(f"{server.url}/translators").json()["translators"]}
    assert (states[f"{models}/broken"], states[f"{models}/firefox/enko"]) == ("failed", "ready")


def test_the_lists_have_every_pair_that_can_be_served(server, models, pivot):
    post(server, "house", "en", "fr")
    listed = {
        each["code"]: set(each["targets"]) - {each["code"]} for each in requests.get(f"{server.url}/languages").json()
    }
    assert listed == {"de": {"en", "ko"}, "en": {"de", "ko"}, "ko": set()}
    routes = requests.get(f"{server.url}/translators", {"src_lang": "de", "tgt_lang": "ko"}).json()["routes"]
    assert routes == [pivot, f"{models}/deko"]
    client = deepl.Translator("any", server_url=server.url)
    assert {each.code for each in client.get_source_languages()} == {"DE", "EN"}
    assert "KO" in {each.code for each in client.get_target_languages()}
    assert client.translate_text(GERMAN, source_lang="DE", target_lang="KO").text == KOREAN


def test_the_log_and_the_metrics_say_which_ran(server, models, pivot):
    names = [f"wordgate_translator_sentences_total {name}" for name in pivot.split(" + ")]
    post(server, GERMAN)
    before = scrape(server.port)
    request_id = post(server, "grün Hund").headers["X-Request-ID"]
    after = scrape(server.port)
    assert [after[name] - before[name] for name in names] == [1, 1]
    line = eventually(lambda: next((line for line in server.log.splitlines() if request_id in line), None))
    assert json.loads(line)["model"] == pivot


def test_models_take_turns_in_a_budget_that_holds_one(models):
    with gunicorn(models / "firefox", translate_memory_mb=1, cache_mb=0) as server:
        server.wait_for()
        targets = ["de", "ko", "de", "ko", "ko", "de"]
        with ThreadPoolExecutor(3) as callers:
            answers = callers.map(lambda target: post(server, ENGLISH, "en", target).json()["translated"], targets)
            assert list(answers) == [GERMAN if target == "de" else KOREAN for target in targets]
        post(server, ENGLISH, "en", "ko")
        eventually(lambda: scrape(server.port)[f"wordgate_translator_bytes {models}/firefox/ende"] == 0)
        assert post(server, ENGLISH, "en", "de").json()["translated"] == GERMAN


def test_a_pair_falls_to_the_next_route_with_a_warning(models, echo_model):
    with App(translate_model=f"{models}/firefox/ende,{models}/broken,{echo_model}") as app:
        answer = app.post(ENGLISH, "en", "fr").json
    assert (answer["translated"], answer["model"]) == (ENGLISH, str(echo_model))
    assert [warning["code"] for warning in answer["warnings"]] == ["model_unavailable", "wrong_language"]  # a copy
