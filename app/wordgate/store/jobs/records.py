"""A job and its parts. Their JSON is a stored format: a field may be added, with a default, but not renamed."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

from wordgate.core.pacing import pace
from wordgate.translation.documents import FileOptions
from wordgate.translation.drafts import Draft
from wordgate.translation.glossary.dictionaries import Dictionaries
from wordgate.translation.memory.entries import Corrections, Match, Memory
from wordgate.translation.reporting import Outcome
from wordgate.translation.request import Options

if TYPE_CHECKING:
    from sqlalchemy import Row

State = Literal["queued", "running", "done", "failed"]
PartKind = Literal["source", "order", "result", "warnings", "segments"]
_STORED_OPTIONS = (
    *("source", "target", "num_beams", "glossary", "join_lines", "keep", "model"),
    *("formality", "insists_on_formality", "context", "details", "back_translate", "mark"),
)


@dataclass(frozen=True)
class About:
    filename: str
    tgt_lang: str
    memory: str | None = None
    # Once it has been done.
    src_lang: str = ""
    model: str = ""
    characters: int = 0
    result_filename: str = ""
    content_type: str = ""
    # If it has failed.
    error: str | None = None
    code: str | None = None

    def dump(self) -> str:
        return _dump(asdict(self))


@dataclass(frozen=True)
class Job:
    id: str
    owner: str
    secret: str  # for a protocol whose clients expect a second token, or download without a key
    state: State
    progress: float
    created_s: float
    expires_s: float | None
    about: About

    @classmethod
    def of(cls, row: "Row[Any]") -> Self:
        about = About(**json.loads(row.about))
        return cls(row.id, row.owner, row.secret, row.state, row.progress, row.created_s, row.expires_s, about)


@dataclass(frozen=True)
class Order:
    """What was asked. A glossary is copied, so that all of a job's sentences have the same terms."""

    options: dict[str, Any]
    encoding: str | None = None
    corrections: dict[str, str] = field(default_factory=dict)
    glossary_name: str | None = None
    dictionaries: list[tuple[str, str, dict[str, str]]] = field(default_factory=list)

    @classmethod
    def of(cls, options: Options, encoding: str | None) -> Self:
        stored = options.dictionaries
        # Only if set, so that an older server on the same store can still run every other job.
        file = {"file": asdict(options.file)} if options.file != FileOptions() else {}
        return cls(
            {name: getattr(options, name) for name in _STORED_OPTIONS} | file,
            encoding,
            next((each.targets for each in options.memories if isinstance(each, Corrections)), {}),
            stored.name if stored else None,
            [(*pair, dict(terms)) for pair, terms in stored.by_pair.items()] if stored else [],
        )

    @classmethod
    def load(cls, content: bytes) -> Self:
        return cls(**json.loads(content))

    def dump(self) -> bytes:
        return _dump(vars(self)).encode()

    def as_options(self, memory: Memory | None) -> Options:
        by_pair = {(source, target): terms for source, target, terms in self.dictionaries}
        # A job's segments are there to be corrected, and take the form for that from having corrections.
        is_corrected = self.corrections or self.options["details"]
        memories: list[Memory] = [Corrections(self.corrections.items())] if is_corrected else []
        fields = dict(self.options)
        fields["file"] = FileOptions(**fields.get("file", {}))
        return Options(
            **fields,
            memories=[*memories, memory] if memory else memories,
            dictionaries=Dictionaries(self.glossary_name, by_pair) if self.glossary_name else None,
        )


def dump_outcome(outcome: Outcome) -> str:
    return _dump(asdict(outcome))


def load_outcome(text: str) -> Outcome:
    fields = json.loads(text)
    return Outcome(Draft(**fields["draft"]), fields["back_translation"], [Match(**each) for each in fields["matches"]])


def dump_list(items: Iterable[object]) -> bytes:
    """An item at a time, since a book's would hold up the event loop."""
    dumped = []
    for item in items:
        pace()
        dumped.append(_dump(item).encode())
    return b"[" + b",".join(dumped) + b"]"


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
