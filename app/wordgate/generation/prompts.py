"""Turn a prompt or a chat into tokens."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from gevent.threadpool import ThreadPool
from jinja2 import TemplateError
from tokenizers import Tokenizer

from wordgate.core.errors import BadInputError
from wordgate.engine.compute_thread import run_in_thread
from wordgate.generation.answer_parser import ANSWER_END, ANSWER_START, REASONING_MARKERS, AnswerLayout
from wordgate.generation.options import too_long
from wordgate.generation.request import Chat, Tool
from wordgate.generation.tools import history
from wordgate.generation.tools.formats import CallFormat, Message, learn_format
from wordgate.generation.tools.parameters import fits_tags
from wordgate.translation.documents import Notice

# Tokenizing takes a hundred bytes of memory for each character, so longer text is first counted in slices.
COUNTED_CHARACTERS = 200_000
SLICE_CHARACTERS = 20_000
# A template is a program, and fails as one on what its author did not foresee.
TEMPLATE_ERRORS = (TemplateError, ValueError, TypeError, LookupError, AttributeError, RecursionError)
ENDING_TOKENS = 16


@dataclass(frozen=True)
class EncodedChat:
    tokens: Sequence[int]
    layout: AnswerLayout
    warnings: Sequence[Notice] = ()


class PromptEncoder:
    """Its methods block the calling greenlet. transformers' tokenizer has state, so one thread of its own runs it."""

    def __init__(self, folder: Path) -> None:
        self._thread = ThreadPool(1)
        self._last: tuple[Chat, Sequence[Tool], str | None, EncodedChat] | None = None
        run_in_thread(self._thread, partial(self._load, folder))

    def _load(self, folder: Path) -> None:
        self._tokenizer = _load_tokenizer(folder)
        # The first text turns off any truncation and padding. Nothing changes the backend after that, so other
        # threads may decode with it, and the vocabulary is held once.
        self._tokenizer.encode("")
        self.backend: Tokenizer = self._tokenizer.backend_tokenizer
        templates = self._tokenizer.chat_template or ""
        named: dict[str, str] = templates if isinstance(templates, dict) else {"default": templates}
        self.chat_template: str = named.get("default", "") or named.get("tool_use", "")
        self._tool_template: str = named.get("tool_use") or self.chat_template
        added = {id: token for id, token in self._tokenizer.added_tokens_decoder.items() if token.content.strip()}
        contents = {token.content for token in added.values()}
        self._call_format = learn_format(partial(self._render, self._tool_template), contents)
        system = [{"role": "system", "content": "ProbeSystem"}, {"role": "user", "content": "?"}]
        self._has_system_role = "ProbeSystem" in (self._render(self.chat_template, system, ()) or "")
        known = [pair for pair in REASONING_MARKERS if pair[1] in self.chat_template or pair[1] in contents]
        self._layout = AnswerLayout(
            (known or REASONING_MARKERS)[0], reasons=bool(known), wrapped=ANSWER_START in self.chat_template
        )
        parts = [*self._layout.reasoning, *history.SUPPLIED_FORMAT.parts]
        parts += self._call_format.parts if self._call_format else ()
        parts += (ANSWER_START, ANSWER_END) if self._layout.wrapped else ()
        # The added tokens that part an answer, which must be read and held to a grammar as their text.
        self.markers = {id: token.content for id, token in added.items() if any(token.content in p for p in parts)}
        control = [token.content for token in added.values() if token.special or token.content in self._tool_template]
        self._control = re.compile("|".join(map(re.escape, sorted(control, key=len, reverse=True))) or "(?!)")

    def encode(self, prompt: str | Chat, context: int) -> list[int]:
        if isinstance(prompt, Chat):
            return list(self.encode_chat(prompt, context).tokens)
        self._refuse_far_too_long(prompt, context)
        return run_in_thread(self._thread, partial(self._encode_text, prompt))

    def encode_chat(
        self, chat: Chat, context: int, tools: Sequence[Tool] = (), effort: str | None = None
    ) -> EncodedChat:
        # The choices of one request come one after another, with the same objects.
        if (last := self._last) and last[0] is chat and last[1] is tools and last[2] == effort:
            return last[3]
        calls = [call["function"]["arguments"] for message in chat.messages for call in message.get("tool_calls") or ()]
        described = [json.dumps(history.describe(tool), ensure_ascii=False) for tool in tools]
        self._refuse_far_too_long("\n".join([chat.text, *calls, *described]), context)
        encoded = run_in_thread(self._thread, partial(self._encode_chat, chat, tools, effort))
        self._last = chat, tools, effort, encoded
        return encoded

    def _refuse_far_too_long(self, text: str, context: int) -> None:
        if len(text) <= COUNTED_CHARACTERS:
            return
        counted = 0
        for start in range(0, len(text), SLICE_CHARACTERS):
            end = start + SLICE_CHARACTERS
            counted += len(run_in_thread(self._thread, partial(self._encode_text, text[start:end])))
            if counted > 2 * context:
                raise too_long(f"about {counted * len(text) // min(end, len(text))} tokens", context)

    def _encode_text(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, verbose=False)
        # If the tokenizer put BOS in front of a text that begins with its own, one goes.
        if self._tokenizer.encode("")[:1] == tokens[:1] and tokens and tokens[0] in tokens[1:]:
            second = tokens.index(tokens[0], 1)
            if not self._tokenizer.decode(tokens[1:second]).strip():
                del tokens[second]
        return tokens

    def _encode_chat(self, chat: Chat, tools: Sequence[Tool], effort: str | None) -> EncodedChat:
        if not self.chat_template:
            message = "This model has no chat template, so it cannot take messages. Send a prompt."
            raise BadInputError(message, "invalid_field", "messages")
        variables = dict(chat.template_variables)
        if effort:
            variables = {"reasoning_effort": effort, "enable_thinking": effort != "none", **variables}
        try:
            if tools or history.has_calls(chat.messages):
                tokens, format, warnings = self._encode_with_tools(chat.messages, tools, variables)
            else:
                tokens, format, warnings = self._apply(self.chat_template, chat.messages, variables), None, []
        except TEMPLATE_ERRORS as error:
            message = f"The model's chat template refuses these messages: {error}"
            raise BadInputError(message, "invalid_field", "messages") from None
        is_read = any(name in self.chat_template for name in ("reasoning_effort", "enable_thinking"))
        if effort and not is_read and (effort != "none" or self._layout.reasons):
            warnings.append(Notice("reasoning_effort_ignored", "This model's chat template takes no reasoning effort."))
        opening, closing = self._layout.reasoning
        ending = self._tokenizer.decode(tokens[-ENDING_TOKENS:]).rstrip()
        layout = replace(
            self._layout,
            in_reasoning=ending.endswith(opening),
            reasons=self._layout.reasons and effort != "none" and not ending.endswith(closing),
            calls=format if tools else None,
        )
        return EncodedChat(tokens, layout, warnings)

    def _encode_with_tools(
        self, messages: Sequence[Message], tools: Sequence[Tool], variables: Mapping[str, Any]
    ) -> tuple[list[int], CallFormat, list[Notice]]:
        warnings = []
        format = self._call_format
        if format and format.tags and (unfit := [tool.name for tool in tools if not fits_tags(tool.parameters)]):
            message = (
                f"The model's format for calls cannot hold the parameters of {unfit[0]}, so a general one is used."
            )
            warnings.append(Notice("tool_prompt_supplied", message))
        elif format:
            described = [{"type": "function", "function": history.describe(tool)} for tool in tools]
            # A template that is only for tools expects a list. To the others, even an empty one means tools.
            offered = described if described or self._tool_template != self.chat_template else None
            try:
                shown, offered = self._marking_keys([history.for_template(messages, format), offered])
                return self._apply(self._tool_template, shown, {**variables, "tools": offered}), format, []
            except TEMPLATE_ERRORS as error:
                message = (
                    f"The model's chat template refuses these tools or calls ({error}), so a general prompt shows them."
                )
                warnings.append(Notice("tool_prompt_supplied", message))
        shown = history.with_supplied_prompt(messages, tools, self._has_system_role)
        return self._apply(self.chat_template, shown, variables), history.SUPPLIED_FORMAT, warnings

    def _apply(self, template: str, messages: Sequence[Message], variables: Mapping[str, Any]) -> list[int]:
        # Sanitized, so that a message cannot end its own turn and write the next.
        tokens: list[int] = self._tokenizer.apply_chat_template(
            list(messages),
            chat_template=template,
            add_generation_prompt=True,
            sanitize_control_tokens=True,
            return_dict=False,
            **variables,
        )
        return tokens

    def _marking_keys(self, part: Any) -> Any:
        """transformers sanitizes only values, but the names of parameters are the caller's too."""
        from transformers.utils.chat_template_utils import mark_control_tokens

        if isinstance(part, Mapping):
            return {mark_control_tokens(key, self._control): self._marking_keys(value) for key, value in part.items()}
        return [self._marking_keys(value) for value in part] if isinstance(part, list) else part

    def _render(self, template: str, messages: Sequence[Message], tools: Sequence[Message]) -> str | None:
        try:
            return str(
                self._tokenizer.apply_chat_template(messages, tools or None, chat_template=template, tokenize=False)
            )
        except TEMPLATE_ERRORS:
            return None


def _load_tokenizer(folder: Path) -> Any:
    # Its threads would compete with the model's for the cores.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    import transformers

    transformers.logging.set_verbosity_error()
    return transformers.PreTrainedTokenizerFast.from_pretrained(folder)
