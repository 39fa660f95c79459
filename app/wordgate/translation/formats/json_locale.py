"""JSON locale files. String values are translated; keys, numbers, order and layout stay."""

import json
from collections.abc import Iterator
from functools import partial

import regex

from wordgate.errors import BadInputError
from wordgate.translation.documents import Document, splice, unless_unchanged

_TOKEN = regex.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[\[\]{}]')
_SURROGATE = regex.compile(r"[\ud800-\udfff]")


def read_json(source: str, locale: str) -> Document:
    try:
        json.loads(source, parse_int=str)
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise BadInputError(f"The file is not valid JSON: {reason}.", "bad_file") from None
    return splice(source, _values(source, locale))


def _values(source: str, locale: str) -> Iterator[tuple[int, int, Document]]:
    is_metadata = [False]  # for each level, whether the current key or one above it is such as ARB's "@title"
    key = ""
    for token in _TOKEN.finditer(source):
        if not token[1]:
            is_metadata.append(is_metadata[-1]) if token[0] in "[{" else is_metadata.pop()
        elif token[2]:
            key = token[1]
            is_metadata[-1] = is_metadata[-2] or token[1].startswith(('"@', '"$schema"'))
        elif key == '"@@locale"':
            yield *token.span(1), [json.dumps(locale)]
        elif not is_metadata[-1]:
            if _SURROGATE.search(text := json.loads(token[1])):
                line = source.count("\n", 0, token.start()) + 1
                raise BadInputError(f"The string at line {line} holds half of a surrogate pair.", "bad_file")
            yield *token.span(1), [unless_unchanged(text, token[1], partial(json.dumps, ensure_ascii=False))]
