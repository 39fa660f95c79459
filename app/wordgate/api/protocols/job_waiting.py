"""For other tools' routes, whose clients expect a file sooner than they would poll for it."""

import time

import gevent

from wordgate.store.jobs.records import Job
from wordgate.store.service import Store

FIRST_POLL_S, LONGEST_POLL_S = 0.05, 1.0


def wait_for_end(store: Store, job: Job, most_s: float) -> Job:
    """It polls, since any instance may have the job. Raises a WordgateError."""
    started_s = time.monotonic()
    while job.state not in ("done", "failed") and (waited_s := time.monotonic() - started_s) < most_s:
        gevent.sleep(min(FIRST_POLL_S + waited_s / 10, LONGEST_POLL_S))
        job = store.jobs.get(job.owner, job.id)
    return job
