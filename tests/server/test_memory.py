"""What a worker keeps out of its memory, and what it gives back."""

import platform
import time

import psutil
import pytest
import requests

from loadtest.servers import ROOT
from tests.support.helpers import HOUSE, gunicorn, send, user
from wordgate.server.idle_memory import IdleMemory

READERS = [f"wordgate.translation.formats.{name}" for name in ("docx", "epub", "markdown", "odf", "pdf", "xlsx")]
NEVER_NEEDED = {
    "torch",
    "sqlalchemy",
    "alembic",
    "lxml",
    "pypdfium2",
    "sacrebleu",
    "grpc",
    "wordgate.hosting",
    *READERS,
}
# transformers renders chat templates, and brings the last three with it.
ONLY_FOR_GENERATING = {"llguidance", "transformers", "huggingface_hub", "httpx2", "PIL"}
LISTING_CONFIG = """
import pathlib, runpy, sys

globals().update(runpy.run_path({ours!r}))

def pre_request(worker, request):
    pathlib.Path({listing!r}).write_text(" ".join(list(sys.modules)))
"""


def listing_server(folder, model, **settings):
    """Returns it, and a function that gives its worker's modules."""
    config, listing = folder / "config.py", folder / "modules"
    config.write_text(LISTING_CONFIG.format(ours=str(ROOT / "gunicorn.conf.py"), listing=str(listing)))
    server = gunicorn(model, "-c", str(config), workers=1, **settings)

    def modules():
        assert send(server.port, path="/health/ready")[0] == 200
        return set(listing.read_text().split())

    return server, modules


def test_a_worker_that_translates_imports_the_rest_only_once_it_is_used(tiny_m2m100, tmp_path):
    server, modules = listing_server(tmp_path, tiny_m2m100)
    with server:
        server.wait_for()
        assert send(server.port, HOUSE)[0] == requests.get(server.url).status_code == 200
        assert not modules() & (NEVER_NEEDED | ONLY_FOR_GENERATING)
        assert send(server.port, {**HOUSE, "format": "markdown"})[0] == 200
        assert send(server.port, path="/memories")[:2] == (200, {"memories": []})
        assert modules() & NEVER_NEEDED == {"sqlalchemy", "wordgate.translation.formats.markdown"}


def test_a_worker_that_generates_imports_only_what_that_takes(reciter, tmp_path):
    server, modules = listing_server(tmp_path, "none", generate_model=reciter)
    with server:
        server.wait_for()
        assert send(server.port, {"messages": user("Hello"), "max_new_tokens": 2}, "/generate")[0] == 200
        assert modules() & {*NEVER_NEEDED, "llguidance"} == {"llguidance"}


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has malloc_trim")
def test_freed_memory_goes_back_once_the_process_is_idle(monkeypatch):
    cpu_s, process = 0.0, psutil.Process()
    monkeypatch.setattr(time, "process_time", lambda: cpu_s)
    memory = IdleMemory()
    memory.return_if_due()
    blocks = [b"x" * (50_000 + number) for number in range(2000)]
    blocks = blocks[::20]  # these keep the heap from shrinking by itself
    freed_but_held = process.memory_info().rss
    cpu_s += 0.5
    memory.return_if_due()
    assert freed_but_held - process.memory_info().rss < 20e6
    memory.return_if_due()
    assert freed_but_held - process.memory_info().rss > 60e6
