import sys
from types import SimpleNamespace

import gevent
import httpx2
import pytest

from tests.support.commands import serve_command
from tests.support.helpers import App
from wordgate import cli
from wordgate.commands.connection import CommandTranslator


@pytest.fixture(scope="package")
def small_server(toy, tmp_path_factory):
    """To it, 300 characters are a book."""
    with App(translate_model=str(toy), max_characters=300, data_dir=tmp_path_factory.mktemp("data")) as app:
        yield app


class Command:
    """`wordgate translate` against a server in this process. `before` is called with each request, and may fail it."""

    def __init__(self, app, monkeypatch, capfd):
        self._app, self._patch, self._capfd = app, monkeypatch, capfd
        self.before, self.is_local, self.requests = lambda request: None, False, []
        hooks = {"request": [lambda request: self.before(request), self._note]}
        serve_command(monkeypatch, httpx2.WSGITransport(app.client.application), event_hooks=hooks)

    def __call__(self, *arguments):
        self.requests = []
        if self.is_local:
            runtime = self._app.runtime
            local = SimpleNamespace(settings=runtime.settings, stream=lambda generate: generate(runtime))
            self._patch.setattr(CommandTranslator, "local", local)
        self._patch.setattr(sys, "argv", ["wordgate", "translate", "--from", "en", "--to", "de", *arguments])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        self.shown, self.told = self._capfd.readouterr()
        return ending.value.code

    def _note(self, request):
        self.requests.append(SimpleNamespace(method=request.method, path=request.url.path, body=request.read()))


@pytest.fixture
def command(small_server, tmp_path, monkeypatch, capfd):
    command = Command(small_server, monkeypatch, capfd)
    # The server's jobs run only while this greenlet sleeps.
    monkeypatch.setattr("wordgate.api.python.files.pause", lambda _: gevent.sleep(0.02))
    monkeypatch.setattr("wordgate.api.python.connection.pause", lambda _: gevent.sleep(0.02))
    monkeypatch.setenv("WORDGATE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return command
