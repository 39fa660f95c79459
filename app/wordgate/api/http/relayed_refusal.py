"""Have Nginx give a caller a 503 without asking the other instances, as it does after any 503 of ours.

Asking again, on a new connection, is most of what a flood costs. The other half of this is in deploy/nginx.conf.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Not 503, and no success either. With no body to read, Nginx keeps the connection.
STATUS = 429
# Enough to keep any instance busy. Nginx chose this one for having the fewest requests, of whatever kind.
ENOUGH_REQUESTS = 200
# Other proxies, and earlier copies of our configuration, cannot relay a refusal.
_OFFER = "HTTP_X_WORDGATE_RELAYS_REFUSALS"


class Relay:
    """Counts only Nginx's requests, since those that bypass it say nothing of the other instances."""

    def __init__(self) -> None:
        self._held = 0

    @contextmanager
    def counting(self, environ: dict[str, Any]) -> Iterator[None]:
        is_counted = _OFFER in environ
        self._held += is_counted
        try:
            yield
        finally:
            self._held -= is_counted

    def takes_refusal(self, environ: dict[str, Any]) -> bool:
        return _OFFER in environ and self._held >= ENOUGH_REQUESTS


def headers_for(body: bytes) -> dict[str, str]:
    """`body` is a line of JSON, with nothing of the caller's in it."""
    return {"X-Accel-Redirect": "@refused", "X-Wordgate-Refusal": body.decode().rstrip()}
