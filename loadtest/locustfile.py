"""Load a Wordgate server with translations: `locust -f loadtest/locustfile.py`. See docs/performance.md."""

import itertools
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import gevent
from locust import FastHttpUser, events, task
from locust.env import Environment
from locust.exception import StopUser

HERE = Path(__file__).resolve().parent
# Works from a checkout in which only requirements.txt is installed.
sys.path.insert(0, str(HERE.parent / "app"))

from wordgate.errors import BadInputError  # noqa: E402
from wordgate.text_files import read_lines  # noqa: E402

SENTENCES: list[str] = []
TURNS = itertools.count()


@events.init_command_line_parser.add_listener
def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--text-file", default=str(HERE / "sentences.txt"), help="Text to send, a line a request")
    parser.add_argument("--src-lang", default="en", help="The language of that text")
    parser.add_argument("--tgt-lang", default="", help="Default: up to three of those that /languages offers")
    parser.add_argument("--expect-echo", action="store_true", help="The model copies its input; fail anything else")


@events.test_start.add_listener
def read_sentences(environment: Environment, **_: Any) -> None:
    assert environment.parsed_options
    path = Path(environment.parsed_options.text_file)
    try:
        SENTENCES[:] = [line for line in read_lines(path) if line.strip()]
    except BadInputError as error:
        sys.exit(str(error))
    if not SENTENCES:
        sys.exit(f"{path} holds no text.")


def find_fault(text: str, answer: Any, expect_echo: bool) -> str | None:
    """Without a reference, a wrong answer is one that is empty, flagged as untranslated, or far off in length."""
    translated = answer.get("translated") if isinstance(answer, dict) else None
    if not isinstance(translated, str) or not translated.strip():
        return "empty answer"
    if expect_echo:
        return None if translated == text else "not the text that was sent"
    if any(warning["code"] == "untranslated" for warning in answer.get("warnings", ())):
        return "left untranslated"
    # In bytes, scripts differ far less than in characters.
    sent, received = len(text.encode()), len(translated.encode())
    return None if sent / 4 - 10 <= received <= sent * 5 + 40 else "implausible length"


class Translator(FastHttpUser):
    host = "http://127.0.0.1:8888"
    network_timeout = 600.0

    def on_start(self) -> None:
        self.options = self.environment.parsed_options
        self.targets = [self.options.tgt_lang] if self.options.tgt_lang else self.offered_targets()

    def offered_targets(self) -> list[str]:
        while True:
            with self.client.get("/languages", catch_response=True) as response:
                if response.status_code == 200:
                    offered: list[str] = next(
                        (row["targets"] for row in response.json() if row["code"] == self.options.src_lang), []
                    )
                    if offered:
                        return sorted(offered, key=lambda code: code not in ("de", "fr", "es", "en"))[:3]
                    response.failure(f"the model has no target for {self.options.src_lang}; set --tgt-lang")
                    break
                if response.status_code == 503:
                    response.success()  # still loading
            gevent.sleep(1)
        raise StopUser

    @task
    def translate(self) -> None:
        lap, line = divmod(next(TURNS), len(SENTENCES))
        body = {"src_text": SENTENCES[line], "src_lang": self.options.src_lang}
        body["tgt_lang"] = self.targets[lap % len(self.targets)]
        with self.client.post("/translate", json=body, catch_response=True) as response:
            if response.status_code != 200:
                response.failure(f"status {response.status_code}")
                gevent.sleep(1)
            elif fault := find_fault(SENTENCES[line], response.json(), self.options.expect_echo):
                response.failure(fault)
