"""Fetching and falling back, against a small hub on loopback."""

import shutil
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

from tests.support import tiny_llamas
from tests.support.helpers import HOUSE, App
from wordgate.core.errors import ModelError
from wordgate.core.settings import DEFAULT_TRANSLATE_MODEL, FALLBACK_TRANSLATE_MODEL
from wordgate.models.hub import GENERATOR, fetch
from wordgate.models.prepare import measure, prepare
from wordgate.models.prepare_process import prepare_in_subprocess
from wordgate.models.prepared import PrepareRequest


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    seconds = []
    for module in ("huggingface_hub.utils._http", "wordgate.models.hub"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(**vars(time) | {"sleep": seconds.append}))
    return seconds


def prepare_translator(settings):
    return prepare(PrepareRequest.for_translator(settings))


def test_the_default_downloads_only_what_it_needs_and_then_needs_no_hub(
    hub, settings, tiny_m2m100, tmp_path, waits, caplog, capfd
):
    caplog.set_level("INFO", "wordgate")
    repository = shutil.copytree(tiny_m2m100, tmp_path / "repository")
    torch.save(load_file(repository / "model.safetensors"), repository / "pytorch_model.bin")
    (repository / "model.safetensors").rename(repository / "rust_model.ot")
    hub.models[DEFAULT_TRANSLATE_MODEL], hub.failures = repository, {"HEAD": [503], "GET": [503]}
    first = prepare_translator(settings)
    assert (first.name, first.fallback_notice, waits) == (DEFAULT_TRANSLATE_MODEL, None, [1, 1])
    assert sorted(hub.downloaded) == sorted({path.name for path in repository.iterdir()} - {"rust_model.ot"})
    assert "Downloading facebook/m2m100_418M: pytorch_model.bin" in caplog.text

    hub.asked.clear()
    shutil.rmtree(tmp_path / "hub")
    capfd.readouterr()
    assert (prepare_in_subprocess(PrepareRequest.for_translator(settings)), hub.asked) == (first, [])
    assert "Converting" not in capfd.readouterr().err


def test_a_refused_default_falls_back_and_says_so_everywhere(hub, settings, t5_small, tiny_m2m100, caplog):
    hub.models = {DEFAULT_TRANSLATE_MODEL: 403, FALLBACK_TRANSLATE_MODEL: t5_small}
    size = measure(PrepareRequest.for_translator(settings))
    assert (size.name, size.parameters, size.token_bytes) == (FALLBACK_TRANSLATE_MODEL, 60_506_624, 6 * 2 * 512 * 2)
    assert ("refused" in size.fallback_notice, "model.safetensors" in hub.downloaded) == (True, False)
    prepare_translator(settings)
    with App(**vars(settings)) as app:
        answer = app.client.post("/translate", json=HOUSE).json
        assert (answer["translated"] != HOUSE["src_text"], answer["model"]) == (True, FALLBACK_TRANSLATE_MODEL)
        places = [app.client.get("/health/ready").text, app.client.get("/languages").text, app.post("안녕", "ko").text]
        for place in (caplog.text, *places):
            assert f"refused {DEFAULT_TRANSLATE_MODEL}" in place

    hub.models = dict.fromkeys(hub.models, 500)
    assert prepare_translator(settings).name == FALLBACK_TRANSLATE_MODEL
    hub.models[DEFAULT_TRANSLATE_MODEL] = tiny_m2m100
    assert prepare_translator(settings).name == DEFAULT_TRANSLATE_MODEL
    shutil.rmtree(settings.cache_folder.with_name("hub"))
    hub.models[DEFAULT_TRANSLATE_MODEL] = 403
    assert prepare_translator(settings).name == DEFAULT_TRANSLATE_MODEL


@pytest.mark.parametrize(
    ("model", "status"), [(DEFAULT_TRANSLATE_MODEL, 403), (DEFAULT_TRANSLATE_MODEL, 404), (None, 401)]
)
def test_only_the_unchosen_default_falls_back_and_only_for_403_or_404(hub, settings, model, status):
    hub.models[DEFAULT_TRANSLATE_MODEL] = status
    with pytest.raises(ModelError, match=f"answered {status}.*WORDGATE_TRANSLATE_MODEL"):
        prepare_translator(replace(settings, translate_model=model))
    assert hub.asked == [DEFAULT_TRANSLATE_MODEL]


def test_an_outage_is_retried_and_then_fails(hub, settings, waits):
    hub.models[DEFAULT_TRANSLATE_MODEL] = 502
    with pytest.raises(ModelError, match="answered 502"):
        prepare_translator(settings)
    assert (hub.asked, sum(waits)) == ([DEFAULT_TRANSLATE_MODEL] * 6, 23)


@pytest.mark.parametrize("headers", [{"Retry-After": "4"}, {"RateLimit": '"resolvers";r=0;t=4'}])
def test_a_429_is_waited_out_as_it_asks(hub, tiny_m2m100, headers, tmp_path, waits):
    hub.models["some/model"], hub.failures["HEAD"], hub.failure_headers = tiny_m2m100, [429], headers
    fetch("some/model", cache_folder=tmp_path / "cache")
    assert (waits, "model.safetensors" in hub.downloaded) == ([4 + 1], True)


def test_optional_files_that_are_missing_do_not_stop_a_start_in_an_outage(hub, tiny_llama2, tmp_path, waits):
    hub.models["some/llama"] = tiny_llama2
    folder = fetch("some/llama", GENERATOR, tmp_path / "cache", optional=False)
    hub.models["some/llama"] = 503
    assert (fetch("some/llama", GENERATOR, tmp_path / "cache"), waits) == (folder, [])
    assert "generation_config.json" not in hub.downloaded


def test_a_template_for_tools_comes_from_its_folder(hub, tiny_llama2, tmp_path):
    name = "additional_chat_templates/tool_use.jinja"
    hub.models["some/llama"] = repository = shutil.copytree(tiny_llama2, tmp_path / "repository")
    (repository / name).parent.mkdir()
    (repository / name).write_text("{{ tools }}")
    assert (fetch("some/llama", GENERATOR, tmp_path / "cache", weights=False) / name).read_text() == "{{ tools }}"


def test_a_download_through_xet_starts_again_offline_and_is_hashed_once(hub, settings, tmp_path, monkeypatch):
    (tmp_path / "repository").mkdir()
    hub.models["some/llama"] = tiny_llamas.write_llama(tmp_path / "repository")
    request = PrepareRequest.for_generator(replace(settings, generate_model="some/llama", generate_engine="pipeline"))
    measure(request)  # all that needs transformers
    monkeypatch.delenv("HF_HUB_DISABLE_XET")
    prepared = prepare_in_subprocess(request)
    weights = prepared.weights_folder / "model.safetensors"
    assert (hub.through_xet, weights.resolve().name == weights.readlink().name) == (["model.safetensors"], False)

    with monkeypatch.context() as offline:
        hub.asked.clear()
        offline.setenv("HF_HUB_OFFLINE", "1")
        assert (prepare_in_subprocess(request), hub.asked) == (prepared, [])
        hashed = []
        offline.setattr("wordgate.models.hub._matches", lambda path, _: hashed.append(path) or True)
        assert (prepare(request), hashed, hub.asked) == (prepared, [], [])
        fetch("some/llama", GENERATOR, tmp_path / "another cache")
        assert weights in hashed

    whole = weights.read_bytes()
    weights.chmod(0o644)
    weights.write_bytes(whole[:-9] + bytes(9))
    assert (prepare_in_subprocess(request), weights.read_bytes() == whole) == (prepared, True)


def test_a_generator_is_measured_before_its_weights_are_fetched_and_then_needs_no_hub(hub, settings, tmp_path):
    (tmp_path / "repository").mkdir()
    hub.models = {"some/llama": tiny_llamas.write_llama3(tmp_path / "repository"), "gated/llama": 401}
    request = PrepareRequest.for_generator(replace(settings, generate_model="some/llama"))
    with pytest.raises(ModelError, match=r"answered 401.*gated.*HF_TOKEN.*WORDGATE_GENERATE_MODEL"):
        prepare_in_subprocess(replace(request, model="gated/llama"))
    with pytest.raises(ModelError, match=r"needs .* in int8.*smaller model"):
        prepare(replace(request, memory_bytes=1000))
    assert not any("safetensors" in name for name in hub.downloaded)

    prepared = prepare(request)
    assert sorted(hub.downloaded) == sorted(path.name for path in (tmp_path / "repository").iterdir())
    hub.asked.clear()
    shutil.rmtree(tmp_path / "hub")
    assert (prepare(request), hub.asked) == (prepared, [])
