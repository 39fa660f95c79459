"""Turn a setting's text into its value. Each parser raises ValueError with what the text should have been."""

import re
from contextlib import suppress
from functools import partial
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

OWNER_NAME = "[A-Za-z0-9_.@-]{1,64}"


def whole_number(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ValueError(f"a whole number from {least} up")
    return int(text)


def choice(options: tuple[str, ...], text: str) -> str:
    if text.lower() not in options:
        raise ValueError(f"one of {', '.join(options)}")
    return text.lower()


def switch(text: str) -> bool:
    return choice(("1", "true", "yes", "on", "0", "false", "no", "off"), text) in ("1", "true", "yes", "on")


def names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",") if name.strip())


def address(text: str) -> str:
    port = text.rpartition(":")[2]
    if not text.startswith("unix:") and not (":" in text and port.isdecimal() and int(port) < 65536):
        raise ValueError("HOST:PORT or unix:PATH")
    return text


def address_or_none(text: str) -> str:
    return "none" if text.lower() == "none" else address(text)


def folder(text: str) -> Path:
    return Path(text).expanduser().absolute()


def device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", text.lower()):
        raise ValueError("auto, cpu, cuda or cuda:N")
    return text.lower()


def key(text: str) -> str:
    if not re.fullmatch("[!-~]+", text):
        raise ValueError("printable ASCII with no spaces")
    return text


def keys(text: str) -> tuple[str, ...]:
    if not names(text):  # taking this as unset would open the server
        raise ValueError("one or more keys, separated by commas")
    return tuple(map(key, names(text)))


def owner_keys(text: str) -> tuple[tuple[str, str], ...]:
    found = [re.fullmatch(f"({OWNER_NAME}):(.+)", each) for each in keys(text)]
    pairs = tuple((each[1], each[2]) for each in found if each)
    if len({value for _, value in pairs}) < len(found):
        raise ValueError("OWNER:KEY pairs such as sales:3f9a, separated by commas, with each key once")
    return pairs


def database_url(text: str) -> str:
    if not re.match(r"postgres(ql)?(\+psycopg2?)?://|sqlite:///[^:]", text):
        raise ValueError("a URL such as postgresql://USER:PASSWORD@HOST/NAME or sqlite:////PATH")
    return text


def paths(text: str) -> tuple[str, ...]:
    if not all(path.startswith("/") for path in names(text)):
        raise ValueError("paths such as /metrics, separated by commas")
    return names(text)


def origins(text: str) -> tuple[str, ...]:
    given = tuple(name.removesuffix("/") for name in names(text))
    if not all(re.fullmatch(r"\*|[a-z][a-z-]*://[^/*\s]+", origin, re.I) for origin in given):
        raise ValueError("* or origins such as https://example.com, separated by commas")
    return given


def proxies(text: str) -> tuple[str, ...]:
    try:
        return tuple(name if name == "unix" else str(ip_network(name, strict=False)) for name in names(text.lower()))
    except ValueError:
        raise ValueError("addresses, networks such as 10.0.0.0/8, or unix, separated by commas") from None


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def model_or_url(text: str) -> str:
    try:
        url = urlsplit(text if is_url(text) else "http://none")
        is_plain = url.hostname and url.port != 0 and not (url.query or url.fragment or "@" in url.netloc)
    except ValueError:
        is_plain = False
    if not is_plain:
        raise ValueError("a URL such as http://HOST:PORT/v1, with any key in WORDGATE_REMOTE_API_KEY")
    return text


def url_or_none(text: str) -> str:
    if text.lower() == "none":
        return "none"
    with suppress(ValueError):
        url = urlsplit(text)
        if is_url(text) and url.hostname and url.port != 0 and "@" not in url.netloc:
            return text
    raise ValueError("a URL such as https://HOST/models.json with no password in it, or none")


def languages(text: str) -> tuple[str, ...]:
    if not names(text):
        raise ValueError("languages such as en,de,ko")
    return names(text)


count = partial(whole_number, 1)
