"""Read the chunks of an engine's streamed answer as deltas, and notice what the engine ignored."""

from collections.abc import Iterator
from typing import Any

from wordgate.core.errors import UnavailableError
from wordgate.generation.answer_parser import AnswerLayout, AnswerParser
from wordgate.generation.backends.pieces import Piece
from wordgate.generation.backends.remote_calls import CallAssembler
from wordgate.generation.backends.remote_tool_prompt import CallFinder
from wordgate.generation.request import Answer, Delta, FinishReason, Options, Reasoning, TokenLogprob
from wordgate.translation.documents import Notice

LEAST_LOGPROB = -9999.0  # OpenAI's stand-in for minus infinity, which JSON lacks

NO_LOGPROBS = Notice("logprobs_not_given", "The remote engine sent no log-probabilities.")
CALLS_LEFT_OUT = Notice(
    "calls_left_out", "The remote engine made several calls where one was allowed. The first is kept."
)
BAD_ARGUMENTS = Notice("invalid_arguments", "The remote engine gave a call arguments that are not a JSON object.")
REASONED = Notice("reasoning_effort_not_used", "The remote model reasoned, though it was asked not to.")
DID_NOT_REASON = Notice(
    "reasoning_effort_not_used", "The remote engine sent no reasoning, so it may have ignored reasoning_effort."
)


class FilteredError(UnavailableError):
    """The engine works, but withheld this answer."""


class AnswerReader:
    """Fills in the answer's counts and warnings. A chunk of the wrong shape raises what looking into it does."""

    def __init__(self, answer: Answer, options: Options, is_chat: bool, tools_in_prompt: bool) -> None:
        self._answer, self._options, tools = answer, options, options.tools
        self._only_one_call = bool(tools and (tools.named or not tools.parallel))
        self._calls = CallAssembler(self._only_one_call)
        self._finder = CallFinder(tools) if tools and tools_in_prompt else None
        # An engine that has no parser for its model's reasoning leaves it in the text, in tags.
        self._parser = AnswerParser(AnswerLayout() if is_chat else None, Options())
        self._after_calls: list[Delta] = []  # held, since nothing may come between the parts of a call
        self._finish_reason: str | None = None
        self._seen: set[type] = set()

    def read(self, chunk: Any) -> list[Delta]:
        if chunk.get("error"):
            raise engine_failure(f"failed: {error_message(chunk)}")
        self._note_counts(chunk)
        deltas = [delta for choice in chunk.get("choices") or () for delta in self._read_choice(choice) if delta]
        self._seen.update(map(type, deltas))
        return deltas

    @property
    def has_enough(self) -> bool:
        """llama.cpp may go on calling when told to call once. Stopping it loses nothing, if it has given its counts."""
        return self._has_its_one_call and self._answer.completion_tokens > 0

    @property
    def _has_its_one_call(self) -> bool:
        return self._only_one_call and self._calls.has_passed_the_first

    def finish(self) -> Piece:
        if not (self._finish_reason or self.has_enough):
            raise engine_failure("broke off before the answer's end. Try again")
        is_cut = self._finish_reason == "length" and not self._has_its_one_call
        deltas = self._end_text()
        for found in self._finder.finish() if self._finder else ():
            if isinstance(found, str):
                self._after_calls.append(found)
            else:
                deltas += self._calls.add(found)
        if not is_cut:
            self._require_calls()
        deltas = [delta for delta in (*deltas, *self._calls.finish(is_cut), *self._after_calls) if delta]
        self._seen.update(map(type, deltas))
        self._answer.warnings += self._ignored(is_cut)
        # Engines differ in what they say after a call, above all after a named one.
        reason: FinishReason = "length" if is_cut else "tool_calls" if self._calls.calls else "stop"
        return Piece(deltas, reason, tokens=0)

    def _note_counts(self, chunk: Any) -> None:
        answer, reused = self._answer, self._answer.reused_tokens
        if timings := chunk.get("timings"):  # llama.cpp's
            reused = timings.get("cache_n", 0)
            answer.prompt_tokens, answer.completion_tokens = reused + timings["prompt_n"], timings["predicted_n"]
        if usage := chunk.get("usage"):
            answer.prompt_tokens, answer.completion_tokens = usage["prompt_tokens"], usage["completion_tokens"]
            reused = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or reused
        answer.reused_tokens = max(0, min(reused, answer.prompt_tokens))

    def _read_choice(self, choice: Any) -> Iterator[Delta]:
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        if self._finish_reason == "content_filter":
            raise FilteredError("The remote engine ended the answer with 'content_filter'.", "engine_failed")
        if self._finish_reason not in (None, "stop", "length", "tool_calls"):
            raise engine_failure(f"ended the answer with {self._finish_reason!r}")
        for notice in choice.get("warnings") or ():  # another Wordgate's
            if isinstance(notice, dict):
                self._answer.warnings.append(Notice(str(notice["code"]), str(notice["message"])))
        if self._options.top_logprobs is not None and choice.get("logprobs"):
            yield from _logprobs(choice["logprobs"], self._options.top_logprobs)
        delta, words = choice.get("delta") or {}, list[Delta]()
        # vLLM renamed the field, and for a time sent both.
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            words.append(Reasoning(_string(reasoning)))
        if text := choice.get("text") or delta.get("content") or delta.get("refusal"):
            words += self._parser.add(_string(text))
        yield from self._sendable(words)
        for fragment in delta.get("tool_calls") or ():
            yield from self._end_text()
            yield from self._calls.add(fragment)

    def _end_text(self) -> list[Delta]:
        parser, self._parser = self._parser, AnswerParser(None, Options())
        return self._sendable(parser.finish())

    def _sendable(self, words: list[Delta]) -> list[Delta]:
        if self._finder:
            words = [self._finder.text_before_calls(each) if isinstance(each, str) else each for each in words]
        if self._calls.calls:
            self._after_calls += words
            return []
        return words

    def _require_calls(self) -> None:
        tools, calls = self._options.tools, self._calls.calls
        if tools and tools.choice == "required" and (not calls or tools.named not in (None, calls[0].name)):
            raise engine_failure("did not make the call that tool_choice requires. Check that it has tools turned on")

    def _ignored(self, is_cut: bool) -> Iterator[Notice]:
        calls, effort = self._calls.calls, self._options.reasoning_effort
        if self._only_one_call and len(calls) > 1:
            calls = calls[:1]
            yield CALLS_LEFT_OUT
        if not is_cut and not all(call.is_whole for call in calls):
            yield BAD_ARGUMENTS
        if self._options.top_logprobs is not None and str in self._seen and TokenLogprob not in self._seen:
            yield NO_LOGPROBS
        if effort == "none" and Reasoning in self._seen:
            yield REASONED
        if effort not in (None, "none") and Reasoning not in self._seen:
            yield DID_NOT_REASON


def _logprobs(given: Any, top: int) -> Iterator[TokenLogprob]:
    """llama.cpp gives completions the chat's form too."""
    for entry in given.get("content") or ():
        others = [_logprob(other) for other in entry.get("top_logprobs") or ()]
        yield _logprob(entry, others, top)
    tokens = given.get("tokens") or ()
    tops = given.get("top_logprobs") or [None] * len(tokens)
    for token, logprob, alternatives in zip(tokens, given.get("token_logprobs") or (), tops, strict=True):
        others = [_logprob({"token": other, "logprob": value}) for other, value in (alternatives or {}).items()]
        yield _logprob({"token": token, "logprob": logprob}, others, top)


def _logprob(entry: Any, others: list[TokenLogprob] | None = None, top: int = 0) -> TokenLogprob:
    token, logprob = entry["token"], entry["logprob"]
    if entry.get("bytes") is not None:
        utf8 = bytes(list(entry["bytes"]))
    elif token.startswith("bytes:\\x"):  # OpenAI's way to write part of a character
        utf8 = token.removeprefix("bytes:").encode().decode("unicode_escape").encode("latin-1")
    else:
        utf8 = token.encode(errors="replace")
    # Engines add the chosen token to the likeliest, or give one when none is asked for.
    likeliest = sorted(others or (), key=lambda other: -other.logprob)[:top]
    return TokenLogprob(utf8, LEAST_LOGPROB if logprob is None else max(LEAST_LOGPROB, float(logprob)), likeliest)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("text is not a string")
    return value


def error_message(body: Any) -> str:
    error = body.get("error") or body
    return str(error.get("message", error) if isinstance(error, dict) else error)[:500]


def engine_failure(what: str) -> UnavailableError:
    return UnavailableError(f"The remote engine {what.rstrip('.')}.", "engine_failed")
