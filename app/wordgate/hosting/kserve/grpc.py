"""KServe v2 over gRPC."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.json_format import ParseDict
from tritonclient.grpc import service_pb2 as pb

from wordgate.core import errors
from wordgate.core.callers import Callers
from wordgate.core.errors import UnsupportedError
from wordgate.core.logs import log_request
from wordgate.core.settings import Settings
from wordgate.hosting.failures import to_failure
from wordgate.hosting.kserve.grpc_tensors import plain_parameters, read_request, write_response
from wordgate.hosting.kserve.service import KServe
from wordgate.hosting.runner.messages import Response
from wordgate.hosting.serving.channel import ignore

log = logging.getLogger(__name__)

SERVICE = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"]
OPEN_METHODS = ("ServerLive", "ServerReady")
# How many of a stream's requests are read ahead of their answers.
STREAM_WINDOW = 1024
_STATUSES = {
    errors.BadInputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.UnauthorizedError: grpc.StatusCode.UNAUTHENTICATED,
    errors.NotServedError: grpc.StatusCode.NOT_FOUND,
    errors.TooLargeError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.RateLimitedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnsupportedError: grpc.StatusCode.UNIMPLEMENTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.DeadlineError: grpc.StatusCode.DEADLINE_EXCEEDED,
}
# A status travels in a header, and clients refuse long ones.
MAX_STATUS_BYTES = 2000


class GrpcService:
    def __init__(
        self, kserve: KServe, callers: Callers, settings: Settings, call: Callable[..., Awaitable[Any]]
    ) -> None:
        self._kserve, self._callers, self._settings, self._call = kserve, callers, settings, call

    async def start(self) -> grpc.aio.Server:
        options = {
            "grpc.max_receive_message_length": min(self._settings.max_tensor_bytes, (1 << 31) - 1),
            "grpc.so_reuseport": 0,  # or a second instance would quietly share the port
        }
        server = grpc.aio.server(options=list(options.items()))
        handlers = {}
        for method in SERVICE.methods:
            codecs = (
                getattr(pb, method.input_type.name).FromString,
                getattr(pb, method.output_type.name).SerializeToString,
            )
            if method.name == "ModelStreamInfer":
                handlers[method.name] = grpc.stream_stream_rpc_method_handler(self._stream, *codecs)
            else:
                handlers[method.name] = grpc.unary_unary_rpc_method_handler(partial(self._unary, method), *codecs)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)])
        server.add_insecure_port(self._settings.grpc_bind)
        await server.start()
        return server

    async def _unary(self, method: Any, message: Any, context: Any) -> Any:
        started_s, status, fields = time.perf_counter(), grpc.StatusCode.CANCELLED, dict[str, Any]()
        try:
            caller = "" if method.name in OPEN_METHODS else self._admit(context, fields)
            if method.name == "ModelInfer":
                fields["model"] = message.model_name[:200]
                answer = await self._infer(message, caller)
            else:
                answer = ParseDict(await self._describe(method.name, message), getattr(pb, method.output_type.name)())
            status = grpc.StatusCode.OK
            return answer
        except Exception as error:
            status = errors.by_kind(_STATUSES, error, grpc.StatusCode.INTERNAL)
            await context.abort(status, _status_text(error))
        finally:
            level = logging.DEBUG if method.name in OPEN_METHODS else logging.INFO
            heading = {"method": "gRPC", "path": method.name, "status": status.name}
            log_request(log, level, heading, fields | {"ms": round((time.perf_counter() - started_s) * 1000)})

    def _admit(self, context: Any, fields: dict[str, Any]) -> str:
        family, _, address = unquote(context.peer()).partition(":")
        fields["client"] = "unix" if family == "unix" else address.rpartition(":")[0].strip("[]")
        scheme, _, key = dict(context.invocation_metadata()).get("authorization", "").partition(" ")
        caller = self._callers.identify(fields["client"], key if scheme.lower() == "bearer" else "", fields)
        self._callers.count(caller)
        return caller

    async def _infer(self, message: Any, caller: str) -> Any:
        model = self._kserve.catalog.find(message.model_name, message.model_version)
        if model.decoupled:
            raise UnsupportedError("ModelInfer RPC doesn't support models with decoupled transaction policy")
        request = read_request(message, caller)
        response = await self._call("infer", ignore, model.name, model.version, request, False)
        return write_response(model, message, response)

    async def _describe(self, method: str, message: Any) -> dict[str, Any]:
        kserve = self._kserve
        match method:
            case "ServerLive":
                return {"live": True}
            case "ServerReady":
                return {"ready": await kserve.is_server_ready()}
            case "ServerMetadata":
                return kserve.server_metadata()
            case "ModelReady":
                return {"ready": await kserve.is_model_ready(message.name, message.version)}
            case "ModelMetadata":
                return kserve.model_metadata(message.name, message.version)
            case "ModelConfig":
                return {"config": kserve.model_config(message.name, message.version)}
            case "ModelStatistics":
                return kserve.statistics(message.name, message.version)
            case "RepositoryIndex":
                return {"models": await kserve.index(message.ready)}
            case "RepositoryModelLoad" | "RepositoryModelUnload":
                operation = method.removeprefix("RepositoryModel").lower()
                await self._call(operation, ignore, message.model_name, plain_parameters(message.parameters))
                return {}
        raise UnsupportedError(f"{'shared memory' if 'SharedMemory' in method else method} is not supported")

    async def _stream(self, messages: AsyncIterator[Any], context: Any) -> None:
        """Requests run together. Those to a model that is not decoupled are answered in order."""
        try:
            self._admit(context, {})
        except errors.WordgateError as error:
            await context.abort(errors.by_kind(_STATUSES, error, grpc.StatusCode.INTERNAL), str(error))
        writing, window = asyncio.Lock(), asyncio.Semaphore(STREAM_WINDOW)

        async def write(answer: Any) -> None:
            async with writing:
                await context.write(answer)

        latest: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            async for message in messages:
                await window.acquire()
                name = message.model_name
                latest = {model: task for model, task in latest.items() if not task.done()}
                latest[name] = tasks.create_task(self._answer_on_stream(message, context, write, latest.get(name)))
                latest[name].add_done_callback(lambda _: window.release())

    async def _answer_on_stream(
        self, message: Any, context: Any, write: Callable[[Any], Awaitable[None]], earlier: asyncio.Task[None] | None
    ) -> None:
        async def send(response: Response) -> None:
            answer = write_response(model, message, response)
            answer.parameters["triton_final_response"].bool_param = response.final
            await write(pb.ModelStreamInferResponse(infer_response=answer))

        started_s, fields, status = time.perf_counter(), {"model": message.model_name[:200]}, "OK"
        try:
            caller = self._admit(context, fields)
            model = self._kserve.catalog.find(message.model_name, message.model_version)
            request = read_request(message, caller)
            wants_empty = request.parameters.pop("triton_enable_empty_final_response", False)
            response = await self._call("infer", send, model.name, model.version, request, True)
            if earlier and not model.decoupled:
                await asyncio.wait([earlier])
            if response.outputs or wants_empty or not model.decoupled:
                await send(response)
        except Exception as error:
            status = errors.by_kind(_STATUSES, error, grpc.StatusCode.INTERNAL).name
            if earlier:
                await asyncio.wait([earlier])
            failed = pb.ModelInferResponse(id=message.id, parameters={"triton_final_response": {"bool_param": True}})
            await write(pb.ModelStreamInferResponse(error_message=to_failure(error).message, infer_response=failed))
        heading = {"method": "gRPC", "path": "ModelStreamInfer", "status": status}
        log_request(log, logging.INFO, heading, fields | {"ms": round((time.perf_counter() - started_s) * 1000)})


def _status_text(error: Exception) -> str:
    text = to_failure(error).message.encode(errors="backslashreplace")
    return text[:MAX_STATUS_BYTES].decode(errors="ignore") + (" [cut short]" if text[MAX_STATUS_BYTES:] else "")
