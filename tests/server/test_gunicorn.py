"""A real Gunicorn, started as a user starts it."""

import json
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from loadtest.servers import ROOT
from tests.support.helpers import HOUSE, eventually, gunicorn, long_document, need, send, start_request
from wordgate.engine.mapped_weights import WEIGHTS_FILE

# The workers of a reload cannot import their app, as when the master is of an earlier release.
MISMATCHED_CONFIG = """
import runpy, sys

globals().update(runpy.run_path({ours!r}))

def post_fork(arbiter, worker):
    if worker.age > 1:
        sys.modules["wordgate.runtime"] = None
"""


@pytest.fixture(scope="module")
def server(t5_small):
    with gunicorn(t5_small, max_queue_translate_tokens=1100, cache_mb=0) as server:
        yield server.wait_for()


@pytest.fixture(scope="module")
def haus(server):
    """What this server makes of HOUSE on this processor."""
    return send(server.port, HOUSE)[1]["translated"]


def wait_until_computing(server):
    (worker,) = server.workers()
    before = worker.cpu_times().user
    eventually(lambda: worker.cpu_times().user > before + 0.1)


def test_the_logged_curl_works(server, haus):
    need(shutil.which("curl"), "curl")
    command = re.search(r"curl .*", server.log)[0]
    assert json.loads(subprocess.check_output(command, shell=True))["translated"] == haus
    assert re.search(rf"\[{server.workers()[0].pid}\] \[INFO\] POST /translate 200 .*src=en tgt=de", server.log)


def test_the_master_holds_no_model(server):
    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("this system does not list a process's libraries")
    mapped = [
        " ".join(part.path for part in p.memory_maps()) for p in (psutil.Process(server.process.pid), *server.workers())
    ]
    assert ("libtorch" in mapped[0], WEIGHTS_FILE in mapped[0], WEIGHTS_FILE in mapped[1]) == (False, False, True)


def test_documents_block_nobody_until_the_queue_is_full_and_are_dropped_when_their_callers_leave(server, haus):
    with start_request(server.port, long_document(1800)):
        wait_until_computing(server)
        assert send(server.port, HOUSE)[1]["translated"] == haus
        with start_request(server.port, long_document(1700)):
            eventually(lambda: send(server.port, {**HOUSE, "src_text": "12"})[0] == 503)
            _, answer, headers = send(server.port, HOUSE)
            assert (answer["code"], f"in {headers['Retry-After']} s" in answer["error"]) == ("overloaded", True)
            assert send(server.port, path="/health/ready")[0] == 200
            with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as kept:
                for method, path, status in [("POST", "/translate", 503)] * 3 + [("GET", "/health/ready", 200)]:
                    kept.request(method, path, json.dumps(HOUSE) if method == "POST" else None)
                    with kept.getresponse() as response:
                        assert (response.status, response.will_close, bool(response.read())) == (status, False, True)
    eventually(lambda: server.log.count("POST /translate 499") == 2)
    assert send(server.port, HOUSE)[0] == 200
    eventually(lambda: server.workers()[0].cpu_percent(0.5) < 20, timeout_s=20)


def test_chunked_bodies_are_read_and_limited(server, haus):
    assert send(server.port, iter([json.dumps(HOUSE).encode()]))[1]["translated"] == haus
    assert send(server.port, iter([b" " * (2**21 + 1)]))[0] == 413


def test_a_client_that_sends_all_of_an_oversized_body_first_still_hears_why(server):
    assert send(server.port, b" " * 20_000_000)[1]["code"] == "too_large"


@pytest.mark.parametrize("rest", [b"Content-Length: 99\r\n\r\n{}", b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"])
def test_a_broken_body_is_a_400(server, rest):
    with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
        connection.sendall(b"POST /translate HTTP/1.1\r\nHost: x\r\n" + rest)
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_a_request_past_its_deadline_is_dropped(server):
    status, answer, _ = send(server.port, long_document(1800), headers={"X-Request-Timeout": "1.5"})
    assert (status, answer["code"], "1.5 s" in answer["error"]) == (504, "deadline_exceeded", True)
    eventually(lambda: server.workers()[0].cpu_percent(0.5) < 20, timeout_s=20)
    assert send(server.port, HOUSE, headers={"X-Request-Timeout": "soon"})[0] == 400


def test_a_reload_refuses_nobody(t5_small):
    with gunicorn(t5_small) as server, ThreadPoolExecutor(2) as pool:
        (old,) = server.wait_for().workers()

        def keep_asking():
            statuses = set()
            eventually(lambda: statuses.add(send(server.port, HOUSE)[0]) or not old.is_running())
            return statuses

        callers = [pool.submit(keep_asking) for _ in range(2)]
        server.process.send_signal(signal.SIGHUP)
        assert [caller.result() for caller in callers] == [{200}, {200}]
        assert send(server.port, HOUSE)[0] == 200
        assert len(server.workers()) == 1


def test_a_failed_reload_leaves_the_old_worker_serving(tiny_m2m100, tmp_path):
    link = tmp_path / "model"
    link.symlink_to(tiny_m2m100)
    with gunicorn(link) as server:
        workers = server.wait_for().workers()
        link.unlink()
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "keeps serving" in server.log and server.workers() == workers)
        assert send(server.port, HOUSE)[0] == 200


def test_so_does_a_reload_whose_code_cannot_be_imported(tiny_m2m100, tmp_path):
    (config := tmp_path / "config.py").write_text(MISMATCHED_CONFIG.format(ours=str(ROOT / "gunicorn.conf.py")))
    with gunicorn(tiny_m2m100, "-c", str(config), workers=1) as server:
        server.wait_for().process.send_signal(signal.SIGHUP)
        eventually(lambda: "exited with code" in server.log)
        assert ("import of wordgate.runtime halted" in server.log, "keeps serving" in server.log) == (True, True)
        assert send(server.port, HOUSE)[0] == 200


def test_a_killed_worker_is_replaced(tiny_m2m100):
    with gunicorn(tiny_m2m100) as server:
        server.wait_for().workers()[0].kill()
        eventually(lambda: server.log.count("Ready in") == 2)
        assert send(server.port, HOUSE)[0] == 200


def test_term_finishes_accepted_work_and_does_not_wait_for_idle_connections(t5_small):
    with gunicorn(t5_small) as server:
        workers = server.wait_for().workers()
        with start_request(server.port, HOUSE) as idle, start_request(server.port, long_document(40)) as busy:
            idle.getresponse().read()
            wait_until_computing(server)
            server.process.terminate()
            assert "39" in json.load(busy.getresponse())["translated"]
            assert server.process.wait(60) == 0  # keep-alive would hold it for 75 s
        assert not any(worker.is_running() for worker in workers)
        assert "Traceback" not in server.log


def test_stopping_during_a_first_start_leaves_no_process_and_a_usable_cache(tiny_m2m100, tmp_path):
    with gunicorn(tiny_m2m100, cache_dir=tmp_path, kernels="portable") as server:
        eventually(lambda: "Reading the config" in server.log)
        assert send(server.port, path="/health/live")[0] == 200
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.kill()
        eventually(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
    with gunicorn(tiny_m2m100, "--workers=2", cache_dir=tmp_path, kernels="portable") as server:
        eventually(lambda: server.log.count("Ready in") == 2)
        assert server.log.count("Converting") <= 1


@pytest.mark.parametrize(
    ("model", "options", "settings", "message"),
    [
        ("/no/such/folder", [], {}, "is not a folder"),
        ("none", [], {}, "nothing to serve"),
        ("x", [], {"threads": "many"}, "WORDGATE_THREADS is 'many'"),
        ("x", ["-k", "sync"], {}, "only gevent workers"),
    ],
)
def test_a_start_that_cannot_work_ends_with_the_reason(model, options, settings, message):
    with gunicorn(model, *options, **settings) as server:
        assert server.process.wait(120) != 0
        assert message in server.log
        assert "Traceback" not in server.log
