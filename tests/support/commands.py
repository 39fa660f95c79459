"""Point `wordgate translate` at routes that a test holds."""

import httpx2

from wordgate.api.python import connection
from wordgate.commands import connection as command_connection


def serve_command(monkeypatch, transport, **client_options):
    """The command takes `transport` for a server."""

    def client_for(address, key):
        return httpx2.Client(base_url=address, transport=transport, **client_options)

    monkeypatch.setattr(command_connection, "_find_server", lambda *_: "http://localhost")
    monkeypatch.setattr(connection, "client_for", client_for)
