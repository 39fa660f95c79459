"""gettext catalogues. Only empty msgstr lines are filled in, and the header where it must change."""

import gettext
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import polib
import regex
from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from wordgate.errors import BadInputError
from wordgate.translation import languages
from wordgate.translation.documents import Document, File, Notice, Passage, splice
from wordgate.translation.protecting import PRINTF, hide_placeholder, protect
from wordgate.translation.stand_ins import StandIns

_STRING = r'"(?:[^"\\\r\n]++|\\.)*+"'
_STRINGS = rf"[ \t]*+{_STRING}(?:\s*+{_STRING})*+"
_FORM = regex.compile(rf"msgstr(?:\[(\d{{1,2}})\])?{_STRINGS}")
_ANSWERS = regex.compile(rf"(?<=(?:^|[\r\n])[ \t]*){_FORM.pattern}(?:\s*+{_FORM.pattern})*+")
_LINE = regex.compile(rf"[ \t]*+(?:#.*|(?:msg(?:ctxt|id|id_plural|str|str\[\d\d?\])[ \t]*+)?(?:{_STRING}[ \t]*+)++)?")
_HEADER = regex.compile(r'(?:\s*+#.*+)*+\s*+msgid\s*+""\s*+(?=msgstr)')
_PLURAL_FORMS = regex.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+);?\s*")
_PRINTF_FLAGS = {f"{name}-format" for name in "c python php objc perl ruby awk lua tcl javascript java-printf".split()}
# polib lacks these escapes, and breaks lines at these characters.
_MISREAD = regex.compile(r"(\\\\)|\\(?:a|[0-7]{1,3}|x[0-9A-Fa-f]+)|[\v\f\x1c-\x1e\x85\u2028\u2029]")


def declared_charset(head: str) -> str | None:
    found = regex.search(r"Content-Type:[^\n]{0,40}charset=(?!CHARSET)([\w-]+)", head)
    return found[1] if found else None


def read_po(source: str, locale: str) -> File:
    hidden = StandIns(source)
    catalogue = _parse(_MISREAD.sub(lambda found: found[1] or hidden.word(found[0]), source))
    entries, answers = [entry for entry in catalogue if not entry.obsolete], list(_ANSWERS.finditer(source))
    header = answers.pop(0) if _HEADER.match(source) and answers else None
    if len(entries) != len(answers):
        raise BadInputError("The file is not a gettext catalogue: each msgid needs one msgstr.", "bad_file")
    new_line = "\r\n" if "\r\n" in source else "\n"
    metadata, warnings = _describe(catalogue.metadata, entries, locale)
    changes = []
    if metadata != catalogue.metadata:
        lines = new_line.join(['msgstr ""', *(_quoted(f"{name}: {value}\n") for name, value in metadata.items())])
        made: Document = [hidden.reveal(lines) if header else f'msgid ""{new_line}{lines}{new_line * 2}']
        changes.append((*(header.span() if header else (0, 0)), made))
    singular = _singular_forms(metadata.get("Plural-Forms", "")) or []
    for entry, answer in zip(entries, answers, strict=True):
        changes.append((*answer.span(), list(_fill(entry, answer[0], singular, new_line, hidden))))
    return File(splice(source, changes), warnings=warnings)


def _parse(source: str) -> Any:
    for number, line in enumerate(regex.split(r"\r\n?|\n", source), 1):
        if not _LINE.fullmatch(line):  # polib takes a string that never ends
            raise BadInputError(f"The file is not a gettext catalogue: line {number} is malformed.", "bad_file")
    try:
        # polib opens a string that names a file, and none begins with a line break and a hash.
        return polib.pofile(f"\n#\n{source}", encoding="utf-8")
    except (OSError, ValueError, LookupError) as error:
        line = regex.search(r"line (\d+)", str(error))
        where = f": line {int(line[1]) - 2} is out of place" if line else ""
        raise BadInputError(f"The file is not a gettext catalogue{where}.", "bad_file") from None


def _describe(given: dict[str, str], entries: list[Any], locale: str) -> tuple[dict[str, str], list[Notice]]:
    metadata, warnings, language = dict(given), [], given.get("Language", "").partition("@")[0]
    is_other = languages.find(language) not in (None, languages.find(locale))
    if is_other and any(entry.msgstr or any(entry.msgstr_plural.values()) for entry in entries):
        warnings.append(Notice("mixed_languages", f"The catalogue's own translations, into {language[:40]}, are kept."))
    elif is_other or not languages.find(language):
        metadata["Language"] = locale
    is_stale = is_other and not warnings
    has_plurals = any(entry.msgid_plural for entry in entries) or "Plural-Forms" in given
    if has_plurals and (is_stale or _singular_forms(given.get("Plural-Forms", "")) is None):
        metadata["Plural-Forms"] = "nplurals=2; plural=(n != 1);"
        with suppress(UnknownLocaleError, ValueError):
            metadata["Plural-Forms"] = get_plural(locale).plural_forms
    if "charset=utf-8" not in given.get("Content-Type", "").lower():
        metadata["Content-Type"] = "text/plain; charset=UTF-8"
    return metadata, warnings


def _singular_forms(plural_forms: str) -> list[tuple[bool, bool]] | None:
    """For each form: whether it is for one and not for two, and whether it is for nothing above one."""
    with suppress(ValueError, ArithmeticError, SyntaxError):
        if found := _PLURAL_FORMS.fullmatch(plural_forms):
            one, *more = map(gettext.c2py(found[2].strip()), range(1, 200))
            return [(form == one != more[0], form not in more) for form in range(int(found[1]))]
    return None


def _fill(
    entry: Any, raw: str, singular: list[tuple[bool, bool]], new_line: str, hidden: StandIns
) -> Iterator[str | Passage]:
    message = partial(_message, flags=entry.flags, hidden=hidden)
    if not entry.msgid_plural:
        yield from (raw,) if entry.msgstr else ("msgstr ", message(entry.msgid))
        return
    typed = {int(found[1] or 0): found[0] for found in _FORM.finditer(raw)}
    kept = {form: typed[form] for form, text in entry.msgstr_plural.items() if text}
    # Russian's first form also serves 21, so it needs the number even where English says "one file".
    has_same_arguments = _arguments(entry.msgid) == _arguments(entry.msgid_plural)
    for i, form in enumerate(sorted({*range(len(singular)), *kept})):
        yield new_line * bool(i)
        if form in kept:
            yield kept[form]
        else:
            is_singular = singular[form][0] and (has_same_arguments or singular[form][1])
            yield f"msgstr[{form}] "
            yield message(entry.msgid if is_singular else entry.msgid_plural)


def _message(text: str, flags: list[str], hidden: StandIns) -> Passage:
    """The model may write a percent sign or an apostrophe, which some formats would take for syntax."""
    stand_ins, doubled = StandIns(text), ""
    if _PRINTF_FLAGS.intersection(flags):
        text, doubled = regex.sub(f"{PRINTF}|%", lambda found: hide_placeholder(found[0], stand_ins), text), "%"
    elif "java-format" in flags:
        text = regex.sub("'[^']*'", lambda found: "'" if found[0] == "''" else stand_ins.word(found[0]), text)
        doubled = "'"

    def render(translation: str) -> str:
        return hidden.reveal(_quoted(stand_ins.reveal(translation.replace(doubled, 2 * doubled))))

    return Passage(text, render)


def _arguments(text: str) -> list[str]:
    protect(text, stand_ins := StandIns(text))
    return sorted(map(str, stand_ins.originals.values()))


def _quoted(text: str) -> str:
    return f'"{polib.escape(text)}"'
