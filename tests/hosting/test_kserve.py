"""KServe v2 through real clients, on the models for which a real Triton's answers were recorded."""

import asyncio
import gzip
import json
import queue
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tritonclient.grpc as over_grpc
import tritonclient.grpc.aio
import tritonclient.http as over_http
import tritonclient.http.aio
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException

from tests.hosting.kserve_models import write_repository
from tests.support.helpers import eventually, scrape, send, start_request
from tests.support.hosted import fetch, floats, grpc_client, host, infer, statistics, tensor
from wordgate.hosting.runner.arrays import DTYPES, config_type


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    write_repository(folder)
    with host(folder, max_tensor_bytes=1 << 20) as running:
        yield running.wait_for()


@pytest.fixture
def recorded(shared):
    return lambda name: (shared / "data/recorded/triton" / name).read_text()


@pytest.fixture(params=[over_http, over_grpc], ids=["http", "grpc"])
def client(request, server):
    address = server.grpc_address if request.param is over_grpc else f"127.0.0.1:{server.port}"
    with request.param.InferenceServerClient(address) as made:
        made.module = request.param
        yield made


@pytest.mark.parametrize("name", ["scale.config", "shout.config", "twice.config", "scale.metadata", "shout.metadata"])
def test_descriptions_equal_tritons(server, recorded, name):
    model, what = name.split(".")
    ours = send(server.port, path=f"/v2/models/{model}{'/config' if what == 'config' else ''}")[1]
    ours.get("ensemble_scheduling", {}).pop("max_inflight_requests", None)  # newer than the recording
    assert ours == json.loads(recorded(f"{name}.json"))


def test_errors_equal_tritons(server, recorded):
    with grpc.insecure_channel(server.grpc_address) as channel:
        for name, case in json.loads(recorded("errors.json")).items():
            if "request" not in case:
                continue
            path = f"/v2/models/{case['model']}{case['version'] and '/versions/' + case['version']}/infer"
            status, answer, _ = send(server.port, case["request"], path)
            if name == "too little data for the shape":  # Triton blames itself for this one
                assert (status, "Shape does not match true shape" in answer["error"]) == (400, True)
            else:
                assert status == case["http"][0], name
                assert json.loads(case["http"][1])["error"].startswith(answer.pop("error")), name
                assert not answer
            message = service_pb2.ModelInferRequest(model_name=case["model"], model_version=case["version"])
            for each in case["request"]["inputs"]:
                contents = {"fp32_contents" if each["datatype"] == "FP32" else "int_contents": each.pop("data")}
                message.inputs.add(**each, contents=contents)
            with pytest.raises(grpc.RpcError) as raised:
                service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer(message)
            assert raised.value.code().name == case["grpc"][0], name
            assert case["grpc"][1].startswith(raised.value.details()), name
    for line in recorded("unknown_model_gets.txt").splitlines():
        _, path, rest = line.split(" ", 2)
        assert send(server.port, path=path)[:2] == (int(rest[-3:]), json.loads(rest[:-4]))


def test_the_index_statistics_and_metrics_have_tritons_shape(server, recorded):
    def keys(value):
        return {name: keys(each) for name, each in value.items()} if isinstance(value, dict) else type(value)

    index = send(server.port, b"", "/v2/repository/index")[1]
    assert all(row in index for row in json.loads(recorded("index.json")))
    assert infer(server, "scale", [[5]]) == (200, [15])
    ours, theirs = statistics(server, "scale"), json.loads(recorded("scale.stats.json"))["model_stats"][0]
    assert (keys(ours), keys(ours["batch_stats"][0])) == (keys(theirs), keys(theirs["batch_stats"][0]))
    text = fetch(server, "GET", "/metrics")[1].decode()
    for line in recorded("metrics.txt").splitlines():
        if line.startswith("# TYPE nv_inference") or ("per_model" in line and line.startswith("# TYPE")):
            assert f"{line}\n" in text
    assert f'nv_inference_count{{model="scale",version="2"}} {ours["inference_count"]}\n' in text
    assert (
        fetch(server, "POST", "/v2/models/countdown/generate_stream", {"START": 2})[1].decode()
        == (recorded("generate_stream.txt").split("\n\n", 1)[1])
    )


def test_every_datatype_comes_back_exactly(client):
    arrays = {}
    for datatype, dtype in DTYPES.items():
        limits = np.finfo if datatype.startswith("FP") else np.iinfo
        special = {"BOOL": [True, False], "BYTES": [b"", b"ends in NUL\0\0", "한글".encode(), b"\xff"]}
        arrays[config_type(datatype)] = np.array(special.get(datatype) or [limits(dtype).min, limits(dtype).max], dtype)
    result = client.infer("mirror", [tensor(client.module, name, array) for name, array in arrays.items()])
    for name, array in arrays.items():
        assert (result.as_numpy(name.lower()).tolist(), result.as_numpy(name.lower()).dtype) == (
            array.tolist(),
            array.dtype,
        )


@pytest.mark.parametrize(
    ("datatype", "data"),
    [
        ("UINT64", [0, 2**64 - 1]),
        ("INT64", [-(2**63)]),
        ("BYTES", ["a\0", "한글"]),
        ("FP64", [float("inf"), 0.1]),
        ("FP32", []),
    ],
)
def test_json_values_come_back_exactly(server, datatype, data):
    inputs = [{"name": config_type(datatype), "datatype": datatype, "shape": [len(data)], "data": data}]
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        body = json.dumps({"name": "ignored", "id": "7", "inputs": inputs}, ensure_ascii=False).encode(encoding)
        answer = send(server.port, body, "/v2/models/mirror/infer")[1]
        assert (answer["id"], answer["outputs"][0]["data"]) == ("7", data)


@pytest.mark.parametrize(
    "change",
    [
        {"data": [1.5]},
        {"data": [300]},
        {"data": [True]},
        {"data": ["1"]},
        {"data": [[1], 2], "shape": [2]},
        {"shape": [-1]},
        {"shape": "1"},
        {"datatype": "NONE"},
        {"datatype": ["INT8"]},
        {"name": None},
        {"parameters": {"binary_data_size": 1}},
        {"parameters": [1]},
    ],
)
def test_a_bad_tensor_is_refused_and_not_coerced(server, change):
    given = {"name": "TYPE_INT8", "datatype": "INT8", "shape": [1], "data": [1]}
    assert send(server.port, {"inputs": [given]}, "/v2/models/mirror/infer")[0] == 200
    assert send(server.port, {"inputs": [given | change]}, "/v2/models/mirror/infer")[0] == 400


def test_clients_describe_infer_and_classify(client):
    assert (client.is_server_live(), client.is_server_ready(), client.is_model_ready("scale", "2")) == (True,) * 3
    assert not client.is_model_ready("scale", "3")
    options = {"as_json": True} if client.module is over_grpc else {}
    assert client.get_server_metadata(**options)["name"] == "wordgate"
    assert client.get_model_metadata("scale", **options)["versions"] == ["1", "2"]
    assert "INPUT_0" in json.dumps(client.get_model_config("twice", **options))
    assert "countdown" in json.dumps(client.get_model_repository_index(**options))
    assert len(client.get_inference_statistics("scale", **options)["model_stats"]) == 2
    x = [tensor(client.module, "INPUT_0", np.array([[1, 2], [3, 4]], np.float32))]
    for algorithm in ("gzip", "deflate"):
        names = (
            ["compression_algorithm"]
            if options
            else ["request_compression_algorithm", "response_compression_algorithm"]
        )
        result = client.infer("twice", x, **dict.fromkeys(names, algorithm))
        assert result.as_numpy("OUTPUT_0").tolist() == [[6, 12], [18, 24]]
    # tritony sends this time-out, meaning seconds.
    assert client.infer("scale", x, model_version="1", timeout=30).as_numpy("OUTPUT_0").tolist() == [[2, 4], [6, 8]]
    scores = [tensor(client.module, "INPUT_0", np.array([0.25, 2, 1], np.float32))]
    result = client.infer("animals", scores, outputs=[client.module.InferRequestedOutput("OUTPUT_0", class_count=2)])
    assert result.as_numpy("OUTPUT_0").tolist() == [b"2.000000:1:dog", b"1.000000:2:fox"]
    for refused, reason in (
        (lambda: client.load_model("scale"), "WORDGATE_MODEL_CONTROL"),
        (lambda: client.register_system_shared_memory("a", "/a", 8), "shared memory is not supported"),
    ):
        with pytest.raises(InferenceServerException, match=reason):
            refused()


def test_the_asyncio_clients(server):
    async def ask(module, address):
        async with module.InferenceServerClient(address) as client:
            result = await client.infer("twice", [tensor(module, "INPUT_0", np.ones((1, 1), np.float32))])
            return result.as_numpy("OUTPUT_0").tolist()

    assert asyncio.run(ask(tritonclient.http.aio, f"127.0.0.1:{server.port}")) == [[6]]
    assert asyncio.run(ask(tritonclient.grpc.aio, server.grpc_address)) == [[6]]


def test_bodies_that_are_raw_compressed_or_too_large(server):
    path = "/v2/models/shout/infer"
    assert fetch(server, "POST", path, b"quiet", Inference_Header_Content_Length="0")[1].endswith(b"\5\0\0\0QUIET")
    assert fetch(server, "POST", path, b"{}", Inference_Header_Content_Length="9")[0] == 400
    assert fetch(server, "POST", path, b'{"inputs": [')[0] == 400
    assert fetch(server, "POST", path, gzip.compress(b" " * 2_000_000), Content_Encoding="gzip")[0] == 413
    assert fetch(server, "POST", path, gzip.compress(b"{}")[:-3], Content_Encoding="gzip")[0] == 400
    assert fetch(server, "POST", path, None, Content_Length="2000000")[0] == 413


def test_one_bad_request_in_a_batch_fails_alone(server):
    before = statistics(server, "picky")["execution_count"]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda value: infer(server, "picky", [[value]]), (1, 13, -1)))
    assert answers == [(200, [1]), (500, "ValueError: unlucky"), (500, "picky refuses negative input")]
    after = statistics(server, "picky")
    assert (after["execution_count"] - before, after["batch_stats"][-1]["batch_size"]) == (1, 3)
    metrics = scrape(server.port)
    assert metrics["wordgate_model_batch_size_bucket 3 picky 1"] > metrics["wordgate_model_batch_size_bucket 2 picky 1"]
    assert "dynamic batching is on, because the config asks for it" in server.log


def test_a_cache_hit_equals_a_miss(server):
    before = statistics(server, "scale")["inference_stats"]["cache_hit"]["count"]
    for _ in range(2):
        assert infer(server, "scale", [[7, 8]]) == (200, [21, 24])
        assert infer(server, "scale", [[7, 8]], parameters={"add": 1}) == (200, [22, 25])
        assert infer(server, "scale/versions/1", [[7, 8]]) == (200, [14, 16])
        assert send(server.port, floats([[7], [8]]), "/v2/models/scale/infer")[1]["outputs"][0]["shape"] == [2, 1]
    assert statistics(server, "scale")["inference_stats"]["cache_hit"]["count"] - before == 3


def test_a_model_calls_others_and_keeps_metrics(server):
    assert infer(server, "caller", [2, 5]) == (200, [6, 15, 2, 1, 1])
    assert scrape(server.port)['calls_total a"b'] == 1


def test_a_model_may_give_any_name_as_bytes(server):
    answer = send(server.port, {"model": "scale"}, "/v2/models/in_bytes/generate")[1]
    assert answer.get("found") == ["7.0", "id", "chain", "café", "True", "model"], answer
    assert scrape(server.port)["in_bytes_total scale"] == 1
    assert "says: said in bytes" in server.log
    error = send(server.port, {"model": "모델"}, "/v2/models/in_bytes/generate")[1]["error"]
    assert error == "Request for unknown model: '모델' is not found"


def ask_for_output(server, model, shape, dtype="float32", name="OUTPUT_0"):
    asked = floats([1], parameters={"shape": json.dumps(shape), "type": dtype, "name": name})
    status, answer, _ = send(server.port, asked, f"/v2/models/{model}/infer")
    return status, answer.get("error") or [(each["datatype"], each["shape"]) for each in answer["outputs"]]


# Each is what Triton 2.51 answers.
@pytest.mark.parametrize(
    ("model", "output", "status", "expected"),
    [
        ("wayward", ([3],), 200, [("FP32", [3])]),
        ("wayward", ([], "int32"), 200, [("INT32", [])]),
        ("wayward", ([2], "float32", "OTHER"), 200, []),
        *((model, ([2], "float64"), 200, [("FP64", [1, 2])]) for model in ("reshaped", "reshaping")),
        *((model, ([1, 2],), 200, [("FP32", [1, 2])]) for model in ("reshaped", "reshaping")),
        *((model, ([3],), 500, "shape does not match size of output") for model in ("reshaped", "reshaping")),
        ("feeding", ([2, 3],), 400, "unexpected shape for input 'INPUT_0' for model 'animals'"),
        ("feeding", ([2], "int32"), 400, "data-type is 'INT32', but model 'animals' expects 'FP32'"),
        ("feeding", ([2], "float32", "OTHER"), 400, "missing required input(s) ['INPUT_0']"),
    ],
)
def test_an_output_that_is_not_as_configured_fares_as_in_triton(server, model, output, status, expected):
    found_status, found = ask_for_output(server, model, *output)
    assert found_status == status
    assert found == expected if status == 200 else expected in found


def test_the_log_tells_once_of_an_output_that_is_not_as_configured(server):
    for _ in range(2):
        ask_for_output(server, "wayward", [3])
        ask_for_output(server, "wayward", [2], name="TYPO")
    assert server.log.count("Output 'OUTPUT_0' of 'wayward' is ") == 1
    assert server.log.count("output 'TYPO' is not in the config") == 1
    assert "of 'scale' is " not in server.log


def test_generate(server):
    answer = send(server.port, '{"prompt": "straße"}'.encode(), "/v2/models/shout/generate")[1]
    assert answer == {"generated_text": "STRAßE", "model_name": "shout", "model_version": "1"}
    assert send(server.port, {"INPUT_0": [1, 2], "add": 1}, "/v2/models/scale/generate")[1]["OUTPUT_0"] == [4, 7]
    assert send(server.port, {"START": 1}, "/v2/models/countdown/generate")[1]["COUNT"] == 1
    assert "generate_stream" in send(server.port, {"START": 2}, "/v2/models/countdown/generate")[1]["error"]
    assert (
        "dropped its response sender" in send(server.port, {"START": -1}, "/v2/models/countdown/generate")[1]["error"]
    )
    events = fetch(server, "POST", "/v2/models/countdown/generate_stream", {"START": -3})[1]
    assert events.endswith(b'"model_version":"1"}\n\ndata: {"error": "lost count"}\n\n')


def test_a_caller_who_leaves_a_stream_cancels_it(server):
    with start_request(server.port, {"START": -2}, "/v2/models/countdown/generate_stream") as connection:
        response = connection.getresponse()
        assert response.readline().startswith(b'data: {"COUNT":0')
        response.close()
    eventually(lambda: "countdown was cancelled" in server.log)


@pytest.mark.parametrize("model", ["countdown", "relayed"])
def test_a_grpc_stream(server, model):
    results = queue.Queue()
    with grpc_client(server) as client:
        client.start_stream(lambda result, error: results.put(error or result))
        start = [tensor(over_grpc, "START", np.array([2], np.int32))]
        client.async_stream_infer(model, start, request_id="a", enable_empty_final_response=True)
        *counts, final = (results.get(timeout=60) for _ in range(3))
        assert [each.as_numpy("COUNT").tolist() for each in counts] == [[2], [1]]
        assert (final.get_response().id, final.get_response().parameters["triton_final_response"].bool_param) == (
            "a",
            True,
        )
        for value in (1, -1, 2):
            client.async_stream_infer("picky", [tensor(over_grpc, "INPUT_0", np.array([[value]], np.float32))])
        first, error, last = (results.get(timeout=60) for _ in range(3))
        assert (first.as_numpy("OUTPUT_0"), "refuses" in str(error), last.as_numpy("OUTPUT_0")) == (1, True, 2)
