"""Load one copy of a model, and run the batches that the host sends."""

from __future__ import annotations

import importlib
import os
import socket
import sys
import traceback
from typing import Any

from wordgate.hosting.runner.backend import Backend, Refusal, Stopwatch
from wordgate.hosting.runner.connection import Connection
from wordgate.hosting.runner.messages import Failure, Placement, keep_freed_memory
from wordgate.hosting.runner.session import Session

BACKENDS = {
    "python": ("python_backend", "PythonBackend"),
    "onnxruntime": ("onnx_backend", "OnnxBackend"),
    "pytorch": ("torchscript_backend", "TorchScriptBackend"),
    "torchserve": ("torchserve_backend", "TorchServeBackend"),
}


class Runner:
    """Each method carries out one of the host's orders."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._backend: Backend

    def complete(self, placement: Placement, config: dict[str, Any]) -> dict[str, Any]:
        module, name = BACKENDS[placement.backend]
        backend: type[Backend] = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        self._backend = backend(placement, self._session)
        return self._backend.complete(config)

    def start(self, config: dict[str, Any]) -> None:
        self._backend.start(config)

    def run(self, requests: dict[int, Any]) -> tuple[dict[int, Any], tuple[int, int, int]]:
        watch = Stopwatch()
        replies = self._run_apart_on_failure(requests, watch)
        for number in replies:
            self._session.wanted.pop(number, None)
        return replies, watch.read_ns()

    def stop(self) -> None:
        self._backend.stop()

    def _run_apart_on_failure(self, requests: dict[int, Any], watch: Stopwatch) -> dict[int, Any]:
        try:
            return self._backend.run(requests, watch)
        except Exception as error:
            if len(requests) == 1:
                return dict.fromkeys(requests, _failure(error))
            failure = _failure(error, quietly=True)
        replies = dict.fromkeys(requests, failure)
        for number, request in requests.items():
            # One that has begun to answer would say the same things twice.
            if self._session.wanted.get(number) is False:
                del replies[number]
                self._session.send("working")  # each run has the whole time limit
                replies.update(self._run_apart_on_failure({number: request}, watch))
        return replies


def _failure(error: BaseException, quietly: bool = False) -> Failure:
    if isinstance(error, Refusal):
        return Failure(str(error), error.kind)
    if not quietly:
        traceback.print_exc()
    advice = f"; install it for {sys.executable}" if isinstance(error, ModuleNotFoundError) else ""
    return Failure(f"{type(error).__name__}: {error}{advice}")


def _carry_out(runner: Runner, verb: str, *arguments: Any) -> Any:
    try:
        return getattr(runner, verb)(*arguments)
    except Exception as error:
        return _failure(error)


def main() -> None:
    # A stale cache could outlive an edit that is reloaded within the second, and the folder is the user's.
    sys.dont_write_bytecode = True
    keep_freed_memory()
    descriptor = int(sys.argv.pop())
    os.set_inheritable(descriptor, False)
    session = Session(Connection(socket.socket(fileno=descriptor)))
    runner = Runner(session)
    try:
        while True:
            session.send("done", _carry_out(runner, *session.orders.get()))
    finally:
        traceback.print_exc()
        os._exit(1)  # a model's own threads must not keep a runner that takes no orders alive
