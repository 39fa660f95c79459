"""A format is one module and one line in the registry."""

import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.commands import serve_command
from wordgate import cli
from wordgate.translation.documents import File, Passage, splice
from wordgate.translation.formats.reader import TextReader
from wordgate.translation.formats.registry import FORMATS, Format, formats_by_suffix

GLOSSARY = '{"Open": "Auf"}'


class PairsReader(TextReader):
    def parse(self, source):
        values = re.finditer(r"(?<==).+", source)
        return File(splice(source, ((*found.span(), [self.budget.add(Passage(found[0]))]) for found in values)))


@pytest.fixture
def pairs():
    FORMATS.append(Format("pairs", ".pairs", "text/x-pairs", f"{__name__}:PairsReader"))
    yield "Open=Open\n"
    FORMATS.pop()


def test_a_new_format_is_served_by_the_route_and_offered_by_the_page(tiny, pairs):
    response = tiny.upload("menu.pairs", pairs.encode("utf-16"), glossary=GLOSSARY)
    assert (response.text, response.content_type) == ("Open=Auf\n", "text/x-pairs; charset=utf-8")
    assert "menu.de.pairs" in response.headers["Content-Disposition"]
    assert re.search('accept="([^"]*pairs)"', tiny.client.get("/").text)[1].split(",") == list(formats_by_suffix())


def test_a_new_format_is_found_by_the_command(tiny, pairs, tmp_path, monkeypatch):
    (tmp_path / "menus").mkdir()
    (tmp_path / "menus/file.pairs").write_text(pairs)
    (tmp_path / "terms.json").write_text(GLOSSARY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")  # or the command would, for good
    monkeypatch.setattr(sys, "argv", "wordgate translate menus -f en -t de --glossary terms.json".split())
    serve_command(monkeypatch, httpx2.WSGITransport(tiny.client.application))
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert (tmp_path / "menus.de/file.pairs").read_text() == "Open=Auf\n"


def test_the_manual_lists_every_suffix():
    manual = (Path(__file__).parents[3] / "docs/formats.md").read_text()
    table = manual.partition("\n## Formats\n")[2].partition("\n#")[0]
    first_cells = "".join(re.findall(r"(?m)^\|([^|]*)", table))
    assert sorted(re.findall(r"`(\.\w+)`", first_cells)) == sorted(formats_by_suffix())


def test_listing_the_formats_loads_no_reader():
    script = "import sys, wordgate.cli; print(*(name for name in sys.modules if '.translation.' in name))"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"wordgate.translation.formats", "wordgate.translation.formats.registry"}
