"""The translator and the generator as v2 models. They run in the workers, which the host calls on a private socket."""

import asyncio
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from wordgate.core.errors import UnavailableError
from wordgate.hosting.failures import to_error
from wordgate.hosting.layout import WORKERS_SOCKET
from wordgate.hosting.runner.messages import Failure, Request, Response
from wordgate.hosting.serving.channel import Channel, Emit
from wordgate.hosting.serving.models import Model
from wordgate.hosting.serving.statistics import Statistics
from wordgate.hosting.triton.configs import from_dict

STATES_TIMEOUT_S = 2
_TENSORS = {
    "translate": (("src_text", "src_lang", "tgt_lang"), "translated"),
    "generate": (("prompt",), "generated_text"),
}


class Workers:
    def __init__(self, folder: Path, roles: Sequence[str]) -> None:
        self._path = str(folder / WORKERS_SOCKET)
        self.states: dict[str, dict[str, Any]] = {role: {"state": "loading"} for role in roles}

    async def call(self, operation: str, *arguments: Any) -> Any:
        """Cancelling it closes the connection, which drops the worker's work."""
        replies: asyncio.Queue[Any] = asyncio.Queue()
        gone = Failure("The worker that runs the built-in models has gone. Try again shortly.", "UnavailableError")
        channel = Channel(replies.put_nowait, lambda: replies.put_nowait(gone))
        try:
            channel.open(await self._connect())
        except OSError:
            raise to_error(gone) from None
        try:
            channel.send((operation, arguments))
            reply = await replies.get()
        finally:
            channel.close()
        if isinstance(reply, Failure):
            raise to_error(reply)
        return reply

    async def _connect(self) -> socket.socket:
        with socket.socket(socket.AF_UNIX) as connecting:
            connecting.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connecting, self._path)
            return socket.socket(fileno=connecting.detach())

    async def refresh(self) -> None:
        """Keeps the old states if no worker answers in time, as during a GPU's handover."""
        with suppress(TimeoutError, UnavailableError):
            if self.states:
                self.states = await asyncio.wait_for(self.call("states"), STATES_TIMEOUT_S)


class BuiltIn(Model):
    # An ensemble's steps often have a batch dimension, so the answer takes whatever shape the text has.
    takes_any_shape = True

    def __init__(self, role: str, workers: Workers) -> None:
        inputs, output = _TENSORS[role]
        text = {"data_type": "TYPE_STRING", "dims": [-1]}
        ports = [{"name": name, "optional": name == "src_lang", **text} for name in inputs]
        config = {"name": role, "backend": "wordgate", "input": ports, "output": [{"name": output, **text}]}
        super().__init__(from_dict(config), 1, Statistics())
        self._workers = workers

    @property
    def unavailable_reason(self) -> str | None:
        state = self._workers.states[self.name]
        return None if state["state"] == "ready" else str(state.get("error", "it is loading"))

    async def respond(self, request: Request, emit: Emit) -> Response:
        started_ns = time.perf_counter_ns()
        response: Response = await self._workers.call(self.name, request)
        self.statistics.executed(1, [0], (0, time.perf_counter_ns() - started_ns, 0))
        return response
