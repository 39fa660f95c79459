"""Translate a request's sentences side by side, for a reader who takes them in order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import gevent
from gevent.event import Event

from wordgate.translation.pacing import Pacer

# A request feeds the engine this many sentences at a time, which leaves room in the batch and queue for others.
SENTENCES_AT_ONCE = 32


@contextmanager
def running(jobs: Sequence[Callable[[], str]], pace: Pacer) -> Iterator[Callable[[int], str]]:
    """Gives a function that waits for a job's result, and raises any job's failure. Leaving drops the rest."""
    remaining, changed = enumerate(jobs), Event()
    results: dict[int, str] = {}
    failures: list[Exception] = []

    def work() -> None:
        try:
            for number, job in remaining:
                results[number] = job()
                changed.set()
                pace()
        except Exception as error:
            failures.append(error)
            changed.set()

    def result_of(number: int) -> str:
        while number not in results and not failures:
            changed.clear()
            changed.wait()
        if failures:
            raise failures[0]
        return results.pop(number)

    workers = [gevent.spawn(work) for _ in jobs[:SENTENCES_AT_ONCE]]
    try:
        yield result_of
    finally:
        gevent.killall([worker for worker in workers if not worker.dead], block=False)
