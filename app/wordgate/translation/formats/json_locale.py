"""JSON locale files. String values are translated; keys, numbers, order and layout stay. Plurals may gain keys."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from wordgate.core.errors import BadInputError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Change, File, Location, Notice, Passage, splice, unless_unchanged
from wordgate.translation.formats.app_strings.code_values import is_code
from wordgate.translation.formats.app_strings.xml_source import naming_code
from wordgate.translation.formats.i18next import OLDER, Value, forms_for, key_of, member_around, order_of, split_key
from wordgate.translation.formats.locations import Lines, short_key
from wordgate.translation.formats.plurals import PluralForm, counted, forms_added
from wordgate.translation.formats.reader import TextReader
from wordgate.translation.text.protected_spans import has_choices
from wordgate.translation.text.segmenting import has_letters

# A string that never ends matches too, or each quote escaped in it would begin another search to the end.
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]')
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Between the forms of a plural in vue-i18n. A literal one is typed {'|'}.
_BAR = re.compile(r" ?\|(?!') ?")
_BAR_COUNT = re.compile(r"(?<!\{)\{(?:n|count)\}")
_quoted = partial(json.dumps, ensure_ascii=False)


class JsonReader(TextReader):
    def parse(self, source: str) -> File:
        older_keys = []
        for token in _TOKEN.finditer(source):
            self.budget.count("strings and brackets")
            if token[2] and token[1].endswith(f'{OLDER}"'):
                older_keys.append(token[1])
        try:
            json.loads(source, parse_int=_pass_over, parse_float=_pass_over, object_pairs_hook=_pass_over)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise BadInputError(f"The file is not valid JSON: {reason}.", "bad_file") from None
        warnings: list[Notice] = []
        changes = sorted(self._changes(source, set(map(json.loads, older_keys)), warnings), key=_start)
        return File(splice(source, changes), warnings=warnings)

    def _changes(self, source: str, older: set[str], warnings: list[Notice]) -> Iterator[Change]:
        levels, lines, key, position = [_Level("", False)], Lines(source), "", 0
        code_keys = []
        for token in _TOKEN.finditer(source):
            pace()
            level = levels[-1]
            if level.index is not None:  # numbers and nulls are no tokens, but they are items
                level.index += source.count(",", position, token.start())
            position = token.end()
            if token[0] in ("[", "{"):
                levels.append(_Level(level.value_path, level.is_metadata, 0 if token[0] == "[" else None))
            elif token[0] in ("]", "}"):
                for stem, values in (levels.pop().plurals or {}).items():
                    yield from self._plural(source, stem, values, warnings)
            elif token[2]:
                key = token[1]
                level.note_key(json.loads(key), token.start(), older)
                level.is_metadata = levels[-2].is_metadata or token[1].startswith(('"@', '"$schema"'))
            elif key == '"@@locale"':
                yield *token.span(1), [json.dumps(self.locale)]
            elif not level.is_metadata:
                line = lines.number_at(token.start())
                if _SURROGATE.search(text := json.loads(token[1])):
                    raise BadInputError(f"The string at line {line} holds half of a surrogate pair.", "bad_file")
                if not level.plural_key and has_letters(text) and is_code(text, level.value_path):
                    code_keys.append(level.value_path or ".")
                elif level.plural_key or has_letters(text):
                    location: Location = {"key": level.value_path or ".", "line": line}
                    if not level.holds_back(value := Value(text, level.key_start, *token.span(1), location)):
                        yield value.start, value.end, [self._string(text, token[1], location)]
        warnings += naming_code(code_keys)

    def _plural(
        self, source: str, stem: str, values: dict[str, Value | None], warnings: list[Notice]
    ) -> Iterator[Change]:
        """Keys that the target has no use for stay, as does `_zero`, which i18next uses in any language."""
        strings = {category: value for category, value in values.items() if value}
        forms = {form.category: form for form in forms_for(stem, strings, self.language)}
        added, order = [], order_of(stem)
        for place, category in enumerate(order):
            value, form = strings.get(category), forms.get(category)
            if value:
                text = form.text if form and form.text and value.text else value.text
                spelt = source[value.start : value.end] if text == value.text else _quoted(text)
                yield value.start, value.end, [self._string(text, spelt, value.location, form)]
            elif form and category not in values:
                following = next(strings[each] for each in order[place:] if each in strings)
                before, after = member_around(source, following, key_of(stem, category))
                general = strings["other"].location
                location = {**general, "key": key_of(str(general["key"]).removesuffix("other"), category)}
                string = self._string(form.text, _quoted(form.text), location, form)
                yield following.key_start, following.key_start, [before, string, after]
                added += [f"_{category}" if category.isdigit() else category] if isinstance(string, Passage) else []
        if added:
            warnings.append(forms_added(added, strings["other"].text, strings["other"].location))

    def _string(self, text: str, typed: str, location: Location, form: PluralForm | None = None) -> str | Passage:
        if not has_letters(text):
            return typed
        if "|" in text and "\n" not in text and _BAR_COUNT.search(text) and not has_choices(text):
            return self.budget.add(unless_unchanged(_BAR.sub("\n", text), typed, _quoted_with_bars, location=location))
        passage = unless_unchanged(text, typed, _quoted, location=location)
        return self.budget.add(counted(passage, form) if form else passage)


def _quoted_with_bars(forms: str) -> str:
    """Each form was given a line, so that the model would see it by itself."""
    return _quoted(forms.replace("\n", " | "))


def _start(change: Change) -> int:
    pace()
    return change[0]


def _pass_over(_: object) -> None:
    """The text is parsed only to check it."""
    pace()


@dataclass(slots=True)
class _Level:
    """An open object or list, and where in it the reading is."""

    path: str
    is_metadata: bool  # the current key or one above it is such as ARB's "@title"
    index: int | None = None  # in a list
    key: str = ""
    key_start: int = 0
    plural_key: tuple[str, str] | None = None  # the current key's stem and category, if it may be a plural's
    plurals: dict[str, dict[str, Value | None]] | None = None  # by stem and category; None for what is no string

    @property
    def value_path(self) -> str:
        if self.index is not None:
            return short_key(f"{self.path}[{self.index}]")
        return short_key(f"{self.path}.{self.key}" if self.path else self.key)

    def note_key(self, name: str, start: int, older: set[str]) -> None:
        self.key, self.key_start = _SURROGATE.sub("\ufffd", short_key(name)), start
        self.plural_key = split_key(name, older)
        if self.plural_key:
            stem, category = self.plural_key
            self.plurals = self.plurals or {}
            self.plurals.setdefault(stem, {}).setdefault(category, None)

    def holds_back(self, value: Value) -> bool:
        """A form of a plural waits for the others, unless its key is a repeat."""
        if not self.plural_key or not self.plurals:
            return False
        stem, category = self.plural_key
        self.plurals[stem][category] = self.plurals[stem][category] or value
        return self.plurals[stem][category] is value
