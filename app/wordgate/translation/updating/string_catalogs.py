"""Update one language of an Xcode string catalog, which is its own output."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

from wordgate.translation.formats.app_strings.text_values import TextSource
from wordgate.translation.formats.app_strings.xcstrings import apple_language, find_entries
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.locations import Lines
from wordgate.translation.languages.language_codes import tag_of
from wordgate.translation.updating.digests import digest
from wordgate.translation.updating.merging import (
    CHANGED,
    NO_LIMIT,
    Excerpt,
    Merged,
    Merger,
    Remark,
    Translate,
    as_typed,
)
from wordgate.translation.updating.state import Record


class StringCatalogs(Merger):
    """Its reader fills in what is missing, so a translation whose source has changed is emptied first."""

    def record(self, translation: str) -> list[Record]:
        return list(self._records(translation).values())

    def adopt(self, output: str, translate: Translate) -> Merged:
        return self.merge(output, [], translate)

    def merge(self, output: str, records: list[Record], translate: Translate) -> Merged:
        known, before = {record.place: record for record in records}, self._records(output)
        changed = {key for key, now in before.items() if known.get(now.place, now).source != now.source}
        parts, position, lines, remarks = [], 0, Lines(output), []
        pairs, lost_lines = [], 0
        for entry in find_entries(TextSource(output, Budget(NO_LIMIT))) if changed else ():
            if entry.path[::2] == ("strings", "localizations") and entry.path[3:] == (self._name,):
                if (key := str(entry.path[1])) not in changed or _is_left(self._strings[key]):
                    continue
                parts += [output[position : entry.value_start], "{}"]
                position, typed = entry.value_end, output[entry.value_start : entry.value_end]
                lost_lines, line = lost_lines + typed.count("\n"), lines.number_at(position)
                pairs.append((line - lost_lines, line))
                record = known[before[key].place]
                if record.is_adopted or record.output != before[key].output:
                    remarks.append(
                        Remark(lines.number_at(entry.start), CHANGED, f"{json.dumps(key, ensure_ascii=False)}: {typed}")
                    )
        excerpt = "".join(parts) + output[position:]
        if (text := translate(Excerpt(excerpt, pairs))) == excerpt:  # what has no words is still copied
            text = "".join(typed for typed, _ in as_typed(self.parse(excerpt).document))
        new_records = []
        for key, record in self._records(text).items():
            is_kept = (
                key in before
                and before[key].output == record.output
                and (key not in changed or _is_left(self._strings[key]))
            )
            new_records.append(known.get(record.place, replace(record, is_adopted=True)) if is_kept else record)
        return Merged(text, new_records, remarks)

    @cached_property
    def _name(self) -> str:
        return apple_language(tag_of(self._language))

    @cached_property
    def _strings(self) -> dict[str, Any]:
        strings: dict[str, Any] = json.loads(self._source)["strings"]
        return strings

    def _records(self, text: str) -> dict[str, Record]:
        """By key, for the strings that have the language."""
        root, records = json.loads(text), {}
        for key, string in root["strings"].items():
            localizations = string.get("localizations")
            if isinstance(localizations, dict) and self._name in localizations:
                source = localizations.get(root["sourceLanguage"]) or {"stringUnit": {"value": key}}
                records[key] = Record(digest(key, 10), 0, _digest(source), output=_digest(localizations[self._name]))
        return records


def _is_left(string: dict[str, Any]) -> bool:
    return string.get("shouldTranslate") is False or string.get("extractionState") == "stale"


def _digest(localization: object) -> str:
    """Without its states, which Xcode changes by itself."""
    stateless = json.loads(json.dumps(localization), object_hook=lambda members: members | {"state": None})
    return digest(json.dumps(stateless, sort_keys=True))
