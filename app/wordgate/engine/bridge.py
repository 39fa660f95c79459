"""The one place where greenlets and the compute thread meet.

All of a worker's torch work, importing and loading included, runs on that one real thread: a second
thread would bring a second OpenMP pool, and the two halve each other's speed.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import gevent
from gevent.event import AsyncResult
from gevent.monkey import get_original

from wordgate.engine.scheduler import Job, Scheduler
from wordgate.engine.search import Output, Task

T = TypeVar("T")

_start_thread, _real_lock = get_original("_thread", ["start_new_thread", "allocate_lock"])


class ComputeThread:
    """Its methods are for greenlets. The thread never waits for one."""

    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self._on_crash = on_crash
        self._loop = gevent.get_hub().loop
        # Without an active watcher, gevent takes waiting for the thread to be a deadlock.
        self._keep_loop_open = self._loop.async_()
        self._keep_loop_open.start(lambda: None)
        self._inbox: deque[Callable[[], None]] = deque()
        self._schedulers: list[Scheduler] = []
        self._stopping = False
        self._asleep, self._alive = _real_lock(), _real_lock()
        self._alive.acquire()
        _start_thread(self._run, ())

    def call(self, function: Callable[[], T]) -> "AsyncResult[T]":
        """Run a function between steps."""
        result: AsyncResult[T] = AsyncResult()

        def run() -> None:
            try:
                self._loop.run_callback_threadsafe(result.set, function())
            except Exception as error:
                self._loop.run_callback_threadsafe(result.set_exception, error)

        self._post(run)
        return result

    def submit(
        self, scheduler: Scheduler, task: Task, caller: object, on_done: Callable[[Output | Exception], None]
    ) -> Job:
        """Queue a sentence. `on_done` runs in the event loop and must not block."""
        job = Job(task, caller, partial(self._loop.run_callback_threadsafe, on_done))
        self._post(partial(self._add, scheduler, job))
        return job

    def stop(self, timeout_s: float) -> bool:
        """Block until the step in progress ends. Python aborts if it exits while torch is running."""
        self._stopping = True
        self._post(lambda: None)
        self._keep_loop_open.stop()
        stopped: bool = self._alive.acquire(timeout=timeout_s)
        if stopped:
            self._alive.release()
        return stopped

    def _post(self, function: Callable[[], None]) -> None:
        self._inbox.append(function)
        with suppress(RuntimeError):  # already awake
            self._asleep.release()

    def _add(self, scheduler: Scheduler, job: Job) -> None:
        scheduler.add(job)
        if scheduler not in self._schedulers:
            self._schedulers.append(scheduler)

    def _run(self) -> None:
        try:
            while not self._stopping:
                if not self._schedulers:
                    self._asleep.acquire()
                while self._inbox:
                    self._inbox.popleft()()
                for scheduler in self._schedulers:
                    scheduler.step()
                self._schedulers = [scheduler for scheduler in self._schedulers if scheduler.busy]
        except BaseException as error:
            self._loop.run_callback_threadsafe(self._on_crash, error)
        finally:
            self._alive.release()
