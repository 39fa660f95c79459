"""The process that holds an instance's repository. Gunicorn's master starts it, and restarts it if it dies."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordgate.core.callers import Callers
from wordgate.core.logs import TEXT_FORMAT, TIME_FORMAT, JsonFormatter
from wordgate.core.settings import Settings
from wordgate.hosting.failures import to_failure
from wordgate.hosting.host.operations import Operations
from wordgate.hosting.kserve.grpc import GrpcService
from wordgate.hosting.runner.messages import keep_freed_memory
from wordgate.hosting.serving.channel import Channel
from wordgate.hosting.serving.tasks import repeat, spawn

log = logging.getLogger(__name__)

# How long models get to finalize when the server stops.
CLOSING_S = 15
REFRESH_S = 0.5


class WorkerConnection:
    """Carries one request at a time. A worker closes it to cancel that request."""

    def __init__(self, call: Callable[..., Awaitable[Any]]) -> None:
        self._call = call
        self._task: asyncio.Task[None] | None = None
        self.channel = Channel(self._on_message, self._on_close)

    def _on_message(self, message: tuple[str, tuple[Any, ...]]) -> None:
        self._task = asyncio.create_task(self._answer(*message))

    def _on_close(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None  # its traceback would hold the request's memory until the next collection

    async def _answer(self, operation: str, arguments: tuple[Any, ...]) -> None:
        try:
            self.channel.send(await self._call(operation, self.channel.emit, *arguments))
        except Exception as error:
            self.channel.send(to_failure(error))


async def accept_workers(listener: socket.socket, call: Callable[..., Awaitable[Any]]) -> None:
    listener.setblocking(False)
    while True:
        try:
            connected, _ = await asyncio.get_running_loop().sock_accept(listener)
            WorkerConnection(call).channel.open(connected)
        except OSError as error:  # such as for want of a descriptor
            log.error("A worker's connection cannot be accepted (%s); trying again", error)
            await asyncio.sleep(1)


async def serve(settings: Settings, folder: Path, listener: socket.socket) -> None:
    loop, operations = asyncio.get_running_loop(), Operations(settings, folder)
    stops: asyncio.Queue[float] = asyncio.Queue()  # how long each gives to calls in progress
    loop.add_signal_handler(signal.SIGTERM, stops.put_nowait, settings.deadline_s)
    loop.add_signal_handler(signal.SIGINT, stops.put_nowait, 0)

    def on_orphaned() -> None:
        loop.remove_reader(sys.stdin)
        stops.put_nowait(0)

    loop.add_reader(sys.stdin, on_orphaned)
    try:
        spawn(accept_workers(listener, operations.call), "Accepting the workers' connections")
        grpc_server = None
        if settings.serves_grpc:
            service = GrpcService(operations.kserve, Callers(settings, folder), settings, operations.call)
            grpc_server = await service.start()
            log.info("Listening for gRPC at %s", settings.grpc_bind)
        operations.publish()
        gc.freeze()
        background = [
            spawn(operations.catalog.load_all(), "Loading the model repository"),
            spawn(operations.store.load_all(), "Loading the model store"),
            asyncio.create_task(repeat(operations.refresh, REFRESH_S, "Publishing the models' states")),
        ]
        grace_s = await stops.get()
        for task in background:
            task.cancel()
        if grpc_server:
            draining = asyncio.ensure_future(grpc_server.stop(grace_s))
            await asyncio.wait([draining, asyncio.ensure_future(stops.get())], return_when=asyncio.FIRST_COMPLETED)
            await grpc_server.stop(0)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(operations.catalog.close(), operations.store.close()), CLOSING_S)
    except Exception:
        log.exception("The model repository failed")
    finally:
        operations.store.remove_files()
        os._exit(0)  # any runner that is left sees its socket close, and ends itself


def main() -> None:
    folder, descriptor, level = sys.argv[1:]
    settings, handler = Settings.from_environment(), logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter() if settings.log_format == "json" else logging.Formatter(TEXT_FORMAT, TIME_FORMAT)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("wordgate").setLevel(int(level))
    keep_freed_memory()
    asyncio.run(serve(settings, Path(folder), socket.socket(fileno=int(descriptor))))
