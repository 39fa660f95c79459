"""Who is calling, and whether they may: API keys, rate limits and trusted proxies. It covers every route."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from flask import Flask, g, request

from wordgate.api.body import read_fields
from wordgate.api.dialects import SHARED_PATHS, dialect_of
from wordgate.callers import Callers
from wordgate.errors import UnauthorizedError, WordgateError
from wordgate.runtime import Runtime

OPEN_PATHS = ("/health", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready", "/ping")
# Watching the server must not use up a caller's rate.
UNLIMITED_PATHS = (*OPEN_PATHS, "/metrics")
_SCHEMES = ("bearer", "deepl-auth-key")
_KEY_FIELDS = {"libretranslate": "api_key", "deepl": "auth_key"}


class Gate:
    def __init__(self, runtime: Runtime) -> None:
        self._settings, self._callers = runtime.settings, Callers(runtime.settings, runtime.host.folder)

    def register(self, app: Flask) -> None:
        app.before_request(self._admit_request)

    def _admit_request(self) -> None:
        is_preflight = request.method == "OPTIONS" and self._settings.cors_origins and request.origin
        if is_preflight or (request.blueprint == "page" and request.method != "OPTIONS"):
            return
        g.dialect, fields = dialect_of(request.path), {}
        if request.path in SHARED_PATHS or g.dialect in ("deepl", "libretranslate"):
            with suppress(WordgateError):  # reported once the caller is known
                fields = read_fields(self._settings)
        if request.path in SHARED_PATHS and ("q" in fields or "api_key" in fields) and "src_text" not in fields:
            g.dialect = "libretranslate"
        name = _KEY_FIELDS.get(g.dialect, "")
        try:
            key = str(fields.get(name) or request.args.get(name, "")) if name else ""
            g.caller = self.admit(request.environ, request.path, g.entry.fields, key)
        except UnauthorizedError as error:
            error.status = 403 if name else None  # which is what their clients take for a bad key
            raise

    def admit(self, environ: dict[str, Any], path: str, log_fields: dict[str, Any], key: str = "") -> str:
        """Returns the caller. `key` is one that was sent as a field. Raises a WordgateError."""
        caller = log_fields["client"] = self._client_address(environ)
        if self._settings.api_keys and path not in (*OPEN_PATHS, *self._settings.open_paths):
            scheme, _, sent = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
            caller = self._callers.identify(caller, sent if scheme.lower() in _SCHEMES else key, log_fields)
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
