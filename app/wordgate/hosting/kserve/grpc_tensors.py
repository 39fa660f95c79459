"""gRPC's inference messages as requests and responses."""

from typing import Any

import numpy as np
from tritonclient.grpc import service_pb2 as pb

from wordgate.core.errors import BadInputError
from wordgate.hosting.kserve.classification import classify
from wordgate.hosting.kserve.service import refuse_shared_memory
from wordgate.hosting.runner.arrays import DTYPES
from wordgate.hosting.runner.messages import Request, Response, Tensor, join_elements
from wordgate.hosting.serving.models import Model

_CONTENTS = {"BOOL": "bool", "INT64": "int64", "UINT64": "uint64", "FP32": "fp32", "FP64": "fp64", "BYTES": "bytes"}
_CONTENTS |= {f"{kind.upper()}{bits}": kind for kind in ("int", "uint") for bits in (8, 16, 32)}
_PARAMETERS = {bool: "bool_param", int: "int64_param", float: "double_param", str: "string_param"}


def plain_parameters(parameters: Any) -> dict[str, Any]:
    return {name: value for name, parameter in parameters.items() for _, value in parameter.ListFields()}


def read_request(message: Any, caller: str) -> Request:
    raw = message.raw_input_contents
    if raw and (len(raw) != len(message.inputs) or any(each.contents.ListFields() for each in message.inputs)):
        raise BadInputError("raw_input_contents must have one entry for each input, and then contents must be empty")
    for each in (*message.inputs, *message.outputs):
        refuse_shared_memory(each.parameters)
    inputs = {
        each.name: Tensor(each.datatype, tuple(each.shape), raw[i] if raw else _typed_contents(each))
        for i, each in enumerate(message.inputs)
    }
    if len(inputs) < len(message.inputs):
        raise BadInputError("each input must have a name of its own")
    outputs = [each.name for each in message.outputs]
    return Request(inputs, outputs, message.id, plain_parameters(message.parameters), caller)


def write_response(model: Model, message: Any, response: Response) -> Any:
    counts = {each.name: plain_parameters(each.parameters).get("classification") for each in message.outputs}
    response = classify(model, response, {name: count for name, count in counts.items() if count})
    answer = pb.ModelInferResponse(model_name=model.name, model_version=model.version, id=message.id)
    for name, tensor in response.outputs.items():
        answer.outputs.add(name=name, datatype=tensor.datatype, shape=tensor.shape)
        answer.raw_output_contents.append(bytes(tensor.data))
    for name, value in response.parameters.items():
        setattr(answer.parameters[name], _PARAMETERS[type(value)], value)
    return answer


def _typed_contents(given: Any) -> bytes:
    if given.datatype not in _CONTENTS:
        raise BadInputError(f"input '{given.name[:200]}' has a datatype that contents cannot hold; send it raw")
    values = getattr(given.contents, f"{_CONTENTS[given.datatype]}_contents")
    try:
        return (
            join_elements(values)
            if given.datatype == "BYTES"
            else np.array(list(values), DTYPES[given.datatype]).tobytes()
        )
    except OverflowError:
        raise BadInputError(f"input '{given.name[:200]}' holds a value that {given.datatype} cannot") from None
