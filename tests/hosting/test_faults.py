"""Hosted models that hang, a host that runs out of descriptors, and errors on their way to the caller."""

import asyncio
import pickle
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

from tests.support.helpers import eventually, send
from tests.support.hosted import ECHO, FLOATS, ensemble, fetch, host, infer, states, step, write_model
from wordgate.core.errors import BadInputError, UnavailableError
from wordgate.hosting.failures import to_error, to_failure
from wordgate.hosting.runner.messages import Request
from wordgate.hosting.serving.channel import ignore
from wordgate.hosting.triton.ensembles import Step, _Run

HANG, STREAM = -1, 30
SLEEPY = """
def initialize(self, args):
    self.folder = pathlib.Path(args["model_repository"])
    while (self.folder / "hold-load").exists():
        time.sleep(0.01)

def execute(self, requests):
    if read(requests[0])[0] == -1:
        (self.folder / "hanging").touch()
        time.sleep(1e6)
    return [answer(np.array([os.getpid()], np.float32))]
"""
STREAMER = """
def execute(self, requests):
    arguments = requests[0].get_response_sender(), int(read(requests[0])[0])
    if json.loads(requests[0].parameters()).get("aside"):
        threading.Thread(target=self.stream, args=arguments).start()
    else:
        self.stream(*arguments)

def stream(self, sender, count):
    time.sleep(1e6 if count == -1 else 0)
    for _ in range(count):
        time.sleep(0.1)
        sender.send(answer(np.array([os.getpid()], np.float32)))
    sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""
CALLER = """
def execute(self, requests):
    model = json.loads(requests[0].parameters())["call"]
    asked = pb.InferenceRequest(model_name=model, inputs=requests[0].inputs(), parameters=requests[0].parameters())
    return [asked.exec()]
"""


def limit(seconds, name="STUCK_AFTER_S"):
    return f'parameters {{ key: "WORDGATE_{name}" value {{ string_value: "{seconds}" }} }}'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    write_model(folder, "sleepy", FLOATS + limit(2), SLEEPY)
    write_model(folder, "streamer", FLOATS + limit(1.5) + "model_transaction_policy { decoupled: true }", STREAMER)
    write_model(folder, "caller", FLOATS + limit(1), CALLER)
    write_model(folder, "loop", ensemble(FLOATS, step("caller", {"INPUT_0": "INPUT_0"}, {"OUTPUT_0": "OUTPUT_0"})))
    (write_model(folder, "never", FLOATS + limit(1, "LOAD_TIMEOUT_S"), SLEEPY) / "hold-load").touch()
    return folder


@pytest.fixture
def server(running):
    return running.wait_for(timeout_s=120)


def test_a_hung_model_fails_its_caller_is_not_ready_and_restarts(server, folder):
    before, hold = infer(server, "sleepy", [0]), folder / "sleepy/hold-load"
    hold.touch()
    with ThreadPoolExecutor(2) as pool:
        try:
            hung = pool.submit(infer, server, "sleepy", [HANG])
            eventually((folder / "sleepy/hanging").exists)
            queued = pool.submit(infer, server, "sleepy", [0])
            status, error = hung.result()
            assert (status, "no response for 2 s" in error, "WORDGATE_STUCK_AFTER_S" in error) == (504, True, True)
            assert [fetch(server, "GET", path)[0] for path in ("/health/ready", "/v2/models/sleepy/ready")] == [
                503,
                400,
            ]
            assert states(server)["sleepy"]["error"] == "it hung, and it is restarting"
        finally:
            hold.unlink()
        after = queued.result()
    assert (before[0], after[0], before != after) == (200, 200, True)


def test_a_queue_does_not_wait_for_a_model_that_always_hangs(server):
    assert infer(server, "sleepy", [0])[0] == 200
    with ThreadPoolExecutor(6) as pool:
        statuses = sorted(pool.map(lambda _: infer(server, "sleepy", [HANG])[0], range(6)))
    assert statuses == [503] * 4 + [504] * 2


@pytest.mark.parametrize("aside", [False, True], ids=["in execute", "in a thread"])
def test_a_decoupled_model_may_stream_past_its_limit_but_not_fall_silent(server, aside):
    def stream(count):
        return fetch(server, "POST", "/v2/models/streamer/generate_stream", {"INPUT_0": count, "aside": aside})[:2]

    status, events = stream(STREAM)
    assert (status, events.count(b"OUTPUT_0"), b"error" in events) == (200, STREAM, False)
    assert stream(HANG)[0] == 504


def test_a_stream_whose_caller_has_left_is_no_hang(server):
    def pid():
        return send(server.port, {"INPUT_0": 1}, "/v2/models/streamer/generate")[1].get("OUTPUT_0")

    before = pid()
    assert send(server.port, {"INPUT_0": STREAM}, "/v2/models/streamer/generate")[0] == 400  # at the second response
    assert pid() == before


def test_callers_who_give_up_early_do_not_hide_a_hang(server):
    before = server.log.count("Replacing streamer")

    def is_replaced():
        fetch(server, "POST", "/v2/models/streamer/generate", {"INPUT_0": HANG, "aside": True}, X_Request_Timeout="0.5")
        return server.log.count("Replacing streamer") > before

    eventually(is_replaced, 60)


def test_a_model_that_waits_for_a_hung_one_gets_its_error_and_is_spared(server):
    before = server.log.count("Replacing caller")
    status, error = infer(server, "caller", [HANG], parameters={"call": "sleepy"})
    assert (status, "'sleepy' gave no response" in error) == (500, True)
    assert server.log.count("Replacing caller") == before


@pytest.mark.parametrize("model", ["caller", "loop"])
def test_a_model_that_waits_for_itself_is_restarted(server, model):
    status, error = infer(server, "caller", [0], parameters={"call": model})
    assert (status, "come back to it" in error) == (504, True)


def test_a_model_that_hangs_as_it_loads_fails_alone(server):
    assert (
        "did not load within 1 s. If it needs longer, set WORDGATE_LOAD_TIMEOUT_S" in states(server)["never"]["error"]
    )


def test_the_setting_is_the_default_limit_and_a_hung_finalize_does_not_hold_up_an_unload(tmp_path):
    write_model(tmp_path, "sleepy", FLOATS, SLEEPY)
    write_model(tmp_path, "clingy", FLOATS, ECHO + "def finalize(self): time.sleep(1e6)")
    with host(tmp_path, stuck_after_s=4, model_control="true") as server, ThreadPoolExecutor(1) as pool:
        unloading = pool.submit(fetch, server.wait_for(), "POST", "/v2/repository/models/clingy/unload")
        status, error = infer(server, "sleepy", [HANG])
        assert (status, "no response for 4 s" in error, unloading.result()[0]) == (504, True, 200)
        assert "clingy_0_0 did not finalize" in server.log


@contextmanager
def without_descriptors(process):
    usual = process.rlimit(resource.RLIMIT_NOFILE)
    process.rlimit(resource.RLIMIT_NOFILE, (3, usual[1]))
    try:
        yield
    finally:
        process.rlimit(resource.RLIMIT_NOFILE, usual)


needs_prlimit = pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit a process")


@needs_prlimit
def test_a_restart_and_the_states_are_tried_again_after_an_os_error(server):
    runner = psutil.Process(int(infer(server, "sleepy", [0])[1][0]))
    with without_descriptors(runner.parent()):
        runner.kill()
        eventually(lambda: server.log.count("failed to restart: [Errno 24]") > 1, 60)
        eventually(lambda: "Publishing the models' states failed" in server.log, 60)
    eventually(lambda: infer(server, "sleepy", [0])[0] == 200)
    eventually(lambda: "Publishing the models' states works again" in server.log, 60)
    assert states(server)["sleepy"]["state"] == "ready"


@needs_prlimit
def test_the_hosts_own_restart_is_tried_again_after_an_os_error(server):
    repository_host = psutil.Process(int(infer(server, "sleepy", [0])[1][0])).parent()
    with without_descriptors(repository_host.parent()):
        repository_host.kill()
        eventually(lambda: "process cannot be started" in server.log, 60)
    eventually(lambda: infer(server, "sleepy", [0])[0] == 200)


@pytest.mark.parametrize(
    "error",
    [BadInputError("No such language.", "invalid_field", "tgt_lang"), UnavailableError("Full.", retry_after_s=17)],
)
def test_an_error_stays_whole_between_processes_and_through_an_ensemble(error):
    async def fail(*_):
        raise to_error(pickle.loads(pickle.dumps(to_failure(error))))

    failing = Step("translate", "", {}, {})
    run = _Run(Request({}, []), {failing: SimpleNamespace(signature=SimpleNamespace(inputs={}), infer=fail)}, ignore)
    with pytest.raises(type(error), match=f"step 'translate', {error}") as raised:
        asyncio.run(run._call(failing, {}, ignore))
    assert vars(error).items() <= vars(raised.value).items()
