"""/openapi.json. Requests are described by the very types that validate them."""

from functools import cache
from typing import Any, Literal, NamedTuple

from flask import Blueprint, Response, jsonify
from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from wordgate.api import deepl, libretranslate
from wordgate.api.access import OPEN_PATHS
from wordgate.api.dialects import SHARED_PATHS, dialect_of
from wordgate.api.files import FileRequest
from wordgate.api.generate import GenerateRequest
from wordgate.api.openai_fields import ChatRequest, CompletionRequest
from wordgate.api.translate import TranslateRequest
from wordgate.runtime import Runtime
from wordgate.translation.formats.suffixes import FORMATS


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


class FileUpload(FileRequest):
    file: bytes = Field(description=f"a file whose name ends in one of {', '.join(FORMATS)}")


class DeepLError(BaseModel):
    message: str


class PlainError(BaseModel):
    error: str


class Post(NamedTuple):
    summary: str
    asked: tuple[type[BaseModel], ...]
    answered: tuple[type[BaseModel], ...]
    example: dict[str, Any]


_HELLO, _MORNING = [{"role": "user", "content": "Name a colour."}], "Good morning."
_TEXT = {"src_text": _MORNING, "tgt_lang": "de"}
POSTS = {
    "/translate": Post(
        "Translate text; with `q`, as LibreTranslate does",
        (TranslateRequest, libretranslate.LibreRequest),
        (Translated, libretranslate.LibreTranslated),
        _TEXT,
    ),
    "/": Post("The same as /translate", (TranslateRequest,), (Translated,), _TEXT),
    "/translate/file": Post(
        "Translate a file into the same format", (FileUpload,), (), {"file": "notes.md", "tgt_lang": "de"}
    ),
    "/detect": Post("Name a text's language", (libretranslate.DetectRequest,), (), {"q": _MORNING}),
    "/v2/translate": Post("DeepL's translation", (deepl.DeepLRequest,), (), {"text": [_MORNING], "target_lang": "DE"}),
    "/generate": Post("Continue a prompt or a chat", (GenerateRequest,), (Generated,), {"messages": _HELLO}),
    "/v1/chat/completions": Post("OpenAI's chat completions", (ChatRequest,), (Completion,), {"messages": _HELLO}),
    "/v1/completions": Post(
        "OpenAI's completions", (CompletionRequest,), (Completion,), {"prompt": "Once upon a time"}
    ),
}
GETS = {
    "/languages": "The translator's languages",
    "/v2/languages": "The same, for DeepL's clients",
    "/v2/usage": "DeepL's usage; nothing is counted",
    "/v1/models": "The generator's name",
    "/v1/models/{name}": "The generator, by name",
    "/health": "Readiness, for LibreTranslate's clients",
    "/health/live": "Whether the worker runs",
    "/health/ready": "Whether the models serve",
    "/metrics": "Prometheus metrics",
    "/openapi.json": "This description",
}
PARAMETERS = {
    "/v1/models/{name}": [{"name": "name", "in": "path", "required": True, "schema": {"type": "string"}}],
    "/v2/languages": [{"name": "type", "in": "query", "schema": {"enum": ["source", "target"]}}],
    "/health/ready": [{"name": "model", "in": "query", "schema": {"type": "string"}}],
}
ERRORS: dict[str, type[BaseModel]] = {"openai": OpenAIError, "deepl": DeepLError, "libretranslate": PlainError}


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("openapi", __name__)

    @blueprint.get("/openapi.json")
    def description() -> Response:
        return jsonify(describe(bool(runtime.settings.api_keys)))

    return blueprint


@cache
def describe(needs_key: bool) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for path, post in POSTS.items():
        content = {"application/json": {**_schema(*post.asked), "example": post.example}}
        success = {"application/json": _schema(*post.answered), "text/event-stream": {}}
        if FileUpload in post.asked:
            content, success = {"multipart/form-data": content["application/json"]}, {"*/*": {}}
        body = {"requestBody": {"required": True, "content": content}}
        paths[path] = {"post": _operation(path, post.summary, success) | body}
    for path, summary in GETS.items():
        success = {"text/plain" if path == "/metrics" else "application/json": {}}
        paths.setdefault(path, {})["get"] = _operation(path, summary, success)
    models: list[type[BaseModel]] = [
        Error,
        *ERRORS.values(),
        *(model for post in POSTS.values() for model in (*post.asked, *post.answered)),
    ]
    _, schemas = models_json_schema([(m, "validation") for m in models], ref_template="#/components/schemas/{model}")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wordgate", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}] if needs_key else [],
    }


def _operation(path: str, summary: str, success: dict[str, Any]) -> dict[str, Any]:
    shapes: list[type[BaseModel]] = [
        ERRORS.get(dialect_of(path), Error),
        *([PlainError] if path in SHARED_PATHS else []),
    ]
    failure = {"application/json": _schema(*shapes)}
    responses = {"200": {"description": "Success", "content": success}}
    responses["default"] = {"description": "What is wrong, and how to fix it", "content": failure}
    security: dict[str, Any] = {"security": []} if path in OPEN_PATHS else {}
    return {"summary": summary, "parameters": PARAMETERS.get(path, []), "responses": responses, **security}


def _schema(*models: type[BaseModel]) -> dict[str, Any]:
    choices = [{"$ref": f"#/components/schemas/{model.__name__}"} for model in models]
    return {"schema": {"anyOf": choices} if choices[1:] else choices[0]} if choices else {}
