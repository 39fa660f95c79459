"""Jobs in one process. tests/store/test_restarts.py kills real workers."""

import json
import sys
from contextlib import closing, suppress
from functools import partial

import gevent
import pytest

from tests.store.test_memories import add, listed
from tests.support.databases import ended, submit
from tests.support.helpers import App
from wordgate.core import pacing
from wordgate.core.errors import TooLargeError
from wordgate.core.settings import Settings
from wordgate.store.database import Database
from wordgate.store.glossaries import Glossaries
from wordgate.store.jobs import runner
from wordgate.store.jobs.leases import Leases
from wordgate.store.jobs.queue import Jobs
from wordgate.translation.request import Options
from wordgate.translation.run import TranslationRun
from wordgate.translation.sources import Upload

PAGE = "# the house\n\nthe **dog** sleeps.\n\nzzz qqq xxx yyy.\n"


def book(lines):
    return "".join(f"the dog sees {number} cat.\n" for number in range(lines))


@pytest.fixture
def asked(monkeypatch):
    """The sentences that models have finished."""
    texts, ask = [], TranslationRun._ask_models

    def noting(run, plan, number):
        outcome = ask(run, plan, number)
        texts.append(plan.sentences[number].text)
        return outcome

    monkeypatch.setattr(TranslationRun, "_ask_models", noting)
    return texts


def until(condition):
    with gevent.Timeout(60):
        while not condition():
            gevent.sleep(0.002)


def test_a_job_gives_what_the_file_route_does(app):
    accepted, direct = submit(app.client, "a.md", PAGE), app.upload("a.md", PAGE, details="true").json
    assert (accepted.status_code, accepted.json["state"]) == (202, "queued")
    assert app.client.get(f"{accepted.location}/result").json["code"] == "job_not_done"
    job = ended(app.client, accepted.json["id"])
    assert (job["state"], job["progress"], job["warnings"]) == ("done", 1, direct["warnings"])
    assert job["warnings"][0]["location"] == {"line": 5}
    result, plain = app.client.get(f"{accepted.location}/result"), app.upload("a.md", PAGE)
    assert result.text == plain.text == "# das Haus\n\ndas **Hund** schläft.\n\nzzz qqq xxx yyy.\n"
    for header in ("Content-Disposition", "Content-Type", "X-Warnings", "X-Model", "Cache-Control"):
        assert result.headers[header] == plain.headers[header]
    assert "Accept-Ranges" not in result.headers
    assert app.client.get(f"{accepted.location}/segments").json["code"] == "no_segments"
    assert [app.client.delete(accepted.location).status_code for _ in range(2)] == [204, 404]


def test_a_correction_reaches_the_file_and_the_memory_and_no_model_runs(app, name, asked):
    add(app, name, {"the house": "Daheim"})
    app.client.put(f"/glossaries/{name}", json={"src_lang": "en", "tgt_lang": "de", "terms": {"dog": "Bello"}})
    job = submit(app.client, "a.md", PAGE, memory=name, glossary=name, details="true").json["id"]
    assert ended(app.client, job)["warnings"]
    app.client.delete(f"/glossaries/{name}")
    segments = app.client.get(f"/jobs/{job}/segments").json["segments"]
    assert segments[1]["tagged"] == {"source": "the <g1>dog</g1> sleeps.", "translated": "das <g1>Bello</g1> schläft."}
    entries = [{"source": segments[2]["tagged"]["source"], "target": "Schnarch *laut*."}]
    again = app.client.post(f"/jobs/{job}/corrections", json={"entries": entries})
    assert (again.status_code, again.json["state"], again.json["progress"]) == (202, "queued", 0)
    assert ended(app.client, job)["warnings"] == []
    assert app.client.get(f"/jobs/{job}/result").text == "# Daheim\n\ndas **Bello** schläft.\n\nSchnarch \\*laut\\*.\n"
    assert len(asked) == 2
    assert listed(app, name)["entries"][-1]["target"] == "Schnarch *laut*."
    app.client.delete(f"/memories/{name}")
    app.client.post(f"/jobs/{job}/corrections", json={"entries": [], "memory": ""})
    assert [each["code"] for each in ended(app.client, job)["warnings"]] == ["memory_not_found"]


@pytest.mark.parametrize(
    ("file", "fields", "code"),
    [
        ("a.rar", {}, "unsupported_format"),
        ("a.pdf", {}, "bad_file"),
        ("a.txt", {"tgt_lang": "ko"}, "unsupported_pair"),
        ("a.txt", {"memory": "absent"}, "memory_not_found"),
        ("a.txt", {"glossary": "2024"}, "glossary_not_found"),
        ("a.txt", {"keep": json.dumps(["("])}, "invalid_field"),
        ("a.txt", {"stream": "true"}, "invalid_field"),
        ("a.txt", {"encoding": "nonsense"}, "bad_encoding"),
    ],
)
def test_what_cannot_work_is_refused_at_once(app, file, fields, code):
    assert submit(app.client, file, "the house", **fields).json["code"] == code


@pytest.mark.parametrize(("text", "source"), [("123", "auto"), ("das Haus", "de")])
def test_a_correction_without_two_languages_is_kept_in_no_memory(app, name, text, source):
    job = ended(app.client, submit(app.client, "a.txt", text, src_lang=source).json["id"])["id"]
    body = {"entries": [{"source": text, "target": "a"}], "memory": name}
    assert app.client.post(f"/jobs/{job}/corrections", json=body).json["field"] == "memory"
    assert app.client.get(f"/memories/{name}").status_code == 404


def test_a_bad_file_fails_with_the_reason(app):
    job = ended(app.client, submit(app.client, "a.json", "{").json["id"])
    assert (job["state"], job["code"], "not valid JSON" in job["error"]) == ("failed", "bad_file", True)
    assert "not valid JSON" in app.client.get(f"/jobs/{job['id']}/result").json["error"]
    assert app.client.post(f"/jobs/{job['id']}/corrections", json={"entries": []}).status_code == 409
    assert app.client.get("/jobs/a%00").status_code == 404


def test_deleting_stops_the_work(app, asked):
    job = submit(app.client, "a.txt", book(7000)).json["id"]
    until(lambda: asked)
    app.client.delete(f"/jobs/{job}")
    assert ended(app.client, submit(app.client, "a.txt", "the cat").json["id"])["state"] == "done"
    assert len(asked) < 7000


def test_reading_a_book_gives_way_only_while_a_request_needs_the_model(toy, tmp_path, monkeypatch):
    pauses, sleep = [], gevent.sleep
    monkeypatch.setattr(pacing, "YIELD_AFTER_S", -1)
    monkeypatch.setattr(pacing, "GIVE_WAY_S", 0)
    monkeypatch.setattr(gevent, "sleep", lambda seconds: pauses.append(seconds) or sleep(seconds))
    with App(translate_model=str(toy), data_dir=tmp_path) as app:
        ended(app.client, submit(app.client, "a.txt", book(2)).json["id"])
        app.client.post("/translate", json={"src_text": book(2), "src_lang": "en", "tgt_lang": "de"})
        assert 0 not in pauses
        with app.runtime.translation.admission.hold("another", 1):
            assert ended(app.client, submit(app.client, "a.txt", book(2)).json["id"])["state"] == "done"
        assert 0 in pauses


def test_a_book_makes_way_and_repeats_nothing(app, asked, monkeypatch):
    monkeypatch.setattr(runner, "TURN_S", 0)
    monkeypatch.setattr(runner, "TURN_PER_START", 0)
    long, short = (submit(app.client, "a.txt", text).json["id"] for text in (book(600), "the cat"))
    assert ended(app.client, long)["state"] == ended(app.client, short)["state"] == "done"
    assert (len(asked), asked[-1] != "the cat") == (601, True)
    assert app.client.get(f"/jobs/{long}/result").text == "".join(f"das Hund sieht {n} Katze.\n" for n in range(600))


def test_a_worker_that_stops_hands_its_job_on_at_once(toy, new_store, asked):
    settings = {"translate_model": str(toy), "job_lease_s": 3600, **new_store()}
    with App(**settings) as first:
        job = submit(first.client, "a.txt", book(600)).json["id"]
        until(lambda: len(asked) > 100)
    with App(**settings) as second:
        assert second.client.get(f"/jobs/{job}").json["state"] == "queued"
        second.runtime.store.runner.wake()
        assert (ended(second.client, job)["state"], len(asked)) == ("done", 600)


def test_a_worker_that_started_before_there_was_a_database_takes_its_jobs(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("wordgate.store.service.LOOK_FOR_FILE_EVERY_S", 0.01)
    with App(translate_model=str(toy), data_dir=tmp_path) as waiting:
        waiting.runtime.store.start()
        gevent.sleep(0.02)
        assert not list(tmp_path.iterdir())
        with closing(database := Database(settings := waiting.runtime.settings)):
            jobs = Jobs(database, settings, on_queued=lambda: None)  # as in a worker that died just then
            job = jobs.submit("anonymous", Upload("a.txt", book(1).encode()), Options(source="en", target="de"))
            until(lambda: jobs.get("anonymous", job.id).state == "done")


def test_a_worker_that_is_aborted_leaves_its_job_to_count_as_a_death(toy, tmp_path, asked):
    """Gunicorn raises this in a worker that has stalled, perhaps on that very file."""
    with suppress(SystemExit), App(translate_model=str(toy), data_dir=tmp_path) as first:
        job = submit(first.client, "a.txt", book(600)).json["id"]
        until(lambda: asked)
        sys.exit(1)
    with closing((second := App(data_dir=tmp_path)).runtime):
        assert second.client.get(f"/jobs/{job}").json["state"] == "running"


def test_quotas_hold_for_requests_that_come_together(new_store):
    with closing(Database(settings := Settings(max_jobs=2, max_memories=2, **new_store()))) as database:
        jobs, glossaries = Jobs(database, settings, lambda: None), Glossaries(database, settings)
        submit_one = partial(jobs.submit, upload=Upload("a.txt", b"a"), options=Options("en", "de"))

        def attempt(make, owner):
            with suppress(TooLargeError):
                return make(owner)

        for make in (submit_one, partial(glossaries.create, title="a", terms={})):
            for owner in "abc":
                made = gevent.joinall([gevent.spawn(attempt, make, owner) for _ in range(6)], raise_error=True)
                assert sum(bool(each.value) for each in made) == 2


def test_limits_quotas_and_expiry(toy, new_store):
    limits = {"max_characters": 50, "max_body_bytes": 60, "max_job_characters": 500, "max_jobs": 2, "max_jobs_mb": 1}
    with App(translate_model=str(toy), job_keep_s=1, **limits, **new_store()) as app:
        assert app.upload("a.txt", book(10)).status_code == 413
        assert "MAX_JOBS_MB" in submit(app.client, "a.txt", book(50_000)).json["error"]
        fits, too_long = (submit(app.client, "a.txt", book(lines)).json["id"] for lines in (10, 100))
        assert "MAX_JOBS." in submit(app.client, "a.txt", "the cat").json["error"]
        assert ended(app.client, fits)["state"] == "done"
        assert "MAX_JOB_CHARACTERS" in ended(app.client, too_long)["error"]
        until(lambda: app.client.get(f"/jobs/{too_long}").status_code == 404)
        database = app.runtime.store.database
        Leases(database, app.runtime.settings).delete_expired()
        for table in ("jobs", "job_parts", "job_sentences"):
            assert not database.read(lambda each, table=table: each.exec_driver_sql(f"SELECT * FROM {table}").all())


def test_a_fault_of_the_servers_is_retried_a_few_times(toy, new_store, monkeypatch):
    tries = []
    monkeypatch.setattr(Upload, "write", lambda *_: tries.append(1) / 0)
    monkeypatch.setattr(runner, "POLL_S", 0.01)
    with App(translate_model=str(toy), job_lease_s=0.01, **new_store()) as app:
        job = ended(app.client, submit(app.client, "a.txt", "the cat").json["id"])
    assert (job["state"], job["code"], len(tries)) == ("failed", "internal_error", 4)


def test_a_worker_that_was_taken_for_dead_changes_nothing(toy, new_store, monkeypatch):
    with App(translate_model=str(toy), job_lease_s=0, **new_store()) as app:
        app.runtime.store.jobs._on_queued = lambda: None
        job, leases = (
            submit(app.client, "a.txt", "a").json["id"],
            Leases(app.runtime.store.database, app.runtime.settings),
        )
        first = leases.claim("", may_take_over=True)
        assert not leases.claim("", may_take_over=False)
        monkeypatch.setattr("wordgate.store.jobs.leases.HELD_UP_AFTER_S", 600)
        with monkeypatch.context() as patch:
            patch.setattr("wordgate.store.jobs.leases.HELD_UP_AFTER_S", 0)  # as if it had waited for a lock
            assert not leases.claim("", may_take_over=True)
        second = leases.claim("", may_take_over=True)
        leases.finish(first, first.job.about, {"result": b"stale"})
        assert (leases.save(first, {b"a": "{}"}, 0.5), leases.save(second, {}, 0.2)) == (False, True)
        assert (app.client.get(f"/jobs/{job}").json["progress"], leases.saved_sentences(second)) == (0.2, {})
        assert [bool(leases.claim("", may_take_over=True)) for _ in range(3)] == [True, True, False]
        assert app.client.get(f"/jobs/{job}").json["code"] == "worker_died"
