"""What a tool's schema means for the way its arguments are written."""

import json
import re
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]

_ANNOTATIONS = frozenset({"title", "description", "default", "examples", "deprecated", "$schema", "$comment"})
_DEFINITIONS = ("$defs", "definitions")
# With any of these, properties may come from elsewhere than `properties`.
_OPEN = frozenset({"additionalProperties", "patternProperties", "minProperties", "$ref", "allOf", "anyOf", "oneOf"})


def closed(parameters: Schema) -> Schema:
    """JSON Schema allows unlisted properties, but a function fails on an argument that it does not have."""
    schema = {"type": "object", **(parameters or {"properties": {}})}
    return (
        {**schema, "additionalProperties": False} if _lists_required(schema) and not _OPEN & schema.keys() else schema
    )


def fits_tags(parameters: Schema) -> bool:
    """Whether it is no more than a list of properties, so that each can be held on its own."""
    schema = closed(parameters)
    known = {*_ANNOTATIONS, *_DEFINITIONS, "type", "properties", "required", "additionalProperties"}
    return (
        _lists_required(schema)
        and schema.keys() <= known
        and schema.get("additionalProperties") is False
        and all(
            re.fullmatch(r"[\w.$-]+", key) and isinstance(each, Mapping) for key, each in schema["properties"].items()
        )
        and not re.search(r'"\$ref": "(?!#/(\$defs|definitions)/)', json.dumps(schema))
    )


def property_schema(parameters: Schema, key: str) -> Schema:
    return {name: parameters[name] for name in _DEFINITIONS if name in parameters} | dict(parameters["properties"][key])


def text_choices(parameters: Schema, key: str) -> list[str] | None:
    """For a property that is a choice of strings, those; for any string, an empty list."""
    schema = {name: value for name, value in parameters["properties"][key].items() if name not in _ANNOTATIONS}
    optional_text = {"anyOf": [{"type": "string"}, {"type": "null"}]}
    if schema == {"type": "string"} or (schema == optional_text and key not in parameters.get("required", ())):
        return []
    choices = schema.pop("enum", None)
    if schema in ({}, {"type": "string"}) and isinstance(choices, list) and choices:
        return (
            choices
            if all(isinstance(choice, str) and "\n" not in choice and "<" not in choice for choice in choices)
            else None
        )
    return None


def is_bare_text(parameters: Schema, key: str) -> bool:
    """Between tags, these have no quotes. Any other value is JSON, which is what llguidance can hold to a schema."""
    return text_choices(parameters, key) is not None


def _lists_required(schema: Schema) -> bool:
    properties, required = schema.get("properties"), schema.get("required", [])
    if not isinstance(properties, Mapping) or not isinstance(required, list):
        return False
    return all(isinstance(name, str) and name in properties for name in required)
