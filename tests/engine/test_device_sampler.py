"""The device's sampler must mean what Sampler means."""

import random

import numpy as np
import pytest
import torch

from tests.engine.test_cuda_kernels import Recording
from tests.engine.test_llama import DEVICES
from wordgate.engine.causal.device_sampler import DeviceSampler
from wordgate.engine.causal.sampler import Sampler, SamplingParams

VOCABULARY = 61  # not a whole number of bytes
EVERYTHING = SamplingParams(frozenset({1}), 5, 0.8, 20, 0.9, 1.3, 0.5, 0.5, {3: 2.0}, 0, 3)


class Masks:
    """What it allows depends on every token that it has accepted."""

    def __init__(self, fails_in=None):
        self.accepted, self.fails_in = [], fails_in

    def allowed(self):
        if self.fails_in == "allowed":
            raise ValueError("no mask")
        return np.random.default_rng([0, *self.accepted]).random(VOCABULARY) < 0.4

    def accept(self, token):
        if self.fails_in == "accept":
            raise ValueError("not accepted")
        self.accepted.append(token)


def random_sampler(seed):
    pick = random.Random(seed)
    params = SamplingParams(
        end_tokens=frozenset(pick.sample(range(VOCABULARY), 9)),
        min_new_tokens=pick.choice([0, 4]),
        temperature=pick.choice([0, 1e-4, 1e-3, 0.7, 1, 2]),
        top_k=pick.choice([0, 0, 1, 5, 50, VOCABULARY, 1000]),
        top_p=pick.choice([1, 1, 0.93, 0.41, 1e-9]),
        repetition_penalty=pick.choice([1, 1, 0.6, 1.7]),
        presence_penalty=pick.choice([0, 0, -1, 1.5]),
        frequency_penalty=pick.choice([0, 0, -0.3, 0.8]),
        logit_bias={pick.randrange(VOCABULARY): pick.uniform(-5, 5) for _ in range(pick.choice([0, 8]))},
        seed=seed,
        top_logprobs=pick.choice([None, None, 0, 3, 100]),
    )
    return Sampler(params, pick.choices(range(VOCABULARY), k=12), pick.choice([None, Masks()]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_every_stream_gets_its_samplers_token_whoever_its_neighbours_are(device, dtype):
    pairs = [(random_sampler(seed), random_sampler(seed)) for seed in range(120)]
    sampler, pick, seed = DeviceSampler(), random.Random(0), torch.Generator().manual_seed(0)
    for step in range(100):
        # Streams join, change places, miss steps and leave.
        batch = pick.sample(pairs[step : step + 20], pick.choice([0, 1, 2, 12, 19, 20, 20]))
        logits = (torch.randn(len(batch), VOCABULARY, generator=seed) * 2).to(dtype)
        if step % 3 == 0:
            logits = logits.round()  # many ties
        tokens = sampler.choose(logits.to(device), [ours for ours, _ in batch])
        for (ours, reference), token, row in zip(batch, tokens, logits.float(), strict=True):
            assert token == reference.choose(row.numpy().copy())
            if reference.logprobs is None:
                assert ours.logprobs is None
                continue
            assert ours.logprobs.chosen == pytest.approx(reference.logprobs.chosen, abs=1e-5)
            expected = pytest.approx([logprob for _, logprob in reference.logprobs.top], abs=1e-5)
            assert [logprob for _, logprob in ours.logprobs.top] == expected
            assert row.log_softmax(0)[[each for each, _ in ours.logprobs.top]].tolist() == expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("params", [EVERYTHING, SamplingParams(temperature=1, seed=0), SamplingParams()])
def test_a_stream_fails_alone(device, params):
    logits = torch.randn(8, VOCABULARY, generator=torch.Generator().manual_seed(0))
    logits[0, 7], logits[1, 7], logits[2] = torch.nan, torch.inf, -torch.inf
    samplers = [Sampler(params, [4]) for _ in range(3)]
    samplers += [Sampler(params, [4], Masks(fails_in)) for fails_in in ("allowed", "accept")]
    samplers += [Sampler(SamplingParams(logit_bias={token: 99}), [4]) for token in (-1, VOCABULARY)]
    *errors, token = DeviceSampler().choose(logits.to(device), [*samplers, Sampler(params, [4])])
    assert [type(each) for each in errors] == [ArithmeticError] * 3 + [ValueError] * 2 + [IndexError] * 2
    assert token == Sampler(params, [4]).choose(logits[-1].numpy())


def test_a_step_that_fails_changes_no_later_draw(monkeypatch):
    def run_out_of_memory(tensors):
        raise torch.OutOfMemoryError

    sampler, ours, reference = DeviceSampler(), Sampler(EVERYTHING, [4]), Sampler(EVERYTHING, [4])
    for logits in torch.randn(20, 1, VOCABULARY, generator=torch.Generator().manual_seed(0)):
        with monkeypatch.context() as patch:
            patch.setattr("wordgate.engine.causal.device_sampler._download", run_out_of_memory)
            with pytest.raises(torch.OutOfMemoryError):
                sampler.choose(logits, [ours])
        assert sampler.choose(logits, [ours]) == [reference.choose(logits[0].numpy())]


def second_step_on_meta(streams, prompt):
    kinds = [EVERYTHING, SamplingParams(temperature=1, top_k=5)] * (streams // 2)
    sampler, samplers = DeviceSampler(), [Sampler(params, prompt, Masks()) for params in kinds]
    for _ in range(2):
        logits = torch.empty(streams, VOCABULARY, dtype=torch.float16, device="meta")
        with Recording() as recording:
            assert sampler.choose(logits, samplers) == [0] * streams
    return recording


def test_a_step_has_one_transfer_each_way_and_costs_no_more_for_streams_or_a_long_prompt():
    few = second_step_on_meta(2, [1])
    assert [way for way, _ in few.transfers] == ["up", "down"]
    assert second_step_on_meta(2, range(VOCABULARY)).transfers == few.transfers
    assert second_step_on_meta(64, [1]).launches == few.launches
