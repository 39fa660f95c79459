"""Turn an ICU message into whole sentences to translate, one for each branch that the target language needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import regex

from wordgate.core.pacing import pace
from wordgate.translation.choice_forms import ChoiceForms
from wordgate.translation.documents import Count, Location, Notice, Passage, SentenceNotice
from wordgate.translation.formats.plurals import (
    CATEGORIES,
    forms_added,
)
from wordgate.translation.text.icu import MOST_LEVELS, Argument, Choice, Message, Nodes, UnreadableError
from wordgate.translation.text.icu_sentences import as_chosen, general_text, joined, size_of, split_sentences
from wordgate.translation.text.placeholders import ANY, TAG, WORD, partner
from wordgate.translation.text.protected_spans import has_choices
from wordgate.translation.text.showing import as_read

IN_PARTS = "A sentence could not be made whole in each of its ICU branches, so it was translated in parts."
# For one sentence: three plurals into Russian have 84 branches. A long `select` may have more.
MOST_BRANCHES = 100
MOST_GROWTH = 50

_BRACES = regex.compile(r"[$%#]?\{|\}")
_OLDER_CHOICE = regex.compile(
    r"\{\s*+\w++\s*+,\s*+choice\s*+,[^{}\p{L}]{0,200}+(?:\{[^{}]{0,80}+\}[^{}\p{L}]{0,200}+){0,9}+\p{L}"
)
_UNDECODED = regex.compile(r"<|&#?\w++;")

Examples = Mapping[Argument, Sequence[float]]


@dataclass(frozen=True, slots=True)
class Branch:
    passage: Passage  # which is rendered as ICU has it
    counts: Sequence[Count]


@dataclass(frozen=True)
class Expansion:
    parts: list[str | Branch]
    is_reshaped: bool  # the target's categories are not the source's
    warnings: list[Notice]

    @property
    def characters(self) -> int:
        return sum(len(part.passage.text) for part in self.parts if isinstance(part, Branch))


def expand_choices(passage: Passage, language: str, most_parts: int) -> Expansion | None:
    """None if it has no choices, or ICU would refuse it, or its branches would be too many."""
    if not has_choices(text := _with_braces_shown(passage)) or _hides_markup(passage):
        return None
    try:
        return _Expander(Message(text), passage, language).expand(most_parts)
    except (UnreadableError, _CannotExpandError):
        return None


def has_any_choices(passage: Passage) -> bool:
    """Java's older `choice` among them, unless a reader has hidden it to translate it."""
    return has_choices(_with_braces_shown(passage)) or (
        "{" in passage.text and bool(_OLDER_CHOICE.search(passage.text))
    )


def _with_braces_shown(passage: Passage) -> str:
    """Its text. Some readers, such as HTML's, hide whatever is in braces."""
    braces = _hidden_braces(passage)
    return WORD.sub(lambda found: braces.get(found[0], found[0]), passage.text) if braces else passage.text


def _hidden_braces(passage: Passage) -> dict[str, str]:
    braces = {}
    for found in WORD.finditer(passage.text) if passage.originals else ():
        pace()
        original = (passage.originals or {}).get(found[0])
        if isinstance(original, str) and _BRACES.match(original):
            braces[found[0]] = original
    return braces


def _hides_markup(passage: Passage) -> bool:
    """Its reader would take that for text, and escape it."""
    return any(map(_UNDECODED.search, _hidden_braces(passage).values()))


class _CannotExpandError(Exception):
    """In the way that is being tried."""


class _Expander:
    def __init__(self, message: Message, passage: Passage, language: str) -> None:
        self._message, self._location = message, passage.location
        self._markup = passage.originals or {}
        self._hidden = {each: str(original) for each, original in message.hidden.originals.items()}
        self._forms = ChoiceForms(message, self._markup, language)
        self._branches_left = self._characters_left = 0

    def expand(self, most_parts: int) -> Expansion:
        parts: list[str | Branch] = []
        warnings: list[Notice] = []
        prose: list[str] = []  # since the last sentence with a choice
        for sentence in split_sentences(self._message.nodes):
            if all(isinstance(node, str) for node in sentence):
                prose += map(str, sentence)
                continue
            parts += self._prose("".join(prose), is_followed=True)
            prose, self._forms.added = [], set()
            source = as_read(self._message.hidden.reveal(general_text(sentence)), self._markup)
            try:
                parts += self._sentence(sentence, moves_text=True)
            except _CannotExpandError:
                parts += self._sentence(sentence, moves_text=False)
                warnings.append(SentenceNotice("translated_in_parts", IN_PARTS, source, "", self._location))
            if len(parts) > most_parts:
                raise _CannotExpandError
            if added := [category for category in CATEGORIES if category in self._forms.added]:
                warnings.append(forms_added(added, source, self._location))
            self._pass_lines(sum(n.count("\n") if isinstance(n, str) else n.line_breaks for n in sentence))
        return Expansion([*parts, *self._prose("".join(prose), is_followed=False)], self._forms.is_reshaped, warnings)

    def _prose(self, text: str, is_followed: bool) -> list[Branch]:
        branches = [self._branch(text, None, {}, is_followed)] if text else []
        self._pass_lines(text.count("\n"))
        return branches

    def _pass_lines(self, count: int) -> None:
        location: Location = self._location or {}
        if "key" not in location and isinstance(line := location.get("line"), int):
            self._location = {**location, "line": line + count}

    def _sentence(self, nodes: Nodes, moves_text: bool) -> list[str | Branch]:
        branches, characters = size_of(nodes)
        self._branches_left = max(MOST_BRANCHES, len(CATEGORIES) * branches)
        self._characters_left = MOST_GROWTH * characters
        return list(self._parts(nodes, None, {}, moves_text, 0))

    def _parts(
        self, nodes: Nodes, within: Argument | None, examples: Examples, moves_text: bool, level: int
    ) -> Iterator[str | Branch]:
        if level > MOST_LEVELS:
            raise _CannotExpandError
        prose: list[str] = []
        for unit in split_sentences(nodes) if moves_text and len(nodes) > 1 else ([node] for node in nodes):
            choice = next((node for node in unit if isinstance(node, Choice)), None)
            if not choice:
                prose += map(str, unit)
                continue
            if any(prose):
                yield self._branch("".join(prose), within, examples)
            prose, (first_gap, gap, inner_gap) = [], choice.gaps
            yield choice.head
            forms = list(self._forms.for_target(self._whole(unit, choice)))
            self._spend(max(len(forms), len(choice.branches)), 0)
            for number, (selector, branch, numbers) in enumerate(forms):
                yield f"{gap if number else first_gap}{selector}{inner_gap}{{"
                inner = {**examples, choice.argument: numbers} if numbers else examples
                yield from self._parts(branch, choice.argument, inner, moves_text, level + 1)
                yield "}"
            yield choice.tail
        if any(prose):
            yield self._branch("".join(prose), within, examples)

    def _whole(self, sentence: Nodes, choice: Choice) -> Choice:
        """With the rest of the sentence in each branch."""
        tags = {tag for node in sentence if isinstance(node, str) for tag in TAG.findall(node)}
        if any(partner(tag) not in tags for tag in tags):
            raise _CannotExpandError
        branches = {}
        for selector in choice.branches:
            branches[selector] = joined(*(as_chosen(node, choice, selector) for node in sentence))
            self._spend(0, size_of(branches[selector])[1] // len(CATEGORIES))
        return replace(choice, branches=branches)

    def _branch(self, text: str, within: Argument | None, examples: Examples, is_followed: bool = True) -> Branch:
        if within:
            self._spend(0, len(text))
        for each in WORD.findall(text):
            sign = self._message.hidden.originals.get(each)
            if isinstance(sign, Argument) and sign.offset and sign != within:  # it has no other spelling
                raise _CannotExpandError
        counts = [
            Count(found, numbers) for each, numbers in examples.items() if (found := self._forms.count_in(text, each))
        ]
        if within and within in examples and not counts and (found := self._forms.interpolated_count(text, within)):
            counts = [Count(found, examples[within])]
        render = partial(self._message.escape, within=within, is_followed=is_followed)
        used = (each for each in ANY.findall(text) if each in self._hidden or each in self._markup)
        originals = {each: self._hidden.get(each) or self._markup[each] for each in used}
        return Branch(Passage(text, render, originals, self._location), counts)

    def _spend(self, branches: int, characters: int) -> None:
        pace()
        self._branches_left -= branches
        self._characters_left -= characters
        if self._branches_left < 0 or self._characters_left < 0:
            raise _CannotExpandError
