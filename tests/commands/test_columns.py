from pathlib import Path

import pytest

ROWS = "id,one,two\n1,the house,the dog\n"


@pytest.mark.parametrize("way", ["request", "job", "local"])
def test_columns_reach_the_reader(command, way):
    more = "".join(f"{n},a cat,the dog sees {n} cat\n" for n in range(30)) if way == "job" else ""
    Path("a.csv").write_text(ROWS + more)
    command.is_local = way == "local"
    assert command("a.csv", "--columns", "Two", "--columns", "1", "--bilingual") == 0
    assert Path("a.de.csv").read_text().splitlines()[1] == "1,the house,das Hund"
    assert "bilingual does not apply to csv" in command.told
    assert any(each.path == "/jobs" for each in command.requests) == (way == "job")


@pytest.mark.parametrize("option", [(), ("--columns", "en")])
def test_an_update_fills_the_targets_column_from_the_sources(command, option):
    for text, translation in [("the house", "das Haus"), ("the dog", "das Hund")]:
        Path("a.csv").write_text(f"key,fr,en,de\na,le mot,{text},\n")
        assert command("a.csv", "--update", "--from", "en", *option) == 0
        assert Path("a.de.csv").read_text() == f"key,fr,en,de\na,le mot,{text},{translation}\n"
