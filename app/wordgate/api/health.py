"""Liveness and readiness."""

from flask import Blueprint, Response, jsonify, request

from wordgate.api.errors import error_response
from wordgate.errors import BadInputError, UnavailableError
from wordgate.runtime import Runtime


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("health", __name__, url_prefix="/health")

    @blueprint.get("/live")
    def live() -> Response:
        return jsonify(live=True)

    @blueprint.get("/ready")
    def ready() -> Response:
        states = runtime.states()
        if request.args.get("model", "translate") not in states:
            raise BadInputError(f"There is no such model. Ask about {', '.join(states)}.", "unknown_model")
        try:
            runtime.translation  # noqa: B018 - raises with the reason unless it serves
        except UnavailableError as error:
            return error_response(error, ready=False, models=states)
        return jsonify(ready=True, models=states)

    return blueprint
