"""Part an answer, as it is written, into reasoning, text and tool calls."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wordgate.generation.detokenizer import StopFinder
from wordgate.generation.request import CallArguments, CallStart, Delta, Reasoning
from wordgate.generation.tools.formats import CallFormat

REASONING_MARKERS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"))
ANSWER_START, ANSWER_END = "<answer>", "</answer>"


@dataclass(frozen=True)
class AnswerLayout:
    """What may come in the answer to one chat."""

    reasoning: tuple[str, str] = REASONING_MARKERS[0]
    in_reasoning: bool = False  # the prompt has opened it
    reasons: bool = False  # whether to leave room for it before JSON or a forced call
    wrapped: bool = False  # Hunyuan puts what follows its reasoning in <answer> tags
    calls: CallFormat | None = None


class AnswerParser:
    """Each state takes what it can from the front of `_held`, and returns whether the next should go on.

    A grammar keeps calls well formed, so this only has to find their parts. Stop strings end only the text:
    in reasoning they would leave no answer, and in a call no JSON.
    """

    def __init__(
        self, layout: AnswerLayout | None, stops: Sequence[str], names: Sequence[str] = (), is_json: bool = False
    ) -> None:
        """With no layout, as for a raw prompt, everything is text. `is_json` says that any text is JSON."""
        self._layout, self._stops, self._names, self._is_json = (
            layout or AnswerLayout(),
            StopFinder(stops),
            names,
            is_json,
        )
        self._calls = self._layout.calls
        self._held = ""
        self._deltas: list[Delta] = []
        self._state: Callable[[], bool] = self._plain_text
        if layout:
            self._state = self._reasoning_start if layout.in_reasoning else self._beginning
        self._depth, self._in_string, self._escaped = 0, False, False
        self._before_name = ""
        self.called = False

    @property
    def stopped(self) -> bool:
        return self._stops.found

    def add(self, text: str) -> list[Delta]:
        self._held += text
        while self._held and not self.stopped and self._state():
            pass
        deltas, self._deltas = self._deltas, []
        return deltas

    def finish(self) -> list[Delta]:
        """What was held back in case it began a marker. A call that is cut off before its arguments is no call."""
        if self._state == self._reasoning:
            return [Reasoning(self._held)] if self._held.strip() else []
        if self._state in (self._beginning, self._answer_start, self._bare_call, self._text):
            self._write(self._held)
        self._flush()
        return self._deltas

    def _beginning(self) -> bool:
        opening, text = self._layout.reasoning[0], self._held.lstrip()
        if text.startswith(opening):
            return self._go(self._reasoning_start, text.removeprefix(opening))
        return not opening.startswith(text) and self._go(self._answer_start, self._held)

    def _reasoning_start(self) -> bool:
        return bool(self._held.strip()) and self._go(self._reasoning, self._held.lstrip())

    def _reasoning(self) -> bool:
        text, found, self._held = _split(self._held, [self._layout.reasoning[1]])
        if text:
            self._deltas.append(Reasoning(text))
        return bool(found) and self._go(self._after_reasoning, self._held)

    def _after_reasoning(self) -> bool:
        return bool(self._held.strip()) and self._go(self._answer_start, self._held.lstrip())

    def _answer_start(self) -> bool:
        text = self._held.lstrip()
        if self._layout.wrapped and text.startswith(ANSWER_START):
            return self._go(self._after_reasoning, text.removeprefix(ANSWER_START))
        if not text or (self._layout.wrapped and ANSWER_START.startswith(text)):
            return False
        if self._calls and (self._is_json or not self._calls.trigger):
            return self._go(self._bare_call, self._held)
        return self._go(self._text, self._held)

    def _bare_call(self) -> bool:
        """The answer is a call only if it begins as one. JSON may begin alike, up to the arguments."""
        assert self._calls
        text, start = self._held.lstrip(), self._calls.start
        trigger = self._calls.trigger
        heads = [start + name + self._calls.middle for name in self._names] if self._is_json else [start]
        if trigger:
            heads = [trigger]
        if text.startswith(tuple(heads)):
            return self._begin_call(start, text)
        return not any(head.startswith(text) for head in heads) and self._go(self._text, self._held)

    def _text(self) -> bool:
        trigger = self._calls and self._calls.trigger
        markers = [] if self._is_json else list(filter(None, [trigger, self._layout.wrapped and ANSWER_END]))
        text, found, self._held = _split(self._held, markers) if markers else (self._held, "", "")
        self._write(text)
        if self._calls and found == trigger and not self.stopped:
            return self._begin_call(self._calls.start, found + self._held)
        return bool(found)

    def _plain_text(self) -> bool:
        self._write(self._held)
        self._held = ""
        return False

    def _begin_call(self, before_name: str, text: str) -> bool:
        self._flush()
        self._before_name = before_name
        return self._go(self._name, text)

    def _name(self) -> bool:
        """Blanks do not count, since a tokenizer may drop one after a special token."""
        assert self._calls
        before, after = (
            r"\s*".join(map(re.escape, "".join(part.split()))) for part in (self._before_name, self._calls.middle)
        )
        found = re.match(rf"\s*{before}\s*(.+?)\s*{after}\s*(?={{)", self._held, re.DOTALL)
        if not found:
            return False
        self._deltas.append(CallStart(f"call_{secrets.token_hex(12)}", found[1]))
        self.called = True
        return self._go(self._arguments, self._held[found.end() :])

    def _arguments(self) -> bool:
        text, length = self._held, len(self._held)
        for index, character in enumerate(text):
            if self._escaped:
                self._escaped = False
            elif character == '"':
                self._in_string = not self._in_string
            elif self._in_string:
                self._escaped = character == "\\"
            elif character in "{}":
                self._depth += 1 if character == "{" else -1
                if not self._depth:
                    length = index + 1
                    break
        self._deltas.append(CallArguments(text[:length]))
        self._held = text[length:]
        assert self._calls
        return not self._depth and self._begin_call(self._calls.between or "", self._held)

    def _go(self, state: Callable[[], bool], text: str) -> bool:
        self._state, self._held = state, text
        return True

    def _write(self, text: str) -> None:
        if not self.stopped and (text := self._stops.add(text)):
            self._deltas.append(text)

    def _flush(self) -> None:
        if self._stops.held:
            self._deltas.append(self._stops.held)
            self._stops.held = ""


def _split(text: str, markers: Sequence[str]) -> tuple[str, str, str]:
    """What is safe to pass on, the first marker if there is one, and the rest. Blanks before a marker go with it."""
    if found := [(text.find(marker), marker) for marker in markers if marker in text]:
        start, marker = min(found)
        return text[:start].rstrip(), marker, text[start + len(marker) :]
    starts = range(max(0, len(text) - max(map(len, markers))), len(text))
    start = next((i for i in starts if any(marker.startswith(text[i:]) for marker in markers)), len(text))
    safe = text[:start].rstrip()
    return safe, "", text[len(safe) :]
