"""Put the fragments of tool calls that an engine streams in order: one call after another, each with its own id."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wordgate.generation.request import CallArguments, CallStart


@dataclass
class _Call:
    given_id: str | None
    name: str
    arguments: list[str] = field(default_factory=list)
    is_started: bool = False
    sent: int = 0  # of `arguments`

    @property
    def is_whole(self) -> bool:
        text = "".join(self.arguments).rstrip()
        try:
            return text.endswith("}") and isinstance(json.loads(text), dict)
        except (ValueError, RecursionError):
            return False


class CallAssembler:
    """A call streams if the one before it was whole when it began. Otherwise they interleave, and it waits for the end.

    Raises ValueError for fragments that make no call.
    """

    def __init__(self, only_one: bool) -> None:
        self.calls: list[_Call] = []
        self._only_one = only_one
        self._latest: dict[int | str, _Call] = {}  # by index and by id
        self._streaming = 0
        self._ids: set[str] = set()

    @property
    def has_passed_the_first(self) -> bool:
        return self._streaming > 0

    def add(self, fragment: Any) -> Iterator[CallStart | CallArguments]:
        function = fragment.get("function") or {}
        given_id, index, name = fragment.get("id") or None, fragment.get("index"), function.get("name") or ""
        if not (isinstance(name, str) and isinstance(given_id, str | None)):
            raise ValueError("a name or an id is not a string")
        arguments = function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call = self._continued(index, given_id, name)
        if call is None:
            if self._streaming == len(self.calls) - 1 and self.calls[-1].is_whole:
                self._streaming += 1
            self.calls.append(call := _Call(given_id, name))
            self._latest |= {key: call for key in (index, given_id) if key is not None}
        elif not call.is_started and name != call.name:
            call.name += name
        call.given_id = call.given_id or given_id
        if call is self.calls[self._streaming] or not call.is_started:
            call.arguments += filter(None, [arguments])
        elif arguments.strip():
            raise ValueError("arguments go on after their end")
        # Until its arguments begin, more of its name may come.
        if call is self.calls[self._streaming] and call.arguments:
            yield from self._send(call)

    def finish(self, is_cut: bool) -> Iterator[CallStart | CallArguments]:
        for call in self.calls[self._streaming :]:
            if not is_cut and not "".join(call.arguments).strip():
                call.arguments.append("{}")  # which clients parse, where some engines send nothing
            yield from self._send(call)

    def _continued(self, index: int | None, given_id: str | None, name: str) -> _Call | None:
        """Some engines give every call the index 0, or none. Some give no ids, or repeat them and the name."""
        if index is not None:
            call = self._latest.get(index)
        else:
            call = self._latest.get(given_id or "") or (self.calls[-1] if self.calls else None)
        if call is None or not name or not call.name:
            return call
        if given_id and call.given_id:
            return call if given_id == call.given_id else None
        is_other = name != call.name and (index is None or bool(call.arguments))
        return None if is_other or call.is_whole else call

    def _send(self, call: _Call) -> Iterator[CallStart | CallArguments]:
        if self._only_one and call is not self.calls[0]:
            return
        if not call.is_started:
            if not call.name:
                raise ValueError("a call has no name")
            call_id = call.given_id if call.given_id and call.given_id not in self._ids else _new_id()
            self._ids.add(call_id)
            call.is_started = True
            yield CallStart(call_id, call.name)
        if text := "".join(call.arguments[call.sent :]):
            call.sent = len(call.arguments)
            yield CallArguments(text)


def _new_id() -> str:
    return f"call_{secrets.token_hex(12)}"
