"""Stored glossaries, and POST /glossary/parse, which only reads a file, for the `glossary` field."""

from typing import Any

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.http.body import MAX_FORM_FIELDS, form_of, read_body, read_bytes, refuse_body, validate_fields
from wordgate.api.http.multipart import FormPart, read_parts
from wordgate.api.http.owners import current_owner, private_blueprint
from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.store_fields import language_pair, language_tag, read_query
from wordgate.api.protocols.translation_fields import source_or_none
from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.runtime import Runtime
from wordgate.store.records import GlossarySummary
from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Pair
from wordgate.translation.glossary.files import is_tbx, read_dictionaries, read_glossary


class PairFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    src_lang: str | None = Field(None, description='a language code such as "en", or "auto"')
    tgt_lang: str | None = Field(None, description='a language code such as "de"')

    def pair(self) -> Pair:
        if not (source := source_or_none(self.src_lang)) or not self.tgt_lang:
            field = "tgt_lang" if source else "src_lang"
            raise BadInputError(
                f"{field} is missing; a stored glossary's terms need both languages.", "missing_field", field
            )
        return language_pair(source, self.tgt_lang)


class GlossaryRequest(PairFields):
    encoding: str | None = Field(None, description='the encoding of a file that is not Unicode, such as "cp949"')


class TermsRequest(PairFields):
    terms: dict[str, str] = Field(description="an object of terms and their translations")


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = private_blueprint("glossaries"), runtime.store, runtime.settings

    @blueprint.post("/glossary/parse")
    def parse() -> Response:
        asked, file = _read_upload(runtime)
        with waiting(runtime):
            source = source_or_none(asked.src_lang)
            glossary = read_glossary(file.filename or "", file.data, source, asked.tgt_lang, asked.encoding)
        return jsonify(glossary=glossary.terms, warnings=list(map(vars, glossary.warnings)))

    @blueprint.get("/glossaries")
    def all_glossaries() -> Response:
        return jsonify(glossaries=list(map(_describe, store.glossaries.summaries(current_owner(settings)))))

    @blueprint.get("/glossaries/<name>")
    def one_glossary(name: str) -> Response:
        owner = current_owner(settings)
        described, terms = _describe(store.glossaries.summary(owner, name)), store.glossaries.open(owner, name).by_pair
        for each in described["dictionaries"]:
            each["terms"] = terms.get((each["src_lang"], each["tgt_lang"]), {})
        return jsonify(described)

    @blueprint.route("/glossaries/<name>", methods=["POST", "PUT"])
    def put(name: str) -> Response:
        owner = current_owner(settings)
        if request.mimetype == "multipart/form-data":
            terms, warnings = _read_dictionaries(runtime)
        else:
            asked = read_body(TermsRequest, settings)
            terms, warnings = {asked.pair(): asked.terms}, []
        summary = store.glossaries.put(owner, name, terms, merges=request.method == "POST")
        return jsonify(_describe(summary) | {"warnings": list(map(vars, warnings))})

    @blueprint.delete("/glossaries/<name>")
    def delete(name: str) -> Response:
        refuse_body(settings, "To delete one pair, put src_lang and tgt_lang in the query.")
        store.glossaries.delete(current_owner(settings), name, read_query(PairFields).pair() if request.args else None)
        return Response(status=204)

    return blueprint


def _read_dictionaries(runtime: Runtime) -> tuple[dict[Pair, dict[str, str]], list[Notice]]:
    asked, file = _read_upload(runtime)
    source, target = source_or_none(asked.src_lang), asked.tgt_lang
    source, target = source and language_tag(source, "src_lang"), target and language_tag(target, "tgt_lang")
    with waiting(runtime):
        found, warnings = read_dictionaries(file.filename or "", file.data, source, target, asked.encoding)
    return {language_pair(*pair): terms for pair, terms in found.items()}, warnings


def _read_upload(runtime: Runtime) -> tuple[GlossaryRequest, FormPart]:
    body = read_bytes(runtime.settings, "MAX_FILE_BYTES")
    parts = read_parts(body, MAX_FORM_FIELDS) if request.mimetype == "multipart/form-data" else []
    files = [part for part in parts if part.name == "file"]
    if len(files) != 1:
        raise BadInputError("Send one file in a multipart form: curl -F file=@terms.csv", "missing_field", "file")
    asked = validate_fields(GlossaryRequest, form_of(part for part in parts if part.name != "file"))
    # Only TBX is wordy enough to need more, and only it is read a piece at a time.
    if len(files[0].data) > (limit := runtime.settings.max_body_bytes) and not is_tbx(
        files[0].filename or "", files[0].data
    ):
        raise TooLargeError(f"The glossary is over {limit} bytes. Remove its notes, or raise WORDGATE_MAX_BODY_BYTES.")
    return asked, files[0]


def _describe(summary: GlossarySummary) -> dict[str, Any]:
    dictionaries = [
        {"src_lang": source, "tgt_lang": target, "term_count": count}
        for (source, target), count in summary.term_counts.items()
    ]
    about = {"name": summary.name, "id": summary.id, "title": summary.title, "shared": summary.shared}
    return about | {"dictionaries": dictionaries}
