"""Learn how a chat template writes tool calls, by giving it some."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import takewhile
from typing import Any

Message = Mapping[str, Any]
# Messages and tools to text, without a generation prompt. None if the template refuses them.
Render = Callable[[Sequence[Message], Sequence[Message]], str | None]

_MARKER = r"<[^<>\s]+>|\[/?[A-Z_]+\]"
_NAMES, _IDS = ("probe_one", "probe_two"), ("probe0001", "probe0002")
_QUESTION, _ANSWER, _RESULT, _PURPOSE = "ProbeQuestion", "ProbeAnswer", "ProbeResult", "ProbePurpose"
_ARGUMENTS = {"probe_a": "ProbeA", "probe_b": "ProbeB"}
_JSON_ARGUMENTS = r'\{\s*"probe_a":\s*"ProbeA",\s*"probe_b":\s*"ProbeB"\s*\}'
_LLAMA_LEAD = "<|python_tag|>"
# Mistral's templates show a call's id, which is the server's to choose.
_ID_FIELD = re.compile(r', ?"\w+": ?"probe000\d"|"\w+": ?"probe000\d", ?|\[\w+\]probe000\d')
_EMPTY_REASONING = re.compile(r"^\s*(<think>)?\s*</think>")


@dataclass(frozen=True)
class ParameterTags:
    """Where arguments are not JSON, as in Qwen3-Coder, each reads: before_key KEY before_value VALUE after_value."""

    before_key: str
    before_value: str
    after_value: str


@dataclass(frozen=True)
class CallFormat:
    """Two calls read: start NAME middle ARGUMENTS between NAME middle ARGUMENTS end."""

    start: str
    middle: str
    between: str | None  # None where a turn has only one call
    end: str
    tags: ParameterTags | None = None
    lead: str = ""  # a special token that the model may write first, though its template does not

    @property
    def trigger(self) -> str | None:
        """What turns text into a call. Without one, as in Llama 3, a call can only be the whole answer."""
        found = re.match(rf"{_MARKER}|<\w+", self.start)
        return found[0] if found else None

    @property
    def parts(self) -> tuple[str, ...]:
        return self.start, self.middle, self.between or "", self.end, *(astuple(self.tags) if self.tags else ())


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

    def written(count: int, arguments: Message = _ARGUMENTS) -> str:
        turn = (render([question, _calling(count, arguments)], tools) or "").rpartition(_QUESTION)[2]
        return _ID_FIELD.sub("", _inside_turn(turn, header, footer, added_tokens))

    format = _json_format(written(1)) or _tagged_format(written(1), written(1, {}))
    if not format or any("probe" in part for part in format.parts):
        return None
    if format.trigger and format.trigger in footer:  # the end of every answer would begin a call
        return None
    call = written(1).removeprefix(format.start).removesuffix(format.end)
    pattern = f"{re.escape(format.start + call)}(.+){re.escape(call.replace(*_NAMES) + format.end)}"
    two = re.fullmatch(pattern, written(2), re.DOTALL)
    # Some templates give each call a turn of its own.
    if two and not (footer.strip() and footer.strip() in two[1]):
        format = replace(format, between=two[1])
    return replace(format, lead=_LLAMA_LEAD) if not format.trigger and _LLAMA_LEAD in added_tokens else format


def _json_format(call: str) -> CallFormat | None:
    found = re.fullmatch(rf"(.+){_NAMES[0]}(.*){_JSON_ARGUMENTS}(.*)", call, re.DOTALL)
    return CallFormat(found[1], found[2], None, found[3]) if found else None


def _tagged_format(call: str, without_arguments: str) -> CallFormat | None:
    found = re.fullmatch(rf"(.+){_NAMES[0]}(.+)probe_a(.+)ProbeA(.+)probe_b\3ProbeB(.+)", call, re.DOTALL)
    if not found:
        return None
    start, to_key, before_value, to_next_key, to_end = found.groups()
    bare = without_arguments.removeprefix(start + _NAMES[0])
    middle = "".join(_atoms(bare)[: _shared_length(_atoms(bare), _atoms(to_key))])
    end = bare.removeprefix(middle)
    tags = ParameterTags(to_key.removeprefix(middle), before_value, to_end.removesuffix(end))
    if not end or to_next_key != tags.after_value + tags.before_key or not re.search(_MARKER, tags.after_value):
        return None
    return CallFormat(start, middle, None, end, tags)


def _calling(count: int, arguments: Message = _ARGUMENTS) -> Message:
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name in zip(_IDS, _NAMES, strict=True)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls[:count]}


def _atoms(text: str) -> list[str]:
    """Markers are compared whole, since many begin alike."""
    return re.findall(rf"(?s){_MARKER}|.", text)


def _inside_turn(turn: str, header: str, footer: str, added_tokens: Collection[str]) -> str:
    """Less what it shares with a turn of plain text."""
    atoms, before, after = (_atoms(text.rstrip()) for text in (turn, header, footer))
    atoms = atoms[_shared_length(atoms, before) :]
    shared = _shared_length(atoms[::-1], after[::-1])
    if not shared and after and atoms and atoms[-1] in added_tokens:
        shared = 1  # a turn that calls has an end token of its own
    return _EMPTY_REASONING.sub("", "".join(atoms[: len(atoms) - shared])).strip()


def _shared_length(first: Sequence[str], second: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
