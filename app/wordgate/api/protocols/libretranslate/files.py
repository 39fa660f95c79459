"""LibreTranslate's files. Each is a job that its caller waits for, and is fetched by a link that needs no key."""

import json
import math
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import quote

from flask import Blueprint, Response, g, jsonify, request

from wordgate.api.http.owners import current_owner, private_blueprint
from wordgate.api.http.uploads import read_upload_form
from wordgate.api.http.validation import validate
from wordgate.api.http.waiting import waiting
from wordgate.api.protocols.job_waiting import wait_for_end
from wordgate.api.protocols.libretranslate.fields import LibreOptions
from wordgate.api.protocols.native.jobs import download_result
from wordgate.api.protocols.translation_fields import name_models
from wordgate.core.errors import BadInputError, NotFoundError, TooLargeError, WordgateError
from wordgate.runtime import Runtime
from wordgate.store.jobs.records import About, Job
from wordgate.translation.sources import Upload

DOWNLOADS = "/download_file/"
KEEP_S = 30 * 60
_SERVER_FAULTS = ("internal_error", "worker_died", "model_failed", "engine_failed", "out_of_memory", "unavailable")


def routes(runtime: Runtime) -> Blueprint:
    blueprint, store, settings = private_blueprint("libretranslate_files"), runtime.store, runtime.settings

    @blueprint.post("/translate_file")
    def translate_file() -> Response:
        owner, form = current_owner(settings), read_upload_form(settings)
        file, asked = form.file(), validate(LibreOptions, form.fields, strict=False)
        upload, options = Upload(file.filename or "", file.data), asked.options_for(runtime)
        runtime.translation.check_job(upload, options)
        job = _finished(runtime, store.jobs.submit(owner, upload, options, KEEP_S))
        about, warnings = job.about, json.loads(store.jobs.part(job, "warnings"))
        g.entry.fields.update(chars_in=about.characters, src=about.src_lang, tgt=about.tgt_lang, model=about.model)
        answer = {"translatedFileUrl": _link_to(job)} | ({"warnings": warnings} if warnings else {})
        return name_models(jsonify(answer), about.model)

    @blueprint.get(f"{DOWNLOADS}<name>")
    def download_file(name: str) -> Response:
        job_id, _, secret = name.partition(".")[0].partition("-")
        with suppress(NotFoundError):
            return download_result(runtime, store.jobs.get_by_secret(job_id, secret))
        raise NotFoundError("There is no such file. It may have expired; translate it again.", "job_not_found")

    return blueprint


def _finished(runtime: Runtime, job: Job) -> Job:
    """Raises a WordgateError. The job is then deleted, since nobody has its link."""
    try:
        with waiting(runtime):
            job = wait_for_end(runtime.store, job, math.inf)
        if job.state == "failed":
            raise _failure(job.about)
    except WordgateError:
        with suppress(WordgateError):  # then it expires
            runtime.store.jobs.delete(job.owner, job.id)
        raise
    return job


def _failure(about: About) -> WordgateError:
    if about.code in _SERVER_FAULTS:
        return WordgateError(about.error or "", about.code)
    return (TooLargeError if about.code == TooLargeError.code else BadInputError)(about.error or "", about.code)


def _link_to(job: Job) -> str:
    """Its last part ends in the file's suffix, as clients save the file under it, and does not tell the file's name."""
    return f"{_public_root()}{DOWNLOADS}{job.id}-{job.secret}{PurePath(job.about.result_filename).suffix}"


def _public_root() -> str:
    """The server's address as the caller wrote it. Any sender is believed, since only that caller gets the link."""
    scheme = "https" if _forwarded("Proto").lower() == "https" else request.scheme
    host, port = _forwarded("Host") or request.host, _forwarded("Port")
    if port.isdecimal() and port not in ("80", "443") and ":" not in host.rpartition("]")[2]:
        host += f":{port}"
    prefix = (_forwarded("Prefix") or request.script_root).strip("/")
    return f"{scheme}://{quote(host, safe=':[]')}/{quote(prefix, safe='/%')}".removesuffix("/")


def _forwarded(name: str) -> str:
    """As the proxy nearest to the caller gave it."""
    return request.headers.get(f"X-Forwarded-{name}", "").partition(",")[0].strip()
