"""Who is calling, and whether they may: API keys, rate limits and trusted proxies. It covers every route."""

from ipaddress import ip_address

from flask import Flask, g, request

from wordgate.callers import Callers
from wordgate.runtime import Runtime

OPEN_PATHS = ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready", "/ping")
# Watching the server must not use up a caller's rate.
UNLIMITED_PATHS = (*OPEN_PATHS, "/metrics")


def register(app: Flask, runtime: Runtime) -> None:
    settings, callers = runtime.settings, Callers(runtime.settings, runtime.host.folder)

    @app.before_request
    def admit() -> None:
        g.caller = g.log_fields["client"] = _client_address(runtime)
        if settings.api_keys and request.path not in (*OPEN_PATHS, *settings.open_paths):
            scheme, _, key = request.headers.get("Authorization", "").partition(" ")
            g.caller = callers.identify(g.caller, key if scheme.lower() == "bearer" else "", g.log_fields)
        if request.path not in UNLIMITED_PATHS:
            callers.count(g.caller)


def _client_address(runtime: Runtime) -> str:
    """Walk back through X-Forwarded-For for as long as the one who wrote the entry is a trusted proxy."""
    address, hops = request.remote_addr or "unix", request.headers.get("X-Forwarded-For", "").split(",")
    while hops and runtime.settings.trusts(address):
        try:
            address = str(ip_address(hops.pop().strip()))
        except ValueError:
            break
    return address
