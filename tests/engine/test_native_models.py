"""A step in one native call, against the same kernels called one by one from torch."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch

from tests.engine.test_variants import SPEC, write_shortlist
from tests.support.helpers import eventually
from tests.support.native_ops import NativeOps
from wordgate.core.errors import ModelError
from wordgate.engine import conversion
from wordgate.engine.backends import select
from wordgate.engine.backends.native.kernels import NativeKernels
from wordgate.engine.backends.native.structures import Layer, address
from wordgate.engine.backends.packing import LEVELS, pack
from wordgate.engine.causal.native_model import NativeCausalModel
from wordgate.engine.mapped_weights import SCREEN, WEIGHTS_FILE, MappedWeights
from wordgate.engine.seq2seq.beam_search import Task
from wordgate.engine.seq2seq.loading import load_model
from wordgate.engine.seq2seq.model import DecoderRows
from wordgate.engine.seq2seq.native_runner import NativeRunner
from wordgate.engine.seq2seq.runner import Seq2SeqRunner
from wordgate.engine.seq2seq.scheduler import Batch
from wordgate.engine.spec import DecoderShape, LayerAttention
from wordgate.engine.threads import thread_count, use_threads
from wordgate.models import engine_choice

pytestmark = [pytest.mark.each_route, pytest.mark.sanitized]

WIDTH, TOKENS = 96, 700
SOURCES = [(5, 69, 7), tuple(range(20))]
# Two beams of one sentence, and a start that a forced token follows within the step.
EARLIER = DecoderRows([0], [[30]], [range(3)], [1], [0])
ROWS = DecoderRows([4, 9, 0, 8], [[30, 31], [30, 32], [33], [33, 34]], [range(3), range(3, 23)], [2, 2], [0, 1, 3])


@pytest.fixture
def kernels(int8_kernels):
    if not isinstance(int8_kernels, NativeKernels):
        pytest.skip("only the native kernels have this")
    return int8_kernels


def write_model(folder, spec, head_size=48, end_bias=0):
    inner, seed = spec.decoder_heads * head_size, torch.Generator().manual_seed(0)
    shapes = {"embed_tokens": (TOKENS, WIDTH), "embed_positions": (32, WIDTH), "lm_head": (TOKENS, WIDTH)}
    for stack, i in itertools.product(("encoder", "decoder"), range(2)):
        layer = dict.fromkeys(("self_attn.norm", "cross_attn.norm", "ssru.norm", "mlp.norm"), (WIDTH,))
        layer |= {"mlp.up_proj": (100, WIDTH), "mlp.gate_up_proj": (200, WIDTH), "mlp.down_proj": (WIDTH, 100)}
        layer |= {"self_attn.qkv_proj": (3 * inner, WIDTH), "ssru.in_proj": (2 * WIDTH, WIDTH)}
        layer |= {f"{name}.o_proj": (WIDTH, inner) for name in ("self_attn", "cross_attn")}
        layer |= {f"cross_attn.{part}_proj": (inner, WIDTH) for part in "qkv"}
        shapes |= {f"{stack}.layers.{i}.{name}": shape for name, shape in layer.items()}
        shapes |= {f"{stack}.norm": (WIDTH,), f"{stack}.relative_attention_bias": (spec.decoder_heads, 63)}
    modules = {
        name: {
            "weight": torch.randn(shape, generator=seed) / 14 + (len(shape) == 1),
            "bias": torch.randn(shape[0], generator=seed) / 8,
        }
        for name, shape in shapes.items()
    }
    modules["lm_head"]["weight"] = 3 * modules["lm_head"]["weight"] + torch.randn(WIDTH, generator=seed)
    modules["lm_head"]["bias"][spec.end_token] += end_bias
    conversion.write_modules(modules.items(), folder, "int8")


def started(spec, folder, kernels):
    model = load_model(spec, folder, kernels, 40)
    model.encode(SOURCES, range(23))
    model.logits(EARLIER)
    return model


@pytest.mark.parametrize(
    ("activation", "gated", "post_norm", "recurrent", "heads", "head_size"),
    [
        ("relu", False, False, False, 2, 96),
        ("relu", False, True, True, 2, 48),
        ("relu", True, False, False, 2, 10),
        ("swish", False, True, False, 3, 64),
        ("gelu", False, True, False, 6, 32),
        ("gelu_new", True, False, False, 2, 16),
    ],
)
def test_a_step_equals_its_operations_one_by_one(
    kernels, tmp_path, activation, gated, post_norm, recurrent, heads, head_size
):
    spec = replace(SPEC, activation=activation, gated=gated, post_norm=post_norm, recurrent_decoder=recurrent)
    spec = replace(spec, encoder_heads=heads, decoder_heads=heads, positions_skip_pad=gated, zero_start=recurrent)
    write_model(tmp_path, spec, head_size)
    found, expected = (started(spec, tmp_path, each).logits(ROWS) for each in (kernels, NativeOps(kernels)))
    found, expected = (logits - logits.mean(1, keepdims=True) for logits in (found, expected))
    # torch's norms and activations differ in the last digit, which can move a rounded input by one step.
    assert (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max() < 0.04
    assert np.linalg.norm(found[0] - found[2]) > 0.15 * np.linalg.norm(found[0])


def test_a_screen_finds_the_best_tokens_and_scores_them_as_the_whole_layer_does(kernels, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "LEAST_SCREENED_WEIGHTS", WIDTH * TOKENS)
    write_model(tmp_path, SPEC)
    logits = torch.from_numpy(started(SPEC, tmp_path, kernels).logits(ROWS))
    banned = logits.argmax(1).tolist()
    model = started(replace(SPEC, banned_tokens=banned, renormalize_logits=True), tmp_path, kernels)
    kernels.take_work()
    model.logits(ROWS)
    whole_bytes = kernels.take_work()[1]
    scores, tokens = map(torch.tensor, model.predict(ROWS, 4))
    assert whole_bytes - kernels.take_work()[1] == WIDTH * TOKENS / 2
    logits[:, banned] = -torch.inf
    expected = logits.log_softmax(1)
    torch.testing.assert_close(scores, expected.topk(4).values, atol=0.2, rtol=0)
    torch.testing.assert_close(scores, expected.gather(1, tokens), atol=0.2, rtol=0)
    (tmp_path / "small").mkdir()
    monkeypatch.undo()
    write_model(tmp_path / "small", SPEC)
    assert not MappedWeights(tmp_path / "small").has(SCREEN)


def searched(runner, tasks, most_steps, joining=3):
    """So many tasks join at each run."""
    batch, outputs, waiting = Batch(), {}, list(enumerate(tasks))
    batch.most_steps = most_steps
    while waiting or batch:
        batch |= waiting[:joining]
        del waiting[:joining]
        for key, output in runner.run(batch).items():
            outputs[key] = [(each.tokens, each.ended) for each in (output, *output.runners_up)], output
            del batch[key]
    return [outputs[key] for key in range(len(tasks))]


@pytest.mark.parametrize(
    "rules",
    [
        {"recurrent_decoder": False},
        {"recurrent_decoder": False, "early_stopping": True, "length_penalty": 0.6},
        {"recurrent_decoder": False, "early_stopping": "never", "banned_tokens": [3, 9], "renormalize_logits": True},
        {"banned_tokens": [3, 9]},
    ],
    ids=str,
)
def test_the_search_in_c_equals_the_search_in_python(kernels, tmp_path, rules):
    spec, chance = replace(SPEC, **rules), random.Random(0)
    write_model(tmp_path, spec)
    write_shortlist(tmp_path)
    model, tasks = load_model(spec, tmp_path, kernels, 4000), []
    # A likely token is made the end, so that searches end at all lengths.
    model.spec = replace(spec, end_token=started(spec, tmp_path, kernels).predict(ROWS, 2)[1][0][1])
    for _ in range(60):
        source, forced = (
            tuple(chance.choices(range(70), k=count)) for count in (chance.randint(1, 9), chance.randint(0, 2))
        )
        bans = chance.choice([0, 0, 5]), chance.choice([0, 0, 1, 2, 3])
        tasks.append(
            Task(source, forced, chance.choice([1, 2, 2, 4]), chance.randint(3, 14), *bans, chance.random() < 0.3)
        )
    expected = searched(Seq2SeqRunner(model, 4000), tasks, 1)
    assert {output.ended for _, output in expected} == {True, False}
    runner = NativeRunner(model, 4000)
    for most_steps in (1, 4):
        for (beams, found), (expected_beams, output) in zip(searched(runner, tasks, most_steps), expected, strict=True):
            assert beams == expected_beams
            assert (found.logprob, found.surest_logprob) == pytest.approx(
                (output.logprob, output.surest_logprob), abs=1e-6
            )


def test_each_rule_for_stopping_ends_the_search_where_python_does(kernels, tmp_path):
    write_model(tmp_path, SPEC, end_bias=8)
    model, results = load_model(SPEC, tmp_path, kernels, 2000), []
    tasks = [Task((token, token + 1), (), 2, 14) for token in range(30)]
    for early_stopping in (True, False, "never"):
        model.spec = replace(SPEC, early_stopping=early_stopping, length_penalty=2.0)
        found, expected = (searched(runner(model, 2000), tasks, 1) for runner in (NativeRunner, Seq2SeqRunner))
        assert found == expected
        assert found not in results
        results.append(found)


@pytest.mark.parametrize("recurrent", [False, True])
def test_the_native_runner_takes_several_steps_and_always_has_its_slots_back(kernels, tmp_path, recurrent):
    spec, task = replace(SPEC, recurrent_decoder=recurrent), Task((5, 6), (), 2, 9, min_new_tokens=9)
    write_model(tmp_path, spec)
    runner = NativeRunner(load_model(spec, tmp_path, kernels, task.max_slots), task.max_slots)
    expected = searched(runner, [task], 1)
    batch = Batch({"dropped": task})
    batch.most_steps = 3
    eventually(lambda: runner.rest() or runner.run(batch) or batch.steps_taken == 3)  # fewer if they took long
    for failing in ({"a": task, "b": task}, {"a": replace(task, source=(5, TOKENS))}):
        with pytest.raises(IndexError):
            runner.run(Batch(failing))
    assert searched(runner, [task], 1) == expected


@pytest.mark.parametrize("recurrent", [False, True])
def test_lanes_give_the_same_results_and_count_all_their_work(kernels, tmp_path, recurrent):
    spec, chance = replace(SPEC, recurrent_decoder=recurrent), random.Random(0)
    write_model(tmp_path, spec)
    write_shortlist(tmp_path)
    tasks = [
        Task(
            tuple(chance.choices(range(70), k=chance.randint(1, 14))),
            (),
            chance.choice([1, 2, 5]),
            chance.randint(2, 9),
            use_shortlist=chance.random() < 0.3,
        )
        for _ in range(60)
    ]
    runner = NativeRunner(load_model(spec, tmp_path, kernels, 4000), 4000)

    def search(threads, most_steps):
        use_threads(threads)
        plain = [replace(task, use_shortlist=False) for task in tasks]  # which keep their order
        for failing in (0, len(tasks) - 1):  # in the first lane, and in the last
            with pytest.raises(IndexError, match="no such token"):
                runner.run(Batch(dict(enumerate(plain)) | {failing: replace(plain[failing], source=(TOKENS,))}))
        kernels.take_work()
        return searched(runner, tasks, most_steps, joining=40), *kernels.take_work()

    with ThreadPoolExecutor(1) as caller:
        expected, operations, weight_bytes = caller.submit(search, 1, 1).result()
        for threads, most_steps in itertools.product((2, 3, 4), (1, 3)):
            found, its_operations, its_bytes = caller.submit(search, threads, most_steps).result()
            assert (found, its_operations) == (expected, operations)
            assert its_bytes > weight_bytes  # each lane read the weights for itself


def test_lanes_share_their_steps_and_may_be_empty(kernels, tmp_path):
    write_model(tmp_path, SPEC)
    model = load_model(SPEC, tmp_path, kernels, 4000)
    runner = NativeRunner(model, 4000)
    assert [model.least_lane_rows(threads) for threads in (1, 2, 4)] == [0, 24, 96]

    def steps_taken(sentences, beams):
        use_threads(2)
        batch = Batch(dict.fromkeys(range(sentences), Task((5, 6), (), beams, 9, min_new_tokens=9)))
        batch.most_steps = 3
        runner.rest()
        assert not runner.run(batch)
        return batch.steps_taken

    with ThreadPoolExecutor(1) as caller:
        eventually(lambda: caller.submit(steps_taken, 12, 2).result() == 3)  # fewer if they took long
        eventually(lambda: caller.submit(steps_taken, 1, 24).result() == 3)


def test_tokens_and_positions_outside_the_tables_are_refused(kernels, tmp_path):
    write_model(tmp_path, SPEC)
    model = started(SPEC, tmp_path, kernels)
    for source in ([TOKENS], [-1], [1] * 33):
        with pytest.raises(IndexError):
            model.encode([source], range(len(source)))
    with pytest.raises(IndexError, match="position"):
        model.predict(DecoderRows([1], [range(33)], [range(3)], [1], [0]), 2)


def test_rope_tables_narrower_than_a_head_are_refused(kernels):
    with pytest.raises(ValueError, match=r"16.*32"):
        NativeCausalModel(DecoderShape(2, 2, 32, 1e-6, [LayerAttention((1.0,) * 8, 1.0)]), None, kernels, 1)


def test_weights_stay_in_their_file_and_outlive_its_replacement(kernels, tmp_path):
    write_model(tmp_path, SPEC)
    model = started(SPEC, tmp_path, kernels)
    before = model.predict(ROWS, 3)
    (mapping,) = (
        each for each in psutil.Process().memory_maps(grouped=False) if each.path == str(tmp_path / WEIGHTS_FILE)
    )
    assert (mapping.perms, mapping.anonymous) == ("r--s", 0)
    conversion.write_modules([("norm", {"weight": torch.ones(1)})], tmp_path, "int8")
    assert model.predict(ROWS, 3) == before


def test_any_number_of_threads_and_of_callers_gives_the_same_and_leaves_none_behind(kernels, tmp_path):
    write_model(tmp_path, SPEC)
    expected, found = started(SPEC, tmp_path, kernels).predict(ROWS, 3), []

    def predict():
        for threads in (2, 5, 3):
            use_threads(threads)
            model = started(SPEC, tmp_path, kernels)
            found.extend(model.predict(ROWS, 3) for _ in range(20))
        assert psutil.Process().num_threads() >= before + 3

    before, callers = psutil.Process().num_threads(), [threading.Thread(target=predict) for _ in range(2)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert found == [expected] * 120
    eventually(lambda: psutil.Process().num_threads() <= before)  # a pool ends just after Python's part of its thread


def test_the_check_leaves_its_caller_no_pool_and_its_number_of_threads(kernels, library_or_none):
    def check():
        use_threads(4)
        before = psutil.Process().threads()
        select.checked_native.__wrapped__(library_or_none)
        return {each.id for each in psutil.Process().threads()} - {each.id for each in before}, thread_count()

    with ThreadPoolExecutor(1) as caller:
        assert caller.submit(check).result() == (set(), 4)


@pytest.mark.parametrize("argument", [[1, 2], np.int64(3)], ids=["list", "numpy integer"])
def test_what_has_no_address_is_not_passed_as_null(argument):
    with pytest.raises(TypeError, match=type(argument).__name__):
        address(argument)


@pytest.mark.parametrize("runner", [NativeRunner, Seq2SeqRunner])
@pytest.mark.parametrize("beams", [1, 2])
def test_a_search_whose_bans_leave_no_token_says_so(kernels, tmp_path, runner, beams):
    spec = replace(SPEC, banned_tokens=list(range(1, TOKENS)))
    write_model(tmp_path, spec)
    with pytest.raises(ArithmeticError, match="no token"):
        runner(load_model(spec, tmp_path, kernels, 40), 40).run(Batch({0: Task((5,), (), beams, 4, min_new_tokens=4)}))


@pytest.mark.parametrize("bits", [8, 5, 4])
def test_packing_loses_nothing(bits):
    values = np.random.default_rng(0).choice(LEVELS.get(bits, np.arange(-127, 128, dtype=np.int8)), (45, 128))
    packed = pack(values, np.ones(45, np.float32), 100, bits=bits)
    assert np.array_equal(packed.values(), values)
    assert (packed.weight.nbytes, Layer.of(packed).outputs) == (64 * 128 * bits // 8, 45)


def test_a_library_that_fails_its_check_gives_way_to_the_next(kernels, library_or_none, tmp_path, monkeypatch):
    wrong = tmp_path / "amx.so"
    wrong.symlink_to(library_or_none)
    run = NativeKernels.linear
    monkeypatch.setattr(NativeKernels, "linear", lambda self, *given: run(self, *given) * ("amx" not in self.name))
    monkeypatch.setattr(select, "checked_native", select.checked_native.__wrapped__)
    monkeypatch.setattr(engine_choice, "usable_libraries", lambda *_: [wrong, library_or_none])
    library, (note,) = engine_choice.native_library(tmp_path, "int8", "native")
    assert (library, "amx kernels do not work here: an extreme product" in note) == (library_or_none, True)
    monkeypatch.setattr(engine_choice, "usable_libraries", lambda *_: [wrong])
    assert engine_choice.native_library(tmp_path, "int8", "auto")[0] is None
    with pytest.raises(ModelError, match="Unset WORDGATE_KERNELS"):
        engine_choice.native_library(tmp_path, "int8", "native")
