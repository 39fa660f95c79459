"""The web page, in Chromium, against real servers. Only faults that cannot be had on demand are staged."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import hosted
from helpers import HAUS, HOUSE, eventually, long_document, need, send

KEY = "a-key-for-the-page-tests"
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
ARABIC = "مرحبا بكم في بيتنا الجميل."
AWKWARD = """It's the "$HOME" of all the people who live there, and `pwd`, \\n 100%!
<img src=x onerror=alert(1)>\n\t@end '\\'' é"""
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def locked_server(tiny_m2m100, tmp_path_factory):
    """Needs a key, has 100 languages and no generator, and hosts a sound model and a broken one.

    Its translations are noise, but it copies what is in another script or in the target language already.
    """
    repository = tmp_path_factory.mktemp("repository")
    hosted.write_model(repository, "copier", f'backend: "python" max_batch_size: 8 {hosted.FLOATS}', hosted.ECHO)
    hosted.write_model(repository, "broken", "this is no config", hosted.ECHO)
    with hosted.host(repository, model=tiny_m2m100, api_keys=KEY) as server:
        yield server.wait_for()


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a request to another host."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], locale="en-GB")
    page, problems, hosts = context.new_page(), [], set()
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: hosts.update(re.findall(r"^https?://([^:/]+)", request.url)))
    yield page
    context.close()
    assert (problems, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def english(page, chat_server):
    page.goto(chat_server.url)
    choose(page, "Translate from", "english")
    return page


@pytest.fixture
def unlocked(page, locked_server):
    page.goto(locked_server.url)
    give_key(page, KEY)
    return page


@pytest.fixture
def chat(page, chat_server):
    page.goto(f"{chat_server.url}/#chat")
    expect(button(page, "Send")).to_be_enabled()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def picker(page, label):
    return page.get_by_role("combobox", name=label)


def choose(page, label, search):
    picker(page, label).fill(search)
    page.keyboard.press("Enter")


def give_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def translate(page, text, expected):
    page.fill("#source", text)
    expect(button(page, "Copy")).to_be_enabled()
    assert page.text_content("#translation") == expected


def say(page, text):
    page.fill("#message", text)
    with page.expect_request("**/generate") as sent:
        page.keyboard.press("Enter")
    return sent.value.post_data_json


def run_shown_command(page, folder):
    need(shutil.which("curl"), "curl")
    command = page.locator(".command pre:visible").text_content()
    assert KEY not in command
    environment = {"PATH": os.environ["PATH"], "API_KEY": KEY}
    return subprocess.run(["sh"], input=command, cwd=folder, env=environment, capture_output=True, text=True).stdout


def stage_events(page, path, *events):
    body = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in events)
    page.route(f"**/{path}", lambda route: route.fulfill(body=body, content_type="text/event-stream"), times=1)


def drop(page, files):
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        files,
    )
    page.dispatch_event("#source", "drop", {"dataTransfer": transfer})


def download(page, row):
    with page.expect_download() as started:
        row.get_by_role("link", name="Download").click()
    return Path(started.value.path()).read_text()


def test_typing_is_detected_translated_and_copied_but_not_stored(page, chat_server):
    page.goto(chat_server.url)
    page.keyboard.type(HOUSE["src_text"])
    expect(page.locator("#translation")).to_have_text(HAUS)
    expect(picker(page, "Translate from")).to_have_value("English (detected)")
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == HAUS

    choose(page, "Translate into", "french")
    expect(page.locator("#translation")).to_contain_text("maison")
    assert page.evaluate("({...localStorage, ...sessionStorage})") == {"wordgate.target-language": "fr"}
    page.reload()
    expect(picker(page, "Translate into")).to_have_value("French")
    expect(page.locator("#source")).to_have_value("")


def test_copying_works_without_the_clipboard_api(english):
    translate(english, HOUSE["src_text"], HAUS)
    english.evaluate("() => { navigator.clipboard.writeText = undefined }")
    button(english, "Copy").click()
    expect(button(english, "Copied")).to_be_visible()
    assert english.evaluate("navigator.clipboard.readText()") == HAUS


def test_newer_text_aborts_the_older_request(english):
    english.fill("#source", long_document(600)["src_text"])
    expect(english.locator("#translation")).to_contain_text("0")
    expect(button(english, "Copy")).to_be_disabled()
    with english.expect_event("requestfailed") as failed:
        translate(english, HOUSE["src_text"], HAUS)
    assert "on day 599" in failed.value.post_data_json["src_text"]


def test_nothing_is_sent_during_a_composition(english):
    sent = []
    english.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json["src_text"]))
    english.clock.install()
    english.focus("#source")
    devtools = english.context.new_cdp_session(english)
    devtools.send("Input.imeSetComposition", {"text": "The hou", "selectionStart": 7, "selectionEnd": 7})
    english.clock.run_for(5000)
    devtools.send("Input.insertText", {"text": HOUSE["src_text"]})
    expect(english.locator("#translation")).to_have_text(HAUS)
    assert sent == [HOUSE["src_text"]]


def test_format_glossary_and_joined_lines(english):
    english.get_by_label("HTML").check()
    translate(english, f"<p>{HOUSE['src_text']}</p>", f"<p>{HAUS}</p>")
    english.get_by_label("Text", exact=True).check()
    english.get_by_text("Glossary and options").click()
    english.get_by_label("Join lines").check()
    translate(english, "The house\nis wonderful.", HAUS)
    english.fill("#glossary", "house = Villa\nwonderful")
    expect(english.locator(".notice.error")).to_contain_text("Line 2 of the glossary")
    english.fill("#glossary", "house = Villa")
    expect(english.locator("#translation")).to_contain_text("Villa")


def test_refusals_and_warnings_are_in_words(english, chat_server):
    translate(english, HOUSE["src_text"], HAUS)
    button(english, "Swap languages").click()
    expect(english.locator(".notice")).to_have_text("This model does not translate German into English.")
    for text, kind in (("The word is Привет.", "warning"), ("word " * 40_001, "error")):
        answer = send(chat_server.port, {**HOUSE, "src_text": text})[1]
        english.fill("#source", text)
        words = answer.get("error") or answer["warnings"][0]["message"]
        expect(english.locator(f".notice.{kind}").first).to_contain_text(words)
    expect(english.locator("#translation")).to_be_empty()


@pytest.mark.parametrize("ending", [[], [("error", {"error": "Out of time.", "code": "deadline_exceeded"})]])
def test_a_broken_stream_is_called_incomplete(english, ending):
    stage_events(english, "translate", ("delta", {"text": "Das", "index": 0, "progress": 0.5}), *ending)
    english.fill("#source", HOUSE["src_text"])
    expect(english.locator(".notice.error")).to_contain_text("The translation is incomplete.")
    expect(button(english, "Copy")).to_be_disabled()
    button(english, "Try again").click()
    expect(english.locator("#translation")).to_have_text(HAUS)


@pytest.mark.parametrize(("status", "code"), [(503, "loading"), (503, "model_failed"), (404, "model_not_found")])
def test_the_page_recovers_once_the_model_serves(page, chat_server, status, code):
    listed = [{**each, "fallback": "Serving a stand-in."} for each in send(chat_server.port, path="/languages")[1]]
    answer = {"status": status, "json": {"error": "Not just now.", "code": code}}
    page.route("**/languages", lambda route: route.fulfill(**answer))
    page.clock.install()
    page.goto(chat_server.url)
    page.fill("#source", HOUSE["src_text"])
    expect(page.locator("#translator-state")).to_contain_text("Not just now.")
    answer.update(status=200, json=listed)
    page.clock.run_for(10_000)
    expect(page.locator("#translation")).to_have_text(HAUS)
    expect(page.locator("#translator-state")).to_have_text("Serving a stand-in.")


def test_a_rate_limit_is_waited_out_with_no_other_request(english):
    refusal = {"status": 429, "headers": {"Retry-After": "30"}, "json": {"error": "Too fast.", "code": "rate_limited"}}
    english.route("**/translate", lambda route: route.fulfill(**refusal), times=1)
    asked = []
    english.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    english.clock.install()
    english.fill("#source", HOUSE["src_text"])
    expect(english.locator(".notice.warning")).to_have_text("Too fast. This page keeps trying by itself.")
    english.clock.run_for(30_000)
    expect(english.locator("#translation")).to_have_text(HAUS)
    assert asked == ["translate", "translate"]


def test_the_page_recovers_from_a_lost_connection(english):
    english.context.set_offline(True)
    english.fill("#source", HOUSE["src_text"])
    expect(english.locator("#translator-state")).to_contain_text("The server cannot be reached.")
    english.context.set_offline(False)
    expect(english.locator("#translation")).to_have_text(HAUS)
    expect(english.locator("#translator-state")).to_be_empty()


def test_every_dropped_file_gets_an_ending(english):
    long = long_document(600)["src_text"]
    drop(english, {"long.txt": long, "<b>.exe": "MZ", "a.md": f"# {HOUSE['src_text']}\n"})
    rows = english.locator("#files li")
    expect(rows.first).to_contain_text(re.compile(r"[1-9]\d?%"))
    expect(rows.last).to_contain_text("Waiting")
    button(rows.first, "Cancel").click()
    expect(rows.first).to_contain_text("<b>.exe")
    expect(rows.first.locator(".notice.error")).to_contain_text(".docx")
    assert download(english, rows.last) == f"# {HAUS}\n"


def test_a_chosen_file_in_a_legacy_encoding_and_its_command(unlocked, tmp_path):
    text, file = "Привет, мир.", tmp_path / "it's a; b,c.txt"
    file.write_bytes(text.encode("cp1251"))
    unlocked.get_by_text("Glossary and options").click()
    unlocked.fill("#encoding", "cp1251")
    with unlocked.expect_file_chooser() as chooser:
        button(unlocked, "Translate files").press("Enter")
    chooser.value.set_files(file)
    assert download(unlocked, unlocked.locator("#files li")) == text
    run_shown_command(unlocked, tmp_path)
    assert (tmp_path / f"de-{file.name}").read_text() == text


def test_a_key_is_asked_for_until_it_is_right(page, locked_server):
    page.goto(locked_server.url)
    expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
    for key, words in (("ключ", "only ASCII"), ("wrong", "refused that key")):
        give_key(page, key)
        expect(page.get_by_role("alert")).to_contain_text(words)
    give_key(page, KEY)
    translate(page, HAUS, HAUS)
    expect(page.locator(".notice")).to_have_text("The text is already in German.")
    assert KEY not in page.content() + page.evaluate("JSON.stringify(localStorage)")
    page.reload()
    expect(picker(page, "Translate into")).to_have_value("German")
    button(page, "Forget key").click()
    expect(page.get_by_label("API key")).to_be_focused()


@pytest.mark.parametrize("text", [AWKWARD, "7" * 140_000], ids=["awkward", "too long for an argument"])
def test_text_stays_text_on_the_page_and_in_the_shell(unlocked, tmp_path, text):
    choose(unlocked, "Translate into", "english")
    translate(unlocked, text, text)
    expect(unlocked.locator("main img")).to_have_count(0)
    last_line = run_shown_command(unlocked, tmp_path).strip().split("\n")[-1]
    assert json.loads(last_line.removeprefix("data: "))["translated"] == text


def test_languages_are_searched_by_keyboard(unlocked):
    target = picker(unlocked, "Translate into")
    for search, name in (
        ("한국", "Korean"),
        ("espanol", "Spanish"),
        ("he", "Hebrew"),
        ("tradit", "Chinese, Traditional"),
    ):
        choose(unlocked, "Translate into", search)
        expect(target).to_have_value(name)
    expect(unlocked.locator("#translate-curl")).to_contain_text('"tgt_lang":"zh-Hant"')
    unlocked.keyboard.type("klingon")
    expect(unlocked.get_by_role("option")).to_have_text(["No language matches"])
    unlocked.keyboard.press("Escape")
    expect(target).to_have_value("Chinese, Traditional")
    for key in ("ArrowDown", "ArrowUp", "Enter", "Tab"):
        unlocked.keyboard.press(key)
    expect(target).to_have_value("Chinese")
    expect(unlocked.locator("#source")).to_be_focused()


def test_swapping_takes_the_translation_as_the_text(unlocked):
    unlocked.fill("#source", HOUSE["src_text"])
    expect(button(unlocked, "Copy")).to_be_enabled()
    translation = unlocked.text_content("#translation")
    with unlocked.expect_request("**/translate") as sent:
        button(unlocked, "Swap languages").click()
    assert translation != HOUSE["src_text"]
    assert sent.value.post_data_json == {"src_text": translation, "src_lang": "de", "tgt_lang": "en", "stream": True}


def test_right_to_left_text(unlocked):
    translate(unlocked, ARABIC, ARABIC)
    expect(unlocked.locator("#source")).to_have_css("direction", "rtl")
    button(unlocked, "Swap languages").click()
    expect(picker(unlocked, "Translate from")).to_have_value("German")
    expect(picker(unlocked, "Translate into")).to_have_value("Arabic")
    unlocked.fill("#source", HAUS)
    expect(button(unlocked, "Copy")).to_be_enabled()
    expect(unlocked.locator("#source")).to_have_css("direction", "ltr")
    expect(unlocked.locator("#translation")).to_have_css("direction", "rtl")


def test_a_chat_keeps_its_turns_and_tells_of_a_cut(chat):
    say(chat, "Name the capital of France.")
    expect(chat.locator(".answer[aria-busy=false]")).to_contain_text("Paris")
    first_answer = chat.text_content(".answer .words")
    chat.locator("#chat-view").get_by_text("Options", exact=True).click()
    chat.fill("#max-new-tokens", "3")
    sent = say(chat, "<b>Tell</b> me more.")
    assert [each["content"] for each in sent["messages"][1:]] == [first_answer, "<b>Tell</b> me more."]
    expect(chat.locator(".question").last).to_have_text("<b>Tell</b> me more.")
    expect(chat.locator(".answer").last).to_contain_text("The answer was cut off at 3 tokens.")

    button(chat, "New chat").click()
    chat.fill("#max-new-tokens", "many")
    assert len(say(chat, "Hello.")["messages"]) == 1
    expect(chat.locator(".notice.error")).to_contain_text("max_new_tokens")
    expect(chat.locator("#message")).to_have_value("Hello.")


def test_stop_ends_the_generation_and_keeps_its_text(chat, chat_server):
    def lengthen(route):
        route.continue_(post_data=route.request.post_data_json | {"min_new_tokens": 600, "max_new_tokens": 600})

    chat.route("**/generate", lengthen)
    left_before = chat_server.log.count("caller_left")
    say(chat, "Tell a long story.")
    expect(chat.locator(".answer .words")).not_to_be_empty()
    button(chat, "Stop").click()
    expect(chat.locator(".answer .notice")).to_have_text("Stopped.")
    expect(chat.locator(".answer .words")).not_to_be_empty()
    expect(chat.locator("#message")).to_be_focused()
    assert eventually(lambda: chat_server.log.count("caller_left") > left_before)


def test_a_chat_in_another_language(chat):
    choose(chat, "Chat language", "deutsch")
    chat.fill("#message", "Name the")
    chat.dispatch_event("#message", "keydown", {"key": "Enter", "isComposing": True})
    expect(chat.locator(".question")).to_have_count(0)
    assert say(chat, "Name the capital of France.")["lang"] == "de"
    expect(chat.locator(".answer > .words")).to_contain_text("Hauptstadt")
    chat.get_by_text("In English").click()
    expect(chat.locator(".answer details")).to_contain_text("capital of France")


def test_a_missing_generator_is_explained(unlocked):
    unlocked.get_by_role("link", name="Chat").click()
    expect(unlocked.locator("#generator-state")).to_contain_text("WORDGATE_GENERATE_MODEL is none")
    expect(button(unlocked, "Send")).to_be_disabled()


def test_status_charts_every_model(unlocked, locked_server):
    unlocked.get_by_role("link", name="Status").click()
    expect(unlocked.locator("#totals")).to_contain_text("2 of 3")
    expect(unlocked.get_by_label("broken")).to_contain_text(hosted.states(locked_server)["broken"]["error"])
    send(locked_server.port, hosted.floats([[1], [2], [3]]), "/v2/models/copier/infer", headers=AUTHORIZED)
    send(locked_server.port, {**HOUSE, "src_text": "A sentence for the charts."}, headers=AUTHORIZED)
    for model, batch in (("copier", "3 rows"), ("translate", "1 sentence")):
        card = unlocked.get_by_role("article", name=model)
        expect(card.get_by_role("img", name=f"Batch size: at most {batch}").locator("rect")).to_have_count(1)
        expect(card.get_by_role("img", name="Latency: at most")).to_be_visible()
        expect(card.get_by_role("img", name="Queue")).to_be_visible()


def test_the_reference_has_every_route_and_field(page, locked_server, tmp_path):
    description = send(locked_server.port, path="/openapi.json", headers=AUTHORIZED)[1]
    page.goto(f"{locked_server.url}/docs")
    give_key(page, KEY)
    expect(page.locator(".operation")).to_have_count(sum(map(len, description["paths"].values())))
    text, file = (
        page.locator(".operation", has=page.get_by_text(path, exact=True)) for path in ("/translate", "/translate/file")
    )
    fields = description["components"]["schemas"]["TranslateRequest"]["properties"]
    expect(text.locator(".field-list").first.locator("> div > dt code")).to_have_text(list(fields))
    expect(file.locator("pre")).to_contain_text("-F 'file=@")
    text.locator("summary").first.click()
    assert "translated" in json.loads(run_shown_command(page, tmp_path))


def test_every_view_fits_a_phone_in_the_dark(english):
    english.set_viewport_size({"width": 320, "height": 640})
    light = english.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    english.emulate_media(color_scheme="dark")
    expect(english.locator("html")).not_to_have_css("background-color", light)
    translate(english, "7" * 300, "7" * 300)
    views = {"Translate": "#translation", "Chat": "#message", "Status": "#totals dd", "API": ".operation"}
    for view, part in views.items():
        english.get_by_role("link", name=view, exact=True).click()
        expect(english.locator(part).first).to_be_visible()
        english.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert english.evaluate("document.documentElement.scrollWidth") <= 320, view


def test_the_page_works_under_a_prefix(page, chat_server):
    def proxy(route):
        if "/behind/" not in route.request.url:
            return route.abort()
        return route.continue_(url=route.request.url.replace("/behind/", "/"))

    page.route("**/*", proxy)
    page.goto(f"{chat_server.url}/behind/")
    translate(page, HOUSE["src_text"], HAUS)
    expect(page.locator("#translate-curl")).to_contain_text(f"{chat_server.url}/behind/translate")
