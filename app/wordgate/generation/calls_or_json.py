"""An answer that may call tools, and must otherwise fit a schema.

A model is not shown the schema, so when it is done with its tools it begins prose. A grammar of calls or JSON would
make it take the likelier of those, which is one more call, every time. So it is first asked with no schema.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from wordgate.generation.backend import GenerationBackend, PreparedRequest
from wordgate.generation.request import Answer, CallStart, Delta, Options, Prompt

# Some models say what they are about to call.
MAX_PREAMBLE_CHARACTERS = 200


def prepare_request(model: GenerationBackend, prompt: Prompt, options: Options, caller: str) -> PreparedRequest:
    if options.json_schema is None or not options.tools or options.tools.choice == "none":
        return model.prepare(prompt, options, caller)
    calling = model.prepare(prompt, replace(options, json_schema=None), caller)
    if options.tools.choice == "required":
        return calling
    return _CallsOrJson(calling, model.prepare(prompt, replace(options, tools=None), caller))


@dataclass(frozen=True)
class _CallsOrJson:
    calling: PreparedRequest
    answering: PreparedRequest

    @property
    def prompt_tokens(self) -> int:
        return self.calling.prompt_tokens

    @property
    def max_new_tokens(self) -> int | None:
        return self.calling.max_new_tokens

    @contextmanager
    def start(self, answer: Answer) -> Iterator[Iterator[Delta]]:
        earlier_warnings = len(answer.warnings)

        def read(deltas: Iterator[Delta]) -> Generator[Delta, None, None]:
            if (yield from _only_calls(deltas, answer)):
                return
            attempt.close()
            del answer.warnings[earlier_warnings:]
            with self.answering.start(answer) as json_deltas:
                yield from json_deltas

        with ExitStack() as attempt, closing(read(attempt.enter_context(self.calling.start(answer)))) as deltas:
            yield deltas


def _only_calls(deltas: Iterator[Delta], answer: Answer) -> Generator[Delta, None, bool]:
    """Returns whether they are the answer, and yields nothing if not. Text is left out, since it is not the JSON."""
    held: list[Delta] = []
    characters = 0
    for delta in deltas:
        if isinstance(delta, CallStart):
            yield from (*held, delta)
            yield from (each for each in deltas if not isinstance(each, str))
            return True
        if not isinstance(delta, str):
            held.append(delta)
        elif (characters := characters + len(delta)) > MAX_PREAMBLE_CHARACTERS:
            return False
    if characters or answer.finish_reason != "length":
        return False
    yield from held  # the limit came before it had decided
    return True
