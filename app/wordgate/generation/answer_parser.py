"""Part an answer, as it is written, into reasoning, text and tool calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wordgate.generation.detokenizer import StopFinder, safe_length
from wordgate.generation.request import Delta, Options, Reasoning
from wordgate.generation.tools.formats import CallFormat
from wordgate.generation.tools.reader import CallReader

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

    Stop strings end only the text: in reasoning they would leave no answer, and in a call no JSON.
    """

    def __init__(self, layout: AnswerLayout | None, options: Options) -> None:
        """With no layout, as for a raw prompt, everything is text."""
        self._layout, self._stops = layout or AnswerLayout(), StopFinder(options.stops)
        self._format, self._tools = self._layout.calls, options.tools.offered if options.tools else ()
        self._is_json = options.json_schema is not None
        self._must_call = bool(options.tools and options.tools.choice == "required")
        self._held = ""
        self._deltas: list[Delta] = []
        self._reader: CallReader | None = None
        self._state: Callable[[], bool] = self._text
        if layout:
            self._state = self._reasoning_start if layout.in_reasoning else self._beginning

    @property
    def stopped(self) -> bool:
        return self._stops.found

    @property
    def called(self) -> bool:
        return self._reader is not None

    def add(self, text: str) -> list[Delta]:
        if self._reader:
            return self._reader.add(text)
        self._held += text
        while self._held and not self.stopped and self._state():
            pass
        deltas, self._deltas = self._deltas, []
        return deltas

    def finish(self) -> list[Delta]:
        """What was held back in case it began a marker. A call that is cut off before its arguments is no call."""
        if self._state == self._reasoning:
            return [Reasoning(self._held)] if self._held.strip() else []
        if self._state not in (self._reasoning_start, self._after_reasoning) and not self._must_call:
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
        if self._format and not self._format.trigger:
            return self._go(self._call_or_text, self._held)
        return self._go(self._text, self._held)

    def _call_or_text(self) -> bool:
        """For an answer that is a call only if it begins as one."""
        assert self._format
        text, head = self._held.lstrip(), self._format.start
        if text.startswith(head):
            return self._begin_calls(text)
        return not head.startswith(text) and self._go(self._text, self._held)

    def _text(self) -> bool:
        trigger = self._format.trigger if self._format else None
        markers = [each for each in (trigger, ANSWER_END if self._layout.wrapped else None) if each]
        text, found, self._held = _split(self._held, markers) if markers and not self._is_json else (self._held, "", "")
        self._write(text)
        if found == trigger and not self.stopped:
            return self._begin_calls(found + self._held)
        return bool(found)

    def _begin_calls(self, text: str) -> bool:
        assert self._format
        self._flush()
        self._reader, self._held = CallReader(self._format, self._tools), ""
        self._deltas += self._reader.add(text)
        return False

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
    safe = text[: safe_length(text, markers)].rstrip()
    return safe, "", text[len(safe) :]
