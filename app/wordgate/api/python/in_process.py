"""A runtime for a program that is its own only caller. All of this is for the runtime's thread."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import gevent

from wordgate.api.http.validation import validate
from wordgate.api.protocols.native.translate import TranslateRequest
from wordgate.api.python.options import fields_of_body
from wordgate.core.errors import WordgateError
from wordgate.core.gpus import generator_gpu
from wordgate.core.settings import Settings
from wordgate.runtime import Host, Runtime, for_translating

_SIZES = ("max_body_bytes", "max_file_bytes", "max_characters", "max_items", "deadline_s")
_QUEUES = ("max_queue_translate_tokens", "max_queue_generate_tokens", "max_wait_s")


def without_limits(settings: Settings, keeps_sizes: bool = False) -> Settings:
    """Lifts those that guard a server from its callers."""
    lifted: dict[str, Any] = dict.fromkeys(_QUEUES, 1 << 40) | dict.fromkeys(() if keeps_sizes else _SIZES, 1 << 30)
    return replace(settings, api_keys=(), owner_keys=(), rate_limit=0, **lifted)


@contextmanager
def loaded_runtime(settings: Settings, roles: tuple[str, ...], serves_others: bool = False) -> Iterator[Runtime]:
    """Raises a WordgateError unless each role's model loads."""
    if "generate" not in roles:
        settings = for_translating(settings)
    if "translate" not in roles:
        settings = replace(settings, translate_model="none")
    # A program that is killed, as a notebook's kernel is, says nothing of its own input.
    with closing(Runtime(settings, Host(gpu=generator_gpu(settings)), quarantines=serves_others)) as runtime:
        runtime.load()
        for role in roles:
            runtime.service(role)
        yield runtime


def answer_all(runtime: Runtime, bodies: Sequence[Any], defaults: dict[str, Any]) -> list[Any]:
    """As POST /translate answers each, or its WordgateError. They run as one batch."""

    def answer(body: Any) -> dict[str, Any] | WordgateError:
        try:
            asked = validate(TranslateRequest, defaults | fields_of_body(body), strict=False)
            return asked.describe(asked.translate(runtime, ""))
        except WordgateError as error:
            return error

    greenlets = [gevent.spawn(answer, body) for body in bodies]
    try:
        return [each.get() for each in greenlets]
    finally:
        gevent.killall(greenlets)
