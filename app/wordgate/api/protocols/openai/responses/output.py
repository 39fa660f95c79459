"""An answer's deltas as a response's output items, with the events that tell a stream of each step."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import accumulate

from wordgate.api.protocols.openai.choices import Json, describe_logprob
from wordgate.generation.request import CallStart, Delta, Reasoning, TokenLogprob


class Output:
    """Only the last item is open: a delta of another kind closes it."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._tokens: list[TokenLogprob] = []  # whose text has not come yet

    def items(self) -> list[Json]:
        return [item.as_json() for item in self._items]

    def add(self, delta: Delta) -> Iterator[Json]:
        if isinstance(delta, TokenLogprob):
            self._tokens.append(delta)
            return
        tokens, self._tokens = self._tokens, []
        index, last = len(self._items), self._items[-1] if self._items else None
        match delta:
            case str() if not isinstance(last, _Message):
                tokens = _without_markers(tokens, delta)
                yield from self._begin(_Message(index))
            case Reasoning() if not isinstance(last, _Reasoning):
                yield from self._begin(_Reasoning(index))
            case CallStart():
                yield from self._begin(_Call(index, delta))
                return
        yield self._items[-1].add(delta if isinstance(delta, str) else delta.text, tokens)

    def end(self, status: str) -> Iterator[Json]:
        """An empty answer is an empty message, since clients look for one."""
        if not self._items:
            yield from self._begin(_Message(0))
        yield from self._items[-1].close(status)

    def break_off(self) -> None:
        if self._items:
            self._items[-1].status = "incomplete"

    def _begin(self, item: "_Item") -> Iterator[Json]:
        if self._items:
            yield from self._items[-1].close("completed")
        self._items.append(item)
        yield from item.open()


class _Item(ABC):
    id_prefix: str

    def __init__(self, index: int) -> None:
        self.status, self._index, self._id = "in_progress", index, f"{self.id_prefix}_{uuid.uuid4().hex}"
        self._pieces: list[str] = []

    def as_json(self) -> Json:
        return {"id": self._id, "status": self.status, **self._fields()}

    def open(self) -> Iterator[Json]:
        yield {"type": "response.output_item.added", "output_index": self._index, "item": self.as_json()}

    @abstractmethod
    def add(self, text: str, tokens: list[TokenLogprob]) -> Json:
        """Only a message has a place for the log-probabilities."""

    def close(self, status: str) -> Iterator[Json]:
        self.status = status
        yield from self._endings()
        yield {"type": "response.output_item.done", "output_index": self._index, "item": self.as_json()}

    @property
    def _text(self) -> str:
        return "".join(self._pieces)

    def _event(self, kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "item_id": self._id, "output_index": self._index, **fields}

    @abstractmethod
    def _fields(self) -> Json: ...

    @abstractmethod
    def _endings(self) -> Iterator[Json]: ...


class _ItemWithPart(_Item):
    """Its text is its one part, which a stream adds after the item."""

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self._has_part = False

    def open(self) -> Iterator[Json]:
        yield from super().open()
        self._has_part = True
        yield self._event("content_part.added", content_index=0, part=self._part())

    def _content(self) -> list[Json]:
        return [self._part()] if self._has_part else []

    @abstractmethod
    def _part(self) -> Json: ...


class _Message(_ItemWithPart):
    id_prefix = "msg"

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self._logprobs: list[Json] = []

    def add(self, text: str, tokens: list[TokenLogprob]) -> Json:
        self._pieces.append(text)
        logprobs = list(map(describe_logprob, tokens))
        self._logprobs += logprobs
        return self._event("output_text.delta", content_index=0, delta=text, logprobs=logprobs)

    def _part(self) -> Json:
        return {"type": "output_text", "text": self._text, "annotations": [], "logprobs": list(self._logprobs)}

    def _fields(self) -> Json:
        return {"type": "message", "role": "assistant", "content": self._content()}

    def _endings(self) -> Iterator[Json]:
        yield self._event("output_text.done", content_index=0, text=self._text, logprobs=self._logprobs)
        yield self._event("content_part.done", content_index=0, part=self._part())


class _Reasoning(_ItemWithPart):
    id_prefix = "rs"

    def add(self, text: str, tokens: list[TokenLogprob]) -> Json:
        self._pieces.append(text)
        return self._event("reasoning_text.delta", content_index=0, delta=text)

    def _part(self) -> Json:
        return {"type": "reasoning_text", "text": self._text}

    def _fields(self) -> Json:
        return {"type": "reasoning", "summary": [], "content": self._content()}

    def _endings(self) -> Iterator[Json]:
        yield self._event("reasoning_text.done", content_index=0, text=self._text)
        yield self._event("content_part.done", content_index=0, part=self._part())


class _Call(_Item):
    id_prefix = "fc"

    def __init__(self, index: int, start: CallStart) -> None:
        super().__init__(index)
        self._start = start

    def add(self, text: str, tokens: list[TokenLogprob]) -> Json:
        self._pieces.append(text)
        return self._event("function_call_arguments.delta", delta=text)

    def _fields(self) -> Json:
        return {"type": "function_call", "call_id": self._start.id, "name": self._start.name, "arguments": self._text}

    def _endings(self) -> Iterator[Json]:
        yield self._event("function_call_arguments.done", name=self._start.name, arguments=self._text)


def _without_markers(tokens: list[TokenLogprob], text: str) -> list[TokenLogprob]:
    """Tokens that come before a message's first text, such as </think>, are no part of it."""
    start = b"".join(token.utf8 for token in tokens).rfind(text.encode())
    ends = accumulate(len(token.utf8) for token in tokens)
    return [token for token, end in zip(tokens, ends, strict=True) if end > start]
