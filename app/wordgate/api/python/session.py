"""What a Translator does, as blocking calls. It is apart from that class so that importing it loads no HTTP client."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from wordgate.api.python.awaiting import MOST_THREADS, CallThreads, Progress
from wordgate.api.python.cancelling import CallCancelled, cancelled_by, raise_if_cancelled
from wordgate.api.python.connection import Connection, Events, foreign_answer
from wordgate.api.python.disk import AnyFile, AnyPath, read_source
from wordgate.api.python.files import FileSender, Order, delete_job
from wordgate.api.python.options import fields_of_body, request_fields
from wordgate.api.python.results import (
    Detection,
    Language,
    TranslatedFile,
    Translation,
    detection_in,
    file_in,
    languages_in,
    translations_in,
)
from wordgate.core.errors import BadInputError, UnavailableError, WordgateError

if TYPE_CHECKING:
    from wordgate.api.python.local_model import LocalModel

T = TypeVar("T")


class Session:
    def __init__(self, connect: Callable[[], Connection], model: str | None, local: "LocalModel | None" = None) -> None:
        self._connect, self.local = connect, local
        self._connections = {os.getpid(): connect()}
        self._defaults = {"model": model} if model else {}
        self._calls: set[threading.Event] = set()
        self._is_closed = False
        self.threads = CallThreads()

    @property
    def _connection(self) -> Connection:
        """Forked processes that shared a socket would read each other's answers."""
        if (pid := os.getpid()) not in self._connections:
            return self._connections.setdefault(pid, self._connect())
        return self._connections[pid]

    def translate(
        self, text: Any, options: Mapping[str, Any], cancelled: threading.Event, progress: Progress | None
    ) -> Translation | list[Translation]:
        with self._call(cancelled):
            if "src_text" in options:
                raise BadInputError(
                    "Give the text as the first argument, and not as src_text.", "unknown_field", "src_text"
                )
            # A mapping's keys, or a table's headings, would pass for a list.
            if isinstance(text, (Mapping, set, frozenset)) or getattr(text, "ndim", 1) > 1:
                raise BadInputError("The text must be a string or a list of strings.", "invalid_field", "src_text")
            results = translations_in(self._answer({**options, "src_text": text}, progress))
            return results[0] if isinstance(text, str) else results

    def translate_file(
        self,
        file: AnyFile,
        name: str | None,
        output: AnyPath | None,
        options: Mapping[str, Any],
        cancelled: threading.Event,
        progress: Progress | None,
    ) -> TranslatedFile:
        with self._call(cancelled):
            fields = request_fields(self._defaults, options)
            source = read_source(file, name, fields.get("encoding"))
            saver = source.saver(fields.get("tgt_lang", ""))
            if output is not None:
                saver.check(output)
            sender = FileSender(self._connection, Order(source.name.suffix, source.content, fields, source.name.stem))
            try:
                content, answer = sender.send(_follower(progress))
            finally:
                if sender.job_id:  # which also stops it
                    delete_job(self._connection, sender.job_id)
            result = file_in(answer, content, saver)
            if output is None:
                return result
            raise_if_cancelled()
            return replace(result, path=result.save(output))

    def detect(self, text: str, cancelled: threading.Event) -> Detection:
        with self._call(cancelled):
            if not isinstance(text, str):
                raise BadInputError("The text must be a string.", "invalid_field", "q")
            return self._ask_for_rows(
                detection_in, "POST", "/detect", json={"q": request_fields({"text": text})["text"]}
            )

    def languages(self, cancelled: threading.Event) -> list[Language]:
        with self._call(cancelled):
            return self._ask_for_rows(languages_in, "GET", "/languages")

    def answer_all(self, bodies: Sequence[Any]) -> list[dict[str, Any] | WordgateError]:
        with self._call(cancelled := threading.Event()):
            if self.local:
                return self.local.answer_all(bodies, self._defaults)
            with ThreadPoolExecutor(MOST_THREADS) as threads:
                try:
                    return list(threads.map(lambda body: self._answer_from_server(body, cancelled), bodies))
                finally:
                    cancelled.set()

    def stop(self) -> None:
        """Ends the calls that are under way, and does not wait."""
        self._is_closed = True
        for cancelled in self._calls.copy():
            cancelled.set()
        if self.local:
            self.local.thread.stop()
        self._close_if_idle()

    def close(self) -> None:
        self.stop()
        if self.local:
            self.local.thread.close()

    def _answer(self, options: Mapping[str, Any], progress: Progress | None) -> dict[str, Any]:
        fields, follow, connection = request_fields(self._defaults, options), _follower(progress), self._connection
        return connection.through_restarts(lambda: follow(connection.events("/translate", json=fields)))

    def _answer_from_server(self, body: Any, cancelled: threading.Event) -> dict[str, Any] | WordgateError:
        try:
            with cancelled_by(cancelled):
                given = {name: _as_text(name, value) for name, value in fields_of_body(body).items()}
                return self._answer(given | {"stream": None}, None)
        except WordgateError as error:
            return error

    def _ask_for_rows(self, read: Callable[[list[Any]], T], method: str, path: str, **request: Any) -> T:
        response = self._connection.ask(method, path, **request)
        with suppress(ValueError, LookupError, TypeError):
            if isinstance(rows := response.json(), list):
                return read(rows)
        raise foreign_answer(response)

    @contextmanager
    def _call(self, cancelled: threading.Event) -> Iterator[None]:
        self._calls.add(cancelled)
        try:
            if self._is_closed:
                raise CallCancelled
            with cancelled_by(cancelled):
                yield
        except CallCancelled:  # by `stop`, unless nobody is waiting any more
            raise UnavailableError("The translator has been closed.", "closed") from None
        finally:
            self._calls.discard(cancelled)
            self._close_if_idle()

    def _close_if_idle(self) -> None:
        """A call that is ending still needs the connection, to delete its job."""
        if self._is_closed and not self._calls:
            self._connection.close()


def _follower(progress: Progress | None) -> Callable[[Events], dict[str, Any]]:
    """What it reports only rises, even if the work begins again, and is 1 only at the end."""
    told = -1.0

    def follow(events: Events) -> dict[str, Any]:
        nonlocal told
        with closing(events):
            for name, data in events:
                share = 1.0 if name == "done" else min(float(data["progress"]), 0.9999)
                if progress and share > told:
                    progress(told := share)
        return dict(data)

    return follow


def _as_text(name: str, value: Any) -> Any:
    try:
        return value.decode() if isinstance(value, (bytes, bytearray)) else value
    except UnicodeDecodeError:
        raise BadInputError(f"{name} is not UTF-8.", "invalid_field", name) from None
