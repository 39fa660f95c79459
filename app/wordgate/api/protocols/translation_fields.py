"""What the translation routes share."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from flask import Response, after_this_request, g
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.store_fields import ENTRIES, GLOSSARY_NAME, MEMORY_NAME, Entries, texts_of
from wordgate.runtime import Runtime
from wordgate.translation.glossary.terms import MAX_TERMS
from wordgate.translation.memory.entries import MAX_CORRECTIONS
from wordgate.translation.request import MAX_BEAMS, MAX_CONTEXT_CHARACTERS, Formality, Options, Translation, models_of
from wordgate.translation.text.keep_patterns import MAX_PATTERN_CHARACTERS, MAX_PATTERNS

FORMALITIES = '"default", "more", "less", "prefer_more" or "prefer_less"'
Texts = str | Annotated[list[str], Field(fail_fast=True)]
Terms = Annotated[dict[str, str], Field(max_length=MAX_TERMS)]
Pattern = Annotated[str, Field(min_length=1, max_length=MAX_PATTERN_CHARACTERS)]


def _from_json(value: Any) -> Any:
    """A form can only send it as text."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str):
            json.dumps(parsed := json.loads(value), ensure_ascii=False).encode()  # refuses half a surrogate pair
            return parsed
    return value


def _terms_from_json(value: Any) -> Any:
    """Any other text is a name, even one such as 2024."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return parsed if isinstance(parsed := _from_json(value), dict) else [value]
    return None if value == "null" else value


class TranslationFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tgt_lang: str = Field(description='a language code such as "de"')
    src_lang: str | None = Field(None, description='a language code such as "en", or "auto"')
    model: str | None = Field(None, description="the name of a translator, as GET /translators gives it")
    num_beams: int | None = Field(None, ge=1, le=MAX_BEAMS, description=f"a whole number from 1 to {MAX_BEAMS}")
    glossary: Annotated[Terms | str | None, BeforeValidator(_terms_from_json)] = Field(
        None, description=f"an object of up to {MAX_TERMS} terms and their translations, or {GLOSSARY_NAME}"
    )
    memory: str | None = Field(None, description=MEMORY_NAME)
    corrections: Annotated[Entries, Field(max_length=MAX_CORRECTIONS), BeforeValidator(_from_json)] | None = Field(
        None, description=f"{ENTRIES}, with up to {MAX_CORRECTIONS}"
    )
    keep: Annotated[list[Pattern], Field(max_length=MAX_PATTERNS), BeforeValidator(_from_json)] | None = Field(
        None,
        description=f"a list of up to {MAX_PATTERNS} regular expressions of up to {MAX_PATTERN_CHARACTERS} characters",
    )
    formality: Formality | None = Field(None, description=FORMALITIES)
    context: str | None = Field(
        None, max_length=MAX_CONTEXT_CHARACTERS, description=f"a string of up to {MAX_CONTEXT_CHARACTERS} characters"
    )
    join_lines: bool | None = Field(None, description="true or false")
    details: bool | None = Field(None, description="true or false")
    back_translate: bool | None = Field(None, description="true or false")
    stream: bool | None = Field(None, description="true or false")

    def options_for(self, runtime: Runtime, caller: str) -> Options:
        """With what it names of the caller's stored data. Raises a WordgateError."""
        glossary = self.glossary if isinstance(self.glossary, str) else None
        corrections = None if self.corrections is None else texts_of(self.corrections, "corrections")
        return runtime.store.attach(self.options(), caller, self.memory, glossary, corrections)

    def options(self) -> Options:
        return Options(
            source=source_or_none(self.src_lang),
            target=self.tgt_lang,
            num_beams=self.num_beams,
            glossary=self.glossary if isinstance(self.glossary, dict) else {},
            join_lines=bool(self.join_lines),
            keep=self.keep or (),
            model=(self.model or "").strip() or None,
            formality=self.formality or "default",
            context=(self.context or "").strip(),
            details=bool(self.details),
            back_translate=bool(self.back_translate),
        )


def source_or_none(spelling: str | None) -> str | None:
    return None if (spelling or "").strip().lower() in ("", "auto") else spelling


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def log_translations(runtime: Runtime, texts: Sequence[str], results: Sequence[Translation]) -> None:
    g.entry.fields.update(log_fields_of(runtime, texts, results))


def log_fields_of(runtime: Runtime, texts: Sequence[str], results: Sequence[Translation]) -> dict[str, Any]:
    translated = [result.text for result in results]
    fields: dict[str, Any] = {
        "items": len(texts),
        "chars_in": sum(map(len, texts)),
        "chars_out": sum(map(len, translated)),
        "src": ",".join(sorted({each.source for each in results})),
        "tgt": "".join({each.target for each in results}),
    }
    if models := models_of(results):
        fields.update(model=models)
    if runtime.settings.log_text:
        fields.update(src_text=list(texts), translated=translated)
    return fields


def name_models(response: Response, models: str) -> Response:
    """For an answer whose body has no place for them."""
    response.headers["X-Model"] = quote(models, safe="/:+ ")  # a folder's name may hold anything
    return response


def translate_for_other_tool(runtime: Runtime, texts: list[str], options: Options) -> list[Translation]:
    with waiting(runtime):
        results = runtime.translation.translate(texts, options, g.caller)
    log_translations(runtime, texts, results)
    if models := models_of(results):
        after_this_request(lambda response: name_models(response, models))
    return results
