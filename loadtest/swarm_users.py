"""The Locust process of swarm.py."""

import itertools
import pickle
import sys
import time
from contextlib import suppress

from locust import FastHttpUser, task
from locust.env import Environment
from locust.exception import StopUser

from loadtest.swarm import Calls, Outcome
from wordgate.hosting.runner.messages import keep_freed_memory


def run(calls: Calls, users: int) -> Outcome | str:
    """Or what went wrong."""
    numbered = enumerate(calls.bodies)
    turns = itertools.cycle(numbered) if calls.seconds else numbered
    waits_s: list[float] = []
    answers = [b""] * len(calls.bodies)
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **calls.headers}

    ended_s = 0.0

    class Caller(FastHttpUser):
        host = calls.url
        network_timeout = connection_timeout = 1800.0

        def on_start(self) -> None:
            """Locust shares the server's cores, and would read a large answer 4 kB at a time."""
            self.client.client.clientpool.client_args["block_size"] = 1 << 18

        def on_stop(self) -> None:
            """The process lives on, and a server would wait for its idle connections as it stops."""
            self.client.client.close()

        @task
        def call(self) -> None:
            nonlocal ended_s
            turn, sent_s = next(turns, None), time.perf_counter()
            if not turn or 0 < calls.seconds < sent_s - started_s:
                raise StopUser
            response = self.client.request("POST", calls.path, data=turn[1], headers=dict(headers))  # type: ignore[arg-type]
            answers[turn[0]], ended_s = response.content or b"", time.perf_counter()
            waits_s.append(ended_s - sent_s)

    environment = Environment(user_classes=[Caller])
    runner = environment.create_local_runner()
    started_s = time.perf_counter()
    runner.spawn_users({Caller.__name__: users}, wait=True)
    runner.quit()
    if environment.stats.errors or runner.exceptions:
        return str([each.to_name() for each in environment.stats.errors.values()] or runner.exceptions)
    return Outcome(ended_s - started_s, waits_s, answers)


if __name__ == "__main__":
    keep_freed_memory()
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            pickle.dump(run(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
