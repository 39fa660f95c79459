"""One process's store. Until it is used or has a database, it touches no network and imports no SQLAlchemy."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gevent

from wordgate.core.callers import owner_of
from wordgate.core.late_imports import import_in_thread
from wordgate.core.settings import Settings
from wordgate.store.location import sqlite_path
from wordgate.translation.languages.language_codes import tag_of
from wordgate.translation.memory.entries import Corrections, Memory
from wordgate.translation.request import Options
from wordgate.translation.service import TranslationService

if TYPE_CHECKING:
    from wordgate.store.database import Database
    from wordgate.store.glossaries import Glossaries
    from wordgate.store.jobs.queue import Jobs
    from wordgate.store.jobs.runner import JobRunner
    from wordgate.store.memories import Memories
    from wordgate.store.parts import StoreParts

LOOK_FOR_FILE_EVERY_S = 1


class Store:
    """The first use of any of its parts blocks the calling greenlet while they are imported."""

    def __init__(self, settings: Settings, translation: Callable[[], TranslationService]) -> None:
        self._settings, self._translation = settings, translation
        self._parts: StoreParts | None = None
        self._starting: gevent.Greenlet[Any, None] | None = None

    @property
    def database(self) -> "Database":
        return self._load().database

    @property
    def memories(self) -> "Memories":
        return self._load().memories

    @property
    def glossaries(self) -> "Glossaries":
        return self._load().glossaries

    @property
    def jobs(self) -> "Jobs":
        return self._load().jobs

    @property
    def runner(self) -> "JobRunner":
        return self._load().runner

    def start(self) -> None:
        """For a server. Any other process runs jobs only once it has queued one."""
        self._starting = gevent.spawn(self._run_jobs_once_there_is_a_database)

    def attach(
        self,
        options: Options,
        caller: str,
        memory: str | None = None,
        glossary: str | None = None,
        corrections: Iterable[tuple[str, str]] | None = None,
    ) -> Options:
        """Adds what a request names. If that is nothing, the database is not touched. Raises a WordgateError."""
        memories: list[Memory] = [] if corrections is None else [Corrections(corrections)]
        if memory:
            memories.append(self.memories.open(owner_of(caller, self._settings), memory))
        if glossary:
            stored = self.glossaries.open(owner_of(caller, self._settings), glossary, tag_of(options.target))
            options = replace(options, dictionaries=stored)
        return replace(options, memories=memories) if memories else options

    def close(self, has_failed: bool = False) -> None:
        if self._starting is not None:
            self._starting.kill()
        if self._parts:
            self._parts.runner.stop(has_failed)
            self._parts.database.close()

    def _load(self) -> "StoreParts":
        import_in_thread("wordgate.store.parts")
        if not self._parts:
            from wordgate.store.parts import StoreParts

            self._parts = StoreParts(self._settings, self._translation)
        return self._parts

    def _run_jobs_once_there_is_a_database(self) -> None:
        """Another worker may make it, and leave a job there."""
        path = sqlite_path(self._settings)
        while path and not os.path.exists(path):
            gevent.sleep(LOOK_FOR_FILE_EVERY_S)
        self.runner.wake()
        self._load().warn_of_orphans()
