"""Files that go as jobs. The model translates word for word."""

import re

from playwright.sync_api import expect

from tests.support.helpers import send
from tests.web.steps import (
    AUTHORIZED,
    button,
    correct,
    drop,
    fits_a_phone,
    go_to,
    refuse,
    remembered,
    saved_by,
    warns_before_leaving,
)

BOOK = "the dog sleeps.\n" + "the house is small.\n" * 120
GERMAN = "das Hund schläft.\n" + "das Haus ist klein.\n" * 120
NAME = "<img src=x onerror=alert(1)>.txt"


def is_new_job(response):
    """With a key, the page also asks there for its list."""
    return response.url.endswith("/jobs") and response.request.method == "POST"


def send_as_job(page, files):
    page.get_by_text("Glossary and options").click()
    page.get_by_label("Send every file as a job").check()
    with page.expect_response(is_new_job) as answered:
        drop(page, files)
    return answered.value.json().get("id")


def test_a_long_file_goes_as_a_job_that_outlasts_the_tab_and_can_be_corrected(keeping, keeping_server):
    page, row = keeping, keeping.locator("#files > li")
    with page.expect_response(is_new_job) as answered:
        drop(page, {NAME: BOOK})
    job = answered.value.json()["id"]
    expect(row).to_contain_text("this server takes 2,000 characters at once. So it went as a job.")
    assert "onerror" not in page.evaluate("JSON.stringify(localStorage)")
    page.reload()
    expect(row.locator("bdi")).to_have_text(NAME)
    assert saved_by(page, button(row, "Download"))[1] == GERMAN
    assert fits_a_phone(page)

    button(row, "Review").click()
    page.get_by_label("Name of a new memory for them").fill("books")
    page.keyboard.press("Enter")
    expect(page.locator("#review-keeping")).to_contain_text("The server keeps them in “books”")
    refuse(page, "corrections", 503, "store_unavailable")
    correct(page, 1, "Der Hund schläft.")
    expect(page.locator("#review-notices")).to_contain_text("1 correction could not be saved.")
    correct(page, 2, "Klein ist das Haus.")  # which takes the first along
    expect(page.locator("#sentences .badge").first).to_have_text("Corrected, and kept in “books”")
    corrected = "Der Hund schläft.\n" + "Klein ist das Haus.\n" * 120
    assert saved_by(page, button(page, "Download"))[1] == corrected
    assert len(remembered(keeping_server, "books")) == 2
    assert not warns_before_leaving(page)

    page.reload()
    assert saved_by(page, button(row, "Download"))[1] == corrected
    button(row, "Delete").click()
    expect(row).to_have_count(0)
    assert send(keeping_server.port, path=f"/jobs/{job}")[0] == 404
    assert job not in page.evaluate("JSON.stringify(localStorage)")


def test_a_key_s_jobs_come_from_the_server_and_a_running_one_can_be_cancelled(owning, owners_server):
    page, row = owning, owning.locator("#files > li")
    job = send_as_job(page, {"short.txt": "the dog sleeps."})
    assert saved_by(page, button(row, "Download")) == ("short.de.txt", "das Hund schläft.")
    assert job not in page.evaluate("JSON.stringify(localStorage)")

    running = {"state": "running", "progress": 0.425, "filename": "short.txt"}
    page.route(f"**/jobs/{job}", lambda it: it.fulfill(json=running) if it.request.method == "GET" else it.continue_())
    refuse(page, f"jobs/{job}", 503, "store_unavailable")
    page.reload()
    expect(row).to_contain_text("The server's database is down or full. This page keeps trying by itself.")
    expect(row).to_contain_text(re.compile("short.txt.*42%"))
    button(row, "Cancel").click()
    expect(row).to_have_count(0)
    assert send(owners_server.port, path="/jobs", headers=AUTHORIZED)[1] == {"jobs": []}


def test_a_job_that_is_refused_fails_or_expires_says_so(keeping, keeping_server):
    page, row = keeping, keeping.locator("#files > li")
    refuse(page, "jobs", 503, "store_unavailable")
    send_as_job(page, {"old.txt": "the dog sleeps, café.".encode("cp1252")})
    expect(row).to_contain_text("Not translated")
    expect(row).to_contain_text("The server's database is down or full.")
    with page.expect_response(is_new_job) as answered:
        button(row, "Try again with the present choices").click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        button(row, "Use this encoding").click()
    assert "café" in saved_by(page, button(row, "Download"))[1]
    assert send(keeping_server.port, path=f"/jobs/{answered.value.json()['id']}")[0] == 404

    drop(page, {"broken.json": '{"a": '})
    expect(row.last).to_contain_text("Not translated")
    reason = row.last.locator(".notice.error").inner_text()
    kept, _ = page.evaluate("localStorage['wordgate.jobs']").split()
    page.request.delete(f"{keeping_server.url}/jobs/{kept}")
    go_to(page, "Translate")
    page.reload()
    expect(row).to_contain_text([re.compile(f"broken.json.*{re.escape(reason)}"), "It has expired, or was deleted."])
    page.reload()
    expect(row).to_contain_text(["broken.json"])
    expect(row).to_have_count(1)
