"""Bring a model's files from a web server into the cache: resumed, bounded in size, and checked."""

import gzip
import hashlib
import logging
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wordgate.core.cache_folder import DOWNLOADS, ensure_entry, is_whole
from wordgate.core.errors import ModelError, first_line

if TYPE_CHECKING:
    import httpx2

log = logging.getLogger(__name__)

TIMEOUT_S = 10
RETRY_DELAYS_S = (0.5, 2)  # after tries that brought nothing new
MOST_REDIRECTS = 5
CHUNK_BYTES = 1 << 20
# Some servers compress a gzipped file once more.
GZIP_LAYERS = 2
GZIP_MAGIC = b"\x1f\x8b"


class TransferError(ModelError):
    def __init__(self, reason: str, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


class _DamagedError(ModelError):
    pass


@dataclass(frozen=True)
class RemoteFile:
    name: str  # of our own making, so that no server has a say in where a file goes
    url: str
    most_bytes: int  # unpacked
    sha256: str | None = None  # unpacked; without it, gzip's checksum is the only check


@dataclass(frozen=True)
class RemoteModel:
    label: str  # of our own making too
    files: tuple[RemoteFile, ...]

    def folder(self, cache_folder: Path) -> Path:
        return cache_folder / DOWNLOADS / f"{self.label}-{self._digest[:12]}"

    def is_on_disk(self, cache_folder: Path) -> bool:
        return is_whole(self.folder(cache_folder), self._digest)

    def fetch(self, cache_folder: Path) -> Path:
        """Blocks, also while another process fetches it. Raises ModelError, or OSError if it cannot be stored."""
        folder = self.folder(cache_folder)
        # Beside the entry, since that is built afresh after an interruption.
        ensure_entry(folder, self._digest, partial(self._build, Path(f"{folder}.received")))
        return folder

    @property
    def _digest(self) -> str:
        """The same from any mirror."""
        return hashlib.sha256(repr([(file.name, file.sha256) for file in self.files]).encode()).hexdigest()

    def _build(self, received: Path, target: Path) -> None:
        received.mkdir(exist_ok=True)
        for file in self.files:
            log.info("Downloading %s", file.url)
            try:
                _fetch_file(file, received / file.name, target / file.name)
            except ModelError as error:
                raise ModelError(f"{file.url} could not be downloaded: {error}.") from error
        shutil.rmtree(received)


@contextmanager
def opened(url: str, first_byte: int = 0) -> "Iterator[httpx2.Response]":
    """An answer with content, or a 416 if nothing follows `first_byte`. Raises TransferError."""
    import httpx2  # late, since a worker imports this module and leaves downloading to a subprocess

    def refuse_downgrade(request: httpx2.Request) -> None:
        if url.lower().startswith("https:") and request.url.scheme != "https":
            raise TransferError("it redirects to an address without TLS", may_pass=False)

    # Told that gzip is welcome, Google's storage sends a file as it is stored. Otherwise it may unpack it on the way.
    headers = {"Accept-Encoding": "gzip"} | ({"Range": f"bytes={first_byte}-"} if first_byte else {})
    hooks = {"request": [refuse_downgrade]}
    try:
        client = httpx2.Client(timeout=TIMEOUT_S, max_redirects=MOST_REDIRECTS, event_hooks=hooks)
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # Not its own words, which may quote a proxy's password.
        reason = f"the environment's proxy or certificate settings cannot be used: {type(error).__name__}"
        raise TransferError(reason, may_pass=False) from error
    try:
        with client, client.stream("GET", url, headers=headers, follow_redirects=True) as response:
            status = response.status_code
            if status != 200 and not (first_byte and status in (206, 416)):
                raise TransferError(f"the server answered {status}", may_pass=status >= 500 or status in (408, 429))
            yield response
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise TransferError(first_line(error), may_pass=isinstance(error, httpx2.TransportError)) from error


def _fetch_file(file: RemoteFile, part: Path, target: Path) -> None:
    """A failure to transfer or to store keeps the part, for the next try."""
    for is_last_try in (False, True):
        try:
            _receive(file, part)
            _unpack(file, part, target)
            return
        except _DamagedError:
            # What was resumed may have begun as another file.
            part.unlink(missing_ok=True)
            if is_last_try:
                raise


def _receive(file: RemoteFile, part: Path) -> None:
    part.touch()
    delays_s, most_received = list(RETRY_DELAYS_S), part.stat().st_size
    while True:
        try:
            return _receive_rest(file, part)
        except TransferError as error:
            if part.stat().st_size > most_received:
                most_received = part.stat().st_size
            elif error.may_pass and delays_s:
                time.sleep(delays_s.pop(0))
            else:
                raise


def _receive_rest(file: RemoteFile, part: Path) -> None:
    with opened(file.url, part.stat().st_size) as response:
        if response.status_code == 416:
            return
        # A server that ignores Range answers 200, from the start.
        with part.open("ab" if response.status_code == 206 else "wb") as written:
            for chunk in response.iter_raw():
                written.write(chunk)
                if written.tell() > _most_packed_bytes(file):
                    raise _DamagedError(f"it is larger than the {file.most_bytes:,} bytes expected")


def _unpack(file: RemoteFile, part: Path, target: Path) -> None:
    if not (_is_gzip(part) or file.sha256) and file.url.endswith(".gz"):
        raise _DamagedError("it is not a gzip file")
    shutil.copyfile(part, target)
    for _ in range(GZIP_LAYERS):
        if _is_gzip(target):
            _gunzip(target, _most_packed_bytes(file))
    with target.open("rb") as content:
        if file.sha256 and hashlib.file_digest(content, "sha256").hexdigest() != file.sha256:
            raise _DamagedError("it does not match its SHA-256 hash")


def _gunzip(path: Path, most_bytes: int) -> None:
    packed = path.rename(f"{path}.gz")
    try:
        with gzip.open(packed) as content, path.open("wb") as written:
            while chunk := content.read(CHUNK_BYTES):
                if written.tell() + len(chunk) > most_bytes:
                    raise _DamagedError("it unpacks to more than the size expected")
                written.write(chunk)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _DamagedError(f"it is damaged ({error})") from error
    finally:
        packed.unlink()


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP_MAGIC)) == GZIP_MAGIC


def _most_packed_bytes(file: RemoteFile) -> int:
    """What cannot be compressed grows a little."""
    return file.most_bytes + file.most_bytes // 100 + 1024
