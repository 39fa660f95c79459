"""Have a file translated by the routes: as a request or, if it is too long for one, as a job."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wordgate.api.python.cancelling import pause
from wordgate.api.python.connection import Connection, Events
from wordgate.api.python.failures import error_from
from wordgate.core.errors import WordgateError
from wordgate.translation.updating.digests import digest

FIRST_POLL_S, LAST_POLL_S = 0.1, 2
_NEEDS_A_JOB = ("too_large", "deadline_exceeded")


@dataclass(frozen=True)
class Order:
    """A file to translate."""

    suffix: str
    content: bytes
    fields: dict[str, Any]
    stem: str = "file"

    @cached_property
    def key(self) -> str:
        return digest(self.content + json.dumps([self.suffix, self.fields], sort_keys=True).encode(), 24)

    def key_at(self, translator: str) -> str:
        """For work that is of use only with that server, or those models."""
        return digest(self.key + translator, 24)

    def form(self, streams: bool) -> dict[str, str]:
        fields = {name: value for name, value in self.fields.items() if streams or name != "stream"}
        return {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}

    @property
    def upload(self) -> dict[str, tuple[str, bytes]]:
        return {"file": (self.stem + self.suffix, self.content)}


class FileSender:
    """One order's way to an answer. Given the `job_id` of an earlier try, it carries on with that."""

    def __init__(
        self,
        connection: Connection,
        order: Order,
        job_id: str | None = None,
        on_job: Callable[[str], None] = lambda job_id: None,
    ) -> None:
        self._connection, self._order, self.job_id, self._on_job = connection, order, job_id, on_job
        self.has_job_ended = False

    def send(self, follow: Callable[[Events], Any]) -> tuple[bytes, dict[str, Any]]:
        """The file, and the rest of the answer. `follow` returns the last event's data. Raises a WordgateError."""
        if not self.job_id:
            try:
                answer = self._connection.through_restarts(lambda: follow(self._request_events()))
                return base64.b64decode(answer.pop("content")), answer
            except WordgateError as error:
                if self._connection.runtime or error.code not in _NEEDS_A_JOB:
                    raise
                self._submit(error)
        answer = follow(self._job_events())
        return answer.pop("content"), answer

    def _request_events(self) -> Events:
        return self._connection.events("/translate/file", data=self._order.form(streams=True), files=self._order.upload)

    def _submit(self, refusal: WordgateError) -> None:
        try:
            answer = self._connection.ask(
                "POST", "/jobs", data=self._order.form(streams=False), files=self._order.upload
            )
        except WordgateError as error:
            raise refusal if error.code == "not_found" else error from None  # a server that predates jobs
        self.job_id = job_id = answer.json()["id"]
        self._on_job(job_id)

    def _job_events(self) -> Events:
        """As a request's, but that the content is bytes."""
        ask, pause_s = self._connection.ask, FIRST_POLL_S
        job: dict[str, Any] = {"state": "queued"}
        while job["state"] not in ("done", "failed"):
            pause(pause_s)
            pause_s = min(1.3 * pause_s, LAST_POLL_S)
            try:
                job = ask("GET", f"/jobs/{self.job_id}").json()
            except WordgateError as error:
                # One from an earlier run may have expired. One that goes while it is watched was cancelled.
                if error.code != "job_not_found" or "id" in job:
                    raise
                self._submit(error)
            yield "delta", {"progress": job.get("progress", 0)}
        if job["state"] == "failed":
            self.has_job_ended = True
            raise error_from(job)
        path = f"/jobs/{job['id']}"
        segments = ask("GET", f"{path}/segments").json() if self._order.fields.get("details") else {}
        content, self.has_job_ended = ask("GET", f"{path}/result").content, True
        yield "done", job | segments | {"filename": job.get("result_filename"), "content": content}


def delete_job(connection: Connection, job_id: str) -> None:
    with suppress(WordgateError):  # then it expires
        connection.request("DELETE", f"/jobs/{job_id}")
