"""Tools for an engine whose chat template has none: they go in a prompt, and the calls are read from the text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from wordgate.generation.request import Chat, Options, Tool, Tools
from wordgate.generation.tools import history

OPENING = "<tool_call>"
_BEFORE_CALL, _AFTER_CALL = re.compile(rf"\s*({OPENING}\s*)?"), re.compile(r"\s*(</tool_call>\s*)?")
_DECODER = json.JSONDecoder()


def with_tools_in_prompt(chat: Chat, options: Options) -> tuple[Chat, Options]:
    """What to send the engine. A forced call is the whole answer, as JSON that a schema holds."""
    tools = options.tools
    offered = [tool for tool in tools.offered if tools.named in (None, tool.name)] if tools else []
    if offered or history.has_calls(chat.messages):
        chat = replace(chat, messages=history.with_supplied_prompt(chat.messages, offered, has_system_role=True))
    schema = _call_schema(offered) if tools and tools.choice == "required" else options.json_schema
    return chat, replace(options, tools=None, json_schema=schema)


def _call_schema(tools: list[Tool]) -> dict[str, Any]:
    calls, definitions = [], {}
    for index, tool in enumerate(tools):
        place = f"#/$defs/tool{index}"
        definitions[f"tool{index}"] = _moved({"type": "object", "properties": {}, **tool.parameters}, place)
        properties = {"name": {"const": tool.name}, "arguments": {"$ref": place}}
        calls.append(
            {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
        )
    return {"anyOf": calls, "$defs": definitions}


def _moved(part: Any, place: str) -> Any:
    """A schema's references start from the root, which it no longer is."""
    if isinstance(part, list):
        return [_moved(each, place) for each in part]
    if not isinstance(part, Mapping):
        return part
    moved = {key: _moved(value, place) for key, value in part.items()}
    if isinstance(reference := part.get("$ref"), str) and reference.startswith("#"):
        moved["$ref"] = place + reference.removeprefix("#")
    return moved


class CallFinder:
    """No grammar holds these calls, so they are read only at the end, and what is no call goes back as text."""

    def __init__(self, tools: Tools) -> None:
        self._names = [tool.name for tool in tools.offered]
        self._is_calling = tools.choice == "required"
        self._held: list[str] = []

    def text_before_calls(self, text: str) -> str:
        if self._is_calling:
            self._held.append(text)
            return ""
        text = "".join(self._held) + text
        start = text.find(OPENING)
        self._is_calling = start >= 0
        if not self._is_calling:
            start = text.rfind("<")
            start = start if start >= 0 and OPENING.startswith(text[start:]) else len(text)
        self._held = [text[start:]]
        return text[:start]

    def finish(self) -> Iterator[dict[str, Any] | str]:
        """Each call as an engine would send it, and then any text that is left."""
        text, position, index = "".join(self._held), 0, 0
        while found := self._call_at(text, position):
            function, position = found
            yield {"index": index, "function": function}
            index += 1
        yield text[position:]

    def _call_at(self, text: str, position: int) -> tuple[dict[str, Any], int] | None:
        try:
            call, end = _DECODER.raw_decode(text, _after(_BEFORE_CALL, text, position))
        except (ValueError, RecursionError):
            return None
        if not isinstance(call, dict) or call.get("name") not in self._names or call.keys() - {"name", "arguments"}:
            return None
        return call, _after(_AFTER_CALL, text, end)


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
