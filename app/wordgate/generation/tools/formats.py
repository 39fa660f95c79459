"""Learn how a chat template writes tool calls, by giving it some."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

Message = Mapping[str, Any]
# Messages and tools to text, without a generation prompt. None if the template refuses them.
Render = Callable[[Sequence[Message], Sequence[Message]], str | None]

_MARKER = r"<[^<>\s]+>|\[/?[A-Z_]+\]"
_NAMES, _IDS = ("probe_one", "probe_two"), ("probe0001", "probe0002")
_QUESTION, _ANSWER, _RESULT, _PURPOSE = "ProbeQuestion", "ProbeAnswer", "ProbeResult", "ProbePurpose"
_ARGUMENTS = {"probe_key": "ProbeValue"}
_JSON_ARGUMENTS = r'\{\s*"probe_key":\s*"ProbeValue"\s*\}'
# Mistral's templates show a call's id, which is the server's to choose.
_ID_FIELD = re.compile(r', ?"\w+": ?"probe000\d"|"\w+": ?"probe000\d", ?|\[\w+\]probe000\d')
_EMPTY_REASONING = re.compile(r"^\s*(<think>)?\s*</think>")


@dataclass(frozen=True)
class CallFormat:
    """Two calls read: start NAME middle ARGUMENTS between NAME middle ARGUMENTS end."""

    start: str
    middle: str
    between: str | None  # None where a turn has only one call
    end: str

    @property
    def trigger(self) -> str | None:
        """What turns text into a call. Without one, as in Llama 3, a call can only be the whole answer."""
        found = re.match(rf"{_MARKER}|<\w+", self.start)
        return found[0] if found else None

    @property
    def parts(self) -> tuple[str, ...]:
        return self.start, self.middle, self.between or "", self.end


def learn_format(render: Render, added_tokens: Collection[str]) -> CallFormat | None:
    """None unless the template shows tools, results, and calls in a form that a grammar can hold."""
    schema = {"type": "object", "properties": {key: {"type": "string", "description": key} for key in _ARGUMENTS}}
    functions = [{"name": name, "description": _PURPOSE, "parameters": schema} for name in _NAMES]
    tools = [{"type": "function", "function": function} for function in functions]
    question = {"role": "user", "content": _QUESTION}
    result = {"role": "tool", "content": _RESULT, "tool_call_id": _IDS[0], "name": _NAMES[0]}
    round_trip = render([question, _calling(1), result], tools) or ""
    plain = render([question, {"role": "assistant", "content": _ANSWER}], tools) or ""
    if _PURPOSE not in round_trip or _RESULT not in round_trip or _ANSWER not in plain:
        return None
    header, _, footer = plain.rpartition(_QUESTION)[2].partition(_ANSWER)

    def written(count: int) -> str:
        turn = (render([question, _calling(count)], tools) or "").rpartition(_QUESTION)[2]
        return _ID_FIELD.sub("", _inside_turn(turn, header, footer, added_tokens))

    one = re.fullmatch(rf"(.+){_NAMES[0]}(.+){_JSON_ARGUMENTS}(.*)", written(1), re.DOTALL)
    if not one or any("probe" in part for part in one.groups()):
        return None
    start, middle, end = one.groups()
    two = re.search(rf"{_JSON_ARGUMENTS}(.*){_NAMES[1]}{re.escape(middle)}{_JSON_ARGUMENTS}", written(2), re.DOTALL)
    between = two[1] if two else None
    # Some templates give each call a turn of its own.
    if not between or not between.strip() or (footer.strip() and footer.strip() in between):
        between = None
    return CallFormat(start, middle, between, end)


def _calling(count: int) -> Message:
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": _ARGUMENTS}}
        for id, name in zip(_IDS, _NAMES, strict=True)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls[:count]}


def _inside_turn(turn: str, header: str, footer: str, added_tokens: Collection[str]) -> str:
    """Less what it shares with a turn of plain text. Markers are compared whole, since many begin alike."""
    atoms, before, after = (re.findall(rf"(?s){_MARKER}|.", text.rstrip()) for text in (turn, header, footer))
    atoms = atoms[_shared_length(atoms, before) :]
    shared = _shared_length(atoms[::-1], after[::-1])
    if not shared and after and atoms and atoms[-1] in added_tokens:
        shared = 1  # a turn that calls has an end token of its own
    return _EMPTY_REASONING.sub("", "".join(atoms[: len(atoms) - shared])).strip()


def _shared_length(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
