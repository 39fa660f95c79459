"""The requests of apps that cannot be run here, replayed from their source, with and without API keys."""

import json
from urllib.parse import urlencode

import pytest

from tests.support.helpers import App, user
from wordgate.api.protocols.generation_fields import Message, chat_of

KEY, TEXT = "sesame", "The house is wonderful."
FORM = "application/x-www-form-urlencoded"
DEEPL_KEY = {"Authorization": f"DeepL-Auth-Key {KEY}"}
SIMPLIFIED, TRADITIONAL = "这个国家很远。", "這個國家很遠。"


@pytest.fixture(scope="module")
def locked(t5_small):
    with App(translate_model=str(t5_small), api_keys=(KEY,)) as app:
        yield app


@pytest.fixture(params=["t5", "locked"])
def client(request):
    return request.getfixturevalue(request.param).client


def german(client, text=TEXT, **fields):
    """What Wordgate's own route answers."""
    asked = {"src_text": text, "src_lang": "en", "tgt_lang": "de", **fields}
    translated = client.post("/translate", json=asked, headers=DEEPL_KEY).json["translated"]
    assert translated != text
    return translated


def ok(response):
    assert response.status_code == 200, response.text
    return response.json


def texts_of(response):
    return [row["text"] for row in ok(response)["translations"]]


def test_weblate_with_libretranslate(client):
    assert {"en", "de"} <= {row["code"] for row in ok(client.get("/languages"))}
    fields = {"api_key": KEY, "source": "en", "target": "de"}
    assert ok(client.post("/translate", json={"q": [TEXT], **fields}))["translatedText"] == [german(client)]
    assert ok(client.post("/translate", data={"q": TEXT, **fields}))["translatedText"] == german(client)  # Weblate 4


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_weblate_with_deepl(client, version):
    for side, code in (("source", "EN"), ("target", "DE")):
        assert code in {
            row["language"] for row in ok(client.get(f"/{version}/languages?type={side}", headers=DEEPL_KEY))
        }
    pairs = ok(client.get("/v2/glossary-language-pairs", headers=DEEPL_KEY))["supported_languages"]
    assert pairs == [{"source_lang": "en", "target_lang": target} for target in ("de", "fr", "ro")]
    placeholder = '<x id="6"></x>'
    texts = [TEXT, f"Hello {placeholder}, it&#x27;s 1 &lt; 2."]
    fields = {"source_lang": "EN", "target_lang": "DE", "tag_handling": "xml", "ignore_tags": "x"}
    settings = {"ignore_tags": ["x"], "formality": "prefer_more", "model_type": "prefer_quality_optimized"}
    path = f"/{version}/translate"
    plain, marked = texts_of(client.post(path, json={"text": texts, **fields, **settings}, headers=DEEPL_KEY))
    assert (plain, marked.count(placeholder), "<" in marked.replace(placeholder, "")) == (german(client), 1, False)
    assert texts_of(client.post(path, data={"text": TEXT, **fields}, headers=DEEPL_KEY)) == [plain]  # Weblate 4


def test_new_weblate_learns_that_there_are_glossaries_and_no_rephrasing(client):
    rows = ok(client.get("/v3/languages?resource=translate_text", headers=DEEPL_KEY))
    usable = {row["lang"]: (row["usable_as_source"], row["usable_as_target"]) for row in rows}
    assert usable == {"en": (True, False)} | dict.fromkeys(["de", "fr", "ro"], (False, True))
    assert not any("formality" in row["features"] for row in rows)
    for resource in ("glossary", "translate_document"):
        rows = ok(client.get(f"/v3/languages?resource={resource}", headers=DEEPL_KEY))
        assert {row["lang"]: (row["usable_as_source"], row["usable_as_target"]) for row in rows} == usable
    assert ok(client.get("/v3/languages?resource=write", headers=DEEPL_KEY)) == []


POST = [f'<p>{TEXT} <span translate="no">:blobcat:</span></p>', ""]  # the second is a picture with no description


@pytest.mark.parametrize("source", ["en", "auto"])
def test_mastodon_with_libretranslate(client, source):
    rows = ok(client.get("/languages", content_type="application/json"))
    assert "de" in {row["code"]: row["targets"] for row in rows}["en"]
    key = KEY if client.get("/v2/usage").status_code == 403 else None
    asked = {"q": POST, "source": source, "target": "de", "format": "html", "api_key": key}
    answer = ok(client.post("/translate", json=asked))
    assert answer["translatedText"] == german(client, POST, format="html")
    assert source == "en" or answer["detectedLanguage"][0]["language"] == "en"


@pytest.mark.parametrize("source", ["source_lang=EN", "source_lang"])  # the second is Ruby's nil
def test_mastodon_with_deepl(client, source):
    form = f"{urlencode({'text': POST}, doseq=True)}&{source}&target_lang=de&tag_handling=html"
    response = client.post("/v2/translate", data=form, content_type=FORM, headers=DEEPL_KEY)
    assert texts_of(response) == german(client, POST, format="html")
    assert response.json["translations"][0]["detected_source_language"] == "EN"


def test_discourse(client):
    detected = ok(client.post("/detect", data={"q": TEXT, "api_key": KEY}))[0]["language"]
    assert {detected, "de"} <= {row["code"] for row in ok(client.get("/languages"))}
    asked = {"q": POST[0], "source": detected, "target": "de", "format": "html", "api_key": KEY}
    assert ok(client.post("/translate", data=asked))["translatedText"] == german(client, POST[0], format="html")


# It gives curl an empty array, which is either no body or a form with no parts, by PHP's version.
@pytest.mark.parametrize(
    "nothing", [{"content_type": FORM}, {"data": "--b--\r\n", "content_type": "multipart/form-data; boundary=b"}]
)
def test_nextcloud_with_libretranslate(client, nothing):
    assert {row["code"]: row["name"] for row in ok(client.get("/languages", **nothing))}["de"] == "German"
    assert ok(client.post("/detect", query_string={"q": TEXT, "api_key": KEY}, **nothing))[0]["language"] == "en"
    asked = {"q": TEXT, "format": "html", "source": "en", "target": "de", "api_key": KEY}
    assert ok(client.post("/translate", data=asked, content_type="multipart/form-data"))["translatedText"] == german(
        client
    )


def test_nextcloud_with_deepl(client):
    targets = ok(client.post("/v2/languages", data={"type": "target"}, headers=DEEPL_KEY))
    assert targets[0] == {"language": "DE", "name": "German", "supports_formality": False}
    asked = {"target_lang": "de", "formality": "prefer_more", "text": TEXT, "show_billed_characters": "1"}
    for body in ({"data": asked}, {"json": asked}):
        assert texts_of(client.post("/v2/translate", headers=DEEPL_KEY, **body)) == [german(client)]


def test_a_form_holds_as_many_texts_as_json(t5):
    def post(count):
        return t5.client.post("/v2/translate", data={"text": ["12"] * count, "source_lang": "EN", "target_lang": "DE"})

    assert texts_of(post(300)) == ["12"] * 300
    assert (post(6000).status_code, "MAX_ITEMS" in post(6000).json["message"]) == (413, True)


@pytest.mark.parametrize("path", ["/v2/translate", "/translate"])
def test_a_context_is_accepted_with_a_warning(t5, path):
    def codes(context):
        asked = {"text": TEXT, "source_lang": "EN", "target_lang": "DE", "enable_beta_languages": "1"}
        answer = ok(t5.client.post(path, json=asked | {"context": context}))
        return [each["code"] for each in answer.get("translations", [answer])[0].get("warnings", [])]

    assert (codes("A shop."), codes("")) == (["context_not_used"], [])


DEEPLX = {"text": TEXT, "source_lang": "auto", "target_lang": "de"}


@pytest.mark.parametrize("path", ["/translate", "/v1/translate"])
@pytest.mark.parametrize(
    ("query", "header"),
    [(KEY, ""), ("", f"Bearer {KEY}"), ("", f"DeepL-Auth-Key {KEY}"), (KEY, "Bearer other"), ("old", f"Bearer {KEY}")],
)
def test_deeplx_as_pdf2zh_and_browser_add_ons_call_it(client, path, query, header):
    answer = ok(client.post(path + (query and f"?token={query}"), json=DEEPLX, headers={"Authorization": header}))
    assert (answer["code"], answer["data"]) == (200, german(client))
    assert (answer["source_lang"], answer["target_lang"], type(answer["id"])) == ("EN", "DE", int)


def test_deeplx_with_markup_and_as_a_form(client):
    path = f"/translate?token={KEY}"
    answer = ok(client.post(path, json=DEEPLX | {"text": POST[0], "source_lang": "", "tag_handling": "html"}))
    assert answer["data"] == german(client, POST[0], format="html")
    assert ok(client.post(path, data=DEEPLX))["data"] == german(client)
    for body in ({"data": DEEPLX}, {"json": DEEPLX | {"text": [TEXT]}}):
        assert texts_of(client.post(f"/v2{path}", **body)) == [german(client)]


@pytest.mark.parametrize("text", [f"{TEXT}\n{TEXT}", f'{TEXT} " }}]}}'])
def test_subtitle_edit_which_closes_its_json_twice_and_reads_the_alternatives(t5, text):
    body = f'{{ "source_lang": "en", "target_lang": "de", "text": {json.dumps(text)} }}'
    for ending in ("]}", ""):
        answer = ok(t5.client.post("/translate", data=body + ending, content_type="text/plain; charset=utf-8"))
        assert answer["alternatives"] == [german(t5.client, text)]


@pytest.mark.parametrize(
    ("path", "body", "status", "names"),
    [
        ("/translate", DEEPLX, 401, "API key"),
        ("/v1/translate?token=wrong", DEEPLX, 401, "not valid"),
        ("/v2/translate?token=wrong", DEEPLX, 401, "not valid"),
        (f"/translate?token={KEY}", [], 400, "JSON object"),
        (f"/translate?token={KEY}", {"text": TEXT}, 400, "target_lang"),
        (f"/translate?token={KEY}", DEEPLX | {"text": [TEXT]}, 400, "text must be"),
        (f"/v1/translate?token={KEY}", DEEPLX | {"target_lang": "xx"}, 400, "target_lang"),
        (f"/v1/translate?token={KEY}", DEEPLX | {"tag_handling": "pdf"}, 400, "tag_handling"),
    ],
)
def test_deeplxs_errors(locked, path, body, status, names):
    response = locked.client.post(path, json=body)
    assert (response.status_code, response.json["code"], list(response.json)) == (status, status, ["code", "message"])
    assert names in response.json["message"]


def test_a_misspelt_request_of_our_own_is_not_taken_for_deeplxs(t5):
    for body in ({"text": TEXT, "tgt_lang": "de", "source_lang": "en"}, {"src_text": TEXT, "target_lang": "de"}):
        assert t5.client.post("/translate", json=body).json["code"] == "unknown_field"


def test_the_list_of_languages_names_the_model_only_to_a_key(locked, t5_small):
    without, with_key = (locked.client.get("/languages", headers=headers) for headers in ({}, DEEPL_KEY))
    assert (str(t5_small) in without.text, with_key.json[0]["model"]) == (False, str(t5_small))
    assert [row | {"model": ""} for row in without.json] == [row | {"model": ""} for row in with_key.json]
    assert locked.client.get("/languages", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_the_list_of_languages_hides_why_a_model_failed_and_counts_towards_the_rate():
    app = App(api_keys=(KEY,), rate_limit=1)
    app.runtime.models["translate"].failure = "/private/model is damaged."
    first, second, with_key = (app.client.get("/languages", headers=headers) for headers in ({}, {}, DEEPL_KEY))
    assert (first.json["code"], second.json["code"]) == ("model_failed", "rate_limited")
    assert ("/private" in first.text, "/private" in with_key.text) == (False, True)
    assert app.runtime.close()


@pytest.fixture(scope="module")
def lists(tiny):
    """Each list's sources and targets, in lower case."""
    libre, v3 = ok(tiny.client.get("/languages")), ok(tiny.client.get("/v3/languages?resource=translate_text"))
    found = {
        "libretranslate": ([row["code"] for row in libre], [code for row in libre for code in row["targets"]]),
        "v2": [
            [row["language"] for row in ok(tiny.client.get(f"/v2/languages?type={s}"))] for s in ("source", "target")
        ],
        "v3": [[row["lang"] for row in v3 if row[f"usable_as_{side}"]] for side in ("source", "target")],
    }
    return {name: [{code.lower() for code in side} for side in sides] for name, sides in found.items()}


@pytest.mark.parametrize("name", ["libretranslate", "v2", "v3"])
def test_the_lists_have_the_codes_that_clients_look_for(lists, name):
    for side in lists[name]:
        assert {
            "zh",
            "zh-hans",
            "zh-hant",
            "zh-cn",
            "zh-tw",
            "zh-hk",
            "no",
            "nb",
            "tl",
            "fil",
            "nso",
            "he",
            "iw",
        } <= side


def test_every_listed_code_is_taken_as_source_and_target(tiny, lists):
    for code in set().union(*(side for sides in lists.values() for side in sides)):
        asked = {"text": ["12"], "source_lang": code.upper(), "target_lang": code}
        assert texts_of(tiny.client.post("/v2/translate", json=asked)) == ["12"]


def test_each_chinese_code_gives_its_own_script_and_an_alias_says_so(tiny):
    rows = {row["code"]: row for row in tiny.client.get("/languages").json}
    assert {"zh-Hans", "zh-Hant", "nb"} <= set(rows["en"]["targets"])
    assert [code for code in rows["zh-Hant"]["targets"] if code.startswith("zh")] == []
    for code in (code for code in rows if code.startswith("zh")):
        expected = TRADITIONAL if rows[code].get("alias_of", code) == "zh-Hant" else SIMPLIFIED
        asked = {"q": [SIMPLIFIED, TRADITIONAL], "source": "zh", "target": code}
        assert ok(tiny.client.post("/translate", json=asked))["translatedText"] == [expected] * 2


TOOLS = [{"type": "function", "function": {"name": "get_time", "parameters": {"type": "object", "properties": {}}}}]
CALLS = [{"id": each, "type": "function", "function": {"name": f"get_{each}", "arguments": "{}"}} for each in "ab"]
HISTORY = [
    *user("What time is it?"),
    {"role": "assistant", "content": None, "tool_calls": CALLS, "reasoning_content": "Ask the clock."},
    {"role": "tool", "tool_call_id": "b", "content": "Noon"},
    {"role": "tool", "tool_call_id": "a", "content": [{"type": "text", "text": "Monday"}]},
]


def chat(app, messages=None, **fields):
    asked = {"model": "a", "messages": messages or user("Hello"), "max_tokens": 3, "temperature": 0, **fields}
    return app.client.post("/v1/chat/completions", json=asked)


def test_open_webui_offers_tools_with_keys_and_kinds_of_its_own(smol):
    own = {"type": "function", "function": {"name": "files/read.text", "description": None, "type": "function"}}
    assert ok(chat(smol, tools=[own, own, *TOOLS], tool_choice="auto"))["choices"]
    plain, other_kind = ok(chat(smol)), [{"type": "web_search"}]
    answer = ok(chat(smol, tools=other_kind))
    assert answer["usage"]["prompt_tokens"] == plain["usage"]["prompt_tokens"]
    assert answer["choices"][0]["warnings"][0]["code"] == "tools_not_used"
    for fields in ({}, {"tools": [{}, *other_kind], "tool_choice": "none"}, {"tools": [], "tool_choice": "auto"}):
        assert "warnings" not in ok(chat(smol, **fields))["choices"][0]
    with chat(smol, HISTORY, tools=other_kind, stream=True, stream_options={"include_usage": True}) as response:
        *_, end, _, done = (line.removeprefix("data: ") for line in response.text.strip().split("\n\n"))
    assert (json.loads(end)["choices"][0]["warnings"][0]["code"], done) == ("tools_not_used", "[DONE]")


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tools": [], "tool_choice": "required"}, "tool_choice"),
        ({"tool_choice": {"type": "function", "function": {"name": "other"}}}, "tool_choice"),
        ({"tool_choice": {"type": "function"}}, "tool_choice"),
        ({"tool_choice": "any"}, "tool_choice"),
        ({"function_call": {"name": "other"}}, "function_call"),
        ({"function_call": "none", "tool_choice": "required"}, "function_call"),
        ({"tools": [*TOOLS, {"function": {"name": "get_time", "description": "a"}}]}, "tools[1].function.name"),
        ({"tools": [{"function": {"name": 'a"b'}}]}, "tools[0].function.name"),
        ({"functions": [{"name": "a", "parameters": "{}"}]}, "functions[0].parameters"),
        ({"parallel_tool_calls": "no"}, "parallel_tool_calls"),
        ({"messages": [HISTORY[0], {"role": "function", "name": "a", "content": "b"}]}, "messages[1].role"),
        ({"messages": [HISTORY[0], HISTORY[2]]}, "messages[1].role"),
        ({"messages": [{"role": "user"}]}, "messages[0].content"),
    ],
)
def test_a_call_that_cannot_be_made_or_a_broken_history_is_refused(smol, fields, param):
    response = chat(smol, **{"tools": TOOLS, **fields})
    assert (response.status_code, response.json["error"]["param"]) == (400, param)


def test_earlier_calls_and_their_results_reach_the_model_in_one_shape():
    function = CALLS[0]["function"]
    older = [{"role": "assistant", "function_call": function}, {"role": "function", "name": "get_a", "content": None}]
    assert chat_of([Message(**message) for message in HISTORY + older]).messages == [
        *user("What time is it?"),
        {"role": "assistant", "content": "", "tool_calls": CALLS},
        {"role": "tool", "tool_call_id": "b", "content": "Noon"},
        {"role": "tool", "tool_call_id": "a", "content": "Monday"},
        {"role": "assistant", "content": "", "tool_calls": [{**CALLS[0], "id": "call00004"}]},
        {"role": "tool", "tool_call_id": "call00004", "content": ""},
    ]
