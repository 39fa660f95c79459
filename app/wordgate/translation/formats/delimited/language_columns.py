"""In a table with a column for each language, only one is the source. The others are people's translations."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from wordgate.core.pacing import pace
from wordgate.translation.formats.columns import LONGEST_HEADING, Row
from wordgate.translation.languages.language_codes import NAMES, find

_TAG = r"(?P<code>[a-z]{2})(?:[-_](?:[a-z]{2}|han[st]|latn|cyrl|419))?"
_NAME = "|".join(name.lower() for name in NAMES.values())
_HEADINGS = [
    re.compile(rf"(?P<stem>.*?)(?<![a-z])(?:simplified |traditional )?(?P<code>{_NAME})(?: ?[(\[].*)?"),
    re.compile(rf"(?P<stem>.*?)(?<![a-z]){_TAG}[)\]]?"),
]
# After another word, as in `Reply to` and `Part no`, these are no languages.
_WORDS = frozenset("am as be he id is my no or so".split())
_ORIGINAL = re.compile(r"(?:source|original|default)(?:[ _](?:text|string|content))?|msgid")
_TRANSLATED = re.compile(r"(?:target|translated)(?:[ _](?:text|string|content))?|translation|msgstr")
_SAME_VARIETY = {
    **dict.fromkeys(["hant", "traditional", "hk"], "tw"),
    **dict.fromkeys(["hans", "simplified", "cn"], ""),
    **{"brazil": "br", "portugal": "pt", "uk": "gb"},
}


class _Heading(NamedTuple):
    stem: str  # what a group's headings share, as in title_en and title_de
    code: str
    variety: str  # as `br` in pt-BR
    may_be_word: bool


class LanguageColumns:
    """Unless `source` is one of a group's languages, the group's first is the original."""

    def __init__(self, headings: Row, source: str | None, target: str) -> None:
        self._names = {column: headings[column][:LONGEST_HEADING].strip().lower() for column in sorted(headings)}
        self._source, self._target = find(source) if source else None, find(target)
        region = target.lower().partition("-")[2]
        self._variety = _SAME_VARIETY.get(region, region)
        self._groups: dict[str, dict[int, _Heading]] = defaultdict(dict)
        for column, name in self._names.items():
            pace()
            if heading := _parse(name):
                self._groups[heading.stem][column] = heading

    def targets_of(self, columns: Collection[int]) -> dict[int, int]:
        """From those of `columns` that are originals to the target's columns beside them."""
        named = {self._names.get(column, ""): column for column in sorted(columns, reverse=True)}
        original = next((column for name, column in named.items() if _ORIGINAL.fullmatch(name)), None)
        pairs = {}
        for stem, group in self._groups.items():
            pace()
            # In `id,en`, the first is not Indonesian.
            first = min((column for column in group if column in columns), default=0)
            if not (
                target := self._target_in({k: each for k, each in group.items() if k > first or not each.may_be_word})
            ):
                continue
            others = [column for column in group if column in columns and column != target]
            asked = [column for column in others if group[column].code == self._source]
            beside = named.get(stem) if stem else original
            source = next(filter(None, [*asked, beside, *others]), None)
            if source and (source < target or not group[target].may_be_word):
                pairs[source] = target
        translated = next((column for column, name in self._names.items() if _TRANSLATED.fullmatch(name)), None)
        if original and translated:
            pairs.setdefault(original, translated)
        return pairs

    def headed_by_language(self) -> set[int]:
        """And by nothing else."""
        return {column for column, heading in self._groups.get("", {}).items() if not heading.may_be_word}

    def lone_target(self) -> int | None:
        """As in `key,text,de`, where no heading says which language the original is in."""
        group = self._groups.get("", {})
        target = self._target_in(group)
        return target if target and not group[target].may_be_word else None

    def translations_among(self, columns: Collection[int]) -> set[int]:
        """Of columns that hold prose."""
        names, left = {column: self._names.get(column, "") for column in columns}, set[int]()
        present, has_original = set(names.values()), any(map(_ORIGINAL.fullmatch, names.values()))
        for stem, group in self._groups.items():
            pace()
            languages = {column: heading.code for column, heading in group.items() if column in names}
            others = [column for column, code in languages.items() if code != self._target]
            is_beside_original = stem in present if stem else has_original
            first = [] if is_beside_original else others[:1]
            left |= languages.keys() - ([column for column in others if languages[column] == self._source][:1] or first)
        if has_original:
            left |= {column for column, name in names.items() if _TRANSLATED.fullmatch(name)}
        return left if len(left) < len(names) else left - {min(names, default=0)}

    def _target_in(self, group: dict[int, _Heading]) -> int | None:
        """`de` and `de-DE` serve each other, but pt-BR is not pt-PT, and traditional Chinese is not simplified."""
        varieties = {each.variety: column for column, each in reversed(group.items()) if each.code == self._target}
        if self._variety in varieties or self._target == "zh":
            return varieties.get(self._variety)
        return varieties.get("") if self._variety else min(varieties.values(), default=None)


def _parse(heading: str) -> _Heading | None:
    for pattern in _HEADINGS:
        if found := pattern.fullmatch(heading):
            stem, spelt = found["stem"].strip(" _-.:/(["), found["code"]
            is_known = len(spelt) > 2 or spelt in NAMES or spelt == "nb"
            if is_known and not (found["stem"][-1:] == " " and spelt in _WORDS):
                code = find(spelt) or spelt
                words = re.findall(r"[a-z\d]+", heading[found.end("stem") :].replace(spelt, "", 1))
                if spelt != code and words[:1] == [code]:  # as in `German (de)`
                    del words[0]
                variety = _SAME_VARIETY.get(words[0], words[0]) if words else ""
                return _Heading(stem, code, variety, spelt in _WORDS and not words)
    return None
