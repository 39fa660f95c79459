"""What a protocol asks of the generator, and what it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Dictionaries

DEFAULT_NEW_TOKENS = 256

FinishReason = Literal["stop", "length", "tool_calls"]


@dataclass(frozen=True)
class Chat:
    """Each message has a role and a content: text, which may be empty, or for TranslateGemma parts.

    As in OpenAI's API, the assistant's may have `tool_calls`, each `{id, type, function: {name, arguments}}` with its
    arguments as text, and a message of the role `tool` has a `tool_call_id`.
    """

    messages: Sequence[Mapping[str, Any]]
    template_variables: Mapping[str, str | bool] = field(default_factory=dict)

    @property
    def text(self) -> str:
        contents = (message["content"] for message in self.messages)
        return "\n".join(each if isinstance(each, str) else "".join(p["text"] for p in each) for each in contents)


Prompt = str | Sequence[int] | Chat


@dataclass(frozen=True)
class Tool:
    name: str
    description: str | None
    parameters: Mapping[str, Any]  # a JSON schema
    strict: bool = False


@dataclass(frozen=True)
class Tools:
    offered: Sequence[Tool]
    choice: Literal["auto", "none", "required"] = "auto"
    named: str | None = None  # with "required", the one that must be called, once
    parallel: bool = True


@dataclass(frozen=True)
class Options:
    """None stands for the checkpoint's default."""

    max_new_tokens: int | None = None
    max_length: int | None = None
    default_new_tokens: int | None = DEFAULT_NEW_TOKENS  # when neither of those is given; None is the whole context
    min_new_tokens: int | None = None
    do_sample: bool | None = None
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    logit_bias: Mapping[int, float] | None = None
    seed: int | None = None
    eos_token_id: int | Sequence[int] | None = None
    stop: str | Sequence[str] | None = None
    json_schema: Mapping[str, Any] | None = None
    lang: str | None = None
    dictionaries: Dictionaries | None = None  # a stored glossary, for `lang`
    return_full_text: bool | None = None
    tools: Tools | None = None
    top_logprobs: int | None = None  # 0 asks for only the chosen tokens' log-probabilities
    reasoning_effort: str | None = None  # as OpenAI names it; "none" asks the model not to reason

    @property
    def stops(self) -> Sequence[str]:
        return [self.stop] if isinstance(self.stop, str) else self.stop or ()


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class CallStart:
    id: str
    name: str


@dataclass(frozen=True)
class CallArguments:
    """More of the JSON of the call that began last."""

    text: str


@dataclass(frozen=True)
class TokenLogprob:
    utf8: bytes  # which may be part of a character
    logprob: float
    top: Sequence["TokenLogprob"] = ()


# An answer comes in these. Text is a plain string, and a token's log-probability comes no later than its text.
Delta = str | Reasoning | CallStart | CallArguments | TokenLogprob


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: str = ""


@dataclass
class Answer:
    """Fills in as the answer is read."""

    model: str
    prompt_tokens: int = 0
    text: str = ""
    original_text: str | None = None  # the English, with `lang`
    completion_tokens: int = 0
    reused_tokens: int = 0
    delivered_tokens: int = 0  # so far, where `completion_tokens` may be known only at the end
    finish_reason: FinishReason = "stop"
    warnings: list[Notice] = field(default_factory=list)
    reasoning: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    logprobs: list[TokenLogprob] = field(default_factory=list)

    def add(self, delta: Delta) -> None:
        match delta:
            case str():
                self.text += delta
            case Reasoning():
                self.reasoning += delta.text
            case CallStart():
                self.tool_calls.append(ToolCall(delta.id, delta.name))
            case CallArguments():
                self.tool_calls[-1].arguments += delta.text
            case TokenLogprob():
                self.logprobs.append(delta)

    @property
    def interpreted(self) -> dict[str, Any]:
        """What `lang` adds to a response. A remote engine may add warnings without it."""
        warnings = [vars(notice) for notice in self.warnings]
        if self.original_text is None:
            return {"warnings": warnings} if warnings else {}
        return {"original_text": self.original_text, "warnings": warnings}
