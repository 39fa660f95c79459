"""What all formats of app strings share: values that are no prose, and the language that a file states."""

import json
from html import escape

import pytest

from tests.support.helpers import App
from tests.support.rewriting import prose, read_file, rewrite
from wordgate.translation.formats.app_strings import android

XLIFF = '<xliff version="1.2"><file source-language="{}"><body><trans-unit id="k"{}><source>{}</source>'
XLIFF += "</trans-unit></body></file></xliff>"
XLIFF_2 = '<xliff version="2.0" xmlns:slr="s" srcLang="{}"><file id="f"><unit id="k"{}>{}</unit></file></xliff>'
FILES = {
    "a.xml": lambda text: '<resources><string name="k">{}</string></resources>'.format(text.replace("'", r"\'")),
    "a.resx": lambda text: f'<root><data name="k"><value>{escape(text)}</value></data></root>',
    "a.xlf": lambda text: XLIFF.format("en", "", text),
    "a.strings": lambda text: f'"k" = "{text}";',
    "a.xcstrings": lambda text: json.dumps({"sourceLanguage": "en", "strings": {text: {}}}),
    "a.properties": lambda text: f"k={text}",
    "a.yml": lambda text: f'k: "{text}"',
}
CODE = [
    "com.google.android.material.appbar.AppBarLayout$ScrollingViewBehavior",
    "android.intent.action.VIEW",
    ".MainActivity",
    "sans-serif-medium",
    "M12,4.5C7,4.5 2.73,7.61 1,12c1.73,4.39 6,7.5 11,7.5zM12,17l-1 -2z",
    "EEE, MMM d",
    "MMM d 'at' h:mm a",
    "dddd, MMMM d",
    "yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "yMMMd",
    "fonts/Roboto-Bold.ttf",
    "pref_dark_mode",
    "application/vnd.ms-excel",
    "1:1234567890:android:3f2a9c",
]
WORDS = [
    "Hmm",
    "mm",
    "mm/h",
    "a.m.",
    "E_xit",
    "Save_As",
    "up-to-date",
    "text/call",
    "M 1, 2 cats",
    "Wait...done",
    "Add",
]


@pytest.mark.parametrize("name", FILES)
def test_code_is_kept_with_a_warning_and_words_are_not(name):
    for text in CODE:
        warnings = read_file(name, FILES[name](text).encode()).warnings
        assert (prose(name, FILES[name](text)), [each.code for each in warnings]) == ([], ["values_not_translated"])
    assert [text for text in WORDS if not prose(name, FILES[name](text))] == []


def test_the_word_that_a_preference_is_stored_under_is_kept():
    keys = ["pref_key_theme", "pref_theme_key", "theme_default_value", "pref_keyboard", "theme"]
    source = "".join(f'<string name="{key}">dark</string>' for key in keys)
    assert rewrite("a.xml", f"<resources>{source}</resources>").count("DARK") == 2


def test_a_large_files_elements_are_freed_one_by_one(monkeypatch):
    found, find = [], android.find_entries
    monkeypatch.setattr(android, "find_entries", lambda xml: found.append(find(xml)) or found[0])
    assert (prose("a.xml", FILES["a.xml"]("Open")), found[0][1]) == (["Open"], [])


@pytest.fixture(scope="module")
def server(toy):
    with App(translate_model=str(toy)) as app:
        yield app


def details(server, name, content, source="auto"):
    return server.upload(name, content, src_lang=source, tgt_lang="de", details="true").json


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlf", XLIFF.format("en-US", "", "Menu principal")),
        ("a.xlf", XLIFF_2.format("en", "", "<segment><source>Menu principal</source></segment>")),
        ("a.xcstrings", FILES["a.xcstrings"]("Menu principal")),
        ("a.yml", "en:\n  k: Menu principal"),
        ("a.xml", FILES["a.xml"]("Menu principal").replace(">", ' xmlns:tools="t" tools:locale="en">', 1)),
    ],
)
def test_a_stated_language_is_believed(server, name, content):
    answer = details(server, name, content)
    assert answer["src_lang"] == "en"
    assert "language_uncertain" not in [each["code"] for each in answer["warnings"]]


def test_a_stated_language_gives_way_to_the_request_and_is_doubted_aloud(server):
    french = "Nous avons bien reçu votre commande et nous vous enverrons un message dès que le colis sera parti."
    assert "French" in json.dumps(details(server, "a.xlf", XLIFF.format("en", "", french))["warnings"])
    assert "says that it is in fr" in json.dumps(details(server, "a.xlf", XLIFF.format("fr", "", "the dog")))
    assert details(server, "a.xlf", XLIFF.format("fr", "", "the dog"), "en")["src_lang"] == "en"


@pytest.mark.parametrize(
    ("attributes", "fault"),
    [
        (' maxwidth="15" size-unit="char"', "has 16 characters"),
        (' maxwidth="15"', "has 16 characters"),
        (' maxwidth="16" size-unit="char"', None),
        (' maxbytes="16"', "has 17 bytes"),
        (' maxwidth="90" size-unit="pixel"', "may not fit"),
        (' slr:sizeRestriction="2,20"', "has 32 characters"),
    ],
)
def test_a_translation_that_outgrows_its_room_is_named(server, attributes, fault):
    content = XLIFF.format("en", attributes, "the dog sleeps")
    if "slr" in attributes:
        content = XLIFF_2.format("en", attributes, "<segment><source>the dog sleeps</source></segment>" * 2)
    found = [each for each in details(server, "a.xlf", content)["warnings"] if each["code"] == "translation_too_long"]
    assert [(fault in each["message"], each["location"]["key"]) for each in found] == [(True, "k")] * bool(fault)


def test_the_requests_source_chooses_among_a_tables_languages(server):
    response = server.upload("a.csv", "key,fr,en\na,le chien,the dog\n", src_lang="en", tgt_lang="de")
    assert response.text == "key,fr,en\na,le chien,das Hund\n"


def test_json_keeps_and_names_values_that_are_code():
    source = '{"logo": "img/logo.png", "day": {"long": "EEE, MMM d"}, "open": "Open logo.png"}'
    assert rewrite("a.json", source, lambda _: "Auf") == source.replace("Open logo.png", "Auf")
    [warning] = read_file("a.json", source.encode()).warnings
    assert (warning.code, warning.message.endswith(": logo, day.long.")) == ("values_not_translated", True)
