"""What `wordgate translate` does with warnings, from a server whose answers the test writes."""

import csv
import io
import json
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from lxml import html

from tests.support.commands import serve_command
from wordgate import cli
from wordgate.commands import findings

WHOLE = {"code": "not_marked", "message": "No marks.", "index": 0}


def warning(**changes):
    about = {"code": "number_changed", "message": "Changed.", "index": 0, "serious": True, "back_translation": None}
    return about | {"source": "At 2.", "translated": "Um 12.", "location": {"line": 3}} | changes


def segment(source, *warnings, translated="Ja.", confidence=0.5):
    where = {"index": 0, "location": {"line": 3, "key": "k"}, "origin": "m"}
    return where | {"source": source, "translated": translated, "confidence": confidence, "warnings": list(warnings)}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(*arguments, warnings=(), segments=()):
        requests = []

        def answer(request):
            requests.append(request.read().decode())
            if "Unreadable" in requests[-1]:
                return httpx2.Response(400, json={"error": "Broken.", "code": "bad_file"})
            done = {"translated": "Hi", "content": "SGk=", "src_lang": "en", "segments": segments}
            done["warnings"] = [*warnings, *(each for part in segments for each in part["warnings"])]
            body = f"event: done\ndata: {json.dumps(done)}\n\n"
            return httpx2.Response(200, text=body, headers={"Content-Type": "text/event-stream"})

        serve_command(monkeypatch, httpx2.MockTransport(answer))
        monkeypatch.setattr(sys, "argv", ["wordgate", "translate", "--to", "de", *arguments])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return SimpleNamespace(status=ending.value.code, told=capsys.readouterr().err.splitlines(), requests=requests)

    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("At 2.")
    return run


def rows_of(name, delimiter=","):
    return list(csv.reader(io.StringIO(Path(name).read_bytes().decode("utf-8-sig"), newline=""), delimiter=delimiter))


@pytest.mark.parametrize(
    ("location", "start"),
    [
        ({"line": 3}, "a.txt:3: warning"),
        ({"line": 3, "key": "menu.open"}, "a.txt:3: warning: key menu.open"),
        ({"line": 3, "key": "At 2."}, 'a.txt:3: warning: key "At 2."'),
        ({"cue": 2, "line": 7}, "a.txt:7: warning: cue 2"),
        ({"paragraph": 4}, "a.txt: paragraph 4: warning"),
        ({"paragraph": 4, "part": "footnotes"}, "a.txt: part footnotes, paragraph 4: warning"),
        ({"part": "notes", "slide": 3}, "a.txt: slide 3, notes: warning"),
        ({"cell": "B3", "part": "comment", "sheet": "Q1 sales"}, 'a.txt: sheet "Q1 sales", cell B3, comment: warning'),
        ({"page": 2}, "a.txt: page 2: warning"),
        ({"column": 2, "line": 9}, "a.txt:9: warning: column 2"),
        ({"line": 14, "part": "OEBPS/ch2.xhtml"}, "a.txt: part OEBPS/ch2.xhtml, line 14: warning"),
        (None, "a.txt: warning"),
    ],
)
def test_a_warning_is_printed_as_a_linters_is(run, location, start):
    result = run("a.txt", warnings=[warning(location=location), WHOLE])
    expected = [f"{start}: Changed. [number_changed]", "    source:      At 2.", "    translation: Um 12."]
    assert (result.status, result.told[1:]) == (0, [*expected, "warning: No marks."])


def test_text_is_named_and_languages_are_told_apart(run, monkeypatch):
    told = run("At 2.", "--to", "fr", warnings=[warning(back_translation="At 12.")]).told
    assert told[::4] == [f"<text>:3: warning: into {each}: Changed. [number_changed]" for each in ("de", "fr")]
    assert told[3] == "    back:        At 12."
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"At 2.")))
    assert run(warnings=[warning()]).told[0].startswith("<stdin>:3: ")


def test_control_characters_do_not_reach_the_terminal(run):
    text = "a\x1b[2J\rb\nc\x9b\u202e"
    fields = dict.fromkeys(("message", "source", "translated", "back_translation"), text)
    told = run("Hi", warnings=[warning(location={"key": text}, **fields), WHOLE | {"message": text}]).told
    assert (len(told), "".join(told).count(r"a\x1b[2J\x0db c\x9b\u202e")) == (5, 6)


@pytest.mark.parametrize(
    ("warnings", "status", "count"),
    [
        ([warning(), warning(), warning(serious=False)], 1, "2 serious warnings."),
        ([warning(serious=False), WHOLE], 0, "0 serious warnings."),
        ([WHOLE | {"code": "possibly_incomplete"}], 1, "1 serious warning."),  # as an older server gives it
    ],
)
def test_strict_fails_on_a_serious_warning_and_still_writes(run, warnings, status, count):
    for given in ("a.txt", "Hello"):
        result = run(given, "--strict", warnings=warnings)
        assert (result.status, result.told[-1]) == (status, count)
    assert Path("a.de.txt").read_text() == "Hi"


def test_new_fields_are_sent_only_when_asked_for(run):
    def sent(*arguments):
        return re.findall(r'"(details|back_translate|mark)"', run(*arguments, "--force").requests[0])

    assert sent("a.txt", "--strict") == sent("Hello", "--strict") == []
    assert sent("a.txt", "--mark", "--back-translate") == ["back_translate", "mark"]
    assert sent("Hello", "--review", "r.csv") == ["details"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Hello --mark", "--mark is for files"),
        ("a.txt --review r.xlsx", "must end in .html or .csv"),
        ("a.txt --review terms.csv", "Add --force"),
        ("a.txt --review terms.csv --glossary terms.csv --force", "is an input"),
        ("a.txt --review link.html --force", "is an input"),
        ("b.html --review b.de.html --force", "A translation would be written"),
        ("Hello --review r.html --output r.html", "A translation would be written"),
        ("a.txt --review r.csv --output r.csv/de", "A translation would be written"),
        ("a.txt --review folder.csv --force", "cannot be written"),
        ("a.txt --review b.html/r.csv", "cannot be written"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(run, arguments, message):
    Path("terms.csv").write_text("house,Haus\n")
    Path("b.html").write_text("<p>Hi</p>")
    Path("link.html").symlink_to("a.txt")
    Path("folder.csv").mkdir()
    result = run(*arguments.split())
    assert (message in result.status, result.requests) == (True, [])


@pytest.mark.parametrize("descriptor", [0, 1])
def test_a_review_does_not_replace_a_redirected_stream(run, monkeypatch, descriptor):
    Path("r.html").write_text("<p>Hi</p>")
    real = os.fstat
    monkeypatch.setattr(os, "fstat", lambda number: os.stat("r.html") if number == descriptor else real(number))
    assert "Choose another --review" in run("--review", "r.html", "--force").status


def test_a_review_has_the_text_that_a_reader_kept_from_the_model(run):
    kept = warning(code="kept_for_formulas", serious=False, source="Paid", location={"sheet": "S", "cell": "B3"})
    run("a.txt", "--review", "r.csv", warnings=[kept], segments=[segment("A", warning())])
    rows = [(row[0], row[2], row[5]) for row in rows_of("r.csv")[1:]]
    assert rows == [("doubtful", "line 3, key k", "A"), ("note", "sheet S, cell B3", "Paid")]


def test_a_review_has_every_row_with_the_doubtful_ones_first(run):
    Path("b.txt").write_text("Unreadable")
    Path("a.txt").chmod(0o600)
    doubtful = segment("C", warning(back_translation="At 12."), warning(code="name_changed"))
    segments = [segment("A", confidence=None), segment("B", warning(serious=False)), doubtful]
    result = run("a.txt", "b.txt", "--to", "fr", "--review", "r.CSV", warnings=[WHOLE], segments=segments)
    _, *rows = rows_of("r.CSV")
    assert [" ".join([row[0], row[4], row[5] or row[8]]) for row in rows] == [
        *("failed de Broken.", "failed fr Broken.", "doubtful de C", "doubtful fr C"),
        *("note de No marks. [not_marked]", "note de B", "note fr No marks. [not_marked]", "note fr B"),
        *("unflagged de A", "unflagged fr A"),
    ]
    reasons = "Changed. [number_changed]\nChanged. [name_changed]"
    assert rows[2][1:] == ["a.txt", "line 3, key k", "en", "de", "C", "Ja.", "0.50", reasons, "At 12."]
    assert (result.status, rows[-1][7], Path("r.CSV").stat().st_mode & 0o777) == (1, "", 0o600)
    assert Path("r.CSV").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_cell_is_a_formula_however_the_table_is_cut(run, delimiter):
    texts = ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "\r=1", "＝1", "a;=1", 'a;"=1', "a\n=1", "a\t=1", 'a",=1']
    Path("=a.txt").write_text("Hi")
    segments = [segment(text, warning(message=text, back_translation=text), translated=text) for text in texts]
    run("=a.txt", "--review", "r.csv", segments=[*segments, segment("a = b; c-d")])
    assert [cell for row in rows_of("r.csv", delimiter) for cell in row if re.match(r"\s*[-=+@＝]", cell)] == []
    assert [rows_of("r.csv")[i][5] for i in (1, -1)] == ["'=1+1", "a = b; c-d"]


def test_a_page_shows_markup_as_text(run):
    text = '</td><img src="x.png"> &amp; שלום'
    doubtful = segment(text, warning(message=text, back_translation=text), translated=text) | {
        "location": {"key": text}
    }
    run("Hello", "--review", "r.html", segments=[segment("Fine."), doubtful])
    page = html.parse("r.html")
    assert (page.xpath("//img | //script | //link"), page.xpath("//tbody/tr/@class")) == ([], ["doubtful", "unflagged"])
    cells = page.xpath("//tbody/tr[1]/td[@dir='auto']")
    assert [(cell.get("lang"), cell.text) for cell in cells] == [("en", text), ("de", text), ("en", text)]


def test_a_place_is_given_in_the_same_order_as_on_the_page():
    script = (Path(cli.__file__).parent / "web/places.js").read_text()
    kinds = json.loads(re.search(r"KINDS = (.*);", script)[1])
    words = findings.place_in_words({kind: kind for kind in reversed(kinds)})
    assert [part.split()[0] for part in words.split(", ")] == kinds
