import random
from operator import call
from types import SimpleNamespace

import gevent
import pytest

from wordgate.core.metrics import ModelMetrics
from wordgate.engine.compute_thread import ComputeThread
from wordgate.engine.engine import Engine
from wordgate.engine.seq2seq.beam_search import Output, Task
from wordgate.engine.seq2seq.loading import finish, time_trial
from wordgate.engine.seq2seq.scheduler import FIRST_COME, Priority, SentenceRequest, Seq2SeqScheduler
from wordgate.engine.threads import thread_count, use_threads
from wordgate.translation.sentence_cache import CachedOutputs, SentenceCache

BUDGET = 4096
METRICS = ModelMetrics("test")


class CopyingRunner:
    """Takes a step for each source token."""

    def __init__(self):
        self.steps_left, self.started, self.batches, self.failure = {}, [], [], None

    def run(self, batch):
        self.batches.append(list(batch.values()))
        self.started += [task for key, task in batch.items() if key not in self.steps_left]
        self.steps_left = {key: self.steps_left.get(key, len(task.source)) - 1 for key, task in batch.items()}
        if error := self.failure or (MemoryError() if task("poison") in batch.values() else None):
            self.steps_left = {}
            raise error
        return {key: Output(batch[key].source, True) for key, left in self.steps_left.items() if not left}


def task(name, length=3, limit=10):
    return Task((name,) * length, (), 2, limit)


class Rig:
    def __init__(self):
        self.runner, self.done = CopyingRunner(), []
        self.engine = Engine(Seq2SeqScheduler(BUDGET, METRICS), self.runner, METRICS)

    def submit(self, task, caller="caller", on_done=None, place=FIRST_COME):
        job = SentenceRequest(task, caller, on_done or self.done.append, place)
        self.engine.add(job)
        return job

    def finish(self):
        for _ in range(10_000):
            if not self.engine.busy:
                return
            self.engine.step()
        pytest.fail("the scheduler never finished")


@pytest.fixture
def rig():
    return Rig()


def test_a_short_sentence_joins_and_leaves_while_a_long_one_runs(rig):
    rig.submit(task(1, length=20))
    rig.engine.step()
    rig.submit(task(2, length=2))
    rig.finish()
    assert [output.tokens[0] for output in rig.done] == [2, 1]


def test_a_large_batch_takes_in_new_sentences_together_and_soon(rig):
    for i in range(12):
        rig.submit(task(i, length=20))
    rig.engine.step()
    started = []
    for i in range(4):
        rig.submit(task(100 + i, length=20))
        rig.engine.step()
        started.append(len(rig.runner.started))
    assert started == [12, 12, 15, 15]


def test_short_sentences_are_bounded_by_their_rows(rig):
    for i in range(40):
        rig.submit(task(i))
    rig.finish()
    assert max(map(len, rig.runner.batches)) == 16  # of two beams each


def test_a_step_encodes_only_so_much_and_the_next_goes_on_filling(rig):
    for i in range(16):
        rig.submit(task(i, length=40))
    for _ in range(3):
        rig.engine.step()
    assert [len(batch) for batch in rig.runner.batches] == [7, 14, 16]


def test_a_document_takes_turns_with_a_later_caller(rig):
    for i in range(200):
        rig.submit(task(i), "document")
    rig.engine.step()
    already = len(rig.runner.started)
    rig.submit(task(999), "short")
    rig.finish()
    assert rig.runner.started.index(task(999)) <= already + 1


def test_cancelled_jobs_are_dropped_waiting_or_running(rig):
    running = rig.submit(task(1, length=50))
    rig.engine.step()
    running.cancelled = rig.submit(task(2)).cancelled = True
    rig.engine.step()
    assert (rig.engine.busy, rig.done, len(rig.runner.batches)) == (False, [], 1)


def test_a_failed_step_fails_only_what_was_running(rig):
    rig.submit(task(1, limit=1500))
    rig.submit(task(2, limit=1500))
    rig.runner.failure = MemoryError()
    rig.engine.step()
    rig.runner.failure = None
    rig.finish()
    assert [type(result) for result in rig.done] == [MemoryError, Output]


def test_only_the_sentence_that_breaks_a_step_fails(rig):
    for name in ("a", "poison", "b"):
        rig.submit(task(name))
    rig.finish()
    assert [type(done) if isinstance(done, Exception) else done.tokens[0] for done in rig.done] == [
        "a",
        MemoryError,
        "b",
    ]


def test_a_caller_gains_nothing_by_sending_many_requests(rig):
    for request in range(200):
        rig.submit(task("flood"), "flooder", place=Priority(arrived_s=request))
    rig.submit(task("modest"), "other")
    rig.engine.step()
    assert rig.runner.started[1] == task("modest")


def started_names(rig):
    rig.finish()
    return [each.source[0] for each in rig.runner.started]


def test_a_request_that_has_begun_goes_ahead_of_its_callers_newer_ones(rig):
    for newer in range(1, 200):
        rig.submit(task(newer), place=Priority(arrived_s=newer))
    for name in ("second sentence", "retry"):
        rig.submit(task(name), place=Priority(arrived_s=0))
    assert started_names(rig) == ["second sentence", "retry", *range(1, 200)]


def test_a_callers_book_and_letters_take_turns_and_the_older_book_goes_first(rig):
    for name, place in [
        ("newer book", Priority(1, is_long=True)),
        ("book", Priority(0, is_long=True)),
        ("letter", Priority(2)),
    ]:
        for _ in range(2):
            rig.submit(task(name), place=place)
    assert started_names(rig) == ["book", "letter", "book", "letter", "newer book", "newer book"]


@pytest.mark.parametrize(("now_s", "places"), [(29, [0, 51, 52]), (31, [0, 1, 2])])
def test_overdue_sentences_no_longer_wait_their_turn(monkeypatch, now_s, places):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("wordgate.engine.seq2seq.scheduler.time", clock)
    rig = Rig()
    for _ in range(3):
        rig.submit(task("old"), "early", place=Priority(0, due_s=30))
    for caller in range(50):
        rig.submit(task("new"), caller, place=Priority(20, due_s=50))
    clock.monotonic = lambda: now_s
    assert [i for i, name in enumerate(started_names(rig)) if name == "old"] == places


def test_the_longest_overdue_goes_first_and_none_is_forgotten(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("wordgate.engine.seq2seq.scheduler.time", clock)
    rig = Rig()
    for due_s in (20, 10, 15):
        rig.submit(task(due_s, length=1, limit=1500), due_s, place=Priority(0, due_s))  # each fills the batch
    clock.monotonic = lambda: 30
    assert started_names(rig) == [10, 15, 20]


def test_an_error_that_ends_the_process_is_not_retried(rig):
    rig.submit(task(1))
    rig.submit(task(2))
    rig.runner.failure = type("AcceleratorError", (RuntimeError,), {})()
    with pytest.raises(RuntimeError):
        rig.engine.step()


def test_the_trial_runs_each_sentence_to_its_end(rig):
    assert finish(time_trial(rig.runner, 1), call) > 0
    assert [len(batch) for batch in rig.runner.batches] == [8] * 8


def test_a_trial_may_end_within_a_tick_of_a_coarse_clock(rig, monkeypatch):
    monkeypatch.setattr("wordgate.engine.seq2seq.loading.time.thread_time", lambda: 5.0)
    assert 0 < finish(time_trial(rig.runner, 1), call) < float("inf")


def test_the_trial_counts_only_its_own_threads_time(rig, monkeypatch):
    def run(batch, run=rig.runner.run):
        clock.wall_s += 10  # as when another model is loading
        clock.thread_s += 0.125 * thread_count() ** 2  # threads that wait for each other spin
        return run(batch)

    clock = SimpleNamespace(wall_s=0, thread_s=0, monotonic=lambda: clock.wall_s, thread_time=lambda: clock.thread_s)
    monkeypatch.setattr("wordgate.engine.seq2seq.loading.time", clock)
    use_threads(3)
    try:
        assert (finish(time_trial(SimpleNamespace(run=run), 1), call), thread_count()) == (3 * 64, 3)
    finally:
        use_threads(1)


@pytest.mark.parametrize("unfit", [task(1, limit=BUDGET), Task((1,), (), num_beams=33, max_new_tokens=1)])
def test_a_sentence_that_can_never_fit_is_refused(rig, unfit):
    rig.submit(unfit)
    assert isinstance(rig.done[0], ValueError)
    assert not rig.engine.busy


def test_every_job_gets_its_own_answer_within_the_budget(rig):
    chance, answers = random.Random(0), {}
    tasks = [task(i, chance.randint(1, 60), chance.randint(1, 900)) for i in range(300)]
    for each in tasks:
        rig.submit(each, chance.randrange(9), lambda output, each=each: answers.update({each: output}))
        for _ in range(chance.randrange(3)):
            rig.engine.step()
    rig.finish()
    assert answers == {each: Output(each.source, True) for each in tasks}
    assert 0.9 * BUDGET < max(sum(each.max_slots for each in batch) for batch in rig.runner.batches) <= BUDGET


def run_together(rig, work, tasks):
    waiting = [gevent.spawn(work.run, each, i) for i, each in enumerate(tasks)]
    gevent.sleep(0)
    rig.finish()
    return [greenlet.get(timeout=10) for greenlet in waiting]


def test_twins_in_flight_share_one_job_even_with_no_cache(rig):
    work = SentenceCache(rig.engine.add, CachedOutputs(0), METRICS)
    assert run_together(rig, work, [task(1), task(1)]) == [Output((1, 1, 1), True)] * 2
    assert len(rig.runner.started) == 1
    run_together(rig, work, [task(1)])
    assert len(rig.runner.started) == 2


def test_the_cache_answers_repeats_and_forgets_the_oldest(rig):
    work = SentenceCache(rig.engine.add, CachedOutputs(10_000), METRICS)
    for name in (*range(50), 49, 0):
        run_together(rig, work, [task(name)])
    assert [each.source[0] for each in rig.runner.started] == [*range(50), 0]


def test_a_shared_job_lives_until_its_last_waiter_leaves(rig):
    work = SentenceCache(rig.engine.add, CachedOutputs(0), METRICS)
    waiters = [gevent.spawn(work.run, task(1, length=50), caller) for caller in "ab"]
    gevent.sleep(0)
    for waiter, still_busy in zip(waiters, (True, False), strict=True):
        waiter.kill()
        rig.engine.step()
        assert rig.engine.busy == still_busy


def test_the_compute_thread_returns_errors_and_reports_its_own_death(rig):
    crash = gevent.event.AsyncResult()
    compute = ComputeThread(crash.set)
    with pytest.raises(ZeroDivisionError):
        compute.call(lambda: 1 / 0).get(timeout=10)
    rig.runner.failure = SystemExit()
    compute.add(rig.engine, SentenceRequest(task(1), "caller", rig.done.append))
    assert crash.get(timeout=10) is rig.runner.failure
    assert compute.stop(10)


def test_models_share_the_thread_by_time_not_by_steps(monkeypatch):
    clock, order, finished = SimpleNamespace(now=0), [], gevent.event.AsyncResult()
    monkeypatch.setattr("wordgate.engine.compute_thread.time", SimpleNamespace(monotonic=lambda: clock.now))
    compute = ComputeThread(finished.set_exception)

    class Model:
        busy = True

        def add(self, step_s):
            self.step_s = step_s

        def step(self):
            clock.now += self.step_s
            order.append(self.step_s)
            if len(order) == 110:
                compute.in_loop(finished.set)(list(order))

    compute.call(lambda: [compute.add(Model(), step_s) for step_s in (10, 1)])
    assert finished.get(timeout=10).count(10) == 10
    assert compute.stop(10)


def test_background_work_gives_way_but_for_a_tenth_of_the_time(monkeypatch):
    clock, order, finished = SimpleNamespace(now=0), [], gevent.event.AsyncResult()
    monkeypatch.setattr("wordgate.engine.compute_thread.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr("wordgate.engine.compute_thread.BACKGROUND_DELAY_S", 0)
    compute = ComputeThread(finished.set_exception)

    class Model:
        def __init__(self, name, step_s):
            self.name, self.step_s = name, step_s

        def add(self, steps):
            self.busy = steps

        def step(self):
            clock.now += self.step_s
            order.append(self.name)
            self.busy -= 1
            if len(order) == 1:
                compute.add(Model("request", 1), 100)
            if len(order) == 110:
                compute.in_loop(finished.set)(list(order))

    compute.add(Model("job", 2.95), 10, is_background=True)
    assert finished.get(timeout=10) == (["job"] + ["request"] * 30) * 3 + ["job"] + ["request"] * 10 + ["job"] * 6
    assert compute.stop(10)
