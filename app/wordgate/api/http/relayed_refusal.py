"""Have Nginx give a caller a 503 without asking the other instances, as it does after any 503 of ours.

Asking again, on a new connection, is most of what a flood costs. The other half of this is in deploy/nginx.conf.
"""

from typing import Any

# Not 503, and no success either. With no body to read, Nginx keeps the connection.
STATUS = 429


def is_offered(environ: dict[str, Any]) -> bool:
    """Other proxies, and earlier copies of our configuration, cannot do it."""
    return "HTTP_X_WORDGATE_RELAYS_REFUSALS" in environ


def headers_for(body: bytes) -> dict[str, str]:
    """`body` is a line of JSON, with nothing of the caller's in it."""
    return {"X-Accel-Redirect": "@refused", "X-Wordgate-Refusal": body.decode().rstrip()}
