"""The fields that /generate and the OpenAI routes have in common."""

from dataclasses import fields
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from wordgate.generation.request import Chat, Options

MAX_STOPS = 16
MAX_STOP_CHARACTERS = 256

Stop = Annotated[str, Field(min_length=1, max_length=MAX_STOP_CHARACTERS)]
NoItems = Annotated[list[Any], Field(max_length=0)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class TextPart(Strict):
    type: Literal["text"] = Field(description='"text"; images, audio and files are not supported')
    text: str = Field(description="a string")


class Message(Strict):
    role: Literal["system", "developer", "user", "assistant"] = Field(
        description='"system", "developer", "user" or "assistant"; tools are not supported'
    )
    # OpenAI's clients send an earlier answer back with these, empty.
    tool_calls: NoItems | None = Field(None, description="empty; tools are not supported")
    function_call: None = Field(None, description="null; tools are not supported")
    audio: None = Field(None, description="null; audio is not supported")
    refusal: None = Field(None, description="null")
    parsed: Any = Field(None, description="anything; it repeats the content")
    annotations: NoItems | None = Field(None, description="empty")
    name: str | None = Field(None, max_length=256, description="a short string")
    content: str | Annotated[list[TextPart], Field(fail_fast=True)] = Field(
        description="a string or a list of text parts"
    )

    def plain(self) -> dict[str, str]:
        content = self.content if isinstance(self.content, str) else _join([part.text for part in self.content])
        role = "system" if self.role == "developer" else self.role
        return {"role": role, "content": content} | ({"name": self.name} if self.name else {})


Messages = Annotated[list[Message], Field(min_length=1, fail_fast=True)]
MESSAGES_ARE = 'a list of one or more messages such as {"role": "user", "content": "Hello"}'


def chat_of(messages: list[Message]) -> Chat:
    return Chat([message.plain() for message in messages])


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

    def options(self, **renamed: Any) -> Options:
        """The fields that have an option's name, and any others."""
        same = {option.name: getattr(self, option.name) for option in fields(Options) if hasattr(self, option.name)}
        return Options(**same | renamed)
