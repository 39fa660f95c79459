"""Keep an answer within a JSON schema or another grammar, with llguidance."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLParserLimits, LLTokenizer

from wordgate.core.errors import BadInputError
from wordgate.generation.answer_parser import AnswerLayout

# With free whitespace, a model can write blanks until its tokens run out. These also overrule a schema's x-guidance.
OPTIONS: Any = {
    "whitespace_flexible": False,
    "whitespace_pattern": None,
    "item_separator": ", ?",
    "key_separator": ": ?",
    "lenient": False,
    "coerce_one_of": False,
}
LIMITS = LLParserLimits(verbose_errors=False)
MAX_SCHEMA_CHARACTERS = 100_000
MAX_EXACT_INTEGER = 2**53
UNUSABLE = "The JSON schema cannot be used"


class GrammarConstraint:
    def __init__(self, matcher: LLMatcher, vocabulary: int, field: str) -> None:
        self._matcher, self._vocabulary, self._field = matcher, vocabulary, field
        self._check()

    def copy(self) -> "GrammarConstraint":
        return GrammarConstraint(self._matcher.deep_copy(), self._vocabulary, self._field)

    def allowed(self) -> np.ndarray:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.unpackbits(bits, count=self._vocabulary, bitorder="little").view(bool)

    def accept(self, token: int) -> None:
        if not self._matcher.is_stopped():
            self._matcher.consume_token(token)
            self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise unusable(self._matcher.get_error(), self._field)


@lru_cache(8)
def compile_grammar(grammar: str, tokens: LLTokenizer, vocabulary: int, field: str) -> GrammarConstraint:
    """Slow. The result is shared, so use a copy. Raises BadInputError."""
    constraint = GrammarConstraint(LLMatcher(tokens, grammar, log_level=0, limits=LIMITS), vocabulary, field)
    constraint.allowed()  # some schemas fail only here, and should do so before they are queued
    return constraint


def json_grammar(schema: Mapping[str, Any], layout: AnswerLayout | None) -> str:
    rules = [f"json: %json {_schema_text(schema, OPTIONS)}"]
    if layout and (layout.reasons or layout.in_reasoning):
        return after_reasoning("json", rules, layout, is_free=False)
    return "\n".join(["start: json", *rules])


def after_reasoning(answer: str, rules: Sequence[str], layout: AnswerLayout, is_free: bool) -> str:
    """A whole grammar. `is_free` says that the answer may be any text, and so may begin with reasoning unasked."""
    opening, closing = map(literal, layout.reasoning)
    # The lexer never goes back, so blanks are either part of every lexeme that may come next, or of none.
    before, blanks = (r"/\s*/", "") if is_free else ("", "BLANKS?")
    if layout.in_reasoning:
        start = [f"start: reasoning {blanks} answer", f"reasoning[lazy]: ANY {closing}"]
    elif layout.reasons or is_free:
        start = [f"start: {blanks} (reasoning {blanks})? answer", f"reasoning[lazy]: {before} {opening} ANY {closing}"]
    else:
        start = [f"start: {blanks} answer"]
    return "\n".join([*start, f"answer: {answer}", *rules, "ANY: /(?s:.*)/", r"BLANKS: /[ \n]{1,2}/"])


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text else ""


def checked(schema: Mapping[str, Any], strict: bool) -> tuple[str, str]:
    """The schema's text for a grammar, and what of it is not held, which is nothing if `strict`. Slow."""
    text = _schema_text(schema, OPTIONS)
    failed, problem = _validate(text)
    if not failed:
        return text, ""
    if not strict:
        # A pattern that looks around is beyond llguidance even when it is lenient.
        for loosened, dropped in ((schema, ""), (_without_patterns(schema), "its patterns are left out")):
            text = _schema_text(loosened, OPTIONS | {"lenient": True, "coerce_one_of": True})
            failed, unheld = _validate(text)
            if not failed:
                return text, "; ".join(filter(None, [dropped, unheld]))[:300] or problem[:300]
        problem = unheld
    raise unusable(problem)


@lru_cache(256)
def _validate(schema: str) -> tuple[bool, str]:
    failed, messages = LLMatcher.validate_grammar_with_warnings(f"start: %json {schema}", limits=LIMITS)
    return failed, "; ".join(messages)


def _schema_text(schema: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    size = len(json.dumps(schema, ensure_ascii=False))
    if size > MAX_SCHEMA_CHARACTERS:
        raise unusable(f"it has {size} characters, and the limit is {MAX_SCHEMA_CHARACTERS}")
    if _names_huge_integer(schema, is_literal=False):
        raise unusable(f"a const or enum holds an integer past {MAX_EXACT_INTEGER}, which would be rounded")
    return json.dumps({**schema, "x-guidance": options}, ensure_ascii=False)


def _without_patterns(part: Any) -> Any:
    if isinstance(part, list):
        return [_without_patterns(value) for value in part]
    if not isinstance(part, Mapping):
        return part
    return {
        key: value if key in ("const", "enum") else _without_patterns(value)
        for key, value in part.items()
        if not (key == "pattern" and isinstance(value, str))
    }


def _names_huge_integer(part: Any, is_literal: bool) -> bool:
    if isinstance(part, Mapping):
        return any(_names_huge_integer(value, is_literal or key in ("const", "enum")) for key, value in part.items())
    if isinstance(part, list):
        return any(_names_huge_integer(value, is_literal) for value in part)
    return is_literal and isinstance(part, int) and abs(part) > MAX_EXACT_INTEGER


def unusable(reason: str, field: str = "json_schema") -> BadInputError:
    return BadInputError(f"{UNUSABLE}: {reason.strip()[:300]}.", "invalid_schema", field)
