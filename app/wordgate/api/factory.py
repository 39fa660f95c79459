"""Wire the routes to a runtime."""

from flask import Flask
from flask.json.provider import DefaultJSONProvider

from wordgate.api import access, errors, generate, health, openai, openapi, page, request_log, translate
from wordgate.runtime import Runtime


class _RawJSON(DefaultJSONProvider):
    ensure_ascii = False
    sort_keys = False
    mimetype = "application/json; charset=utf-8"


def create_app(runtime: Runtime) -> Flask:
    app = Flask("wordgate", static_folder=None)
    app.url_map.merge_slashes = False  # a redirect would lose a POST's body
    app.json = _RawJSON(app)
    errors.register(app)
    request_log.register(app)
    gate = access.Gate(runtime)
    gate.register(app)
    for protocol in (health, translate, generate, openai, openapi, page):
        app.register_blueprint(protocol.routes(runtime))
    if runtime.repository:
        from wordgate.api import kserve, short_cut, torchserve

        app.register_blueprint(kserve.routes(runtime))
        app.register_blueprint(torchserve.routes(runtime))
        app.wsgi_app = short_cut.ShortCut(app, runtime, gate)  # type: ignore[method-assign]
    return app
