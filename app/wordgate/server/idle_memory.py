"""Give back the memory that loading and large requests have freed, once the worker has nothing to do."""

import gc
import time

import gevent
import psutil

from wordgate.engine.compute_thread import return_freed_memory

CHECK_EVERY_S = 1.0
# Probes and scrapes take less of a core than this, and a model at work takes more.
IDLE_CPU_SHARE = 0.05
LEAST_GROWTH_BYTES = 4_000_000


class IdleMemory:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._cpu_s = time.process_time()
        self._least_bytes = 0  # since it last gave memory back

    def keep_returning(self) -> None:
        while True:
            gevent.sleep(CHECK_EVERY_S)
            self.return_if_due()

    def return_if_due(self) -> None:
        """Not under load, when the next request would only fault the same pages in again."""
        before_s, self._cpu_s = self._cpu_s, time.process_time()
        is_idle = self._cpu_s - before_s < IDLE_CPU_SHARE * CHECK_EVERY_S
        resident_bytes = self._process.memory_info().rss
        self._least_bytes = min(self._least_bytes, resident_bytes)
        if is_idle and resident_bytes - self._least_bytes >= LEAST_GROWTH_BYTES:
            gc.collect()  # a finished request's cycles would otherwise wait for more requests
            gevent.get_hub().threadpool.apply(return_freed_memory)
            self._least_bytes = self._process.memory_info().rss
