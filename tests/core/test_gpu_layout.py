"""Who may load which GPU, on simulated hardware: a script stands in for nvidia-smi."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from dataclasses import replace

import gevent.subprocess
import pytest
import torch

from deploy.stack import TRANSLATE_ONLY, render_config, share_gpus
from tests.support.helpers import HOUSE, App, asking, eventually, gunicorn, long_document, scrape, send, start_request
from wordgate.commands.doctor import examine
from wordgate.core import gpus, hardware
from wordgate.core.errors import ModelError, SettingsError
from wordgate.core.settings import Settings
from wordgate.engine.causal import device, pipeline
from wordgate.engine.causal.cache_size import step_bytes
from wordgate.engine.spec import GeneratorSpec
from wordgate.models import prepare
from wordgate.models.engine_choice import choose_engine, require_fit
from wordgate.models.prepared import PrepareRequest
from wordgate.server.config import gunicorn_options

LLAMA_13B = GeneratorSpec("llama", 13_015_864_320, 32000, 4096, [2], {}, [], shape=object())
REQUEST = PrepareRequest.for_generator(Settings(generate_model="meta-llama/Llama-2-13b-chat-hf"), True, 48 << 30)


# What the trial of a GPU imports in place of torch. A card's fault is in a file of its name.
SIMULATED_TORCH = """
import os, pathlib, numpy
float16 = None
def ones(*shape, **_):
    fault = pathlib.Path(__file__).with_name(os.environ["CUDA_VISIBLE_DEVICES"])
    if fault.exists():
        raise RuntimeError(fault.read_text())
    return numpy.ones(shape)
"""
lacks_cuda = pytest.mark.skipif(
    torch.cuda.is_available(), reason="relies on torch being unable to use the simulated GPU"
)


@pytest.fixture
def cards(tmp_path, monkeypatch):
    names = [f"GPU-{uuid.uuid4()}" for _ in range(2)]
    script = tmp_path / "nvidia-smi"
    script.write_text("#!/bin/sh\n" + "".join(f"echo '{name}, 49140, Simulated, 48 GB'\n" for name in names))
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # so that it is put back after a worker has set it
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(gpus, "version", lambda _: "2.13.0")
    (tmp_path / "torch.py").write_text(SIMULATED_TORCH)
    monkeypatch.setattr(gpus, "_TRIAL", f"import sys; sys.path.insert(0, {str(tmp_path)!r}){gpus._TRIAL}")
    return names


@pytest.mark.parametrize("mode", [None, 0o644, 0o755], ids=["missing", "not executable", "empty"])
def test_an_nvidia_smi_that_cannot_start_closes_no_other_threads_file(tmp_path, monkeypatch, mode):
    """A worker looks for GPUs while its threads import. Here each descriptor is taken the moment that it is free."""

    def close_and_take(descriptor):
        os.dup2(other_file.fileno(), descriptor)
        taken.append(descriptor)

    if mode:
        (tmp_path / "nvidia-smi").touch(mode)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(gpus, "subprocess", gevent.subprocess)  # as in a worker
    monkeypatch.setattr(gevent.subprocess, "os_close", close_and_take)
    taken = []
    with (tmp_path / "other").open("w") as other_file:
        assert gpus.visible_gpus() == []
        gevent.sleep(0.01)
        assert taken
        for descriptor in taken:
            assert os.path.sameopenfile(descriptor, other_file.fileno())
            os.close(descriptor)


@pytest.mark.parametrize(
    ("visible", "settings", "index"),
    [
        (None, {}, 0),
        (None, {"generate_device": "cuda:1"}, 1),
        ("1,0", {}, 1),
        ("", {}, None),
        ("-1,0", {}, None),
        (None, {"generate_device": "cpu"}, None),
        (None, {"generate_model": "None"}, None),
        (None, {"precision": "int8"}, None),
    ],
)
def test_which_gpu(cards, monkeypatch, visible, settings, index):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    expected = None if index is None else gpus.Gpu(cards[index], "Simulated, 48 GB", 49140 << 20)
    assert gpus.generator_gpu(Settings(**settings)) == expected


def test_a_gpu_that_is_absent_or_out_of_torchs_reach(cards, monkeypatch):
    with pytest.raises(SettingsError, match="cuda:2, but 2 GPUs"):
        gpus.generator_gpu(Settings(generate_device="cuda:2"))
    monkeypatch.setattr(gpus, "version", lambda _: "2.13.0+cpu")
    assert gpus.generator_gpu(Settings()) is None
    assert "a build without CUDA" in gpus.why_no_gpu(Settings())


@pytest.mark.parametrize(
    "fault",
    [
        "The NVIDIA driver on your system is too old (found version 12040).",
        "CUDA error: no kernel image is available for execution on the device\nFor debugging consider…",
    ],
)
def test_auto_passes_over_cards_that_torch_cannot_use_and_lays_out_for_the_cpu(cards, tmp_path, monkeypatch, fault):
    (tmp_path / cards[0]).write_text(fault)
    assert (gpus.generator_gpu(Settings()).uuid, gpus.why_no_gpu(Settings())) == (cards[1], None)

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert gpus.why_no_gpu(Settings()).endswith(f"cannot use it: {fault.splitlines()[0].rstrip('.')}.")
    assert gpus.why_no_gpu(Settings(generate_device="cpu")) is None
    assert share_gpus(Settings(), 2) == [{}, {}]
    monkeypatch.setattr(hardware, "usable_cores", lambda: 32)
    monkeypatch.setattr(hardware, "usable_memory_bytes", lambda: 128 << 30)
    for name in ("WORDGATE_GENERATE_DEVICE", "WORDGATE_GENERATE_MODEL"):
        monkeypatch.delenv(name)
    assert gunicorn_options()["workers"] == 4


@lacks_cuda
def test_a_server_beside_a_gpu_that_torch_cannot_use_generates_on_the_cpu_and_says_why(cards, tiny_llama2):
    with gunicorn("none", generate_model=tiny_llama2, generate_device="auto") as server:
        state = send(server.wait_for().port, path="/health/ready")[1]["models"]["generate"]
        assert (state["device"], state["precision"], state["engine"]) == ("cpu", "int8", "batched")
        assert "runs on the CPU, not on Simulated, 48 GB: torch" in state["fallback"]
        assert state["fallback"] in server.log
        assert send(server.port, asking("a", max_new_tokens=1), "/generate")[0] == 200


@pytest.mark.parametrize(
    ("free_mib", "reason"), [(1, "the GPU has only 0.0 GB free"), (49140, "trial step (CUDA error")]
)
def test_auto_leaves_a_gpu_that_is_too_full_or_fails_its_trial_step(
    cards, tmp_path, monkeypatch, caplog, reciter, free_mib, reason
):
    def fail(_):
        raise torch.AcceleratorError("CUDA error: out of memory")

    script = tmp_path / "nvidia-smi"
    script.write_text(script.read_text().replace("49140", str(free_mib)))
    monkeypatch.setattr(device, "find_device", lambda _: torch.device("cpu"))
    monkeypatch.setattr(device, "free_gpu_bytes", lambda: fail(None))
    monkeypatch.setattr(pipeline.PipelineEngine, "try_model", fail)
    with App(translate_model="none", generate_model=str(reciter), generate_device="auto") as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["device"], state["precision"], state["engine"]) == ("cpu", "int8", "batched")
        assert (reason in state["fallback"], state["fallback"] in caplog.text) == (True, True)
        assert app.runtime.generation.model.compute is app.runtime._computes[0]
        assert app.generate("Once upon", max_new_tokens=2)["generated_text"] == " a time"
        assert any(reason in finding.text for finding in examine(app.runtime.settings)) == (free_mib == 1)

    named = App(translate_model="none", generate_model=str(reciter), generate_device="cuda").runtime
    named.load()
    assert (named.close(), reason in named.models["generate"].failure) == (True, True)


@pytest.mark.parametrize(("name", "layout"), [("cuda", (1, 32)), ("cpu", (4, 8))])
def test_a_gpus_one_worker_translates_on_every_core(cards, monkeypatch, name, layout):
    monkeypatch.setattr(hardware, "usable_cores", lambda: 32)
    monkeypatch.setattr(hardware, "usable_memory_bytes", lambda: 128 << 30)
    monkeypatch.setenv("WORDGATE_GENERATE_DEVICE", name)
    monkeypatch.delenv("WORDGATE_GENERATE_MODEL")
    workers = gunicorn_options()["workers"]
    assert (workers, hardware.thread_count(Settings(), workers)) == layout


def test_the_stack_gives_each_gpu_one_owner(cards):
    named = [{"WORDGATE_GENERATE_DEVICE": f"cuda:{i}"} for i in range(2)]
    assert share_gpus(Settings(generate_device="cuda"), 3) == [*named, TRANSLATE_ONLY]
    assert share_gpus(Settings(generate_device="cuda:1"), 2) == [named[1], TRANSLATE_ONLY]
    assert share_gpus(Settings(generate_device="cpu"), 2) == [{}, {}]
    everyone, generators = render_config(80, [81, 82], [81], Settings()).split("upstream wordgate_generators")
    assert (":82 " in everyone, ":81 " in generators, ":82 " in generators) == (True, True, False)


def test_the_stack_leaves_each_owner_on_auto_so_that_it_can_fall_back(cards, monkeypatch):
    shares = share_gpus(Settings(), 3)
    assert shares == [*({"CUDA_VISIBLE_DEVICES": card} for card in cards), TRANSLATE_ONLY]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", shares[1]["CUDA_VISIBLE_DEVICES"])
    assert gpus.generator_gpu(Settings()).uuid == cards[1]


def test_the_stack_gives_no_owner_to_a_card_that_torch_cannot_use(cards, tmp_path):
    (tmp_path / cards[0]).write_text("no kernel image is available")
    assert share_gpus(Settings(), 2) == [{"CUDA_VISIBLE_DEVICES": cards[1]}, TRANSLATE_ONLY]


def test_the_stack_hides_no_card_from_hosted_models(cards, tmp_path):
    shares = share_gpus(Settings(model_repository=str(tmp_path)), 3)
    assert shares == [{}, {"WORDGATE_GENERATE_DEVICE": "cuda:1"}, TRANSLATE_ONLY]


@pytest.mark.parametrize(
    ("changes", "model", "chosen"),
    [
        ({}, {}, ("batched", "fp16")),
        ({"engine": "pipeline"}, {}, ("pipeline", "fp16")),
        ({}, {"half_precision": "bf16"}, ("batched", "bf16")),
        ({"engine": "pipeline"}, {"half_precision": "bf16"}, ("pipeline", "bf16")),
        ({}, {"family": "gemma2", "shape": None}, ("pipeline", "bf16")),
        ({"precision": "fp32"}, {"half_precision": "bf16"}, ("batched", "fp32")),
        ({"on_gpu": False}, {}, ("batched", "int8")),
        ({"on_gpu": False}, {"shape": None}, ("pipeline", "fp32")),
    ],
)
def test_the_engine_and_precision(changes, model, chosen):
    assert choose_engine(replace(REQUEST, **changes), replace(LLAMA_13B, **model)) == chosen


@pytest.fixture
def cpu_as_card(cards, monkeypatch):
    monkeypatch.setattr(device, "find_device", lambda _: torch.device("cpu"))
    monkeypatch.setattr(device, "free_gpu_bytes", lambda: 48 << 30)


def test_a_gpus_cache_is_sized_from_what_is_free_after_loading(cpu_as_card, tiny_llama2, monkeypatch, caplog):
    """nvidia-smi said that 48 GB were. A token takes 512 bytes."""
    settings = {"translate_model": "none", "generate_model": str(tiny_llama2), "generate_device": "cuda"}
    request = PrepareRequest.for_generator(replace(Settings.from_environment(), **settings), on_gpu=True)
    step = step_bytes(prepare.measure(request).batched_spec, 64, 2)
    monkeypatch.setattr(device, "free_gpu_bytes", lambda: step + 512 * 890)
    with App(**settings) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["engine"], state["precision"], state["context"]) == ("batched", "fp16", 800)
        assert "about 2 short requests run at once, not the 64" in caplog.text
        assert "caches up to 0.04 GB on the GPU" in " ".join(each.text for each in examine(app.runtime.settings))

    monkeypatch.setattr(device, "free_gpu_bytes", lambda: step)
    with App(**settings) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["engine"], "a step of 64 streams" in state["fallback"]) == ("pipeline", True)


def test_a_card_without_bf16_takes_fp32_unless_bf16_was_named(cpu_as_card, reciter, monkeypatch, caplog):
    monkeypatch.setattr(device, "has_bf16", lambda _: False)
    monkeypatch.setattr(prepare, "choose_engine", lambda *_: ("batched", "bf16"))
    monkeypatch.setattr("wordgate.generation.model.prepare_in_subprocess", prepare.prepare)
    settings = {"translate_model": "none", "generate_model": str(reciter), "generate_device": "cuda"}
    with App(**settings) as app:
        state = app.client.get("/health/ready").json["models"]["generate"]
        assert (state["engine"], state["precision"], "has no bf16" in caplog.text) == ("batched", "fp32", True)
        assert app.generate("Once upon", max_new_tokens=2)["generated_text"] == " a time"
    named = App(**settings, precision="bf16").runtime
    named.load()
    assert (named.close(), "needs an Ampere card" in named.models["generate"].failure) == (True, True)


def test_llama_2_13b_fits_48_gb_but_not_24():
    require_fit(REQUEST, LLAMA_13B, "fp16")
    with pytest.raises(ModelError, match=r"needs 26.0 GB in fp16, and the GPU has only 25.8 GB.*smaller model"):
        require_fit(replace(REQUEST, memory_bytes=24 << 30), LLAMA_13B, "fp16")


@pytest.mark.parametrize(("options", "settings"), [(["--workers=2"], {}), ([], {"workers": 2})])
def test_two_workers_on_a_gpu_are_refused(cards, options, settings):
    with gunicorn("x", *options, generate_model="x", generate_device="cuda", **settings) as server:
        assert server.process.wait(60) == 1
        assert all(part in server.log for part in ("2 workers", "WORDGATE_GENERATE_MODEL=none", "Nginx"))


@lacks_cuda
def test_a_gpu_has_one_owner_across_instances_workers_and_reloads(cards, t5_small, tiny_llama2):
    on_gpu = {"generate_model": tiny_llama2, "generate_device": "cuda"}
    with gunicorn(t5_small, **on_gpu) as owner:
        (old,) = owner.wait_for().workers()
        assert "cannot use the GPU" in send(owner.port, path="/health/ready?model=generate")[1]["error"]
        with gunicorn(t5_small, **on_gpu) as second:
            assert (second.process.wait(60), "already owns" in second.log) == (1, True)
        other_card = f"from wordgate.core.gpus import *; claim_for_instance(Gpu({cards[1]!r}, '', 0), 1)"
        subprocess.run([sys.executable, "-c", other_card], check=True)
        owner.process.send_signal(signal.SIGTTIN)
        eventually(lambda: "Keeping to one worker" in owner.log)
        assert owner.workers() == [old]

        with start_request(owner.port, long_document(1800)):
            eventually(lambda: scrape(owner.port)["wordgate_queued_tokens translate"])
            owner.process.send_signal(signal.SIGHUP)
            eventually(lambda: "Waiting for the previous worker" in owner.log)
            assert send(owner.port, HOUSE)[0] == 200
            assert owner.log.count("cannot use the GPU") == 1
        eventually(lambda: owner.log.count("cannot use the GPU") == 2)
        assert not old.is_running()
