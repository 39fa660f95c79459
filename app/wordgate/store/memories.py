"""Memories and their entries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, or_, select, update

from wordgate.core.errors import BadInputError, ConflictError, NotFoundError
from wordgate.core.settings import Settings
from wordgate.store.bulk import spooled
from wordgate.store.database import Database
from wordgate.store.engines import insert, now_s
from wordgate.store.entry_keys import KEY_COLUMNS, keys_of
from wordgate.store.lookup import StoredMemory
from wordgate.store.named import Named, over_quota
from wordgate.store.records import Filter
from wordgate.store.tables import entries, memories
from wordgate.translation.memory.entries import Entry, fault_of

EXPORTED_AT_ONCE = 500
LARGEST_ID = (1 << 63) - 1


@dataclass(frozen=True)
class MemorySummary:
    name: str
    entries: int
    shared: bool  # by another owner, and so not to be changed


@dataclass(frozen=True)
class Added:
    added: int
    replaced: int  # which includes those that were there already, or were given twice
    entries: int  # in the memory now


class Memories:
    """Its methods block the calling greenlet, and raise a WordgateError."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._most_entries = database, settings.max_memory_entries
        self._named = Named(memories, "memory", settings)

    def summaries(self, owner: str) -> list[MemorySummary]:
        rows = self._database.read(lambda connection: self._named.visible(connection, owner))
        return [_summary(row, owner) for row in rows]

    def summary(self, owner: str, name: str) -> MemorySummary:
        return _summary(self._readable(owner, name), owner)

    def open(self, owner: str, name: str) -> StoredMemory:
        row = self._readable(owner, name)
        return StoredMemory(self._database, row.id, row.name)

    def add(self, owner: str, name: str, new: Iterable[Entry], hides_shared: bool = False) -> Added:
        """Makes the memory if need be, though in place of a shared one only with `hides_shared`.

        The entries have been checked; all of them are added, or none.
        """
        name = self._named.checked(name)

        def write(connection: Connection) -> Added:
            memory = self._made(connection, owner, name, hides_shared)
            within = entries.c.memory_id == memory.id
            last = connection.scalar(select(func.max(entries.c.id)).where(within)) or 0
            spool.write(connection, memory.id, now_s(connection))
            added = connection.execute(select(func.count()).where(within, entries.c.id > last)).scalar_one()
            _count(connection, memory.id, added)
            owned = select(func.sum(memories.c.entry_count)).where(memories.c.owner == owner)
            if added and connection.execute(owned).scalar_one() > self._most_entries:
                raise over_quota("entries", self._most_entries, "MAX_MEMORY_ENTRIES")
            return Added(added, spool.count - added, memory.entry_count + added)

        with spooled(new, self._most_entries) as spool:
            return self._database.write(write, creates=True)

    def page(self, owner: str, name: str, chosen: Filter, after: int, limit: int) -> list[tuple[int, Entry]]:
        """With their ids, in order."""
        return self._page(self._readable(owner, name).id, chosen, after, limit)

    def export(self, owner: str, name: str, chosen: Filter) -> Iterator[Entry]:
        """Raises at once if there is no such memory. Then it reads a page at a time, and holds nothing in between."""
        memory_id = self._readable(owner, name).id

        def pages(after: int = 0) -> Iterator[Entry]:
            while page := self._page(memory_id, chosen, after, EXPORTED_AT_ONCE):
                yield from (entry for _, entry in page)
                after = page[-1][0]

        return pages()

    def edit(self, owner: str, name: str, entry_id: int, source: str | None, target: str | None) -> Entry:
        def write(connection: Connection) -> Entry:
            row = self._entry(connection, owner, name, entry_id)
            texts = row.source if source is None else source.strip(), row.target if target is None else target.strip()
            if fault := fault_of(*texts):
                raise BadInputError(f"The entry {fault}.", "invalid_field")
            entry = Entry(row.src_lang, row.tgt_lang, *texts)
            keys = dict(zip(KEY_COLUMNS, keys_of(entry), strict=True))
            twins = select(entries.c.id).filter_by(
                memory_id=row.memory_id, **{key: keys[key] for key in KEY_COLUMNS[:2]}
            )
            if (twin := connection.scalar(twins)) not in (None, entry_id):
                raise ConflictError(f"Entry {twin} has that source already. Edit that one, or delete it.")
            changed = update(entries).values(**keys, **entry._asdict(), updated_s=now_s(connection))
            connection.execute(changed.where(entries.c.id == entry_id))
            return entry

        return self._database.write(write, erases=True)

    def delete_entry(self, owner: str, name: str, entry_id: int) -> None:
        def write(connection: Connection) -> None:
            _count(connection, self._entry(connection, owner, name, entry_id).memory_id, -1)
            connection.execute(delete(entries).where(entries.c.id == entry_id))

        self._database.write(write, erases=True)

    def delete(self, owner: str, name: str) -> None:
        def write(connection: Connection) -> None:
            connection.execute(
                delete(memories).where(memories.c.id == self._named.writable(connection, owner, name).id)
            )

        self._database.write(write, erases=True)

    def _readable(self, owner: str, name: str) -> Row[Any]:
        return self._database.read(lambda connection: self._named.readable(connection, owner, name))

    def _made(self, connection: Connection, owner: str, name: str, hides_shared: bool) -> Row[Any]:
        found = self._named.visible(connection, owner, name)
        if not found or (hides_shared and found[0].owner != owner):
            self._named.check_room(connection, owner)
            new = insert(connection, memories).values(
                owner=owner, name=name, entry_count=0, created_s=now_s(connection)
            )
            connection.execute(new.on_conflict_do_nothing())
        return self._named.writable(connection, owner, name)

    def _entry(self, connection: Connection, owner: str, name: str, entry_id: int) -> Row[Any]:
        memory = self._named.writable(connection, owner, name)
        query = select(entries).filter_by(memory_id=memory.id, id=min(entry_id, LARGEST_ID))
        if not (row := connection.execute(query).first()):
            raise NotFoundError(f"The memory {name!r} has no such entry.", "entry_not_found")
        return row

    def _page(self, memory_id: int, chosen: Filter, after: int, limit: int) -> list[tuple[int, Entry]]:
        columns = entries.c
        query = select(columns.id, *(columns[name] for name in Entry._fields)).order_by(columns.id).limit(limit)
        query = query.where(columns.memory_id == memory_id, columns.id > min(after, LARGEST_ID), *_conditions(chosen))
        rows = self._database.read(lambda connection: connection.execute(query).all())
        return [(row.id, Entry(*row[1:])) for row in rows]


def _conditions(chosen: Filter) -> Iterator[ColumnElement[bool]]:
    for column, tag in ((entries.c.src_lang, chosen.src_lang), (entries.c.tgt_lang, chosen.tgt_lang)):
        if tag:
            yield or_(column == tag, column.startswith(f"{tag}-"))
    if chosen.text:
        yield or_(*(each.icontains(chosen.text, autoescape=True) for each in (entries.c.source, entries.c.target)))


def _count(connection: Connection, memory_id: int, more: int) -> None:
    connection.execute(update(memories).filter_by(id=memory_id).values(entry_count=memories.c.entry_count + more))


def _summary(row: Row[Any], owner: str) -> MemorySummary:
    return MemorySummary(row.name, row.entry_count, row.owner != owner)
