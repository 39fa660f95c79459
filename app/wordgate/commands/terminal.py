"""Print text that a user or a model wrote."""

import re
import sys

_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    """As UTF-8 whatever the locale. A terminal is shown control characters, and a pipe is given them."""
    sys.stdout.buffer.write((_harmless(text) if sys.stdout.isatty() else text).encode(errors="backslashreplace"))
    sys.stdout.flush()


def tell(text: str) -> None:
    print(_harmless(text), file=sys.stderr)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
