"""Check a request's fields against its model, and say in words what is wrong.

A field's description is the end of "... must be" in its error.
"""

import difflib
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from wordgate.core.errors import BadInputError

Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], fields: dict[str, Any], strict: bool) -> Model:
    known = _fields_of(model)
    for name in fields:
        if name not in known:
            raise _unknown("", name, known)
    try:
        return model.model_validate(fields, strict=strict)
    except ValidationError as error:
        # Of a union's alternatives, the one that got furthest is the one that the caller meant.
        problems = error.errors(include_input=False, include_url=False)
        first = problems[0]["loc"][0]
        problem = max((p for p in problems if p["loc"][0] == first), key=lambda p: _depth(p["loc"]))
        raise _explain(known, problem["loc"], problem["type"]) from None


def _depth(location: tuple[int | str, ...]) -> int:
    return sum(isinstance(step, int) for step in location)


def _explain(known: dict[str, FieldInfo], location: tuple[int | str, ...], kind: str) -> BadInputError:
    path = name = ""
    expected: str | None = None
    for i, step in enumerate(location):
        if isinstance(step, int):
            path += f"[{step}]"
        elif kind == "extra_forbidden" and i == len(location) - 1:
            return _unknown(f"{path}.", step, known)
        elif step in known:  # any other step names an alternative of a union, or a key
            path = name = f"{path}.{step}".lstrip(".")
            expected = known[step].description
            known = {n: f for inner in _models_in(known[step].annotation) for n, f in _fields_of(inner).items()}
    if kind == "missing":
        return BadInputError(f"{name} is missing; it must be {expected}.", "missing_field", name)
    culprit = f"{path} is not valid: " if path != name else ""  # an item of a list
    return BadInputError(f"{culprit}{name} must be {expected}.", "invalid_field", name)


def _unknown(within: str, name: str, known: dict[str, FieldInfo]) -> BadInputError:
    nearest = difflib.get_close_matches(name[:40], known, 1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"The fields are {', '.join(known)}."
    return BadInputError(f"Unknown field {within + name[:40]!r}. {hint}", "unknown_field", within + name[:40])


@cache
def _fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
