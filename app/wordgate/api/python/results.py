"""What the Python API returns, made from the routes' JSON. A field that a newer server adds is passed over."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from wordgate.api.python.disk import Saver

Location = Mapping[str, int | str]


@dataclass(frozen=True)
class Notice:
    """A warning. One about a single sentence has that sentence, and in a file its place."""

    code: str
    message: str
    serious: bool = False  # whether the meaning may be wrong
    source: str | None = None
    translated: str | None = None
    location: Location | None = field(default=None, hash=False)
    back_translation: str | None = None


@dataclass(frozen=True)
class Match:
    """An entry of a memory that is like a sentence."""

    source: str
    target: str
    score: float


@dataclass(frozen=True)
class Segment:
    source: str
    translated: str
    location: Location | None = field(hash=False)
    confidence: float | None  # from 0 to 1; None where a model gives none
    origin: str  # the models that wrote it, or "memory"
    warnings: tuple[Notice, ...]
    tagged: Mapping[str, str] | None = field(default=None, hash=False)
    matches: tuple[Match, ...] = ()


@dataclass(frozen=True)
class Translation:
    text: str
    src_lang: str
    model: str
    warnings: tuple[Notice, ...] = ()
    segments: tuple[Segment, ...] = ()  # with `details`
    is_skipped: bool = False  # with `skip_failed`; its text is empty, and its warning says why

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class TranslatedFile:
    content: bytes = field(repr=False)
    filename: str
    content_type: str
    src_lang: str
    model: str
    warnings: tuple[Notice, ...] = ()
    segments: tuple[Segment, ...] = ()  # with `details`
    path: Path | None = None  # where `output` had it saved
    _saver: Saver = field(default=Saver(), repr=False, compare=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """As `output` does: whole or not at all, and never over the input. Returns where it is."""
        return self._saver.save(path, self.filename, self.content)


@dataclass(frozen=True)
class Detection:
    language: str
    confidence: float  # from 0 to 1


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    targets: tuple[str, ...]


def translations_in(answer: Mapping[str, Any]) -> list[Translation]:
    texts, sources = answer["translated"], answer["src_lang"]
    if isinstance(texts, str):
        texts, sources = [texts], [sources]
    warnings: list[list[Notice]] = [[] for _ in texts]
    segments: list[list[Segment]] = [[] for _ in texts]
    for row in answer["warnings"]:
        warnings[row["index"]].append(_notice(row))
    for row in answer.get("segments", ()):
        segments[row["index"]].append(_segment(row))
    return [
        Translation(text or "", source, answer["model"], tuple(notices), tuple(parts), is_skipped=text is None)
        for text, source, notices, parts in zip(texts, sources, warnings, segments, strict=True)
    ]


def file_in(answer: Mapping[str, Any], content: bytes, saver: Saver) -> TranslatedFile:
    return TranslatedFile(
        content,
        answer["filename"],
        answer["content_type"],
        answer.get("src_lang", ""),
        answer.get("model", ""),  # a job leaves out what is empty
        tuple(map(_notice, answer["warnings"])),
        tuple(map(_segment, answer.get("segments", ()))),
        _saver=saver,
    )


def detection_in(rows: list[Any]) -> Detection:
    (found,) = rows
    return Detection(found["language"], round(found["confidence"] / 100, 3))


def languages_in(rows: list[Any]) -> list[Language]:
    return [Language(row["code"], row["name"], tuple(row["targets"])) for row in rows]


def _notice(row: Mapping[str, Any]) -> Notice:
    return Notice(**_known(Notice, row))


def _segment(row: Mapping[str, Any]) -> Segment:
    matches = tuple(Match(**_known(Match, each)) for each in row.get("matches", ()))
    return replace(Segment(**_known(Segment, row)), warnings=tuple(map(_notice, row["warnings"])), matches=matches)


def _known(kind: type[Notice | Match | Segment], row: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: row[each.name] for each in fields(kind) if each.name in row}
