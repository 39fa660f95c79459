"""DeepL's routes for text."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.body import read_body, read_fields
from wordgate.api.translation_fields import source_or_none, translate_for_other_tool
from wordgate.errors import BadInputError
from wordgate.runtime import Runtime
from wordgate.translation.documents import Document
from wordgate.translation.formats.files import READERS
from wordgate.translation.formats.html import Rules, read_html
from wordgate.translation.languages import name_of
from wordgate.translation.translating import Options

# DeepL's clients refuse a bare EN or PT as a target.
_VARIANTS = {
    "en": {"EN-GB": "English (British)", "EN-US": "English (American)"},
    "pt": {"PT-BR": "Portuguese (Brazilian)", "PT-PT": "Portuguese (European)"},
    "zh": {"ZH": "Chinese", "ZH-HANS": "Chinese (simplified)", "ZH-HANT": "Chinese (traditional)"},
}
NO_LIMIT = 10**12  # as DeepL gives for an account without one
_TAGS = "a list of tag names, or names separated by commas"


def _unsupported(instead: str) -> Any:
    return Field(None, description=f"left out, as it is not supported{instead}")


class DeepLRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[list[str], Field(fail_fast=True)] = Field(description="a list of strings")
    target_lang: str = Field(description='a language code such as "DE"')
    source_lang: str | None = Field(None, description='a language code such as "EN"')
    tag_handling: Literal["html", "xml", ""] | None = Field(None, description='"html" or "xml"')
    tag_handling_version: Literal["v1", "v2"] | None = Field(None, description='"v1" or "v2"')
    ignore_tags: str | list[str] = Field("", description=_TAGS)
    splitting_tags: str | list[str] = Field("", description=_TAGS)
    non_splitting_tags: str | list[str] = Field("", description=_TAGS)
    outline_detection: bool | None = Field(None, description="true or false")
    split_sentences: Literal["0", "1", "nonewlines"] | None = Field(None, description='"0", "1" or "nonewlines"')
    preserve_formatting: bool | None = Field(None, description="true or false")
    show_billed_characters: bool | None = Field(None, description="true or false")
    formality: Literal["default", "prefer_more", "prefer_less"] | None = Field(
        None, description='"default", "prefer_more" or "prefer_less", as no language here has formality'
    )
    model_type: Literal["latency_optimized", "prefer_quality_optimized"] | None = Field(
        None, description='"latency_optimized" or "prefer_quality_optimized", as there is one model'
    )
    context: Literal[""] | None = _unsupported("")
    glossary_id: Literal[""] | None = _unsupported("; POST /translate takes a glossary")
    auth_key: str | None = Field(None, description="a string")

    def reader(self) -> Callable[[str], Document]:
        tags = [_names(each) for each in (self.ignore_tags, self.splitting_tags, self.non_splitting_tags)]
        if not self.tag_handling:
            if any(tags):
                raise BadInputError("ignore_tags, splitting_tags and non_splitting_tags need tag_handling.")
            return READERS["text"]
        is_xml = self.tag_handling == "xml"
        keep_lines = (self.split_sentences or ("1" if is_xml else "nonewlines")) == "1"
        return partial(read_html, rules=Rules(is_xml, tags[0], tags[1], tags[2], keep_lines))

    def options(self) -> Options:
        join_lines, names = self.split_sentences in ("0", "nonewlines"), ("source_lang", "target_lang")
        return Options(source_or_none(self.source_lang), self.target_lang, join_lines=join_lines, field_names=names)


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("deepl", __name__)

    @blueprint.post("/v2/translate")
    def translate() -> Response:
        asked = read_body(DeepLRequest, runtime.settings)
        results = translate_for_other_tool(runtime, asked.text, asked.reader(), asked.options())
        rows = [
            {"detected_source_language": result.source.upper(), "text": result.text, "billed_characters": len(text)}
            | ({"warnings": list(map(vars, result.warnings))} if result.warnings else {})
            for text, result in zip(asked.text, results, strict=True)
        ]
        return jsonify(translations=rows)

    @blueprint.route("/v2/languages", methods=["GET", "POST"])
    def languages() -> Response:
        side = read_fields(runtime.settings).get("type") or request.args.get("type", "source")
        targets = runtime.translation.model.tokenizer.targets
        if side == "source":
            return jsonify([{"language": code.upper(), "name": name_of(code)} for code in sorted(targets)])
        if side != "target":
            raise BadInputError('type must be "source" or "target".', "invalid_field")
        groups = [_VARIANTS.get(code, {code.upper(): name_of(code)}) for code in sorted(set().union(*targets.values()))]
        rows = [{"language": code, "name": name} for group in groups for code, name in group.items()]
        return jsonify([row | {"supports_formality": False} for row in rows])

    @blueprint.route("/v2/usage", methods=["GET", "POST"])
    def usage() -> Response:
        return jsonify(character_count=0, character_limit=NO_LIMIT)

    return blueprint


def _names(tags: str | list[str]) -> set[str]:
    listed = tags if isinstance(tags, str) else ",".join(tags)
    return {name.strip().lower() for name in listed.split(",")} - {""}
