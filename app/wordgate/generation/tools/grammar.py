"""The grammar of an answer that may call tools, in llguidance's Lark."""

from wordgate.core.errors import BadInputError
from wordgate.generation import schemas
from wordgate.generation.answer_parser import AnswerLayout
from wordgate.generation.request import Tool, Tools
from wordgate.generation.schemas import literal
from wordgate.generation.tools.formats import CallFormat, ParameterTags
from wordgate.generation.tools.parameters import Schema, closed, property_schema, text_choices
from wordgate.translation.documents import Notice

MAX_CALLS = 32


def calls_grammar(tools: Tools, layout: AnswerLayout) -> tuple[str, list[Notice]]:
    """Slow for large schemas. Raises BadInputError."""
    format = layout.calls
    assert format
    rules, warnings = [], []
    callable_tools = [tool for tool in tools.offered if tools.named in (None, tool.name)]
    for index, tool in enumerate(callable_tools):
        schema, unheld = _held(tool, closed(tool.parameters))
        if unheld:
            message = f"The arguments of {tool.name} are not held to all of its schema: {unheld}."
            warnings.append(Notice("schema_not_enforced", message))
        rules.append(f"call_{index}: {literal(tool.name + format.middle)} arguments_{index}")
        rules += (
            _tagged(f"arguments_{index}", tool, format.tags) if format.tags else [f"arguments_{index}: %json {schema}"]
        )
    rules.append("call: " + " | ".join(f"call_{index}" for index in range(len(callable_tools))))
    if format.tags:
        rules.append(f"bare_value[lazy]: ANY {literal(format.tags.after_value)}")
    several = format.between and tools.parallel and not tools.named
    more = f"({literal(format.between or '')} call){{0,{MAX_CALLS - 1}}}" if several else ""
    closing = r"/\s?<\/answer>/?" if layout.wrapped else ""
    rules.append(f"calls: call {more} {literal(format.end)} {closing}")
    answer = f"{format.lead and format.lead + '?'} {literal(format.start)} calls"
    if or_text := tools.choice != "required":
        answer, text_rules = _text_or_calls(format, layout)
        rules += text_rules
    return schemas.after_reasoning(answer, rules, layout, is_free=or_text), warnings


def _text_or_calls(format: CallFormat, layout: AnswerLayout) -> tuple[str, list[str]]:
    # A call that reasoning only speaks of is no call.
    not_reasoning = "" if layout.in_reasoning else rf" & ~(/\s*/ {literal(layout.reasoning[0])} ANY)"
    text = f"TEXT: ANY{not_reasoning}"
    if format.trigger:
        answer = f"TEXT | until_call {literal(format.start.removeprefix(format.trigger))} calls"
        return answer, [text, f"until_call[lazy]: (ANY {literal(format.trigger)}){not_reasoning}"]
    answer = "TEXT | until_call calls" + (f" | {format.lead} {literal(format.start)} calls" if format.lead else "")
    return answer, [text, rf"until_call[lazy]: /\s*/ {literal(format.start)}"]


def _tagged(rule: str, tool: Tool, tags: ParameterTags) -> list[str]:
    schema, rules, sequence = closed(tool.parameters), [], []
    for index, key in enumerate(schema["properties"]):
        name, choices = f"{rule}_{index}", text_choices(schema, key)
        if choices is None:
            value = f"{name}_json {literal(tags.after_value)}"
            rules.append(f"{name}_json: %json {_held(tool, property_schema(schema, key))[0]}")
        else:
            value = " | ".join(literal(choice + tags.after_value) for choice in choices) or "bare_value"
        rules.append(f"{name}: {literal(tags.before_key + key + tags.before_value)} ({value})")
        sequence.append(name if key in schema.get("required", ()) else f"{name}?")
    return [f"""{rule}: {" ".join(sequence) or '""'}""", *rules]


def _held(tool: Tool, schema: Schema) -> tuple[str, str]:
    """Its text, and what of it llguidance cannot hold."""
    try:
        if tool.parameters.get("type", "object") != "object":
            raise schemas.unusable("its type must be object")
        return schemas.checked(schema, tool.strict)
    except BadInputError as error:
        message = f"The parameters of {tool.name} cannot be used{str(error).removeprefix(schemas.UNUSABLE)}"
        raise BadInputError(message, "invalid_schema", "tools") from None
