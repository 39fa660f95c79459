"""What the generation service asks of an engine."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from wordgate.generation.request import Answer, Delta, Options, Prompt


class PreparedRequest(Protocol):
    """One checked request, which holds nothing until it is started."""

    @property
    def prompt_tokens(self) -> int: ...

    @property
    def max_new_tokens(self) -> int | None: ...

    def start(self, answer: Answer) -> AbstractContextManager[Iterator[Delta]]:
        """Gives the text in pieces, and fills in the answer's counts. Leaving the block drops the rest."""


class GenerationBackend(Protocol):
    """The model in this process, or another server."""

    @property
    def name(self) -> str: ...

    @property
    def about(self) -> dict[str, str | int]: ...

    @property
    def unavailable_reason(self) -> str | None:
        """Why it cannot serve just now."""

    def prepare(self, prompt: Prompt, options: Options, caller: str) -> PreparedRequest:
        """The options never have both a schema and tools that may be called."""
