"""What a Translator does, as blocking calls. It is apart from that class so that importing it loads no HTTP client."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wordgate.api.python.awaiting import MOST_THREADS, CallThreads, Progress
from wordgate.api.python.cancelling import CallCancelled, cancelled_by, raise_if_cancelled
from wordgate.api.python.connection import Connection, Events
from wordgate.api.python.disk import AnyFile, AnyPath, read_source
from wordgate.api.python.files import FileSender, Order, delete_job
from wordgate.api.python.options import fields_of_body, request_fields
from wordgate.api.python.results import Detection, Language, TranslatedFile, Translation, file_in, translations_in
from wordgate.core.errors import BadInputError, UnavailableError, WordgateError

if TYPE_CHECKING:
    from wordgate.api.python.local_model import LocalModel


class Session:
    def __init__(self, connect: Callable[[], Connection], model: str | None, local: "LocalModel | None" = None) -> None:
        self._connect, self.local = connect, local
        self._connections = {os.getpid(): connect()}
        self._defaults = {"model": model} if model else {}
        self._calls: set[threading.Event] = set()
        self._is_closed = False
        self.threads = CallThreads()

    @property
    def connection(self) -> Connection:
        """Forked processes that shared a socket would read each other's answers."""
        if (pid := os.getpid()) not in self._connections:
            return self._connections.setdefault(pid, self._connect())
        return self._connections[pid]

    def translate(
        self, text: Any, options: Mapping[str, Any], cancelled: threading.Event, progress: Progress | None
    ) -> Translation | list[Translation]:
        with self._call(cancelled):
            if isinstance(text, (Mapping, set, frozenset)):  # whose keys, in any order, would pass for a list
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
            fields, source = request_fields(self._defaults, options), read_source(file, name)
            saver = source.saver(fields.get("tgt_lang", ""))
            if output is not None:
                saver.check(output)
            sender = FileSender(self.connection, Order(source.name.suffix, source.content, fields, source.name.stem))
            try:
                content, answer = sender.send(_follower(progress))
            finally:
                if sender.job_id:  # which also stops it
                    delete_job(self.connection, sender.job_id)
            result = file_in(answer, content, saver)
            if output is None:
                return result
            raise_if_cancelled()
            return replace(result, path=result.save(output))

    def detect(self, text: str, cancelled: threading.Event) -> Detection:
        with self._call(cancelled):
            if not isinstance(text, str):
                raise BadInputError("The text must be a string.", "invalid_field", "q")
            (found,) = self._ask_json("POST", "/detect", json={"q": request_fields({"text": text})["text"]})
            return Detection(found["language"], round(found["confidence"] / 100, 3))

    def languages(self, cancelled: threading.Event) -> list[Language]:
        with self._call(cancelled):
            rows = self._ask_json("GET", "/languages")
            return [Language(row["code"], row["name"], tuple(row["targets"])) for row in rows]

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
        fields, follow, connection = request_fields(self._defaults, options), _follower(progress), self.connection
        return connection.through_restarts(lambda: follow(connection.events("/translate", json=fields)))

    def _answer_from_server(self, body: Any, cancelled: threading.Event) -> dict[str, Any] | WordgateError:
        try:
            with cancelled_by(cancelled):
                given = {name: _as_text(name, value) for name, value in fields_of_body(body).items()}
                return self._answer(given | {"stream": None}, None)
        except WordgateError as error:
            return error

    def _ask_json(self, method: str, path: str, **request: Any) -> Any:
        response = self.connection.ask(method, path, **request)
        with suppress(ValueError):
            return response.json()
        raise WordgateError(f"{response.url} answered, but not as Wordgate does.")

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
            self.connection.close()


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
