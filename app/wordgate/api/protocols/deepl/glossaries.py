"""DeepL's glossaries, which are the stored ones. Version 2 knows only those with one dictionary."""

from collections.abc import Mapping, Sequence
from typing import Any

from flask import Blueprint, Response, jsonify, request
from werkzeug.exceptions import UnsupportedMediaType

from wordgate.api.http.owners import current_owner
from wordgate.api.http.validation import Model, validate
from wordgate.api.protocols.deepl.entries import write_entries
from wordgate.api.protocols.deepl.fields import DeepLFields
from wordgate.api.protocols.deepl.glossary_fields import (
    DictionaryFields,
    GlossaryChange,
    PairFields,
    V2Glossary,
    V3Glossary,
    nest_dictionaries,
    read_dictionaries,
)
from wordgate.api.protocols.deepl.stored import query_and_body, stored_blueprint
from wordgate.api.protocols.store_fields import timestamp
from wordgate.core.errors import BadInputError, NotFoundError
from wordgate.core.settings import Settings
from wordgate.runtime import Runtime
from wordgate.store.records import GlossarySummary
from wordgate.translation.documents import Notice
from wordgate.translation.glossary.dictionaries import Pair

TSV = "text/tab-separated-values"
# Its clients compare a glossary's languages with a request's, which are spelt in DeepL's way.
_DEEPL_CODES = {"no": "nb", "zh-TW": "zh-Hant"}


def v2_routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = stored_blueprint("deepl_v2"), runtime.store, runtime.settings

    @blueprint.post("/v2/glossaries")
    def create() -> tuple[Response, int]:
        owner, asked = current_owner(settings), _read(V2Glossary, settings)
        terms, warnings = read_dictionaries([asked])
        return _answer(_as_v2(store.glossaries.create(owner, asked.name, terms)), warnings), 201

    @blueprint.get("/v2/glossaries")
    def all_glossaries() -> Response:
        summaries = _oldest_first(store.glossaries.summaries(current_owner(settings)))
        return jsonify(glossaries=[_as_v2(each) for each in summaries if len(each.term_counts) == 1])

    @blueprint.get("/v2/glossaries/<glossary_id>")
    def one_glossary(glossary_id: str) -> Response:
        return jsonify(_as_v2(store.glossaries.summary(current_owner(settings), glossary_id)))

    @blueprint.get("/v2/glossaries/<glossary_id>/entries")
    def entries(glossary_id: str) -> Response:
        if request.accept_mimetypes and not request.accept_mimetypes.best_match([TSV, f"{TSV}; charset=utf-8"]):
            raise UnsupportedMediaType(f"The entries come only as {TSV}. Put that in the Accept header.")
        by_pair = store.glossaries.open(current_owner(settings), glossary_id).by_pair
        return Response(write_entries(by_pair[_only_pair(by_pair)]), mimetype=TSV)

    @blueprint.delete("/v2/glossaries/<glossary_id>")
    def delete(glossary_id: str) -> Response:
        owner = current_owner(settings)
        _refuse_fields(settings)
        if counts := store.glossaries.summary(owner, glossary_id).term_counts:
            _only_pair(counts)  # or it would delete what this client cannot see
        store.glossaries.delete(owner, glossary_id)
        return Response(status=204)

    return blueprint


def v3_routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = stored_blueprint("deepl_v3"), runtime.store, runtime.settings

    @blueprint.post("/v3/glossaries")
    def create() -> tuple[Response, int]:
        owner, asked = current_owner(settings), _read(V3Glossary, settings)
        terms, warnings = read_dictionaries(asked.dictionaries)
        return _answer(_as_v3(store.glossaries.create(owner, asked.name, terms)), warnings), 201

    @blueprint.get("/v3/glossaries")
    def all_glossaries() -> Response:
        return jsonify(glossaries=list(map(_as_v3, _oldest_first(store.glossaries.summaries(current_owner(settings))))))

    @blueprint.get("/v3/glossaries/<glossary_id>")
    def one_glossary(glossary_id: str) -> Response:
        return jsonify(_as_v3(store.glossaries.summary(current_owner(settings), glossary_id)))

    @blueprint.patch("/v3/glossaries/<glossary_id>")
    def change(glossary_id: str) -> Response:
        owner, asked = current_owner(settings), _read(GlossaryChange, settings)
        terms, warnings = read_dictionaries(asked.dictionaries or ())
        summary = store.glossaries.put(owner, glossary_id, terms, merges=True, creates=False, title=asked.name)
        return _answer(_as_v3(summary), warnings)

    @blueprint.delete("/v3/glossaries/<glossary_id>")
    def delete(glossary_id: str) -> Response:
        _refuse_fields(settings)
        store.glossaries.delete(current_owner(settings), glossary_id)
        return Response(status=204)

    @blueprint.get("/v3/glossaries/<glossary_id>/entries")
    def entries(glossary_id: str) -> Response:
        owner, pair = current_owner(settings), _read(PairFields, settings).pair()
        if (terms := store.glossaries.open(owner, glossary_id, pair[1]).by_pair.get(pair)) is None:
            raise NotFoundError(f"The glossary has no terms from {pair[0]} to {pair[1]}.", "glossary_not_found")
        return jsonify(dictionaries=[_languages(pair) | {"entries": write_entries(terms), "entries_format": "tsv"}])

    @blueprint.put("/v3/glossaries/<glossary_id>/dictionaries")
    def replace_dictionary(glossary_id: str) -> Response:
        owner, asked = current_owner(settings), _read(DictionaryFields, settings)
        terms, warnings = read_dictionaries([asked])
        summary = store.glossaries.put(owner, glossary_id, terms, merges=False, creates=False)
        return _answer(_dictionary(summary, asked.pair()), warnings)

    @blueprint.delete("/v3/glossaries/<glossary_id>/dictionaries")
    def delete_dictionary(glossary_id: str) -> Response:
        store.glossaries.delete(current_owner(settings), glossary_id, _read(PairFields, settings).pair())
        return Response(status=204)

    return blueprint


def _read(model: type[Model], settings: Settings) -> Model:
    return validate(model, nest_dictionaries(query_and_body(settings)), strict=False)


def _refuse_fields(settings: Settings) -> None:
    """Whoever names a pair does not mean to delete the whole glossary."""
    if request.args or request.content_length:
        _read(DeepLFields, settings)


def _answer(fields: dict[str, Any], warnings: Sequence[Notice]) -> Response:
    return jsonify(fields | ({"warnings": list(map(vars, warnings))} if warnings else {}))


def _oldest_first(summaries: list[GlossarySummary]) -> list[GlossarySummary]:
    return sorted(summaries, key=lambda each: each.created_s)


def _only_pair(by_pair: Mapping[Pair, object]) -> Pair:
    """Raises BadInputError."""
    if len(by_pair) != 1:
        raise BadInputError(
            f"The glossary has {len(by_pair)} dictionaries, and /v2 knows only one. Use /v3/glossaries."
        )
    return next(iter(by_pair))


def _as_v2(summary: GlossarySummary) -> dict[str, Any]:
    return _about(summary) | {"ready": True} | _dictionary(summary, _only_pair(summary.term_counts))


def _as_v3(summary: GlossarySummary) -> dict[str, Any]:
    return _about(summary) | {"dictionaries": [_dictionary(summary, pair) for pair in summary.term_counts]}


def _about(summary: GlossarySummary) -> dict[str, Any]:
    return {"glossary_id": summary.id, "name": summary.title, "creation_time": timestamp(summary.created_s)}


def _dictionary(summary: GlossarySummary, pair: Pair) -> dict[str, Any]:
    return _languages(pair) | {"entry_count": summary.term_counts[pair]}


def _languages(pair: Pair) -> dict[str, Any]:
    source, target = (_DEEPL_CODES.get(tag, tag) for tag in pair)
    return {"source_lang": source, "target_lang": target}
