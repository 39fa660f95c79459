"""A model in this process, with its routes behind an HTTP client that uses no socket."""

import logging
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from wordgate.api.python.connection import Connection
from wordgate.api.python.loop_thread import LoopThread
from wordgate.api.python.naming import with_model
from wordgate.core.errors import ModelError, UnavailableError
from wordgate.core.settings import Settings

if TYPE_CHECKING:
    from wordgate.runtime import Runtime

T = TypeVar("T")

# Loading sets these for libraries that read them once. The program's own children are not to inherit them.
_SET_BY_LOADING = ("THP_MEM_ALLOC_ENABLE", "TOKENIZERS_PARALLELISM", "CUDA_VISIBLE_DEVICES")
# One at a time, or a later load would take what an earlier one had set for the program's own.
_loading = threading.Lock()


@dataclass(frozen=True)
class _Loaded:
    runtime: "Runtime"
    routes: httpx2.BaseTransport
    named_model: str | None  # what each request must name, if the model is a route


class LocalModel:
    def __init__(
        self,
        settings: Settings,
        model: str | None,
        keeps_sizes: bool,
        is_verbose: bool,
        roles: tuple[str, ...] = ("translate",),
    ) -> None:
        """Blocks until it has loaded. Raises a WordgateError."""
        self.thread = LoopThread(partial(_load, settings, model, keeps_sizes, is_verbose, roles))
        loaded = self.thread.call(lambda loaded: loaded)
        client = httpx2.Client(base_url="http://localhost", transport=_ThreadTransport(self.thread), trust_env=False)
        self.connection, self.named_model = Connection(client, 0, loaded.runtime), loaded.named_model
        self.settings = loaded.runtime.settings

    def stream(self, generate: Callable[["Runtime"], Generator[T, None, None]]) -> Generator[T, None, None]:
        """For work that no route does. It runs on the model's thread, and is dropped if this is closed."""
        return self.thread.stream(lambda loaded: generate(loaded.runtime))

    def answer_all(self, bodies: Sequence[Any], defaults: dict[str, Any]) -> list[Any]:
        from wordgate.api.python.in_process import answer_all

        return self.thread.call(lambda loaded: answer_all(loaded.runtime, bodies, defaults))


@contextmanager
def _load(
    settings: Settings, model: str | None, keeps_sizes: bool, is_verbose: bool, roles: tuple[str, ...]
) -> Iterator[_Loaded]:
    # Here, since importing them gives the importing thread an event loop.
    from wordgate.api.factory import create_app
    from wordgate.api.python.in_process import loaded_runtime, without_limits
    from wordgate.models.prepare_process import hide_progress

    with ExitStack() as stack:
        if not is_verbose:
            hide_progress()
            stack.enter_context(_no_last_resort())
        settings, named_model = with_model(settings, model)
        try:
            with _loading, _environment_restored():
                settings = without_limits(settings, keeps_sizes)
                runtime = stack.enter_context(loaded_runtime(settings, roles, serves_others=keeps_sizes))
        except UnavailableError as error:
            raise ModelError(str(error)) from None
        yield _Loaded(runtime, httpx2.WSGITransport(create_app(runtime)), named_model)


@contextmanager
def _no_last_resort() -> Iterator[None]:
    """A record that finds no handler is printed. The program's own handlers still get them all."""
    logger, handler = logging.getLogger("wordgate"), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _environment_restored() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in _SET_BY_LOADING}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class _ThreadTransport(httpx2.BaseTransport):
    """Closing a response drops its work, as hanging up on a server does."""

    def __init__(self, thread: LoopThread[_Loaded]) -> None:
        self._thread = thread

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        parts = self._thread.stream(partial(_head_and_chunks, request))
        status, headers = next(parts)
        return httpx2.Response(status, headers=headers, stream=_Chunks(parts))


class _Chunks(httpx2.SyncByteStream):
    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks

    def close(self) -> None:
        self._chunks.close()


def _head_and_chunks(request: httpx2.Request, loaded: _Loaded) -> Generator[Any, None, None]:
    with closing(loaded.routes.handle_request(request)) as response:
        yield response.status_code, response.headers
        yield from response.iter_raw()
