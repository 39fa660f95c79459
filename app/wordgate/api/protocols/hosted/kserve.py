"""Triton's routes. The repository decodes the tensors."""

from functools import lru_cache
from typing import Any

from flask import Blueprint, Response, g, request
from werkzeug.http import parse_accept_header

from wordgate.api.http.body import parse_fields, read_bytes
from wordgate.api.http.events import event
from wordgate.api.protocols.hosted.relay import relay
from wordgate.api.protocols.hosted.shared_body import read_tensor_body
from wordgate.api.protocols.hosted.torchserve import archive_state, predict
from wordgate.core.errors import BadInputError, UnavailableError, UnsupportedError
from wordgate.hosting.runner.messages import HttpRequest
from wordgate.hosting.runner.shared_memory import Data
from wordgate.runtime import Runtime

INFER_ROUTE = "/v2/models/<name>/<any(infer, generate, generate_stream):what>"
_DESCRIPTIONS = {"": "model_metadata", "config": "model_config", "stats": "statistics"}


def http_request_of(environ: dict[str, Any], body: Data, caller: str) -> HttpRequest:
    return HttpRequest(
        body=body,
        encoding=environ.get("HTTP_CONTENT_ENCODING", "").lower(),
        header_length=environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", ""),
        accepts=_preferred_encoding(environ.get("HTTP_ACCEPT_ENCODING")),
        caller=caller,
    )


@lru_cache(32)
def _preferred_encoding(header: str | None) -> str:
    return parse_accept_header(header).best_match(("gzip", "deflate")) or ""


def routes(runtime: Runtime) -> Blueprint:
    blueprint, settings = Blueprint("kserve", __name__), runtime.settings

    def optional_fields() -> dict[str, Any]:
        return parse_fields(read_bytes(settings) or b"{}", settings)

    @blueprint.get("/v2")
    def server() -> Response:
        return relay(runtime, "describe", "server_metadata")

    @blueprint.get("/v2/health/live")
    def live() -> Response:
        return Response()

    @blueprint.get("/v2/health/ready")
    def ready() -> Response:
        try:
            runtime.require_ready()
        except UnavailableError as error:
            raise BadInputError(f"Server not ready. {error}", "not_ready") from None
        return Response()

    @blueprint.get("/v2/models/stats")
    def all_statistics() -> Response:
        return relay(runtime, "describe", "statistics", "", "")

    @blueprint.get("/v2/models/<name>")
    @blueprint.get("/v2/models/<name>/<any(config, stats, ready):what>")
    @blueprint.get("/v2/models/<name>/versions/<version>")
    @blueprint.get("/v2/models/<name>/versions/<version>/<any(config, stats, ready):what>")
    def describe(name: str, version: str = "", what: str = "") -> Response:
        if what == "ready":
            return relay(runtime, "require", name, version)
        return relay(runtime, "describe", _DESCRIPTIONS[what], name, version)

    @blueprint.post(INFER_ROUTE)
    @blueprint.post("/v2/models/<name>/versions/<version>/<any(infer, generate, generate_stream):what>")
    def infer(name: str, what: str, version: str = "") -> Response:
        if what == "infer" and not version and archive_state(runtime, name):
            return predict(runtime, name)
        http_request = http_request_of(request.environ, read_tensor_body(settings), g.caller)
        return relay(runtime, f"http_{what}", name, version, http_request, on_error=event)

    @blueprint.post("/v2/repository/index")
    def index() -> Response:
        only_ready = bool(optional_fields().get("ready"))
        return relay(runtime, "describe", "index", only_ready)

    @blueprint.post("/v2/repository/models/<name>/<any(load, unload):what>")
    def control(name: str, what: str) -> Response:
        parameters = optional_fields().get("parameters") or {}
        if not isinstance(parameters, dict):
            raise BadInputError("'parameters' must be an object")
        return relay(runtime, what, name, parameters)

    @blueprint.route("/v2/<any(systemsharedmemory, cudasharedmemory):what>/<path:rest>", methods=["GET", "POST"])
    def shared_memory(what: str, rest: str) -> Response:
        raise UnsupportedError("shared memory is not supported; send the tensors in the request")

    return blueprint
