"""`wordgate translate` on a list of toy translators, in this process."""

import csv
import sys

import httpx2
import pytest

from tests.support import toys
from tests.support.commands import serve_command
from tests.support.helpers import App
from wordgate import cli

CATALOGUE = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "the house"\nmsgstr ""\n\nmsgid "a dog"\nmsgstr "{}"\n'


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    root = tmp_path_factory.mktemp("toys")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(toys.WORDS, "nn", ["eit", *toys.WORDS["de"][1:]])
        for target in ("de", "nn"):
            toys.write_firefox_toy(root / f"en{target}", "en", target)
    weights = toys.write_opus_toy(root / "enfr", "en", "fr") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with App(translate_model=str(root)) as app:
        yield app


@pytest.fixture
def run(app, tmp_path, monkeypatch):
    def run(*arguments):
        serve_command(monkeypatch, httpx2.WSGITransport(app.client.application))
        monkeypatch.setattr(sys, "argv", ["wordgate", "translate", "--from", "en", *arguments])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code

    monkeypatch.chdir(tmp_path)
    return run


def test_nynorsk_is_not_taken_for_norwegian(run, tmp_path):
    (tmp_path / "a.po").write_text(CATALOGUE.format("", ""))
    assert run("a.po", "--to", "nn") == 0
    assert [part in (tmp_path / "a.nn.po").read_text() for part in ("Language: nn", "eit Haus")] == [True, True]


def test_a_file_is_named_for_the_language_that_the_model_wrote(app, tiny):
    names = [each.upload("a.txt", "the house", target="nn").headers["Content-Disposition"] for each in (app, tiny)]
    assert [name.rpartition("=")[2] for name in names] == ["a.nn.txt", "a.no.txt"]


def test_a_catalogue_in_a_language_that_m2m100_lacks_is_not_relabelled(app):
    response = app.upload("a.po", CATALOGUE.format("te", "ఒక కుక్క"))
    assert ("Language: te" in response.text, "mixed_languages" in response.headers["X-Warnings"]) == (True, True)


def test_a_model_that_fails_does_not_stop_the_other_languages(run, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("the house")
    assert run("a.txt", "--to", "fr,de") == 1
    assert ((tmp_path / "a.de.txt").read_text(), "1 of 2 failed" in capsys.readouterr().err) == ("das Haus", True)


def test_a_copied_sentence_is_reported_and_reviewed(echo, run, app, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(app, "client", echo.client)
    text = "The shop on the corner will be closed for the whole of the winter."
    (tmp_path / "a.txt").write_text(f"\n\n{text}\n")
    assert run("a.txt", "--to", "de", "--strict", "--review", "r.csv") == 1
    assert "\na.txt:3: warning: " in capsys.readouterr().err
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    assert (row["Status"], row["Place"], row["Source"]) == ("doubtful", "line 3", text)
    assert "[wrong_language]" in row["Reasons"]
