"""Jobs: a file is stored, translated in the background, and fetched later."""

import json
from typing import Any

from flask import Blueprint, Response, g, jsonify
from pydantic import BaseModel, ConfigDict, Field

from wordgate.api.http.body import read_body
from wordgate.api.http.owners import current_owner, private_blueprint
from wordgate.api.protocols.native.files import download, folder_of, read_upload
from wordgate.api.protocols.store_fields import ENTRIES, MEMORY_NAME, Entries, texts_of, timestamp
from wordgate.core.decoding import decode
from wordgate.core.errors import BadInputError, ConflictError, ForbiddenError
from wordgate.runtime import Runtime
from wordgate.store.jobs.records import Job
from wordgate.translation.documents import Notice, SentenceNotice
from wordgate.translation.languages.language_codes import UNDETERMINED, without_region
from wordgate.translation.memory.entries import Entry
from wordgate.translation.request import TranslatedFile


class CorrectionsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    entries: Entries = Field(description=ENTRIES)
    memory: str | None = Field(None, description=f"{MEMORY_NAME} to keep them in, if not the job's own")


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = private_blueprint("jobs"), runtime.store, runtime.settings

    @blueprint.post("/jobs")
    def submit() -> Response:
        owner, (asked, upload) = current_owner(settings), read_upload(settings)
        if asked.stream:
            raise BadInputError("A job does not stream. GET /jobs/ID gives its progress.", "invalid_field", "stream")
        decode(b"", asked.encoding)  # refuses an unknown name
        options = asked.options_for(runtime, g.caller)
        runtime.translation.check_job(upload, options)
        return _accepted(store.jobs.submit(owner, upload, options))

    @blueprint.get("/jobs")
    def all_jobs() -> Response:
        if not settings.api_keys:
            raise ForbiddenError(
                "This server has no API keys, so a job's id is its only lock, and jobs are not listed."
            )
        return jsonify(jobs=list(map(_describe, store.jobs.all(current_owner(settings)))))

    @blueprint.get("/jobs/<job>")
    def one_job(job: str) -> Response:
        found = store.jobs.get(current_owner(settings), job)
        warnings = json.loads(store.jobs.part(found, "warnings")) if found.state == "done" else []
        return jsonify(_describe(found) | {"warnings": warnings})

    @blueprint.get("/jobs/<job>/result")
    def result(job: str) -> Response:
        return download_result(runtime, store.jobs.get(current_owner(settings), job))

    @blueprint.get("/jobs/<job>/segments")
    def segments(job: str) -> Response:
        listed = store.jobs.part(store.jobs.get(current_owner(settings), job), "segments")
        return Response(b'{"segments":' + listed + b"}", content_type="application/json; charset=utf-8")

    @blueprint.post("/jobs/<job>/corrections")
    def correct(job: str) -> Response:
        owner, asked = current_owner(settings), read_body(CorrectionsRequest, settings)
        texts, found = texts_of(asked.entries, "entries"), store.jobs.get(owner, job)
        about = found.about
        if found.state == "failed" or not about.src_lang:
            raise ConflictError(f"The job is {found.state}, and has no translation to correct.", "job_not_done")
        if memory := about.memory if asked.memory is None else asked.memory:
            if without_region(about.src_lang) in (UNDETERMINED, without_region(about.tgt_lang)):
                message = 'The file is in no language other than its target, so no memory fits. Send "memory": "".'
                raise BadInputError(message, "invalid_field", "memory")
            store.memories.add(owner, memory, [Entry(about.src_lang, about.tgt_lang, *each) for each in texts])
        return _accepted(store.jobs.correct(owner, job, texts))

    @blueprint.delete("/jobs/<job>")
    def delete(job: str) -> Response:
        store.jobs.delete(current_owner(settings), job)
        return Response(status=204)

    return blueprint


def download_result(runtime: Runtime, job: Job) -> Response:
    """As /translate/file answers. Raises a WordgateError unless the job is done."""
    about, content = job.about, runtime.store.jobs.part(job, "result")
    notices = list(map(_notice, json.loads(runtime.store.jobs.part(job, "warnings"))))
    return download(
        TranslatedFile(about.result_filename, about.content_type, content, about.src_lang, notices), about.model
    )


def _notice(fields: dict[str, Any]) -> Notice:
    del fields["index"]
    return SentenceNotice(**fields) if "source" in fields else Notice(**fields)


def _accepted(job: Job) -> Response:
    response = jsonify(_describe(job))
    response.status_code, response.location = 202, f"/jobs/{job.id}"
    return response


def _describe(job: Job) -> dict[str, Any]:
    times = {"created": timestamp(job.created_s), "expires": job.expires_s and timestamp(job.expires_s)}
    known = vars(job.about) | {"folder": folder_of(job.about.result_filename, job.about.tgt_lang)}
    about = {name: value for name, value in known.items() if value}
    return {"id": job.id, "state": job.state, "progress": job.progress, **times, **about}
