"""A server with several translators: which ran, the choice among them, and those that load or fail."""

import os
import re
from dataclasses import replace

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.support.helpers import HOUSE, eventually, gunicorn, send
from tests.support.toys import write_firefox_toy, write_opus_toy
from tests.web.steps import button, choose, download, drop, picker, refuse, run_shown_command, say, translate
from wordgate.core.settings import Settings
from wordgate.models.entries import Source
from wordgate.models.prepare import describe, prepare
from wordgate.models.prepared import PrepareRequest

# In the order of the server's list. A model loads or fails only once, so each that does belongs to one test.
FOLDERS = ["<i>de-en", "en-ko", "broken-en-de", "<i>broken-ko-en", "de-ko", "en-de", "en-fr"]
PIVOT = "toys/<i>de-en, then toys/en-ko, through English"
DIRECT = "toys/de-ko (non-commercial use only)"
LICENCES = {"en-ko": "apache-2.0", "de-ko": "cc-by-nc-4.0"}
ENGLISH = "the house is small and the dog sees the cat."
GERMAN = "das Haus ist klein und das Hund sieht das Katze."
FRENCH = "la maison est petite et la chien voit la chat."
KOREAN = "그 집은 이다 작은 그리고 그 개가 본다 그 고양이."


def request_for(folder):
    return PrepareRequest.for_translator(replace(Settings.from_environment(), translate_model=str(folder)))


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    toys = tmp_path_factory.mktemp("routes") / "toys"
    for name in FOLDERS:
        write = write_firefox_toy if name == "en-fr" else write_opus_toy
        folder = write(toys / name, *name[-5:].split("-"))
        if "broken" in name:
            os.truncate(folder / "model.safetensors", 1000)  # a missing file would be noticed at the start
        if name in LICENCES:
            (folder / "README.md").write_text(f"---\nlicense: {LICENCES[name]}\n---\n")
        # Here, since the server would import transformers afresh for each.
        (describe if "broken" in name or name == "en-fr" else prepare)(request_for(folder))
    return toys


@pytest.fixture(scope="module")
def server(toys):
    with gunicorn(",".join(str(toys / name) for name in FOLDERS)) as server:
        yield server.wait_for()


@pytest.fixture
def converting_french(toys):
    """Holds the lock that another worker would, while it converted that model."""
    request = request_for(toys / "en-fr")
    entry = Source.chosen(request.model, request.role, request.cache_folder).entry(request.precision)
    with FileLock(f"{entry}.lock") as lock:
        yield lock


def visit(page, server, source, target):
    page.goto(server.url)
    if source:
        choose(page, "Translate from", source)
    choose(page, "Translate into", target)


def route_box(page):
    return page.get_by_role("combobox", name="Translator")


def formality_box(page):
    return page.get_by_role("combobox", name="Formality")


def offered(page, label):
    picker(page, label).click()
    return page.get_by_role("listbox").get_by_role("option")


def amend_translators(page, ending, **fields):
    """Adds to what the server says of one translator."""

    def amend(route):
        answer = route.fetch().json()
        next(each for each in answer["translators"] if each["model"].endswith(ending)).update(fields)
        route.fulfill(json=answer)

    page.route(re.compile(r"/translators(\?|$)"), amend)


def test_a_single_model_brings_no_choices_and_no_table(english, haus):
    translate(english, HOUSE["src_text"], haus)
    expect(english.locator("#translator-name")).to_have_text("google-t5/t5-small")
    expect(english.locator("#route:visible, #formality:visible")).to_have_count(0)
    english.get_by_role("link", name="Status").click()
    expect(english.get_by_role("article", name="translate")).to_contain_text("precision int8")
    expect(english.get_by_role("table")).to_have_count(0)


def test_a_pivot_is_named_for_a_text_and_a_file(page, server):
    visit(page, server, None, "korean")
    expect(page.locator("#translator-name")).to_be_empty()
    translate(page, GERMAN, KOREAN)
    expect(page.locator("#translator-name")).to_have_text(PIVOT)
    expect(route_box(page).locator("option")).to_have_text([f"Best: {PIVOT}", PIVOT, DIRECT])
    drop(page, {"a.txt": GERMAN})
    assert download(page, page.locator("#files li")) == KOREAN
    expect(page.locator("#files li")).to_contain_text(f"By {PIVOT}")
    page.fill("#source", "")
    expect(page.locator("#translator-name")).to_be_empty()


def test_the_languages_of_every_model_are_offered(page, server):
    page.goto(server.url)
    expect(offered(page, "Translate into")).to_contain_text(["English", "French", "German", "Korean"])


def test_a_route_is_chosen_by_keyboard_and_holds_until_it_does_not_fit(page, server, tmp_path):
    visit(page, server, "german", "korean")
    page.fill("#source", GERMAN)
    expect(page.locator("#translator-name")).to_have_text(PIVOT)
    expect(route_box(page)).to_be_visible()
    button(page, "Copy").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(page.locator("#translator-name")).to_have_text(DIRECT)
    assert '/toys/de-ko"' in run_shown_command(page, tmp_path)
    drop(page, {"a.txt": GERMAN})
    expect(page.locator("#files li")).to_contain_text(f"By {DIRECT}")

    choose(page, "Translate into", "english")
    expect(page.locator("#route-notices")).to_contain_text("“toys/de-ko” is not offered for these languages")
    expect(page.locator("#translator-name")).to_have_text("toys/<i>de-en")
    expect(route_box(page)).to_be_hidden()
    expect(page.locator(".notice.error")).to_have_count(0)


def test_a_first_use_says_what_is_loading(page, server, converting_french):
    held = []
    page.route("**/translate", lambda route: route.continue_() if held else held.append(route))
    visit(page, server, "english", "french")
    page.fill("#source", ENGLISH)
    drop(page, {"a.txt": ENGLISH})
    for place in ("#translation-notices", "#files li"):
        expect(page.locator(place)).to_contain_text("The server is loading toys/en-fr.")
    with page.expect_request("**/translate"):  # the loading outlasts the first, so there is a second
        held[0].continue_(headers=held[0].request.headers | {"X-Request-Timeout": "0.1"})
    page.get_by_role("link", name="Status").click()
    badge = page.get_by_role("row", name="toys/en-fr").locator(".badge")
    expect(badge).to_have_text("loading")
    converting_french.release()
    expect(badge).to_have_text("ready")
    page.go_back()
    expect(page.locator("#translation")).to_have_text(FRENCH)
    assert download(page, page.locator("#files li")) == FRENCH
    expect(page.locator("#translate-view").get_by_text("is loading")).to_have_count(0)


def test_a_failed_model_gives_way_to_the_next_with_a_warning(page, server):
    visit(page, server, "english", "german")
    expect(route_box(page).locator("option")).to_have_count(3)
    page.fill("#source", ENGLISH)
    expect(page.locator("#translator-name")).to_have_text("toys/en-de")
    warning = "The best translator for these languages is not working, so the next best was used."
    expect(page.locator("#translation-notices")).to_contain_text(warning)
    expect(route_box(page)).to_be_hidden()
    drop(page, {"a.txt": ENGLISH})
    expect(page.locator("#files li")).to_contain_text(warning)


def test_a_failed_model_fails_only_its_own_pair(page, server):
    visit(page, server, "korean", "english")
    page.fill("#source", KOREAN)
    failure = "The translator for these languages is not working, though others are."
    expect(page.locator("#translation-notices .error")).to_contain_text(failure)
    drop(page, {"a.txt": KOREAN})
    expect(page.locator("#files .error")).to_contain_text(failure)
    expect(page.locator("#translator-state")).to_be_empty()
    expect(picker(page, "Translate from")).to_have_value("Korean")
    expect(offered(page, "Translate from")).to_contain_text(["Detect language", "English", "German"])
    expect(page.get_by_role("option", name="Korean")).to_have_count(0)

    choose(page, "Translate from", "german")
    translate(page, GERMAN, ENGLISH)
    page.get_by_role("link", name="Status").click()
    row = page.get_by_role("row", name="toys/<i>broken-ko-en")
    expect(row.locator(".badge")).to_have_text("failed")
    expect(row.locator(".failure")).to_contain_text("<i>broken-ko-en")


def test_a_text_is_sent_again_when_its_translator_is_back(page, server):
    """Staged, since the server waits half a minute before it tries a model again."""
    page.clock.install()
    visit(page, server, "german", "korean")
    expect(route_box(page)).to_be_visible()
    amend_translators(page, "de-en", state="failed")
    refuse(page, "translate", 503, "model_failed")
    page.fill("#source", GERMAN)
    expect(page.locator("#translation-notices .error")).to_be_visible()
    states = "import('./web/translators.js').then(each => each.knownTranslators().map(({ state }) => state))"
    eventually(lambda: page.evaluate(states)[0] == "failed")
    page.unroute_all(behavior="wait")
    page.clock.run_for(30_000)
    expect(page.locator("#translation")).to_have_text(KOREAN)


def test_a_chat_whose_translator_has_failed_ends_with_the_reason(chat):
    """This server has no pair that goes both ways, so its list is staged too."""
    listed = [{"code": "en", "name": "English", "targets": ["de"]}, {"code": "de", "name": "German", "targets": ["en"]}]
    chat.route("**/languages", lambda route: route.fulfill(json=listed))
    chat.reload()
    choose(chat, "Chat language", "german")
    refuse(chat, "generate", 503, "model_failed")
    assert say(chat, "Hallo.")["lang"] == "de"
    expect(chat.locator("#chat-view .error")).to_contain_text("The translator for this language is not working.")
    expect(chat.locator("#message")).to_have_value("Hallo.")


def test_formality_is_offered_where_the_last_model_takes_it(page, server):
    amend_translators(page, "en-ko", uses_instructions=True)
    visit(page, server, "german", "korean")
    expect(formality_box(page)).to_be_visible()
    route_box(page).select_option(label=DIRECT)
    expect(formality_box(page)).to_be_hidden()
    route_box(page).select_option(label=PIVOT)
    formality_box(page).select_option(label="Formal")
    route_box(page).select_option(label=DIRECT)
    with page.expect_request("**/translate") as sent:
        page.fill("#source", GERMAN)
    assert sent.value.post_data_json["formality"] == "more"
    expect(page.locator("#translation-notices")).to_contain_text("“Formality” had no effect.")
    formality_box(page).select_option(label="Automatic")
    expect(page.locator("#translation-notices")).to_be_empty()
    expect(formality_box(page)).to_be_hidden()


def test_status_lists_the_translators(page, server):
    assert send(server.port, {"src_text": GERMAN, "src_lang": "de", "tgt_lang": "en"})[0] == 200
    page.goto(f"{server.url}/#status")
    table = page.get_by_role("table", name="Translators")
    expect(table.locator("bdi")).to_have_text([f"toys/{name}" for name in FOLDERS])
    cells = table.get_by_role("row", name="toys/<i>de-en").get_by_role("cell")
    expect(cells).to_have_text(["ready", re.compile(r"[\d.]+ MB"), re.compile(r"^[1-9]")])
    expect(table.get_by_role("row", name="toys/en-ko")).to_contain_text("apache-2.0")
    expect(table.get_by_role("row", name="toys/de-ko")).to_contain_text("cc-by-nc-4.0 · non-commercial use only")


def test_the_choices_and_the_table_fit_a_phone(page, server):
    page.set_viewport_size({"width": 320, "height": 640})
    amend_translators(page, "en-ko", uses_instructions=True)
    visit(page, server, "german", "korean")
    page.fill("#source", GERMAN)
    drop(page, {"a.txt": GERMAN})
    for part in (formality_box(page), page.locator("#files .ran"), page.locator("#translator-name")):
        expect(part).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.get_by_role("link", name="Status").click()
    expect(page.get_by_role("table")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
