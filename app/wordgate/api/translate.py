"""Wordgate's own translation routes."""

from typing import Annotated, Any, Literal

from flask import Blueprint, Response, g, jsonify
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.body import read_body
from wordgate.api.waiting import waiting
from wordgate.errors import BadInputError
from wordgate.runtime import Runtime
from wordgate.translation.languages import name_of
from wordgate.translation.service import DEFAULT_BEAMS, MAX_BEAMS, Translation


class TranslateRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    src_text: str | Annotated[list[str], Field(fail_fast=True)] = Field(description="a string or a list of strings")
    src_lang: str | None = Field(None, description='a language code such as "en", or "auto"')
    tgt_lang: str = Field(description='a language code such as "de"')
    num_beams: int | None = Field(None, ge=1, le=MAX_BEAMS, description=f"a whole number from 1 to {MAX_BEAMS}")
    format: Literal["text"] | None = Field(None, description='"text"; markup is not supported')
    glossary: dict[str, object] | None = Field(None, max_length=0, description="empty; glossaries are not supported")
    stream: bool | None = Field(None, description="false; streaming is not supported")

    def run(self, runtime: Runtime, caller: str) -> list[Translation]:
        texts = [self.src_text] if isinstance(self.src_text, str) else self.src_text
        source = None if (self.src_lang or "").strip().lower() in ("", "auto") else self.src_lang
        return runtime.translation.translate(texts, source, self.tgt_lang, self.num_beams or DEFAULT_BEAMS, caller)

    def describe(self, runtime: Runtime, results: list[Translation]) -> dict[str, Any]:
        is_list = isinstance(self.src_text, list)
        return {
            "translated": [result.text for result in results] if is_list else results[0].text,
            "src_lang": [result.source for result in results] if is_list else results[0].source,
            "model": runtime.translation.model.name,
            "warnings": [{**vars(notice), "index": i} for i, each in enumerate(results) for notice in each.warnings],
        }


def answer_translation(runtime: Runtime, body: bytes | None = None) -> Response:
    asked = read_body(TranslateRequest, runtime.settings, body)
    if asked.stream:
        raise BadInputError("stream must be false; streaming is not supported.", "invalid_field")
    texts = [asked.src_text] if isinstance(asked.src_text, str) else asked.src_text
    g.entry.fields.update(items=len(texts), chars_in=sum(map(len, texts)))
    with waiting(runtime):
        results = asked.run(runtime, g.caller)

    translated, sources = [result.text for result in results], [result.source for result in results]
    targets = {result.target for result in results}
    g.entry.fields.update(chars_out=sum(map(len, translated)), src=",".join(sorted(set(sources))), tgt="".join(targets))
    if runtime.settings.log_text:
        g.entry.fields.update(src_text=texts, translated=translated)
    return jsonify(asked.describe(runtime, results))


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("translate", __name__)

    @blueprint.post("/")
    @blueprint.post("/translate")
    def translate() -> Response:
        return answer_translation(runtime)

    @blueprint.get("/languages")
    def languages() -> Response:
        model = runtime.translation.model
        about = {"model": model.name} | ({"fallback": model.fallback_notice} if model.fallback_notice else {})
        targets = model.tokenizer.targets
        return jsonify(
            [
                {"code": code, "name": name_of(code), "targets": sorted(set(targets.get(code, ())) - {code}), **about}
                for code in sorted(model.languages)
            ]
        )

    return blueprint
