"""A command's way to a model: a running server or, without one, the same routes in this process."""

import argparse
import logging
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import httpx2

from wordgate.api.python import connection
from wordgate.api.python.translator import URL_STARTS, Translator
from wordgate.core.errors import WordgateError
from wordgate.core.settings import Settings, unknown_settings

if TYPE_CHECKING:
    from wordgate.api.python.local_model import LocalModel

_HAS_OWN_MODELS = "A server has its own models. Leave out either --server or the model."


class Connection(connection.Connection):
    key_advice = " Here, give it as --key or $API_KEY."

    def on_waiting(self, reason: WordgateError) -> None:
        print(f"Waiting. {reason}", file=sys.stderr)


class CommandTranslator(Translator):
    """It says when it waits. Its insides are for what only a command does: show text as it comes, and resume a file."""

    @staticmethod
    def _connect(url: str, key: str | None, patience_s: float) -> Connection:
        return Connection(connection.client_for(url, key), patience_s)

    @property
    def connection(self) -> connection.Connection:
        return self._session._connection

    @property
    def local(self) -> "LocalModel | None":
        return self._session.local


def open_translator(arguments: argparse.Namespace) -> CommandTranslator:
    """For `wordgate translate`, whose requests can name one of a server's own translators."""
    settings = _settings()
    if arguments.server and arguments.generate_model:
        raise WordgateError(_HAS_OWN_MODELS)
    if address := _find_server(arguments, settings, arguments.model or arguments.generate_model):
        return CommandTranslator(url=address, key=_key(arguments, settings), patience_s=settings.deadline_s)
    if (arguments.model or "").lower().startswith(URL_STARTS):  # Translator would send the text there, despite --local
        raise WordgateError("--model names a model. Give a server's address as --server.")
    _announce_loading()
    return CommandTranslator(arguments.model or None, verbose=True)


@contextmanager
def connect(arguments: argparse.Namespace, roles: tuple[str, ...]) -> Iterator[connection.Connection]:
    """For `wordgate chat`, which needs the generator."""
    settings, model = _settings(), arguments.translate_model or arguments.generate_model
    if arguments.server and model:
        raise WordgateError(_HAS_OWN_MODELS)
    if address := _find_server(arguments, settings, model):
        with connection.client_for(address, _key(arguments, settings)) as client:
            yield Connection(client, settings.deadline_s)
        return
    from wordgate.api.python.local_model import LocalModel  # late, since it loads gevent

    _announce_loading()
    local = LocalModel(settings, None, keeps_sizes=False, is_verbose=True, roles=roles)
    with closing(local.thread), closing(local.connection):
        yield local.connection


def _settings() -> Settings:
    settings = Settings.from_environment()
    for warning in unknown_settings():
        print(warning, file=sys.stderr)
    return settings


def _key(arguments: argparse.Namespace, settings: Settings) -> str | None:
    return arguments.key or next(iter(settings.api_keys), None)


def _find_server(arguments: argparse.Namespace, settings: Settings, model: str | None) -> str | None:
    """The one that is named or else, unless a model is, the one that runs where the settings would put it."""
    if arguments.server:
        return str(arguments.server)
    if arguments.local or model:
        return None
    address = settings.bind.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")
    with connection.client_for(address, _key(arguments, settings)) as client, suppress(httpx2.HTTPError, ValueError):
        if client.get("/health/live", timeout=5).json() == {"live": True}:
            return address
    return None


def _announce_loading() -> None:
    logging.basicConfig(format="%(message)s")
    print("Loading the model here. A running server would save this wait.", file=sys.stderr)
