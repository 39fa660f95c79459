"""The check against transformers at a start in half precision, and the fallback that follows from it."""

import weakref
from functools import partial

import pytest
import torch
from transformers import AutoModelForCausalLM

from tests.support import tiny_generators, tiny_llamas
from tests.support.helpers import App
from wordgate.core.errors import ModelError
from wordgate.core.metrics import ModelMetrics
from wordgate.engine.backends.cuda import decode, plan
from wordgate.engine.causal import device, reference, token_pipeline
from wordgate.engine.causal.errors import EngineError
from wordgate.engine.spec import CheckpointLayout, DecoderShape, GeneratorSpec, LayerAttention
from wordgate.engine.weights import CheckpointWeights
from wordgate.models import seeded_llama
from wordgate.models.convert import describe_generator

CPU, BLOCKS, METRICS = torch.device("cpu"), 9, ModelMetrics("test")
WRITERS = {"tied llama": tiny_llamas.write_llama3, "llama with biases": tiny_llamas.write_unusual} | {
    family: partial(tiny_generators.write_generator, model_type=family) for family in tiny_generators.CONFIGS
}


def load(checkpoint, about, dtype):
    describe_generator(checkpoint, about)
    stored = CheckpointWeights(checkpoint, CheckpointLayout.read(about), dtype, CPU)
    weights = device.ResidentWeights(stored.layout, stored.table)
    weights.modules |= {name: stored.module(name) for name in weights.missing}
    theirs = reference.share_weights(reference.empty_model(reference.read_config(checkpoint)), weights)
    return GeneratorSpec.read(about).shape, weights, theirs


def compare(shape, weights, theirs):
    model, runner = device.build_model(shape, weights, device.float_kernels(weights.dtype, CPU), BLOCKS)
    return reference.compare(model, runner, theirs, BLOCKS, METRICS)


def break_attention(monkeypatch, fault):
    """`fault` changes what the kernel gives, in the steps that only decode."""
    kernels = type(device.float_kernels(torch.float16, CPU))
    make = kernels.paged_attention

    def make_broken(*arguments):
        attend = make(*arguments)
        return lambda rows, metadata: (fault if len(rows) <= 2 else torch.clone)(attend(rows, metadata))

    monkeypatch.setattr(kernels, "paged_attention", make_broken)


def read_one_segment(monkeypatch):
    between, back = decode.Segments.between, decode.SEGMENT_KEYS - 1
    monkeypatch.setattr(decode.Segments, "between", lambda firsts, lasts: between(firsts.clip(lasts - back), lasts))


def swap_sequences(attended):
    return attended.flip(0)


def fail(_):
    raise RuntimeError("no kernel for this type")


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_transformers_reads_our_storage_and_answers_as_it_does_from_the_files(write, tmp_path_factory):
    checkpoint = write(tmp_path_factory.mktemp("checkpoint"))
    shape, weights, theirs = load(checkpoint, tmp_path_factory.mktemp("about"), torch.float16)
    ours = {tensor.untyped_storage().data_ptr() for module in weights.modules.values() for tensor in module.values()}
    copied = [name for name, each in theirs.named_parameters() if each.untyped_storage().data_ptr() not in ours]
    is_offset = any(origin.offset for origin in weights.layout.origins.values())
    assert [name for name in copied if not (is_offset and "norm" in name)] == []

    tokens = list(range(3, 60))
    usual = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float16).requires_grad_(False)
    found, expected = (reference.expected_logits(each, tokens) for each in (theirs, usual))
    torch.testing.assert_close(found, expected, rtol=0, atol=0.05 if is_offset else 0)
    assert compare(shape, weights, theirs) < 0.02


def test_a_real_model_passes_in_bf16_by_a_margin_and_a_wrong_kernel_does_not(smollm, tmp_path, monkeypatch):
    """bf16 has the widest tolerance. test_llama.py starts a server in fp16."""
    loaded = load(smollm, tmp_path, torch.bfloat16)
    assert compare(*loaded) < reference.TOLERANCES[torch.bfloat16] / 2
    break_attention(monkeypatch, lambda attended: attended * 0.7)
    with pytest.raises(EngineError, match="differ from transformers'"):
        compare(*loaded)


def test_nan_a_wrong_sampler_and_an_overflow_are_each_caught(monkeypatch):
    llama = seeded_llama.describe("tiny")
    weights = llama.weights(torch.float16, CPU)
    theirs = reference.share_weights(llama.empty, weights)
    model, runner = device.build_model(llama.spec.shape, weights, device.float_kernels(torch.float16, CPU), BLOCKS)
    with pytest.raises(EngineError, match="by nan"):
        reference.compare(lambda chunks: model(chunks) * torch.nan, runner, theirs, BLOCKS, METRICS)
    with pytest.raises(EngineError, match="finds unlikely"):
        reference.compare(model, type(runner)(lambda chunks: -model(chunks)), theirs, BLOCKS, METRICS)
    weights.modules["decoder.norm"]["weight"].fill_(60_000)
    with pytest.raises(ModelError, match=r"overflows.*bf16") as caught:
        reference.compare(model, runner, theirs, BLOCKS, METRICS)
    assert not isinstance(caught.value, EngineError)  # the pipeline would do no better


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_faults_that_only_a_long_prompt_or_a_window_shows_are_caught(monkeypatch, dtype):
    layers = [LayerAttention(tuple(0.8**i for i in range(32)), 1.0, window) for window in (4096, None)]
    check = partial(reference.compare_long_attention, DecoderShape(8, 2, 64, 1e-6, layers), dtype, CPU)
    check()
    with monkeypatch.context() as broken:
        prefill = plan.Prefill
        broken.setattr(plan, "Prefill", lambda rows, slots, _window, dtype: prefill(rows, slots, None, dtype))
        with pytest.raises(EngineError, match="in a sliding window is off by"):
            check()
    read_one_segment(monkeypatch)
    with pytest.raises(EngineError, match="is off by"):
        check()


def test_a_start_checks_attention_past_its_first_segment(tiny_llama2, monkeypatch):
    read_one_segment(monkeypatch)
    with App(translate_model="none", generate_model=str(tiny_llama2), precision="fp16") as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
    assert (state["engine"], "over a long prompt" in state["fallback"]) == ("pipeline", True)


@pytest.mark.parametrize(("fault", "reason"), [(swap_sequences, "differ from transformers'"), (fail, "no kernel")])
def test_a_faulty_engine_is_freed_and_gives_way_to_the_pipeline_unless_it_was_named(
    tiny_llama2, monkeypatch, caplog, fault, reason
):
    build, load_pipeline, tables, were_freed = device.build_model, token_pipeline.load_pipeline, [], []

    def build_and_watch(shape, weights, *rest):
        tables.append(weakref.ref(weights.table))
        return build(shape, weights, *rest)

    def look_and_load(*arguments):
        were_freed.extend(table() is None for table in tables)
        return load_pipeline(*arguments)

    monkeypatch.setattr(device, "build_model", build_and_watch)
    monkeypatch.setattr(token_pipeline, "load_pipeline", look_and_load)
    break_attention(monkeypatch, fault)
    settings = {"translate_model": "none", "generate_model": str(tiny_llama2), "precision": "fp16"}
    with App(**settings) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["engine"], state["precision"], were_freed) == ("pipeline", "fp16", [True])
        assert (reason in state["fallback"], state["fallback"] in caplog.text) == (True, True)
        assert app.generate("a", max_new_tokens=2, min_new_tokens=2)["usage"]["completion_tokens"] == 2

    named = App(**settings, generate_engine="batched").runtime
    named.load()
    assert (named.close(), reason in named.models["generate"].failure) == (True, True)
