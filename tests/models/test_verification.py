"""The check at a translator's first preparation, against conversions and models that are spoilt on purpose."""

import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceProcessor

from tests.models.test_firefox import SHORTLIST, shortlist
from tests.support.helpers import App
from tests.support.tiny_firefox import TOKENS, random_weights, write_random
from tests.support.toys import write_firefox_toy, write_opus_toy
from wordgate.core.errors import ModelError
from wordgate.engine import conversion
from wordgate.models import verification
from wordgate.models.prepare import describe, measure, prepare
from wordgate.models.prepared import PrepareRequest
from wordgate.models.verdict import Verdict


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    return write_firefox_toy(tmp_path_factory.mktemp("firefox"), "en", "de")


@pytest.fixture(scope="module")
def opus(tmp_path_factory):
    return write_opus_toy(tmp_path_factory.mktemp("opus"), "fr", "en")


@pytest.fixture
def ask(settings):
    return lambda folder: PrepareRequest.for_translator(replace(settings, translate_model=str(folder)))


def misread(monkeypatch, name, change):
    """In every precision."""
    write = conversion.write_modules

    def spoilt(modules, *where):
        write(
            ((key, {**each, "weight": change(each["weight"])} if key == name else each) for key, each in modules),
            *where,
        )

    monkeypatch.setattr(conversion, "write_modules", spoilt)
    monkeypatch.setattr("wordgate.models.convert.write_modules", spoilt)


def forbid_checking(monkeypatch):
    monkeypatch.setattr(verification.Verifier, "build", lambda *_: pytest.fail("it was checked again"))


def with_opus_weights(opus, folder, change):
    shutil.copytree(opus, folder)
    weights = {name: tensor.clone() for name, tensor in load_file(opus / "model.safetensors").items()}
    change(weights)
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("model", ["firefox", "opus", "t5_small"])
def test_a_sound_model_stays_in_int8_with_nothing_said(request, cache_dir, settings, model):
    settings = replace(settings, cache_dir=cache_dir, translate_model=str(request.getfixturevalue(model)))
    prepared = prepare(PrepareRequest.for_translator(settings))
    measures = Verdict.read(prepared.weights_folder).measures
    assert (prepared.precision, prepared.notes, measures["ended"]) == ("int8", [], measures["sentences"])
    assert measures["logit_error"] > 0


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [
        ("firefox", "decoder.layers.0.cross_attn.k_proj", torch.t),
        ("firefox", "embed_positions", lambda table: table * 0),
        ("opus", "lm_head", lambda matrix: matrix * 2),
        ("tiny_m2m100", "encoder.layers.1.self_attn.o_proj", torch.t),
        ("tiny_m2m100", "decoder.layers.2.mlp.up_proj", lambda matrix: matrix * 1.3),  # within int8's limits
    ],
)
def test_a_wrong_reading_is_refused_and_not_tried_again(request, ask, monkeypatch, model, name, change):
    asked = ask(request.getfixturevalue(model))
    misread(monkeypatch, name, change)
    for _ in range(2):
        with pytest.raises(ModelError, match="is not served, since it differs in fp32 from its float reference"):
            prepare(asked)
        forbid_checking(monkeypatch)
    assert not describe(asked).is_prepared
    assert not list(asked.cache_folder.rglob("*.safetensors"))


def test_a_model_that_int8_spoils_is_served_in_fp32(opus, settings, ask, tmp_path, monkeypatch, caplog):
    def add_outlier(weights):
        """One value of the attention's is huge, and nothing reads it."""
        weights["model.decoder.layers.0.encoder_attn.v_proj.bias"][3] = 3000
        output = weights["model.decoder.layers.0.encoder_attn.out_proj.weight"]
        output += torch.randn(output.shape, generator=torch.Generator().manual_seed(0)) * output.max() / 100
        output[:, 3] = 0

    folder = with_opus_weights(opus, tmp_path / "outlier", add_outlier)
    prepared = prepare(ask(folder))
    assert (prepared.precision, prepared.library) == ("fp32", None)
    forbid_checking(monkeypatch)
    assert prepare(ask(folder)) == prepared
    assert describe(ask(folder)).is_prepared
    assert measure(ask(folder)).precision == "fp32"
    with App(**vars(replace(settings, translate_model=str(folder)))) as app:
        assert app.translate("la maison est petite", "fr", "en") == "the house is small"
    assert f"{folder} is served in fp32, which is slower and larger, since it differs in int8" in caplog.text


def test_a_search_that_misses_the_end_is_refused(firefox, ask, monkeypatch):
    load = verification.load_model
    monkeypatch.setattr(verification, "load_model", lambda spec, *rest: load(replace(spec, banned_tokens=[0]), *rest))
    monkeypatch.setattr(verification, "CLEAR_MARGIN", 1000)  # as if those steps were few among many
    with pytest.raises(ModelError, match="runs on in fp32 where its float reference ends"):
        prepare(ask(firefox))


def test_a_firefox_model_that_rambles_is_refused(ask, tmp_path):
    with pytest.raises(ModelError, match=r"is not served, since it ends only 0 of \d test sentences"):
        prepare(ask(write_random(tmp_path / "random")))


@pytest.mark.parametrize("shift", [0, 1], ids=["its own", "another model's"])
def test_a_shortlist_that_bars_the_right_words_is_left_out(firefox, settings, ask, tmp_path, shift):
    folder = shutil.copytree(firefox, tmp_path / "model")
    tokens = len(SentencePieceProcessor(model_file=str(folder / "srcvocab.ende.spm")))
    (folder / SHORTLIST).write_bytes(shortlist(2, [[(token + 40 * shift) % tokens] for token in range(tokens)]))
    prepared = prepare(ask(folder))
    assert (prepared.weights_folder / "shortlist.npz").exists() == (not shift)
    assert ["served without its shortlist" in note for note in prepared.notes] == [True] * shift
    with App(**vars(replace(settings, translate_model=str(folder)))) as app:
        assert app.translate("the house is small") == "das Haus ist klein"


def test_a_checkpoint_that_cannot_end_is_refused(opus, ask, tmp_path):
    folder = with_opus_weights(
        opus, tmp_path / "endless", lambda weights: weights["final_logits_bias"][0, 0].fill_(-1e4)
    )
    with pytest.raises(ModelError, match=r"is not served, since it ends only 0 of \d test sentences"):
        prepare(ask(folder))


def test_a_model_that_writes_nothing_does_not_pass_for_one_that_ends(opus, ask, tmp_path):
    weights = random_weights({"Wemb": TOKENS})
    weights["decoder_ff_logit_out_b"][0, 0] = 40
    with pytest.raises(ModelError, match=r"is not served, since it writes nothing for all \d test sentences"):
        prepare(ask(write_random(tmp_path / "firefox", weights=weights)))
    folder = with_opus_weights(opus, tmp_path / "mute", lambda weights: weights["final_logits_bias"][0, 0].fill_(999))
    (note,) = prepare(ask(folder)).notes
    assert "writes nothing" in note


def test_a_checkpoint_that_rambles_in_transformers_too_is_served_with_a_warning(tiny_m2m100, ask):
    prepared = prepare(ask(tiny_m2m100))
    (note,) = prepared.notes
    assert prepared.precision == "int8"
    assert "its float reference does no better" in note


def test_a_copied_cache_needs_neither_the_hub_nor_another_check(hub, opus, settings, tmp_path, monkeypatch):
    hub.models["some/opus-mt-fr-en"] = opus
    settings = replace(settings, translate_model="some/opus-mt-fr-en")
    prepare(PrepareRequest.for_translator(settings))
    hub.models.clear()
    shutil.rmtree(tmp_path / "hub")
    copy = shutil.copytree(settings.cache_folder, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    forbid_checking(monkeypatch)
    prepared = prepare(PrepareRequest.for_translator(replace(settings, cache_dir=copy, kernels="onednn")))
    assert (prepared.precision, prepared.weights_folder.parent.parent) == ("int8", copy)
