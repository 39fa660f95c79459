"""Show a model its tools, and the calls and results so far: through its template, or in a prompt of our own."""

import hashlib
import json
from collections.abc import Iterator, Sequence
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
SUPPLIED_PROMPT = """You can call these functions:
<tools>
{tools}
</tools>

When a function would help with the request, call it like this, and write nothing else:
<tool_call>
{{"name": "the function's name", "arguments": {{"a parameter": "its value"}}}}
</tool_call>

Its result then comes in <tool_response> tags. Use it to answer in plain words.
If no function is needed, just answer."""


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
    turns = [(message["role"], _as_text(message)) for message in messages]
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
        return f"<tool_response>\n{text}\n</tool_response>"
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
