"""Whose protocol a request speaks. It decides where the API key is, and the shape of an error."""

from typing import Literal

Dialect = Literal["wordgate", "openai", "torchserve", "kserve", "deepl", "libretranslate"]

TORCHSERVE_PATHS = ("/predictions/", "/explanations/", "/invocations", "/models", "/ping")
DEEPL_PATHS = ("/v2/translate", "/v2/languages", "/v2/usage", "/v2/document", "/v2/glossar", "/v2/write", "/v3/")
# LibreTranslate shares these with Wordgate, and is told by its fields.
SHARED_PATHS = ("/translate", "/languages")


def dialect_of(path: str) -> Dialect:
    if path.startswith("/v1/"):
        return "torchserve" if path.endswith((":predict", ":explain")) else "openai"
    if path.startswith(TORCHSERVE_PATHS):
        return "torchserve"
    if path.startswith(DEEPL_PATHS):
        return "deepl"
    if path.startswith("/v2"):
        return "kserve"
    return "libretranslate" if path == "/detect" else "wordgate"
