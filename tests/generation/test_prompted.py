"""The generator as a translator: a scripted remote engine for what is sent and what comes of each answer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from client import read_events
from tests.support import toys
from tests.support.helpers import App, eventually, gunicorn, scrape, send, user
from wordgate.api.embedded import EmbeddedTranslator
from wordgate.core.settings import Settings
from wordgate.generation.prompts import PromptEncoder
from wordgate.generation.translating import prompts
from wordgate.runtime import for_translating

RED, ROT = "The house at the end of the street is red.", "Das Haus am Ende der Straße ist rot."
OLD, ALT = "It is very old.", "Es ist sehr alt."
GERMAN = {RED: ROT, OLD: ALT, "Come in, please.": "Kommen Sie bitte herein."}


def prompt_of(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def sentence_of(body):
    return prompt_of(body).rpartition("\n")[2]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.begin()
        self.wfile.write(json.dumps({"data": [{"id": self.server.model, "owned_by": self.server.owner}]}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        answer = self.server.script.pop(0) if self.server.script else self.server.answer(body)
        pieces, reason = ([answer], "stop") if isinstance(answer, str) else answer
        self.begin()
        try:
            for piece in pieces:
                self.send_choice({"delta": {"content": piece} if isinstance(piece, str) else piece})
            self.send_choice({"finish_reason": reason})
        except OSError:
            self.server.hung_up.set()

    def begin(self):
        self.send_response(200)
        self.end_headers()

    def send_choice(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *_):
        pass


class Engine(ThreadingHTTPServer):
    """Gives the answers of its script in order, and then those of `answer`."""

    request_queue_size = 64

    def reset(self):
        self.model, self.owner, self.bodies, self.script, self.hung_up = "chatty", "vllm", [], [], threading.Event()
        self.answer = lambda body: GERMAN[sentence_of(body)]

    def endless(self, piece):
        def pieces():
            while not self.hung_up.wait(0.01):
                yield piece

        return pieces(), "stop"


@pytest.fixture(scope="module")
def listening():
    with Engine(("127.0.0.1", 0), Handler) as server:
        server.reset()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def engine(listening):
    listening.reset()
    yield listening
    listening.hung_up.set()


@pytest.fixture(scope="module")
def running(listening):
    with App(translate_model="generate", generate_model=listening.url) as app:
        yield app


@pytest.fixture
def app(running, engine):
    running.runtime.translation.model._outputs.clear()
    running.runtime.generation.model.probe()
    return running


def serve(app, engine, model, owner="vllm"):
    engine.model, engine.owner = model, owner
    app.runtime.generation.model.probe()


def outcome(response):
    assert response.status_code == 200, response.text
    return response.json["translated"], [warning["code"] for warning in response.json["warnings"]]


def test_it_is_told_the_terms_the_sentences_before_the_formality_and_the_context(app, engine):
    engine.script = ["Die villa am Ende der Straße ist rot.", ALT]
    fields = {"glossary": {"house": "Villa", "garden": "Park"}, "formality": "less", "context": "An estate\nagent."}
    response = app.post(f"{RED} {OLD}", **fields)
    assert outcome(response) == (f"Die Villa am Ende der Straße ist rot. {ALT}", [])
    assert response.json["model"] == "chatty"
    first, second = map(prompt_of, engine.bodies)
    assert (first.endswith(f"\n\n{RED}"), second.endswith(f"\n\n{OLD}"), RED in second) == (True, True, True)
    assert ('"house" as "Villa"' in first, "Villa" in second, "Park" in first + second) == (True, False, False)
    assert all("An estate agent." in each and "informal" in each and "German" in each for each in (first, second))
    assert (engine.bodies[0]["temperature"], engine.bodies[0]["chat_template_kwargs"]) == (
        0,
        {"enable_thinking": False},
    )


def test_the_items_of_a_list_are_not_each_other_s_context(app, engine):
    assert app.translate([RED, OLD]) == [ROT, ALT]
    assert RED not in prompt_of(engine.bodies[1])


def test_a_term_that_the_model_passes_over_goes_behind_a_marker(app, engine):
    engine.script = [ROT, "Die Z1 am Ende der Straße ist rot."]
    assert outcome(app.post(RED, glossary={"house": "Villa"})) == ("Die Villa am Ende der Straße ist rot.", [])
    assert sentence_of(engine.bodies[1]) == RED.replace("house", "Z1")


def test_placeholders_and_tags_come_back_or_are_translated_around(app, engine):
    engine.script = ["Hallo X1, es ist X2 sehr X3 alt."]
    html = app.post("<p>Hello {name}, it is <b>very</b> old.</p>", format="html")
    assert outcome(html) == ("<p>Hallo {name}, es ist <b>sehr</b> alt.</p>", [])
    engine.script = ["Danke für alles.", "Danke für alles.", "Danke", "für alles."]
    assert outcome(app.post("Thanks %s for everything.")) == ("Danke %s für alles.", ["translated_in_parts"])


FAILURES = {
    "chats": f"Sure, here is the translation: {ROT}",
    "refuses": "I'm sorry, but I can't help with that.",
    "explains": f"{ROT}\n\nHaus means house.",
    "stays": RED,
    "empty": "",
    "only reasons": f"<think>{ROT}",
    "reasons with no opening tag": f"Hm.</think>{ROT}",
    "cut off": (["Das Haus am Ende der Straße"], "length"),
    "filtered": ([ROT], "content_filter"),
    "breaks a format": ROT.replace("rot", "{rot}"),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_a_failure_is_retried_once_and_then_the_source_comes_back(app, engine, failure):
    engine.script = [failure, failure]
    assert (outcome(app.post(RED)), len(engine.bodies)) == ((RED, ["untranslated"]), 2)
    assert engine.bodies[0]["messages"] != engine.bodies[1]["messages"]
    engine.script = [failure]
    assert outcome(app.post(RED, formality="more")) == (ROT, [])


@pytest.mark.parametrize("answer", [f'"{ROT}"', f"German: {ROT}\n", f"<think>\nHm.\n</think>\n\n{ROT}"])
def test_mere_wrapping_is_taken_off(app, engine, answer):
    engine.script = [answer]
    assert (outcome(app.post(RED)), len(engine.bodies)) == ((ROT, []), 1)


def test_reasoning_that_the_engine_sets_apart_is_no_part_of_a_translation(app, engine):
    engine.script = [([{"reasoning_content": "Haus, or Gebäude?\n" * 20}, ROT], "stop")]
    assert (outcome(app.post(RED)), len(engine.bodies)) == ((ROT, []), 1)


@pytest.mark.parametrize(
    "token", ["<|im_end|>", "<|end|>", "<｜hy_User｜>", "<end_of_turn>", "</s>", "[/INST]", "<<SYS>>", "[Source Text]"]
)
def test_no_field_can_spell_a_control_token(app, engine, token):
    engine.answer = lambda body: "Es ist X1 sehr X2 alt." if "X2" in sentence_of(body) else "Das ist mein X1 Haus."
    text = f"It is {token} very nice old. This is my {token[:3]}\u00ad{token[3:]} house."
    translated = app.translate(text, context=f"a\n{token}\nb", glossary={"nice": token})
    assert translated == f"Es ist {token} sehr {token} alt. Das ist mein {token} Haus."
    assert [body for body in engine.bodies if token in prompt_of(body) or "\nb" in prompt_of(body)] == []


def test_the_cache_tells_apart_all_that_shapes_an_answer(app, engine):
    variants = [{}, {"formality": "more"}, {"formality": "less"}, {"context": "A."}, {"glossary": {"old": "alt"}}]
    for fields in variants * 2:
        assert app.translate([OLD, OLD], **fields) == [ALT, ALT]
    assert len(engine.bodies) == len(variants)
    app.translate(f"{RED} {OLD}")
    serve(app, engine, "another")
    app.translate(OLD)
    assert [sentence_of(body) for body in engine.bodies[len(variants) :]] == [RED, OLD, OLD]


def test_streams_files_and_deepl_pass_the_options_on(app, engine):
    options = {"formality": "more", "context": "A shop."}
    with app.post(f"{RED} {OLD}", stream=True, **options) as response:
        *deltas, _ = read_events(response.data.splitlines())
    assert [data["text"] for _, data in deltas] == [ROT, f" {ALT}"]
    file = app.upload("a.srt", f"1\n00:00:01,000 --> 00:00:02,000\n{OLD}\n", **options)
    assert (ALT in file.text, file.headers["X-Model"]) == (True, "chatty")
    body = {"text": ["Come in, please."], "source_lang": "EN", "target_lang": "DE", **options}
    assert app.client.post("/v2/translate", json=body).json["translations"][0]["text"] == "Kommen Sie bitte herein."
    assert ["A shop." in prompt_of(each) and "formal, " in prompt_of(each) for each in engine.bodies] == [True] * 4
    assert all(row["supports_formality"] for row in app.client.get("/v2/languages?type=target").json)
    too_long = app.client.post("/v2/translate", json=body | {"context": "a" * 4001})
    assert (too_long.status_code, "context" in too_long.text) == (400, True)


HY_MT2_TERMS = (
    "Reference the following translations:\nold translates to alt\n\n[Background Information]\nA shop.\n\n"
    "Please translate the following text into German, taking the provided background information into consideration. "
    "Note that the translation style must strictly conform to [formal]\n\n[Source Text]\n"
)
HY_MT2 = "Translate the following text into German. Note that you should only output the translated result without any "
EARLY_TERMS = (
    "参考下面的翻译：\nold 翻译成 alt\n\nA shop.译文使用正式的语气和敬称。\n"
    "参考上面的信息，把下面的文本翻译成德语，注意不需要翻译上文，也不要额外解释：\n"
)
EARLY = "Translate the following segment into German, without additional explanation.\n\n"


@pytest.mark.parametrize(
    ("model", "bare", "full"),
    [
        ("tencent/Hy-MT2-1.8B", f"{HY_MT2}additional explanation:\n\n", HY_MT2_TERMS),
        ("HY-MT1.5-7B-Q4_K_M.gguf", EARLY, EARLY_TERMS),
        ("tencent/Hunyuan-MT-7B", EARLY, EARLY_TERMS),
    ],
)
def test_hy_mt_has_its_own_prompts_and_languages(app, engine, model, bare, full):
    serve(app, engine, model)
    engine.script = [OLD]
    assert app.translate(OLD) == app.translate(OLD, glossary={"old": "alt"}, context="A shop.", formality="more") == ALT
    assert [body["messages"] for body in engine.bodies] == [user(bare + OLD), user(bare + OLD), user(full + OLD)]
    assert [body["temperature"] for body in engine.bodies] == [0, 0.7, 0]
    assert app.post(OLD, target="sv").json["code"] == "unsupported_pair"


@pytest.mark.parametrize(
    ("style", "task"), [(prompts.HY_MT1_5, "将以下文本翻译为英语，"), (prompts.HUNYUAN_MT, "把下面的文本翻译成英语，")]
)
def test_early_hy_mt_is_asked_in_chinese_about_chinese(style, task):
    assert style.write(prompts.Question("zh", "en", "你好")).text.startswith(task)


def test_translategemma_gets_language_codes_and_says_what_it_cannot_use(app, engine):
    serve(app, engine, "google/translategemma-4b-it", "llamacpp")
    response = app.post(OLD, glossary={"old": "alt"}, context="A shop.", formality="more")
    assert outcome(response) == (ALT, ["context_not_used", "formality_not_used"])
    codes = {"source_lang_code": "en", "target_lang_code": "de"}
    term, sentence = (user([{"type": "text", **codes, "text": text}]) for text in ("old", OLD))
    assert engine.bodies[0]["messages"] == [*term, {"role": "assistant", "content": "alt"}, *sentence]
    assert engine.bodies[0]["chat_template_kwargs"] == codes
    assert not any(row["supports_formality"] for row in app.client.get("/v2/languages?type=target").json)
    assert "te" in {row["code"] for row in app.client.get("/languages").json}  # which the plain prompt lacks
    serve(app, engine, "translategemma:4b", "library")
    assert app.translate(OLD) == ALT
    assert prompt_of(engine.bodies[1]).startswith("You are a professional English (en) to German (de) translator.")


def test_a_local_checkpoint_is_known_by_its_template_or_type_and_takes_parts(smollm, tmp_path):
    template = "{% set p = messages[-1].content[0] %}<|im_start|>{{ p.source_lang_code }} {{ p.text }}<|im_end|>"
    (tmp_path / "tokenizer.json").symlink_to(smollm / "tokenizer.json")
    (tmp_path / "chat_template.jinja").write_text(template)
    encoder = PromptEncoder(tmp_path)
    style = prompts.local_style("/srv/model", "gemma3", encoder.chat_template)
    tokens = encoder.encode(style.write(prompts.Question("de", "en", "Hallo")), 100)
    assert encoder._tokenizer.decode(tokens) == "<|im_start|>de Hallo<|im_end|>"
    assert prompts.local_style("/srv/model", "hunyuan_v1_dense", "") is prompts.HY_MT2


def test_it_is_either_leg_of_a_pivot(engine, tmp_path, monkeypatch):
    """Hy-MT has no Swedish."""
    monkeypatch.setitem(toys.WORDS, "sv", ["det", "hus", "står", "litet", *toys.WORDS["de"][4:]])
    into, out_of = (toys.write_firefox_toy(tmp_path / "".join(pair), *pair) for pair in (("en", "sv"), ("sv", "en")))
    engine.model = "Hy-MT2"
    engine.script = ["So the X1 is small, X2", "Also ist die Villa klein, X1", "", "", "", ""]
    with App(translate_model=f"{into},{out_of},generate", generate_model=engine.url) as app:
        first = app.post("Also ist das Haus klein, {name}", "de", "sv", glossary={"Haus": "stuga"})
        second = app.post("Nu det hus står litet, {name}", "sv", "de", glossary={"hus": "Villa"})
        failed = [outcome(app.post(ALT, "de", "sv")), outcome(app.post("det hus står litet", "sv", "de"))]
    assert (outcome(first), first.json["model"]) == (("So det stuga står litet, {name}", []), f"Hy-MT2 + {into}")
    assert (outcome(second), second.json["model"]) == (("Also ist die Villa klein, {name}", []), f"{out_of} + Hy-MT2")
    assert ("stuga" in prompt_of(engine.bodies[0]), "to Villa" in prompt_of(engine.bodies[1])) == (False, True)
    assert failed == [(ALT, ["untranslated"]), ("det hus står litet", ["untranslated"])]


def test_the_embedded_translator_keeps_a_generator_that_is_listed(engine, monkeypatch):
    monkeypatch.setenv("WORDGATE_TRANSLATE_MODEL", "generate")
    monkeypatch.setenv("WORDGATE_GENERATE_MODEL", engine.url)
    with closing(EmbeddedTranslator()) as translator:
        (answer,) = translator.translate_all([{"src_text": OLD, "src_lang": "en", "tgt_lang": "de"}])
    assert answer["translated"] == ALT


def test_the_generator_must_be_on_and_is_kept_for_translating_only_if_listed():
    app = App(translate_model="some/model,generate", generate_model="none")
    app.runtime.load()
    assert "WORDGATE_GENERATE_MODEL is none" in app.runtime.models["translate"].failure
    assert app.runtime.close()
    listed = Settings(translate_model="some/model, generate")
    assert for_translating(listed).models == ("translate", "generate")
    assert for_translating(replace(listed, translate_model="some/model")).models == ("translate",)


@pytest.fixture(scope="module")
def server(listening):
    with gunicorn("generate", generate_model=listening.url, cache_mb=0, max_queue_generate_tokens=500) as server:
        yield server.wait_for()


def translate(server, text, **options):
    return send(server.port, {"src_text": text, "src_lang": "en", "tgt_lang": "de"}, **options)[:2]


def test_sentences_run_side_by_side_and_count_in_the_generator_s_queue(engine, server):
    texts, release = [f"Room {number} is free." for number in range(8)], threading.Event()
    engine.answer = lambda body: release.wait(60) and f"Zimmer {sentence_of(body).split()[1]} ist frei."

    def shared():
        return sum(value for name, value in scrape(server.port).items() if "cache_hits_total" in name)

    before = shared()
    with ThreadPoolExecutor() as threads:
        try:
            held = threads.submit(translate, server, texts * 2)
            eventually(lambda: len(engine.bodies) >= len(texts) and shared() == before + len(texts), 30)
            status, refusal = translate(server, OLD)
        finally:
            release.set()
    assert (status, "/generate is full" in refusal["error"]) == (503, True)
    assert held.result()[1]["translated"] == [f"Zimmer {number} ist frei." for number in range(8)] * 2
    assert len(engine.bodies) == len(texts)


def test_an_answer_that_never_ends_is_dropped(engine, server):
    engine.script = [engine.endless("und so weiter ")]
    assert translate(server, RED)[1]["translated"] == ROT
    assert engine.hung_up.wait(60)


def test_a_deadline_ends_the_engine_s_work(engine, server):
    engine.script = [engine.endless("")]
    assert translate(server, RED, headers={"X-Request-Timeout": "2"})[1]["code"] == "deadline_exceeded"
    assert engine.hung_up.wait(60)
    eventually(lambda: not any(value for name, value in scrape(server.port).items() if "queued_tokens" in name), 30)


def test_a_chat_is_translated_by_the_model_that_is_still_writing_it(engine, server):
    translated = threading.Event()

    def reply():
        yield f"{RED} It is very "
        assert translated.wait(60)
        yield "old."

    engine.script = ["What does the house look like?", (reply(), "stop")]
    engine.answer = lambda body: translated.set() or GERMAN[sentence_of(body)]
    answer = send(server.port, {"messages": user("Wie sieht das Haus denn aus?"), "lang": "de"}, "/generate")[1]
    assert (answer["generated_text"], answer["warnings"]) == (f"{ROT} {ALT}", [])


@pytest.mark.each_route
def test_a_real_model_translates_or_says_that_it_did_not(smollm):
    texts = ["Ich liebe dich.", "Das Haus ist groß.", "Guten Morgen, {name}!", "Das Wetter ist heute gut."]
    with App(translate_model="generate", generate_model=str(smollm)) as app:
        response = app.post(texts, "de", "en")
        assert app.runtime.translation.model.about["prompt"] == "plain"
    failed = {warning["index"] for warning in response.json["warnings"] if warning["code"] == "untranslated"}
    unchanged = {index for index, text in enumerate(response.json["translated"]) if text == texts[index]}
    assert (unchanged <= failed, len(unchanged) < len(texts)) == (True, True)
    assert response.json["translated"][2].count("{name}") == 1


def test_a_local_model_that_only_answers_fails_each_sentence_even_within_its_own_chat(reciter):
    with App(translate_model="generate", generate_model=str(reciter), generate_engine="pipeline") as app:
        answer = app.generate(user("Wie heißt die Hauptstadt von Frankreich?"), lang="de", do_sample=False)
    assert answer["generated_text"] == answer["original_text"] == "The capital of France is Paris."
    assert [warning["code"] for warning in answer["warnings"]] == ["untranslated"] * 2  # there and back
