"""How log lines are written."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any

# Gunicorn's, for a process that is not Gunicorn's.
TEXT_FORMAT, TIME_FORMAT = "%(asctime)s [%(process)d] [%(levelname)s] %(message)s", "[%Y-%m-%d %H:%M:%S %z]"
_PLAIN = re.compile(r"[\w.:/,-]+", re.ASCII)


class JsonFormatter(logging.Formatter):
    """A record may bring `fields`, and a `heading` to stand for its message."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": getattr(record, "heading", None) or record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def log_request(log: logging.Logger, level: int, heading: dict[str, Any], fields: dict[str, Any]) -> None:
    if log.isEnabledFor(level):
        words = [*map(_quoted, heading.values()), *(f"{name}={_quoted(value)}" for name, value in fields.items())]
        # Not by `log.log`, whose search for its caller's line takes longer than the writing.
        record = log.makeRecord(log.name, level, "", 0, " ".join(words), (), None)
        record.heading, record.fields = "request", heading | fields
        log.handle(record)


def printable(text: str) -> str:
    """What a caller sent can neither end the line nor drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _quoted(value: object) -> str:
    if type(value) is int or (isinstance(value, str) and _PLAIN.fullmatch(value)):
        return str(value)
    return printable(json.dumps(value, ensure_ascii=False))
