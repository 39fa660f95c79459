"""Every release's database opens whole. `python -m tests.store.test_released` writes the present version's."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from loadtest.postgres import Postgres, find_initdb
from tests.store.test_glossaries import put
from tests.store.test_memories import add, listed
from tests.store.test_privacy import holding
from tests.support.databases import ended, submit
from tests.support.helpers import App
from tests.support.toys import write_firefox_toy
from wordgate.store import migrations
from wordgate.store.jobs.leases import Leases
from wordgate.store.jobs.progress import Progress
from wordgate.store.location import FILE_NAME
from wordgate.translation.drafts import Draft
from wordgate.translation.reporting import Outcome

RELEASED = Path(__file__).with_name("released")
HEAD = max(Path(migrations.__file__).parent.glob("versions/*.py")).name.partition("_")[0]
KEYS = {"api_keys": ("plain",), "owner_keys": (("sales", "named"),)}
ENTRIES = {"the house is small.": "Das Häuschen 🏠.", "Hello, <b>{name}</b>!": "Grüß dich, <b>{name}</b>!"}
PAGE = "# the house is small.\n\nthe **dog** sleeps.\n\nzzz qqq xxx yyy.\n\nthe cat sleeps.\n"
TRANSLATED = "# Das Häuschen 🏠.\n\ndas **Bello** schläft.\n\nzzz qqq xxx yyy.\n\nMieze schläft.\n"
CENTURY_S = 100 * 365 * 86400


def fill(app):
    """A job in each state, of which one was running as its worker died."""
    add(holding(app, "plain"), "Privat", {"Yes": "Ja"})
    add(holding(app, "named"), "Läden", ENTRIES)
    put(app, "terms", {"dog": "Bello"})
    corrections = '[{"source": "the cat sleeps.", "target": "Mieze schläft."}]'
    fields = {"memory": "Läden", "glossary": "terms", "details": "true", "corrections": corrections}
    for name in ("done.md", "failed.json"):
        ended(app.client, submit(app.client, name, PAGE, **fields).json["id"])
    app.runtime.store.runner.stop()
    submit(app.client, "running.txt", "the dog\nthe cat\n")
    leases = Leases(app.runtime.store.database, app.runtime.settings)
    progress = Progress(leases, leases.claim("", may_take_over=False))
    progress.put("the dog", Outcome(Draft("Gespeichert", models=["ende"])))
    progress.save()
    submit(app.client, "queued.md", PAGE, **fields)


@pytest.fixture(params=sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def released(request, tmp_path):
    if request.param.suffix == ".sqlite":
        shutil.copy(request.param, tmp_path / FILE_NAME)
        return {"data_dir": tmp_path}
    url = request.getfixturevalue("postgres").new_database()
    with psycopg.connect(url) as connection:
        connection.execute(request.param.read_text())
    return {"database_url": url}


def test_it_opens_whole_and_its_jobs_carry_on(released, toy):
    with App(translate_model=str(toy), **KEYS, **released) as app:
        assert holding(app, "plain").translate("Yes", memory="Privat") == "Ja"
        entries = listed(holding(app, "named"), "Läden")["entries"]
        assert {each["source"]: each["target"] for each in entries} == ENTRIES
        texts = ["Hello, {user}!", "the dog"]
        assert app.translate(texts, memory="Läden", glossary="terms") == ["Grüß dich, {user}!", "das Bello"]
        (near,) = app.post("the house is big.", memory="Läden", details=True).json["segments"][0]["matches"]
        assert near["source"] == "the house is small."
        assert add(app, "Läden", ENTRIES | {"No": "Nein"}) == {"added": 1, "replaced": 2, "entries": 3}

        jobs = {each["filename"]: each for each in app.client.get("/jobs").json["jobs"]}
        assert [name.partition(".")[0] for name in jobs] == [each["state"] for each in jobs.values()]
        assert "not valid JSON" in jobs.pop("failed.json")["error"]
        done = f"/jobs/{jobs['done.md']['id']}"
        assert (app.client.get(f"{done}/result").text, len(app.client.get(f"{done}/segments").json["segments"])) == (
            TRANSLATED,
            4,
        )
        assert app.client.get(done).json["warnings"][0]["location"] == {"line": 5}
        app.client.post(f"{done}/corrections", json={"entries": [{"source": "the cat sleeps.", "target": "Sie döst."}]})
        results = {
            name: app.client.get(f"/jobs/{ended(app.client, job['id'])['id']}/result").text
            for name, job in jobs.items()
        }
    assert results == {
        "done.md": TRANSLATED.replace("Mieze schläft", "Sie döst"),
        "queued.md": TRANSLATED,
        "running.txt": "Gespeichert\ndas Katze\n",
    }


def test_the_present_version_has_its_databases():
    assert {f"{HEAD}.sqlite", f"{HEAD}.sql"} <= {path.name for path in RELEASED.iterdir()}


def write_present_version():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), Postgres() as postgres:
        os.environ["WORDGATE_GENERATE_MODEL"] = "none"
        toy, url = write_firefox_toy(Path("ende"), "en", "de"), postgres.new_database()
        for store in ({"data_dir": Path(folder)}, {"database_url": url}):
            with App(translate_model=str(toy), job_keep_s=CENTURY_S, job_lease_s=1, **KEYS, **store) as app:
                fill(app)
        shutil.copy(FILE_NAME, RELEASED / f"{HEAD}.sqlite")
        command = [find_initdb().with_name("pg_dump"), "--inserts", "--no-owner", url]
        lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
        # Its settings differ from one PostgreSQL to the next, and only psql knows the lines with a backslash.
        kept = [line for line in lines if line.strip() and not line.startswith(("--", "SET ", "\\"))]
        (RELEASED / f"{HEAD}.sql").write_text("".join(kept))


if __name__ == "__main__":
    write_present_version()
