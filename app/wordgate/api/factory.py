"""Wire the routes to a runtime."""

import re

from flask import Flask
from flask.json.provider import DefaultJSONProvider
from flask_cors import CORS

from wordgate.api.http import access, errors, request_log
from wordgate.api.http.protocol import Protocols
from wordgate.api.protocols import deepl, hosted, libretranslate, native, openai, openapi
from wordgate.api.protocols.native import short_cut
from wordgate.runtime import Runtime

# Those with narrower paths come first.
PROTOCOLS = Protocols(
    libretranslate.PROTOCOL,
    deepl.DEEPL,
    deepl.DEEPLX,
    hosted.TORCHSERVE,
    hosted.KSERVE,
    openai.PROTOCOL,
    openapi.PROTOCOL,
    native.PROTOCOL,
)
EXPOSED_HEADERS = [
    "Content-Disposition",
    "Retry-After",
    "X-Model",
    "X-Request-ID",
    "X-Source-Language",
    "X-Warning-Counts",
    "X-Warnings",
]


class _RawJSON(DefaultJSONProvider):
    ensure_ascii = False
    sort_keys = False
    mimetype = "application/json; charset=utf-8"


def create_app(runtime: Runtime) -> Flask:
    app = Flask("wordgate", static_folder=None)
    app.url_map.merge_slashes = False  # a redirect would lose a POST's body
    app.json = _RawJSON(app)
    errors.register(app)
    request_log.register(app, PROTOCOLS)
    if origins := runtime.settings.cors_origins:
        # As patterns, since flask-cors would take some origins, such as an IPv6 address, for one.
        patterns = "*" if "*" in origins else [re.compile(f"^{re.escape(each)}$", re.I) for each in origins]
        CORS(app, origins=patterns, expose_headers=EXPOSED_HEADERS, max_age=600, always_send=False)
    access.Gate(runtime, PROTOCOLS).register(app)
    PROTOCOLS.register(app, runtime)
    short_cut.install(app, runtime)
    return app
