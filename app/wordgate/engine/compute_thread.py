"""The one place where greenlets and the compute thread meet.

All of a worker's CPU torch work, importing and loading included, runs on one real thread: a second
thread would bring a second OpenMP pool, and the two halve each other's speed. Only a GPU gets another.
"""

import ctypes
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar

import gevent
from gevent.event import AsyncResult
from gevent.monkey import get_original
from gevent.threadpool import ThreadPool

T = TypeVar("T")
Work = TypeVar("Work", contravariant=True)

# Background work stands still while there is other work, but for this share of the time, so that it does end.
BACKGROUND_SHARE = 0.1
# It also waits this long afterwards, since a request's next sentence, retry or model is about to come.
BACKGROUND_DELAY_S = 0.02

_start_thread, _real_lock = get_original("_thread", ["start_new_thread", "allocate_lock"])


def run_in_new_thread(function: Callable[[], T]) -> T:
    """Block the calling greenlet while a new thread runs the function. Any OpenMP pool ends with that thread."""
    pool = ThreadPool(1)
    result = run_in_thread(pool, function)
    pool.kill()
    return result


def run_in_thread(pool: ThreadPool, function: Callable[[], T]) -> T:
    """As `pool.apply`, but without printing the function's exception, which may quote a caller's text."""

    def run() -> T | Exception:
        try:
            return function()
        except Exception as error:
            return error

    result: T | Exception = pool.spawn(run).get()
    if isinstance(result, Exception):
        raise result
    return result


class Stepper(Protocol[Work]):
    """An engine, as the thread sees it."""

    @property
    def busy(self) -> bool: ...

    def add(self, work: Work, /) -> None: ...

    def step(self) -> None: ...


class ComputeThread:
    """Its methods are for greenlets. The thread never waits for one."""

    def __init__(self, on_crash: Callable[[BaseException], None]) -> None:
        self._on_crash = on_crash
        self._loop = gevent.get_hub().loop
        # Without an active watcher, gevent takes waiting for the thread to be a deadlock.
        self._keep_loop_open = self._loop.async_()
        self._keep_loop_open.start(lambda: None)
        self._inbox: deque[Callable[[], None]] = deque()
        self._spent_s: dict[Stepper[Any], float] = {}  # by each busy engine
        self._background: set[Stepper[Any]] = set()  # those of them that give way to the rest
        self._background_owed_s = self._background_step_s = self._background_resumes_s = 0.0
        self._stopping = False
        self.step_in_progress: object | None = None  # a new object for each step, which shows one that never ends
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

    def add(self, engine: Stepper[T], work: T, is_background: bool = False) -> None:
        """An engine takes either background work or the other kind."""
        self._post(partial(self._add, engine, work, is_background))

    def in_loop(self, callback: Callable[[T], None]) -> Callable[[T], None]:
        """Let the thread call something that belongs to the event loop and does not block."""
        return partial(self._loop.run_callback_threadsafe, callback)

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

    def _add(self, engine: Stepper[T], work: T, is_background: bool) -> None:
        engine.add(work)
        if engine not in self._spent_s:
            self._spent_s[engine] = min(map(self._spent_s.__getitem__, self._busy(is_background)), default=0.0)
            if is_background:
                self._background.add(engine)

    def _busy(self, is_background: bool) -> list[Stepper[Any]]:
        return [engine for engine in self._spent_s if (engine in self._background) == is_background]

    def _step(self) -> None:
        """Models share the thread by time, since one's steps may be ten times as long as another's."""
        started_s, foreground = time.monotonic(), self._busy(is_background=False)
        is_owed = bool(self._background) and self._background_owed_s > self._background_step_s
        if not foreground and not is_owed and started_s < self._background_resumes_s:
            self._asleep.acquire(timeout=self._background_resumes_s - started_s)
            return
        is_background = is_owed or not foreground
        engine = min(self._busy(is_background), key=self._spent_s.__getitem__)
        self.step_in_progress = object()
        engine.step()
        self.step_in_progress = None
        self._charge(engine, time.monotonic() - started_s)
        if not engine.busy:
            del self._spent_s[engine]
            self._background.discard(engine)

    def _charge(self, engine: Stepper[Any], step_s: float) -> None:
        self._spent_s[engine] += step_s
        if engine in self._background:
            self._background_owed_s, self._background_step_s = 0.0, step_s
        elif self._background:
            self._background_owed_s += BACKGROUND_SHARE * step_s
            self._background_resumes_s = time.monotonic() + BACKGROUND_DELAY_S

    def _run(self) -> None:
        try:
            while not self._stopping:
                if not self._spent_s:
                    self._asleep.acquire()
                while self._inbox:
                    self._inbox.popleft()()
                if self._spent_s:
                    self._step()
        except BaseException as error:
            self._loop.run_callback_threadsafe(self._on_crash, error)
        finally:
            self._alive.release()


def return_freed_memory() -> None:
    """glibc keeps what packing freed; other C libraries have no such call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
