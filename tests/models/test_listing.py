"""Folders of models as people have them, and what is known of each model before it loads."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.tiny_firefox import write_random
from tests.support.toys import write_firefox_toy, write_opus_toy
from wordgate.commands import models as models_command
from wordgate.commands.doctor import examine
from wordgate.core.errors import ModelError
from wordgate.models import listing
from wordgate.models.listing import list_translators, prepare_listed
from wordgate.models.prepare import prepare
from wordgate.models.prepared import PrepareRequest


@pytest.fixture
def models(tmp_path):
    return write_firefox_toy(tmp_path / "models/whole", "en", "de").parent


@pytest.fixture
def failures(settings, models):
    """By the name of each folder that is listed."""

    def failures():
        found = list_translators(replace(settings, translate_model=str(models)))
        return {Path(each.name).name: each.failure for each in found.translators}

    return failures


def test_folders_with_nothing_of_a_model_are_passed_over(models, failures):
    for name in ("lost+found", "notes", "__MACOSX/whole", "half"):
        (models / name).mkdir(parents=True)
    for name in ("notes/README.md", "__MACOSX/whole/._vocab.ende.spm", "half/model.safetensors"):
        (models / name).touch()
    write_firefox_toy(models / "deeper/enfr", "en", "fr")
    found = failures()
    assert (list(found), found["whole"]) == (["deeper", "half", "whole"], None)
    assert "config.json" in found["half"]
    assert f"holds no model, though {models}/deeper/enfr does" in found["deeper"]


def test_a_folder_that_may_not_be_read_fails_alone(models, failures, monkeypatch):
    closed = {write_firefox_toy(models / name, "en", "fr") for name in ("closed", "lost+found")}

    def refusing(method, folder_of):
        def call(path, **options):
            if folder_of(path) in closed:
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return method(path, **options)

        return call

    # File modes would not stop root.
    monkeypatch.setattr(Path, "iterdir", refusing(Path.iterdir, lambda path: path))
    monkeypatch.setattr(Path, "stat", refusing(Path.stat, lambda path: path.parent))
    found = failures()
    assert (list(found), found["whole"]) == (["closed", "whole"], None)
    assert "Permission denied" in found["closed"]


def test_a_fault_that_no_reader_foresaw_fails_one_model(models, failures, monkeypatch):
    describe = listing.describe
    monkeypatch.setattr(listing, "describe", lambda asked: {}["size"] if "odd" in asked.model else describe(asked))
    shutil.copytree(models / "whole", models / "odd")
    assert failures() == {"odd": f"{models}/odd cannot be read (KeyError: 'size').", "whole": None}


def test_a_model_that_is_known_not_to_load_is_not_shown_as_a_route(models, settings, monkeypatch):
    monkeypatch.setattr(models_command, "in_subprocess", lambda work, _: work())
    (write_opus_toy(models / "bare", "fr", "en") / "model.safetensors").unlink()
    rambling = replace(settings, translate_model=str(write_random(models / "rambling")))
    with pytest.raises(ModelError):
        prepare(PrepareRequest.for_translator(rambling))
    settings = replace(settings, translate_model=str(models))
    report = "\n".join(models_command.report(settings, [], []))
    assert [line.split()[:2] for line in report.partition("\n\n")[0].splitlines()[1:]] == [["en-de", f"{models}/whole"]]
    assert ("lacks model.safetensors" in report, "rambling is not served, since it ends only" in report) == (True, True)
    assert list_translators(settings).translators[0].targets == {"fr": {"en"}}
    assert [each.subject for each in examine(rambling) if each.is_problem] == ["Translator"]


def test_the_runner_up_of_a_refused_download_is_fetched_beforehand(registry, hub, models, settings, tmp_path):
    registry.add("en-ko", 40, write_random(tmp_path / "rambling"))
    registry.add("en-ko", 38)
    settings = replace(settings, translate_model=str(models), languages=("ko",), firefox_registry=registry.url)
    with pytest.raises(ModelError, match="is not served"):
        prepare_listed(list_translators(settings).translators[0])
    refused, runner_up, _ = list_translators(settings).translators
    assert (bool(refused.failure), runner_up.is_best) == (True, True)


def test_models_on_disk_do_not_wait_for_a_hub_that_is_down(hub, models, settings, monkeypatch):
    hub.shutdown()
    hub.server_close()
    monkeypatch.setattr(listing.hub, "fetch", lambda *_, **__: pytest.fail("it waited through the hub's retries"))
    first, second, own = list_translators(replace(settings, translate_model=f"some/a,some/b,{models}")).translators
    assert ("out of reach" in first.failure, "out of reach" in second.failure, own.failure) == (True, True, None)
    (default,) = list_translators(replace(settings, languages=("ko",), firefox_registry="none")).translators
    assert "out of reach" in default.failure
