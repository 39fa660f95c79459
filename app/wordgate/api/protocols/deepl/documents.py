"""DeepL's documents. Each is a job, whose secret is the document's key."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import gevent
from flask import Blueprint, Response, jsonify
from pydantic import Field

from wordgate.api.http.owners import current_owner
from wordgate.api.http.uploads import read_upload_form
from wordgate.api.http.validation import validate
from wordgate.api.protocols.deepl.fields import CommonOptions, DeepLFields
from wordgate.api.protocols.deepl.stored import query_and_body, stored_blueprint
from wordgate.api.protocols.job_waiting import wait_for_end
from wordgate.api.protocols.native.jobs import download_result
from wordgate.core.errors import RETRY_AFTER_S, BadInputError, NotFoundError, WordgateError
from wordgate.runtime import Runtime
from wordgate.store.jobs.records import Job
from wordgate.store.service import Store
from wordgate.translation.formats.registry import format_of, translated_suffix
from wordgate.translation.sources import Upload

# DeepL's clients ask at once, and then every five seconds. A short document is worth waiting for the first time.
FIRST_STATUS_WAIT_S = 1.0
# A write may wait long behind an import. A client that gave up on its download meanwhile would lose the file.
DELETE_WAIT_S = 3


class DocumentRequest(CommonOptions):
    filename: str | None = Field(None, description="the file's name")
    output_format: str | None = Field(None, description='the extension of the file\'s own format, or "docx" for a PDF')


class DocumentKey(DeepLFields):
    document_key: str = Field(description="the key that the upload gave")


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = stored_blueprint("deepl_documents"), runtime.store, runtime.settings

    def unlocked(document_id: str) -> Job:
        owner, asked = current_owner(settings), validate(DocumentKey, query_and_body(settings), strict=False)
        with suppress(NotFoundError):
            if (job := store.jobs.get_by_secret(document_id, asked.document_key)).owner == owner:
                return job
        message = "There is no document with this id and key. It may have been downloaded, or have expired."
        raise NotFoundError(message, "job_not_found")

    @blueprint.post("/v2/document")
    def submit() -> Response:
        owner, form = current_owner(settings), read_upload_form(settings)
        file, asked = form.file(), validate(DocumentRequest, form.fields, strict=False)
        upload = Upload(asked.filename or file.filename or "", file.data)
        options = asked.options_for(runtime)
        runtime.translation.check_job(upload, options)
        _check_output_format(upload.name, asked.output_format)
        _check_formality(runtime, options.formality)
        job = store.jobs.submit(owner, upload, options)
        return jsonify(document_id=job.id, document_key=job.secret)

    @blueprint.route("/v2/document/<document_id>", methods=["GET", "POST"])
    def status(document_id: str) -> Response:
        job = unlocked(document_id)
        job = wait_for_end(store, job, FIRST_STATUS_WAIT_S - abs(time.time() - job.created_s))
        return jsonify(document_id=job.id, **_status(store, job))

    @blueprint.route("/v2/document/<document_id>/result", methods=["GET", "POST"])
    def result(document_id: str) -> Response | tuple[Response, int, dict[str, str]]:
        job = unlocked(document_id)
        if error := _status(store, job).get("error_message"):
            raise BadInputError(f"The document was not translated. {error}", "job_failed")
        if job.state != "done":  # not raised, since any other 503 counts as the server's failure
            message = f"The document is not ready; {job.progress:.0%} is translated. Ask again when it is done."
            return jsonify(message=message), 503, {"Retry-After": str(RETRY_AFTER_S)}
        response = download_result(runtime, job)
        response.response = _sent_once(store, job, response.data)
        return response

    return blueprint


def _check_output_format(name: str, wanted: str | None) -> None:
    """With none, DeepL gives a PDF for a PDF. Its clients would save our docx under a name that no program opens."""
    given, written = format_of(name), format_of(f"translated{translated_suffix(name)}")
    suffixes = [suffix.removeprefix(".") for suffix in written.suffixes.split()]
    if (wanted or PurePath(name).suffix).lower().removeprefix(".") in suffixes:
        return
    reason = "or be left out, as a file keeps its format" if given is written else f"as a {given.name} file becomes one"
    raise BadInputError(f"output_format must be {' or '.join(suffixes)}, {reason}.", "invalid_field", "output_format")


def _check_formality(runtime: Runtime, formality: str) -> None:
    """Where only some routes lack it, the job finds out, once it knows the source's language."""
    translators = runtime.translation.pool.translators
    if formality in ("more", "less") and not any(each.uses_instructions for each in translators):
        message = 'formality must be "default", "prefer_more" or "prefer_less", as no translator here has any.'
        raise BadInputError(message, "invalid_field", "formality")


def _status(store: Store, job: Job) -> dict[str, Any]:
    if job.state == "failed":
        return _error(job.about.error or "")
    if job.state == "done":
        warnings = json.loads(store.jobs.part(job, "warnings"))
        # The clients show no warnings, so this file would pass for a translation.
        if same := next((each for each in warnings if each["code"] == "same_language"), None):
            return _error(f"Source and target language are equal. {same['message']}")
        done = {"status": "done", "billed_characters": job.about.characters}
        return done | ({"warnings": warnings} if warnings else {})
    if not job.progress:
        return {"status": "queued" if job.state == "queued" else "translating"}
    remaining_s = max(time.time() - job.created_s, 0) * (1 - job.progress) / job.progress
    return {"status": "translating", "seconds_remaining": math.ceil(remaining_s)}


def _error(message: str) -> dict[str, Any]:
    """Older clients read `message`."""
    return {"status": "error", "error_message": message, "message": message}


def _sent_once(store: Store, job: Job, content: bytes) -> Iterator[bytes]:
    """The job is deleted before the last byte: a download that broke off can be repeated, and a whole one cannot."""
    yield content[:-1]
    gevent.spawn(_delete, store, job).join(DELETE_WAIT_S)
    yield content[-1:]


def _delete(store: Store, job: Job) -> None:
    with suppress(WordgateError):  # then it is gone already, or is left to expire
        store.jobs.delete(job.owner, job.id)
