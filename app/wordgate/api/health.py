"""Liveness, readiness and metrics."""

from flask import Blueprint, Response, jsonify, request

from wordgate import metrics
from wordgate.api.errors import error_response
from wordgate.errors import BadInputError, UnavailableError
from wordgate.runtime import Runtime


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("health", __name__)

    @blueprint.get("/health/live")
    def live() -> Response:
        return jsonify(live=True)

    @blueprint.get("/health/ready")
    def ready() -> Response:
        states, role = runtime.states(), request.args.get("model")
        if role is not None and role not in states:
            raise BadInputError(f"There is no such model. Ask about {', '.join(states)}.", "unknown_model")
        try:
            if role:
                runtime.service(role)
            else:
                runtime.require_ready()
        except UnavailableError as error:
            return error_response(error, ready=False, models=states)
        return jsonify(ready=True, models=states)

    @blueprint.get("/metrics")
    def scrape() -> Response:
        runtime.update_gauges()
        return Response(metrics.render(), content_type="text/plain; version=0.0.4; charset=utf-8")

    return blueprint
