"""YAML locale files, as Rails, Symfony and Hugo have them. Only the values that are text are written anew."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from operator import itemgetter

from babel import Locale, UnknownLocaleError, localedata
from yaml import ScalarNode
from yaml.resolver import Resolver

from wordgate.core.errors import BadInputError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Change, Document, File, Notice, splice
from wordgate.translation.formats.app_strings.text_values import TextSource, key_of, paced_sub, revealed
from wordgate.translation.formats.app_strings.xml_source import naming
from wordgate.translation.formats.app_strings.xml_values import Value
from wordgate.translation.formats.app_strings.yaml_nodes import Node, find_entries
from wordgate.translation.formats.app_strings.yaml_scalars import block_scalar, flow_scalar
from wordgate.translation.formats.plurals import CATEGORIES, PluralForm, forms_added, plural_forms
from wordgate.translation.formats.reader import TextReader

_STRING = "tag:yaml.org,2002:str"
_RESOLVER = Resolver()
# Most codes of three letters are also likely keys, such as `nav` and `new`.
_LOCALE = re.compile(r":?([a-z]{2}|ast|ckb|fil|haw|kab|yue)(?:[-_][A-Za-z\d]{2,8}){0,2}")
_SYMBOL = re.compile(r":\S++")
_RAILS_SETTING = re.compile(
    r"i18n\.(?:plural|transliterate)\..*|date\.order\[\d\]|time\.[ap]m"
    r"|number\.(?:\w+\.)*(?:format|negative_format|delimiter|separator|round_mode|format\.unit)"
)
_DATE_FORMAT = re.compile(r"(?:date|time|datetime)\.formats\.")
_CALENDAR_NAME = re.compile(r"date\.(abbr_)?(day|month)_names\[(\d{1,2})\]")
_DIRECTIVE = re.compile(r"%[-_0^#:]{0,3}\d?[A-Za-z]")
_SIGN_OF_DATE = re.compile(r"%[-_0^]?[YyBbHIMA](?![A-Za-z])")
_WORD = re.compile(r"[^\W\d_]{2}")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w++;)")
_COUNT = re.compile(r"[%{.]\s?count\b", re.I)
# Symfony's and Laravel's forms, as in `{0} None|]0,Inf[ Some`.
_INTERVAL = r"\{[\d, ]{1,40}+\}|[\[\]] ?-?(?:\d{1,9}|Inf|\*) ?, ?\+?(?:\d{1,9}|Inf|\*) ?[\[\]]"
_SIGN_OF_FORMS = re.compile(rf"%count%|:count\b|\| ?(?:{_INTERVAL})")
_FORM_START = re.compile(rf"^(?:{_INTERVAL}) ?|\| ?(?:(?:{_INTERVAL}) ?)?")
_REST_OF_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)?")
_COMMA = re.compile(r"\s*+,? *+")
WIDEST_INDENT = 400


class YamlReader(TextReader):
    def parse(self, source: str) -> File:
        text = TextSource(source.lstrip("\ufeff"), self.budget)  # libyaml's places would not count it
        file = _LocaleFile(text, self.language)
        document = splice(text.text, (change for root in find_entries(text) for change in file.changes(root)))
        left = "Date formats, tagged values, and words such as `yes` that need quotes to be text, are kept"
        unchanged = "Plurals with aliases or other values than text keep the source's forms"
        file.warnings += naming("values_not_translated", left, file.left)
        file.warnings += naming("plural_forms_missing", unchanged, file.unchanged_plurals)
        return File(document, warnings=file.warnings + text.warnings, source_language=min(file.locales, default=None))


def _name(node: Node) -> str:
    """Ruby may write a key as a symbol."""
    return str(node.path[-1]).removeprefix(":")


def _calendar_name(key: str, language: str) -> str | None:
    """CLDR's, for an item of Rails' lists. A model takes `Sun` for the sun."""
    found = _CALENDAR_NAME.fullmatch(key)
    known = [
        each for each in (language.replace("-", "_"), language.partition("-")[0]) if found and localedata.exists(each)
    ]
    if not (found and known):
        return None
    width, index, locale = "abbreviated" if found[1] else "wide", int(found[3]), Locale.parse(known[0])
    with suppress(UnknownLocaleError, ValueError):  # zh-TW has its data under zh_Hant_TW
        locale = Locale.parse(language.replace("-", "_"))
    # Rails counts days from Sunday, and months from an empty item.
    names = locale.days if found[2] == "day" else locale.months
    name: str | None = names["format"][width].get((index - 1) % 7 if found[2] == "day" else index)
    return name


def is_locale(node: Node) -> bool:
    pace()
    found = _LOCALE.fullmatch(str(node.path[-1]))
    return bool(found and node.kind != "scalar" and node.kind != "sequence" and localedata.exists(found[1]))


def _is_string(node: Node) -> bool:
    if node.kind != "scalar" or node.tag:
        return node.kind == "scalar" and node.tag in ("!", _STRING)
    if node.style or len(node.text) > WIDEST_INDENT:
        return True
    tag = _RESOLVER.resolve(ScalarNode, node.text, (True, False))
    return tag == _STRING and not _SYMBOL.fullmatch(node.text)


def _is_item_of_root(node: Node) -> bool:
    return len(node.path) == 1 and isinstance(node.path[0], int)


def is_plural(node: Node) -> bool:
    if node.kind != "mapping" or len(node.children) > 2 * len(CATEGORIES):
        return False
    texts = {_name(child): child.text for child in node.children}
    if "other" not in texts or not texts.keys() <= {*CATEGORIES, "0", "1", "description"}:
        return False
    return "one" in texts or bool(_COUNT.search(texts["other"]))


class _LocaleFile:
    def __init__(self, source: TextSource, language: str) -> None:
        self._source, self._language = source, language
        self.locales: set[str] = set()
        self._root_depth = 0  # 1 under a language's key
        self.warnings: list[Notice] = []
        self.left: list[str] = []
        self.unchanged_plurals: list[str] = []

    def changes(self, root: Node) -> Iterator[Change]:
        locales = [child for child in root.children if is_locale(child)]
        # Beside other keys, `id` or `to` is no language. English is, as beside a block of anchors.
        if len(locales) < len(root.children):
            locales = [each for each in locales if re.match(r"en(?![a-z])", _name(each))]
        self.locales.update(map(_name, locales))
        if len(self.locales) > 1:
            names = ", ".join(sorted(self.locales)[:5])
            raise BadInputError(f"The file holds several languages ({names}). Send the source's alone.", "bad_file")
        if not locales:
            self._root_depth = 0
            yield from self._within(root)
            return
        renamed = {each.start for each in locales}
        for child in root.children:
            self._root_depth = int(child.start in renamed)
            if child.start in renamed and _name(child) != self._language:
                start, end = child.key_span
                first = self._source.text[start]
                name = flow_scalar(self._language, first if first in "'\"" else "", child.is_in_flow)
                yield start, end, [f":{self._language}" if first == ":" else name]
            yield from self._within(child)

    def _key(self, node: Node) -> str:
        return key_of(node.path[self._root_depth :])

    def _within(self, node: Node) -> Iterator[Change]:
        pace()
        if node.kind == "scalar":
            yield node.value_start, node.value_end, self._value(node, self._key(node), node)
        elif is_plural(node) and self._can_reform(node):
            yield from sorted(self._plural(node), key=itemgetter(0, 1))
        else:
            # In Hugo's older layout, a list, `id` is what templates ask for.
            is_listed = _is_item_of_root(node) and any(child.path[-1] == "translation" for child in node.children)
            for child in node.children:
                if not (is_listed and child.path[-1] == "id"):
                    yield from self._within(child)

    def _value(self, node: Node, key: str, place: Node, form: PluralForm | None = None) -> Document:
        """The translation of `node`, to stand at or before `place`."""
        original, style = self._source.text[node.value_start : node.value_end], node.style
        if place is not node and style in ("|", ">"):  # a comment after the place would become part of a block
            original, style = flow_scalar(node.text, '"', False), '"'
        if _is_string(node) and (name := _calendar_name(key, self._language)):
            return [flow_scalar(name, style if style in ("'", '"') else "", node.is_in_flow)]
        if not self._is_prose(node, key):
            return [original]
        value = self._source.value(node.text)
        if _SIGN_OF_DATE.search(node.text):
            value.text = paced_sub(_DIRECTIVE, lambda found: value.placeholders.word(found[0]), node.text)
        if "|" in node.text and _SIGN_OF_FORMS.search(node.text):
            known = set(value.originals)
            text = paced_sub(_FORM_START, lambda found: value.placeholders.ordered(found[0]), value.text)
            value.text = value.set_apart(text, value.originals.keys() - known)
        is_html = "<" not in node.text and any(str(each).rpartition("_")[2] == "html" for each in node.path[-2:])
        write = partial(self._write, node, value, style, is_html)
        return self._source.translated(value, write, original, self._source.locate(key, place.start), form)

    def _is_prose(self, node: Node, key: str) -> bool:
        if not _is_string(node):
            is_custom = node.tag and not node.tag.startswith(("tag:yaml.org,2002:", "!ruby/"))
            self.left += [key] if is_custom or node.text.lower() in ("yes", "no", "on", "off") else []
            return False
        if _RAILS_SETTING.fullmatch(key):
            return False
        if _DATE_FORMAT.match(key) or _SIGN_OF_DATE.search(node.text):
            has_words = bool(_WORD.search(paced_sub(_DIRECTIVE, lambda _: " ", node.text)))
            if has_words and _DATE_FORMAT.match(key):
                self.left.append(key)
                return False
            return has_words
        return True

    def _write(self, node: Node, value: Value, style: str, is_html: bool, translation: str) -> str:
        if is_html:  # Rails does not escape it. With tags, it was read as HTML
            translation = _BARE_AMPERSAND.sub("&amp;", translation).replace("<", "&lt;")
        text = revealed(value, value.joined(translation))
        if style in ("|", ">"):
            written = self._source.text[node.value_start : node.value_end]
            return block_scalar(text, written, node.text, self._source.new_line)
        return flow_scalar(text, style, node.is_in_flow)

    def _line_before(self, node: Node) -> str:
        return self._source.text[max(0, node.start - WIDEST_INDENT) : node.start].rpartition("\n")[2]

    def _can_reform(self, plural: Node) -> bool:
        if all(
            _is_string(each) and (each.is_in_flow or not self._line_before(each).strip(" -"))
            for each in plural.children
        ):
            return True
        self.unchanged_plurals.append(self._key(plural))
        return False

    def _plural(self, plural: Node) -> Iterator[Change]:
        source, key = self._source, self._key(plural)
        named = {_name(child): child for child in plural.children}
        items = {category: named[category] for category in CATEGORIES if category in named}
        forms = {each.category: each for each in plural_forms({k: v.text for k, v in items.items()}, self._language)}
        for name, item in named.items():
            if name in forms or name == "description":  # Hugo's note to the translator
                continue
            if name in ("zero", "0", "1") or item.has_anchor:  # Rails looks for these in any language
                yield from self._within(item)
            else:
                yield self._removing(item)
        for category, form in forms.items():
            like = next(items[k] for k in (category, *reversed(items)) if k in items and items[k].text == form.text)
            place = next(
                items[each] for each in CATEGORIES[CATEGORIES.index(category) :] if each in items and each in forms
            )
            parts = self._value(like, f"{key}.{category}", place, form)
            if not form.is_added:
                yield place.value_start, place.value_end, parts
                continue
            label = source.text[slice(*items["other"].key_span)].replace("other", category)
            gap = ", " if place.is_in_flow else source.new_line + " " * len(self._line_before(place))
            yield place.start, place.start, [f"{label}: ", *parts, gap]
        if added := [category for category, form in forms.items() if form.is_added]:
            self.warnings.append(forms_added(added, items["other"].text, source.locate(key, plural.start)))

    def _removing(self, item: Node) -> Change:
        after = (_COMMA if item.is_in_flow else _REST_OF_LINE).match(self._source.text, item.end)
        assert after, "it may be empty"
        before = self._line_before(item)
        if item.is_in_flow:
            return item.start, after.end(), []
        if before.strip():  # the dash of a list stays
            return item.start, item.end, []
        return item.start - len(before), after.end(), []
