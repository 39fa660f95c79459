"""Read tool calls as they are written. A grammar keeps them well formed, so this only has to find their parts."""

import json
import re
import secrets
from collections.abc import Callable, Sequence

from wordgate.generation.detokenizer import safe_length
from wordgate.generation.request import CallArguments, CallStart, Delta, Tool
from wordgate.generation.tools.formats import CallFormat
from wordgate.generation.tools.parameters import is_bare_text


class CallReader:
    """Takes an answer from where its first call begins. Each state returns whether the next should go on."""

    def __init__(self, format: CallFormat, tools: Sequence[Tool]) -> None:
        self._format, self._tools = format, {tool.name: tool for tool in tools}
        self._held, self._before_name = "", format.start
        self._deltas: list[Delta] = []
        self._state: Callable[[], bool] = self._name
        self._depth, self._in_string, self._escaped = 0, False, False
        self._tool, self._separator = tools[0], ""

    def add(self, text: str) -> list[Delta]:
        self._held += text
        while self._held and self._state():
            pass
        deltas, self._deltas = self._deltas, []
        return deltas

    def _name(self) -> bool:
        format = self._format
        follows = [format.tags.before_key, format.between or format.end, format.end] if format.tags else ["{"]
        before, after = re.escape(self._before_name), re.escape(format.middle)
        found = re.match(f"{before}(.+?){after}(?={'|'.join(map(re.escape, follows))})", self._held)
        if not found:
            return False
        self._tool, self._separator, self._before_name = self._tools[found[1]], "{", format.between or format.start
        self._deltas.append(CallStart(f"call_{secrets.token_hex(12)}", found[1]))
        return self._go(self._key if format.tags else self._json, found.end())

    def _json(self) -> bool:
        for index, character in enumerate(self._held):
            if self._escaped:
                self._escaped = False
            elif character == '"':
                self._in_string = not self._in_string
            elif self._in_string:
                self._escaped = character == "\\"
            elif character in "{}":
                self._depth += 1 if character == "{" else -1
                if not self._depth:
                    return self._go(self._name, index + 1, self._held[: index + 1])
        return self._go(self._json, len(self._held), self._held)

    def _key(self) -> bool:
        format, tags = self._format, self._format.tags
        assert tags
        if self._held.startswith((format.end, format.between or format.end)):
            return self._go(self._name, 0, "{}" if self._separator == "{" else "}")
        found = re.match(f"{re.escape(tags.before_key)}(.+?){re.escape(tags.before_value)}", self._held)
        if not found:
            return False
        self._in_string = is_bare_text(self._tool.parameters, found[1])
        written, self._separator = f'{self._separator}"{found[1]}": ' + ('"' if self._in_string else ""), ", "
        return self._go(self._bare_value if self._in_string else self._json_value, found.end(), written)

    def _bare_value(self) -> bool:
        assert self._format.tags
        text, found, _ = self._held.partition(self._format.tags.after_value)
        if found:
            self._in_string = False
            return self._go(self._key, len(text + found), json.dumps(text, ensure_ascii=False)[1:])
        length = safe_length(text, [self._format.tags.after_value])
        self._go(self._bare_value, length, json.dumps(text[:length], ensure_ascii=False)[1:-1])
        return False

    def _json_value(self) -> bool:
        assert self._format.tags
        ending = self._format.tags.after_value
        if not self._in_string and self._held.startswith(ending):
            return self._go(self._key, len(ending))
        if not self._in_string and ending.startswith(self._held):
            return False
        character = self._held[0]
        self._in_string ^= character == '"' and not self._escaped
        self._escaped = character == "\\" and not self._escaped
        return self._go(self._json_value, 1, character)

    def _go(self, state: Callable[[], bool], taken: int, arguments: str = "") -> bool:
        self._state, self._held = state, self._held[taken:]
        if self._deltas and isinstance(last := self._deltas[-1], CallArguments):
            self._deltas[-1] = CallArguments(last.text + arguments)
        elif arguments:
            self._deltas.append(CallArguments(arguments))
        return True
