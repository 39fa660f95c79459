"""What differs between SQLite and PostgreSQL: connecting, locking, the clock and erasing."""

import logging
import os
import sqlite3
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import OperationalError

from wordgate.core.errors import UnavailableError
from wordgate.core.settings import Settings
from wordgate.store.location import sqlite_path

log = logging.getLogger(__name__)

# SQLite has one writer at a time, and the largest import keeps the others waiting for most of a minute.
LOCK_WAIT_S = 180
REBUILT_AT_ONCE_BYTES, REBUILT_AFTER_S = 16_000_000, 600
MIGRATION_LOCK = 0x576F726467617465  # any number that is Wordgate's own
# Without these, a host that has vanished holds a thread for a quarter of an hour.
_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10", "keepalives_interval": "5"}
_PRAGMAS = ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "journal_size_limit = 16777216")


class SQLite:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path)

    def creating(self) -> AbstractContextManager[object]:
        """Two processes that turn on the write-ahead log at once do not wait for each other, but fail."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Its log gets the same permissions. Closing an existing file would drop this process's locks on it.
        if not self.exists:
            os.close(os.open(self.path, os.O_CREAT, 0o600))
        return FileLock(f"{self.path}.lock", mode=0o600)

    def engine(self, is_for_reading: bool) -> Engine:
        url, arguments = URL.create("sqlite", database=str(self.path)), {"timeout": LOCK_WAIT_S}
        engine = create_engine(url, connect_args=arguments, hide_parameters=True, isolation_level="AUTOCOMMIT")
        event.listen(engine, "connect", _set_up)
        return engine

    def prepare(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        self.begin(connection)

    def begin(self, connection: Connection) -> None:
        """Takes the lock at once. One that reads first cannot wait for it later."""
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def erase(self, connection: Connection) -> None:
        """Deleted rows have been overwritten. But the log has their old pages, and a row that once moved may have
        left a copy in a page's free space, which only rebuilding the file removes.
        """
        _empty_log(connection)
        if self.path.stat().st_size <= REBUILT_AT_ONCE_BYTES:
            _rebuild(connection)
        elif not _rebuild_due_s(connection):
            _put_off_rebuilding(connection)

    def finish_erasing(self, connection: Connection, at_once: bool) -> None:
        if (due_s := _rebuild_due_s(connection)) and (at_once or due_s <= time.time()):
            _rebuild(connection)


class PostgreSQL:
    exists = True

    def __init__(self, url: str) -> None:
        self._url = url

    def creating(self) -> AbstractContextManager[object]:
        return nullcontext()

    def engine(self, is_for_reading: bool) -> Engine:
        try:
            url = make_url(f"postgresql+psycopg://{self._url.partition('://')[2]}")
            if "@" in f"{url.host}{url.database}":  # then the host is a part of the password, and errors name it
                raise ValueError
            url = url.set(query=_PATIENCE | {"client_encoding": "utf8", **url.query})
            level = "AUTOCOMMIT" if is_for_reading else "READ COMMITTED"
            return create_engine(url, pool_pre_ping=True, hide_parameters=True, isolation_level=level)
        except ImportError:
            message = "PostgreSQL needs an extra: pip install 'wordgate[postgres]', or sh deploy/setup.sh postgres"
        except ValueError:
            message = "WORDGATE_DATABASE_URL is not a valid URL. In a password, write @ as %40."
        raise UnavailableError(message, "store_unavailable")

    def prepare(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")

    def begin(self, connection: Connection) -> None:
        """Rows are locked as they are touched."""

    def erase(self, connection: Connection) -> None:
        """That is left to its own vacuum."""

    def finish_erasing(self, connection: Connection, at_once: bool) -> None:
        """Likewise."""


def backend_of(settings: Settings) -> SQLite | PostgreSQL:
    path = sqlite_path(settings)
    return SQLite(path) if path else PostgreSQL(str(settings.database_url))


def now_s(connection: Connection) -> float:
    """By the database's clock, since hosts' clocks differ."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def lock_quota(connection: Connection, table: Table, owner: str) -> None:
    """Until the transaction ends, or two would each count without the other's row. SQLite has one writer anyway."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext(%s), hashtext(%s))", (table.name, owner))


def insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """One that can say what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _rebuild(connection: Connection) -> None:
    try:
        connection.exec_driver_sql("PRAGMA user_version = 0")  # first, so that no other worker begins too
        connection.exec_driver_sql("VACUUM")
    except OperationalError as error:
        log.warning("The database could not be rebuilt, so it may still hold bits of deleted text: %s", error.orig)
        _put_off_rebuilding(connection)
    _empty_log(connection)


def _put_off_rebuilding(connection: Connection) -> None:
    """The header's spare number holds the time, in minutes, for every process and across restarts."""
    with suppress(OperationalError):  # the deletion itself has been committed
        connection.exec_driver_sql(f"PRAGMA user_version = {int(time.time() + REBUILT_AFTER_S) // 60}")


def _rebuild_due_s(connection: Connection) -> int:
    return 60 * int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _empty_log(connection: Connection) -> None:
    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _set_up(connection: sqlite3.Connection, _: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("lower", 1, str.lower, deterministic=True)  # its own knows only ASCII
