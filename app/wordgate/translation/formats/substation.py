"""Subtitles in SubStation Alpha's two formats, ASS and SSA."""

import re
from collections.abc import Iterator

from wordgate.core.errors import BadInputError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.translation.documents import File, Notice
from wordgate.translation.formats.locations import Lines
from wordgate.translation.formats.reader import TextReader
from wordgate.translation.formats.speeches import Notation, Speech, read_speeches
from wordgate.translation.text.placeholders import Placeholders
from wordgate.translation.text.protected_spans import protect
from wordgate.translation.text.segmenting import has_letters

_LINE = re.compile(r"\s*+([^\r\n]*+)")
_USUAL_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
_TIME = re.compile(r"([0-9]{1,9}):([0-9]{1,9}):([0-9]{1,9}(?:\.[0-9]{1,9})?)")
# Whatever is in braces is not shown: overrides, or a comment.
_BRACES = re.compile(r"\{[^{}]*+\}")
_HIDDEN = re.compile(rf"({_BRACES.pattern}|\\h)")
_LEAD = re.compile(rf"(?:{_BRACES.pattern}|[ \t]|\\[Nnh])*+")
_SWITCH = re.compile(r"\{\\([ibus])([01])\}")
_DRAWING = re.compile(r"\\p[1-9]")
_SCALE = re.compile(r"\\p([0-9])")
_STANZA = re.compile(rf"((?:{_BRACES.pattern}|(?!\\[Nn] *+(?:\\[Nn]|$)).)*+)(?:\\[Nn] *+)*+")
_KARAOKE = re.compile(r"\\(?:k[fo]?|K)[0-9]")
# A sign has its own place on the screen, and is no part of what is said.
_PLACED = re.compile(r"\\(?:pos|move)\(")
_ESCAPES = str.maketrans("{}\\", "()＼")
LINES_NAMED = 10


def _hide(text: str, placeholders: Placeholders) -> str:
    parts = _HIDDEN.split(text)
    for i, part in enumerate(parts):
        pace()
        if i % 2 == 0:
            parts[i] = protect(part, placeholders)
        elif part == "\\h":
            parts[i] = "\xa0"
        elif switch := _SWITCH.fullmatch(part):
            parts[i] = (placeholders.opening if switch[2] == "1" else placeholders.closing)(switch[1], part)
        else:
            begins_word = not parts[i - 1][-1:].strip() and parts[i + 1][:1].strip()
            parts[i] = (placeholders.opening if begins_word else placeholders.closing)(str(i), part)
    return "".join(parts)


_NOTATION = Notation(re.compile(r"\\[Nn]"), lambda text: text.translate(_ESCAPES).replace("\xa0", "\\h"), "\\N", _hide)


class SubstationReader(TextReader):
    def parse(self, source: str) -> File:
        self._left_lines: list[int] = []
        document = read_speeches(source, self._speeches(source), _NOTATION, self.budget)
        return File(document, warnings=[_not_translated(self._left_lines)] if self._left_lines else [])

    def _speeches(self, source: str) -> Iterator[Speech]:
        for cue, (line, end, event) in enumerate(self._dialogue(source), 1):
            text, shown_s = event["text"], (_seconds(event["start"], line), _seconds(event["end"], line))
            self.budget.check(len(text))
            overrides = "".join(_BRACES.findall(text))
            if not _has_words(text):
                continue
            if _KARAOKE.search(overrides) or _DRAWING.search(overrides):
                self._left_lines.append(line)
                continue
            speaker = None if _PLACED.search(overrides) else f"{event.get('style')},{event.get('name')}"
            for start, raw in _stanzas(text):
                yield Speech(raw, end - len(text) + start, cue, line, shown_s, speaker)

    def _dialogue(self, source: str) -> Iterator[tuple[int, int, dict[str, str]]]:
        """Each event's line, its end, and its fields."""
        lines, names, in_events, has_events = Lines(source), _USUAL_FIELDS, False, False
        for found in _LINE.finditer(source):
            self.budget.count("lines")
            kind, _, values = found[1].partition(":")
            if kind.startswith("["):
                in_events = kind.rstrip().lower() == "[events]"
                has_events |= in_events
            elif in_events and kind.lower() == "format":
                names = [name.strip() for name in values.lower().split(",", len(_USUAL_FIELDS) * 2)]
                if names[-1] != "text" or not {"start", "end"} <= set(names):
                    raise _malformed(lines.number_at(found.start(1)), "it must name Start and End, and Text last")
            elif in_events and kind.lower() == "dialogue":
                line, fields = lines.number_at(found.start(1)), values.split(",", len(names) - 1)
                if len(fields) < len(names):
                    raise _malformed(line, f"it has {len(fields)} fields, and needs {len(names)}")
                yield line, found.end(), dict(zip(names, fields, strict=True))
        if not has_events:
            raise BadInputError("The file is not ASS or SSA: it has no section [Events].", "bad_file")


def _has_words(text: str) -> bool:
    """A drawing's commands are letters too."""
    is_drawing = False
    for i, part in enumerate(_HIDDEN.split(text)):
        pace()
        if i % 2 and (scales := _SCALE.findall(part)):
            is_drawing = scales[-1] != "0"
        elif i % 2 == 0 and not is_drawing and has_letters(_NOTATION.line_end.sub("", part)):
            return True
    return False


def _stanzas(text: str) -> Iterator[tuple[int, str]]:
    """Each with its start. Empty lines place the text on the screen, so they stay where they are."""
    for found in _STANZA.finditer(text):
        pace()
        if _has_words(stanza := found[1]):
            lead = _LEAD.match(stanza).end()  # type: ignore[union-attr]
            if switch := _SWITCH.search(stanza, 0, lead):  # it may have a partner among the words
                lead = switch.start()
            yield found.start() + lead, stanza[lead:].rstrip()


def _seconds(time: str, line: int) -> float:
    if not (found := _TIME.fullmatch(time.strip().removeprefix("-"))):
        raise _malformed(line, f"{time[:30]!r} is no time")
    return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])


def _malformed(line: int, reason: str) -> BadInputError:
    return BadInputError(f"Line {line} is malformed: {reason}.", "bad_file")


def _not_translated(lines: list[int]) -> Notice:
    named = first_few(lines, LINES_NAMED)
    return Notice("not_translated", f"Karaoke, and words beside a drawing, are left as they are: line {named}.")
