"""The two commands that prepare models without serving them."""

import json
import os
import resource
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.support.helpers import App
from wordgate.commands import doctor
from wordgate.commands.doctor import examine
from wordgate.core.hardware import WORKER_BYTES
from wordgate.core.settings import Settings
from wordgate.models.hub import fetch
from wordgate.models.prepare import measure, prepare
from wordgate.models.prepared import ModelSize, PrepareRequest


def wordgate(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "wordgate", *map(str, arguments)], capture_output=True, text=True, **options
    )


@pytest.fixture
def environment(settings, monkeypatch):
    monkeypatch.setenv("WORDGATE_CACHE_DIR", str(settings.cache_folder))
    monkeypatch.setenv("WORDGATE_KERNELS", settings.kernels)


@pytest.mark.parametrize(
    ("library", "precision", "weights_gb", "reloading_gb"),
    [(Path("avx2.so"), "int8", 1, 1), (None, "int8", 3, 6), (Path("avx2.so"), "fp32", 12, 24)],
)
def test_the_doctor_counts_mapped_weights_once(
    settings, monkeypatch, tiny_m2m100, library, precision, weights_gb, reloading_gb
):
    monkeypatch.setattr(doctor, "native_library", lambda *_: (library, []))
    monkeypatch.setattr(doctor, "measure", lambda _: ModelSize("big", "batched", precision, 10**9, 0, True))
    three = replace(settings, translate_model=str(tiny_m2m100), generate_model="none", workers=3, cache_mb=0)
    (text,) = (finding.text for finding in examine(three) if finding.subject == "Memory")
    workers_gb = 3 * WORKER_BYTES / 1e9
    assert f"about {weights_gb + workers_gb:.1f} GB needed" in text
    assert f"{reloading_gb + 2 * workers_gb:.1f} GB during a reload" in text


@pytest.mark.parametrize(
    ("kernels", "has_library", "fits"), [("auto", True, True), ("auto", False, False), ("portable", True, False)]
)
def test_a_generator_larger_than_a_workers_share_fits_only_where_it_is_shared(
    settings, monkeypatch, library_or_none, tiny_llama2, kernels, has_library, fits
):
    if not library_or_none:
        pytest.skip("only the native kernels share weights")
    chosen = {"translate_model": "none", "generate_model": str(tiny_llama2), "kernels": kernels, "instances": 40}
    parameters = measure(PrepareRequest.for_generator(replace(settings, **chosen))).parameters
    monkeypatch.setattr("wordgate.core.hardware.usable_memory_bytes", lambda: 30 * parameters)
    monkeypatch.setattr("wordgate.models.engine_choice.usable_libraries", lambda *_: [library_or_none] * has_library)
    monkeypatch.setattr("wordgate.generation.model.prepare_in_subprocess", prepare)
    runtime = App(**chosen).runtime
    runtime.load()
    failure = runtime.models["generate"].failure
    (finding,) = (each for each in examine(runtime.settings) if each.subject == "Generator")
    assert runtime.close()
    assert (not failure, not finding.is_problem) == (fits, fits), (failure, finding)
    assert fits or "each worker has only" in failure


@pytest.mark.parametrize(("kernels", "bytes_each"), [("native", 0.5), ("portable", 1)])
def test_fewer_bits_save_memory_only_on_the_native_kernels(
    settings, monkeypatch, library_or_none, tiny_llama2, kernels, bytes_each
):
    if not library_or_none:
        pytest.skip("only the native kernels keep fewer bits")
    chosen = {"translate_model": "none", "generate_model": str(tiny_llama2), "kernels": kernels, "precision": "int4"}
    settings = replace(settings, **chosen)
    monkeypatch.setattr("wordgate.models.engine_choice.usable_libraries", lambda *_: [library_or_none])
    monkeypatch.setattr("wordgate.generation.model.prepare_in_subprocess", prepare)
    needed = int(bytes_each * measure(PrepareRequest.for_generator(settings)).parameters)

    def start(memory):
        monkeypatch.setattr("wordgate.core.hardware.usable_memory_bytes", lambda: memory)
        (finding,) = (each for each in examine(settings) if each.subject == "Generator")
        runtime = App(**chosen).runtime
        runtime.load()
        failure = runtime.models["generate"].failure
        assert runtime.close()
        return finding, failure

    finding, failure = start(needed - 1)
    assert "each worker has only" in finding.text
    assert "each worker has only" in failure
    finding, failure = start(needed)
    assert finding.weight_bytes == needed
    assert "The KV cache must have" in failure  # the weights leave nothing


def test_a_full_disk_and_then_a_damaged_download_heal(hub, settings, environment, tiny_m2m100, tmp_path, caplog):
    hub.models["some/model"] = tiny_m2m100
    fetch("some/model")
    full = wordgate(
        *("pull", "--model", "some/model"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # or Python leaves bytecode that is cut short
    )
    assert (full.returncode, "has room" in full.stderr, "Traceback" in full.stderr) == (1, True, False)

    for name in ("model.safetensors", "config.json"):
        path = next((tmp_path / "hub").rglob(name))
        path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    hub.downloaded.clear()
    prepare(PrepareRequest.for_translator(replace(settings, translate_model="some/model")))
    assert (hub.downloaded, "is damaged" in caplog.text) == (["config.json", "model.safetensors"], True)


def test_what_pull_leaves_serves_elsewhere_with_no_hub(
    hub, settings, environment, tiny_m2m100, tiny_llama2, tmp_path, monkeypatch
):
    hub.models = {"some/translator": tiny_m2m100, "some/llama": tiny_llama2}
    # Another program has left only a part of the generator in the hub's cache.
    for filename in ("config.json", "tokenizer.model"):
        hf_hub_download("some/llama", filename)
    monkeypatch.setenv("WORDGATE_GENERATE_ENGINE", "pipeline")
    settings = replace(Settings.from_environment(), translate_model="some/translator", generate_model="some/llama")
    before = list(examine(settings))
    assert [finding for finding in before if finding.is_problem] == []
    assert sum("not prepared" in finding.text for finding in before) == 2
    assert {"pytorch_model.bin", "model.safetensors"}.isdisjoint(hub.downloaded)
    models = ["--model", "some/translator", "--generate-model", "some/llama"]
    pulled = wordgate("pull", *models)
    assert (pulled.returncode, "Downloading some/llama: pytorch_model.bin" in pulled.stderr) == (0, True)

    copy = shutil.copytree(tmp_path / "cache", tmp_path / "copy", symlinks=True)
    for folder in ("cache", "hub"):
        shutil.rmtree(tmp_path / folder)
    hub.asked.clear()
    monkeypatch.setenv("WORDGATE_CACHE_DIR", str(copy))
    after = wordgate("doctor", *models)
    assert after.returncode == 0
    assert all(
        word in after.stdout for word in ("Instructions", "GPU", "workers in each: 1", "; prepared", "GB needed")
    )
    with App(translate_model="some/translator", generate_model="some/llama") as app:
        assert app.translate("Hello")
        assert app.generate([{"role": "user", "content": "a"}], max_new_tokens=1)["usage"]["completion_tokens"] == 1
    assert hub.asked == []
    assert json.loads(next(copy.glob("models/llama-about-*/spec.json")).read_text())["defaults"]["top_p"] == 0.9


def test_the_doctor_names_problems():
    result = wordgate("doctor", "--model", "/no/such/folder")
    assert (result.returncode, "PROBLEM: /no/such/folder is not a folder" in result.stdout) == (1, True)


def test_the_doctor_finds_that_a_folder_lacks_its_weights(settings, tiny_m2m100, tmp_path):
    folder = shutil.copytree(tiny_m2m100, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    (problem,) = (finding for finding in examine(replace(settings, translate_model=str(folder))) if finding.is_problem)
    assert "lacks model.safetensors" in problem.text
