"""Send requests cheaply, and judge each answer."""

import asyncio
import itertools
import json
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from loadtest.servers import ROOT

SENTENCES = (ROOT / "loadtest/sentences.txt").read_text().splitlines()
HANG_S = 600
KEPT_S = 60  # less than Nginx keeps a connection, so that none is used as it closes
_LENGTH, _RETRY_AFTER = re.compile(r"content-length: (\d+)"), re.compile(r"retry-after: (\d+)")


@dataclass(frozen=True)
class Reply:
    status: int  # 0 if no whole answer came
    headers: str = ""
    body: bytes = b""

    @property
    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            return {}

    @property
    def retry_after_s(self) -> int:
        """0 unless it is a clean refusal."""
        found = _RETRY_AFTER.search(self.headers)
        return int(found[1]) if found and self.status == 503 and self.json.get("code") == "overloaded" else 0


def http_request(path: str, body: object = None, headers: str = "") -> bytes:
    """HTTP/1.0, so that an answer is never chunked, and ends with its connection unless that is to be kept."""
    data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
    line = f"{'GET' if body is None else 'POST'} {path} HTTP/1.0"
    return f"{line}\r\nHost: chaos\r\nContent-Length: {len(data)}\r\n{headers}\r\n".encode("latin-1") + data


def upload_request(path: str, name: str, data: bytes) -> bytes:
    fields = {'name="src_lang"': b"en", 'name="tgt_lang"': b"de", f'name="file"; filename="{name}"': data}
    parts = [f"--chaos\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + fields[head] for head in fields]
    content_type = "Content-Type: multipart/form-data; boundary=chaos\r\n"
    return http_request(path, b"\r\n".join([*parts, b"--chaos--"]), content_type)


async def exchange(port: int, request: bytes, patience_s: float = HANG_S, address: str = "127.0.0.1") -> Reply:
    """`address` is the caller's own."""
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, local_addr=(address, 0))
        try:
            writer.write(request)
            head, _, body = (await asyncio.wait_for(reader.read(), patience_s)).partition(b"\r\n\r\n")
        finally:
            writer.close()
        return Reply(int(head.split()[1]), head.decode("latin-1").lower(), body)
    except (OSError, IndexError):
        return Reply(0)


class _KeptConnection(asyncio.Protocol):
    """For answers that state their length."""

    def __init__(self) -> None:
        self.transport: asyncio.Transport
        self.used_s = 0.0
        self._received = b""
        self._reply: asyncio.Future[Reply] | None = None

    def ask(self, request: bytes) -> asyncio.Future[Reply]:
        self._received, self._reply, self.used_s = b"", asyncio.Future(), time.monotonic()
        self.transport.write(request)
        return self._reply

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, is_whole, body = self._received.partition(b"\r\n\r\n")
        headers = head.decode("latin-1").lower()
        if is_whole and (length := _LENGTH.search(headers)) and len(body) >= int(length[1]):
            if "connection: keep-alive" not in headers:
                self.transport.close()
            self._answer(Reply(int(headers.split(None, 2)[1]), headers, body))

    def connection_lost(self, error: Exception | None) -> None:
        self._answer(Reply(0))

    def _answer(self, reply: Reply) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(reply)


class Connections:
    """Kept open, since a flood's sender shares the cores, and to connect costs it more than a refusal does."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[_KeptConnection] = []
        self._all: list[_KeptConnection] = []

    async def exchange(self, request: bytes) -> Reply:
        try:
            connection = self._take_idle() or await self._open()
        except OSError:
            return Reply(0)
        reply = await connection.ask(request)
        self._idle.append(connection)
        return reply

    def close(self) -> None:
        """A request that is still waiting gets no answer."""
        for connection in self._all:
            connection.transport.abort()

    def _take_idle(self) -> _KeptConnection | None:
        while self._idle:
            connection = self._idle.pop()
            if not connection.transport.is_closing() and time.monotonic() < connection.used_s + KEPT_S:
                return connection
            connection.transport.close()
        return None

    async def _open(self) -> _KeptConnection:
        loop = asyncio.get_running_loop()
        transport, connection = await loop.create_connection(_KeptConnection, "127.0.0.1", self._port)
        connection.transport = transport
        self._all.append(connection)
        return connection


class Traffic:
    """No two sentences are alike, so none is cached and a swapped answer shows."""

    def __init__(self, port: int, echoes: bool) -> None:
        self.port, self.echoes = port, echoes
        self.outcomes: Counter[str] = Counter()
        self.answered_at_s: list[float] = []
        self.answer_s: list[float] = []
        self.refusal_s: list[float] = []
        self._numbers = itertools.count(1000)

    def reset(self) -> None:
        self.outcomes, self.answered_at_s, self.answer_s, self.refusal_s = Counter(), [], [], []

    def sentence(self, words: int = 99) -> str:
        number = next(self._numbers)
        return f"{' '.join(SENTENCES[number % len(SENTENCES)][:-1].split()[:words])} on day {number}."

    def request(self, text: str, headers: str = "") -> bytes:
        return http_request("/translate", {"src_text": text, "src_lang": "en", "tgt_lang": "de"}, headers)

    def is_right(self, sentence: str, answer: str) -> bool:
        """A real model changes the words, so only each sentence's number is looked for, in order."""
        numbers = re.findall(r"on day (\d+)\.", sentence)
        found = [each for each in re.findall(r"\d+", re.sub(r"(?<=\d)[.,\s](?=\d{3})", "", answer)) if each in numbers]
        return answer == sentence if self.echoes else found == numbers

    async def translate(self, text: str | None = None) -> None:
        await self.send(text or self.sentence())

    async def send(self, text: str, address: str = "127.0.0.1") -> Reply:
        started_s = time.monotonic()
        return self._judge(text, await exchange(self.port, self.request(text), address=address), started_s)

    async def translate_over(self, connections: Connections) -> None:
        text, started_s = self.sentence(), time.monotonic()
        self._judge(text, await connections.exchange(self.request(text, "Connection: keep-alive\r\n")), started_s)

    def _judge(self, text: str, reply: Reply, started_s: float) -> Reply:
        if reply.status == 200:
            self.outcomes["right" if self.is_right(text, reply.json.get("translated", "")) else "wrong"] += 1
            self.answered_at_s.append(time.monotonic())
            self.answer_s.append(time.monotonic() - started_s)
        elif reply.retry_after_s:
            self.outcomes["refused"] += 1
            self.refusal_s.append(time.monotonic() - started_s)
        else:
            self.outcomes[f"failed with {reply.status} {reply.json.get('code', '')}".strip()] += 1
        return reply

    def rate(self, from_s: float, to_s: float) -> float:
        return sum(from_s <= at_s < to_s for at_s in self.answered_at_s) / (to_s - from_s)

    def only(self, *outcomes: str) -> bool:
        return bool(self.outcomes) and self.outcomes.keys() <= set(outcomes)

    def summary(self) -> str:
        return ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.most_common())


async def keep_busy(users: int, act: Callable[[], Awaitable[None]], going: Callable[[], bool]) -> None:
    async def user() -> None:
        while going():
            await act()

    await asyncio.gather(*(user() for _ in range(users)))
