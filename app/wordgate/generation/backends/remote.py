"""Write with another server's OpenAI-compatible engine, such as vLLM or llama.cpp."""

import json
import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import gevent
import httpx2
from gevent.queue import SimpleQueue

from wordgate.core.errors import BadInputError, WordgateError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.settings import Settings
from wordgate.generation.backends.pieces import Piece, read_pieces
from wordgate.generation.backends.remote_answer import AnswerReader, engine_failure, error_message
from wordgate.generation.backends.remote_fields import remote_request
from wordgate.generation.backends.remote_tool_prompt import with_tools_in_prompt
from wordgate.generation.request import Answer, Chat, Delta, Options, Prompt
from wordgate.generation.tools.history import has_calls
from wordgate.translation.engine_client import BYTES_PER_TOKEN

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 5
PROBE_EVERY_S = 3
MAX_REFUSAL_BYTES = 100_000


class RemoteBackend:
    """Uses no proxy and follows no redirect, so users' text goes only to the address that was set."""

    def __init__(self, settings: Settings, metrics: ModelMetrics) -> None:
        self.metrics = metrics
        self._settings, url = settings, urlsplit(settings.generate_model or "")
        self.url = f"{url.scheme}://{url.netloc}{url.path.rstrip('/') or '/v1'}"
        self._tls = ssl.create_default_context()
        self.engine = ""  # as its list of models names their owner
        self.name = settings.remote_model or ""
        self.about: dict[str, str | int] = {"engine": "remote"}
        self.unavailable_reason: str | None = None

    def probe(self) -> None:
        """Ask which model the engine serves. It may start after this server, or go away and come back."""
        try:
            with self.open(f"{self.url}/models", None) as response:
                models = {model["id"]: model.get("owned_by") for model in json.loads(response.read())["data"]}
            name = self._settings.remote_model or next(iter(models), "")
            if name not in models:
                raise engine_failure(f"offers only {list(models)[:10]}. Check WORDGATE_REMOTE_MODEL")
            self.name, self.engine, unavailable_reason = name, str(models[name]), None
        except WordgateError as error:
            unavailable_reason = str(error)
        if unavailable_reason != self.unavailable_reason:
            log.warning(unavailable_reason or "The remote engine answers again.")
        self.unavailable_reason = unavailable_reason

    def _template_has_tools(self) -> bool:
        """Where it has none, llama.cpp drops the tools without a word. An older one, or a proxy, may not say."""
        with suppress(WordgateError), self.open(f"{self.url.removesuffix('/v1')}/props", None) as response:
            return bool(json.loads(response.read())["chat_template_caps"]["supports_tool_calls"])
        return True

    def keep_probing(self) -> None:
        while True:
            gevent.sleep(PROBE_EVERY_S)
            self.probe()

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> "_RemoteRequest":
        if options.tools and (options.tools.choice == "none" or not options.tools.offered):
            options = replace(options, tools=None)
        sent, uses_tools = options, isinstance(prompt, Chat) and bool(options.tools or has_calls(prompt.messages))
        # Asked each time, since the engine may have come back with another model between two probes.
        tools_in_prompt = uses_tools and self.engine == "llamacpp" and not self._template_has_tools()
        if isinstance(prompt, Chat) and tools_in_prompt:
            prompt, sent = with_tools_in_prompt(prompt, options)
        body = remote_request(prompt, sent, self.engine, self._settings.max_new_tokens)
        body["model"] = self.name
        route = "chat/completions" if "messages" in body else "completions"
        data = json.dumps(body, ensure_ascii=False).encode()
        return _RemoteRequest(
            self, route, data, len(data) // BYTES_PER_TOKEN, body.get("max_tokens"), options, tools_in_prompt
        )

    @contextmanager
    def open(self, url: str, data: bytes | None) -> Iterator[httpx2.Response]:
        """Each request has a connection of its own, since closing it is what tells the engine to stop."""
        # A proxy that compresses would hold back a stream.
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if self._settings.remote_api_key:
            headers["Authorization"] = f"Bearer {self._settings.remote_api_key}"
        # A generation's own deadline bounds the wait for its answer.
        timeout = httpx2.Timeout(CONNECT_TIMEOUT_S, read=None if data else CONNECT_TIMEOUT_S)
        with (
            _explained(),
            httpx2.Client(headers=headers, timeout=timeout, verify=self._tls, trust_env=False) as client,
            client.stream("POST" if data else "GET", url, content=data) as response,
        ):
            if response.status_code != 200:
                raise _refusal(response, about_request=bool(data))
            yield response


@dataclass(frozen=True)
class _RemoteRequest:
    backend: RemoteBackend
    route: str
    data: bytes
    prompt_tokens: int  # an estimate
    max_new_tokens: int | None
    options: Options
    tools_in_prompt: bool

    @contextmanager
    def start(self, answer: Answer) -> Iterator[Iterator[Delta]]:
        pieces: SimpleQueue[Piece | Exception] = SimpleQueue()
        reader = AnswerReader(answer, self.options, self.route != "completions", self.tools_in_prompt)

        def receive(response: httpx2.Response) -> None:
            try:
                for piece in _read(response, reader, _TokenMeter(self.backend.metrics)):
                    pieces.put(piece)
            except Exception as error:
                pieces.put(error)

        with self.backend.open(f"{self.backend.url}/{self.route}", self.data) as response:
            # In its own greenlet, so that an answer late in a list is counted as it is written.
            receiver = gevent.spawn(receive, response)
            try:
                yield read_pieces(pieces, answer)
            finally:
                receiver.kill()


class _TokenMeter:
    """Counts one answer's tokens by the engine's running totals or, until it gives some, one for each chunk of it."""

    def __init__(self, metrics: ModelMetrics) -> None:
        self._counters = {"in": metrics.tokens_in, "out": metrics.tokens_out}
        self._counted = {"in": 0, "out": 0}

    def note(self, chunk: Any, has_deltas: bool) -> int:
        """Returns how many more have been written."""
        before = self._counted["out"]
        if usage := chunk.get("usage"):
            totals = {"in": usage["prompt_tokens"], "out": usage["completion_tokens"]}
        elif timings := chunk.get("timings"):  # llama.cpp's
            totals = {"in": timings.get("cache_n", 0) + timings["prompt_n"], "out": timings["predicted_n"]}
        else:
            totals = {"out": self._counted["out"] + has_deltas}
        for direction, total in totals.items():
            if total > self._counted[direction]:
                self._counters[direction].inc(total - self._counted[direction])
                self._counted[direction] = total
        return self._counted["out"] - before


def _read(response: httpx2.Response, reader: AnswerReader, meter: _TokenMeter) -> Iterator[Piece]:
    response.headers["Content-Type"] = "text/event-stream"  # which the reader insists on, and an engine may not say
    with _explained():
        for event in httpx2.EventSource(response):
            if event.data.strip() not in ("", "[DONE]"):
                chunk = json.loads(event.data)
                deltas = reader.read(chunk)
                yield Piece(deltas, tokens=meter.note(chunk, bool(deltas)))
            if reader.has_enough:
                response.close()
                break
        yield reader.finish()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, httpx2.InvalidURL, httpx2.SSEError) as error:
        raise engine_failure("does not answer as OpenAI's API does. Check WORDGATE_GENERATE_MODEL") from error
    except (OSError, httpx2.HTTPError) as error:
        raise engine_failure(f"cannot be reached ({error}). Check that it runs at WORDGATE_GENERATE_MODEL") from error


def _refusal(response: httpx2.Response, about_request: bool) -> WordgateError:
    status = response.status_code
    if status in (401, 403):
        return engine_failure(f"answered {status}. Check WORDGATE_REMOTE_API_KEY")  # its words may quote the key
    try:
        reason = error_message(json.loads(next(response.iter_bytes(MAX_REFUSAL_BYTES), b"")))
    except (ValueError, AttributeError):
        reason = response.reason_phrase
    if about_request and status in (400, 413, 422):
        return BadInputError(f"The remote engine refused the request: {reason}", "refused_by_engine")
    return engine_failure(f"answered {status}: {reason}")
