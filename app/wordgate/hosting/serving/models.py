"""One version of a v2 model, whatever runs it: checks, the response cache and statistics."""

import asyncio
import hashlib
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from cachetools import LRUCache

from wordgate.core.callers import cache_scope
from wordgate.hosting.runner.messages import Request, Response
from wordgate.hosting.runner.shared_memory import in_place
from wordgate.hosting.serving.channel import Emit
from wordgate.hosting.serving.signatures import Signature
from wordgate.hosting.serving.statistics import Statistics

CACHE_ENTRY_BYTES = 1000
_loads = itertools.count()


class InFlight:
    """The requests that an unload or a reload must wait for."""

    def __init__(self) -> None:
        self._count, self._none = 0, asyncio.Event()
        self._none.set()

    @contextmanager
    def hold(self) -> Iterator[None]:
        self._count += 1
        self._none.clear()
        try:
            yield
        finally:
            self._count -= 1
            if not self._count:
                self._none.set()

    async def drained(self) -> None:
        await self._none.wait()


class ResponseCache(LRUCache[bytes, Response]):
    def __init__(self, size_bytes: int) -> None:
        super().__init__(
            size_bytes, lambda response: CACHE_ENTRY_BYTES + sum(len(t.data) for t in response.outputs.values())
        )

    def keep(self, key: bytes, response: Response) -> None:
        if self.getsizeof(response) <= self.maxsize:
            # Copied, or the cache would keep all of a runner's shared memory from it.
            outputs = {name: tensor._replace(data=bytes(tensor.data)) for name, tensor in response.outputs.items()}
            self[key] = replace(response, outputs=outputs)


class Model(ABC):
    takes_any_shape = False
    pending = 0

    def __init__(self, config: Any, version: int, statistics: Statistics, cache: ResponseCache | None = None) -> None:
        self.config, self.name, self.version, self.statistics = config, str(config.name), str(version), statistics
        self.signature, self.in_flight = Signature(config, self.takes_any_shape), InFlight()
        self.decoupled: bool = config.model_transaction_policy.decoupled
        self.labels: dict[str, list[str]] = {}  # of classes, by output
        self._cache = cache if config.response_cache.enable and cache is not None and cache.maxsize else None
        self._load = next(_loads)

    @property
    @abstractmethod
    def unavailable_reason(self) -> str | None:
        """Why it cannot serve just now."""

    @abstractmethod
    async def respond(self, request: Request, emit: Emit) -> Response: ...

    async def close(self) -> None:
        await self.in_flight.drained()

    async def infer(self, request: Request, emit: Emit) -> Response:
        """Raises a WordgateError. Only a decoupled model emits."""
        with self.in_flight.hold(), self.statistics.request():
            request = self.signature.check(request)
            if self._cache is None:
                return await self.respond(request, emit)
            started_ns = time.perf_counter_ns()
            key = self._key(request)
            response = self._cache.get(key)
            outcome = "cache_hit" if response else "cache_miss"
            self.statistics.durations[outcome].add(time.perf_counter_ns() - started_ns)
            if response:
                self.statistics.durations["queue"].add(0)
                return response
            response = await self.respond(request, emit)
            self._cache.keep(key, response)
            return response

    def metadata(self) -> dict[str, Any]:
        sides = {"inputs": self.signature.inputs, "outputs": self.signature.outputs}
        ports = {
            side: [{"name": port.name, "datatype": port.datatype, "shape": port.shape} for port in group.values()]
            for side, group in sides.items()
        }
        return {"platform": self.config.platform or self.config.backend, **ports}

    def _key(self, request: Request) -> bytes:
        """Triton leaves out the parameters and outputs, and so can give a wrong hit."""
        inputs = sorted(request.inputs.items())
        shapes = [(name, tensor.shape, len(tensor.data)) for name, tensor in inputs]
        asked = shapes, request.outputs, sorted(request.parameters.items())
        digest = hashlib.sha256(repr((self._load, cache_scope(request.caller), asked)).encode())
        for _, tensor in inputs:
            digest.update(in_place(tensor.data))
        return digest.digest()
