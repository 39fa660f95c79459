"""Large tensors through a server: each caller gets its own, and no shared memory stays held, even after a kill."""

import gzip
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
import pytest
import tritonclient.grpc as over_grpc
import tritonclient.http as over_http

from tests.support.helpers import eventually
from tests.support.hosted import ECHO, FLOATS, ensemble, fetch, infer, statistics, step, tensor, write_model
from wordgate.hosting.runner.shared_memory import SEGMENT_NAME

pytestmark = pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux, for memfd and /proc")

COUNT = 100_000
RAW = {"Inference_Header_Content_Length": "0"}
# A request's first number is an order.
KEEP, GIVE_BACK, WAIT, PID, MANY = -1, -2, -3, -4, -5
OBEDIENT = """
def initialize(self, args):
    self.folder = pathlib.Path(args["model_repository"])

def execute(self, requests):
    (given,) = requests[0].inputs()
    order = given._array[0]  # as_numpy() would take a copy
    if order == -1:
        self.kept = given
        return [answer(np.zeros(1, np.float32))]
    if order == -2:
        return [answer(vars(self).pop("kept").as_numpy())]
    if order == -3:
        (self.folder / "waiting").touch()
        while (self.folder / "waiting").exists():
            time.sleep(0.01)
        np.save(self.folder / "seen.npy", given.as_numpy())
    if order == -4:
        return [answer(np.array([os.getpid()], np.float32))]
    if order == -5:
        return [answer(np.arange(100_000, dtype=np.float32))]
    given.as_numpy()[:] += 1
    return [answer(given.as_numpy())]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    write_model(folder, "obedient", FLOATS, OBEDIENT)
    limit = 'parameters { key: "WORDGATE_STUCK_AFTER_S" value { string_value: "0.5" } }'
    write_model(folder, "impatient", FLOATS + limit, OBEDIENT)
    write_model(folder, "cached", FLOATS + "response_cache { enable: true }", ECHO)
    # The second step reads the input after the first has written to it.
    steps = (
        step("obedient", {"INPUT_0": "INPUT_0"}, {"OUTPUT_0": "unused"}),
        step("obedient", {"INPUT_0": "INPUT_0"}, {"OUTPUT_0": "halfway"}),
        step("obedient", {"INPUT_0": "halfway"}, {"OUTPUT_0": "OUTPUT_0"}),
    )
    write_model(folder, "chain", ensemble(FLOATS, *steps))
    return folder


@pytest.fixture
def server(running):
    """Each test must end with no lease held by any process."""
    yield running.wait_for(timeout_s=120)
    with suppress(AssertionError):
        eventually(lambda: not any(map(leases, family(running))), 5)
    assert not [process.cmdline() for process in family(running) if leases(process)]


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def leases(process):
    """Its read-only descriptors of shared memory. Those that own a segment can write."""
    count = 0
    with suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                count += SEGMENT_NAME in os.readlink(link) and not link.lstat().st_mode & 0o200
    return count


def numbers(first):
    return np.arange(COUNT, dtype=np.float32) + first


def post(server, model, array):
    status, body, headers = fetch(server, "POST", f"/v2/models/{model}/infer", array.tobytes(), **RAW)
    assert status == 200, body
    return np.frombuffer(body[int(headers["Inference-Header-Content-Length"]) :], np.float32)


def start(server, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.port), 60)
    headers = f"Host: a\r\nInference-Header-Content-Length: 0\r\nContent-Length: {length or len(body)}"
    connection.sendall(f"POST /v2/models/obedient/infer HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
    return connection


@pytest.mark.parametrize("module", [over_http, over_grpc], ids=["http", "grpc"])
def test_many_callers_get_their_own_and_descriptors_do_not_pile_up(server, module):
    def call(user):
        address = server.grpc_address if module is over_grpc else f"127.0.0.1:{server.port}"
        with module.InferenceServerClient(address) as client:
            for first in range(user * 100, user * 100 + 30):
                given = numbers(first)[: COUNT - first]
                found = client.infer("chain", [tensor(module, "INPUT_0", given)]).as_numpy("OUTPUT_0")
                np.testing.assert_array_equal(found, given + 2)

    before = sum(process.num_fds() for process in family(server))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(call, range(3)))
    assert sum(process.num_fds() for process in family(server)) - before < 3 * 30  # fewer than one a request


def test_bodies_of_every_kind_on_one_connection(server):
    given, path = numbers(0), "/v2/models/obedient/infer"
    raw, expected = {"Inference-Header-Content-Length": "0"}, (given + 1).tobytes()
    as_json = {"inputs": [{"name": "INPUT_0", "datatype": "FP32", "shape": [COUNT], "data": given.tolist()}]}
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:

        def ask(body, headers, path=path):
            connection.request("POST", path, body, headers)
            return connection.getresponse().read()

        assert ask(given.tobytes(), raw).endswith(expected)
        assert ask(iter([given.tobytes()]), raw).endswith(expected)  # chunked
        assert ask(gzip.compress(given.tobytes(), 0), raw | {"Content-Encoding": "gzip"}).endswith(expected)
        assert gzip.decompress(ask(given.tobytes(), raw | {"Accept-Encoding": "gzip"})).endswith(expected)
        assert json.loads(ask(json.dumps(as_json), {}))["outputs"][0]["data"] == (given + 1).tolist()
        generated = ask(json.dumps({"INPUT_0": given.tolist()}), {}, "/v2/models/obedient/generate")
        assert json.loads(generated)["OUTPUT_0"] == (given + 1).tolist()
        assert ask(np.float32(MANY).tobytes(), raw).endswith(given.tobytes())
        assert b"must be a number" in ask(given.tobytes(), {"Inference-Header-Content-Length": "-1"})
        assert b"byte size mismatch" in ask(given.tobytes() + b"x", raw)


def test_a_body_that_breaks_off_is_not_completed_from_an_earlier_one(server):
    post(server, "obedient", numbers(0))
    with start(server, numbers(7)[:-1].tobytes(), 4 * COUNT) as connection, connection.makefile("rb") as reader:
        connection.shutdown(socket.SHUT_WR)
        answer = reader.read()
    assert (answer[:12], answer.count(b"HTTP/1.1"), b"shorter than its" in answer) == (b"HTTP/1.1 400", 1, True)


def test_what_a_model_or_the_cache_keeps_does_not_change(server):
    post(server, "obedient", numbers(KEEP))
    assert sum(map(leases, family(server))) > 0
    for first in (1, 2, 3, 1, 2, 3):
        np.testing.assert_array_equal(post(server, "cached", numbers(first)), numbers(first))
    assert statistics(server, "cached")["inference_stats"]["cache_hit"]["count"] == 3
    np.testing.assert_array_equal(post(server, "obedient", numbers(GIVE_BACK)), numbers(KEEP))


def test_a_model_still_has_the_input_of_a_caller_who_has_left(server, folder):
    runner = psutil.Process(int(infer(server, "obedient", [PID])[1][0]))
    waiting, left = folder / "obedient/waiting", server.log.count("caller_left")
    with start(server, numbers(WAIT).tobytes()):
        eventually(waiting.exists)
    eventually(lambda: server.log.count("caller_left") > left)
    eventually(lambda: not any(leases(each) for each in family(server) if each not in (runner, runner.parent())), 20)
    post(server, "cached", numbers(1))
    waiting.unlink()
    post(server, "obedient", numbers(0))
    np.testing.assert_array_equal(np.load(folder / "obedient/seen.npy"), numbers(WAIT))


def test_nothing_stays_held_after_a_batch_times_out(server):
    assert fetch(server, "POST", "/v2/models/impatient/infer", numbers(WAIT).tobytes(), **RAW)[0] == 504


@pytest.mark.parametrize("victim", ["runner", "worker", "host"])
def test_nothing_stays_held_after_a_kill(server, folder, victim):
    runner = psutil.Process(int(infer(server, "obedient", [PID])[1][0]))
    (worker,) = (each for each in psutil.Process(server.process.pid).children() if each != runner.parent())
    processes, waiting = {"runner": runner, "host": runner.parent(), "worker": worker}, folder / "obedient/waiting"
    with start(server, numbers(WAIT).tobytes()) as connection:
        eventually(waiting.exists)
        assert all(map(leases, processes.values()))
        processes[victim].kill()
        assert connection.recv(12) == (b"" if victim == "worker" else b"HTTP/1.1 503")
    waiting.unlink()
    eventually(lambda: infer(server, "obedient", [0])[0] == 200)
    np.testing.assert_array_equal(post(server, "obedient", numbers(5)), numbers(6))
