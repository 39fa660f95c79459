import re
import subprocess
import sys

import pytest
import torch

from tests.engine.test_reference import break_attention
from wordgate.commands.check_gpu import check
from wordgate.core import hardware
from wordgate.core.errors import BadInputError, ModelError
from wordgate.engine.causal.errors import EngineError
from wordgate.models import seeded_llama

# Importing a name that is None here fails, as if it were not installed.
WITHOUT_WEB_STACK = """
import runpy, socket, sys
sys.modules.update(dict.fromkeys(["flask", "werkzeug", "gevent", "greenlet", "gunicorn"]))
socket.socket.connect = socket.getaddrinfo = lambda *_: sys.exit("it used the network")
runpy.run_module("wordgate", run_name="__main__")
"""


def test_it_prints_a_row_for_the_status_table_with_no_web_stack_and_no_network():
    options = ["check-gpu", "--device", "cpu", "--size", "tiny", "--tokens", "6"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_WEB_STACK, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    _, _, name, state, _ = done.stdout.splitlines()[-1].split("|")
    assert "not a GPU" in name
    assert re.search(r"of 54 greedy.* \d+ at 1 .* \d+ at 16 .* \d+ at 64 .*the pipeline \d+\. Peak memory \d", state)


def test_a_wrong_kernel_gives_no_row(monkeypatch):
    break_attention(monkeypatch, torch.neg)
    with pytest.raises(EngineError, match="differ from transformers'"):
        list(check("tiny", "cpu", "fp16", 6))


def test_what_cannot_be_run_is_refused_before_any_weights_are_made(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "usable_memory_bytes", lambda: 8 * 10**9)
    monkeypatch.delattr(seeded_llama.SeededLlama, "weights")
    with pytest.raises(ModelError, match="finds no CUDA GPU, so nothing was checked"):
        list(check("7b", "cuda", "fp16", 128))
    with pytest.raises(ModelError, match=r"needs 1\d\.\d GB, and 8.0 GB is free"):
        list(check("7b", "cpu", "fp16", 128))
    with pytest.raises(BadInputError, match="--tokens must be from 1 to 2048"):
        list(check("tiny", "cpu", "fp16", 0))


def test_the_full_size_is_llama_2s():
    assert seeded_llama.describe("7b").spec.parameters == 6_738_415_616
