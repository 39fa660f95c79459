"""Print text that a user or a model wrote."""

import re
import sys

_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_BREAK = re.compile(r"\r\n|[\t\n\u2028\u2029]")
# These reorder what follows them on the line. The marks that Arabic and Hebrew need are not among them.
_BIDI_CONTROL = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def show(text: str) -> None:
    """As UTF-8 whatever the locale. A terminal is shown control characters, and a pipe is given them."""
    sys.stdout.buffer.write((harmless(text) if sys.stdout.isatty() else text).encode(errors="backslashreplace"))
    sys.stdout.flush()


def tell(text: str, end: str = "\n") -> None:
    print(harmless(text).replace("\r", "\\x0d"), end=end, file=sys.stderr, flush=True)


def one_line(text: str) -> str:
    """For `tell`, so that a sentence cannot pass for a line of the command's own."""
    return _BIDI_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", _BREAK.sub(" ", text))


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
