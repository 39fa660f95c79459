import json
import os
import sys
import time
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from loadtest.servers import ROOT, Server, free_port
from wordgate.api.factory import create_app
from wordgate.runtime import Runtime
from wordgate.settings import Settings

SHARED = ROOT.parent / "shared"
SENTENCES = (ROOT / "loadtest/sentences.txt").read_text().splitlines()
HOUSE = {"src_lang": "en", "src_text": "The house is wonderful.", "tgt_lang": "de"}
HAUS = "Das Haus ist wunderbar."


def need(found, what):
    """Skip for want of a program, except in CI, which must install everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def eventually(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class App:
    """The whole product in this process, without Gunicorn."""

    def __init__(self, **settings):
        self.runtime = Runtime(replace(Settings.from_environment(), **settings))
        self.client = create_app(self.runtime).test_client()

    def __enter__(self):
        self.runtime.load()
        assert self.runtime.ready, self.runtime.failure
        return self

    def __exit__(self, *_):
        assert self.runtime.close()

    def post(self, text, source="en", target="de", **fields):
        return self.client.post("/translate", json={"src_text": text, "src_lang": source, "tgt_lang": target, **fields})

    def translate(self, text, source="en", target="de", **fields):
        response = self.post(text, source, target, **fields)
        assert response.status_code == 200, response.text
        return response.json["translated"]


def gunicorn(model, *options, port=None, **settings):
    port = port or free_port()
    settings = {"bind": f"127.0.0.1:{port}", "translate_model": model, "threads": 1, **settings}
    environment = {f"WORDGATE_{name.upper()}": str(value) for name, value in settings.items()}
    return Server([sys.executable, "-m", "gunicorn", *options], port, environment)


def send(port, body=None, path="/translate", **options):
    """Returns the status, the JSON and the headers."""
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, **options)
        response = connection.getresponse()
        return response.status, json.load(response), response.headers
    finally:
        connection.close()


def long_document(sentences):
    """No two sentences are the same, so none comes from the cache."""
    text = " ".join(f"{SENTENCES[i % len(SENTENCES)][:-1]} on day {i}." for i in range(sentences))
    return {**HOUSE, "src_text": text}
