"""The requests of OpenAI's chat and completion routes."""

from typing import Annotated, Any, Literal

from pydantic import Field

from wordgate.api.protocols.generation_fields import MESSAGES_ARE, GenerationFields, Messages, Strict
from wordgate.api.protocols.openai.tool_fields import ToolFields
from wordgate.core.errors import BadInputError
from wordgate.generation.request import Options, Prompt

MAX_BIASES = 1024
COMPLETION_TOKENS = 16  # OpenAI's default
MAX_CHOICES = 128
MAX_TOP_LOGPROBS = 20
_COUNT_IS = f"a whole number from 0 to {MAX_TOP_LOGPROBS}"

TokenId = Annotated[str, Field(pattern=r"^[0-9]{1,9}$")]
Tokens = Annotated[list[int], Field(min_length=1, fail_fast=True)]
TopCount = Annotated[int, Field(ge=0, le=MAX_TOP_LOGPROBS)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def _unsupported(neutral: str) -> Any:
    return Field(None, description=f"{neutral}; anything else is not supported")


class StreamOptions(Strict):
    include_usage: bool | None = Field(None, description="true or false")
    include_obfuscation: bool | None = Field(None, description="true or false")


class NamedSchema(Strict):
    name: str | None = Field(None, description="a string")
    description: str | None = Field(None, description="a string")
    strict: bool | None = Field(None, description="true or false")
    schema_: dict[str, Any] = Field(alias="schema", description="a JSON schema, as an object")


class ResponseFormat(Strict):
    type: Literal["text", "json_object", "json_schema"] = Field(description='"text", "json_object" or "json_schema"')
    json_schema: NamedSchema | None = Field(None, description='an object such as {"name": "a", "schema": {}}')

    def chosen_schema(self) -> dict[str, Any] | None:
        if (self.type == "json_schema") != bool(self.json_schema):
            message = 'response_format.json_schema must be given when the type is "json_schema", and only then.'
            raise BadInputError(message, "invalid_field", "response_format")
        if self.json_schema:
            return self.json_schema.schema_
        return {"type": "object"} if self.type == "json_object" else None


class TemplateVariables(Strict):
    enable_thinking: bool | None = Field(None, description="true or false")


class OpenAIFields(GenerationFields):
    model: str | None = Field(None, description="a string")
    max_tokens: int | None = Field(None, ge=1, description="a whole number from 1 up")
    presence_penalty: float | None = Field(None, ge=-2, le=2, description="a number from -2 to 2")
    frequency_penalty: float | None = Field(None, ge=-2, le=2, description="a number from -2 to 2")
    logit_bias: dict[TokenId, Annotated[float, Field(ge=-100, le=100)]] | None = Field(
        None, max_length=MAX_BIASES, description=f"an object that maps up to {MAX_BIASES} token ids to -100 to 100"
    )
    response_format: ResponseFormat | None = Field(None, description='an object such as {"type": "json_object"}')
    stream_options: StreamOptions | None = Field(None, description='an object such as {"include_usage": true}')
    n: int | None = Field(None, ge=1, le=MAX_CHOICES, description=f"a whole number from 1 to {MAX_CHOICES}")

    # These concern billing, records and speed, and never the answer.
    metadata: Any = None
    prediction: Any = None
    prompt_cache_key: Any = None
    prompt_cache_options: Any = None
    prompt_cache_retention: Any = None
    safety_identifier: Any = None
    service_tier: Any = None
    store: Any = None
    user: Any = None

    def options(self, **renamed: Any) -> Options:
        biases = {int(token): bias for token, bias in (self.logit_bias or {}).items()}
        schema = self.response_format.chosen_schema() if self.response_format else None
        if (top_logprobs := self.chosen_logprobs()) is not None and self.lang:
            message = "logprobs cannot be used with lang, since the model's tokens are not the translation's."
            raise BadInputError(f"{message} Leave one out.", "invalid_field", "logprobs")
        if (self.n or 1) > 1 and self.temperature is None:
            renamed["temperature"] = 1.0  # OpenAI's default; a checkpoint that does not sample would repeat itself
        return super().options(logit_bias=biases, json_schema=schema, top_logprobs=top_logprobs, **renamed)

    def chosen_logprobs(self) -> int | None:
        """As `Options.top_logprobs`."""
        raise NotImplementedError


class ChatRequest(ToolFields, OpenAIFields):
    messages: Messages = Field(description=MESSAGES_ARE)
    max_completion_tokens: int | None = Field(None, ge=1, description="a whole number from 1 up")
    logprobs: bool | None = Field(None, description="true or false")
    top_logprobs: TopCount | None = Field(None, description=_COUNT_IS)
    reasoning_effort: Effort | None = Field(
        None, description='"none", "minimal", "low", "medium", "high", "xhigh" or "max"'
    )
    chat_template_kwargs: TemplateVariables | None = Field(
        None, description='an object such as {"enable_thinking": false}'
    )

    modalities: list[Literal["text"]] | None = _unsupported('["text"]')
    verbosity: Literal["medium"] | None = _unsupported('"medium"')
    audio: None = _unsupported("null")
    moderation: None = _unsupported("null")
    web_search_options: None = _unsupported("null")

    def options(self, **renamed: Any) -> Options:
        limit = min(filter(None, (self.max_completion_tokens, self.max_tokens)), default=None)
        renamed |= {"tools": self.chosen_tools(), "reasoning_effort": self._chosen_effort()}
        return super().options(max_new_tokens=limit, default_new_tokens=None, **renamed)

    def chosen_logprobs(self) -> int | None:
        if self.top_logprobs and not self.logprobs:
            raise BadInputError("top_logprobs needs logprobs to be true.", "invalid_field", "top_logprobs")
        return (self.top_logprobs or 0) if self.logprobs else None

    def _chosen_effort(self) -> str | None:
        thinks = self.chat_template_kwargs.enable_thinking if self.chat_template_kwargs else None
        if thinks is None:
            return self.reasoning_effort
        if self.reasoning_effort and thinks == (self.reasoning_effort == "none"):
            message = "reasoning_effort contradicts chat_template_kwargs.enable_thinking. Send only one of them."
            raise BadInputError(message, "invalid_field", "reasoning_effort")
        return self.reasoning_effort or ("medium" if thinks else "none")


class CompletionRequest(OpenAIFields):
    prompt: str | Tokens | Annotated[list[str | Tokens], Field(min_length=1, fail_fast=True)] = Field(
        description="a string, a list of token ids, or a list of either"
    )
    echo: bool | None = Field(None, description="true or false")
    logprobs: Annotated[bool, Field(le=False)] | TopCount | None = Field(None, description=_COUNT_IS)

    best_of: int | None = _unsupported("1 or the same as n")
    suffix: Literal[""] | None = _unsupported("empty")
    parallel_tool_calls: Any = None  # some clients send it to every route

    def prompts(self) -> list[Prompt]:
        prompt: Any = self.prompt
        prompts: list[Prompt] = [prompt] if isinstance(prompt, str) or isinstance(prompt[0], int) else prompt
        if self.echo and not all(isinstance(each, str) for each in prompts):
            raise BadInputError("echo needs a prompt of text, not of token ids.", "invalid_field", "echo")
        return prompts

    def options(self, **renamed: Any) -> Options:
        if self.best_of not in (None, 1, self.n):
            message = "best_of must be 1 or the same as n. Ask for n choices with logprobs, and pick among them."
            raise BadInputError(message, "invalid_field", "best_of")
        limits = {"max_new_tokens": self.max_tokens, "default_new_tokens": COMPLETION_TOKENS}
        return super().options(return_full_text=self.echo, **limits, **renamed)

    def chosen_logprobs(self) -> int | None:
        if self.logprobs is None or self.logprobs is False:  # 0 asks for them
            return None
        if self.echo:
            message = "logprobs cannot be used with echo, since a prompt's log-probabilities are not computed."
            raise BadInputError(f"{message} Leave one out.", "invalid_field", "logprobs")
        return self.logprobs
