"""OpenAI's routes for chat, completions and models."""

import time
import uuid
from collections.abc import Generator, Sequence
from typing import Any

from flask import Blueprint, Response, g, jsonify

from wordgate.api.http.body import read_body
from wordgate.api.http.events import event, stream
from wordgate.api.protocols.generation_fields import chat_of
from wordgate.api.protocols.generation_run import GenerationRun
from wordgate.api.protocols.openai.choices import ChatChoice, Choice, TextChoice
from wordgate.api.protocols.openai.fields import ChatRequest, CompletionRequest, OpenAIFields
from wordgate.core.errors import NotServedError
from wordgate.runtime import Runtime


def routes(runtime: Runtime) -> Blueprint:
    blueprint, started = Blueprint("openai", __name__, url_prefix="/v1"), int(time.time())

    def served_models() -> list[dict[str, Any]]:
        if "generate" not in runtime.settings.models:
            return []
        return [{"id": runtime.generation.model.name, "object": "model", "created": started, "owned_by": "wordgate"}]

    @blueprint.post("/chat/completions")
    def chat() -> Response:
        asked = read_body(ChatRequest, runtime.settings)
        run = GenerationRun(runtime, [chat_of(asked.messages)], asked.options_for(runtime, g.caller), asked.n or 1)
        return _Reply(run, asked, [ChatChoice(i, answer, asked) for i, answer in enumerate(run.answers)]).send(runtime)

    @blueprint.post("/completions")
    def completions() -> Response:
        asked = read_body(CompletionRequest, runtime.settings)
        run = GenerationRun(runtime, asked.prompts(), asked.options_for(runtime, g.caller), asked.n or 1)
        return _Reply(run, asked, [TextChoice(i, answer, asked) for i, answer in enumerate(run.answers)]).send(runtime)

    @blueprint.get("/models")
    def models() -> Response:
        return jsonify(object="list", data=served_models())

    # A model that is a folder has a name that starts with a slash.
    @blueprint.get("/models/<path:name>", merge_slashes=False)
    @blueprint.get("/models//<path:name>", merge_slashes=False)
    def model(name: str) -> Response:
        for served in served_models():
            if served["id"] in (name, f"/{name}"):
                return jsonify(served)
        raise NotServedError("There is no such model. GET /v1/models lists the one that is served.", field="model")

    return blueprint


class _Reply:
    def __init__(self, run: GenerationRun, asked: OpenAIFields, choices: Sequence[Choice]) -> None:
        self._run, self._asked, self._choices = run, asked, choices
        is_chat = isinstance(asked, ChatRequest)
        kind = "chat.completion.chunk" if asked.stream else "chat.completion"
        self._heading = {
            "id": f"{'chatcmpl' if is_chat else 'cmpl'}-{uuid.uuid4().hex}",
            "object": kind if is_chat else "text_completion",
            "created": int(time.time()),
            "model": run.answers[0].model,
        }

    def send(self, runtime: Runtime) -> Response:
        if self._asked.stream:
            return stream(runtime, self._events(), None)
        self._run.finish()
        return jsonify(**self._heading, choices=[choice.whole() for choice in self._choices], usage=self._usage())

    def _events(self) -> Generator[str, None, None]:
        wants_usage = self._asked.stream_options and self._asked.stream_options.include_usage
        heading = self._heading | ({"usage": None} if wants_usage else {})
        # The openai package needs to meet several choices in order, and counts a first chunk's logprobs twice.
        unopened = self._choices if len(self._choices) > 1 else ()
        for index, piece in self._run.pieces():
            chunks = [*(choice.opening() for choice in unopened), self._choices[index].chunk(piece)]
            unopened = ()
            for chunk in filter(None, chunks):
                yield event({**heading, "choices": [chunk]})
        if wants_usage:
            yield event({**heading, "choices": [], "usage": self._usage()})
        yield "data: [DONE]\n\n"

    def _usage(self) -> dict[str, Any]:
        read, written = self._run.prompt_tokens, self._run.completion_tokens
        return {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": self._run.reused_tokens},
        }
