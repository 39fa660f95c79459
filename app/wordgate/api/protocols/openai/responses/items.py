"""The items of a request's `input`, and the chat that they make."""

import dataclasses
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator, Field, Tag

from wordgate.api.protocols.generation_fields import CalledFunction, Message, Strict, TextPart, ToolCall, chat_of
from wordgate.core.errors import BadInputError
from wordgate.generation.request import Chat

_TEXT_IS = "a string or a list of text parts"
_ITEM_TYPES = ("message", "function_call", "function_call_output", "reasoning")
_PART_TYPES = ("input_text", "output_text", "text", "refusal")


class InputPart(Strict):
    type: Literal["input_text", "output_text", "text", "refusal"] = Field(description='"input_text" or "output_text"')
    text: str | None = Field(None, description="a string")
    refusal: str | None = Field(None, description="a string")
    # An earlier answer is sent back with these, which add nothing to its text.
    annotations: Any = None
    logprobs: Any = None
    parsed: Any = None
    prompt_cache_breakpoint: Any = None


Text = str | Annotated[list[InputPart], Field(fail_fast=True)]


class ReasoningItem(BaseModel):
    """Earlier reasoning is no part of a prompt, so its fields are not read."""

    type: Literal["reasoning"]


class CallItem(BaseModel):
    """Providers and clients add fields of their own to a call."""

    type: Literal["function_call"]
    call_id: str = Field(description="a string")
    name: str = Field(max_length=256, description="a short string")
    arguments: str = Field(description="a string of JSON")


class CallOutputItem(BaseModel):
    type: Literal["function_call_output"]
    call_id: str = Field(description="a string")
    output: Text = Field(description=_TEXT_IS)


class MessageItem(Strict):
    type: Literal["message"] | None = Field(None, description=f"one of {', '.join(_ITEM_TYPES)}")
    role: Literal["system", "developer", "user", "assistant"] = Field(
        description='"system", "developer", "user" or "assistant"'
    )
    content: Text = Field(description=_TEXT_IS)
    id: Any = None
    phase: Any = None
    status: Any = None


def _type_of(item: Any) -> str | None:
    if not isinstance(item, dict):
        return None
    is_reference = "id" in item and not {"role", "content"} & item.keys()
    return str(item.get("type") or ("item_reference" if is_reference else "message"))


Item = Annotated[
    Annotated[ReasoningItem, Tag("reasoning")]
    | Annotated[CallItem, Tag("function_call")]
    | Annotated[CallOutputItem, Tag("function_call_output")]
    | Annotated[MessageItem, Tag("message")],
    Discriminator(_type_of),
]


def refuse_unsupported_items(items: list[Any]) -> None:
    """Before validation, which would name one of their fields and not their type."""
    for index, item in enumerate(items):
        if (kind := _type_of(item)) is None:
            continue
        if kind == "item_reference":
            raise unsupported(f"input[{index}]", kind, "This server keeps no items. Send the item itself")
        if kind not in _ITEM_TYPES:
            raise unsupported(f"input[{index}]", kind, f"The types are {', '.join(_ITEM_TYPES)}")
        key = {"message": "content", "function_call_output": "output"}.get(kind)
        parts = item.get(key)
        for i, part in enumerate(parts if isinstance(parts, list) else ()):
            if isinstance(part, dict) and part.get("type", "text") not in _PART_TYPES:
                advice = "The model reads only text. Send it as input_text"
                raise unsupported(f"input[{index}].{key}[{i}]", part["type"], advice)


def unsupported(field: str, kind: Any, advice: str) -> BadInputError:
    message = f"{field} has the type {str(kind)[:40]!r}, which is not supported. {advice}."
    return BadInputError(message, "invalid_field", f"{field}.type")


def chat_of_items(instructions: str | None, items: str | list[Item]) -> Chat:
    """Neighbouring items of the system, or of the assistant, are one turn, as chat templates expect."""
    if isinstance(items, str):
        items = [MessageItem(type="message", role="user", content=items)]
    turns = [_Turn("system", [instructions])] if instructions else []
    call_ids = set()

    def turn_of(role: str) -> _Turn:
        if role == "user" or not turns or turns[-1].role != role:
            turns.append(_Turn(role))
        return turns[-1]

    for index, item in enumerate(items):
        match item:
            case MessageItem():
                turn = turn_of("system" if item.role == "developer" else item.role)
                turn.texts += _texts(item.content, f"input[{index}].content")
            case CallItem():
                call_ids.add(item.call_id)
                function = CalledFunction(name=item.name, arguments=item.arguments)
                turn_of("assistant").calls.append(ToolCall(id=item.call_id, function=function))
            case CallOutputItem() if item.call_id in call_ids:
                turns.append(_Turn("tool", _texts(item.output, f"input[{index}].output"), answers=item.call_id))
            case CallOutputItem():
                field = f"input[{index}].call_id"
                advice = "This server keeps nothing between requests, so send the call again before its output."
                raise BadInputError(f"{field} is that of no earlier function_call. {advice}", "invalid_field", field)
    if not turns:
        raise BadInputError("input has no message. Add one.", "invalid_field", "input")
    return chat_of([turn.message() for turn in turns])


def _texts(content: Text, field: str) -> list[str]:
    if isinstance(content, str):
        return [content]
    texts = []
    for index, part in enumerate(content):
        key = "refusal" if part.type == "refusal" else "text"
        if (text := getattr(part, key)) is None:
            missing = f"{field}[{index}].{key}"
            raise BadInputError(f"{missing} is missing; it must be a string.", "missing_field", missing)
        texts.append(text)
    return texts


@dataclasses.dataclass
class _Turn:
    role: str
    texts: list[str] = dataclasses.field(default_factory=list)
    calls: list[ToolCall] = dataclasses.field(default_factory=list)
    answers: str | None = None  # the id of a call

    def message(self) -> Message:
        content = [TextPart(type="text", text=text) for text in self.texts]
        fields = {"role": self.role, "content": content, "tool_calls": self.calls, "tool_call_id": self.answers}
        return Message.model_validate(fields)
