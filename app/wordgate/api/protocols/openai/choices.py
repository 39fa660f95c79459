"""One answer as a choice of OpenAI's chat or completion, whole or in chunks."""

import codecs
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from wordgate.api.protocols.openai.fields import ChatRequest, OpenAIFields
from wordgate.generation.request import Answer, CallArguments, CallStart, Delta, Reasoning, TokenLogprob
from wordgate.translation.documents import Notice

LEAST_LOGPROB = -9999.0  # what OpenAI sends for an impossible token, since JSON has no infinity
ONE_CALL = Notice("calls_left_out", "The model made several calls, and function_call holds only the first. Use tools.")

Json = dict[str, Any]


class Choice(ABC):
    def __init__(self, index: int, answer: Answer, asked: OpenAIFields) -> None:
        self._index, self._answer, self._asked = index, answer, asked
        self._unsent: list[TokenLogprob] = []

    def whole(self) -> Json:
        return self._choice(self._content(), self._answer.logprobs) | self._ending()

    def opening(self) -> Json | None:
        """A chunk that announces the choice, if its kind has one."""
        return None

    def chunk(self, piece: Delta | None) -> Json | None:
        """Takes None at the answer's end. A token's log-probability waits for the next chunk."""
        if isinstance(piece, TokenLogprob):
            self._unsent.append(piece)
            return None
        logprobs, self._unsent = self._unsent, []
        return self._choice(self._delta(piece), logprobs) | (self._ending() if piece is None else {})

    def _choice(self, content: Json, logprobs: Sequence[TokenLogprob]) -> Json:
        is_wanted = self._asked.chosen_logprobs() is not None and (logprobs or not self._asked.stream)
        described = self._logprobs(logprobs) if is_wanted else None
        return {"index": self._index, **content, "logprobs": described, "finish_reason": None}

    def _ending(self) -> Json:
        ending = {"finish_reason": self._finish_reason(), **self._answer.interpreted}
        if notices := self._warnings():
            ending["warnings"] = [vars(notice) for notice in notices]
        return ending

    def _finish_reason(self) -> str:
        return self._answer.finish_reason

    def _warnings(self) -> list[Notice]:
        return self._answer.warnings

    @abstractmethod
    def _content(self) -> Json: ...

    @abstractmethod
    def _delta(self, piece: Delta | None) -> Json: ...

    @abstractmethod
    def _logprobs(self, tokens: Sequence[TokenLogprob]) -> Json: ...


class ChatChoice(Choice):
    _asked: ChatRequest

    def __init__(self, index: int, answer: Answer, asked: ChatRequest) -> None:
        super().__init__(index, answer, asked)
        self._role: Json = {"role": "assistant", "content": None if asked.tools or asked.functions else ""}
        self._calls = 0  # that have been streamed

    def opening(self) -> Json:
        role, self._role = self._role, {}
        return self._choice({"delta": role}, ())

    def _content(self) -> Json:
        answer = self._answer
        content = None if answer.tool_calls and not answer.text else answer.text
        message: Json = {"role": "assistant", "content": content, "refusal": None}
        if answer.reasoning:
            message["reasoning_content"] = answer.reasoning
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in answer.tool_calls
        ]
        if calls:
            message |= {"function_call": calls[0]["function"]} if self._asked.uses_functions else {"tool_calls": calls}
        return {"message": message}

    def _delta(self, piece: Delta | None) -> Json:
        # The role goes with the first text, so that clients do not mistake it for the first token.
        delta, self._role = self._role, {}
        match piece:
            case str():
                delta["content"] = piece
            case Reasoning():
                delta["reasoning_content"] = piece.text
            case CallStart():
                self._calls += 1
                delta |= self._call({"name": piece.name, "arguments": ""}, id=piece.id, type="function")
            case CallArguments():
                delta |= self._call({"arguments": piece.text})
            case None if not (self._answer.text or self._calls):
                delta["content"] = ""  # a message with neither content nor calls could not be sent back
        return {"delta": delta}

    def _call(self, function: Json, **heading: str) -> Json:
        if self._asked.uses_functions:
            return {"function_call": function} if self._calls == 1 else {}
        return {"tool_calls": [{"index": self._calls - 1, **heading, "function": function}]}

    def _finish_reason(self) -> str:
        if self._answer.tool_calls and self._answer.finish_reason != "length":
            return "function_call" if self._asked.uses_functions else "tool_calls"
        return self._answer.finish_reason

    def _warnings(self) -> list[Notice]:
        left_out = [ONE_CALL] if self._asked.uses_functions and len(self._answer.tool_calls) > 1 else []
        return [*self._asked.tool_warnings(), *self._answer.warnings, *left_out]

    def _logprobs(self, tokens: Sequence[TokenLogprob]) -> Json:
        return {"content": list(map(describe_logprob, tokens)), "refusal": None}


class TextChoice(Choice):
    def __init__(self, index: int, answer: Answer, asked: OpenAIFields) -> None:
        super().__init__(index, answer, asked)
        self._decoder, self._offset = codecs.getincrementaldecoder("utf-8")("replace"), 0

    def _content(self) -> Json:
        return {"text": self._answer.text}

    def _delta(self, piece: Delta | None) -> Json:
        return {"text": piece if isinstance(piece, str) else ""}

    def _logprobs(self, tokens: Sequence[TokenLogprob]) -> Json:
        offsets = []
        for token in tokens:
            offsets.append(self._offset)
            self._offset += len(self._decoder.decode(token.utf8))
        return {
            "tokens": [_spelling(token) for token in tokens],
            "token_logprobs": [_finite(token) for token in tokens],
            "top_logprobs": [{_spelling(each): _finite(each) for each in (*token.top, token)} for token in tokens],
            "text_offset": offsets,
        }


def describe_logprob(token: TokenLogprob) -> Json:
    def describe(each: TokenLogprob) -> Json:
        return {"token": each.utf8.decode(errors="replace"), "bytes": list(each.utf8), "logprob": _finite(each)}

    return describe(token) | {"top_logprobs": list(map(describe, token.top))}


def _finite(token: TokenLogprob) -> float:
    return max(token.logprob, LEAST_LOGPROB) if math.isfinite(token.logprob) else LEAST_LOGPROB


def _spelling(token: TokenLogprob) -> str:
    """Parts of characters are spelt out, as OpenAI does, or they would all be the same key."""
    try:
        return token.utf8.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in token.utf8)
