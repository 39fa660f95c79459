"""The repository of test_kserve.py. A real Triton's answers were recorded for several of these models."""

from tests.support.hosted import ECHO, FLOATS, ensemble, step, write_model

SCALE = """
def initialize(self, args):
    self.factor = int(args["model_version"]) + 1

def execute(self, requests):
    return [answer(read(r) * self.factor + json.loads(r.parameters()).get("add", 0)) for r in requests]
"""
PICKY = """
def execute(self, requests):
    if any((read(request) == 13).any() for request in requests):
        raise ValueError("unlucky")
    refusal = pb.InferenceResponse(error=pb.TritonError("picky refuses negative input"))
    return [refusal if (read(request) < 0).any() else answer(read(request)) for request in requests]
"""
COUNTDOWN = """
def execute(self, requests):
    for request in requests:
        threading.Thread(target=self.count, args=(request.get_response_sender(), read(request, "START")[0])).start()

def count(self, sender, start):
    if start == -1:
        return
    if start == -2:
        sender.send(answer(np.array([0], np.int32), "COUNT"))
        while not sender.is_cancelled():
            time.sleep(0.01)
        pb.Logger.log_info("countdown was cancelled")
    for count in range(start, 0, -1):
        sender.send(answer(np.array([count], np.int32), "COUNT"))
    if start == -3:
        sender.send(answer(np.array([0], np.int32), "COUNT"))
        sender.send(pb.InferenceResponse(error=pb.TritonError("lost count")))
    sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
"""
CALLER = """
async def execute(self, requests):
    def ask(model, tensor):
        return pb.InferenceRequest(model_name=model, requested_output_names=[], inputs=[tensor])

    x = read(requests[0])
    scaled, absent = await asyncio.gather(*(ask(m, pb.Tensor("INPUT_0", x[None])).async_exec() for m in ("scale", "x")))
    stream = ask("countdown", pb.Tensor("START", x[:1].astype(np.int32))).exec(decoupled=True)
    counts = [each.as_numpy()[0] for response in stream for each in response.output_tensors()]
    found = [*scaled.output_tensors()[0].as_numpy()[0], *counts, absent.error().code() == pb.TritonError.NOT_FOUND]
    pb.MetricFamily("calls", "Calls.", pb.MetricFamily.COUNTER).Metric({"from": 'a"b'}).increment(1)
    return [answer(np.array(found, np.float32))]
"""
IN_BYTES = """
@staticmethod
def auto_complete_config(config):
    config.add_input({"name": b"model", "data_type": b"TYPE_STRING", "dims": [1]})
    config.add_output({"name": b"found", "data_type": b"TYPE_STRING", "dims": [-1]})
    return config

def initialize(self, args):
    self.config = json.loads(args["model_config"])

def execute(self, requests):
    (name,) = read(requests[0], b"model")
    asked = pb.InferenceRequest(
        model_name=name,
        model_version=b"1",
        request_id=np.bytes_(b"id"),
        correlation_id=b"chain",
        inputs=[pb.Tensor(bytearray(b"INPUT_0"), np.ones((1, 1), np.float32))],
        requested_output_names=[b"OUTPUT_0"],
        parameters={b"add": 5, np.str_("note"): b"caf\\xc3\\xa9"},
    )
    response = asked.exec()
    if response.has_error():
        return [pb.InferenceResponse(error=pb.TritonError(response.error().message().encode()))]
    pb.Logger.log_info(b"said in bytes")
    pb.MetricFamily(b"in_bytes", b"Calls.", pb.MetricFamily.COUNTER).Metric({b"of": name}).increment(1)
    output = pb.get_output_config_by_name(self.config, b"found")
    found = [
        pb.get_output_tensor_by_name(response, b"OUTPUT_0").as_numpy().item(),
        asked.request_id(),
        asked.correlation_id(),
        json.loads(asked.parameters())["note"],
        pb.is_model_ready(name, b"2"),
        pb.get_input_config_by_name(self.config, b"model")["name"],
    ]
    return [answer(np.array(found, pb.triton_string_to_numpy(output["data_type"].encode())), b"found")]
"""
# It returns ones of the shape and type, and under the name, that a request asks for.
WAYWARD = """
def execute(self, requests):
    asked = json.loads(requests[0].parameters())
    return [answer(np.ones(json.loads(asked["shape"]), asked["type"]), asked["name"])]
"""
MIRROR = """
@staticmethod
def auto_complete_config(config):
    for kind in pb.TRITON_STRING_TO_NUMPY:
        config.add_input({"name": kind, "data_type": kind, "dims": [-1], "optional": True})
        config.add_output({"name": kind.lower(), "data_type": kind, "dims": [-1]})
    return config

def execute(self, requests):
    return [pb.InferenceResponse([pb.Tensor(t.name().lower(), t.as_numpy()) for t in r.inputs()]) for r in requests]
"""
SHOUT = """
def execute(self, requests):
    return [answer(np.array([read(r, "prompt")[0].upper()], object), "generated_text") for r in requests]
"""
TEXT = """
input { name: "prompt" data_type: TYPE_STRING dims: 1 }
output { name: "generated_text" data_type: TYPE_STRING dims: 1 }
"""
COUNTS = 'input { name: "START" data_type: TYPE_INT32 dims: 1 } output { name: "COUNT" data_type: TYPE_INT32 dims: 1 }'
SAME = {"INPUT_0": "INPUT_0"}


def write_repository(folder):
    batched = FLOATS + "max_batch_size: 3 dynamic_batching { max_queue_delay_microseconds: %d }"
    extras = " version_policy { all {} } response_cache { enable: true }"
    write_model(folder, "scale", batched % 20_000 + extras, SCALE, versions=(1, 2))
    write_model(folder, "picky", batched % 300_000, PICKY)
    write_model(folder, "shout", TEXT, SHOUT)
    write_model(folder, "countdown", COUNTS + "model_transaction_policy { decoupled: true }", COUNTDOWN)
    write_model(folder, "caller", FLOATS, CALLER)
    write_model(folder, "in_bytes", None, IN_BYTES)
    pair = FLOATS.replace('"OUTPUT_0" data_type: TYPE_FP32 dims: [-1]', '"OUTPUT_0" data_type: TYPE_FP32 dims: [2]')
    reshaped = pair.replace("[2]", "[1, 2] reshape { shape: [2] }")
    write_model(folder, "wayward", pair, WAYWARD)
    write_model(folder, "reshaped", reshaped, WAYWARD)
    write_model(folder, "reshaping", ensemble(reshaped, step("wayward", SAME, {"OUTPUT_0": "OUTPUT_0"})))
    steps = step("wayward", SAME, {"OUTPUT_0": "x"}), step("animals", {"INPUT_0": "x"}, {"OUTPUT_0": "OUTPUT_0"})
    write_model(folder, "feeding", ensemble(FLOATS, *steps))
    write_model(folder, "mirror", None, MIRROR)
    labelled = FLOATS.replace('"OUTPUT_0"', '"OUTPUT_0" label_filename: "labels.txt"')
    (write_model(folder, "animals", labelled, ECHO) / "labels.txt").write_bytes(b"\xef\xbb\xbfcat\r\ndog\r\nfox\r\n")
    steps = (
        step("scale", SAME, {"OUTPUT_0": "halfway"}, 1),
        step("scale", {"INPUT_0": "halfway"}, {"OUTPUT_0": "OUTPUT_0"}),
    )
    write_model(folder, "twice", ensemble(FLOATS + "max_batch_size: 3", *steps))
    steps = (
        step("countdown", {"START": "START"}, {"COUNT": "n"}),
        step("mirror", {"TYPE_INT32": "n"}, {"type_int32": "COUNT"}),
    )
    write_model(folder, "relayed", ensemble(COUNTS, *steps), versions=())
