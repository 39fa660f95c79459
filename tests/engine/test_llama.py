"""The batched engine against transformers, on every device and in every precision that this machine has."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from loadtest import bench_agreement
from loadtest.perplexity import compare, load_rounded
from tests.support import tiny_generators, tiny_llamas
from tests.support.helpers import SENTENCES, App, user
from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.engine.backends.torch_ops import FloatKernels
from wordgate.engine.causal import pipeline, token_pipeline
from wordgate.engine.causal.block_pool import BlockPool
from wordgate.engine.causal.loading import open_rounded
from wordgate.engine.causal.model import CausalModel
from wordgate.engine.causal.runner import CausalRunner
from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.causal.scheduler import CausalScheduler
from wordgate.engine.causal.streams import Stream
from wordgate.engine.engine import Engine
from wordgate.engine.mapped_weights import MappedWeights
from wordgate.engine.paging import Chunk
from wordgate.engine.spec import CheckpointLayout, GeneratorSpec
from wordgate.engine.weights import CheckpointWeights
from wordgate.models.calibration_text import MAX_TOKENS, calibration_tokens
from wordgate.models.convert import convert, describe_generator

BLOCKS = 12
METRICS = ModelMetrics("test")
FRANCE = user("Name the capital of France.")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(scope="module", params=["llama2", "llama3", "unusual", *tiny_generators.CONFIGS])
def checkpoint(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param in tiny_generators.CONFIGS:
        return tiny_generators.write_generator(folder, request.param)
    return getattr(tiny_llamas, f"write_{request.param}")(folder)


def load(checkpoint, folder, precision, device="cpu", int8_kernels=None):
    describe_generator(checkpoint, folder)
    shape = GeneratorSpec.read(folder).shape
    if precision.startswith("int"):
        convert(checkpoint, folder, folder, precision)
        model = open_rounded(shape, folder, int8_kernels, BLOCKS)
    else:
        kind = torch.float16 if precision == "fp16" else torch.float32, torch.device(device)
        weights, kernels = CheckpointWeights(checkpoint, CheckpointLayout.read(folder), *kind), FloatKernels(*kind)
        model = CausalModel(shape, weights, kernels, BLOCKS)
    for _ in range(shape.layers):
        model.load_layer()
    return model


@pytest.mark.each_route
@pytest.mark.sanitized
def test_each_bit_that_weights_keep_brings_the_logits_closer(tiny_llama2, tmp_path, int8_kernels):
    chunks = [Chunk(random_tokens(9, block), 0, [block], True) for block in range(BLOCKS)]
    expected, errors, sizes = load(tiny_llama2, tmp_path, "fp32")(chunks).numpy(), [], []
    for precision in ("int8", "int5", "int4"):
        found = np.asarray(load(tiny_llama2, tmp_path, precision, int8_kernels=int8_kernels)(chunks))
        errors.append(np.linalg.norm(found - expected) / np.linalg.norm(expected))
        sizes.append(MappedWeights(tmp_path).packed("decoder.layers.0.mlp.down_proj").weight.nbytes)
    assert 1.4 * errors[0] < errors[1] < errors[2] / 1.4 < 0.4
    assert [8 * size / sizes[0] for size in sizes] == [8, 5, 4]


def random_tokens(count, seed=0):
    return np.random.default_rng(seed).integers(3, 500, count).tolist()


@pytest.mark.parametrize(
    ("precision", "device", "tolerance"),
    [
        ("fp32", "cpu", 1e-4),
        ("fp16", "cpu", 0.02),
        pytest.param("int8", "cpu", 0.12, marks=[pytest.mark.each_route, pytest.mark.sanitized]),
        pytest.param("fp16", "cuda", 0.02, marks=needs_gpu),
    ],
)
def test_logits(checkpoint, tmp_path, int8_kernels, precision, device, tolerance):
    model, tokens = load(checkpoint, tmp_path, precision, device, int8_kernels), random_tokens(150)
    ends, blocks = [1, 2, 40, 41, 42, 149, 150], list(reversed(range(BLOCKS)))
    found = np.concatenate(
        [torch.as_tensor(model([Chunk(tokens[a:b], a, blocks, True)])).float().cpu() for a, b in pairwise([0, *ends])]
    )
    with torch.no_grad():
        expected = AutoModelForCausalLM.from_pretrained(checkpoint)(torch.tensor([tokens])).logits[0].numpy()
    expected = expected[np.array(ends) - 1]
    if precision == "int8" and "7-bit" in int8_kernels.name:
        tolerance *= 1.5  # the inputs' rounding doubles, and the weights' stays
    assert (np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)).max() < tolerance


@pytest.mark.parametrize("device", DEVICES)
def test_greedy_streams_that_share_prefixes_and_a_small_cache_equal_transformers(
    checkpoint, tmp_path, device, monkeypatch
):
    monkeypatch.setattr("wordgate.engine.causal.scheduler.RESERVED_NEW_TOKENS", 4)  # so that some must give way
    runner = CausalRunner(load(checkpoint, tmp_path, "fp32", device))
    scheduler = CausalScheduler(BlockPool(BLOCKS), 8, 24)
    engine, was_preempted = Engine(scheduler, runner, METRICS), False
    prompts = [
        random_tokens(shared) + random_tokens(own, own) for shared, own in ((48, 3), (0, 1), (48, 0), (35, 30), (0, 9))
    ]
    streams, outputs = [], [[] for _ in prompts]
    for prompt, output in zip(prompts, outputs, strict=True):
        sampler = Sampler(SamplingParams(frozenset({2}), min_new_tokens=30, repetition_penalty=1.2), prompt)
        streams.append(Stream(prompt, 40, sampler, output.append, METRICS))
        engine.add(streams[-1])
        engine.step()
    while engine.busy:
        engine.step()
        was_preempted |= bool(scheduler._preempted)
    theirs = AutoModelForCausalLM.from_pretrained(checkpoint)
    options = {"do_sample": False, "max_new_tokens": 40, "min_new_tokens": 30, "repetition_penalty": 1.2}
    options["eos_token_id"] = 2
    for prompt, output in zip(prompts, outputs, strict=True):
        assert prompt + [token.id for token in output] == theirs.generate(torch.tensor([prompt]), **options)[0].tolist()
    assert streams[2].reused >= 32
    assert was_preempted


@pytest.mark.parametrize("engine", ["batched", "pipeline"])
@pytest.mark.parametrize(("device", "precision"), [("cpu", "fp16"), pytest.param("cuda", "auto", marks=needs_gpu)])
def test_a_real_model_answers_in_half_precision(smollm, engine, device, precision):
    settings = {"generate_engine": engine, "generate_device": device, "precision": precision}
    with App(translate_model="none", generate_model=str(smollm), **settings) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["precision"], state["engine"], state["device"]) == ("fp16", engine, device)
        assert state["kernels"] == {"batched": "cuda", "pipeline": "transformers"}[engine]
        answer = app.generate(FRANCE, max_new_tokens=9, temperature=0.002)
    assert largest_regret(smollm, FRANCE, answer["generated_text"]) < 0.2


@pytest.mark.each_route
def test_in_int8_a_real_model_chooses_only_tokens_that_fp32_finds_likely(smol, smollm):
    assert largest_regret(smollm, FRANCE, smol.generate(FRANCE, max_new_tokens=9)["generated_text"]) < 2


def largest_regret(checkpoint, chat, text):
    """How far below its best, in nats, fp32 puts any token of an answer. A near tie may fall either way."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    prompt, tokens = (
        tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"],
        tokenizer.encode(text),
    )
    with torch.no_grad():
        model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
        logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1]
    return (logits.amax(1) - logits[range(len(tokens)), tokens]).max()


@pytest.mark.each_route
def test_int8_keeps_a_real_models_perplexity(smollm):
    int8, fp32, _ = compare(str(smollm), " ".join(SENTENCES), 256, 1)
    assert abs(int8 / fp32 - 1) < 0.04  # so few tokens leave noise; docs/performance.md has the full figure


@pytest.mark.each_route
def test_int8_stays_close_to_a_real_models_distribution(smollm):
    """Perplexity misses this: errors that change the choice of token cancel out in it."""
    tokenizer = AutoTokenizer.from_pretrained(smollm)
    prompts = bench_agreement.make_prompts(tokenizer, SENTENCES, 4)
    kernels, answers = bench_agreement.answer_with_wordgate(str(smollm), prompts, tokenizer.eos_token_id, 24)
    found = bench_agreement.score(AutoModelForCausalLM.from_pretrained(smollm, dtype=torch.float32), answers)
    assert found.tokens > 48
    # About twice what each route gives. Unbalanced weights give more than that.
    limits = {"portable": 0.0014, "native avx2": 0.0045, "onednn, 7-bit inputs": 0.0065}
    assert 0 < found.divergence < limits.get(kernels, 0.0028)


@pytest.mark.each_route
def test_a_lone_token_is_computed_precisely_and_changes_no_neighbour(smollm, monkeypatch):
    model, kernels = load_rounded(str(smollm), 48)
    if kernels == "portable":
        pytest.skip("the portable kernels multiply in fp32, so they have no second pass, and rows are not bit-exact")
    lone, longer = Chunk([19556], 0, [0], True), Chunk([504, 3575, 282], 0, [1], True)
    neighbours = [longer, Chunk([9, 9], 0, [2], False)]
    together = model([*neighbours, lone])
    np.testing.assert_array_equal(together, np.concatenate([model(neighbours), model([lone])]))
    if kernels.startswith("native"):  # the other routes rotate with MKL, whose order of sums follows the row count
        np.testing.assert_array_equal(together[:1], model([longer]))
    monkeypatch.setenv("WORDGATE_KERNELS", "portable")
    exact = load_rounded(str(smollm), 48)[0]([lone])  # the same weights, with inputs that are not rounded
    precise, rounded = (
        torch.kl_div(torch.as_tensor(logits).log_softmax(1), exact.softmax(1)).sum()
        for logits in (together[1:], model._forward([lone], precise=False))
    )
    assert precise < 0.75 * rounded


@pytest.mark.each_route
@pytest.mark.parametrize("tied", [True, False])
def test_the_best_logits_are_exact_and_the_rest_are_kept(tmp_path, int8_kernels, tied):
    path = tiny_llamas.write_llama(tmp_path, tie_word_embeddings=tied) / "model.safetensors"
    # The layers add nothing, and fp16 holds every weight, so only the output layer can round.
    silent = ("o_proj.weight", "down_proj.weight")
    save_file({key: each.half().float() * (not key.endswith(silent)) for key, each in load_file(path).items()}, path)
    model = load(tmp_path, shutil.copytree(tmp_path, tmp_path / "converted"), "int8", int8_kernels=int8_kernels)
    found = torch.as_tensor(model([Chunk([5, token], 0, [block], True) for block, token in enumerate((6, 70, 300))]))
    with torch.no_grad():
        expected = AutoModelForCausalLM.from_pretrained(tmp_path)(torch.tensor([[6, 70, 300]])).logits[0]
    torch.testing.assert_close(found.amax(1), expected.amax(1), rtol=0, atol=1e-4)
    assert 1e-3 < (found - expected).abs().max() < 0.2


@pytest.mark.parametrize("template", [None, "{{ raise_exception('no') }}", "{{ 1 + 'a' }}"])
def test_calibration_does_without_a_chat_template(tiny_llama2, template):
    tokenizer = AutoTokenizer.from_pretrained(tiny_llama2)
    tokenizer.chat_template = template
    sequences = calibration_tokens(tokenizer, 400)
    assert all(MAX_TOKENS / 2 < len(tokens) <= MAX_TOKENS for tokens in sequences)
    assert max(map(max, sequences)) < 400 < len(tokenizer)


@pytest.mark.parametrize(
    "model", [models.WordLevel({"♩": 0, "♪": 1}), models.BPE({"♩": 0, "♪": 1}, [])], ids=["raises", "drops"]
)
def test_calibration_does_with_a_tokenizer_that_cannot_spell_its_text(model):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(model))
    assert calibration_tokens(tokenizer, 2) == [[0, 1]] * 3


def test_calibration_is_the_same_on_any_day(tiny_llama2):
    tokenizer = AutoTokenizer.from_pretrained(tiny_llama2)
    tokenizer.chat_template = "{{ strftime_now('%Y-%m-%d') }}"
    assert tokenizer.decode(calibration_tokens(tokenizer, 500)[0]).strip() == "2025-01-01"


@pytest.mark.parametrize("keeps_table", [True, False])
def test_a_tied_checkpoint_may_store_its_output_layer(tmp_path, keeps_table):
    path = tiny_llamas.write_llama(tmp_path, tie_word_embeddings=True) / "model.safetensors"
    weights = {key: tensor.clone() for key, tensor in load_file(path).items() if keeps_table or "embed" not in key}
    save_file(weights | {"lm_head.weight": torch.randn(500, 64)}, path)
    model = load(tmp_path, shutil.copytree(tmp_path, tmp_path / "about"), "fp32")
    with torch.no_grad():
        expected = AutoModelForCausalLM.from_pretrained(tmp_path)(torch.tensor([[5, 6]])).logits[:, -1]
    np.testing.assert_allclose(model([Chunk([5, 6], 0, [0], True)]), expected, atol=1e-3)


@pytest.mark.parametrize(("rope_type", "is_batched"), [("default", True), ("linear", False)])
def test_partial_rope_never_reaches_the_kernels(tmp_path, rope_type, is_batched):
    """transformers' Llama ignores the factor unless RoPE is scaled, and then cannot run at all."""
    rope = {"rope_type": rope_type, "rope_theta": 1e4, "partial_rotary_factor": 0.5}
    tiny_llamas.write_llama(tmp_path, rope_parameters=rope if is_batched else rope | {"factor": 2.0})
    if is_batched:
        model = load(tmp_path, shutil.copytree(tmp_path, tmp_path / "about"), "fp32")
        with torch.no_grad():
            expected = AutoModelForCausalLM.from_pretrained(tmp_path)(torch.tensor([[5, 6, 7]])).logits[:, -1]
        np.testing.assert_allclose(model([Chunk([5, 6, 7], 0, [0], True)]), expected, atol=1e-3)
    else:
        runtime = App(translate_model="none", generate_model=str(tmp_path)).runtime
        runtime.load()
        assert (runtime.close(), "failed a trial step" in runtime.models["generate"].failure) == (True, True)


def test_the_pipeline_stays_on_the_cpu_beside_a_gpu_and_leaves_a_fatal_error_to_end_the_thread(
    tiny_llama2, monkeypatch
):
    for device in ("cuda", "mps"):
        monkeypatch.setattr(f"transformers.pipelines.base.is_torch_{device}_available", lambda: True)
    loaded = token_pipeline.load_pipeline(tiny_llama2, torch.float32, torch.device("cpu"))
    assert (loaded.device.type, loaded.model.device.type) == ("cpu", "cpu")

    def fail(*_):
        raise torch.AcceleratorError("CUDA error")

    loaded.model.register_forward_pre_hook(fail)
    monkeypatch.setattr(pipeline, "STEP_S", 60)
    engine = pipeline.PipelineEngine(loaded)
    engine.add(Stream([5], 1, Sampler(SamplingParams(), [5]), pytest.fail, METRICS))
    with pytest.raises(torch.AcceleratorError):
        engine.step()


def test_an_old_checkpoints_defaults_are_in_its_config(tmp_path):
    config = tiny_llamas.write_llama(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_sample": True, "no_repeat_ngram_size": 2}))
    (tmp_path / "generation_config.json").unlink()
    describe_generator(tmp_path, tmp_path)
    spec = GeneratorSpec.read(tmp_path)
    assert (spec.defaults["do_sample"], spec.end_tokens, spec.unapplied) == (True, [2], ["no_repeat_ngram_size"])


def test_a_null_end_token_leaves_the_choice_to_the_tokenizer(tmp_path):
    tiny_llamas.write_llama(tmp_path, eos_token_id=7)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": None}))
    describe_generator(tmp_path, tmp_path)
    assert GeneratorSpec.read(tmp_path).end_tokens == [2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weight: None, "cannot be read"),
        (lambda weight: weight[1:].clone(), "not what config.json describes"),
        (lambda weight: weight * torch.inf, "not finite"),
    ],
)
def test_a_damaged_weight_is_named(tmp_path, change, message):
    name, path = "model.layers.1.mlp.up_proj.weight", tiny_llamas.write_llama(tmp_path) / "model.safetensors"
    weights = {key: tensor.clone() for key, tensor in load_file(path).items()}
    weights[name] = change(weights[name])
    save_file({key: tensor for key, tensor in weights.items() if tensor is not None}, path)
    with pytest.raises(ModelError, match=f"{name}.*{message}"):
        load(tmp_path, shutil.copytree(tmp_path, tmp_path / "converted"), "int8")


def test_weights_that_overflow_fp32_are_not_converted(tmp_path):
    path = tiny_llamas.write_llama(tmp_path) / "model.safetensors"
    save_file({key: each * (1e30 if "mlp" in key else 1) for key, each in load_file(path).items()}, path)
    with pytest.raises(ModelError, match="overflow even in fp32"):
        load(tmp_path, shutil.copytree(tmp_path, tmp_path / "converted"), "int8")
