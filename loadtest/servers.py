"""Start a server on a free loopback port, and stop it with everything that it started."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from client import ServerError, call

ROOT = Path(__file__).resolve().parent.parent
# Below those that the system gives to outgoing connections.
PORTS = range(20_000, 32_000)


def free_port() -> int:
    """It stays free while its server starts: no connection is given it, and the processes that ask take turns."""
    counter = Path(tempfile.gettempdir(), f"wordgate-ports-{os.getuid()}")
    with open(counter, "a") as file:
        for _ in PORTS:
            file.write(".")
            file.flush()  # appending is atomic, so each gets another place
            with suppress(OSError), socket.socket() as probe:
                probe.bind(("127.0.0.1", port := PORTS[file.tell() % len(PORTS)]))
                return port
    raise OSError(f"No port from {PORTS.start} to {PORTS.stop} is free.")


def kill_all(processes: Sequence[psutil.Process]) -> None:
    """All are stopped first, so that none sees another die and tidies up. Returns once they are dead."""
    for sign in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(sign)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.005)


class Server:
    def __init__(self, command: Sequence[str], port: int, environment: Mapping[str, str], folder: Path = ROOT) -> None:
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        descriptor, name = tempfile.mkstemp(suffix=".log")
        self._log, self._data = Path(name), tempfile.mkdtemp()
        # With the user's own store, it would write there and take their jobs.
        inherited = {name: value for name, value in os.environ.items() if name != "WORDGATE_DATABASE_URL"}
        environment = {**inherited, "WORDGATE_DATA_DIR": f"{self._data}/data", **environment}
        self.started_s = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=folder, env=environment, stdout=descriptor, stderr=descriptor)
        os.close(descriptor)

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_for(self, path: str = "/health/ready", timeout_s: float = 600) -> Self:
        deadline = time.monotonic() + timeout_s
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(ServerError):
                call(self.url + path, timeout_s=timeout_s)
                return self
            time.sleep(0.1)
        raise RuntimeError(f"The server did not answer {path}:\n{self.log}")

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def kill(self) -> None:
        kill_all([psutil.Process(self.process.pid), *self.workers()])

    def worker_bytes(self) -> int:
        """The resident size of the largest worker, or of a server that has none."""
        return max(int(process.memory_info().rss) for process in self.workers() or [psutil.Process(self.process.pid)])

    def total_bytes(self) -> int:
        """The resident size of all of its processes. A page that they share counts for each."""
        return self._sum(lambda process: process.memory_info().rss)

    def proportional_bytes(self) -> int:
        """The proportional set size of all of its processes, in which a shared page counts once. Linux only."""
        return self._sum(lambda process: process.memory_full_info().pss)

    def _sum(self, size: Callable[[psutil.Process], int]) -> int:
        total, process = 0, psutil.Process(self.process.pid)
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += size(each)
        return total

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any = None, error: BaseException | None = None, traceback: Any = None) -> None:
        if isinstance(error, ServerError):
            faults = [line for line in self.log.splitlines() if "[INFO]" not in line]
            error.add_note("\n".join(["The server's log, which is about to be removed, had:", *faults]))
        family = psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        self.process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.process.kill()
        self.process.wait()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._log.unlink()
        shutil.rmtree(self._data)


def start_wordgate(translate_model: str | None, generate_model: str | None = "none", **others: object) -> Server:
    """With its cache off, and no caller refused for the wait. None stands for the model that it would serve anyway."""
    port = free_port()
    settings = {"BIND": f"127.0.0.1:{port}", "CACHE_MB": "0", "MAX_WAIT_S": "3600"}
    settings |= {name.upper(): str(v) for name, v in others.items()}
    settings |= {"TRANSLATE_MODEL": translate_model or "", "GENERATE_MODEL": generate_model or ""}
    environment = {f"WORDGATE_{name}": value for name, value in settings.items() if value}
    return Server([sys.executable, "-m", "gunicorn"], port, environment)
