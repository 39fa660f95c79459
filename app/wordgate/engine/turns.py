"""A queue in which owners take turns."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Turns(Generic[T]):
    """Callers take turns, and so do the requests of one caller: neither a flood nor a document blocks the rest."""

    def __init__(self) -> None:
        self._callers: dict[Hashable, dict[Hashable, deque[T]]] = {}

    def __bool__(self) -> bool:
        return bool(self._callers)

    def add(self, item: T, caller: Hashable, request: Hashable = None) -> None:
        self._callers.setdefault(caller, {}).setdefault(request, deque()).append(item)

    def peek(self) -> T:
        return next(iter(next(iter(self._callers.values())).values()))[0]

    def pop(self) -> T:
        caller = next(iter(self._callers))
        requests = self._callers.pop(caller)
        request = next(iter(requests))
        items = requests.pop(request)
        item = items.popleft()
        if items:
            requests[request] = items
        if requests:
            self._callers[caller] = requests
        return item

    def discard(self, unwanted: Callable[[T], bool]) -> None:
        callers, self._callers = self._callers, {}
        for caller, requests in callers.items():
            for request, items in requests.items():
                for item in items:
                    if not unwanted(item):
                        self.add(item, caller, request)
