"""An empty store of either kind, and the faults of its database."""

import sqlite3
import tempfile
import time
from collections.abc import Collection
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from loadtest.postgres import Postgres, find_initdb
from wordgate.core.errors import WordgateError
from wordgate.store.engines import LOCK_WAIT_S
from wordgate.store.location import FILE_NAME

TITLES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}
KINDS = tuple(TITLES)


def check_installed(kinds: Collection[str]) -> None:
    """Before a long run, and not at its end."""
    if "postgresql" in kinds and not find_initdb():
        advice = "Install it (apt install postgresql, or brew install postgresql), or pass --databases sqlite."
        raise WordgateError(f"PostgreSQL is not installed. {advice}")


class TemporaryStore(ExitStack):
    """`settings` are for the servers that share it, without the prefix."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.title, self._postgres = TITLES[kind], Postgres() if kind == "postgresql" else None
        self.settings: dict[str, str] = {}

    def __enter__(self) -> Self:
        self.settings["DATA_DIR"] = self.enter_context(tempfile.TemporaryDirectory())
        if self._postgres:
            self.settings["DATABASE_URL"] = self.enter_context(self._postgres).new_database()
        return self

    def kill(self) -> None:
        """SQLite has no process of its own: it dies with the last worker that has it open."""
        if self._postgres:
            self._postgres.kill()

    def start(self) -> None:
        if self._postgres:
            self._postgres.start()

    def interrupt(self, seconds: float) -> None:
        """PostgreSQL is killed, and started again. SQLite is kept locked, as by a large import."""
        if self._postgres:
            self.kill()
            time.sleep(seconds)
            self.start()
            return
        with closing(sqlite3.connect(Path(self.settings["DATA_DIR"], FILE_NAME), LOCK_WAIT_S)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            time.sleep(seconds)
