"""Triton's routes. The repository decodes the tensors."""

from flask import Blueprint, Response, g, request

from wordgate.api.answers import event
from wordgate.api.body import parse_fields, read_bytes
from wordgate.api.relay import relay
from wordgate.errors import BadInputError, UnavailableError, UnsupportedError
from wordgate.repository.runner.messages import Upload
from wordgate.runtime import Runtime

_DESCRIPTIONS = {"": "model_metadata", "config": "model_config", "stats": "statistics"}


def routes(runtime: Runtime) -> Blueprint:
    blueprint, settings = Blueprint("kserve", __name__), runtime.settings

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

    @blueprint.post("/v2/models/<name>/<any(infer, generate, generate_stream):what>")
    @blueprint.post("/v2/models/<name>/versions/<version>/<any(infer, generate, generate_stream):what>")
    def infer(name: str, what: str, version: str = "") -> Response:
        header = request.environ.get
        accepts = request.accept_encodings.best_match(("gzip", "deflate")) if header("HTTP_ACCEPT_ENCODING") else ""
        upload = Upload(
            body=read_bytes(settings, "MAX_TENSOR_BYTES", may_be_compressed=True),
            encoding=header("HTTP_CONTENT_ENCODING", "").lower(),
            header_length=header("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", ""),
            accepts=accepts or "",
            caller=g.caller,
        )
        return relay(runtime, f"http_{what}", name, version, upload, on_error=event)

    @blueprint.post("/v2/repository/index")
    def index() -> Response:
        return relay(
            runtime, "describe", "index", bool(parse_fields(read_bytes(settings) or b"{}", settings).get("ready"))
        )

    @blueprint.post("/v2/repository/models/<name>/<any(load, unload):what>")
    def control(name: str, what: str) -> Response:
        parameters = parse_fields(read_bytes(settings) or b"{}", settings).get("parameters") or {}
        if not isinstance(parameters, dict):
            raise BadInputError("'parameters' must be an object")
        return relay(runtime, what, name, parameters)

    @blueprint.route("/v2/<any(systemsharedmemory, cudasharedmemory):what>/<path:rest>", methods=["GET", "POST"])
    def shared_memory(what: str, rest: str) -> Response:
        raise UnsupportedError("shared memory is not supported; send the tensors in the request")

    return blueprint
