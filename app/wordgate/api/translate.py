"""Wordgate's own translation routes."""

from collections.abc import Generator
from contextlib import closing
from typing import Any, Literal

from flask import Blueprint, Response, g, jsonify
from pydantic import Field

from wordgate.api import libretranslate
from wordgate.api.body import read_fields, validate_fields
from wordgate.api.events import event, stream
from wordgate.api.translation_fields import Texts, TranslationFields, as_list, log_translations
from wordgate.api.waiting import waiting
from wordgate.runtime import Runtime
from wordgate.translation.formats.files import READERS
from wordgate.translation.translating import Translating, Translation


class TranslateRequest(TranslationFields):
    src_text: Texts = Field(description="a string or a list of strings")
    format: Literal["text", "html", "markdown"] | None = Field(None, description='"text", "html" or "markdown"')

    def start(self, runtime: Runtime, caller: str) -> Translating:
        documents = runtime.translation.read(as_list(self.src_text), READERS[self.format or "text"], caller)
        return runtime.translation.start(documents, self.options(), caller)

    def describe(self, runtime: Runtime, results: list[Translation]) -> dict[str, Any]:
        is_list = isinstance(self.src_text, list)
        return {
            "translated": [result.text for result in results] if is_list else results[0].text,
            "src_lang": [result.source for result in results] if is_list else results[0].source,
            "model": runtime.translation.model.name,
            "warnings": [{**vars(notice), "index": i} for i, each in enumerate(results) for notice in each.warnings],
        }


def answer_translation(runtime: Runtime, fields: dict[str, Any]) -> Response:
    asked = validate_fields(TranslateRequest, fields)

    def answer(results: list[Translation]) -> dict[str, Any]:
        log_translations(runtime, as_list(asked.src_text), results)
        return asked.describe(runtime, results)

    def events() -> Generator[str, None, None]:
        translating = asked.start(runtime, g.caller)
        with closing(translating.deltas()) as deltas:
            yield from (event(vars(delta), "delta") for delta in deltas)
        yield event(answer(translating.results), "done")

    if asked.stream:
        return stream(runtime, events())
    with waiting(runtime):
        return jsonify(answer(asked.start(runtime, g.caller).finish()))


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("translate", __name__)

    @blueprint.post("/")
    @blueprint.post("/translate")
    def translate() -> Response:
        answer = libretranslate.answer_translation if g.dialect == "libretranslate" else answer_translation
        return answer(runtime, read_fields(runtime.settings))

    return blueprint
