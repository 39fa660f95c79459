"""Show a model its tools, and the calls and results so far: through its template, or in a prompt of our own."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from wordgate.generation.request import Tool
from wordgate.generation.tools.formats import CallFormat, Message

# Hermes' format, which is the commonest in what models are trained on.
SUPPLIED_FORMAT = CallFormat(
    start='<tool_call>\n{"name": "',
    middle='", "arguments": ',
    between='}\n</tool_call>\n<tool_call>\n{"name": "',
    end="}\n</tool_call>",
)
# Small models are swayed by every word here, so try a change on SmolLM2-1.7B. It copies any tag that results come in.
SUPPLIED_PROMPT = """# Tools

You may use these functions when a request needs them:
<tools>
{tools}
</tools>

A call looks like this:
<tool_call>
{{"name": "the function's name", "arguments": {{"a parameter": "its value"}}}}
</tool_call>

# Instructions

You are a helpful AI assistant. Call a function if it matches the request. \
Answer all other questions and writing tasks yourself, without a function."""
BEFORE_RESULT = "The function returned:\n"
# Without this, it makes the same call again.
AFTER_RESULTS = "If that is enough, tell me the answer in plain words."


def has_calls(messages: Sequence[Message]) -> bool:
    return any(message.get("tool_calls") or message["role"] == "tool" for message in messages)


def describe(tool: Tool) -> dict[str, Any]:
    """Templates take it for granted that there is a description, and properties."""
    parameters = {"type": "object", "properties": {}, **tool.parameters}
    return {"name": tool.name, "description": tool.description or "", "parameters": parameters}


def for_template(messages: Sequence[Message], format: CallFormat) -> list[Message]:
    names: dict[str, str] = {}
    shown: list[Message] = []
    for message in messages:
        fields = {key: value for key, value in message.items() if key != "tool_calls"}
        if calls := message.get("tool_calls"):
            names |= {call["id"]: call["function"]["name"] for call in calls}
            fields["tool_calls"] = [_template_call(call) for call in calls]
        elif message["role"] == "tool":
            id = message.get("tool_call_id", "")
            fields |= {"tool_call_id": _short_id(id), "name": names.get(id, message.get("name", ""))}
        shown.append(fields)
    return shown if format.between else list(_one_call_a_turn(shown))


def with_supplied_prompt(messages: Sequence[Message], tools: Sequence[Tool], has_system_role: bool) -> list[Message]:
    """Only the roles that every template has, and never one twice running."""
    turns = []
    for message, following in zip_longest(messages, messages[1:]):
        turns.append((message["role"], _as_text(message)))
        if message["role"] == "tool" and (following is None or following["role"] == "assistant"):
            turns.append(("user", AFTER_RESULTS))
    if tools:
        prompt = SUPPLIED_PROMPT.format(tools="\n".join(_json(describe(tool)) for tool in tools))
        turns.insert(1 if turns and turns[0][0] == "system" else 0, ("system", prompt))
    merged: list[tuple[str, list[str]]] = []
    for role, text in turns:
        shown_role = "user" if role == "tool" or (role == "system" and not has_system_role) else role
        if not merged or merged[-1][0] != shown_role:
            merged.append((shown_role, []))
        merged[-1][1].append(text)
    return [{"role": role, "content": "\n\n".join(texts)} for role, texts in merged]


def _as_text(message: Message) -> str:
    content = message["content"]
    text = content if isinstance(content, str) else "".join(part["text"] for part in content)
    if message["role"] == "tool":
        return BEFORE_RESULT + text
    start, middle, end = SUPPLIED_FORMAT.start, SUPPLIED_FORMAT.middle, SUPPLIED_FORMAT.end
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [f"{start}{each['name']}{middle}{each['arguments'] or '{}'}{end}" for each in functions]
    return "\n".join(filter(None, [text, *calls]))


def _template_call(call: Message) -> Message:
    arguments = call["function"]["arguments"]
    try:
        parsed = json.loads(arguments or "{}")
    except (ValueError, RecursionError):  # clients send back calls that were cut off
        parsed = arguments
    function = {"name": call["function"]["name"], "arguments": parsed}
    return {"id": _short_id(call["id"]), "type": "function", "function": function}


def _short_id(id: str) -> str:
    """Mistral's templates insist on nine letters or digits, and no other minds."""
    return id if len(id) == 9 and id.isalnum() else hashlib.sha256(id.encode()).hexdigest()[:9]


def _one_call_a_turn(messages: Sequence[Message]) -> Iterator[Message]:
    """Each of several calls goes just before its result."""
    waiting: dict[str, Message] = {}
    for message in messages:
        if message["role"] != "tool":
            yield from waiting.values()
            waiting = {}
        elif message["tool_call_id"] in waiting:
            yield waiting.pop(message["tool_call_id"])
        if calls := message.get("tool_calls"):
            for index, call in enumerate(calls):
                if call["id"] in waiting:
                    yield waiting.pop(call["id"])
                content = "" if index else message["content"]
                waiting[call["id"]] = {**message, "content": content, "tool_calls": [call]}
        else:
            yield message
    yield from waiting.values()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
