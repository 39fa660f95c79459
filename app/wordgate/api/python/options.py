"""What a call may choose. Each option is the HTTP field of the same name, and the routes check it."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Literal, TypedDict

from wordgate.api.python.disk import half_a_pair
from wordgate.core.errors import BadInputError, SettingsError
from wordgate.core.settings import PREFIX, Settings


class _SharedOptions(TypedDict, total=False):
    model: str | None
    num_beams: int | None
    glossary: Mapping[str, str] | str | None
    memory: str | None
    corrections: Sequence[Mapping[str, str]] | None
    keep: Sequence[str] | None
    formality: Literal["default", "more", "less", "prefer_more", "prefer_less"] | None
    context: str | None
    join_lines: bool | None
    details: bool | None
    back_translate: bool | None


class TextOptions(_SharedOptions, total=False):
    format: str | None
    skip_failed: bool | None


class FileOptions(_SharedOptions, total=False):
    encoding: str | None
    mark: bool | None
    columns: Sequence[str] | None
    bilingual: bool | None


def request_fields(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON would have them. A later layer wins, and None is not sent. Raises BadInputError."""
    chosen = {name: value for layer in layers for name, value in layer.items() if value is not None}
    if "stream" in chosen:
        raise BadInputError("There is no option stream. Give a function as progress.", "unknown_field", "stream")
    return {name: _as_json(name, value) for name, value in chosen.items()} | {"stream": True}


def _as_json(name: str, value: Any) -> Any:
    try:
        # Among texts, NaN is how pandas says that one is missing. As null, it is named or skipped.
        written = json.dumps(value, ensure_ascii=False, allow_nan=name == "src_text", default=_plain)
        return json.loads(written.encode(), parse_constant=lambda _: None)
    except UnicodeEncodeError:
        raise half_a_pair(name) from None
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInputError(f"{name} is not valid: {error}.", "invalid_field", name) from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray, memoryview)):
        return list(value)
    if isinstance(value, re.Pattern):
        raise TypeError("give a pattern as a string")
    raise TypeError(f"it cannot be or hold a value of type {type(value).__name__}")


def fields_of_body(body: Any) -> dict[str, Any]:
    """Of a request that came as JSON, or as its fields."""
    try:
        return dict(json.loads(body) if isinstance(body, (str, bytes, bytearray)) else body)
    except (ValueError, TypeError, RecursionError):
        raise BadInputError("The body must be a JSON object.", "bad_json") from None


def settings_with(overrides: Mapping[str, object]) -> Settings:
    """Those of the environment, but for these, which are checked in the same way. Raises SettingsError."""
    known = {setting.name for setting in fields(Settings)}
    if unknown := sorted(overrides.keys() - known):
        raise SettingsError(f"{unknown[0]} is neither an argument of Translator nor a setting.")
    given = {PREFIX + name.upper(): as_setting(value) for name, value in overrides.items() if value is not None}
    return Settings.from_environment({**os.environ, **given})


def as_setting(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(as_setting, value))
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
