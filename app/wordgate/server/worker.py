"""A gevent worker that loads its models after the fork and drains cleanly."""

import json
import logging
import mmap
import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import gevent
from gevent import monkey, socket
from gunicorn.arbiter import Arbiter
from gunicorn.workers.ggevent import GeventWorker

from wordgate.settings import Settings

if TYPE_CHECKING:
    from wordgate.runtime import Runtime

log = logging.getLogger(__name__)

# A busy connection gets this long to send one more request and be told to close, and so loses nothing.
IDLE_GRACE_S = 1.0
RESPAWN_DELAY_S = 2


class Worker(GeventWorker):  # type: ignore[misc]
    """Made in the master, then forked. A replacement accepts no connection until it has loaded."""

    def __init__(self, *arguments: Any, is_replacement: bool) -> None:
        super().__init__(*arguments)
        self.retired = False
        self._is_replacement = is_replacement
        self._loaded = mmap.mmap(-1, 1)  # shared with the master
        self._idle: dict[gevent.Greenlet[Any, Any], gevent.Timeout] = {}
        self._runtime: Runtime

    @property
    def loaded(self) -> bool:
        return bool(self._loaded[0])

    def patch(self) -> None:
        # Threads and their locks stay real, since torch and its imports run on a real thread.
        monkey.patch_all(thread=False, queue=False)
        self.sockets: list[Any] = [
            socket.socket(s.FAMILY, socket.SOCK_STREAM, fileno=s.sock.detach()) for s in self.sockets
        ]

    def load_wsgi(self) -> None:
        # Imported here, after gevent's patching, and never in the master.
        from wordgate.api.factory import create_app
        from wordgate.runtime import Runtime

        ours, gunicorns = logging.getLogger("wordgate"), self.log.error_log
        ours.handlers, ours.propagate = gunicorns.handlers, False
        ours.setLevel(gunicorns.level)
        # The loop waits this long for the GIL whenever the compute thread is in Python, and the reverse.
        sys.setswitchinterval(0.001)
        self._runtime = Runtime(Settings.from_environment(), self.cfg.workers, on_crash=lambda: os._exit(1))
        self.wsgi = create_app(self._runtime)

    def run(self) -> None:
        loading = gevent.spawn(self._load)
        try:
            while self._is_replacement and self.alive and not loading.ready():
                self.notify()
                loading.join(0.5)
            if self.alive:
                gevent.spawn(self._close_idle_connections_when_stopping)
                super().run()
        finally:
            loading.kill()
            if not self._runtime.close():
                os._exit(1)
        if self._runtime.failure and self._is_replacement:
            log.error("This worker gives up; the one that it was to replace keeps serving.")
            time.sleep(RESPAWN_DELAY_S)
            sys.exit(1)
        if self._runtime.failure:
            sys.exit(Arbiter.WORKER_BOOT_ERROR)

    def _load(self) -> None:
        started_s = time.monotonic()
        log.info("Loading the translation model")
        self._runtime.load()
        if self._runtime.failure:
            log.error(self._runtime.failure)
            self.alive = False
            return
        self._loaded[0] = 1
        model, seconds = self._runtime.translation.model, time.monotonic() - started_s
        how = f"{model.precision}, {model.kernels} kernels, threads: {self._runtime.threads}"
        log.info("Ready in %.1f s with %s (%s). Try:\n  %s", seconds, model.name, how, self._example())

    def _example(self) -> str:
        targets = self._runtime.translation.model.tokenizer.targets
        source = "en" if "en" in targets else min(targets)
        target = "de" if "de" in targets[source] else min(targets[source] - {source})
        body = json.dumps({"src_lang": source, "src_text": "The house is wonderful.", "tgt_lang": target})
        address, scheme = self.cfg.address[0], "https" if self.cfg.is_ssl else "http"
        if isinstance(address, tuple):
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address[0]) or str(address[0])
            where = [f"{scheme}://{f'[{host}]' if ':' in host else host}:{address[1]}/translate"]
        else:
            where = ["--unix-socket", str(address), f"{scheme}://localhost/translate"]
        return shlex.join(["curl", *where, "-d", body])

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
