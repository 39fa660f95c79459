"""Markup and files. A stand-in translator that shouts shows exactly what is taken for prose."""

import base64
import io
import json
import shutil
import subprocess
import zipfile

import docx
import polib
import pytest
import srt
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from client import read_events
from helpers import HAUS, HOUSE, need
from wordgate.settings import Settings
from wordgate.translation.documents import Passage
from wordgate.translation.formats.files import read_file
from wordgate.translation.pacing import Pacer
from wordgate.translation.plans import Plan

TEXT = HOUSE["src_text"]
TIMES = "00:00:01,000 --> 00:00:02,000"
VTT_TIMES = TIMES.replace(",", ".")
PO = f"""# A comment
msgid ""
msgstr ""
"Language: \\n"
"Content-Type: text/plain; charset=CHARSET\\n"

#: main.c:1
msgid "{TEXT}"
msgstr ""

msgctxt "verb"
msgid "Open"
msgstr "Aufmachen"

#, c-format
msgctxt "count"
msgid "One file"
msgid_plural "%d files are \\"open\\".\\n"
msgstr[0] ""
msgstr[1] ""

#~ msgid "Old"
#~ msgstr ""
""".replace('"One file"', '"One file is open.\\n"')


def rewrite(name, content, change=str.upper, target="de"):
    file = read_file(name, content.encode() if isinstance(content, str) else content, None, target, Settings())
    plan = Plan(file.document, Pacer())
    for part in plan.parts:
        part.pieces = [part.text]
    written = file.write("".join(plan.output(change)))
    return written.decode() if isinstance(content, str) else written


def prose(name, content):
    document = read_file(name, content.encode(), None, "de", Settings()).document
    return [
        "".join(c for c in each.text if c < "\U000f0000")
        for each in document
        if isinstance(each, Passage) and each.text
    ]


# What is prose is in ⟦ ⟧.
MARKED = [
    ("a.html", "<!DOCTYPE html><title>⟦Home⟧</title><P class=x>⟦Open the ⟧<b id='a'>⟦red⟧</b>⟦ door.⟧</P>\n"),
    ("a.html", "<script>if (a<b) go()</script><style>p {x: y}</style><p>⟦Run ⟧<code>make <i>it</i></code><!-- a -->"),
    ("a.html", '<div translate="No"><p>Acme<p>Two</div><p class="a notranslate">Acme<p>⟦Yes ⟧<a translate=no>Go</a>'),
    (
        "a.html",
        """<p title='⟦A hint⟧'>⟦See ⟧<img src=red alt="⟦A red door⟧" data-title="no">⟦ now⟧<br>⟦Then⟧</p>""",
    ),
    (
        "a.html",
        "<p>⟦You⟧&nbsp;&amp; ⟦I say⟧ &lt; {{ a > b }} https://example.com/?a=1&amp;b=c</p><pre>a\n b</pre><!-- open",
    ),
    ("a.md", "---\ntitle: Home\n---\n# ⟦Home⟧ #\n\n⟦Title⟧\n===\n\n```sh\nmake it\n```\n\n    code it\n"),
    ("a.md", '⟦Use⟧ `a b`, **⟦b⟧ _⟦it⟧_** [⟦to⟧](<a b> "t") ![⟦alt⟧](x.png) <http://a.b/c> \\* &copy; ~~⟦no⟧~~'),
    (
        "a.md",
        "- [x] ⟦Go⟧\n  1. ⟦On⟧  \n     ⟦line⟧\\\n     ⟦last⟧\n\n> [!NOTE]\n> ⟦Mind⟧ $a_b*c*$ ⟦it⟧[^one] :tada:\n",
    ),
    (
        "a.md",
        "| ⟦One⟧ | ⟦Two⟧ |\n|---|:-:|\n| `a\\|b` ⟦or⟧ | ⟦One⟧<br>⟦two⟧ |\n\n[⟦Docs⟧][d]\n\n[d]: http://a.b/c 'Docs'\n",
    ),
    (
        "a.md",
        '<p align="center">\n  <img alt="⟦Logo⟧"> ⟦Hello⟧\n</p>\n\n⟦Press⟧ <kbd>Enter</kbd> <img alt="⟦Key⟧">.\r\n',
    ),
    (
        "a.srt",
        f"1\n{TIMES} X1:4\n{{\\an8}}<i>⟦Hello⟧</i>\n\n2\n{TIMES}\n- ⟦Yes⟧\n- ⟦No⟧\n\n3\n{TIMES}\n\n4\n{TIMES}\n1999\n",
    ),
    (
        "a.vtt",
        f"WEBVTT\n\nNOTE no\n\nSTYLE\n::cue {{}}\n\nid\n{VTT_TIMES} line:0\n<v Jo>⟦You⟧ &amp; <c.red>⟦me⟧</c>\n",
    ),
    (
        "a.json",
        '{\n\t"open": "⟦Open⟧ \\"{name}\\"",  "n": [1.50, null, "⟦Two⟧"], "@open": {"note": "a note"}, "z": "⟦Z z⟧"}',
    ),
    ("a.vtt", f"WEBVTT\n\n{VTT_TIMES}\n \n⟦the train is late⟧\n \nid\n{VTT_TIMES}\n⟦Yes⟧"),
    ("a.md", "--- \n# a note\ntitle: Home\n...\n⟦Term⟧\n: ⟦meaning⟧\n\n[^1]: ⟦Short⟧\n[^2]: ⟦The house.⟧\n"),
    (
        "a.md",
        '!!! note\n\n    ⟦The house⟧ [[Wiki]]\n\n> <p>⟦Hello⟧</p>\n\n<div translate="no">\n\nAcme\n\n</div>\n\n⟦Yes⟧',
    ),
    ("a.html", '<p>⟦Hello⟧ <?php echo $a->b; ?> &own; &#123;</p><textarea placeholder="⟦Write⟧">mine</textarea>'),
    ("a.txt", "⟦One⟧\r\n\r\n  ⟦two⟧ %s\n"),
]


def unmarked(marked, change=str):
    first, *rest = marked.split("⟦")
    return first + "".join(change(text) + after for text, _, after in (part.partition("⟧") for part in rest))


@pytest.mark.parametrize(("name", "marked"), MARKED)
def test_only_prose_changes(name, marked):
    assert rewrite(name, unmarked(marked)) == unmarked(marked, str.upper)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.html", "<p>The <b>train</b>\n  is <a href=x>late</a>.</p>", ["The train is late."]),
        ("a.html", "<nav><a>Home</a> <a>About us</a></nav>", ["Home", "About us"]),
        ("a.md", "> The *train\n> is* late.", ["The train is late."]),
        ("a.html", "<p><b>H</b>ouse</p>", ["House"]),
        ("a.srt", f"1\n{TIMES}\nThe train\nis late.\n", ["The train is late."]),
    ],
)
def test_what_makes_one_passage(name, content, expected):
    assert prose(name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "word", "expected"),
    [
        ("a.html", "<p title=Go>Go</p>", '<"&', '<p title="&lt;&quot;&amp;">&lt;"&amp;</p>'),
        ("a.html", '<html lang="en"><meta charset=cp1252>Go', "Tür", '<html lang="de"><meta charset=utf-8>Tür'),
        ("a.md", "Go", "1. Mai", "1\\. Mai"),
        ("a.md", "Go", "*a* [b](c) <i>", "\\*a\\* \\[b\\](c) \\<i>"),
        ("a.md", "**Go**을", '"가"', '<strong>"가"</strong>을'),
        ("a.md", "[Go]\n\n[go]: /x", "Los", "[Los][Go]\n\n[go]: /x"),
        ("a.md", "| Go |\n|-|", "a|b", "| a\\|b |\n|-|"),
        ("a.vtt", f"WEBVTT\n\n{VTT_TIMES}\nGo\nGo", "a<b c", f"WEBVTT\n\n{VTT_TIMES}\na&lt;b c\na&lt;b c"),
        ("a.md", "# Go\n[x](#go)", "Los", '# <a id="go"></a>Los\n[x](#go)'),
        ("a.arb", '{"@@locale": "en"}', "", '{"@@locale": "de"}'),
        ("a.json", '["Go"]', '"ü\\', '["\\"ü\\\\"]'),
    ],
)
def test_what_a_model_writes_stays_text(name, content, word, expected):
    assert rewrite(name, content, lambda text: text.replace("Go", word)) == expected


def test_a_catalogue_compiles_with_the_targets_plurals(tmp_path):
    (tmp_path / "ru.po").write_text(rewrite("a.pot", PO, lambda text: text.replace("open", "5% d"), "ru"))
    msgfmt = need(shutil.which("msgfmt"), "gettext")
    assert subprocess.run([msgfmt, "--check", "ru.po"], cwd=tmp_path, capture_output=True).returncode == 0
    catalogue = polib.pofile(tmp_path / "ru.po")
    assert (catalogue.metadata["Language"], catalogue[1].msgstr, catalogue[3].msgstr) == ("ru", "Aufmachen", "")
    assert list(catalogue[2].msgstr_plural.values()) == ['%d files are "5%% d".\n'] * 3
    german = polib.pofile(rewrite("a.po", PO))
    assert german[2].msgstr_plural == {0: "ONE FILE IS OPEN.\n", 1: '%d FILES ARE "OPEN".\n'}


@pytest.mark.parametrize(
    ("flag", "message", "expected"),
    [
        ("java-format", "Go {0}, it''s", "l''an {0}, it''s"),
        ("c-format", "%<PRIu32> errors \\033[1mGo\\\\a", "%<PRIu32> Errors \\033[1ml'an\\\\a"),
    ],
)
def test_a_catalogues_own_syntax_is_kept(flag, message, expected):
    catalogue = f'#, {flag}\nmsgid "{message}"\nmsgstr ""'
    assert rewrite("a.po", catalogue, lambda text: text.replace("Go", "l'an").replace("err", "Err")).endswith(
        f'"{expected}"'
    )


def test_formatting_does_not_split_a_word_or_a_placeholder():
    written = rewrite("a.docx", word_document(["Dear {{", "*name*", "}}, the tr", "*ain is*", " late"]))
    assert [text for text, _ in runs_of(written)[0]] == ["DEAR {{name}}", ", THE TRAIN", " IS", " LATE"]


def word_document(*paragraphs):
    document = docx.Document()
    for runs in paragraphs:
        paragraph = document.add_paragraph()
        for text in runs:
            paragraph.add_run(text.strip("*")).bold = text.startswith("*")
    document.add_table(1, 1).cell(0, 0).text = document.sections[0].header.paragraphs[0].text = TEXT
    document.save(file := io.BytesIO())
    return file.getvalue()


def runs_of(content):
    return [
        [(run.text, run.bold) for run in each.runs if run.text]
        for each in docx.Document(io.BytesIO(content)).paragraphs
    ]


def test_a_word_document_on_a_real_model(t5):
    response = t5.upload(
        "Report.DOCX", word_document(["The ho", "use is wonderful."], ["Open the ", "*red*", " door.\tThanks."])
    )
    assert "Report.de.DOCX" in response.headers["Content-Disposition"]
    document, (whole, styled) = docx.Document(io.BytesIO(response.data)), runs_of(response.data)
    assert whole[0][0] == document.tables[0].cell(0, 0).text == document.sections[0].header.paragraphs[0].text == HAUS
    assert ([bold for _, bold in styled], styled[1][0].lower()[:3], "Tür.\t" in styled[2][0]) == (
        [False, True, False],
        "rot",
        True,
    )


def test_markup_and_files_on_a_real_model(t5):
    assert t5.translate("<p>Open the <b>red</b> door.</p>", format="html") == "<p>Öffnen Sie die <b>rote</b> Tür.</p>"
    assert t5.translate("<p>The house\n  is wonderful.</p>", format="html") == f"<p>{HAUS}</p>"
    for name, marked in MARKED:
        source = unmarked(marked)
        translated = t5.upload(name, source).text
        assert translated != source
        if name == "a.md":
            parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
            tags = [
                sorted(part.split()[0].partition(">")[0] for part in parser.render(text).split("<")[1:])
                for text in (source, translated)
            ]
            assert tags[0] == tags[1]
    cue = "The house\nis wonderful."
    assert [each.content for each in srt.parse(t5.upload("a.srt", f"1\n{TIMES}\n{cue}\n").text)] == [
        "Das Haus ist\nwunderbar."
    ]
    assert webvtt.from_string(t5.upload("a.vtt", f"WEBVTT\n\n{VTT_TIMES}\n{TEXT}\n").text)[0].text == HAUS
    assert polib.pofile(t5.upload("a.po", PO, "auto").text)[0].msgstr == HAUS


WORDS = st.sampled_from(
    ["the", "Red", "door.", "{n}", "%s", "café", "환불을", "https://a.example/b", "🫠", "it's", "12"]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
LAYOUTS = {
    "txt": ("", "{0}\r\n\t{1} `{2}`\n\n"),
    "html": ("<!doctype html>", '<p title="{0}">{1} <b>{2}</b>&nbsp;<i>{0}</i><br>\n {1}<code>{2}</code></p>'),
    "md": ("", "## {0}\n\n- {1} *a {2} b* [{0}](u)\n  {1}\n\n| {2} |\n|-|\n\n"),
    "srt": ("", f"1\n{TIMES}\n<i>{{0}}</i>\n{{1}}\n- {{2}}\n\n"),
    "vtt": ("WEBVTT\n\n", f"{VTT_TIMES} align:start\n<v Jo>{{0}}\n{{1}} <b>{{2}}</b>\n\n"),
}


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(PHRASES, PHRASES, PHRASES), min_size=1, max_size=2))
def test_every_format_comes_back_unchanged_from_a_model_that_copies(echo, rows):
    files = {kind: head + "".join(layout.format(*row) for row in rows) for kind, (head, layout) in LAYOUTS.items()}
    for kind, content in (files | {"json": json.dumps({"rows": rows}, indent=1)}).items():
        assert echo.upload(f"a.{kind}", content).text == content
    catalogue = "".join(f'msgctxt "{i}"\nmsgid "{" ".join(row)}"\nmsgstr ""\n\n' for i, row in enumerate(rows))
    assert [entry.msgstr for entry in polib.pofile(echo.upload("a.po", catalogue).text)] == [
        " ".join(row) for row in rows
    ]
    content = word_document(*([f"{a} ", f"*{b}*", f" {c}"] for a, b, c in rows))
    assert runs_of(echo.upload("a.docx", content).data) == runs_of(content)


@pytest.mark.parametrize(("name", "content"), [*((name, unmarked(marked)) for name, marked in MARKED), ("a.po", PO)])
def test_files_as_people_save_them(name, content):
    content = content.replace("\r\n", "\n")
    clean = rewrite(name, content.encode())
    for encoding in ("utf-8-sig", "utf-16", "utf-32"):
        assert rewrite(name.upper(), content.encode(encoding)) == clean
    assert rewrite(name, content.replace("\n", "\r\n").encode()) == clean.replace(b"\n", b"\r\n")


def test_a_legacy_encoding_is_named_and_then_read(echo):
    text = "주문한 상품이 아직 도착하지 않았습니다."
    assert "may be CP949" in echo.upload("a.txt", text.encode("cp949"), "ko").json["error"]
    assert echo.upload("a.txt", text.encode("cp949"), "ko", encoding="euc-kr").text == text
    page = f'<meta charset="euc-kr">{text}'
    assert echo.upload("a.html", page.encode("cp949"), "ko").text == page.replace("euc-kr", "utf-8")


def zipped(size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/media/zeros", bytes(size))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "status", "reason"),
    [
        ("a.pdf", "x", 400, "'.pdf'"),
        ("a.txt", b"\x89PNG\0\0", 400, "not valid UTF-8"),
        ("a.json", '{"a": }', 400, "line 1 column 7"),
        ("a.json", '["\\ud83d"]', 400, "surrogate"),
        ("a.srt", "Just some text.", 400, "not SRT"),
        ("a.srt", f"1\n{TIMES}\nHi\n\n2\n00:00:03 --> soon\nThere\n", 400, "line 6"),
        ("a.vtt", f"{VTT_TIMES}\nHi\n", 400, "WEBVTT"),
        ("a.vtt", "WEBVTT\n\n00:01 --> x\nHi\n", 400, "line 3"),
        ("a.po", 'msgid "open\nmsgstr ""', 400, "line 1"),
        ("a.po", 'msgid "open"\n', 400, "one msgstr"),
        ("a.po", __file__, 400, "line 1"),
        ("a.md", ">" * 30 + " deep", 400, "nested"),
        ("a.docx", "text", 400, "not a Word document"),
        ("a.docx", zipped(10), 400, "not a Word document"),
        ("a.docx", zipped(101 << 20), 413, "MAX_UNPACKED_BYTES"),
        ("a.txt", "word " * 50_000, 413, "MAX_CHARACTERS"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_file_is_refused(echo, name, content, status, reason):
    response = echo.upload(name, content)
    assert (response.status_code, reason in response.json["error"]) == (status, True), response.json


def test_a_file_streams_its_progress(t5):
    fields = {"glossary": '{"Yes": "Jawohl"}', "stream": "true"}
    with t5.upload("../메모.txt", f"{TEXT}\nYes\n{TEXT}", "auto", **fields) as response:
        *deltas, (_, done) = read_events(response.data.splitlines())
    assert [delta["progress"] for _, delta in deltas] == [pytest.approx(0.5, abs=0.05), 1]
    assert (done["filename"], base64.b64decode(done["content"]).decode()) == ("메모.de.txt", f"{HAUS}\nJawohl\n{HAUS}")
    assert t5.upload("a.txt", TEXT, format="html").json["code"] == "unknown_field"
    assert "multipart" in t5.client.post("/translate/file", json=HOUSE).json["error"]
