"""A sentence that runs over several cues, in SRT, WebVTT, ASS and SSA."""

import pysubs2
import pytest
import srt
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.rewriting import prose, read_file, rewrite
from tests.translation.formats.samples import check_marked
from tests.translation.updating.shouting import Pair
from wordgate.core.errors import BadInputError
from wordgate.translation.text.placeholders import TAG
from wordgate.translation.text.sharing import share

EVENT = "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,"
GERMAN = "Könnten Sie bitte das Licht ausschalten?"


def cues(*texts, kind="srt", step_ms=2000):
    file = pysubs2.SSAFile()
    for number, text in enumerate(texts):
        file.append(pysubs2.SSAEvent(number * step_ms, number * step_ms + 1500, text.replace("\n", "\\N")))
    return file.to_string(kind)


def shown(content, kind="srt"):
    return [(each.start, each.end, each.plaintext) for each in pysubs2.SSAFile.from_string(content, kind)]


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass", "ssa"])
def test_a_sentence_is_translated_whole_and_shared_between_its_cues(kind):
    source = cues("Could you please turn", "the lights off?", "Thanks.", kind=kind)
    assert prose(f"a.{kind}", source) == ["Could you please turn the lights off?", "Thanks."]
    written = rewrite(f"a.{kind}", source, lambda text: GERMAN if "lights" in text else text)
    assert shown(written, kind) == [
        (0, 1500, "Könnten Sie bitte das"),
        (2000, 3500, "Licht ausschalten?"),
        (4000, 5500, "Thanks."),
    ]
    assert rewrite(f"a.{kind}", source, str) == source


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["We all went to", "Paris in May."], ["We all went to Paris in May."]),
        (["Ask Mr.", "Smith."], ["Ask Mr. Smith."]),
        (["If it rains...", "...we stay in."], ["If it rains we stay in."]),
        (["COULD YOU TURN", "THE LIGHTS OFF?"], ["COULD YOU TURN THE LIGHTS OFF?"]),
        (["雨が降ったら、", "家にいます"], ["雨が降ったら、家にいます"]),
        (["- No.\n- Then we", "stay in."], ["- No.", "- Then we stay in."]),
        (["Paris, 1943", "Get down!"], None),
        (["CHAPTER ONE", "It was late."], None),
        (["I thought that you", "- Stop it."], None),
        (["[door closes]", "who is there?"], None),
        (["♪ On and on ♪", "and so it went."], None),
        (["the dog sleeps", "the cat is small"], None),
        (["We went\nto the sea", "to the sea\nin May."], ["We went to the sea", "to the sea in May."]),
        (["Wait...", "What?"], None),
        (["It is my way", "And it is yours"], None),
        (["ありがとう", "大丈夫？"], None),
    ],
)
def test_which_cues_are_one_sentence(texts, expected):
    assert prose("a.srt", cues(*texts)) == (expected or texts)


def test_a_long_silence_another_voice_or_a_cue_between_parts_them():
    assert len(prose("a.srt", cues("Could you", "turn it off?", step_ms=20_000))) == 2
    assert len(prose("a.srt", cues("Could you", "1999", "turn it off?"))) == 2
    for voice, count in ("Jo", 1), ("Al", 2):
        source = f"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Jo>Could you\n\n00:02.000 --> 00:03.000\n<v {voice}>turn?\n"
        assert len(prose("a.vtt", source)) == count


def test_a_sentence_that_never_ends_is_cut():
    assert [len(each.split()) for each in prose("a.srt", cues(*["and on,"] * 20))] == [16, 16, 8]


def srt_of(*texts):
    return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(texts, 1))


def test_each_cue_keeps_its_own_tags_dots_and_lines():
    source = srt_of("<i>If it\nrains...</i>", "{\\an8}<i>...we stay in.</i>")
    written = rewrite("a.srt", source, lambda _: "Wenn es regnet, bleiben wir drinnen.")
    assert written == srt_of("<i>Wenn es\nregnet...</i>", "{\\an8}<i>...bleiben wir drinnen.</i>")


def test_formatting_that_is_cut_is_closed_and_opened_again():
    def move(text):
        return text and "Mach {}das grelle Licht{} bitte aus.".format(*TAG.findall(text))

    written = rewrite("a.srt", srt_of("Could you turn", "the <b>lights</b> off?"), move)
    assert [cue.content for cue in srt.parse(written)] == ["Mach <b>das grelle</b>", "<b>Licht</b> bitte aus."]


@pytest.mark.parametrize(
    ("translation", "parts", "expected"),
    [
        ("Ja.", ["Yes it", " is."], ["Ja.", "Ja."]),
        ("Tu viens ?", ["Are you really really", " in?"], ["Tu", "viens ?"]),
        ("電気を消してもらえますか？", ["Could", " you turn it off?"], ["電気を", "消してもらえますか？"]),
        ("Das ist nun aus und vorbei. Geh du mal heim.", ["Over. Now you go", " home."], None),
    ],
)
def test_where_a_translation_is_cut(translation, parts, expected):
    assert share(translation, parts) == (expected or ["Das ist nun aus und vorbei. Geh du mal", "heim."])


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["a", "Wort,", "Ende.", "電気", "12"]), min_size=4), st.integers(2, 4))
def test_sharing_loses_nothing_and_leaves_no_cue_empty(words, count):
    shares = share(" ".join(words), [" go on"] * count)
    assert (len(shares), all(shares)) == (count, True)
    assert "".join(shares).replace(" ", "") == "".join(words)


def test_only_the_dialogue_of_a_script_changes():
    check_marked(
        "a.ass",
        "[Script Info]\nTitle: Mine\n\n[V4+ Styles]\nFormat: Name, Fontname\nStyle: Default,Arial\n\n[Events]\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        f"{EVENT}{{\\pos(1,2)\\fnTimes New Roman}}⟦Well, then.⟧\\N- ⟦No⟧\\h⟦way!⟧{{check this line later}}\n"
        f"{EVENT}{{\\i1}}⟦Go⟧{{\\i0}} ⟦on, {{⟧\\c&Hff&}}⟦now.⟧\n{EVENT}{{\\p1}}m 0 0 l 9 9{{\\p0}}\n"
        f"{EVENT.replace('Dialogue', 'Comment')}A note.\n",
    )


def test_what_a_model_writes_is_no_override_and_karaoke_is_named():
    source = f"[Events]\n{EVENT}Go.\n{EVENT}{{\\k20}}Hel{{\\k30}}lo\n"
    assert rewrite("a.ssa", source, lambda _: "{\\b1}a\nb") == source.replace("Go.", "(＼b1)a\\Nb")
    assert [each.message[-7:] for each in read_file("a.ass", source.encode()).warnings] == ["line 3."]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("Hello.", "no section"),
        ("[Events]\nDialogue: Go.", "Line 2"),
        (f"[Events]\n{EVENT.replace('01.', 'x.')}", "time"),
    ],
)
def test_a_bad_script_is_refused(content, reason):
    with pytest.raises(BadInputError, match=reason):
        read_file("a.ass", content.encode())


def test_a_term_is_found_across_cues_and_the_sentence_is_located_at_its_first(echo):
    source, fields = (
        cues("Yes.", "Open the customer", "portal now."),
        {"glossary": '{"customer portal": "Kundenportal"}'},
    )
    texts = [text for *_, text in shown(echo.upload("a.srt", source, **fields).text)]
    assert (len(texts), " ".join(texts)) == (3, "Yes. Open the Kundenportal now.")
    segments = echo.upload("a.srt", source, details="true").json["segments"]
    assert [each["location"]["cue"] for each in segments] == [1, 2]


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass"])
def test_an_update_translates_a_sentence_again_whole_if_any_of_its_cues_changes(kind):
    def reverse(text):
        return " ".join(reversed(text.split()))

    pair = Pair(kind, cues("Could you please turn", "the lights off?", "Thanks.", kind=kind), model=reverse)
    pair.edit("Thanks.", "Danke.").change("lights", "radio")
    assert pair.sent == ["Could you please turn the radio off?"]
    assert " ".join(text for *_, text in shown(pair.output, kind)) == "off? radio the turn please you Could Danke."
    assert pair.edit("off?", "aus?").change("Thanks.", "Good.").sent == ["Good."]
    assert "aus?" in pair.output


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["&gt;&gt; Could you,", "&gt;&gt; No.\n&gt;&gt; why"], [" Could you,", " No.", " why"]),
        ([">> Could you,", ">> No."], [">> Could you,", ">> No."]),
        (["Why not", "# la la #", "and so on."], ["Why not", "# la la #", "and so on."]),
        (["It&#39;s late&nbsp;\nand&nbsp;&nbsp;", "we&nbsp;go.&nbsp;"], ["It's late and we\xa0go."]),
        (["\u202bهل يمكنك أن\u202c", "\u202bتطفئ الأنوار؟\u202c"], ["هل يمكنك أن تطفئ الأنوار؟"]),
        (["&rlm;- نعم\n&rlm;- لا", "\u200f- نعم\n\u200f- لا"], ["- نعم", "- لا"] * 2),
    ],
)
def test_the_marks_of_broadcast_and_streamed_captions(texts, expected):
    source = "WEBVTT\n\n" + srt_of(*texts).replace(",000", ".000").replace(",900", ".900")
    assert prose("a.vtt", source) == expected
    assert rewrite("a.vtt", source, str) == source


def test_a_scripts_empty_lines_stay_and_words_beside_a_drawing_are_named():
    source = f"[Events]\n{EVENT}Hi.\\N\\NGo on\\N\\N\n{EVENT}{{\\p1}}m 0 0 l 1 1{{\\p0}}Exit\n"
    assert rewrite("a.ass", source) == source.replace("Hi", "HI").replace("Go on", "GO ON")
    assert [each.message[-7:] for each in read_file("a.ass", source.encode()).warnings] == ["line 3."]


def test_an_update_keeps_a_scripts_empty_lines():
    pair = Pair("ass", f"[Events]\n{EVENT}Hi there.\\N\\NGo on.\\N\n{EVENT}Thanks.\n", model=str.upper)
    assert pair.change("Go on", "Go home").output == f"[Events]\n{EVENT}HI THERE.\\N\\NGO HOME.\\N\n{EVENT}THANKS.\n"


@pytest.mark.parametrize("kind", ["srt", "vtt", "ass"])
@pytest.mark.parametrize(
    "lines",
    [
        "如果明天早上还在下雨，\n我们就留在家里看电影。",
        "明日の朝も雨が降っていたら、\n家で映画を見ましょう。",
        "私たちは新しいコンピューターを\n東京の店で買いました。",
        "我们用 Linux 工作。",
    ],
)
def test_chinese_and_japanese_are_wrapped_again_unless_they_fit_a_line(kind, lines):
    written = rewrite(f"a.{kind}", cues("If it rains\nwe stay in.", kind=kind), lambda _: lines.replace("\n", ""))
    assert shown(written, kind) == [(0, 1500, lines)]
