"""Wordgate's own translation routes."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal

from flask import Blueprint, Response, g, jsonify
from pydantic import Field

from wordgate.api.http.body import read_fields, validate_fields
from wordgate.api.http.events import event, stream
from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.translation_fields import TranslationFields, log_translations
from wordgate.core.errors import BadInputError
from wordgate.runtime import Runtime
from wordgate.translation.formats.registry import string_formats
from wordgate.translation.reporting import describe_segments
from wordgate.translation.run import TranslationRun
from wordgate.translation.sources import Strings

_FORMATS = tuple(string_formats())
_CHOICES = ", ".join(f'"{name}"' for name in _FORMATS[:-1]) + f' or "{_FORMATS[-1]}"'


class TranslateRequest(TranslationFields):
    src_text: str | Annotated[list[str | None], Field(fail_fast=True)] = Field(
        description="a string or a list of strings"
    )
    format: Literal[_FORMATS] | None = Field(None, description=_CHOICES)  # type: ignore[valid-type]
    skip_failed: bool | None = Field(None, description="true or false")

    @property
    def texts(self) -> list[str]:
        return [self.src_text] if isinstance(self.src_text, str) else [text or "" for text in self.src_text]

    @contextmanager
    def start(self, runtime: Runtime, caller: str) -> Iterator[TranslationRun]:
        is_list = isinstance(self.src_text, list)
        options = self.options_for(runtime, caller)
        if self.format or self.skip_failed:
            options = replace(options, format=self.format or "text", skip_failed=bool(self.skip_failed) and is_list)
        nulls = [index for index, text in enumerate(self.src_text) if text is None] if is_list else []
        if nulls and not options.skip_failed:
            message = f"src_text[{nulls[0]}] is null; it must be a string. Set skip_failed to get the other items."
            raise BadInputError(message, "invalid_field", "src_text")
        with runtime.translation.start(Strings(self.texts), options, caller) as run:
            for index in nulls:
                run.skip(index, BadInputError("The item is null; it must be a string.", "invalid_field"))
            yield run

    def translate(self, runtime: Runtime, caller: str) -> TranslationRun:
        """Returns the finished run."""
        with self.start(runtime, caller) as run:
            run.finish()
        return run

    def describe(self, run: TranslationRun) -> dict[str, Any]:
        is_list, results = isinstance(self.src_text, list), run.results
        return {
            "translated": [None if each.is_skipped else each.text for each in results] if is_list else results[0].text,
            "src_lang": [result.source for result in results] if is_list else results[0].source,
            "model": run.model,
            "warnings": [{**vars(notice), "index": i} for i, each in enumerate(results) for notice in each.warnings],
        } | ({"segments": describe_segments(results)} if self.details else {})


def answer_translation(runtime: Runtime, fields: dict[str, Any]) -> Response:
    asked = validate_fields(TranslateRequest, fields)

    def answer(run: TranslationRun) -> dict[str, Any]:
        log_translations(runtime, asked.texts, run.results)
        return asked.describe(run)

    def events() -> Generator[str, None, None]:
        with asked.start(runtime, g.caller) as run, closing(run.deltas()) as deltas:
            yield from (event(vars(delta), "delta") for delta in deltas)
        yield event(answer(run), "done")

    if asked.stream:
        return stream(runtime, events())
    with waiting(runtime):
        return jsonify(answer(asked.translate(runtime, g.caller)))


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("translate", __name__)

    @blueprint.post("/")
    @blueprint.post("/translate")
    def translate() -> Response:
        return answer_translation(runtime, read_fields(runtime.settings))

    return blueprint
