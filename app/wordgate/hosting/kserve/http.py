"""KServe v2's inference over HTTP: JSON, binary tensors and compression."""

import asyncio
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any

import numpy as np

from wordgate.core.errors import BadInputError, TooLargeError, UnsupportedError
from wordgate.hosting.kserve.classification import classify
from wordgate.hosting.kserve.json_tensors import (
    MAX_RANK,
    dump,
    flatten,
    parse_object,
    read_parameters,
    read_tensor,
    write_values,
)
from wordgate.hosting.kserve.service import refuse_shared_memory
from wordgate.hosting.runner.arrays import DTYPES
from wordgate.hosting.runner.messages import HttpRequest, HttpResponse, Request, Response, Tensor, join_elements
from wordgate.hosting.runner.shared_memory import Data, SharedBytes, in_place
from wordgate.hosting.serving.channel import ignore
from wordgate.hosting.serving.models import Model

HEADER_LENGTH = "Inference-Header-Content-Length"
JSON = {"Content-Type": "application/json"}
WORTH_A_THREAD_BYTES = 1 << 14
_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


@dataclass
class _OutputOptions:
    """How the caller wants its outputs."""

    all_binary: bool = False
    binary: dict[str, bool] = field(default_factory=dict)
    classes: dict[str, Any] = field(default_factory=dict)


async def infer(model: Model, http_request: HttpRequest, max_bytes: int) -> HttpResponse:
    if model.decoupled:
        raise UnsupportedError("HTTP end point doesn't support models with decoupled transaction policy")
    with model.in_flight.hold():
        body = await decompress(http_request, max_bytes)
        if http_request.header_length == "0":
            request, options = _read_raw(model, body)
        else:
            request, options = _read(body, http_request.header_length)
        request.caller = http_request.caller
        response = await model.infer(request, ignore)
    reply = _write(model, request, classify(model, response, options.classes), options)
    if http_request.accepts:
        plain = b"".join(reply.parts())
        compress = partial(zlib.compress, plain, 1, _WINDOWS[http_request.accepts])
        compressed = compress() if len(plain) < WORTH_A_THREAD_BYTES else await asyncio.to_thread(compress)
        return HttpResponse(compressed, reply.headers | {"Content-Encoding": http_request.accepts})
    return reply


async def decompress(http_request: HttpRequest, max_bytes: int) -> Data:
    if http_request.encoding in ("", "identity"):
        return http_request.body
    if http_request.encoding not in _WINDOWS:
        raise BadInputError("Content-Encoding must be gzip or deflate", "bad_encoding")
    inflater = zlib.decompressobj(_WINDOWS[http_request.encoding])
    try:
        body = await asyncio.to_thread(inflater.decompress, in_place(http_request.body), max_bytes + 1)
    except zlib.error as error:
        raise BadInputError(f"the body is not valid {http_request.encoding}: {error}", "bad_encoding") from None
    if len(body) > max_bytes:
        raise TooLargeError(f"The body expands to over {max_bytes} bytes. Raise WORDGATE_MAX_TENSOR_BYTES.")
    if not inflater.eof or inflater.unused_data:
        raise BadInputError(f"the body is not one whole {http_request.encoding} stream", "bad_encoding")
    return body


def _read(body: Data, header_length: str) -> tuple[Request, _OutputOptions]:
    if header_length and not (
        header_length.isdecimal() and len(header_length) < 19 and int(header_length) <= len(body)
    ):
        raise BadInputError(f"{HEADER_LENGTH} must be a number, and no more than the body's {len(body)} bytes")
    position = int(header_length or len(body))
    fields = parse_object(bytes(body[:position]))
    request = Request({}, id=fields.get("id") or "", parameters=read_parameters(fields))
    if not isinstance(request.id, str) or "inputs" not in fields:
        raise BadInputError("the request must have 'inputs', and any 'id' must be a string")
    options = _OutputOptions(bool(request.parameters.pop("binary_data_output", False)))
    for name, given, parameters in _tensors(fields, "inputs"):
        datatype, shape, size = given.get("datatype"), given.get("shape"), parameters.get("binary_data_size")
        is_shape = isinstance(shape, list) and len(shape) <= MAX_RANK and all(type(n) is int and n >= 0 for n in shape)
        if not isinstance(datatype, str) or not is_shape or (size is None) == ("data" not in given):
            raise BadInputError(
                f"input '{name[:200]}' must have a datatype, a shape, and either data or binary_data_size"
            )
        if size is None:
            request.inputs[name] = read_tensor(name, datatype, tuple(given["shape"]), flatten(given["data"]))
        elif type(size) is int and 0 <= size <= len(body) - position:
            request.inputs[name] = Tensor(datatype, tuple(given["shape"]), body[position : position + size])
            position += size
        else:
            raise BadInputError(f"the binary_data_size of input '{name[:200]}' is more than follows the JSON")
    if position < len(body):
        raise BadInputError(f"unexpected additional input data: {len(body) - position} bytes follow the last tensor")
    for name, _, parameters in _tensors(fields, "outputs"):
        request.outputs.append(name)
        options.binary[name] = bool(parameters.get("binary_data", options.all_binary))
        if parameters.get("classification"):
            options.classes[name] = parameters["classification"]
    return request, options


def _tensors(fields: dict[str, Any], side: str) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    listed, seen = fields.get(side) or [], set()
    problem = f"'{side}' must be a list of objects, each with a name of its own"
    if not isinstance(listed, list):
        raise BadInputError(problem)
    for given in listed:
        name = given.get("name") if isinstance(given, dict) else None
        if not isinstance(name, str) or name in seen:
            raise BadInputError(problem)
        seen.add(name)
        parameters = read_parameters(given)
        refuse_shared_memory(parameters)
        yield name, given, parameters


def _read_raw(model: Model, body: Data) -> tuple[Request, _OutputOptions]:
    """A body that is nothing but the bytes of a model's one input."""
    ports = list(model.signature.inputs.values())
    if len(ports) != 1:
        raise BadInputError(f"a raw binary request needs a model with one input, and '{model.name}' has {len(ports)}")
    port, is_text = ports[0], ports[0].datatype == "BYTES"
    count = 1 if is_text else len(body) // np.dtype(DTYPES[port.datatype]).itemsize
    data = join_elements([bytes(body)]) if is_text else body
    tensor = Tensor(port.datatype, shape_for(model, port.name, count), data)
    return Request({port.name: tensor}), _OutputOptions(all_binary=True)


def shape_for(model: Model, name: str, count: int) -> tuple[int, ...]:
    """The shape of one row of so many elements. Of the sizes that may vary, the last takes them."""
    rows = (1,) if model.signature.max_rows else ()
    dims = model.signature.inputs[name].shape[len(rows) :]
    shape = [1 if size == -1 else size for size in dims]
    if varying := [i for i, size in enumerate(dims) if size == -1]:
        shape[varying[-1]] = count // max(1, prod(shape))
    return (*rows, *shape)


def _write(model: Model, request: Request, response: Response, options: _OutputOptions) -> HttpResponse:
    outputs, tails = [], []
    for name, tensor in response.outputs.items():
        described: dict[str, Any] = {"name": name, "datatype": tensor.datatype, "shape": tensor.shape}
        if options.binary.get(name, options.all_binary):
            described["parameters"] = {"binary_data_size": len(tensor.data)}
            tails.append(tensor.data)
        else:
            described["data"] = write_values(name, tensor)
        outputs.append(described)
    header = dump(heading(model, request, response) | {"outputs": outputs})
    if not tails:
        return HttpResponse(header, JSON)
    headers = {"Content-Type": "application/octet-stream", HEADER_LENGTH: str(len(header))}
    if any(isinstance(tail, SharedBytes) for tail in tails):
        return HttpResponse(header, headers, tensors=tuple(tails))
    return HttpResponse(b"".join([header, *map(bytes, tails)]), headers)


def heading(model: Model, request: Request, response: Response) -> dict[str, Any]:
    fields = {
        "id": request.id,
        "model_name": model.name,
        "model_version": model.version,
        "parameters": response.parameters,
    }
    return {name: value for name, value in fields.items() if value}
