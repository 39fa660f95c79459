"""POST /v1/responses, answered whole or as events."""

import itertools
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from flask import Blueprint, Response, g, jsonify
from pydantic import BaseModel

from wordgate.api.http.body import read_fields, validate_fields
from wordgate.api.http.events import event, stream
from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.generation_run import GenerationRun
from wordgate.api.protocols.openai.choices import Json
from wordgate.api.protocols.openai.responses.fields import ResponseRequest
from wordgate.api.protocols.openai.responses.items import chat_of_items
from wordgate.api.protocols.openai.responses.output import Output
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.generation.request import Reasoning
from wordgate.runtime import Runtime

# The generator's errors name the fields of /generate.
_OWN_FIELDS: dict[str | None, str] = {"json_schema": "text.format.schema", "messages": "input", "prompt": "input"}


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("openai_responses", __name__)

    @blueprint.post("/v1/responses")
    def create() -> Response:
        fields, limit = read_fields(runtime.settings), runtime.settings.max_items
        # The generator's own limit is on turns, which may each be many items.
        if isinstance(items := fields.get("input"), list) and len(items) > limit:
            raise TooLargeError.over(len(items), "items of input", limit, "MAX_ITEMS")
        asked = validate_fields(ResponseRequest, fields)
        chat = chat_of_items(asked.instructions, asked.input)
        with _naming_own_fields():
            reply = _Reply(GenerationRun(runtime, [chat], asked.options_for(runtime, g.caller)), asked)
        if asked.stream:
            return stream(runtime, reply.events(), on_failure=reply.failure)
        with waiting(runtime):
            return jsonify(reply.whole())

    return blueprint


@contextmanager
def _naming_own_fields() -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        error.field = _OWN_FIELDS.get(error.field, error.field)
        raise


class _Reply:
    def __init__(self, run: GenerationRun, asked: ResponseRequest) -> None:
        self._run, self._answer, self._output = run, run.answers[0], Output()
        self._numbers, self._reasoning_tokens = itertools.count(), 0
        self._heading = {
            "id": f"resp_{uuid.uuid4().hex}",
            "object": "response",
            "created_at": int(time.time()),
            "model": self._answer.model,
            **_echo(asked),
        }

    def whole(self) -> Json:
        (last,) = deque(self._steps(), maxlen=1)
        response: Json = last["response"]
        return response

    def events(self) -> Generator[str, None, None]:
        with closing(self._steps()) as steps:
            yield from map(self._numbered, steps)

    def failure(self, body: Json) -> str:
        """The `openai` package raises only for an event with `error` in it; its types have the fields beside that."""
        error = body["error"]
        self._output.break_off()
        # A response's own error may have only one of OpenAI's codes.
        code = "server_error" if error["type"] == "server_error" else "invalid_prompt"
        failed = self._response("failed") | {"error": {"code": code, "message": error["message"]}}
        steps = [{**error, "type": "error", "error": error}, {"type": "response.failed", "response": failed}]
        return "".join(map(self._numbered, steps))

    def _steps(self) -> Generator[Json, None, None]:
        with _naming_own_fields(), closing(self._run.pieces()) as pieces:
            first = next(pieces)  # before any event, so that a full queue still has its status
            for name in ("response.created", "response.in_progress"):
                yield {"type": name, "response": self._response("in_progress")}
            for _, piece in itertools.chain([first], pieces):
                if isinstance(piece, Reasoning):
                    self._reasoning_tokens = self._answer.delivered_tokens
                if piece is not None:
                    yield from self._output.add(piece)
        status = "incomplete" if self._answer.finish_reason == "length" else "completed"
        yield from self._output.end(status)
        yield {"type": f"response.{status}", "response": self._response(status) | self._ending()}

    def _numbered(self, step: Json) -> str:
        return event(step | {"sequence_number": next(self._numbers)}, step["type"])

    def _response(self, status: str) -> Json:
        return self._heading | {
            "status": status,
            "completed_at": int(time.time()) if status == "completed" else None,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
            "output": self._output.items(),
            "usage": None,
        }

    def _ending(self) -> Json:
        answer = self._answer
        usage = {
            "input_tokens": answer.prompt_tokens,
            "input_tokens_details": {"cached_tokens": answer.reused_tokens, "cache_write_tokens": 0},
            "output_tokens": answer.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": min(self._reasoning_tokens, answer.completion_tokens)},
            "total_tokens": answer.prompt_tokens + answer.completion_tokens,
        }
        return {"usage": usage, **answer.interpreted}


def _echo(asked: ResponseRequest) -> Json:
    """A response repeats its request's options."""
    choice, text_format = asked.tool_choice or "auto", asked.text_format
    format_fields = None if text_format.type == "json_schema" else {"type"}
    return {
        "instructions": asked.instructions,
        "max_output_tokens": asked.max_output_tokens,
        "metadata": asked.metadata or {},
        "parallel_tool_calls": asked.parallel_tool_calls is not False,
        "reasoning": {"effort": asked.reasoning.effort if asked.reasoning else None, "summary": None},
        "temperature": asked.temperature,
        "text": {"format": text_format.model_dump(by_alias=True, include=format_fields)},
        "tool_choice": choice.model_dump() if isinstance(choice, BaseModel) else choice,
        "tools": [tool.model_dump() for tool in asked.tools or ()],
        "top_logprobs": asked.top_logprobs or 0,
        "top_p": asked.top_p,
        "background": False,
        "previous_response_id": None,
        "store": False,
        "truncation": "disabled",
    }
