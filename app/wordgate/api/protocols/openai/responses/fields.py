"""The request of POST /v1/responses."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

from wordgate.api.protocols.generation_fields import GenerationFields, Strict
from wordgate.api.protocols.openai.fields import MAX_TOP_LOGPROBS, Effort, StreamOptions, TopCount
from wordgate.api.protocols.openai.responses.items import Item, refuse_unsupported_items, unsupported
from wordgate.api.protocols.openai.tool_fields import Mode, ToolFields
from wordgate.core.errors import BadInputError
from wordgate.generation.request import Options, Tools

LOGPROBS = "message.output_text.logprobs"
SEND_THE_HISTORY = "Send the earlier input and output items in input"
_NO_MORE = "This server drops nothing from a prompt. Leave it out, and shorten input if it is too long"
# What to do in place of each field that is refused unless it is empty.
_INSTEAD = {
    "previous_response_id": f"This server keeps no responses. {SEND_THE_HISTORY}",
    "conversation": f"This server keeps no conversations. {SEND_THE_HISTORY}",
    "background": "This server keeps no responses to fetch later. Set stream to follow a long one",
    "background_options": "This server keeps no responses to fetch later. Leave it out",
    "prompt": "This server keeps no prompts. Send the text in instructions and input",
    "context_management": _NO_MORE,
    "moderation": "This server has no moderation model. Leave it out",
}
_EMPTY = "empty; anything else is not supported"


class FunctionTool(BaseModel):
    """The chat's fields check the rest, since they take the same tools."""

    type: Literal["function"] = Field(description='"function"')
    name: str = Field(description="the function's name")
    description: str | None = Field(None, description="a string")
    parameters: dict[str, Any] | None = Field(None, description="a JSON schema, as an object")
    strict: bool | None = Field(None, description="true or false")


class NamedFunction(BaseModel):
    type: Literal["function"] = Field(description='"function" or "allowed_tools"')
    name: str = Field(description="the name of a function that is offered")

    def as_in_chat(self) -> dict[str, Any]:
        return {"type": "function", "function": {"name": self.name}}


class AllowedFunctions(Strict):
    type: Literal["allowed_tools"] = Field(description='"function" or "allowed_tools"')
    mode: Literal["auto", "required"] = Field(description='"auto" or "required"')
    tools: Annotated[list[NamedFunction], Field(fail_fast=True)] = Field(
        description='a list of objects such as {"type": "function", "name": "a"}'
    )

    def as_in_chat(self) -> dict[str, Any]:
        allowed = {"mode": self.mode, "tools": [tool.as_in_chat() for tool in self.tools]}
        return {"type": "allowed_tools", "allowed_tools": allowed}


class TextFormat(Strict):
    type: Literal["text", "json_object", "json_schema"] = Field(description='"text", "json_object" or "json_schema"')
    name: str = Field("response", description="a string")
    description: str | None = Field(None, description="a string")
    strict: bool | None = Field(None, description="true or false")
    schema_: dict[str, Any] | None = Field(None, alias="schema", description="a JSON schema, as an object")

    def chosen_schema(self) -> dict[str, Any] | None:
        if (self.type == "json_schema") != (self.schema_ is not None):
            message = 'text.format.schema must be given when the type is "json_schema", and only then.'
            raise BadInputError(message, "invalid_field", "text.format.schema")
        return {"type": "object"} if self.type == "json_object" else self.schema_


class TextOptions(Strict):
    format: TextFormat | None = Field(None, description='an object such as {"type": "json_object"}')
    verbosity: Literal["medium"] | None = Field(None, description='"medium"; ask for another length in instructions')


class ReasoningOptions(Strict):
    effort: Effort | None = Field(None, description='"none", "minimal", "low", "medium", "high", "xhigh" or "max"')
    summary: Literal["auto"] | None = Field(None, description='"auto"; the reasoning comes whole, with no summary')
    generate_summary: Literal["auto"] | None = Field(None, description='"auto", as summary')
    context: Literal["auto", "current_turn"] | None = Field(
        None, description='"auto" or "current_turn"; earlier reasoning is no part of a prompt'
    )
    mode: Literal["standard"] | None = Field(None, description='"standard"; anything else is not supported')


class ResponseRequest(GenerationFields):
    input: str | Annotated[list[Item], Field(fail_fast=True)] = Field(
        description='a string, or a list of items such as {"role": "user", "content": "Hello"}'
    )
    instructions: str | None = Field(None, description="a string")
    model: str | None = Field(None, description="a string")
    max_output_tokens: int | None = Field(None, ge=1, description="a whole number from 1 up")
    presence_penalty: float | None = Field(None, ge=-2, le=2, description="a number from -2 to 2")
    frequency_penalty: float | None = Field(None, ge=-2, le=2, description="a number from -2 to 2")
    tools: Annotated[list[FunctionTool], Field(fail_fast=True)] | None = Field(
        None, description='a list of objects such as {"type": "function", "name": "a", "parameters": {}}'
    )
    tool_choice: Mode | NamedFunction | AllowedFunctions | None = Field(
        None,
        description='"none", "auto", "required", {"type": "function", "name": "a"} or '
        '{"type": "allowed_tools", "mode": "auto", "tools": [...]}',
    )
    parallel_tool_calls: bool | None = Field(None, description="true or false")
    text: TextOptions | None = Field(None, description='an object such as {"format": {"type": "json_object"}}')
    reasoning: ReasoningOptions | None = Field(None, description='an object such as {"effort": "none"}')
    top_logprobs: TopCount | None = Field(None, description=f"a whole number from 0 to {MAX_TOP_LOGPROBS}")
    # Stateless clients ask for encrypted reasoning so as to send it back, which they can do with the plain item.
    include: (
        Annotated[list[Literal["message.output_text.logprobs", "reasoning.encrypted_content"]], Field(fail_fast=True)]
        | None
    ) = Field(None, description=f'a list that holds only "{LOGPROBS}" or "reasoning.encrypted_content"')
    metadata: dict[str, str] | None = Field(None, description="an object whose values are strings")
    store: bool | None = Field(None, description="true or false; nothing is stored either way")
    stream_options: StreamOptions | None = Field(None, description="an object")
    truncation: Literal["disabled"] | None = Field(None, description=f'"disabled". {_NO_MORE}')

    previous_response_id: Any = Field(None, description=_EMPTY)
    conversation: Any = Field(None, description=_EMPTY)
    background: Any = Field(None, description=_EMPTY)
    background_options: Any = Field(None, description=_EMPTY)
    prompt: Any = Field(None, description=_EMPTY)
    context_management: Any = Field(None, description=_EMPTY)
    moderation: Any = Field(None, description=_EMPTY)

    # These concern billing, records, speed, images and built-in tools, and never the answer.
    access_programs: Any = None
    image: Any = None
    max_tool_calls: Any = None
    prompt_cache_key: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None
    safety_identifier: Any = None
    service_tier: Any = None
    storage_routing: Any = None
    user: Any = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """First, since a request that counts on state often lacks `input`. BadInputError passes through pydantic."""
        for field, advice in _INSTEAD.items():
            if fields.get(field):
                raise BadInputError(f"{field} is not supported. {advice}.", "invalid_field", field)
        if isinstance(items := fields.get("input"), list):
            refuse_unsupported_items(items)
        for index, tool in enumerate(tools if isinstance(tools := fields.get("tools"), list) else ()):
            if isinstance(tool, dict) and tool.get("type", "function") != "function":
                advice = 'This server runs no tools. Offer it as a tool of the type "function", and run it yourself'
                raise unsupported(f"tools[{index}]", tool["type"], advice)
        return fields

    @property
    def text_format(self) -> TextFormat:
        return self.text.format if self.text and self.text.format else TextFormat.model_validate({"type": "text"})

    def options(self, **renamed: Any) -> Options:
        wants_logprobs = self.top_logprobs or LOGPROBS in (self.include or ())
        if wants_logprobs and self.lang:
            message = "Log-probabilities cannot be used with lang, since the model's tokens are not the translation's."
            raise BadInputError(message, "invalid_field", "top_logprobs" if self.top_logprobs else "include")
        return super().options(
            max_new_tokens=self.max_output_tokens,
            default_new_tokens=None,
            json_schema=self.text_format.chosen_schema(),
            tools=self._chosen_tools(),
            top_logprobs=(self.top_logprobs or 0) if wants_logprobs else None,
            reasoning_effort=self.reasoning.effort if self.reasoning else None,
            **renamed,
        )

    def _chosen_tools(self) -> Tools | None:
        choice = self.tool_choice
        as_in_chat = {
            "tools": [tool.model_dump() for tool in self.tools or ()],
            "tool_choice": choice.as_in_chat() if isinstance(choice, BaseModel) else choice,
            "parallel_tool_calls": self.parallel_tool_calls,
        }
        return ToolFields.model_validate(as_in_chat).chosen_tools()
