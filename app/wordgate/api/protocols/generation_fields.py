"""The fields that /generate and the OpenAI routes have in common."""

from dataclasses import fields, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from wordgate.core.callers import owner_of
from wordgate.core.errors import BadInputError
from wordgate.generation.request import Chat, Options
from wordgate.runtime import Runtime

MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256
_CONTENT_IS = "a string or a list of text parts"
_FUNCTION_IS = 'an object such as {"name": "a", "arguments": "{}"}'

Stop = Annotated[str, Field(min_length=1, max_length=MAX_STOP_CHARACTERS)]
NoItems = Annotated[list[Any], Field(max_length=0)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class TextPart(Strict):
    type: Literal["text"] = Field(description='"text"; images, audio and files are not supported')
    text: str = Field(description="a string")


class CalledFunction(BaseModel):
    name: str = Field(max_length=256, description="a short string")
    arguments: str = Field("", description="a string of JSON")


class ToolCall(BaseModel):
    """Providers add fields of their own to a call, and clients send them back."""

    id: str = Field(description="a string")
    function: CalledFunction = Field(description=_FUNCTION_IS)


class Message(Strict):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"] = Field(
        description='"system", "developer", "user", "assistant", "tool" or "function"'
    )
    tool_calls: Annotated[list[ToolCall], Field(fail_fast=True)] | None = Field(
        None, description="a list of function calls"
    )
    function_call: CalledFunction | None = Field(None, description=_FUNCTION_IS)
    tool_call_id: str | None = Field(None, description="the id of an earlier call")
    reasoning_content: Any = Field(None, description="anything; earlier reasoning is no part of a prompt")
    reasoning_details: Any = Field(None, description="anything; earlier reasoning is no part of a prompt")
    # OpenAI's clients send an earlier answer back with these, empty.
    audio: None = Field(None, description="null; audio is not supported")
    refusal: None = Field(None, description="null")
    parsed: Any = Field(None, description="anything; it repeats the content")
    annotations: NoItems | None = Field(None, description="empty")
    name: str | None = Field(None, max_length=256, description="a short string")
    content: str | Annotated[list[TextPart], Field(fail_fast=True)] | None = Field(None, description=_CONTENT_IS)

    def text(self) -> str:
        return _join([part.text for part in self.content]) if isinstance(self.content, list) else self.content or ""


Messages = Annotated[list[Message], Field(min_length=1, fail_fast=True)]
MESSAGES_ARE = 'a list of one or more messages such as {"role": "user", "content": "Hello"}'


def chat_of(messages: list[Message]) -> Chat:
    """The older `function_call` and the role `function` become a tool call and its result. Raises BadInputError."""
    turns = []
    call_ids: set[str] = set()
    last_ids: dict[str | None, str] = {}  # by the function's name
    for index, message in enumerate(messages):
        calls = list(message.tool_calls or ())
        if message.function_call:
            calls.append(ToolCall(id=f"call{index:05}", function=message.function_call))
        if message.content is None and not calls and message.role != "function":
            field = f"messages[{index}].content"
            raise BadInputError(f"{field} is missing; it must be {_CONTENT_IS}.", "missing_field", field)
        call_ids.update(call.id for call in calls)
        last_ids |= {call.function.name: call.id for call in calls}
        turn = _turn(message, calls)
        if turn["role"] == "tool":
            turn["tool_call_id"] = message.tool_call_id if message.role == "tool" else last_ids.get(message.name)
            if turn["tool_call_id"] not in call_ids:
                field, key = f"messages[{index}].role", "tool_call_id" if message.role == "tool" else "name"
                reason = f'{field} is "{message.role}", but no earlier message has a call with its {key}.'
                raise BadInputError(reason, "invalid_field", field)
        turns.append(turn)
    return Chat(turns)


def _turn(message: Message, calls: list[ToolCall]) -> dict[str, Any]:
    role = {"developer": "system", "function": "tool"}.get(message.role, message.role)
    turn: dict[str, Any] = {"role": role, "content": message.text()}
    if message.name and role != "tool":
        turn["name"] = message.name
    if calls and role == "assistant":
        turn["tool_calls"] = [{"id": c.id, "type": "function", "function": c.function.model_dump()} for c in calls]
    elif calls:  # which chat templates would pass over
        quoted = [f"[Called {call.function.name}({call.function.arguments})]" for call in calls]
        turn["content"] = "\n".join(filter(None, [turn["content"], *quoted]))
    return turn


def _join(parts: list[str]) -> str:
    """Parts that would run together get a line break between them."""
    parts = [part for part in parts if part]
    seams = ["\n" if not (a[-1].isspace() or b[0].isspace()) else "" for a, b in pairwise(parts)]
    return "".join(part + seam for part, seam in zip(parts, [*seams, ""], strict=False))


class GenerationFields(Strict):
    temperature: float | None = Field(None, ge=0, le=100, description="a number from 0 to 100")
    top_k: int | None = Field(None, ge=0, description="a whole number; 0 turns it off")
    top_p: float | None = Field(None, ge=0, le=1, description="a number from 0 to 1")
    repetition_penalty: float | None = Field(None, ge=0.01, le=100, description="a number from 0.01 to 100")
    min_new_tokens: int | None = Field(None, ge=0, description="a whole number from 0 up")
    seed: int | None = Field(None, description="a whole number")
    stop: Stop | Annotated[list[Stop], Field(max_length=MAX_STOPS)] | None = Field(
        None, description=f"a string of 1 to {MAX_STOP_CHARACTERS} characters, or a list of up to {MAX_STOPS}"
    )
    stream: bool | None = Field(None, description="true or false")
    lang: str | None = Field(None, description='a language code such as "ko"')
    glossary: str | None = Field(None, description="the name of a stored glossary, for `lang`")

    def options_for(self, runtime: Runtime, caller: str) -> Options:
        """With the glossary that it names. Raises a WordgateError."""
        if not self.glossary:
            return self.options()
        if not self.lang:
            raise BadInputError(
                "glossary is for the translation that lang asks for. Set lang too.", "invalid_field", "glossary"
            )
        stored = runtime.store.glossaries.open(owner_of(caller, runtime.settings), self.glossary)
        return replace(self.options(), dictionaries=stored)

    def options(self, **renamed: Any) -> Options:
        """The fields that have an option's name, and any others."""
        same = {option.name: getattr(self, option.name) for option in fields(Options) if hasattr(self, option.name)}
        return Options(**same | renamed)
