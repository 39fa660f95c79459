"""Xcode's string catalogs. One file holds every language, so the target's is added to it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from wordgate.core.errors import BadInputError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Change, Document, File, Notice, splice
from wordgate.translation.formats.app_strings.apple_text import AppleText
from wordgate.translation.formats.app_strings.text_values import Entry, TextSource
from wordgate.translation.formats.app_strings.xml_source import naming
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.locations import short_key
from wordgate.translation.formats.plurals import CATEGORIES, PluralForm, forms_added, plural_forms
from wordgate.translation.formats.reader import TextReader

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]|[\w.+-]++')
_LAYOUT = re.compile(r'\s*+\{(\s*+)"(?:[^"\\]|\\.)*+"(\s*+:\s*+)')
_APPLE_NAMES = {"zh": "zh-Hans", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "no": "nb", "tl": "fil"}
_quoted = partial(json.dumps, ensure_ascii=False)
LANGUAGE_DEPTH = 4  # strings, the key, localizations, the language
MOST_DEPTH = 30
WIDEST_INDENT = 8

# A Document stands for a string that is being translated.
_Json = dict[str, "_Json"] | tuple["_Json", ...] | Document


def apple_language(tag: str) -> str:
    """As Xcode names a language, and its .lproj folder."""
    return _APPLE_NAMES.get(tag, tag)


def find_entries(source: TextSource) -> Iterator[Entry]:
    """Every member down to a string's languages, each after those inside it. The source is valid JSON."""
    around: list[tuple[tuple[str, ...] | None, int, int]] = [((), 0, 0)]
    path: tuple[str, ...] | None = ()  # of the value that comes next; None in a list, or further down
    start = 0
    for token in _TOKEN.finditer(source.text):
        pace()
        if token[2]:
            parent, start = around[-1][0], token.start()
            if parent is not None and len(parent) < LANGUAGE_DEPTH:
                path = (*parent, json.loads(token[1]))
            continue
        if token[0] in ("{", "["):
            around.append((path, start, token.start()))
            if len(around) > MOST_DEPTH:
                raise damaged("it is nested too deeply")
        else:
            value_start = token.start()
            if token[0] in ("}", "]"):
                path, start, value_start = around.pop()
            if path:
                yield Entry(path, start, token.end(), value_start, token.end())
        path = None


class XcstringsReader(TextReader):
    def parse(self, source: str) -> File:
        for _ in _TOKEN.finditer(source):
            self.budget.count("strings and brackets")
        try:
            root = json.loads(source, object_pairs_hook=_object, parse_int=_number, parse_float=_number)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise BadInputError(f"The file is not valid JSON: {reason}.", "bad_file") from None
        if not isinstance(root, dict) or "strings" not in root or not isinstance(root.get("sourceLanguage"), str):
            raise BadInputError("The file is not a string catalog: it lacks sourceLanguage or strings.", "bad_file")
        if (language := apple_language(self.language)) == root["sourceLanguage"]:
            raise BadInputError(f"{language} is the catalog's source language. Choose another target.")
        text = TextSource(source, self.budget)
        catalog = _Catalog(text, root, language)
        document = splice(source, catalog.changes())
        message = "Strings that are partly translated, or differ from their source though marked as new, are kept"
        warnings = catalog.warnings + naming("targets_kept", message, catalog.unfinished) + text.warnings
        return File(document, warnings=warnings, source_language=root["sourceLanguage"])


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    pace()
    if len(result := dict(members)) < len(members):
        raise damaged("an object has the same key twice, as after a bad merge")
    return result


def _number(digits: str) -> float:
    pace()
    return int(digits) if digits.isdigit() else float(digits)


def _members(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise damaged("a string catalog has an object where this has another value")
    return value


def _are_translated(value: object) -> Iterator[bool]:
    """For each text in a localization."""
    pace()
    if isinstance(value, dict) and "state" in value:
        yield value["state"] != "new" and (value["state"] == "translated" or value.get("value") != "")
    elif isinstance(value, dict):
        for each in value.values():
            yield from _are_translated(each)


def _texts(value: object) -> Iterator[str]:
    """Of a localization."""
    pace()
    for name, member in value.items() if isinstance(value, dict) else ():
        if name == "value" and isinstance(member, str):
            yield member
        elif name == "values" and isinstance(member, list):
            yield from (each for each in member if isinstance(each, str))
        else:
            yield from _texts(member)


class _Catalog:
    def __init__(self, source: TextSource, root: dict[str, Any], language: str) -> None:
        self._source, self._language = source, language
        self._strings, self._source_language = _members(root["strings"]), root["sourceLanguage"]
        layout = _LAYOUT.match(source.text)
        assert layout, "the root has a member"
        self._new_line = source.new_line if "\n" in layout[1] else ""
        self._indent, self._colon = layout[1].rpartition("\n")[2][:WIDEST_INDENT], layout[2][:WIDEST_INDENT]
        self._colon = self._colon if ":" in self._colon else " : "
        self._position = 0  # of the string that is being read
        self.warnings: list[Notice] = []
        self.unfinished: list[str] = []

    def changes(self) -> Iterator[Change]:
        inside: dict[tuple[str | int, ...], dict[str, Entry]] = defaultdict(dict)
        for entry in find_entries(self._source):
            if entry.path[0] == "strings" and len(entry.path) > 2:
                inside[entry.path[2:-1]][str(entry.path[-1])] = entry
            elif entry.path[0] == "strings" and len(entry.path) == 2:
                yield from self._string(entry, inside[()], inside["localizations",])
                inside.clear()

    def _string(self, entry: Entry, members: dict[str, Entry], languages: dict[str, Entry]) -> Iterator[Change]:
        key, self._position = str(entry.path[1]), entry.start
        string = _members(self._strings[key])
        if string.get("shouldTranslate") is False or string.get("extractionState") == "stale":
            return
        localizations, name = _members(string.get("localizations", {})), self._source.paired(key, entry.start)
        states = set(_are_translated(localizations.get(self._language)))
        if True in states:
            self.unfinished += [name] if False in states else []
            return
        original = localizations.get(self._source_language)
        # Xcode begins with copies of the source. Any other text is a person's, whatever its state.
        if states and not {"", key, *_texts(original)}.issuperset(_texts(localizations[self._language])):
            self.unfinished.append(name)
            return
        if not original and not key:
            return
        added = self._localized(original or {"stringUnit": {"value": key}}, short_key(name))
        if existing := languages.get(self._language):
            yield existing.value_start, existing.value_end, [*self._written(added, LANGUAGE_DEPTH)]
        elif "localizations" in members:
            yield self._inserting(members["localizations"], languages, self._language, added)
        else:
            yield self._inserting(entry, members, "localizations", {self._language: added})

    def _localized(self, value: object, key: str, form: PluralForm | None = None) -> _Json:
        """The target's counterpart of any part of the source's localization."""
        self._source.budget.count("strings and brackets")
        if not isinstance(value, dict):
            return [self._source.paired(_quoted(value), self._position)]
        result: dict[str, _Json] = {}
        for name, member in value.items():
            if name == "stringUnit":
                text = self._text(_members(member).get("value"), key, form)
                result[name] = {"state": ['"needs_review"'], "value": text}
            elif name == "stringSet":
                if not isinstance(phrases := _members(member).get("values"), list):
                    raise self._source.fault(self._position, "begins a string whose stringSet has no values")
                texts = tuple(self._text(each, short_key(f"{key}[{i}]"), None) for i, each in enumerate(phrases))
                result[name] = {"state": ['"needs_review"'], "values": texts}
            elif name == "variations":
                result[name] = {kind: self._cases(kind, each, key) for kind, each in _members(member).items()}
            elif name == "substitutions":
                result[name] = self._cases(name, member, key)
            else:
                result[name] = self._localized(member, key)
        return result

    def _cases(self, kind: str, value: object, key: str) -> _Json:
        cases: dict[str, tuple[object, PluralForm | None]] = {k: (each, None) for k, each in _members(value).items()}
        if kind == "plural" and (known := {each: cases[each][0] for each in CATEGORIES if each in cases}):
            texts = {k: str(_members(_members(each).get("stringUnit", {})).get("value")) for k, each in known.items()}
            forms = plural_forms(texts, self._language)
            cases = {"zero": cases["zero"]} if "zero" in cases else {}  # Apple uses it for 0 in any language
            for form in forms:
                like = next(each for each in (form.category, *reversed(texts)) if texts.get(each) == form.text)
                cases[form.category] = known[like], form
            if added := [form.category for form in forms if form.is_added]:
                general = self._source.paired([*texts.values()][-1], self._position)
                self.warnings.append(forms_added(added, general, self._source.locate(key, self._position)))
        return {
            name: self._localized(each, short_key(f"{key}[{self._source.paired(name, self._position)}]"), form)
            for name, (each, form) in cases.items()
        }

    def _text(self, value: object, key: str, form: PluralForm | None) -> Document:
        if not isinstance(value, str):
            raise self._source.fault(self._position, "begins a string whose value is not text")
        text = AppleText(self._source, value := self._source.paired(value, self._position))
        location = self._source.locate(key, self._position)
        return self._source.translated(text.value, partial(_write, text), _quoted(value), location, form)

    def _inserting(self, parent: Entry, members: dict[str, Entry], name: str, value: _Json) -> Change:
        """Xcode keeps keys sorted."""
        depth = len(parent.path) + 1
        if not members:
            return parent.value_start, parent.value_end, [*self._written({name: value}, depth - 1)]
        member, gap = [_quoted(name) + self._colon, *self._written(value, depth)], "," + self._line(depth)
        if later := next((entry for each, entry in members.items() if each > name), None):
            return later.start, later.start, [*member, gap]
        end = [*members.values()][-1].end
        return end, end, [gap, *member]

    def _written(self, value: _Json, depth: int) -> Document:
        if isinstance(value, list):
            return value
        if isinstance(value, dict):
            names = {name: self._source.paired(_quoted(name), self._position) for name in sorted(value)}
            brackets, items = "{}", [(quoted + self._colon, value[name]) for name, quoted in names.items()]
        else:
            brackets, items = "[]", [("", each) for each in value]
        parts: Document = [brackets[0]]
        for index, (label, item) in enumerate(items):
            pace()
            parts += ["," * bool(index) + self._line(depth + 1) + label, *self._written(item, depth + 1)]
        return [*parts, self._line(depth) + brackets[1]]

    def _line(self, depth: int) -> str:
        return self._new_line and self._new_line + self._indent * depth


def _write(text: AppleText, translation: str) -> str:
    return _quoted(text.plain(translation))
