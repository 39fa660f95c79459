"""Text on the Translate view."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.helpers import HAUS, HOUSE, long_document
from tests.web.steps import button, choose, picker, run_shown_command, translate, translated_by
from wordgate.translation.languages import language_codes

ARABIC = "مرحبا بكم في بيتنا الجميل."
AWKWARD = """It's the "$HOME" of all the people who live there, and `pwd`, \\n 100%!
<img src=x onerror=alert(1)>\n\t@end '\\'' é"""


def test_typing_is_detected_translated_and_copied_but_not_stored(page, chat_server, haus):
    page.goto(chat_server.url)
    page.keyboard.type(HOUSE["src_text"])
    expect(page.locator("#translation")).to_have_text(haus)
    expect(picker(page, "Translate from")).to_have_value("English (detected)")
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == haus

    choose(page, "Translate into", "french")
    expect(page.locator("#translation")).to_have_text(translated_by(chat_server, HOUSE["src_text"], tgt_lang="fr"))
    assert page.evaluate("({...localStorage, ...sessionStorage})") == {"wordgate.target-language": "fr"}
    page.reload()
    expect(picker(page, "Translate into")).to_have_value("French")
    expect(page.locator("#source")).to_have_value("")


def test_copying_works_without_the_clipboard_api(english, haus):
    translate(english, HOUSE["src_text"], haus)
    english.evaluate("() => { navigator.clipboard.writeText = undefined }")
    button(english, "Copy").click()
    expect(button(english, "Copied")).to_be_visible()
    assert english.evaluate("navigator.clipboard.readText()") == haus


def test_newer_text_aborts_the_older_request(english, haus):
    english.fill("#source", long_document(600)["src_text"])
    expect(english.locator("#translation")).not_to_be_empty()
    expect(button(english, "Copy")).to_be_disabled()
    with english.expect_event("requestfailed") as failed:
        translate(english, HOUSE["src_text"], haus)
    assert "on day 599" in failed.value.post_data_json["src_text"]


def test_nothing_is_sent_during_a_composition(english, haus):
    sent = []
    english.on("request", lambda request: request.method == "POST" and sent.append(request.post_data_json["src_text"]))
    english.clock.install()
    english.focus("#source")
    devtools = english.context.new_cdp_session(english)
    devtools.send("Input.imeSetComposition", {"text": "The hou", "selectionStart": 7, "selectionEnd": 7})
    english.clock.run_for(5000)
    devtools.send("Input.insertText", {"text": HOUSE["src_text"]})
    expect(english.locator("#translation")).to_have_text(haus)
    assert sent == [HOUSE["src_text"]]


def test_format_glossary_and_joined_lines(english, haus):
    english.get_by_label("HTML").check()
    translate(english, f"<p>{HOUSE['src_text']}</p>", f"<p>{haus}</p>")
    english.get_by_label("Text", exact=True).check()
    english.get_by_text("Glossary and options").click()
    english.get_by_label("Join lines").check()
    translate(english, "The house\nis wonderful.", haus)
    english.fill("#glossary", "house = Villa\nwonderful")
    expect(english.locator(".notice.error")).to_contain_text("Line 2 of the glossary")
    english.fill("#glossary", "house = Villa")
    expect(english.locator("#translation")).to_contain_text("Villa")


def test_refusals_and_warnings_speak_of_the_screen(english, haus):
    notices = english.locator("#translation-notices")
    translate(english, HOUSE["src_text"], haus)
    button(english, "Swap languages").click()
    expect(notices).to_have_text("This model does not translate German into English.")
    english.fill("#source", "The word is Привет.")
    expect(english.locator("#doubt")).to_contain_text("The model does not know some letters")
    english.fill("#source", "word " * 40_001)
    expect(notices).to_contain_text("The text is too long: this server takes 200,000 characters at once.")
    expect(english.locator("#review")).to_be_hidden()
    expect(english.locator("#translation")).to_be_empty()
    choose(english, "Translate from", "detect")
    for text, words in (
        ("Bonjour, nous sommes très heureux de vous voir ici.", "seems to be in French, which this model does not"),
        ("Hotel", "The language is a guess: English. If that is wrong, choose it above."),
    ):
        english.fill("#source", text)
        expect(notices).to_contain_text(words)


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
    expect(unlocked.get_by_role("listbox").get_by_role("option")).to_have_text(["No language matches"])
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
    languages = {"src_lang": "de", "tgt_lang": "en"}
    assert sent.value.post_data_json == {"src_text": translation, **languages, "details": True, "stream": True}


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


def test_a_swap_can_be_undone_and_loses_nothing(unlocked):
    source, target = unlocked.locator("#source"), picker(unlocked, "Translate into")

    def swap():
        expect(button(unlocked, "Copy")).to_be_enabled()
        button(unlocked, "Swap languages").dblclick()
        expect(target).to_have_value("English")
        expect(source).not_to_have_value(HOUSE["src_text"])

    source.fill(HOUSE["src_text"])
    for undo in (
        button(unlocked, "Undo swap").click,
        button(unlocked, "Swap languages").click,
        lambda: source.press("Control+z"),
    ):
        swap()
        undo()
        expect(source).to_have_value(HOUSE["src_text"])
        expect(target).to_have_value("German")
        expect(picker(unlocked, "Translate from")).to_have_value("English (detected)")
    swap()
    source.fill(HAUS)
    button(unlocked, "Undo swap").click()
    expect(source).to_have_value(HOUSE["src_text"])
    button(unlocked, "Redo swap").click()
    expect(source).to_have_value(HAUS)


def test_leaving_a_language_box_takes_what_was_found(unlocked):
    target = picker(unlocked, "Translate into")
    for typed, keys, chosen in (
        ("kore", ["Tab"], "Korean"),
        ("fren", ["Shift+Tab"], "French"),
        ("klingon", ["Tab"], "French"),
        ("", ["Tab"], "French"),
        ("spa", ["Escape", "Tab"], "French"),
        ("", ["ArrowDown", "Tab"], "Fulah"),
    ):
        target.fill(typed)
        for key in keys:
            unlocked.keyboard.press(key)
        expect(target).to_have_value(chosen)
    target.fill("ital")
    unlocked.click("#source", position={"x": 5, "y": 5})
    expect(unlocked.locator("#translate-curl")).to_contain_text('"tgt_lang":"it"')


def test_a_language_is_found_by_its_other_names_and_tags(unlocked):
    found = {name: language_codes.name_of(code) for name, code in language_codes._BY_NAME.items() if len(name) > 2}
    found |= dict.fromkeys(("pt-BR", "pt_BR.UTF-8", "pt-", "Brazilian Portuguese", "por"), "Portuguese")
    found |= dict.fromkeys(("zh-TW", "zh-Hant", "Chinese (Traditional)", "繁體"), "Chinese, Traditional")
    found |= {"zh-CN": "Chinese", "zh-Hans": "Chinese", "nb": "Norwegian", "iw": "Hebrew", "kor_Hang": "Korean"}
    first_matches = picker(unlocked, "Translate into").evaluate(
        """async (input, queries) => {
            while (input.disabled) await new Promise(requestAnimationFrame);
            return queries.map(query => {
                input.value = query;
                input.dispatchEvent(new Event("input"));
                return input.nextSibling.firstChild.firstChild.textContent;
            });
        }""",
        list(found),
    )
    assert dict(zip(found, first_matches, strict=True)) == found
    for search, options in (("chinese", 2), ("norw", 1)):
        picker(unlocked, "Translate into").fill(search)
        expect(unlocked.get_by_role("listbox").get_by_role("option")).to_have_count(options)


def sent_glossary(page, text):
    with page.expect_request(lambda request: request.url.endswith("/translate") and text in request.post_data) as sent:
        page.fill("#source", text)
    return sent.value.post_data_json.get("glossary")


def test_a_glossary_is_read_by_the_server(english):
    def choose_file(content):
        english.set_input_files("#glossary-input", {"name": "terms.csv", "mimeType": "text/csv", "buffer": content})

    english.get_by_text("Glossary and options").click()
    english.fill("#glossary", "English\tGerman\tNotes\nhouse\tVilla\tnever Haus\na = b, c\tx = y\n")
    typed = {"house": "Villa", "a = b, c": "x = y"}
    assert sent_glossary(english, "One.") == typed

    choose_file('French;English;German\r\nporte;"front\r\ndoor";Haustür\r\nmaison;house;Heim\r\n'.encode("cp1252"))
    english.get_by_label("Encoding of terms.csv").select_option("cp1252")
    button(english, "Use this encoding").click()
    assert sent_glossary(english, "Two.") == {"front door": "Haustür", **typed}
    expect(english.locator("#glossary-size")).to_have_text("3 terms in use")
    english.fill("#glossary", "")
    choose(english, "Translate into", "french")
    assert sent_glossary(english, "Three.") == {"front door": "porte", "house": "maison"}
    button(english, "Remove the glossary file").click()
    assert sent_glossary(english, "Four.") is None
