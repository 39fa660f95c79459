"""Who is calling, and whether they may: API keys, rate limits and trusted proxies. It covers every route."""

from ipaddress import ip_address
from typing import Any

from flask import Flask, g, request

from wordgate.callers import Callers
from wordgate.runtime import Runtime

OPEN_PATHS = ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready", "/ping")
# Watching the server must not use up a caller's rate.
UNLIMITED_PATHS = (*OPEN_PATHS, "/metrics")


class Gate:
    def __init__(self, runtime: Runtime) -> None:
        self._settings, self._callers = runtime.settings, Callers(runtime.settings, runtime.host.folder)

    def register(self, app: Flask) -> None:
        @app.before_request
        def admit() -> None:
            if request.blueprint != "page":
                g.caller = self.admit(request.environ, request.path, g.entry.fields)

    def admit(self, environ: dict[str, Any], path: str, log_fields: dict[str, Any]) -> str:
        """Returns the caller. Raises a WordgateError."""
        caller = log_fields["client"] = self._client_address(environ)
        if self._settings.api_keys and path not in (*OPEN_PATHS, *self._settings.open_paths):
            scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
            caller = self._callers.identify(caller, key if scheme.lower() == "bearer" else "", log_fields)
        if path not in UNLIMITED_PATHS:
            self._callers.count(caller)
        return caller

    def _client_address(self, environ: dict[str, Any]) -> str:
        """Walk back through X-Forwarded-For for as long as the one who wrote the entry is a trusted proxy."""
        address: str = environ.get("REMOTE_ADDR") or "unix"
        hops = environ.get("HTTP_X_FORWARDED_FOR", "").split(",")
        while hops and self._settings.trusts(address):
            try:
                address = str(ip_address(hops.pop().strip()))
            except ValueError:
                break
        return address
