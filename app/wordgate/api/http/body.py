"""Read a request body into fields, whatever Content-Type it claims, and validate them."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import IO, Any
from urllib.parse import parse_qsl

from flask import request

from wordgate.api.http.multipart import FormPart, read_parts
from wordgate.api.http.protocol import app_protocols
from wordgate.api.http.validation import Model, validate
from wordgate.api.http.waiting import within_deadline
from wordgate.core.decoding import codec_for, decode
from wordgate.core.errors import BadInputError, TooLargeError, WordgateError
from wordgate.core.pacing import pace
from wordgate.core.settings import Settings

MAX_FORM_FIELDS = 100  # beside the strings of a list
MAX_PATH_CHARACTERS = 4096
CHUNK_BYTES = 1 << 16
FIELDS_READ = "wordgate.fields"  # in a request's environ: the body's fields, or why they could not be read
_ADVICE = "Send it as UTF-8."


class Form(dict[str, Any]):
    """Fields whose values all came as text."""


def read_body(model: type[Model], settings: Settings) -> Model:
    """Raises a WordgateError."""
    return validate_fields(model, read_fields(settings))


def validate_fields(model: type[Model], fields: dict[str, Any]) -> Model:
    return validate(model, fields, strict=not isinstance(fields, Form))


def refuse_body(settings: Settings, advice: str) -> None:
    """For a route that reads none, where to ignore it would lose entries, or delete more than was meant."""
    if read_bytes(settings).strip() not in (b"", b"{}"):
        raise BadInputError(f"This route takes no body. {advice}", "unknown_field")


def check_url(settings: Settings) -> None:
    """A URL may be long for the sake of a text in its query, and in no way that is costly to parse."""
    if len(request.path) > MAX_PATH_CHARACTERS:
        request.path = f"{request.path[:100]}..."  # for the log
        raise TooLargeError(f"The URL's path is over {MAX_PATH_CHARACTERS} characters long.")
    _check_field_count(request.query_string.count(b"&") + 1, settings)


def read_fields(settings: Settings) -> dict[str, Any]:
    """May be called again, since an API key may be among them. Other tools' clients also use the query."""
    environ = request.environ
    if FIELDS_READ not in environ:
        try:
            environ[FIELDS_READ] = _read_fields(read_bytes(settings), settings)
        except WordgateError as error:
            environ[FIELDS_READ] = error
    fields: dict[str, Any] | WordgateError = environ[FIELDS_READ]
    if isinstance(fields, WordgateError):
        raise fields
    return fields


def _read_fields(body: bytes, settings: Settings) -> dict[str, Any]:
    protocols = app_protocols().on(request.path)
    list_fields: list[str] = []
    for protocol in protocols:
        body = protocol.mend_body(body)
        list_fields += protocol.list_fields
    query = request.query_string.decode(errors="replace")
    fields: dict[str, Any]
    if not body and (query or request.method == "GET" or request.path in protocols[0].body_optional_paths):
        fields = Form()
    elif request.mimetype == "multipart/form-data" and body.lstrip().startswith(b"--"):
        fields = form_of(read_parts(body, MAX_FORM_FIELDS), list_fields)
    else:
        fields = parse_fields(body, settings, list_fields)
    if query and isinstance(fields, Form) and not any(protocol.ignores_query(fields) for protocol in protocols):
        return Form(_parse_form(query, settings, list_fields) | fields)
    return fields


def parse_fields(body: bytes, settings: Settings, list_fields: Collection[str] = ()) -> dict[str, Any]:
    text = decode(body, request.mimetype_params.get("charset"), "The body", _ADVICE)
    if "=" in text and text[0].isalpha():
        return _parse_form(text, settings, list_fields)
    return parse_json(text, settings.max_nesting)


def form_of(parts: Iterable[FormPart], list_fields: Collection[str] = ()) -> Form:
    pairs = [(part.name, decode(part.data, None, f"The field {part.name[:40]!r}", _ADVICE)) for part in parts]
    return _form(pairs, list_fields)


def read_bytes(settings: Settings, limit: str = "MAX_BODY_BYTES", may_be_compressed: bool = False) -> bytes:
    """`limit` names the setting that bounds it."""
    if not may_be_compressed:
        _refuse_compressed()
    max_bytes, declared = getattr(settings, limit.lower()), request.content_length
    if (declared or 0) <= max_bytes:
        with within_deadline(settings):
            body = _read(request.stream, max_bytes + 1) if declared is None else read_exactly(request.stream, declared)
        if len(body) <= max_bytes:
            return body
    raise _too_large(max_bytes, limit)


def read_chunks(settings: Settings, limit: str) -> Iterator[bytes]:
    """As `read_bytes`, but as the body comes, and with no deadline."""
    _refuse_compressed()
    max_bytes, declared, received = getattr(settings, limit.lower()), request.content_length or 0, 0
    while max(declared, received) <= max_bytes:
        pace()
        if received < declared:
            chunk = read_exactly(request.stream, min(CHUNK_BYTES, declared - received))
        elif not (chunk := _read(request.stream, CHUNK_BYTES)):
            return
        received += len(chunk)
        yield chunk
    raise _too_large(max_bytes, limit)


def _refuse_compressed() -> None:
    if (request.content_encoding or "identity").lower() != "identity":
        raise BadInputError("Compressed bodies are not supported. Send it without Content-Encoding.", "bad_encoding")


def _too_large(max_bytes: int, limit: str) -> TooLargeError:
    return TooLargeError(f"The body is over {max_bytes} bytes. Send it in parts, or raise WORDGATE_{limit}.")


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    if len(body := _read(stream, size)) < size:
        raise BadInputError("The body is shorter than its Content-Length. Send it again.", "incomplete_body")
    return body


def _read(stream: IO[bytes], most: int) -> bytes:
    chunks = []
    try:
        while most and (chunk := stream.read(min(most, 1 << 20))):
            chunks.append(chunk)
            most -= len(chunk)
    except WordgateError:
        raise
    except Exception as error:  # each server has its own errors for a broken stream
        raise BadInputError(
            "The body stalled or broke off, or its chunks are malformed. Send it again.", "incomplete_body"
        ) from error
    return b"".join(chunks)


def parse_json(text: str, max_nesting: int) -> dict[str, Any]:
    try:
        fields = _JSON.decode(text)
        if not text.isascii() or "\\ud" in text or "\\uD" in text:
            json.dumps(fields, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        message = "The text holds half of a surrogate pair, such as \\ud83d alone. Send whole characters."
        raise BadInputError(message, "bad_encoding") from None
    except RecursionError:
        raise _too_deep(max_nesting) from None
    except ValueError as error:
        reason = str(error) if text.strip() else "it is empty"
        raise BadInputError(f"The body is not valid JSON: {reason}.", "bad_json") from None
    if not isinstance(fields, dict):
        raise BadInputError('The body must be a JSON object, such as {"name": "value"}.', "bad_json")
    if text.count("{") + text.count("[") <= max_nesting:
        return fields
    level: list[Any] = [fields]
    for _ in range(max_nesting):
        inner = (value for each in level for value in (each.values() if isinstance(each, dict) else each))
        level = [value for value in inner if isinstance(value, (dict, list))]
        if not level:
            return fields
    raise _too_deep(max_nesting)


def _too_deep(max_nesting: int) -> BadInputError:
    return BadInputError(
        f"The JSON is nested too deeply; WORDGATE_MAX_NESTING allows {max_nesting} levels.", "bad_json"
    )


def _parse_form(text: str, settings: Settings, list_fields: Collection[str]) -> Form:
    """A name without `=` has an empty value; that is how Ruby writes nil."""
    _check_field_count(text.count("&") + 1, settings)
    charset = request.mimetype_params.get("charset", "utf-8") if "%" in text else "utf-8"  # only escapes are in it
    try:
        return _form(parse_qsl(text, keep_blank_values=True, encoding=codec_for(charset), errors="strict"), list_fields)
    except (ValueError, LookupError):
        raise BadInputError("The form's values are not valid UTF-8. Send them as UTF-8.", "bad_encoding") from None


def _check_field_count(count: int, settings: Settings) -> None:
    if count > (limit := settings.max_items + MAX_FORM_FIELDS):
        raise TooLargeError.over(count, "form fields", limit, "MAX_ITEMS")


def _form(pairs: list[tuple[str, str]], list_fields: Collection[str]) -> Form:
    form = Form(_without_repeats((name, value) for name, value in pairs if name not in list_fields))
    for name, value in pairs:
        if name in list_fields:
            form.setdefault(name, []).append(value)
    return form


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for name, value in pairs:
        if name in fields:
            raise BadInputError(f"The field {name[:40]!r} is given twice. Send it once.", "invalid_field")
        fields[name] = value
    return fields


_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats)
