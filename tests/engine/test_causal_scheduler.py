"""The generation scheduler and its cache, on a fake model that notices any wrong or missing block."""

import random
import zlib

import numpy as np
import pytest
import torch

from wordgate.core.metrics import ModelMetrics
from wordgate.engine.causal import scheduler
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.runner import CausalRunner
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.streams import Stream
from wordgate.engine.engine import Engine
from wordgate.engine.paging import BLOCK_TOKENS

VOCABULARY = 50
METRICS = ModelMetrics("test")


def next_token(tokens):
    return zlib.crc32(bytes(tokens)) % VOCABULARY


def right_answer(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(next_token(tokens))
    return tokens[len(prompt) :]


class Rig:
    """Predicts from the tokens that it finds in a chunk's blocks."""

    def __init__(self, blocks=100, max_streams=8, prefill_tokens=32):
        self.pool, self.kv_cache = BlockPool(blocks), np.full((blocks, BLOCK_TOKENS), 255, np.uint8)
        causal = scheduler.CausalScheduler(self.pool, max_streams, prefill_tokens)
        self.engine = Engine(causal, CausalRunner(self.model), METRICS)
        self.steps, self.outputs, self.failure = [], {}, None

    def model(self, chunks):
        self.steps.append([len(chunk.tokens) for chunk in chunks])
        if self.failure and any(1 in chunk.tokens[:1] for chunk in chunks):
            raise self.failure
        for chunk in chunks:
            for position, token in enumerate(chunk.tokens, chunk.start):
                self.kv_cache[chunk.blocks[position // BLOCK_TOKENS], position % BLOCK_TOKENS] = token
        best = [next_token(self.kv_cache[c.blocks].ravel()[: c.end]) for c in chunks if c.predicts]
        return torch.eye(VOCABULARY)[best]

    def add(self, prompt, count, constraint=None, caller=""):
        output = []
        stream = Stream(prompt, count, Sampler(SamplingParams(), prompt, constraint), output.append, METRICS, caller)
        self.outputs[stream] = output
        self.engine.add(stream)
        return stream

    def run(self, steps=10_000):
        for _ in range(steps):
            if self.engine.busy:
                self.engine.step()

    def is_right(self, stream):
        return [token.id for token in self.outputs[stream]] == right_answer(stream.prompt, stream.max_new_tokens)


def test_a_long_prompt_stalls_neither_running_streams_nor_short_prompts():
    rig = Rig()
    running = rig.add([1], 100)
    rig.run(1)
    long, short = rig.add([2] * 600, 1), rig.add([3] * 20, 1)
    rig.run(3)
    assert (running.written, short.written, long.written) == (4, 1, 0)
    rig.run()
    assert max(map(sum, rig.steps)) == 33
    assert all(map(rig.is_right, (running, long, short)))


def test_a_long_prompt_is_counted_as_it_is_read():
    rig = Rig()
    stream = rig.add([2] * 100, 5)
    rig.run(2)
    assert stream.prefilled == 64
    rig.run()
    assert stream.prefilled == 100


def test_short_prompts_do_not_starve_a_long_one():
    rig = Rig()
    long = rig.add([2] * 160, 1)
    for turn in range(11):
        rig.add([turn + 3] * 40, 1)
        rig.run(1)
    assert long.written


def test_a_request_that_does_not_fit_waits_and_is_not_overtaken():
    rig = Rig(blocks=4)
    first, second, small = rig.add([1] * 16, 30), rig.add([2] * 16, 30), rig.add([3], 1)
    rig.run(30)
    assert (first.written, second.written, small.written) == (30, 0, 0)
    rig.run()
    assert all(map(rig.is_right, (first, second, small)))


def test_a_step_prefills_less_far_into_a_prompt():
    rig = Rig(blocks=140)
    rig.add([2] * 2200, 1)
    rig.run()
    assert (rig.steps[0], rig.steps[-2]) == ([32], [16])


def test_a_stream_reserves_room_for_only_the_start_of_a_long_answer():
    rig = Rig(blocks=40)
    streams = [rig.add([i], 600) for i in (1, 2, 3)]
    rig.run(1)
    assert [stream.written for stream in streams] == [1, 1, 0]


@pytest.fixture
def crowded(monkeypatch):
    """Three streams, of which the two youngest have been preempted."""
    monkeypatch.setattr(scheduler, "RESERVED_NEW_TOKENS", 1)
    rig = Rig(blocks=3)
    streams = [rig.add([i], 40) for i in (1, 2, 3)]
    rig.run(20)
    assert [stream.written for stream in streams] == [20, 16, 16]
    return rig, streams


def test_preempted_streams_resume_oldest_first(crowded):
    rig, streams = crowded
    rig.run(25)
    assert streams[1].written > streams[2].written == 16
    rig.run()
    assert all(map(rig.is_right, streams))


def test_a_preempted_stream_that_is_cancelled_never_resumes(crowded):
    rig, streams = crowded
    streams[1].cancelled = True
    rig.run()
    assert [stream.written for stream in streams] == [40, 16, 40]


def test_a_prompt_that_is_cached_whole_still_predicts():
    rig = Rig()
    for reused in (0, 16):
        stream = rig.add([7] * 32, 3)
        rig.run()
        assert (stream.reused, rig.is_right(stream)) == (reused, True)


def test_the_prefix_that_has_been_idle_longest_is_evicted():
    rig, reused = Rig(blocks=3), []
    for token in (1, 2, 3, 2, 1):
        stream = rig.add([token] * 17, 1)
        rig.run()
        reused.append(stream.reused)
    assert reused == [0, 0, 0, 16, 0]


def test_callers_take_turns_to_start():
    rig = Rig(max_streams=1)
    flood, other = [rig.add([1], 1) for _ in range(5)], rig.add([2], 1, caller="other")
    rig.run(2)
    assert ([stream.written for stream in flood], other.written) == ([1, 0, 0, 0, 0], 1)


def test_a_request_that_can_never_fit_is_refused():
    rig = Rig(blocks=2)
    assert "never fit" in str(rig.outputs[rig.add([1] * 16, 17)][0])


def test_a_next_turn_and_requests_that_arrive_together_reuse_their_prefix():
    rig, system = Rig(), [7] * 160
    streams = [rig.add([*system, i], 20) for i in range(4)]
    rig.run()
    assert sum(map(sum, rig.steps)) < 2 * len(system) + 4 * 20
    turn = rig.add([*system, 0, *right_answer(streams[0].prompt, 20), 9], 5)
    rig.run()
    assert turn.reused == 176
    assert all(map(rig.is_right, [*streams, turn]))


@pytest.mark.parametrize("length", [20, 160, 165])
@pytest.mark.parametrize("prefill_tokens", [32, 1000])
def test_choices_prefill_their_prompts_full_blocks_once(length, prefill_tokens):
    rig, prompt = Rig(prefill_tokens=prefill_tokens), [7] * length
    streams = [rig.add(prompt, 1) for _ in range(8)]
    rig.run()
    last_block = (length - 1) % BLOCK_TOKENS + 1
    assert sum(map(sum, rig.steps)) == length + 7 * last_block
    assert [stream.reused for stream in streams] == [0, *[length - last_block] * 7]
    assert all(map(rig.is_right, streams))


def test_choices_are_admitted_together_where_their_prompt_fits_only_once():
    rig = Rig(blocks=10 + 8 + 1, max_streams=16)
    streams = [rig.add([7] * 161, 10) for _ in range(8)]
    behind = [rig.add([token], 1) for token in (8, 9)]
    rig.run(1)
    assert [stream.written for stream in behind] == [1, 0]
    rig.run()
    assert [1] * 8 in rig.steps
    assert all(map(rig.is_right, streams))


def test_a_waiting_choice_goes_on_from_where_a_cancelled_one_stopped():
    rig = Rig()
    first, second = rig.add([7] * 161, 1), rig.add([7] * 161, 1)
    rig.run(2)
    first.cancelled = True
    rig.run()
    assert (sum(map(sum, rig.steps)), rig.is_right(second)) == (161, True)


def test_a_short_prompt_does_not_wait_behind_a_long_one_that_begins_alike():
    rig = Rig(blocks=140)
    _, _, short = rig.add([2] * 600, 1), rig.add([3] * 700, 1), rig.add([3] * 40, 1)
    rig.run(3)
    assert short.written


def test_cancelled_streams_are_dropped_waiting_or_running():
    rig = Rig(max_streams=1)
    running, waiting = rig.add([1], 500), rig.add([2], 500)
    rig.run(2)
    running.cancelled = waiting.cancelled = True
    rig.run(1)
    assert (rig.engine.busy, running.written, waiting.written, rig.pool.available) == (False, 2, 0, 100)


def test_a_failed_step_or_choice_fails_only_the_stream_at_fault():
    class AllowsNothing:
        def allowed(self):
            return np.zeros(VOCABULARY, bool)

    rig = Rig()
    rig.failure, failed, beside = MemoryError(), rig.add([1] * 20, 3), rig.add([4] * 5, 1)
    rig.run()
    assert (rig.outputs[failed], rig.is_right(beside)) == ([rig.failure], True)
    rig.failure, bad, good = None, rig.add([2], 3, AllowsNothing()), rig.add([1] * 20, 3)
    rig.run()
    assert [type(output) for output in rig.outputs[bad]] == [ArithmeticError]
    assert rig.is_right(good)


def test_a_fatal_error_is_left_to_end_the_thread():
    rig = Rig()
    rig.failure = type("AcceleratorError", (RuntimeError,), {})("CUDA error")
    rig.add([1] * 20, 3)
    with pytest.raises(RuntimeError, match="CUDA error"):
        rig.run()


@pytest.mark.parametrize("seed", range(30))
def test_every_stream_gets_its_own_answer_whatever_is_shared_evicted_or_cancelled(seed, monkeypatch):
    monkeypatch.setattr(scheduler, "RESERVED_NEW_TOKENS", 5)
    chance, rig = random.Random(seed), Rig(blocks=12, prefill_tokens=20)
    for _ in range(30):
        prompt = [chance.randrange(2)] * chance.randrange(70) + chance.choices(range(3), k=chance.randint(1, 20))
        rig.add(prompt, chance.randint(1, 90))
        rig.run(chance.randrange(12))
        if chance.random() < 0.2:
            chance.choice(list(rig.outputs)).cancelled = True
    rig.run()
    assert all(rig.is_right(stream) for stream in rig.outputs if not stream.cancelled)
    assert (rig.engine.busy, rig.pool.available) == (False, 12)
