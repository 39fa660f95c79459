"""Triton's /generate and /generate_stream: a flat JSON object in, and one for each response out."""

from wordgate.core.errors import BadInputError
from wordgate.hosting.kserve.http import JSON, decompress, heading, shape_for
from wordgate.hosting.kserve.json_tensors import dump, flatten, parse_object, read_parameters, read_tensor, write_values
from wordgate.hosting.runner.messages import HttpRequest, HttpResponse, Request, Response
from wordgate.hosting.serving.channel import Emit
from wordgate.hosting.serving.models import Model

EVENTS = {"Content-Type": "text/event-stream; charset=utf-8", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


async def generate(model: Model, http_request: HttpRequest, max_bytes: int) -> HttpResponse:
    responses: list[Response] = []

    async def keep(response: Response) -> None:
        if response.outputs or not model.decoupled:
            responses.append(response)
        if len(responses) > 1:
            raise BadInputError("generate expects the model to produce exactly 1 response; use generate_stream")

    with model.in_flight.hold():
        request = await _read(model, http_request, max_bytes)
        await keep(await model.infer(request, keep))
    return HttpResponse(_write(model, request, responses[0] if responses else Response({})), JSON)


async def generate_stream(model: Model, http_request: HttpRequest, max_bytes: int, emit: Emit) -> HttpResponse:
    def event(response: Response) -> HttpResponse:
        is_only_the_end = response.final and model.decoupled and not response.outputs
        body = b"" if is_only_the_end else b"data: %s\n\n" % _write(model, request, response)
        return HttpResponse(body, EVENTS, final=response.final)

    with model.in_flight.hold():
        request = await _read(model, http_request, max_bytes)
        return event(await model.infer(request, lambda response: emit(event(response))))


async def _read(model: Model, http_request: HttpRequest, max_bytes: int) -> Request:
    """As in Triton, a field that names no input is a parameter."""
    fields = parse_object(bytes(await decompress(http_request, max_bytes)))
    request = Request({}, caller=http_request.caller)
    for name, port in model.signature.inputs.items():
        if name in fields:
            flat = flatten(fields.pop(name))
            request.inputs[name] = read_tensor(name, port.datatype, shape_for(model, name, len(flat)), flat)
    request.id, request.parameters = str(fields.pop("id", "")), read_parameters(fields)
    fields.pop("parameters", None)
    for name, value in fields.items():
        if type(value) not in (bool, int, float, str):
            raise BadInputError(f"'{name[:200]}' is no input of '{model.name}', and a parameter must be a plain value")
    request.parameters |= fields
    return request


def _write(model: Model, request: Request, response: Response) -> bytes:
    values = {name: write_values(name, tensor) for name, tensor in response.outputs.items()}
    single = {name: flat[0] if len(flat) == 1 else flat for name, flat in values.items()}
    return dump(dict(sorted((heading(model, request, response) | single).items())))
