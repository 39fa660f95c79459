"""Have a file translated so that an interrupted command can carry on: as a job, or here with a journal."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property, partial
from typing import Any, Self

from wordgate.api.python.connection import Events
from wordgate.api.python.files import FileSender, Order, delete_job
from wordgate.api.python.results import Detection
from wordgate.commands.connection import CommandTranslator
from wordgate.commands.journal import Journal
from wordgate.commands.report import follow
from wordgate.commands.terminal import tell
from wordgate.core.errors import UnavailableError, WordgateError

# A shorter file is soon done again, so none of its text is put on the disk.
LONG_BYTES = 10_000


class FileTranslator:
    """It connects only when there is work. If its block ends well, nothing is left on the server or in the journal."""

    def __init__(self, open_translator: Callable[[], CommandTranslator], journal: Journal) -> None:
        self._open, self.journal, self._stack = open_translator, journal, ExitStack()
        self._fetched: list[str] = []  # the keys of orders whose results may not be on the disk yet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if kind is None:
                self._fetched += self.journal.jobs if "_translator" in vars(self) else ()
                self.release()
                self.journal.remove()
            elif self.journal.jobs:
                tell("The server goes on with its job. Run the same command again to fetch it.")

    @cached_property
    def _translator(self) -> CommandTranslator:
        try:
            return self._stack.enter_context(self._open())
        except WordgateError as error:
            raise UnavailableError(str(error)) from None  # whatever its cause, it is so for every file

    def is_long(self, order: Order) -> bool:
        """Whether it is known, without asking, that one request will not do."""
        return len(order.content) > LONG_BYTES if self._translator.local else self._key(order) in self.journal.jobs

    def translate(self, order: Order, label: str) -> tuple[bytes, dict[str, Any]]:
        """The file, and the rest of the answer. Call `release` once it is written. Raises a WordgateError."""
        key, local = self._key(order), self._translator.local
        if local and self.is_long(order):
            from wordgate.commands.local_run import local_events

            with closing(local.stream(lambda runtime: local_events(runtime, order, self.journal, key))) as events:
                answer = follow(events, label)
            self._fetched.append(key)
            return answer.pop("content"), answer
        sender = FileSender(
            self._translator.connection, order, self.journal.jobs.get(key), partial(self.journal.note_job, key)
        )
        try:
            return sender.send(partial(follow, label=label))
        finally:
            if sender.has_job_ended:
                self._fetched.append(key)

    def text_events(self, fields: dict[str, Any]) -> Events:
        """It is never begun again, since some of it may have been shown."""
        return self._translator.connection.events("/translate", json=fields)

    def detect(self, prose: str) -> Detection:
        return self._translator.detect(prose)

    def release(self) -> None:
        while self._fetched:
            self.journal.discard(key := self._fetched.pop())
            if job_id := self.journal.jobs.pop(key, None):
                delete_job(self._translator.connection, job_id)

    def _key(self, order: Order) -> str:
        return order.key_at(self._translator_name)

    @property
    def _translator_name(self) -> str:
        if local := self._translator.local:
            return f"{local.settings.translate_model} {local.settings.languages}"
        return self._translator.connection.address
