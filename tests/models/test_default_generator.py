"""Which generator serves when no setting names one, against a small hub on loopback."""

import shutil
from dataclasses import replace

import pytest

from tests.support.helpers import App
from wordgate.commands import models
from wordgate.commands.pull import pull
from wordgate.core.errors import ModelError
from wordgate.core.settings import LARGE_GENERATE_MODEL as LARGE
from wordgate.core.settings import SMALL_GENERATE_MODEL as SMALL
from wordgate.engine.spec import FORMAT_VERSION
from wordgate.models.default_generator import choose_after_failure, choose_generator
from wordgate.models.hub import GENERATOR, fetch
from wordgate.models.prepare import prepare
from wordgate.models.prepared import PrepareRequest

GB = 10**9


@pytest.fixture
def unset(settings):
    return replace(settings, generate_model=None)


def chosen(settings, gigabytes, on_gpu=False):
    return choose_generator(settings, on_gpu, int(gigabytes * GB)).settings.generate_model


@pytest.mark.parametrize(
    ("changes", "gigabytes", "name"),
    [
        ({}, 4.2, LARGE),
        ({}, 3.5, SMALL),
        ({"translate_model": "none"}, 3.5, LARGE),
        ({"generate_engine": "pipeline"}, 8, SMALL),
        ({"generate_engine": "pipeline"}, 12, LARGE),
        ({"generate_model": "some/llama"}, 64, "some/llama"),
    ],
)
def test_the_large_one_is_taken_where_it_fits_beside_the_translator(hub, unset, changes, gigabytes, name):
    assert (chosen(replace(unset, **changes), gigabytes), hub.asked) == (name, [])


@pytest.mark.parametrize(("libraries", "name"), [(["avx2.so"], LARGE), ([], SMALL)])
def test_fewer_bits_make_room_only_on_the_native_kernels(hub, unset, monkeypatch, libraries, name):
    monkeypatch.setattr("wordgate.models.engine_choice.usable_libraries", lambda *_: libraries)
    monkeypatch.setattr("wordgate.engine.backends.select.checked_native", lambda library: None)
    assert chosen(replace(unset, precision="int4", kernels="auto"), 3.3) == name


def test_a_small_translator_leaves_room_and_a_gpu_needs_none(hub, unset, tiny_m2m100):
    assert chosen(replace(unset, translate_model=str(tiny_m2m100)), 3.5) == LARGE
    assert chosen(unset, 1, on_gpu=True) == LARGE


def test_the_reason_gives_both_sizes(hub, unset):
    reason = choose_generator(unset, False, 3 * GB).reason
    assert reason.startswith(f"The generator is {SMALL}, since {LARGE}, which answers better, needs 3.")
    assert "a worker has 3.0 GB" in reason


@pytest.mark.parametrize("status", [403, 503])
def test_the_small_one_on_disk_serves_until_the_large_one_can_be_had(hub, unset, tiny_llama2, status):
    hub.models = {SMALL: tiny_llama2, LARGE: status}
    assert chosen(unset, 16) == LARGE
    fetch(SMALL, GENERATOR, unset.cache_folder)
    assert chosen(unset, 16) == SMALL
    hub.models[LARGE] = tiny_llama2
    assert chosen(unset, 16) == LARGE
    fetch(LARGE, GENERATOR, unset.cache_folder)
    hub.models[LARGE] = status
    assert chosen(unset, 16) == LARGE


def test_what_was_pulled_starts_offline_with_little_memory_and_says_why(hub, unset, tiny_llama2, tmp_path, monkeypatch):
    settings, hub.models = replace(unset, translate_model="none"), {SMALL: tiny_llama2, LARGE: tiny_llama2}
    monkeypatch.setattr("wordgate.commands.pull.prepare_in_subprocess", prepare)
    monkeypatch.setattr(models, "memory_share_bytes", lambda _: 16 * GB)
    assert [line.split()[2] for line in pull(settings) if "is prepared" in line] == [LARGE, SMALL]
    shutil.rmtree(tmp_path / "hub")
    hub.asked.clear()
    monkeypatch.setattr("wordgate.runtime.memory_share_bytes", lambda *_: 2 * GB)
    with App(**vars(settings)) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
    assert (state["model"], "a worker has 2.0 GB" in state["chosen"], hub.asked) == (SMALL, True, [])


@pytest.fixture
def start(unset, monkeypatch):
    """A start with room for either model, which gives the generator's state."""
    monkeypatch.setattr("wordgate.generation.model.prepare_in_subprocess", prepare)
    monkeypatch.setattr("wordgate.models.default_generator.in_subprocess", lambda work, _: work())
    monkeypatch.setattr("wordgate.runtime.memory_share_bytes", lambda *_: 16 * GB)

    def start():
        with App(**vars(replace(unset, translate_model="none"))) as app:
            assert app.generate("a", max_new_tokens=1)["usage"]
            return app.client.get("/health/ready").json["models"]["generate"]

    return start


def test_the_small_one_that_an_older_release_cached_starts_offline(hub, unset, tiny_llama2, start, monkeypatch):
    hub.models = {SMALL: tiny_llama2}
    with monkeypatch.context() as older:
        older.setattr("wordgate.models.entries.FORMAT_VERSION", FORMAT_VERSION - 1)
        prepare(PrepareRequest.for_generator(replace(unset, generate_model=SMALL)))
    hub.models = {SMALL: 503, LARGE: 503}
    state = start()
    assert (state["model"], "it is on disk" in state["chosen"]) == (SMALL, True)
    shutil.rmtree(unset.cache_folder.with_name("hub"))  # as in a copy of the cache alone
    assert chosen(unset, 16) == SMALL


def test_the_small_one_serves_if_the_large_ones_download_breaks_off(hub, tiny_llama2, start, tmp_path, caplog):
    part = shutil.copytree(tiny_llama2, tmp_path / "part")
    (part / "pytorch_model.bin").unlink()
    hub.models = {SMALL: tiny_llama2, LARGE: part}
    state = start()
    assert (state["model"], "answered 404" in state["chosen"], state["chosen"] in caplog.text) == (SMALL, True, True)
    hub.models[LARGE] = tiny_llama2
    assert start()["model"] == LARGE


@pytest.mark.parametrize(("named", "small_is_offered"), [(LARGE, True), (None, False)])
def test_a_failure_stands_for_a_named_model_or_with_no_small_one(hub, unset, tiny_llama2, named, small_is_offered):
    hub.models = {SMALL: tiny_llama2 if small_is_offered else 503}
    choice = choose_generator(replace(unset, generate_model=named), False, 16 * GB)
    with pytest.raises(ModelError, match="the first failure"):
        choose_after_failure(choice, ModelError("the first failure"))
