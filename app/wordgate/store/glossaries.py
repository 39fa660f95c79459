"""Stored glossaries. Wherever one is asked for, its name or its id will do."""

import json
import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from wordgate.core.errors import BadInputError, NotFoundError, TooLargeError
from wordgate.core.settings import Settings
from wordgate.store.database import Database
from wordgate.store.engines import lock_quota, now_s
from wordgate.store.named import Named, is_name
from wordgate.store.records import MAX_PAIRS, GlossarySummary
from wordgate.store.tables import dictionaries, glossaries
from wordgate.translation.glossary.dictionaries import Dictionaries, Pair
from wordgate.translation.glossary.terms import MAX_TERMS, Glossary

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NONE = "null"  # which is how a form's field says that there is no glossary

Terms = Mapping[Pair, Mapping[str, str]]


class Glossaries:
    """Its methods block the calling greenlet, and raise a WordgateError."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._named = database, Named(glossaries, "glossary", settings)

    def summaries(self, owner: str) -> list[GlossarySummary]:
        return self._database.read(
            lambda connection: _summaries(connection, self._named.visible(connection, owner), owner)
        )

    def summary(self, owner: str, name: str) -> GlossarySummary:
        def read(connection: Connection) -> GlossarySummary:
            return _summaries(connection, [self._readable(connection, owner, name)], owner)[0]

        return self._database.read(read)

    def open(self, owner: str, name: str, target: str | None = None) -> Dictionaries:
        """With only the dictionaries into the target's language, if one is given."""

        def read(connection: Connection) -> Dictionaries:
            glossary = self._readable(connection, owner, name)
            query = select(dictionaries).filter_by(glossary_id=glossary.id)
            rows = connection.execute(query.where(dictionaries.c.tgt_lang.startswith((target or "").partition("-")[0])))
            return Dictionaries(glossary.name, {(row.src_lang, row.tgt_lang): json.loads(row.terms) for row in rows})

        return self._database.read(read)

    def create(self, owner: str, title: str, terms: Terms) -> GlossarySummary:
        """Always a new one. Its name is the title if that is free and can be one, and otherwise its id."""
        _check(terms)

        def write(connection: Connection) -> GlossarySummary:
            can_be_name = is_name(title) and not _ID.fullmatch(title) and title != _NONE
            name = self._make(connection, owner, self._named.checked(title), title) if can_be_name else None
            name = name or self._make(connection, owner, None, title)
            return _store(connection, self._named.writable(connection, owner, str(name)), terms, merges=False)

        return self._database.write(write, creates=True)

    def put(
        self, owner: str, name: str, terms: Terms, merges: bool, creates: bool = True, title: str | None = None
    ) -> GlossarySummary:
        """Each pair's terms replace its dictionary, or are merged into it. Other pairs stay."""
        _check(terms)
        if (name := self._named.checked(name)) == _NONE:
            message = f"A glossary cannot be named {_NONE}, since in a request that means none."
            raise BadInputError(message, "invalid_field", "glossary")

        def write(connection: Connection) -> GlossarySummary:
            if creates and not _ID.fullmatch(name) and not self._named.visible(connection, owner, name):
                self._make(connection, owner, name, name)
            row = self._writable(connection, owner, name)
            if title is not None:
                connection.execute(update(glossaries).filter_by(id=row.id).values(title=title))
                row = self._writable(connection, owner, name)
            return _store(connection, row, terms, merges)

        return self._database.write(write, creates=creates, erases=True)

    def delete(self, owner: str, name: str, pair: Pair | None = None) -> None:
        """The whole of it, or one pair's dictionary."""

        def write(connection: Connection) -> None:
            row = self._writable(connection, owner, name)
            if not pair:
                connection.execute(delete(glossaries).filter_by(id=row.id))
            elif not connection.execute(delete(dictionaries).filter_by(**_key(row, pair))).rowcount:
                raise NotFoundError(f"The glossary has no terms from {pair[0]} to {pair[1]}.", "glossary_not_found")

        self._database.write(write, erases=True)

    def _readable(self, connection: Connection, owner: str, name: str) -> Row[Any]:
        row = connection.execute(select(glossaries).filter_by(id=name)).first() if _ID.fullmatch(name) else None
        if row and row.id in (each.id for each in self._named.visible(connection, owner, row.name)):
            return row
        return self._named.readable(connection, owner, name)

    def _writable(self, connection: Connection, owner: str, name: str) -> Row[Any]:
        return self._named.writable(connection, owner, self._readable(connection, owner, name).name)

    def _make(self, connection: Connection, owner: str, name: str | None, title: str) -> str | None:
        """Gives its name, or None if that is taken."""
        lock_quota(connection, glossaries, owner)
        if name and self._named.visible(connection, owner, name):
            return None
        self._named.check_room(connection, owner)
        new_id = str(uuid.uuid4())
        values = {"id": new_id, "owner": owner, "name": name or new_id, "title": title, "created_s": now_s(connection)}
        connection.execute(glossaries.insert().values(values))
        return name or new_id


def _check(terms: Terms) -> None:
    _check_pairs(terms)
    for each in terms.values():
        _check_count(each)
        Glossary(each)


def _check_pairs(pairs: Collection[Pair]) -> None:
    if len(pairs) > MAX_PAIRS:
        raise TooLargeError(f"A glossary may have up to {MAX_PAIRS} pairs of languages. Make another.")


def _check_count(terms: Mapping[str, str]) -> None:
    if len(terms) > MAX_TERMS:
        raise TooLargeError(f"That would make {len(terms)} terms for one pair; the limit is {MAX_TERMS}.")


def _store(connection: Connection, glossary: Row[Any], terms: Terms, merges: bool) -> GlossarySummary:
    for pair, given in terms.items():
        key = _key(glossary, pair)
        before = connection.scalar(select(dictionaries.c.terms).filter_by(**key)) if merges else None
        _check_count(merged := json.loads(before or "{}") | dict(given))
        connection.execute(delete(dictionaries).filter_by(**key))
        values = {"term_count": len(merged), "terms": json.dumps(merged, ensure_ascii=False)}
        connection.execute(dictionaries.insert().values(**key, **values))
    (summary,) = _summaries(connection, [glossary], glossary.owner)
    _check_pairs(summary.term_counts)
    return summary


def _key(glossary: Row[Any], pair: Pair) -> dict[str, str]:
    return {"glossary_id": glossary.id, "src_lang": pair[0], "tgt_lang": pair[1]}


def _summaries(connection: Connection, rows: Sequence[Row[Any]], owner: str) -> list[GlossarySummary]:
    counts: dict[str, dict[Pair, int]] = {row.id: {} for row in rows}
    columns = dictionaries.c
    query = select(columns.glossary_id, columns.src_lang, columns.tgt_lang, columns.term_count)
    for glossary_id, source, target, count in sorted(connection.execute(query.where(columns.glossary_id.in_(counts)))):
        counts[glossary_id][source, target] = count
    return [
        GlossarySummary(row.id, row.name, row.title, row.created_s, counts[row.id], row.owner != owner) for row in rows
    ]
