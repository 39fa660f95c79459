"""Memories and glossaries as files: TMX and PO in, and TMX, CSV and TBX out."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

from flask import Blueprint, Response, g, jsonify, request, send_file
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.http.body import MAX_FORM_FIELDS, Form, form_of, read_chunks, validate_fields
from wordgate.api.http.multipart import FormPart, spool_file
from wordgate.api.http.owners import current_owner, private_blueprint
from wordgate.api.http.waiting import waiting, within_deadline
from wordgate.api.protocols.store_fields import language_pair, language_tag, read_query
from wordgate.api.protocols.translation_fields import source_or_none
from wordgate.core.errors import BadInputError, NotFoundError, WordgateError
from wordgate.core.pacing import giving_way
from wordgate.core.settings import Settings
from wordgate.runtime import Runtime
from wordgate.store.records import Filter
from wordgate.translation.glossary.dictionaries import Pair
from wordgate.translation.glossary.files import write_csv
from wordgate.translation.glossary.tbx import write_tbx
from wordgate.translation.languages.language_codes import without_region
from wordgate.translation.memory.entries import Entry
from wordgate.translation.memory.po import read_po
from wordgate.translation.memory.tmx.reader import TmxReader
from wordgate.translation.memory.tmx.writer import write_tmx

IN_MEMORY_BYTES = 4 << 20
PARTS_AT_ONCE = 200


class Direction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    src_lang: str | None = Field(None, description='a language code such as "en"')
    tgt_lang: str | None = Field(None, description='a language code such as "de"')

    def tags(self) -> tuple[str | None, str | None]:
        source, target = source_or_none(self.src_lang), self.tgt_lang
        if source and target:
            return language_pair(source, target)
        if source:
            return language_tag(source, "src_lang"), None
        return None, language_tag(target, "tgt_lang") if target else None


class ImportRequest(Direction):
    encoding: str | None = Field(None, description='the encoding of a file that is not Unicode, such as "cp949"')


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = private_blueprint("exchange"), runtime.store, runtime.settings

    @blueprint.post("/memories/<name>/tmx")
    def import_tmx(name: str) -> Response:
        """It has no deadline, since a large file may rightly take long. One that stalls is still cut off."""
        owner = current_owner(settings)
        with (
            giving_way(partial(_is_translating, runtime)),
            _upload(settings, "MAX_IMPORT_BYTES") as (asked, chunks),
        ):
            reader = TmxReader(*asked.tags())
            added = store.memories.add(owner, name, reader.entries(chunks, asked.encoding))
        return jsonify(**vars(added), warnings=list(map(vars, reader.warnings())))

    @blueprint.post("/memories/<name>/po")
    def import_po(name: str) -> Response:
        owner = current_owner(settings)
        with within_deadline(settings), _upload(settings, "MAX_FILE_BYTES") as (asked, chunks):
            data = b"".join(chunks)
        with waiting(runtime):
            found = read_po(data, *asked.tags(), asked.encoding)
        return jsonify(**vars(store.memories.add(owner, name, found.entries)), warnings=list(map(vars, found.warnings)))

    @blueprint.get("/memories/<name>/tmx")
    def export_tmx(name: str) -> Response:
        owner = current_owner(settings)
        found = store.memories.export(owner, name, Filter(*read_query(Direction).tags()))

        def entries() -> Iterator[Entry]:
            yield from found
            store.memories.summary(owner, name)  # raises if they ended only because the memory was deleted

        return _download(write_tmx(entries()), f"{name}.tmx", "application/x-tmx+xml")

    def chosen_terms(name: str) -> tuple[str, dict[Pair, dict[str, str]]]:
        glossary, wanted = store.glossaries.open(current_owner(settings), name), read_query(Direction).tags()
        pairs = [
            pair
            for pair in glossary.by_pair
            if all(each in (None, tag, without_region(tag)) for each, tag in zip(wanted, pair, strict=True))
        ]
        if any(wanted) and not pairs:
            raise NotFoundError("The glossary has no terms for those languages.", "glossary_not_found")
        exact = [pair for pair in pairs if pair == wanted]
        return glossary.name, {pair: dict(glossary.by_pair[pair]) for pair in exact or pairs}

    @blueprint.get("/glossaries/<name>/csv")
    def export_csv(name: str) -> Response:
        name, chosen = chosen_terms(name)
        if len(chosen) > 1:
            pairs = ", ".join(f"{source} to {target}" for source, target in sorted(chosen))
            message = f"A CSV file holds one pair. Choose with src_lang and tgt_lang among {pairs}."
            raise BadInputError(message, "missing_field", "tgt_lang")
        pair = next(iter(chosen), None)
        file_name = f"{name}.{pair[0]}.{pair[1]}.csv" if pair else f"{name}.csv"
        return _download(iter([write_csv(pair, chosen[pair] if pair else {})]), file_name, "text/csv")

    @blueprint.get("/glossaries/<name>/tbx")
    def export_tbx(name: str) -> Response:
        name, chosen = chosen_terms(name)
        return _download(write_tbx(chosen), f"{name}.tbx", "application/x-tbx+xml")

    return blueprint


def _is_translating(runtime: Runtime) -> bool:
    with suppress(WordgateError):  # an import needs no model
        return runtime.translation.admission.is_busy()
    return False


@contextmanager
def _upload(settings: Settings, limit: str) -> Iterator[tuple[ImportRequest, Iterator[bytes]]]:
    """The file is the body, or a form's `file`. That waits in a nameless file, since its fields may follow it."""
    chunks, query = read_chunks(settings, limit), request.args.to_dict()
    try:
        with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
            content = chunks
            fields: list[FormPart] = []
            if request.mimetype == "multipart/form-data" and "boundary" in request.mimetype_params:
                fields, content = spool_file(chunks, file, MAX_FORM_FIELDS), iter(partial(file.read, 1 << 16), b"")
            yield validate_fields(ImportRequest, Form(query | form_of(fields))), content
    except BadInputError:
        # Many clients see no answer until they have sent everything.
        with suppress(WordgateError):
            for _ in chunks:
                pass
        raise


def _download(parts: Iterator[str], file_name: str, mimetype: str) -> Response:
    """A failure after the first bytes breaks the connection, and the file lacks its end."""
    logged = g.entry.fields

    def take() -> bytes:
        return "".join(islice(parts, PARTS_AT_ONCE)).encode()

    def send(chunk: bytes) -> Iterator[bytes]:
        try:
            while chunk:
                yield chunk
                chunk = take()
        except WordgateError as error:
            logged["code"] = error.code
            raise

    named = send_file(io.BytesIO(), mimetype, as_attachment=True, download_name=file_name)
    return Response(
        send(take()), mimetype=mimetype, headers={"Content-Disposition": named.headers["Content-Disposition"]}
    )
