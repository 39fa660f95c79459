"""Say a request in the dialect of another OpenAI-compatible engine, or refuse what it would silently ignore."""

from typing import Any

from wordgate.core.errors import BadInputError
from wordgate.generation.options import asked_length
from wordgate.generation.request import Chat, Options, Prompt, Tools

STANDARD = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "logit_bias", "seed")
# Our options beyond OpenAI's, by the `owned_by` with which an engine lists its models.
EXTRAS = {
    "vllm": {"top_k": "top_k", "repetition_penalty": "repetition_penalty", "min_new_tokens": "min_tokens"},
    "llamacpp": {"top_k": "top_k", "repetition_penalty": "repeat_penalty"},
    "wordgate": {name: name for name in ("top_k", "repetition_penalty", "min_new_tokens")},
}
WITH_TEMPLATE_VARIABLES = ("vllm", "llamacpp", "sglang")


def remote_request(prompt: Prompt, options: Options, engine: str, most_new_tokens: int | None) -> dict[str, Any]:
    body: dict[str, Any] = {name: value for name in STANDARD if (value := getattr(options, name)) not in (None, {})}
    for name in ("top_k", "repetition_penalty", "min_new_tokens", "max_length", "eos_token_id"):
        if (value := getattr(options, name)) is None:
            continue
        if name not in EXTRAS.get(engine, ()):
            raise BadInputError(f"The remote engine does not support {name}. Leave it out.", "invalid_field", name)
        body[EXTRAS[engine][name]] = value
    if options.do_sample is False:
        body["temperature"] = 0
    limits = [limit for limit in (asked_length(options), most_new_tokens) if limit]
    if limits:
        body["max_tokens"] = min(limits)
    if options.stops:
        body["stop"] = options.stops
    if options.json_schema is not None and engine == "llamacpp":
        body["json_schema"] = options.json_schema
    elif options.json_schema is not None:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": options.json_schema},
        }
    body |= _chat_fields(prompt, options, engine) if isinstance(prompt, Chat) else {"prompt": prompt}
    if (top := options.top_logprobs) is not None:
        top = max(top, 1) if engine == "llamacpp" else top  # to which 0 means no log-probabilities at all
        body |= {"logprobs": True, "top_logprobs": top} if isinstance(prompt, Chat) else {"logprobs": top}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    # Counts in every chunk, since an answer that is stopped never reaches the last.
    if engine == "vllm":
        body["stream_options"]["continuous_usage_stats"] = True
    if engine == "llamacpp":
        body["timings_per_token"] = True
    return body


def _chat_fields(chat: Chat, options: Options, engine: str) -> dict[str, Any]:
    fields: dict[str, Any] = {"messages": chat.messages}
    if options.tools:
        fields |= _tool_fields(options.tools, engine)
    variables, effort = dict(chat.template_variables), options.reasoning_effort
    if effort:
        variables["enable_thinking"] = effort != "none"
    # llama.cpp may not read the field, and older versions of the others refuse "none".
    if effort not in (None, "none") and engine == "llamacpp":
        variables["reasoning_effort"] = str(effort)
    elif effort and (effort != "none" or engine not in WITH_TEMPLATE_VARIABLES):
        fields["reasoning_effort"] = effort
    if variables and engine in WITH_TEMPLATE_VARIABLES:
        fields["chat_template_kwargs"] = variables
    return fields


def _tool_fields(tools: Tools, engine: str) -> dict[str, Any]:
    offered = tools.offered
    choice: Any = {"type": "function", "function": {"name": tools.named}} if tools.named else tools.choice
    if tools.named and engine == "llamacpp":  # which takes a named choice for "auto"
        offered, choice = [tool for tool in offered if tool.name == tools.named], "required"
    functions = [
        {"name": tool.name, "description": tool.description or "", "parameters": tool.parameters}
        | ({"strict": True} if tool.strict else {})
        for tool in offered
    ]
    return {
        "tools": [{"type": "function", "function": function} for function in functions],
        "tool_choice": choice,
        "parallel_tool_calls": tools.parallel and not tools.named,  # always, since llama.cpp's default is not OpenAI's
    }
