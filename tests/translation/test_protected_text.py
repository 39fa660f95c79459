"""Placeholders, terms, streams and scripts in plain text."""

import json
import random
from copy import copy

import pytest

from client import read_events
from tests.support.helpers import HOUSE
from wordgate.engine.seq2seq.beam_search import Output
from wordgate.translation.glossary.terms import Glossary
from wordgate.translation.sentences import SentenceTranslator
from wordgate.translation.text.placeholders import ANY, Placeholders, keeps_structure
from wordgate.translation.text.protected_spans import find_protected, protect
from wordgate.translation.text.segmenting import Segmenter, Sentence
from wordgate.translation.text.wrapping import join_lines

# What must be protected is in ⟦ ⟧.
MARKED = [
    "Hi ⟦{{user.name}}⟧, you have ⟦%1$d⟧ files.",
    "Delete ⟦{count}⟧ files?",
    "⟦%s⟧ sent ⟦%(n)d⟧ letters to ⟦${user.home}⟧ and ⟦%{who}⟧ for ⟦%.2f⟧⟦%%⟧ of ⟦$TOTAL⟧.",
    "See ⟦https://example.com/red-house?a=1&b=%20⟧. Or write to ⟦jo.doe+x@example.co.uk⟧, please.",
    "The page (⟦https://example.org/wiki/Door_(band)⟧) is on ⟦www.example.de⟧!",
    "Run ⟦`make the test`⟧ with ⟦--dry-run⟧ in ⟦/usr/local/bin⟧ and call ⟦read_file()⟧.",
    "You have ⟦{n, plural, one {# file}}⟧ since ⟦{day, date, short}⟧.",
    "Open the ⟦<b>⟧red⟦</b>⟧ door⟦<br/>⟧ of ⟦<0>⟧your house⟦</0>⟧ ⟦&amp;⟧ go.",
    "First this:\n⟦```\nprint the house\n```⟧\nThen the door.",
    "Take a 20%discount, 5% more or a 3%-increase on $50 and/or 3 < 4 > 2, e.g. at 9 a.m.",
    "Hello ⟦$1⟧, the house of ⟦%name%⟧ is at ⟦example.de/red-house⟧ until ⟦%H⟧:⟦%M⟧.",
    "He said ⟦{⟧this is just some prose⟦}⟧ to me.",
    'The ⟦:field⟧ is required, and must be (⟦:min⟧-⟦:max⟧) or "⟦:Other_one⟧".',
    "The ⟦<color=green>⟧door⟦</color>⟧ is ⟦<size=+2>⟧open⟦</size>⟧.",
    "A day at the ⟦#beach⟧ with ⟦@friend⟧ ⟦:sun:⟧",
    "Ask ⟦@jo.doe⟧, ⟦@al@example.social⟧ or ⟦<@U12>⟧ in ⟦#dev-ops⟧!⟦:+1:⟧⟦:red_heart:⟧",
    "Note: this is C# at 12:30:45, number #1, 3 @ 5 euros, a ratio of 1:x [door closes] :-)",
    r"I ⟦{\i1}⟧really⟦{\i0}⟧ like it.",
    "The ⟦[color=red]⟧house⟦[/color]⟧ is [b] or [code] in the plan.",
    "It cost $2 billion, and I don`t think it`s enough.",
]


def unmarked(text):
    return text.replace("⟦", "").replace("⟧", "")


@pytest.mark.parametrize(
    "marked",
    [
        *MARKED,
        "⟦https://example.com/a⟧를 보세요",
        "詳細は⟦https://example.com/wiki/東京⟧。⟦a@example.jp⟧まで",
        "選択された⟦:attribute⟧は⟦@jo⟧さんの ⟦#tag⟧で、C#で注意:これ ⟦#话题#⟧今天",
        "⟦@jo⟧วันนี้อากาศดีมาก ⟦#tag⟧ສະບາຍດີ ⟦#วันนี้⟧",
        "⟦%1⟧ and ⟦%10⟧",
        "Halkın %90 kadarı",
        f"Is ⟦{'d41d8cd9' * 4}⟧ or ⟦{'1' * 80}x⟧ the Donaudampfschifffahrtsgesellschaftskapitän's MP3?",
        f"Use ⟦{'xQzkLmPw' * 4}⟧ or ⟦_{'d41d8cd9' * 4}_⟧ and ⟦__{'d41d8cd9' * 4}⟧ for it",
        "See ⟦Admin::User⟧, ⟦com.example.app.Main⟧ and ⟦org.acme.Tool$Part⟧, e.g.Here or so:: it ends.Next",
        "DONAUDAMPFSCHIFFFAHRTSGESELLSCHAFTEN und DonaudampfschifffahrtsmitarbeiterInnen",
        f"The key ⟦{'AbCd' * 10}12⟧ is new.",
    ],
)
def test_what_is_protected(marked):
    hidden = protect(unmarked(marked), placeholders := Placeholders())
    assert ANY.sub(lambda found: f"⟦{placeholders.reveal(found[0])}⟧", hidden) == marked


@pytest.mark.parametrize("marked", MARKED)
def test_a_real_model_keeps_each_once_and_translates_the_rest(t5, marked):
    text, kept = unmarked(marked), [part.partition("⟧")[0] for part in marked.split("⟦")[1:]]
    translated = t5.translate(text)
    assert translated != text
    assert [translated.count(each) for each in kept] == [text.count(each) for each in kept]


@pytest.mark.parametrize(
    "text", [*map(unmarked, MARKED), "{name}님이 <b>환불</b>을 %d건 요청", "a\U00100000b {x}th \U000f0000"]
)
def test_protected_text_comes_back_unchanged(echo, text):
    assert echo.translate(text) == text


def test_a_sentence_is_translated_whole_and_untranslated_choices_are_pointed_out(t5):
    marked = t5.translate("X1 has opened the door.")
    assert t5.translate("{name} has opened the door.") == marked.replace("X1", "{name}") != marked
    assert t5.post(unmarked(MARKED[6])).json["warnings"][0]["code"] == "choices_not_translated"


@pytest.mark.parametrize(
    ("source", "translation", "is_kept"),
    [
        ("<a>x</a> <b>y</b>", "<b>y</b> <a>x</a>", True),
        ("<a>x</a> <b>y</b>", "<a>x <b>y</a></b>", False),
        ("<a>x</a> <b>y</b>", "<a>x <b>y</b></a>", False),
        ("<a>x</a>", "</a>x<a>", False),
        ("<a>x</a>", "x<a> </a>", False),
        ("{a} {b}", "{b} {a}", True),
        ("%s %d", "%d %s", False),
        ("{a}", "{a} {a}", False),
    ],
)
def test_the_check(source, translation, is_kept):
    hidden = protect(source, placeholders := Placeholders())
    for character, original in placeholders.originals.items():
        translation = translation.replace(original, character)
    assert keeps_structure(hidden, translation) == is_kept


@pytest.mark.parametrize("damage", [("1", ""), ("2", "1"), ("1", "1 X1 Z1"), ("1", "3")])
def test_a_model_that_damages_markers_is_worked_around(echo, damage):
    tokenizer = echo.runtime.translation.model.tokenizer

    def run(task):
        return Output(tokenizer.encode(tokenizer.decode(task.source[1:-1]).replace(*damage).upper()), True)

    translator = SentenceTranslator(tokenizer, 1024, run, ("en", "de"), 2)
    hidden = protect("Send %s the <b>red</b> box.", placeholders := Placeholders())
    assert placeholders.reveal(translator.translate(hidden)) == "SEND %s THE <b>RED</b> BOX."
    assert translator.warnings == {"translated_in_parts"}


def answering(app, text, answer, target="de"):
    """Translate with a model that gives this answer, whether or not its vocabulary could spell it."""
    tokenizer = copy(app.runtime.translation.model.tokenizer)
    tokenizer.decode, tokenizer.prefixes = lambda _: answer, lambda *_: ((), ())
    translator = SentenceTranslator(tokenizer, 512, lambda task: Output(task.source, True), ("en", target), 2)
    hidden = protect(text, placeholders := Placeholders())
    return placeholders.reveal(translator.translate(hidden)), translator.warnings


@pytest.mark.parametrize("answer", ["X২ ও X১", "X۲ ও X ۱", "X٢ ও X१", "X๒ ও X１"])
def test_markers_come_back_in_any_digits(tiny, answer):
    assert answering(tiny, "{a} or {b}", answer) == ("{b} ও {a}", set())


@pytest.mark.parametrize(
    "pair", [(r"{\i1}", r"{\i0}"), (r"{\b1\i1}", r"{\i0\b0}"), (r"{\c&HFF&}", r"{\c&H00&}"), (r"{\u1}", r"{\r}")]
)
def test_a_subtitles_overrides_hug_their_words(tiny, pair):
    text, expected = "I {}really{} like it.".format(*pair), "Ich mag es {}sehr{} gern.".format(*pair)
    assert answering(tiny, text, "Ich mag es X1 sehr X2 gern.") == (expected, set())


@pytest.mark.parametrize(
    ("target", "answer", "expected"),
    [
        ("zh", "你好, X1! 他说:好吗?", "你好，{a,b}！他说：好吗？"),
        ("ja", "はい,X1です.", "はい、{a,b}です。"),
        ("zh", "X1 时间:12:30,共1,000.5元;见 Hello, world.", "{a,b} 时间：12:30，共1,000.5元；见 Hello, world。"),
        ("zh", "X1 北京 (Beijing, China) 的 f(x) 和文件.txt...", "{a,b} 北京（Beijing, China）的 f(x) 和文件.txt..."),
        ("zh", "X1 用Yahoo!和iPhone,真的?!", "{a,b} 用Yahoo!和iPhone，真的？！"),
        ("zh", "X1 说“好,走吧.” :)", "{a,b} 说“好，走吧。” :)"),
        ("zh", "X1, hello!", "{a,b}, hello!"),
        ("ko", "X1, 韓國!", "{a,b}, 韓國!"),
    ],
)
def test_chinese_and_japanese_get_their_own_punctuation(tiny, target, answer, expected):
    assert answering(tiny, "see {a,b} here.", answer, target) == (expected, set())


def test_sentences_end_beside_stand_ins():
    hidden = protect("<b>Stop.</b> Ask {name}. {name} knows. <i>Go</i> now.", placeholders := Placeholders())
    pieces = Segmenter("en", "de", lambda _: True).split(hidden)
    found = [placeholders.reveal(piece.text) for piece in pieces if isinstance(piece, Sentence)]
    assert found == ["<b>Stop.</b>", "Ask {name}.", "{name} knows.", "<i>Go</i> now."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("환불을 원해요. 환불해 주세요. 부분환불 환불금", "R을 원해요. R해 주세요. 부분환불 환불금"),
        ("すぐ返金してください。iPhoneの返金方法", "すぐRしてください。PのM"),
        ("Cart, CART and carts or a shopping  cart; us US", "C, C and carts or a S; we USA"),
        ("It is IT’s job", "It is E’s job"),
    ],
)
def test_where_terms_match(text, expected):
    terms = {"환불": "R", "返金": "R", "返金方法": "M", "iphone": "P", "cart": "C", "shopping cart": "S"}
    hidden = Glossary(terms | {"us": "we", "US": "USA", "IT": "E"}).hide(text, placeholders := Placeholders())
    assert placeholders.reveal(hidden) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The <b>customer</b> portal is", "The <b>K</b> is"),
        ("<b>The customer </b> portal is", "<b>The K</b> is"),
        ("The customer <b>portal is</b>", "The <b>K is</b>"),
        ("The <b>customer</b> <i>portal</i> is", "The <b><i>K</i></b> is"),
        ("customer portal<sup>1</sup>, customer\nportal", "K<sup>1</sup>, customer\nportal"),
        ("On Amazon.com, AMAZON.COM Prime or amazon.com/x", "On A, P or amazon.com/x"),
        ("User_Name, {name}, {Name}, customer.com", "U, N, {Name}, customer.com"),
    ],
)
@pytest.mark.parametrize("is_markup", [False, True])
def test_terms_match_across_tags_and_in_protected_words(text, expected, is_markup):
    terms = {"customer portal": "K", "amazon.com": "A", "amazon.com prime": "P", "user_name": "U", "{name}": "N"}
    hidden = protect(text, first := Placeholders())
    second = Placeholders(hidden) if is_markup else first
    hidden = Glossary(terms).hide(hidden, second, first.originals if is_markup else None)
    assert first.reveal(second.reveal(hidden)) == expected


def test_a_glossary_on_a_real_model(t5):
    glossary = {"house": "<Wordgate & Co>"}
    assert t5.translate("The house is wonderful.", glossary=glossary).count("<Wordgate & Co>") == 1
    page = t5.translate("<p>Open the <b>front</b> door.</p>", glossary={"front door": "Portal"}, format="html")
    assert "<b>Portal</b>" in page
    assert "&lt;Wordgate &amp; Co&gt;" in t5.translate("<p>The house is red.</p>", glossary=glossary, format="html")
    assert t5.post("Hello", glossary={" ": "x"}).json["code"] == "invalid_field"


@pytest.mark.parametrize(
    ("name", "layout"),
    [("a.html", "<p>{}</p>"), ("a.md", "# {}\n"), ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n{}\n")],
)
def test_a_term_is_found_in_what_a_format_protects(tiny, name, layout):
    glossary = json.dumps({"buy on amazon.com": "Kaufen & sparen"})
    answer = tiny.upload(name, layout.format("Buy on Amazon.com"), glossary=glossary).text
    assert layout.format("Kaufen & sparen").strip() in answer.replace("&amp;", "&")


def test_joining_lines(t5):
    text = "# Title\nThe train\r\n  is a well-\nknown one.\n\n- a\n- b\n  c\n\n注文を\nしました"
    assert join_lines(text) == "# Title\nThe train is a well-known one.\n\n- a\n- b c\n\n注文をしました"
    assert t5.translate("The house\nis wonderful.\n", join_lines=True) == t5.translate("The house is wonderful.\n")


@pytest.mark.parametrize(("layout", "format"), [("{} ", "text"), ("<p>{}</p>", "html")])
def test_a_stream_sends_sentences_in_order(t5, layout, format):
    text = "".join(map(layout.format, ["The train to the airport leaves every twenty minutes.", "Yes.", "Call {me}."]))
    request = {**HOUSE, "src_text": [text, "", "12"], "format": format}
    with t5.client.post("/translate", json=request | {"stream": True}) as response:
        *deltas, done = read_events(response.data.splitlines())
    assert done == ("done", t5.client.post("/translate", json=request).json)
    assert ["".join(d["text"] for _, d in deltas if d["index"] == i) for i in range(3)] == done[1]["translated"]
    progress = [delta["progress"] for _, delta in deltas]
    assert 0 < progress[0] < progress[1] < progress[2] == progress[-1] == 1
    assert (
        t5.client.post("/translate", data=json.dumps(request | {"stream": True, "tgt_lang": "ko"})).status_code == 400
    )


@pytest.mark.parametrize(
    ("text", "pair", "expected"),
    [
        ("这个软件的头发很长 `汉`", ("en", "zh-TW"), "這個軟件的頭髮很長 `汉`"),
        ("這個軟件的頭髮很長", ("zh-Hant", "en"), "这个软件的头发很长"),
        ("這個軟件的頭髮很長", ("auto", "zh-CN"), "这个软件的头发很长"),
        ("这个软件,头发?", ("en", "zh-HK"), "這個軟件，頭髮？"),
        ("这个软件", ("zh", "zt"), "這個軟件"),
        ("東京に行く", ("ja", "en"), "東京に行く"),
    ],
)
def test_traditional_chinese(echo, text, pair, expected):
    assert echo.translate(text, *pair) == expected


def test_the_quick_look_at_plain_prose_passes_over_nothing_that_the_search_would_find():
    parts = [*"`@<>[]{}%$\\|#&_/.:;()-~+\"' ", *"a b s n Ab 1 www com mailto".split(), "a1" * 16]
    chance, found = random.Random(0), 0
    for _ in range(10_000):
        text = "".join(chance.choices(parts, [1] * 25 + [4] * (len(parts) - 25), k=chance.randint(1, 5)))
        if any(find_protected(text)):
            found += 1
            assert protect(text, Placeholders(text)) != text
    assert found > 1000
