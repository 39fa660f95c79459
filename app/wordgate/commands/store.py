"""`wordgate store`. It works on the database itself, so it needs the server's settings and no server."""

import argparse
import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from wordgate.core.callers import key_owners
from wordgate.core.errors import BadInputError, NotFoundError
from wordgate.core.setting_parsers import OWNER_NAME
from wordgate.core.settings import Settings
from wordgate.store import upkeep
from wordgate.store.database import Database
from wordgate.store.engines import SQLite


def store(arguments: argparse.Namespace, settings: Settings) -> Iterator[str]:
    """Yields the lines to print. Raises a WordgateError."""
    logging.getLogger("wordgate.store").addHandler(logging.NullHandler())  # its errors are raised as well
    with closing(Database(settings)) as database:
        if isinstance(database.backend, SQLite) and not database.backend.exists:
            raise NotFoundError(f"Nothing is stored: there is no {database.backend.path}.")
        if arguments.action == "owners":
            yield from _owners(database, settings)
        elif arguments.action == "move":
            if not re.fullmatch(OWNER_NAME, arguments.new) or arguments.new == arguments.old:
                raise BadInputError("The new owner must be another name, of up to 64 letters, digits or _.@-")
            upkeep.move(database, arguments.old, arguments.new)
            yield f"What was {arguments.old}'s is now {arguments.new}'s."
        elif arguments.action == "delete":
            upkeep.erase(database, arguments.owner)
            yield f"All that was {arguments.owner}'s is deleted."
        else:
            _back_up(database, arguments.file)
            yield f"The store is copied to {arguments.file}."


def _owners(database: Database, settings: Settings) -> Iterator[str]:
    held, owners, reachable = upkeep.holdings(database), key_owners(settings), upkeep.reachable_owners(settings)
    yield f"{'Owner':<24} {'Memories':>8} {'Glossaries':>10} {'Jobs':>6}  Keys"
    for owner in sorted({*held, *owners}):
        counts, places = held.get(owner, Counter()), [str(i) for i, each in enumerate(owners, 1) if each == owner]
        keys = ", ".join(places) or ("none needed" if owner in reachable else "none: nobody can reach it")
        yield f"{owner:<24} {counts['memories']:>8} {counts['glossaries']:>10} {counts['jobs']:>6}  {keys}"


def _back_up(database: Database, path: Path) -> None:
    if not isinstance(database.backend, SQLite):
        raise BadInputError("Back PostgreSQL up with its own pg_dump.")
    if os.path.lexists(path):
        raise BadInputError(f"{path} exists. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # so that a copy that broke off has no good name
            (partial := Path(folder) / path.name).touch(0o600)
            upkeep.copy_sqlite(database, partial)
            partial.rename(path)
    except OSError as error:
        raise BadInputError(f"{path} cannot be written: {error.strerror}.") from None
