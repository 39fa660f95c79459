"""Who is calling, and whether they may: API keys, rate limits and trusted proxies. It covers every route."""

import hashlib
import hmac
from collections.abc import Sequence
from ipaddress import ip_address

from flask import Flask, g, request

from wordgate.api.rate_limits import RateLimiter
from wordgate.errors import UnauthorizedError
from wordgate.runtime import Runtime

OPEN_PATHS = ("/health/live", "/health/ready")
# Watching the server must not use up a caller's rate.
UNLIMITED_PATHS = (*OPEN_PATHS, "/metrics")


def register(app: Flask, runtime: Runtime) -> None:
    settings = runtime.settings
    digests = [_digest(key) for key in settings.api_keys]
    limiter = RateLimiter(settings.rate_limit, runtime.host.folder) if settings.rate_limit else None

    @app.before_request
    def admit() -> None:
        g.caller = g.log_fields["client"] = _client_address(runtime)
        if digests and request.path not in (*OPEN_PATHS, *settings.open_paths):
            g.log_fields["key"] = _find_key(digests)
            g.caller = f"key {g.log_fields['key']}"
        if limiter and request.path not in UNLIMITED_PATHS:
            limiter.take(g.caller)


def _find_key(digests: Sequence[bytes]) -> int:
    """The key's place in the setting, from 1. Every key is compared, as a digest, so timing tells nothing."""
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise UnauthorizedError("This server needs an API key. Send it as `Authorization: Bearer KEY`.")
    sent = _digest(key.strip())
    matches = [hmac.compare_digest(sent, digest) for digest in digests]
    if not any(matches):
        raise UnauthorizedError("The API key is not valid. Ask whoever runs this server for one.")
    return matches.index(True) + 1


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _client_address(runtime: Runtime) -> str:
    """Walk back through X-Forwarded-For for as long as the one who wrote the entry is a trusted proxy."""
    address, hops = request.remote_addr or "unix", request.headers.get("X-Forwarded-For", "").split(",")
    while hops and runtime.settings.trusts(address):
        try:
            address = str(ip_address(hops.pop().strip()))
        except ValueError:
            break
    return address
