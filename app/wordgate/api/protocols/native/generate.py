"""Wordgate's own generation route."""

from collections.abc import Generator
from typing import Annotated, Any, Literal

from flask import Blueprint, Response, g, jsonify
from pydantic import Field

from wordgate.api.http.body import read_body
from wordgate.api.http.events import event, stream
from wordgate.api.protocols.generation_fields import MESSAGES_ARE, GenerationFields, Messages, chat_of
from wordgate.api.protocols.generation_run import GenerationRun
from wordgate.core.errors import BadInputError
from wordgate.generation.request import Answer, Prompt, Reasoning
from wordgate.runtime import Runtime

MAX_END_TOKENS = 64


class GenerateRequest(GenerationFields):
    prompt: str | None = Field(None, description="a string")
    messages: Messages | None = Field(None, description=MESSAGES_ARE)
    max_new_tokens: int | None = Field(None, ge=1, description="a whole number from 1 up")
    max_length: int | None = Field(None, ge=1, description="a whole number from 1 up")
    do_sample: bool | None = Field(None, description="true or false")
    eos_token_id: int | Annotated[list[int], Field(min_length=1, max_length=MAX_END_TOKENS)] | None = Field(
        None, description=f"a token id, or a list of 1 to {MAX_END_TOKENS}"
    )
    num_return_sequences: Literal[1] | None = Field(None, description="1; send a request for each answer")
    return_full_text: bool | None = Field(None, description="true or false")
    json_schema: dict[str, Any] | None = Field(None, description="a JSON schema, as an object")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description='"none", "minimal", "low", "medium", "high", "xhigh" or "max"'
    )
    # Asked for, since a client may take any event that is not a delta for the last.
    stream_reasoning: bool | None = Field(None, description="true or false")

    def chosen_prompt(self) -> Prompt:
        if self.messages and self.prompt is not None:
            raise BadInputError("Send either prompt or messages, not both.", "invalid_field")
        if self.messages and self.return_full_text:
            raise BadInputError("return_full_text needs a prompt; leave it out with messages.", "invalid_field")
        if self.messages:
            return chat_of(self.messages)
        if self.prompt is not None and self.reasoning_effort:
            message = "reasoning_effort needs messages; leave it out with a prompt."
            raise BadInputError(message, "invalid_field", "reasoning_effort")
        if self.prompt is None:
            raise BadInputError("prompt or messages is missing; send one of them.", "missing_field")
        return self.prompt


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("generate", __name__)

    @blueprint.post("/generate")
    def generate() -> Response:
        asked = read_body(GenerateRequest, runtime.settings)
        run = GenerationRun(runtime, [asked.chosen_prompt()], asked.options_for(runtime, g.caller))
        if asked.stream:
            return stream(runtime, _events(run, bool(asked.stream_reasoning)))
        return jsonify(_response(run.finish()[0]))

    return blueprint


def _events(run: GenerationRun, with_reasoning: bool) -> Generator[str, None, None]:
    answer, original_sent = run.answers[0], 0
    for _, piece in run.pieces():
        if piece is None:
            yield event(_response(answer), "done")
        elif not isinstance(piece, str):
            if with_reasoning and isinstance(piece, Reasoning):
                yield event({"text": piece.text}, "reasoning")
        elif answer.original_text is None:
            yield event({"text": piece}, "delta")
        else:
            # So that a caller who stops the answer has its English to send back with the next message.
            yield event({"text": piece, "original_text": answer.original_text[original_sent:]}, "delta")
            original_sent = len(answer.original_text)


def _response(answer: Answer) -> dict[str, Any]:
    return {
        "generated_text": answer.text,
        **({"reasoning": answer.reasoning} if answer.reasoning else {}),
        "finish_reason": answer.finish_reason,
        "usage": {"prompt_tokens": answer.prompt_tokens, "completion_tokens": answer.completion_tokens},
        "model": answer.model,
        **answer.interpreted,
    }
