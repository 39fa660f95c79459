"""Where the database is. Knowing that takes no SQLAlchemy."""

from pathlib import Path

from wordgate.core.settings import Settings

FILE_NAME = "wordgate.sqlite"


def sqlite_path(settings: Settings) -> Path | None:
    """None for PostgreSQL."""
    if not (url := settings.database_url):
        return settings.data_folder / FILE_NAME
    return Path(url.removeprefix("sqlite:///")).absolute() if url.startswith("sqlite") else None
