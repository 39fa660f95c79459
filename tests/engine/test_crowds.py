"""In a crowd of separate requests, short sentences make way for long ones."""

import random

import pytest

from tests.engine.test_seq2seq_scheduler import METRICS, Rig, task
from wordgate.engine.engine import Engine
from wordgate.engine.seq2seq.scheduler import Priority, Seq2SeqScheduler

CROWD = Seq2SeqScheduler(16384, METRICS).crowd_rows // 2  # sentences of two beams


def roomy_rig(**layout):
    rig = Rig()
    rig.engine = Engine(Seq2SeqScheduler(16384, METRICS, **layout), rig.runner, METRICS)
    return rig


def crowded_rig(lengths, arrivals, **layout):
    rig = roomy_rig(**layout)
    for name, (length, arrived_s) in enumerate(zip(lengths, arrivals, strict=True)):
        rig.submit(task(name, length), place=Priority(arrived_s))
    while len(rig.runner.started) < len(lengths):
        rig.engine.step()
    return rig


def step_until_started(rig, sentence):
    before = len(rig.runner.batches)
    while sentence not in rig.runner.started:
        rig.engine.step()
    return len(rig.runner.batches) - before


def test_a_short_sentence_waits_only_until_it_would_end_with_the_longest():
    rig = crowded_rig([100] * CROWD, range(CROWD))
    short, long = task("short", 70), task("long", 100)
    for number, sentence in enumerate((short, long)):
        rig.submit(sentence, place=Priority(100 + number))
    waited = step_until_started(rig, long)
    assert waited <= 4
    assert 30 <= waited + step_until_started(rig, short) <= 38


def test_a_document_is_no_crowd():
    rig = crowded_rig([100] * CROWD, [0] * CROWD)
    rig.submit(task("short"), place=Priority(1))
    assert step_until_started(rig, task("short")) <= 4


@pytest.mark.parametrize("layout", [{"threads": 4}, {"least_lane_rows": 24}], ids=str)
def test_more_threads_or_lanes_need_more_rows_for_a_crowd(layout):
    rig = crowded_rig([100] * CROWD, range(CROWD), **layout)
    rig.submit(task("short"), place=Priority(100))
    assert step_until_started(rig, task("short")) <= 4


@pytest.mark.parametrize(("threads", "lane_rows", "is_larger"), [(4, 96, True), (5, 150, False), (8, 384, False)])
def test_only_lanes_that_run_in_a_crowd_enlarge_it(threads, lane_rows, is_larger):
    with_lanes, without = (Seq2SeqScheduler(16384, METRICS, threads, rows) for rows in (lane_rows, 0))
    assert (with_lanes.crowd_rows > without.crowd_rows) == is_larger


def test_a_held_sentence_that_is_cancelled_never_runs():
    rig = crowded_rig([100] * CROWD, range(CROWD))
    request = rig.submit(task("short"), place=Priority(100))
    for _ in range(10):
        rig.engine.step()
    request.cancelled = True
    rig.finish()
    assert (len(rig.done), len(rig.runner.started)) == (CROWD, CROWD)


def test_callers_wait_about_equally_long_whatever_their_sentences():
    """A step's time is taken to be its number of sentences."""
    rig, chance, waits = roomy_rig(), random.Random(0), []
    lengths = [min(80, 5 + int(chance.gammavariate(3, 9))) for _ in range(400)]
    clock = [0]

    def send():
        def done(_, sent=clock[0]):
            waits.append(clock[0] - sent)
            free.append(True)

        rig.submit(task(len(lengths), lengths.pop()), on_done=done, place=Priority(len(lengths)))

    free = [True] * 32
    while lengths or rig.engine.busy:
        while free and lengths:
            free.pop(), send()
        rig.engine.step()
        clock[0] += len(rig.runner.batches[-1])
    assert len(waits) == 400
    assert max(waits) < 1.7 * sum(waits) / 400  # 2.5 times if all start at once
