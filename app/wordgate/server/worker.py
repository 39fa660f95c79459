"""A gevent worker that loads its models after the fork and drains cleanly."""

import gc
import json
import logging
import mmap
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import gevent
from gevent import monkey, socket
from gunicorn.arbiter import Arbiter
from gunicorn.http.errors import LimitRequestLine, ParseException
from gunicorn.workers import ggevent

from wordgate.core.gpus import Gpu
from wordgate.core.settings import ROLES, Settings
from wordgate.core.startup import collector_paused
from wordgate.server.connection import serving
from wordgate.server.examples import example_request
from wordgate.server.floods import Listener, until_next_batch_s
from wordgate.server.overheads import trim_overheads

if TYPE_CHECKING:
    from wordgate.runtime import Runtime
    from wordgate.served_model import ServedModel

log = logging.getLogger(__name__)

# A busy connection gets this long to send one more request and be told to close, and so loses nothing.
IDLE_GRACE_S = 1.0
RESPAWN_DELAY_S = 2
# After a crash, for telling callers and probes so.
LAST_WORDS_S = 1


class Worker(ggevent.GeventWorker):  # type: ignore[misc]
    """Made in the master, then forked. It accepts no connection until it has the models that others serve."""

    def __init__(self, *arguments: Any, gpu: Gpu | None, folder: Path, inherited: set[str], private: Any) -> None:
        super().__init__(*arguments)
        self.retired = False
        self._gpu, self._folder, self._inherited, self._private = gpu, folder, inherited, private
        self._serving = mmap.mmap(-1, len(ROLES))  # shared with the master
        self._gave_up = False
        self._idle: dict[gevent.Greenlet[Any, Any], gevent.Timeout] = {}
        self._runtime: Runtime

    @property
    def serving(self) -> set[str]:
        return {role for i, role in enumerate(ROLES) if self._serving[i]}

    def patch(self) -> None:
        # Threads and their locks stay real, since torch and its imports run on a real thread.
        monkey.patch_all(thread=False, queue=False)
        self.sockets: list[Any] = [
            socket.socket(s.FAMILY, socket.SOCK_STREAM, fileno=s.sock.detach()) for s in self.sockets
        ]

    def load_wsgi(self) -> None:
        ours, gunicorns = logging.getLogger("wordgate"), self.log.error_log
        ours.handlers, ours.propagate = gunicorns.handlers, False
        ours.setLevel(gunicorns.level)
        try:
            self._build_app()
        except Exception:
            if not self._inherited:
                raise
            # Gunicorn would take it for a failed start, and stop the workers that serve.
            log.exception("This worker cannot start. After an upgrade, restart the instance; HUP is not enough.")
            _leave_it_to_the_others()

    def _build_app(self) -> None:
        # Imported here, after gevent's patching, and never in the master.
        with collector_paused():
            from wordgate.api.factory import create_app
            from wordgate.runtime import Host, Runtime
            from wordgate.server.collector import Collector
            from wordgate.server.idle_memory import IdleMemory

            gc.freeze()  # modules last as long as the process, so no collection need walk them

        # The loop waits this long for the GIL whenever the compute thread is in Python, and the reverse.
        sys.setswitchinterval(0.001)
        trim_overheads(self.cfg)
        Collector().install()
        self._runtime = Runtime(Settings.from_environment(), Host(self.cfg.workers, self._gpu, self._folder))
        gevent.spawn(IdleMemory().keep_returning)
        self.wsgi = create_app(self._runtime)

    def run(self) -> None:
        ggevent.StreamServer = partial(Listener, is_flooded=self._is_flooded)  # Gunicorn has no setting for it
        log.info("Loading the models")
        loading = gevent.spawn(self._runtime.load, partial(self._on_settled, time.monotonic()))
        loading.link_exception(lambda _: self._give_up())
        gevent.spawn(self._exit_after_crash)
        try:
            while self._inherited and self.alive and not self.serving:
                self.notify()
                gevent.sleep(0.1)
            if self.alive:
                gevent.spawn(self._close_idle_connections_when_stopping)
                if "translate" in self._runtime.models:
                    self._runtime.store.start()
                with self._serving_the_repository():
                    super().run()
        finally:
            loading.kill()
            if os.getppid() != self.ppid:  # the master was killed, and cannot do it
                shutil.rmtree(self._folder, ignore_errors=True)
            if not self._runtime.close():
                os._exit(1)
        if self._gave_up and self._inherited:
            _leave_it_to_the_others()
        if self._gave_up:
            sys.exit(Arbiter.WORKER_BOOT_ERROR)

    @contextmanager
    def _serving_the_repository(self) -> Iterator[None]:
        """Until this worker's own requests have drained, since an ensemble among them may need a built-in model."""
        if not self._private:
            yield
            return
        from wordgate.api.protocols.hosted import built_in

        server = built_in.serve(self._runtime, socket.socket(socket.AF_UNIX, fileno=self._private.detach()))
        yield
        server.close()
        deadline_s = time.monotonic() + self._runtime.settings.deadline_s
        while not server.pool.join(1) and time.monotonic() < deadline_s:
            self.notify()

    def _on_settled(self, started_s: float, served: "ServedModel") -> None:
        runtime = self._runtime
        if not served.service:
            log.error(served.failure)
            is_useless = all(each.failure for each in runtime.models.values()) and not runtime.repository
            if served.label in self._inherited or is_useless:
                self._give_up()
            return
        loaded = {label for label, each in runtime.models.items() if each.service}
        if self._inherited <= loaded:
            self._serving[:] = bytes(role in loaded for role in ROLES)
        # Or every full collection would walk all of torch's objects, and stop both threads to do so.
        gc.collect()
        gc.freeze()
        model = served.service.model
        if model.unavailable_reason:
            return
        how = ", ".join(f"{name}: {value}" for name, value in model.about.items() if name != "fallback")
        example = example_request(runtime, served.label, self.cfg.address[0], self.cfg.is_ssl)
        seconds = time.monotonic() - started_s
        log.info(
            "Ready in %.1f s with %s (%s, threads: %d). Try:\n  %s", seconds, model.name, how, runtime.threads, example
        )

    def _give_up(self) -> None:
        self._gave_up, self.alive = True, False

    def _exit_after_crash(self) -> None:
        self._runtime.crashed.wait()
        self._serving[:] = bytes(len(ROLES))
        gevent.sleep(LAST_WORDS_S)
        os._exit(1)

    def handle_request(self, listener_name: Any, req: Any, sock: Any, addr: Any) -> None:
        with serving(sock, self._runtime.settings.idle_timeout_s) as connection:
            super().handle_request(listener_name, req, connection, addr)
        if connection.was_refused and self._is_flooded():
            gevent.sleep(until_next_batch_s())

    def _is_flooded(self) -> bool:
        return self._runtime.is_refusing_translations

    def handle_error(self, req: Any, client: Any, addr: Any, exc: BaseException) -> None:
        """Gunicorn would answer in HTML, and log the bad line, which may hold a key."""
        if not isinstance(exc, ParseException):
            if req:
                req.uri = req.path  # which it logs, and the query may hold a key or a text
            super().handle_error(req, client, addr, exc)
            return
        log.warning("Refused a request that is not valid HTTP: %s", type(exc).__name__)
        if isinstance(exc, LimitRequestLine):
            status, code, message = "414 URI Too Long", "too_large", "The URL is over 1 MiB. Send the text in the body."
        else:
            status, code = "400 Bad Request", "bad_request"
            message = "The request is not valid HTTP, or its headers are too large."
        body = json.dumps({"error": message, "code": code})
        headers = f"Connection: close\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        with suppress(OSError):
            client.sendall(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}".encode())

    @contextmanager
    def timeout_ctx(self) -> Iterator[None]:
        """Gunicorn waits in this for a connection's next request."""
        with super().timeout_ctx() as timeout:
            self._idle[gevent.getcurrent()] = timeout
            try:
                yield
            finally:
                del self._idle[gevent.getcurrent()]

    def _close_idle_connections_when_stopping(self) -> None:
        while True:
            idle_before = {} if self.alive else dict(self._idle)
            gevent.sleep(IDLE_GRACE_S)
            for handler, timeout in idle_before.items():
                gevent.get_hub().loop.run_callback(self._expire, handler, timeout)

    def _expire(self, handler: "gevent.Greenlet[Any, Any]", timeout: gevent.Timeout) -> None:
        if self._idle.get(handler) is timeout:
            handler.throw(timeout)


def _leave_it_to_the_others() -> NoReturn:
    log.error("This worker gives up; any that it was to replace keeps serving.")
    time.sleep(RESPAWN_DELAY_S)
    sys.exit(1)
