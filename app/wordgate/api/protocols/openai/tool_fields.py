"""The fields that offer tools to a chat, in today's form and in the older one of `functions`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from wordgate.api.protocols.generation_fields import Strict
from wordgate.core.errors import BadInputError
from wordgate.generation.options import TOOL_NAME
from wordgate.generation.request import Tool, Tools
from wordgate.translation.documents import Notice

_NAME_IS = "1 to 128 letters, digits or any of _ - . : /"
_NAMED_IS = 'an object such as {"name": "a"}'
ONLY_FUNCTIONS = Notice("tools_not_used", 'Only tools of the type "function" are supported; the model saw no others.')

# Front ends add keys and kinds of tool of their own, so these are not checked as strictly as other fields.
Definitions = Annotated[list[dict[str, Any]], Field(fail_fast=True)]
Mode = Literal["none", "auto", "required"]


class FunctionName(BaseModel):
    name: str = Field(description="the name of a function that is offered")


class NamedTool(BaseModel):
    type: Literal["function"] = Field(description='"function"')
    function: FunctionName = Field(description=_NAMED_IS)


class AllowedTools(Strict):
    mode: Literal["auto", "required"] = Field(description='"auto" or "required"')
    tools: Annotated[list[NamedTool], Field(fail_fast=True)] = Field(
        description='a list of objects such as {"type": "function", "function": {"name": "a"}}'
    )


class AllowedChoice(Strict):
    type: Literal["allowed_tools"] = Field(description='"allowed_tools"')
    allowed_tools: AllowedTools = Field(description='an object such as {"mode": "auto", "tools": []}')


class ToolFields(Strict):
    tools: Definitions | None = Field(None, description="a list of objects")
    tool_choice: Mode | NamedTool | AllowedChoice | None = Field(
        None,
        description='"none", "auto", "required", {"type": "function", "function": {"name": "a"}} or '
        '{"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [...]}}',
    )
    functions: Definitions | None = Field(None, description="a list of objects")
    function_call: Literal["none", "auto"] | FunctionName | None = Field(
        None, description=f'"none", "auto" or {_NAMED_IS}'
    )
    parallel_tool_calls: Any = Field(None, description="true or false")

    @property
    def uses_functions(self) -> bool:
        """Such a client reads a single `function_call`."""
        return bool(self.functions) and not self.tools

    def chosen_tools(self) -> Tools | None:
        """Raises BadInputError."""
        field, choice = self._choice()
        offered = self._offered(skips_faulty=choice == "none")
        mode: Mode = choice if isinstance(choice, str) else "required"
        named = None
        if isinstance(choice, AllowedChoice):
            mode = choice.allowed_tools.mode
            names = [tool.function.name for tool in choice.allowed_tools.tools]
            offered = {name: _find(name, offered, field) for name in names}
        elif not isinstance(choice, str):
            named = _find((choice.function if isinstance(choice, NamedTool) else choice).name, offered, field).name
        if not offered:
            if mode == "required":
                raise _invalid(field, "requires a call, but no function is offered. Add one to tools")
            return None
        if not isinstance(self.parallel_tool_calls, bool | None):
            raise _invalid("parallel_tool_calls", "must be true or false")
        parallel = self.parallel_tool_calls is not False and not self.uses_functions
        return Tools(list(offered.values()), mode, named, parallel)

    def tool_warnings(self) -> list[Notice]:
        has_others = not all(map(_is_function, self.tools or ()))
        return [ONLY_FUNCTIONS] if has_others and self._choice()[1] != "none" else []

    def _choice(self) -> tuple[str, Mode | NamedTool | AllowedChoice | FunctionName]:
        given = [each for each in (self.tool_choice, self.function_call) if each]
        if len(given) == 2 and not all(each in ("none", "auto") for each in given):
            raise _invalid("function_call", "is the older form of tool_choice. Send only one of them")
        if self.function_call and (self.uses_functions or not self.tool_choice):
            return "function_call", self.function_call
        return "tool_choice", self.tool_choice or "auto"

    def _offered(self, skips_faulty: bool) -> dict[str, Tool]:
        offered: dict[str, Tool] = {}
        for field, definition in self._definitions():
            try:
                tool = _tool(field, definition)
                if offered.setdefault(tool.name, tool) != tool:
                    raise _invalid(f"{field}.name", f"is {tool.name!r}, as is another function's. Rename one")
            except BadInputError:
                if not skips_faulty:
                    raise
        return offered

    def _definitions(self) -> Iterator[tuple[str, Any]]:
        for i, tool in enumerate(self.tools or ()):
            if _is_function(tool):
                yield (f"tools[{i}].function", tool["function"]) if "function" in tool else (f"tools[{i}]", tool)
        for i, function in enumerate(self.functions or ()):
            yield f"functions[{i}]", function


def _is_function(tool: dict[str, Any]) -> bool:
    return bool(tool.get("type", "function") == "function")


def _tool(field: str, definition: Any) -> Tool:
    if not isinstance(definition, dict):
        raise _invalid(field, f"must be {_NAMED_IS}")
    name = definition.get("name")
    if not (isinstance(name, str) and TOOL_NAME.fullmatch(name)):
        raise _invalid(f"{field}.name", f"must be {_NAME_IS}")
    optional = {
        "description": (str, "a string"),
        "parameters": (dict, "a JSON schema, as an object"),
        "strict": (bool, "true or false"),
    }
    for key, (kind, expected) in optional.items():
        if definition.get(key) is not None and not isinstance(definition[key], kind):
            raise _invalid(f"{field}.{key}", f"must be {expected}")
    parameters = definition.get("parameters") or {"type": "object", "properties": {}}
    return Tool(name, definition.get("description"), parameters, bool(definition.get("strict")))


def _find(name: str, offered: dict[str, Tool], field: str) -> Tool:
    if name not in offered:
        raise _invalid(field, f"names {name[:128]!r}, but no function of that name is offered")
    return offered[name]


def _invalid(field: str, reason: str) -> BadInputError:
    return BadInputError(f"{field} {reason}.", "invalid_field", field)
