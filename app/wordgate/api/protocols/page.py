"""The web page's files. They hold nothing private, so they need no key; the page asks for one."""

from pathlib import Path

from flask import Blueprint, Response, make_response, render_template, request, send_from_directory

from wordgate.runtime import Runtime
from wordgate.translation.formats.registry import formats_by_suffix, string_formats

FOLDER = Path(__file__).parents[2] / "web"
# Nothing from another host, and no inline script, whatever a translation or an answer holds.
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("page", __name__, template_folder=FOLDER)

    @blueprint.get("/")
    @blueprint.get("/docs")  # which opens on the API view
    def index() -> Response:
        page = render_template("index.html", suffixes=_suffixes(), formats=string_formats().values())
        response = make_response(page, {"Cache-Control": "no-cache", **HEADERS})
        response.add_etag()
        response.make_conditional(request)
        return response

    @blueprint.get("/web/<name>")
    def file(name: str) -> Response:
        return index() if name == "index.html" else _send(name)

    return blueprint


def _suffixes() -> dict[str, dict[str, object]]:
    return {
        suffix: {"options": each.takes_options, "output": each.output_suffixes.get(suffix, suffix)}
        for suffix, each in formats_by_suffix().items()
    }


def _send(name: str) -> Response:
    response = send_from_directory(FOLDER, name)
    response.direct_passthrough = False
    response.make_sequence()  # or Gunicorn's sendfile would pass the headers, which wait for the first bytes
    response.close()
    response.headers.update(HEADERS)
    return response
