"""Ask the HTTP routes, and wait for a server that is loading, busy or restarting."""

import json
import logging
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from wordgate.api.python.cancelling import pause, raise_if_cancelled
from wordgate.api.python.failures import error_from
from wordgate.core.errors import RETRY_AFTER_S, SettingsError, UnavailableError, WordgateError

if TYPE_CHECKING:
    from wordgate.runtime import Runtime

log = logging.getLogger(__name__)

T = TypeVar("T")
Events = Generator[tuple[str, Any], None, None]

# A server that is loading or full is waited for, and one whose model has failed is not.
_PASSING = ("loading", "overloaded", "rate_limited", "restarting")
_RESTARTING = ("unavailable", "bad_gateway", "restarting", "store_unavailable")
# A request that is cut off this often may well be what kills the server.
MOST_BREAKS = 5
LEAST_PAUSE_S = 1


class Connection:
    """Any number of threads may share one."""

    key_advice = " Here, give it as Translator(url, key=...)."

    def __init__(self, client: httpx2.Client, patience_s: float, runtime: "Runtime | None" = None) -> None:
        """`runtime` is that of a model which is loaded in this process."""
        self._client, self._patience_s, self.runtime = client, patience_s, runtime
        self._has_answered = False

    @property
    def address(self) -> str:
        return str(self._client.base_url)

    def close(self) -> None:
        self._client.close()

    def on_waiting(self, reason: WordgateError) -> None:
        log.info("Waiting. %s", reason)

    def events(self, path: str, **request: Any) -> Events:
        """The name and data of each event, the last being `done`. Raises WordgateError."""
        with self._answer("POST", path, request) as response:
            yield from _read_events(response)

    def request(self, method: str, path: str, **request: Any) -> httpx2.Response:
        """A successful answer, which has been read. Raises WordgateError."""
        with self._answer(method, path, request) as response:
            response.read()
            return response

    def ask(self, method: str, path: str, **request: Any) -> httpx2.Response:
        """As `request`, for one that may be sent again."""
        return self.through_restarts(partial(self.request, method, path, **request))

    def through_restarts(self, call: Callable[[], T]) -> T:
        """For work that can begin again. A server that has never answered is not waited for."""
        deadline_s, breaks = 0.0, 0
        while True:
            try:
                return call()
            except WordgateError as error:
                if error.code not in _RESTARTING or not self._has_answered:
                    raise
                is_down = isinstance(error.__cause__, (httpx2.ConnectError, httpx2.ConnectTimeout))
                if not deadline_s:
                    self.on_waiting(error)
                if not deadline_s or (error.code == "unavailable" and not is_down):
                    deadline_s, breaks = time.monotonic() + self._patience_s, breaks + 1
                if breaks > MOST_BREAKS or time.monotonic() >= deadline_s:
                    raise UnavailableError(str(error)) from None
                _pause(error, deadline_s)

    @contextmanager
    def _answer(self, method: str, path: str, request: dict[str, Any]) -> Iterator[httpx2.Response]:
        deadline_s, told = time.monotonic() + self._patience_s, ""
        while True:
            try:
                with self._client.stream(method, path, **request) as response:
                    self._has_answered = self._has_answered or response.status_code != 502
                    if response.is_success:
                        yield response
                        return
                    error = _read_error(response, self.key_advice)
            except httpx2.HTTPError as failure:
                raise UnavailableError(f"The server at {self.address} did not answer: {failure}") from failure
            if error.code not in _PASSING or time.monotonic() >= deadline_s:
                raise error
            if error.code != told:
                told = error.code
                self.on_waiting(error)
            _pause(error, deadline_s)


def client_for(address: str, key: str | None) -> httpx2.Client:
    """`address` is a URL, HOST:PORT or unix:PATH. Raises SettingsError."""
    path = address.removeprefix("unix:") if address.startswith("unix:") else None
    if key and not (key.isascii() and key.isprintable()):
        raise SettingsError("The API key must be ASCII." if not key.isascii() else "The API key must be one line.")
    try:
        # Never through a proxy from the environment: the text is to stay on the user's own machines.
        return httpx2.Client(
            base_url="http://localhost" if path else address if "://" in address else f"http://{address}",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            transport=httpx2.HTTPTransport(uds=path),
            timeout=httpx2.Timeout(None, connect=10),
            trust_env=False,
        )
    except httpx2.InvalidURL as error:
        raise SettingsError(f"{address} is not a URL: {error}") from None


def _pause(error: WordgateError, deadline_s: float) -> None:
    asked_s = getattr(error, "retry_after_s", RETRY_AFTER_S)
    pause(max(0, min(max(asked_s, LEAST_PAUSE_S), deadline_s - time.monotonic())))


def foreign_answer(response: httpx2.Response) -> WordgateError:
    return WordgateError(f"{response.url} answered, but not as Wordgate does.")


def _read_events(response: httpx2.Response) -> Events:
    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
        raise foreign_answer(response)
    name = ""
    for event in httpx2.EventSource(response, max_event_size=None):  # the last may hold a whole file
        raise_if_cancelled()
        name, data = event.event, json.loads(event.data)
        if name == "error":
            raise error_from(data)
        yield name, data
    if name != "done":
        raise UnavailableError("The server's answer broke off.")


def _read_error(response: httpx2.Response, key_advice: str) -> WordgateError:
    try:
        failure = json.loads(response.read())
        advice = key_advice if response.status_code == 401 else ""
        failure |= {"error": failure["error"] + advice, "code": failure["code"]}
    except (ValueError, LookupError, TypeError):
        code = {413: "too_large", 502: "bad_gateway"}.get(response.status_code)  # from a proxy
        failure = {"error": f"{response.url} answered {response.status_code}, and not as Wordgate does.", "code": code}
    asked_s = response.headers.get("Retry-After", "")
    return error_from(failure, int(asked_s) if asked_s.isdecimal() else RETRY_AFTER_S)
