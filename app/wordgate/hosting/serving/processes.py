"""One runner process, as the host sees it."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import psutil

from wordgate.core.errors import ModelError, UnavailableError
from wordgate.core.logs import printable
from wordgate.core.settings import PREFIX, Settings
from wordgate.hosting.failures import to_error, to_failure
from wordgate.hosting.layout import launch_command
from wordgate.hosting.runner.messages import Failure, Placement, Sample
from wordgate.hosting.serving.channel import Channel
from wordgate.hosting.serving.tasks import spawn

log = logging.getLogger(__name__)

FINALIZE_S = 10
# The copy whose call this task is answering, also through the steps of an ensemble.
_asker: ContextVar["RunnerProcess | None"] = ContextVar("asker", default=None)


@dataclass(frozen=True)
class Services:
    """What the host offers its models."""

    settings: Settings
    gpus: int
    call: Callable[..., Awaitable[Any]]  # an operation's name, an Emit and the operation's arguments
    record: Callable[[Sample], None]
    changed: Callable[[], None]  # a model began or ceased to serve; it never raises


class RunnerProcess:
    def __init__(self, placement: Placement, services: Services, on_reply: Callable[[int, Any], None]) -> None:
        self.placement, self._services, self._on_reply = placement, services, on_reply
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.pid = 0
        self.responses = 0  # including those that nobody wanted any more
        self.calls: set[asyncio.Future[None]] = set()  # that it has made of the host, and are not yet answered
        self.awaited: list[list[RunnerProcess]] = []  # the copies of each model that those calls wait for
        self._process: asyncio.subprocess.Process | None = None
        self._channel = Channel(self._on_message, self._on_gone)
        self._result: asyncio.Future[Any] | None = None

    @property
    def is_busy(self) -> bool:
        return self._result is not None and not self._result.done()

    async def open(self) -> None:
        """Raises ModelError or OSError."""
        ours, theirs = socket.socketpair()
        python = self._services.settings.model_python or sys.executable
        self._channel.open(ours)
        try:
            with theirs:
                self._process = await asyncio.create_subprocess_exec(
                    *launch_command(python, "wordgate.hosting.runner.main", theirs.fileno()),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=self._environment(),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            raise ModelError(f"its interpreter, {python}, cannot be run: {error.strerror}") from None
        self.pid = self._process.pid
        assert self._process.stdout
        spawn(self._log_output(self._process.stdout), f"Logging the output of {self.placement.instance}")
        # A child of the model's may hold the socket and the pipe open, so neither tells of an exit.
        spawn(self._watch(self._process), f"Waiting for {self.placement.instance} to exit")

    async def order(self, verb: str, *arguments: Any) -> Any:
        """One at a time. Raises ModelError if it fails, and UnavailableError if the process dies."""
        if self.gone.done():
            raise self.death()
        self._result = asyncio.get_running_loop().create_future()
        self._channel.send((verb, *arguments))
        try:
            result = await self._result
        finally:
            if self._result and not self._result.cancelled():
                self._result = None  # or it would hold the batch's shared memory, if only through a traceback
        if isinstance(result, Failure):
            raise to_error(result)
        return result

    def cancel(self, number: int) -> None:
        self._channel.send(("cancel", number))

    async def stop(self) -> None:
        try:
            if not (self._result and self._result.cancelled()):  # or it is still at work on an earlier order
                await asyncio.wait_for(self.order("stop"), FINALIZE_S)
        except TimeoutError:
            log.warning("%s did not finalize within %d s, and is killed", self.placement.instance, FINALIZE_S)
        except (ModelError, UnavailableError) as error:
            log.warning("%s failed to finalize: %s", self.placement.instance, printable(str(error)))
        self.kill()

    def kill(self) -> None:
        if self.pid and not self.gone.done():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self.pid).memory_info().rss) if self.pid else 0
        return 0

    def death(self) -> UnavailableError:
        return UnavailableError(
            f"The process of model '{self.placement.model}' died; the log may say why.", "restarting"
        )

    def _environment(self) -> dict[str, str]:
        # A model's text must not depend on the locale that the server happened to start in.
        defaults = {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": str(self.placement.threads)}
        secrets = ("API_KEYS", "OWNER_KEYS", "REMOTE_API_KEY", "DATABASE_URL")
        private = (*(PREFIX + name for name in secrets), "PROMETHEUS_MULTIPROC_DIR")
        return defaults | {name: value for name, value in os.environ.items() if name not in private}

    def _on_message(self, message: tuple[Any, ...]) -> None:
        match message:
            case "done", result if self._result and not self._result.done():
                self._result.set_result(result)
            case "reply", number, reply:
                self.responses += 1
                self._on_reply(number, reply)
            case ("working",):
                self.responses += 1
            case "call", number, operation, arguments:
                call = spawn(self._call(number, operation, arguments), f"A call from {self.placement.instance}")
                self.calls.add(call)
                call.add_done_callback(self.calls.discard)
            case "sample", sample:
                self._services.record(sample)
            case "log", level, text:
                self._log(level, text)

    async def _call(self, number: int, operation: str, arguments: tuple[Any, ...]) -> None:
        async def answer(reply: Any) -> None:
            await self._channel.emit(("answer", number, reply))

        _asker.set(self)
        try:
            await answer(await self._services.call(operation, answer, *arguments))
        except Exception as error:
            await answer(to_failure(error))

    def _on_gone(self) -> None:
        if not self.gone.done():
            self.kill()
            self.gone.set_result(None)
        if self._result and not self._result.done():
            self._result.set_exception(self.death())
        for call in self.calls:
            call.cancel()

    async def _watch(self, process: asyncio.subprocess.Process) -> None:
        while process.returncode is None and not self.gone.done():
            await asyncio.wait([self.gone], timeout=0.5)
        self._channel.close()
        self._on_gone()

    async def _log_output(self, output: asyncio.StreamReader) -> None:
        line = b""
        while chunk := await output.read(1 << 16):
            *lines, line = (line + chunk).replace(b"\r", b"\n").split(b"\n")
            if len(line) > 1 << 16:
                lines, line = [*lines, line], b""
            for each in filter(bytes.strip, lines):
                self._log(logging.INFO, each.decode(errors="replace"))
        if line.strip():
            self._log(logging.INFO, line.decode(errors="replace"))

    def _log(self, level: int, text: str) -> None:
        log.log(level, "%s says: %s", self.placement.instance, printable(text))


@contextmanager
def awaiting(copies: list[RunnerProcess]) -> Iterator[None]:
    """If this task answers a model's call, note that the model waits for one of these."""
    asker = _asker.get()
    awaited = asker.awaited if asker else []
    awaited.append(copies)
    try:
        yield
    finally:
        awaited.remove(copies)
