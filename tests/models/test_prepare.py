"""Checkpoints that are damaged, hostile, of the wrong kind or oddly saved."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from pickle import UnpicklingError

import pytest
import torch
from safetensors.torch import load_file, save_file

from wordgate.core.errors import ModelError
from wordgate.engine.backends.native.build import supported_instruction_sets
from wordgate.engine.causal.token_pipeline import load_pipeline
from wordgate.engine.spec import ModelSpec
from wordgate.models.prepare import prepare, prepare_from_cache
from wordgate.models.prepare_process import prepare_in_subprocess
from wordgate.models.prepared import PrepareRequest


def translator(settings, folder):
    return PrepareRequest.for_translator(replace(settings, translate_model=str(folder)))


def generator(settings, folder):
    return PrepareRequest.for_generator(replace(settings, generate_model=str(folder)))


def test_neither_a_repositorys_code_nor_its_pickles_run(settings, tiny_llama2, tiny_m2m100, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    llama, m2m100, custom = (
        shutil.copytree(model, tmp_path / str(i)) for i, model in enumerate((tiny_llama2, tiny_m2m100, tiny_llama2))
    )
    (m2m100 / "model.safetensors").unlink()
    for folder in (llama, m2m100):
        torch.save({"weight": Payload()}, folder / "pytorch_model.bin")
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (custom / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    for request in (translator(settings, m2m100), generator(settings, llama), generator(settings, custom)):
        with pytest.raises(ModelError, match=r"Weights only load failed|custom code"):
            prepare(request)
    with pytest.raises(UnpicklingError):
        load_pipeline(llama, torch.float32, torch.device("cpu"))
    assert not (tmp_path / "ran").exists()


def test_a_model_of_the_wrong_kind_says_what_to_set(settings, tiny_m2m100, distilgpt2):
    prepare(translator(settings, tiny_m2m100))  # what this caches must not pass for a generator's
    for request, advice in (
        (replace(generator(settings, distilgpt2), engine="batched"), "Llama, .*WORDGATE_GENERATE_ENGINE=pipeline"),
        (replace(generator(settings, distilgpt2), precision="int8"), "Unset WORDGATE_PRECISION"),
        (generator(settings, tiny_m2m100), "not a causal language model.*WORDGATE_GENERATE_MODEL"),
        (translator(settings, distilgpt2), "'gpt2'. Set WORDGATE_TRANSLATE_MODEL to an M2M100, .* model"),
    ):
        with pytest.raises(ModelError, match=advice):
            prepare(request)


def test_a_cache_that_cannot_be_written_says_what_to_set(settings, tiny_m2m100):
    settings.cache_folder.touch()
    with pytest.raises(ModelError, match="WORDGATE_CACHE_DIR"):
        prepare_in_subprocess(translator(settings, tiny_m2m100))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_configs_may_be_saved_in_any_form_of_unicode(settings, tiny_m2m100, tmp_path, encoding):
    folder = shutil.copytree(tiny_m2m100, tmp_path / "model")
    for path in folder.glob("*.json"):
        path.write_text(path.read_text(), encoding)
    (folder / "notes.json").write_bytes('"café"'.encode("cp1252"))  # which nothing reads
    found, expected = (prepare(translator(settings, source)).about_folder for source in (folder, tiny_m2m100))
    assert ModelSpec.read(found) == ModelSpec.read(expected)


def test_a_translators_warm_start_imports_no_transformers_and_its_tokenizer_no_torch(settings, tiny_m2m100):
    prepare(translator(settings, tiny_m2m100))
    script = """
import pathlib, sys
import wordgate.runtime, wordgate.server.config
from wordgate.core.settings import Settings
from wordgate.engine.spec import ModelSpec
from wordgate.models.families import translator_family
from wordgate.models.prepared import PrepareRequest
from wordgate.models.prepare import prepare

settings = Settings(translate_model=sys.argv[1], cache_dir=pathlib.Path(sys.argv[2]), kernels="portable")
about = prepare(PrepareRequest.for_translator(settings)).about_folder
translator_family("m2m_100").tokenizer(about, ModelSpec.read(about))
print(*{"torch", "transformers", "huggingface_hub"}.intersection(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tiny_m2m100, settings.cache_folder]) == b"\n"


@pytest.mark.parametrize(("request_for", "model"), [(translator, "tiny_m2m100"), (generator, "tiny_llama2")])
def test_only_what_is_whole_in_the_cache_is_prepared_without_a_subprocess(
    settings, request, request_for, model, monkeypatch, tmp_path
):
    monkeypatch.setattr("wordgate.engine.backends.native.build.SHIPPED", tmp_path / "none")
    wanted = request_for(settings, request.getfixturevalue(model))
    assert (prepare_from_cache(wanted), settings.cache_folder.exists()) == (None, False)
    prepared = prepare(wanted)
    assert prepare_from_cache(wanted) == prepared
    assert prepare_from_cache(replace(wanted, precision="fp32")) is None
    assert prepare_from_cache(replace(wanted, memory_bytes=1)) is None
    if supported_instruction_sets():
        assert prepare_from_cache(replace(wanted, kernels="auto")) is None  # they have yet to be compiled
    max(prepared.weights_folder.iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"damaged")
    assert prepare_from_cache(wanted) is None


def drop_a_weight(path):
    save_file({name: tensor for name, tensor in load_file(path).items() if "layers.1.fc1" not in name}, path)


def spoil_a_weight(path):
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    weights["model.decoder.layers.1.fc1.weight"][0, 0] = torch.nan
    save_file(weights, path)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("vocab.json", lambda path: path.unlink(), "lacks vocab.json"),
        ("vocab.json", lambda path: path.write_text("{"), "tokenizer"),
        ("config.json", lambda path: path.unlink(), "not a model's config"),
        ("config.json", lambda path: path.write_text('{"model_type": "bert"}'), "an M2M100, .*T5"),
        ("model.safetensors", lambda path: path.write_bytes(path.read_bytes()[:5000]), "cannot be read"),
        ("model.safetensors", drop_a_weight, "fc1"),
        ("model.safetensors", spoil_a_weight, "layers.1.fc1.* is not finite"),
        ("generation_config.json", lambda path: path.write_text("{"), "generation_config.json cannot be read"),
    ],
)
def test_a_damaged_checkpoint_is_named(settings, tiny_m2m100, tmp_path, name, damage, message):
    damage(shutil.copytree(tiny_m2m100, tmp_path / "model") / name)
    with pytest.raises(ModelError, match=message):
        prepare(translator(settings, tmp_path / "model"))
