import io
import json
import os
import re
import sys
import time
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families

from client import read_events
from loadtest.servers import ROOT, Server, free_port
from tests.support.kernel_routes import check_route
from tests.support.preparing import prepare_folders
from wordgate.api.factory import create_app
from wordgate.core.gpus import generator_gpu
from wordgate.core.settings import Settings
from wordgate.runtime import Host, Runtime

SHARED = ROOT.parent / "shared"
SENTENCES = (ROOT / "loadtest/sentences.txt").read_text().splitlines()
HOUSE = {"src_lang": "en", "src_text": "The house is wonderful.", "tgt_lang": "de"}
ENDLESS = {"prompt": "Once upon a time", "min_new_tokens": 3000, "max_new_tokens": 3000}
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
        chosen = replace(Settings.from_environment(), **settings)
        self.runtime = Runtime(chosen, Host(gpu=generator_gpu(chosen)))
        self.client = create_app(self.runtime).test_client()

    def __enter__(self):
        if not self.runtime.host.gpu:
            prepare_folders(self.runtime.settings)
        self.runtime.load()
        assert not [served.failure for served in self.runtime.models.values() if served.failure]
        for state in self.runtime.built_in_states().values():
            if state.get("precision") == "int8":
                check_route(self.runtime.settings.kernels, state["kernels"])
        return self

    def __exit__(self, *_):
        assert self.runtime.close()

    def post(self, text, source="en", target="de", **fields):
        return self.client.post("/translate", json={"src_text": text, "src_lang": source, "tgt_lang": target, **fields})

    def translate(self, text, source="en", target="de", **fields):
        response = self.post(text, source, target, **fields)
        assert response.status_code == 200, response.text
        return response.json["translated"]

    def upload(self, name, content, source="en", target="de", **fields):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content), name
        return self.client.post(
            "/translate/file", data={"file": file, "src_lang": source, "tgt_lang": target, **fields}
        )

    def generate(self, prompt, **fields):
        response = self.client.post("/generate", json=asking(prompt, **fields))
        assert response.status_code == 200, response.text
        return response.json

    def stream(self, prompt, **fields):
        """Returns the pieces and the last event's response, having checked that they agree."""
        with self.client.post("/generate", json=asking(prompt, stream=True, **fields)) as response:
            assert response.content_type == "text/event-stream; charset=utf-8", response.text
            *deltas, (last, answer) = read_events(response.data.splitlines())
        pieces = [data["text"] for name, data in deltas if name == "delta"]
        assert (last, len(pieces), "".join(pieces)) == ("done", len(deltas), answer.get("generated_text")), answer
        assert all(("original_text" in data) == ("lang" in fields) for _, data in deltas)
        assert answer.get("original_text", "").startswith("".join(data.get("original_text", "") for _, data in deltas))
        return pieces, answer


def asking(prompt, **fields):
    """A string is a raw prompt; a list is a chat's messages."""
    return {"prompt" if isinstance(prompt, str) else "messages": prompt, **fields}


def user(content):
    return [{"role": "user", "content": content}]


class Gunicorn(Server):
    """Checks, as it stops, which kernels its workers loaded."""

    def __init__(self, options, port, environment):
        super().__init__([sys.executable, "-m", "gunicorn", *options], port, environment)
        self._kernels = (os.environ | environment).get("WORDGATE_KERNELS")

    def __exit__(self, *error):
        loaded = re.findall("precision: int8, kernels: (.*), threads", self.log)
        super().__exit__(*error)
        for reported in loaded:
            check_route(self._kernels, reported)


def gunicorn(model, *options, port=None, **settings):
    port = port or free_port()
    settings = {"bind": f"127.0.0.1:{port}", "translate_model": model, "threads": 1, **settings}
    environment = {f"WORDGATE_{name.upper()}": str(value) for name, value in settings.items()}
    return Gunicorn(options, port, environment)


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


def start_request(port, body, path="/translate"):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("POST", path, json.dumps(body))
    return closing(connection)


def scrape(port, **options):
    """Each metric's value, under a name such as `wordgate_tokens_total in translate`: its labels' values in order."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("GET", "/metrics", **options)
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    samples = [sample for family in families for sample in family.samples]
    return {" ".join([s.name, *(value for _, value in sorted(s.labels.items()))]): s.value for s in samples}


def long_document(sentences):
    """No two sentences are the same, except to a tiny model, which cannot spell their numbers."""
    text = " ".join(f"{SENTENCES[i % len(SENTENCES)][:-1]} on day {i}." for i in range(sentences))
    return {**HOUSE, "src_text": text}
