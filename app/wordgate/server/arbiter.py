"""Gunicorn's master, changed so that a worker serves until its replacement has loaded."""

import signal
import sys
from typing import Any

from gunicorn.arbiter import Arbiter

from wordgate.settings import unknown_settings


class PatientArbiter(Arbiter):  # type: ignore[misc]
    def setup(self, app: Any) -> None:
        super().setup(app)
        self.use_our_worker()

    def use_our_worker(self) -> None:
        from gunicorn.workers.ggevent import GeventWorker

        from wordgate.server.worker import Worker

        if self.cfg.worker_class is not GeventWorker:
            sys.exit("wordgate: only gevent workers can batch requests; leave out --worker-class.")

        def worker(*arguments: Any) -> Worker:
            return Worker(*arguments, is_replacement=self._is_served())

        self.worker_class = worker

    def _is_served(self) -> bool:
        workers = [*self.WORKERS.values(), *getattr(self, "_outgoing", {}).values()]
        return any(worker.loaded and not worker.retired for worker in workers)

    def reload(self) -> None:
        # Gunicorn's reload stops every worker that it finds, at once; so it finds none.
        self._outgoing = dict(self.WORKERS)
        self.WORKERS.clear()
        try:
            super().reload()
        finally:
            self.WORKERS.update(self._outgoing)
            self._outgoing = {}

    def manage_workers(self) -> None:
        active = sorted((w for w in self.WORKERS.values() if not w.retired), key=lambda worker: -worker.age)
        for _ in range(self.num_workers - len(active)):
            self.spawn_worker()
        wanted, older = active[: self.num_workers], active[self.num_workers :]
        stand_ins = [worker for worker in older if worker.loaded][: sum(not worker.loaded for worker in wanted)]
        for worker in older:
            if worker not in stand_ins:
                worker.retired = True
                self.kill_worker(worker.pid, signal.SIGTERM)


def take_over(arbiter: Any) -> None:
    """The on_starting hook. Gunicorn has no setting for the master's class."""
    arbiter.__class__ = PatientArbiter
    arbiter.use_our_worker()
    for warning in unknown_settings():
        arbiter.log.warning(warning)
