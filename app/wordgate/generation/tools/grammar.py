"""The grammar of an answer that may call tools, in llguidance's Lark."""

from collections.abc import Mapping
from typing import Any

from wordgate.core.errors import BadInputError
from wordgate.generation import schemas
from wordgate.generation.answer_parser import AnswerLayout
from wordgate.generation.request import Tool, Tools
from wordgate.generation.schemas import literal
from wordgate.translation.documents import Notice

MAX_CALLS = 32
# With any of these, properties may come from elsewhere than `properties`.
_OPEN_KEYWORDS = frozenset(
    {"additionalProperties", "patternProperties", "minProperties", "$ref", "allOf", "anyOf", "oneOf"}
)


def calls_grammar(tools: Tools, layout: AnswerLayout, or_text: bool) -> tuple[str, list[Notice]]:
    """Slow for large schemas. Raises BadInputError."""
    format = layout.calls
    assert format
    rules, warnings = [], []
    callable_tools = [tool for tool in tools.offered if tools.named in (None, tool.name)]
    for index, tool in enumerate(callable_tools):
        schema, unheld = _held_schema(tool)
        rules += [f"call_{index}: {literal(tool.name + format.middle)} arguments_{index}"]
        rules += [f"arguments_{index}: %json {schema}"]
        if unheld:
            message = f"The arguments of {tool.name} are not held to all of its schema: {unheld}."
            warnings.append(Notice("schema_not_enforced", message))
    rules.append("call: " + " | ".join(f"call_{index}" for index in range(len(callable_tools))))
    several = format.between and tools.parallel and not tools.named
    more = f"({literal(format.between or '')} call){{0,{MAX_CALLS - 1}}}" if several else ""
    closing = r"/\s?<\/answer>/?" if layout.wrapped else ""
    rules.append(f"calls: call {more} {literal(format.end)} {closing}")
    if not or_text:
        answer = f"BLANKS? {literal(format.start)} calls"
    elif format.trigger:
        answer = f"TEXT | until_call {literal(format.start.removeprefix(format.trigger))} calls"
        rules += [f"until_call[lazy]: (ANY {literal(format.trigger)}){_not_reasoning(layout)}"]
        rules += [f"TEXT: ANY{_not_reasoning(layout)}"]
    else:
        answer = "TEXT | until_call calls"
        rules += [f"until_call[lazy]: /\\s*/ {literal(format.start)}", f"TEXT: ANY{_not_reasoning(layout)}"]
    return schemas.after_reasoning(answer, rules, layout, is_free=or_text), warnings


def _not_reasoning(layout: AnswerLayout) -> str:
    """A call that reasoning only speaks of is no call."""
    return "" if layout.in_reasoning else f" & ~(/\\s*/ {literal(layout.reasoning[0])} ANY)"


def _held_schema(tool: Tool) -> tuple[str, str]:
    """Its text, and what of it llguidance cannot hold."""
    schema = {"type": "object", **tool.parameters}
    try:
        if schema["type"] != "object":
            raise schemas.UnusableSchemaError("its type must be object")
        return schemas.checked(
            _closed(schema) if tool.parameters else _closed({**schema, "properties": {}}), tool.strict
        )
    except schemas.UnusableSchemaError as error:
        message = f"The parameters of {tool.name} cannot be used: {error.reason}."
        raise BadInputError(message, "invalid_schema", "tools") from None


def _closed(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """JSON Schema allows unlisted properties, but a function fails on an argument that it does not have."""
    properties, required = schema.get("properties"), schema.get("required", [])
    if not isinstance(properties, Mapping) or not isinstance(required, list) or _OPEN_KEYWORDS & schema.keys():
        return schema
    lists_all = all(isinstance(name, str) and name in properties for name in required)
    return {**schema, "additionalProperties": False} if lists_all else schema
