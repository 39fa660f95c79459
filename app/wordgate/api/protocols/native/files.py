"""POST /translate/file. The upload stays in memory, and is gone with the request."""

import base64
import io
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Any

from flask import Blueprint, Response, g, jsonify, request, send_file
from pydantic import BeforeValidator, Field

from wordgate.api.http.body import MAX_FORM_FIELDS, form_of, read_bytes, validate_fields
from wordgate.api.http.events import event, stream
from wordgate.api.http.multipart import read_parts
from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.native.warning_headers import in_full, warning_headers
from wordgate.api.protocols.translation_fields import (
    TranslationFields,
    log_translations,
    name_models,
)
from wordgate.core.errors import BadInputError
from wordgate.core.settings import Settings
from wordgate.runtime import Runtime
from wordgate.translation.documents import FileOptions
from wordgate.translation.formats.columns import column_list
from wordgate.translation.formats.naming import language_folder
from wordgate.translation.reporting import describe_segments
from wordgate.translation.request import Options, TranslatedFile
from wordgate.translation.run import TranslationRun
from wordgate.translation.sources import Upload

MAX_COLUMNS = 500
LONGEST_HEADING = 255
Column = Annotated[str, Field(min_length=1, max_length=LONGEST_HEADING)]


def _column_list(value: Any) -> Any:
    is_too_long = isinstance(value, str) and len(value) > MAX_COLUMNS * LONGEST_HEADING
    return value if is_too_long else column_list(value)


class FileRequest(TranslationFields):
    encoding: str | None = Field(None, description='the encoding of a file that is not Unicode, such as "cp949"')
    mark: bool | None = Field(None, description="true or false")
    columns: Annotated[Annotated[list[Column], Field(max_length=MAX_COLUMNS)] | None, BeforeValidator(_column_list)] = (
        Field(
            None,
            description=f"a list of up to {MAX_COLUMNS} headings or numbers from 1, as JSON or separated by commas",
        )
    )
    bilingual: bool | None = Field(None, description="true or false")

    def options(self) -> Options:
        file = FileOptions(columns=tuple(self.columns or ()), bilingual=bool(self.bilingual))
        return replace(super().options(), mark=bool(self.mark), file=file)


def routes(runtime: Runtime) -> Blueprint:
    blueprint = Blueprint("files", __name__)

    @blueprint.post("/translate/file")
    def translate_file() -> Response:
        asked, upload = read_upload(runtime.settings)
        options = asked.options_for(runtime, g.caller)
        if asked.stream:
            return stream(runtime, _events(runtime, upload, options))
        with waiting(runtime):
            return _answer(runtime, upload, options)

    return blueprint


def read_upload(settings: Settings) -> tuple[FileRequest, Upload]:
    body = read_bytes(settings, "MAX_FILE_BYTES")
    parts = read_parts(body, MAX_FORM_FIELDS) if request.mimetype == "multipart/form-data" else []
    files = [part for part in parts if part.name == "file"]
    if len(files) != 1 or not files[0].filename:
        message = "Send one file, with its name, in a multipart form: curl -F file=@notes.md -F tgt_lang=de"
        raise BadInputError(message, "missing_field", "file")
    asked = validate_fields(FileRequest, form_of(part for part in parts if part.name != "file"))
    return asked, Upload(files[0].filename, files[0].data, asked.encoding)


def download(file: TranslatedFile, models: str) -> Response:
    # Only for its Content-Disposition, so it must not offer ranges.
    response = send_file(io.BytesIO(), as_attachment=True, download_name=file.name, conditional=False)
    response.direct_passthrough = False
    response.data, response.content_type = file.content, file.content_type
    return _with_headers(response, file, models)


def folder_of(name: str, target_tag: str) -> str | None:
    """Some files have one name in every language, and only their folder tells them apart."""
    return language_folder(PurePath(name).suffix, target_tag)


def _events(runtime: Runtime, upload: Upload, options: Options) -> Generator[str, None, None]:
    with runtime.translation.start(upload, options, g.caller) as run, closing(run.deltas()) as deltas:
        yield from (event({"progress": delta.progress}, "delta") for delta in deltas)
        file = _write(runtime, upload, run)
    yield event(_describe(file, run), "done")


def _answer(runtime: Runtime, upload: Upload, options: Options) -> Response:
    with runtime.translation.start(upload, options, g.caller) as run:
        run.finish()
        file = _write(runtime, upload, run)
    return (
        _with_headers(jsonify(_describe(file, run)), file, run.model) if options.details else download(file, run.model)
    )


def _with_headers(response: Response, file: TranslatedFile, models: str) -> Response:
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    response.headers["X-Source-Language"] = file.source
    name_models(response, models)
    response.headers.update(warning_headers(file.warnings, len(str(response.headers))))
    return response


def _describe(file: TranslatedFile, run: TranslationRun) -> dict[str, Any]:
    return {
        "filename": file.name,
        "folder": folder_of(file.name, run.target_tag),
        "content_type": file.content_type,
        "src_lang": file.source,
        "model": run.model,
        "warnings": [in_full(notice) for notice in file.warnings],
        "content": base64.b64encode(file.content).decode(),
    } | ({"segments": describe_segments(run.results)} if run.options.details else {})


def _write(runtime: Runtime, upload: Upload, run: TranslationRun) -> TranslatedFile:
    file = upload.write(run)
    log_translations(runtime, ["\n".join(run.passages())], run.results)
    return file
