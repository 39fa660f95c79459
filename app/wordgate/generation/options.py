"""Settle a request's options against the model's defaults and limits."""

import json
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.settings import Settings
from wordgate.engine.causal.sampler import SamplingParams
from wordgate.engine.spec import GeneratorSpec
from wordgate.generation.request import Chat, Options, Prompt, Tools

MAX_TOOLS = 128
MAX_TOOL_CHARACTERS = 400_000
# Wider than OpenAI's, since MCP's tools have names such as files/read.text.
TOOL_NAME = re.compile(r"[\w.:/-]{1,128}")


def check_options(prompt: Prompt, options: Options, settings: Settings) -> None:
    """What holds for any engine."""
    if isinstance(prompt, Chat) and len(prompt.messages) > settings.max_items:
        raise TooLargeError.over(len(prompt.messages), "messages", settings.max_items, "MAX_ITEMS")
    asked = max(options.max_new_tokens or 0, options.min_new_tokens or 0)
    if settings.max_new_tokens and asked > settings.max_new_tokens:
        message = f"{asked} new tokens are asked for; the limit is {settings.max_new_tokens}."
        raise BadInputError(f"{message} Ask for fewer, or raise WORDGATE_MAX_NEW_TOKENS.", "invalid_field")
    others = {
        "lang": options.lang,
        "min_new_tokens": options.min_new_tokens or None,
        "eos_token_id": options.eos_token_id,
    }
    for other, value in others.items():
        if value is not None and options.json_schema is not None:
            message = f"{other} cannot be used with a JSON schema, since it could break the JSON. Leave one out."
            raise BadInputError(message, "invalid_field", other)
    if options.tools:
        _check_tools(prompt, options.tools)
    if options.tools and options.tools.offered and options.tools.choice != "none":
        for other in ("min_new_tokens", "eos_token_id"):
            if others[other] is not None:
                message = f"{other} cannot be used with tools, since it could break a call. Leave one out."
                raise BadInputError(message, "invalid_field", other)


def _check_tools(prompt: Prompt, tools: Tools) -> None:
    def refuse(message: str, field: str = "tools") -> NoReturn:
        raise BadInputError(message, "invalid_field", field)

    names = [tool.name for tool in tools.offered]
    if names and not isinstance(prompt, Chat):
        refuse("Tools need messages, not a raw prompt.")
    if len(names) > MAX_TOOLS:
        refuse(f"There are {len(names)} tools, and the limit is {MAX_TOOLS}. Offer fewer.")
    for name in names:
        if not TOOL_NAME.fullmatch(name):
            refuse(f"A tool is named {name[:140]!r}. Use up to 128 letters, digits and the signs _ - . : /")
        if names.count(name) > 1:
            refuse(f"Two tools are named {name}. Give each its own name.")
    size = sum(len(json.dumps(tool.parameters, ensure_ascii=False)) for tool in tools.offered)
    if size > MAX_TOOL_CHARACTERS:
        refuse(f"The tools' parameters have {size} characters, and the limit is {MAX_TOOL_CHARACTERS}. Offer fewer.")
    if tools.named is not None and tools.named not in names:
        refuse(f"tool_choice names {tools.named[:140]!r}, which is not among the tools.", "tool_choice")
    if tools.choice == "required" and not names:
        refuse("tool_choice requires a call, but there are no tools.", "tool_choice")


def choose_sampling(options: Options, spec: GeneratorSpec) -> SamplingParams:
    def chosen(name: str) -> Any:
        value = getattr(options, name)
        return spec.defaults[name] if value is None else value

    # Asking for a temperature or a cut-off means asking to sample, whatever the checkpoint prefers.
    asks_to_sample = any(value is not None for value in (options.temperature, options.top_k, options.top_p))
    samples = options.do_sample
    if samples is None:
        samples = asks_to_sample or spec.defaults["do_sample"]
    asked_ends = [options.eos_token_id] if isinstance(options.eos_token_id, int) else options.eos_token_id
    end_tokens = asked_ends or spec.end_tokens
    require_known_tokens("eos_token_id", end_tokens, spec)
    require_known_tokens("logit_bias", options.logit_bias or (), spec)
    return SamplingParams(
        end_tokens=frozenset(end_tokens),
        min_new_tokens=options.min_new_tokens or 0,
        temperature=chosen("temperature") if samples else 0.0,
        top_k=chosen("top_k"),
        top_p=chosen("top_p"),
        repetition_penalty=chosen("repetition_penalty"),
        presence_penalty=options.presence_penalty or 0.0,
        frequency_penalty=options.frequency_penalty or 0.0,
        logit_bias=options.logit_bias or {},
        seed=options.seed,
        top_logprobs=options.top_logprobs,
    )


def require_known_tokens(field: str, tokens: Iterable[int], spec: GeneratorSpec) -> None:
    for token in tokens:
        if not 0 <= token < spec.vocabulary:
            message = f"{field} has the token {token}, but the model's run from 0 to {spec.vocabulary - 1}."
            raise BadInputError(message, "invalid_field", field)


def asked_length(options: Options) -> int | None:
    """The most new tokens, before any limit. None where the protocol has no default."""
    if options.max_new_tokens:
        return options.max_new_tokens
    if options.default_new_tokens:
        return max(options.default_new_tokens, options.min_new_tokens or 0)
    return None


def choose_length(options: Options, prompt_tokens: int, context: int, settings: Settings) -> int:
    """The most new tokens. A number that was asked for is either given in full or refused."""
    if settings.max_prompt_tokens and prompt_tokens > settings.max_prompt_tokens:
        raise TooLargeError.over(prompt_tokens, "tokens of prompt", settings.max_prompt_tokens, "MAX_PROMPT_TOKENS")
    room = context - prompt_tokens
    fits_anyway = options.max_length is not None and options.max_length <= context
    if room < (1 if fits_anyway else options.max_new_tokens or 1):
        raise too_long(f"{prompt_tokens} tokens", context, options.max_new_tokens)
    limits = [room, options.max_new_tokens, settings.max_new_tokens]
    if options.max_length is not None:
        if options.max_length <= prompt_tokens:
            message = (
                f"The prompt has {prompt_tokens} tokens, which max_length ({options.max_length}) includes. Raise it."
            )
            raise BadInputError(message, "invalid_field", "max_length")
        limits.append(options.max_length - prompt_tokens)
    else:
        limits.append(asked_length(options))
    most = min(limit for limit in limits if limit is not None)
    if (options.min_new_tokens or 0) > most:
        message = f"min_new_tokens is {options.min_new_tokens}, but there is room for only {most}. Lower it."
        raise BadInputError(message, "invalid_field", "min_new_tokens")
    return most


def too_long(prompt_size: str, context: int, new_tokens: int | None = None) -> BadInputError:
    asked, advice = (f" and {new_tokens} more are asked for", " or ask for fewer") if new_tokens else ("", "")
    message = f"The prompt has {prompt_size}{asked}, but the context holds {context}. Shorten the prompt{advice}."
    return BadInputError(message, "context_length_exceeded")
