"""The store's parts that use the database. Importing this brings in SQLAlchemy."""

import logging
from collections.abc import Callable
from contextlib import suppress

from wordgate.core.errors import WordgateError
from wordgate.core.settings import Settings
from wordgate.store import upkeep
from wordgate.store.database import Database
from wordgate.store.glossaries import Glossaries
from wordgate.store.jobs.leases import Leases
from wordgate.store.jobs.queue import Jobs
from wordgate.store.jobs.runner import JobRunner
from wordgate.store.memories import Memories
from wordgate.translation.service import TranslationService

log = logging.getLogger(__name__)


class StoreParts:
    def __init__(self, settings: Settings, translation: Callable[[], TranslationService]) -> None:
        self._settings, self.database = settings, Database(settings)
        self.memories, self.glossaries = Memories(self.database, settings), Glossaries(self.database, settings)
        leases = Leases(self.database, settings)
        self.runner = JobRunner(self.database, leases, self.memories, translation)
        self.jobs = Jobs(self.database, settings, self.runner.wake)

    def warn_of_orphans(self) -> None:
        with suppress(WordgateError):  # which the database has logged
            held = upkeep.holdings(self.database)
            if orphans := sorted(held.keys() - upkeep.reachable_owners(self._settings)):
                advice = "Give it a key with WORDGATE_OWNER_KEYS, or see `wordgate store`."
                log.warning("No key reaches what is stored for %s. %s", ", ".join(orphans), advice)
