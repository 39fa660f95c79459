"""/openapi.json. Requests are described by the very types that validate them."""

from functools import cache
from typing import Any, Literal

from flask import Blueprint, Response, jsonify
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from wordgate.api.access import OPEN_PATHS
from wordgate.api.generate import GenerateRequest
from wordgate.api.openai_fields import ChatRequest, CompletionRequest
from wordgate.api.translate import TranslateRequest
from wordgate.runtime import Runtime


class Notice(BaseModel):
    code: str
    message: str
    index: int | None = None


class Translated(BaseModel):
    translated: str | list[str]
    src_lang: str | list[str]
    model: str
    warnings: list[Notice]


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class Generated(BaseModel):
    generated_text: str
    finish_reason: Literal["stop", "length"]
    usage: Usage
    model: str
    original_text: str | None = None
    warnings: list[Notice] | None = None


class Completion(BaseModel):
    id: str
    object: str
    created: int
    model: str
    choices: list[dict[str, Any]]
    usage: Usage


class Error(BaseModel):
    error: str
    code: str


class OpenAIErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class OpenAIError(BaseModel):
    error: OpenAIErrorDetail


_HELLO = [{"role": "user", "content": "Name a colour."}]
_TRANSLATE = ("Translate text", TranslateRequest, Translated, {"src_text": "Good morning.", "tgt_lang": "de"})
POSTS: dict[str, tuple[str, type[BaseModel], type[BaseModel], dict[str, Any]]] = {
    "/translate": _TRANSLATE,
    "/": _TRANSLATE,
    "/generate": ("Continue a prompt or a chat", GenerateRequest, Generated, {"messages": _HELLO}),
    "/v1/chat/completions": ("OpenAI's chat completions", ChatRequest, Completion, {"messages": _HELLO}),
    "/v1/completions": ("OpenAI's completions", CompletionRequest, Completion, {"prompt": "Once upon a time"}),
}
GETS = {
    "/languages": "The translator's languages",
    "/v1/models": "The generator's name",
    "/v1/models/{name}": "The generator, by name",
    "/health/live": "Whether the worker runs",
    "/health/ready": "Whether the models serve",
    "/metrics": "Prometheus metrics",
    "/openapi.json": "This description",
}
PARAMETERS = {
    "/v1/models/{name}": [{"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}],
    "/health/ready": [{"name": "model", "in": "query", "schema": {"enum": ["translate", "generate"]}}],
}


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("openapi", __name__)

    @blueprint.get("/openapi.json")
    def description() -> Response:
        return jsonify(describe(bool(runtime.settings.api_keys)))

    return blueprint


@cache
def describe(needs_key: bool) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for path, (summary, asked, answered, example) in POSTS.items():
        content = {"application/json": {**_schema(asked), "example": example}}
        success = {"application/json": _schema(answered), "text/event-stream": {}}
        paths[path] = {
            "post": _operation(path, summary, success) | {"requestBody": {"required": True, "content": content}}
        }
    for path, summary in GETS.items():
        success = {"text/plain" if path == "/metrics" else "application/json": {}}
        paths.setdefault(path, {})["get"] = _operation(path, summary, success)
    models: list[type[BaseModel]] = [Error, OpenAIError]
    for _, asked, answered, _ in POSTS.values():
        models += [asked, answered]
    _, schemas = models_json_schema([(m, "validation") for m in models], ref_template="#/components/schemas/{model}")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wordgate", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}] if needs_key else [],
    }


def _operation(path: str, summary: str, success: dict[str, Any]) -> dict[str, Any]:
    failure = {"application/json": _schema(OpenAIError if path.startswith("/v1/") else Error)}
    responses = {"200": {"description": "Success", "content": success}}
    responses["default"] = {"description": "What is wrong, and how to fix it", "content": failure}
    security: dict[str, Any] = {"security": []} if path in OPEN_PATHS else {}
    return {"summary": summary, "parameters": PARAMETERS.get(path, []), "responses": responses, **security}


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
