"""Real Nginx in front of two real instances, as `make stack` starts them."""

import json
import re
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
import requests

from client import read_events
from deploy.stack import CONFIG, find_nginx, render_config
from loadtest.servers import Server, free_port
from tests.support.helpers import ENDLESS, HOUSE, SENTENCES, eventually, gunicorn, need, send, start_request
from wordgate.core.settings import Settings


@pytest.fixture(scope="module")
def nginx():
    return need(find_nginx(), "Nginx")


@contextmanager
def start_stack(model, generator="none"):
    port, instances = free_port(), [free_port(), free_port()]
    command = [sys.executable, "deploy/stack.py", "--port", str(port), "--instance-ports", *map(str, instances)]
    models = {"WORDGATE_TRANSLATE_MODEL": str(model), "WORDGATE_GENERATE_MODEL": str(generator)}
    with Server(command, port, models) as stack:
        eventually(
            lambda: stack.log.count("Ready in") == (2 if generator == "none" else 4) or stack.process.poll() is not None
        )
        yield stack.wait_for()


@pytest.fixture(scope="module")
def stack(nginx, t5_small, smollm):
    with start_stack(t5_small, smollm) as stack:
        yield stack


def masters(stack):
    return [process for process in stack.workers() if "serve" in process.cmdline()]


def test_the_shipped_config_is_valid_and_matches_the_defaults(nginx, tmp_path):
    assert render_config(8080, [8888, 8889], [8888, 8889], Settings()) == CONFIG.read_text()
    config = tmp_path / "nginx.conf"
    config.write_text(render_config(free_port(), [8888], [8888], Settings(max_body_bytes=1000)))
    assert subprocess.run([nginx, "-t", "-p", tmp_path, "-c", config], capture_output=True).returncode == 0


@contextmanager
def scripted_instance(status, received):
    """Gives its port. With the status "dies" it reads a request and hangs up, and with "down" it is not there."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            if status != "dies":
                self.wfile.write(f'HTTP/1.0 {status} X\r\n\r\n{{"code": "from the instance"}}'.encode())

    if status == "down":
        yield free_port()
        return
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def proxy_to(nginx, folder, ports):
    port, config = free_port(), folder / "nginx.conf"
    config.write_text(render_config(port, ports, ports, Settings()))
    with Server([nginx, "-p", folder, "-c", config, "-g", "daemon off;"], port, {}) as proxy:
        eventually(proxy.workers)
        yield proxy


@pytest.mark.parametrize(
    ("instances", "status", "code", "deliveries"),
    [
        (["dies", 200], 502, "bad_gateway", 1),
        (["down", "dies", 200], 502, "bad_gateway", 1),
        (["down", 200], 200, "from the instance", 1),
        ([503, 200], 200, "from the instance", 2),
        ([413, 200], 413, "from the instance", 1),
        (["down", "down"], 502, "bad_gateway", 0),
    ],
)
def test_a_file_goes_to_another_instance_only_if_it_harmed_none(nginx, tmp_path, instances, status, code, deliveries):
    received, file = [], b"x" * 3_000_000
    with ExitStack() as running:
        ports = [running.enter_context(scripted_instance(each, received)) for each in instances]
        port = running.enter_context(proxy_to(nginx, tmp_path, ports)).port
        answer = send(port, file, "/translate/file")
        assert (answer[0], answer[1]["code"], received == [file] * deliveries) == (status, code, True)
        assert ("may have died" in answer[1].get("error", "")) == ("dies" in instances)
        assert send(port, b"x" * (20 * 2**20 + 1), "/translate/file")[1]["code"] == "too_large"


def test_a_refusal_in_a_flood_is_the_same_503_and_no_other_instance_is_asked(nginx, t5_small, tmp_path):
    slow, limits = {**HOUSE, "num_beams": 5}, {"max_queue_translate_tokens": 6000, "max_wait_s": 3600}
    with ExitStack() as running:
        instance = running.enter_context(gunicorn(t5_small, **limits)).wait_for()
        proxy = running.enter_context(proxy_to(nginx, tmp_path, [instance.port] * 2))
        bodies = [{**slow, "src_text": f"The house is number {number}."} for number in range(600)]
        connections = [running.enter_context(start_request(proxy.port, body)) for body in bodies]
        refusals = [each for connection in connections if (each := connection.getresponse()).status != 200]
        tries = Counter(re.findall(r"POST /translate 503 .*request_id=(\w+)", instance.log))
        assert {tries[each.headers["X-Request-ID"]] for each in refusals} == {1}
        for each in refusals:
            reason = f"The queue for /translate is full. Try again in {each.headers['Retry-After']} s."
            assert (each.status, json.load(each)) == (503, {"error": reason, "code": "overloaded"})
            assert each.headers["Content-Type"] == "application/json; charset=utf-8"
            assert not [name for name in each.headers if name.startswith(("X-Wordgate", "X-Accel"))]


def test_what_is_stored_may_be_large_and_every_instance_has_it(stack):
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>Ja</seg></tuv></tu>'
    units = "".join(unit.format(source) + " " * 2**20 for source in ["Yes", *range(24)])
    tmx = f'<tmx version="1.4"><header srclang="en"/><body>{units}</body></tmx>'
    assert requests.post(f"{stack.url}/memories/m/tmx", tmx).json().get("entries") == 25
    form, file = {"src_lang": "en", "tgt_lang": "de", "memory": "m"}, "Yes" + "\n" * 3 + " " * 3_000_000
    job = stack.url + requests.post(f"{stack.url}/jobs", form, files={"file": ("a.txt", file)}).headers["Location"]
    eventually(lambda: requests.get(job).json()["state"] in ("done", "failed"))
    assert {requests.get(f"{job}/result").text == file.replace("Yes", "Ja") for _ in range(4)} == {True}
    assert job.rpartition("/")[2] not in stack.log


def test_both_instances_serve_over_kept_connections(stack):
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda text: send(stack.port, {**HOUSE, "src_text": text})[0], SENTENCES[:12])
        assert set(statuses) == {200}
    assert len(set(re.findall(r"\[(\d+)\] \[INFO\] POST /translate 200", stack.log))) == 2
    for master in masters(stack):
        assert psutil.CONN_ESTABLISHED in [connection.status for connection in master.children()[0].net_connections()]


def test_errors_have_our_shape_whoever_gives_them(stack):
    assert send(stack.port, "{")[1]["code"] == "bad_json"
    status, answer, _ = send(stack.port, " " * (2**21 + 1))
    assert (status, answer["code"]) == (413, "too_large")
    assert "client_max_body_size" in answer["error"]
    assert send(stack.port, HOUSE, headers={"X-Long": "a" * 20_000})[1]["code"] == "bad_request"


@pytest.mark.parametrize("path", ["/v1/translate", "/v3/languages", "/v2/translate?a=/predict"])
def test_deepls_routes_under_any_version_have_its_shape(stack, path):
    status, answer, _ = send(stack.port, " " * (2**21 + 1), path)
    assert (status, "client_max_body_size" in answer["message"], "type" in answer) == (413, True, False)


@pytest.mark.parametrize("path", ["/invocations", "/models/m/invoke", "/v1/models/m:predict", "/m/1.0/predict"])
def test_torchserves_other_routes_have_a_hosted_models_limit(stack, path):
    with closing(HTTPConnection("127.0.0.1", stack.port, timeout=120)) as connection:
        connection.request("POST", path, headers={"Content-Length": str(2**27 + 1)})
        assert json.load(connection.getresponse())["type"] == "ProxyException"
    assert send(stack.port, " " * (2**21 + 1), path)[0] in (404, 405)  # from an instance, which hosts nothing


def test_a_text_in_the_url_gets_through_up_to_its_limit(stack):
    path = "/v2/translate?source_lang=EN&target_lang=DE&text="
    assert send(stack.port, path=path + "1" * 100_000)[1]["translations"][0]["text"] == "1" * 100_000
    for port in (stack.port, int(masters(stack)[0].cmdline()[-1].split(":")[1])):
        status, answer, _ = send(port, path=path + "1" * (2**20 + 100))
        assert (status, answer["code"]) == (414, "too_large")


def test_a_request_id_runs_from_nginx_to_the_log(stack):
    sent = [{}, {"X-Request-ID": "mine-1"}, {"X-Request-ID": "not safe"}]
    made, kept, replaced = (send(stack.port, HOUSE, headers=headers)[2]["X-Request-ID"] for headers in sent)
    assert (len(made), kept, len(replaced)) == (32, "mine-1", 32)
    assert all(f"request_id={each}" in stack.log for each in (made, kept, replaced))
    assert len(send(stack.port, " " * (2**21 + 1))[2]["X-Request-ID"]) == 32


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a second loopback address by default")
def test_an_instance_hears_the_callers_address_and_not_its_claim(stack):
    with closing(HTTPConnection("127.0.0.1", stack.port, source_address=("127.0.0.9", 0))) as connection:
        connection.request("GET", "/languages", headers={"X-Forwarded-For": "192.0.2.1"})
        connection.getresponse().read()
    assert "GET /languages 200 client=127.0.0.9 " in stack.log


def test_under_v1_errors_have_openais_shape(stack):
    status, answer, _ = send(stack.port, " " * (2**21 + 1), "/v1/chat/completions")
    assert (status, answer["error"]["code"]) == (413, "too_large")
    assert "client_max_body_size" in answer["error"]["message"]


def test_a_stream_is_passed_on_as_it_comes_and_ends_when_its_caller_leaves(stack):
    with start_request(stack.port, {**ENDLESS, "stream": True}, "/generate") as connection:
        assert next(read_events(connection.getresponse()))[0] == "delta"
    line = eventually(lambda: re.search(r"POST /generate 200 .*code=caller_left.* tokens_out=(\d+)", stack.log))
    assert int(line[1]) < 60  # a buffer of 4 kB would hold a hundred events


def test_callers_never_see_a_dead_or_loading_instance(stack):
    capital = {"prompt": "The capital of France is", "max_new_tokens": 1}

    def ask():
        return send(stack.port, HOUSE)[1].get("translated"), send(stack.port, capital, "/generate")[1].get(
            "generated_text"
        )

    answers = {ask()}
    masters(stack)[0].children()[0].kill()
    eventually(lambda: answers.add(ask()) or stack.log.count("Ready in") == 6)
    assert [None in each for each in answers] == [False]
    assert "code=loading" in stack.log


def test_failover_then_a_502_then_the_stack_gives_up(nginx, tiny_m2m100):
    with start_stack(tiny_m2m100) as stack:
        family = psutil.Process(stack.process.pid).children(recursive=True)
        first, second = masters(stack)
        for process in (first, *first.children()):
            process.kill()
        assert {send(stack.port, HOUSE)[0] for _ in range(6)} == {200}

        psutil.Process(stack.process.pid).suspend()  # or it would stop Nginx once no instance is left
        second.terminate()
        eventually(lambda: second.status() == psutil.STATUS_ZOMBIE)
        status, answer, headers = send(stack.port, HOUSE)
        assert (status, answer["code"], headers["Retry-After"]) == (502, "bad_gateway", "2")
        psutil.Process(stack.process.pid).resume()
        assert stack.process.wait(60) == 1
        assert not any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in family)


def test_term_stops_everything(nginx, tiny_m2m100):
    with start_stack(tiny_m2m100) as stack:
        family = psutil.Process(stack.process.pid).children(recursive=True)
        stack.process.terminate()
        assert stack.process.wait(60) == 0
        assert (len(family), [process for process in family if process.is_running()]) == (6, [])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process that its parent has died")
def test_nothing_outlives_a_killed_stack(stack):
    family = psutil.Process(stack.process.pid).children(recursive=True)
    stack.process.kill()
    eventually(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family), timeout_s=30)
