"""Wire the routes to a runtime."""

from flask import Flask
from flask.json.provider import DefaultJSONProvider

from wordgate.api import errors, generate, health, openai, request_log, translate
from wordgate.runtime import Runtime


class _RawJSON(DefaultJSONProvider):
    ensure_ascii = False
    sort_keys = False
    mimetype = "application/json; charset=utf-8"


def create_app(runtime: Runtime) -> Flask:
    app = Flask("wordgate", static_folder=None)
    app.json = _RawJSON(app)
    errors.register(app)
    request_log.register(app)
    for protocol in (health, translate, generate, openai):
        app.register_blueprint(protocol.routes(runtime))
    return app
