"""SRT and WebVTT. Each cue is translated by itself, so that its words stay with its times."""

import html
from collections.abc import Callable, Iterator
from functools import partial

import regex
import srt
import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError
from webvtt.vtt import WebVTTCueBlock

from wordgate.errors import BadInputError
from wordgate.translation.documents import Document, Passage, splice, unless_unchanged
from wordgate.translation.protecting import protect
from wordgate.translation.stand_ins import StandIns
from wordgate.translation.wrapping import break_evenly, joint

_LINE = regex.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_LOOKS_TIMED = regex.compile(r"-->|^\s*\d+:\d+:\d+[,.]\d+\s*-")
_SRT_TIMES = regex.compile(rf"\s*{srt.RGX_TIMESTAMP} *-[ -] *> *{srt.RGX_TIMESTAMP}(?!\S)")
# A new speaker, or a cue's place on the screen.
_LEAD = regex.compile(r"\s*(?:\{\\[^{}]*\}|<v[ .][^<>]*>(?!.*</v>))*")
_SPEAKER = regex.compile(r"(?:<[^<>]*>)*(?:[-–—♪\[(]|\p{Lu}[\p{Lu} .]+:)|<v[ .]")
MOST_LINES = 20


def read_srt(source: str) -> Document:
    document = splice(source, _cues(source, _SRT_TIMES.match, str, is_srt=True))
    try:
        list(srt.parse(regex.sub(r"\r\n?", "\n", source)))
    except (srt.SRTParseError, srt.TimestampParseError, ValueError, OverflowError):
        raise BadInputError(
            "The file is not SRT: each cue needs a number, its times and its text.", "bad_file"
        ) from None
    return document


def read_vtt(source: str) -> Document:
    try:
        webvtt.from_string(regex.sub(r"\r\n?", "\n", source))
    except (MalformedFileError, MalformedCaptionError, ValueError) as error:
        raise BadInputError(f"The file is not WebVTT, which begins with the line WEBVTT: {error}", "bad_file") from None
    return splice(source, _cues(source, WebVTTCueBlock.CUE_TIMINGS_PATTERN.match, partial(html.escape, quote=False)))


def _cues(
    source: str, is_timing: Callable[[str], object], escape: Callable[[str], str], is_srt: bool = False
) -> Iterator[tuple[int, int, Document]]:
    """Both libraries pass over a cue with damaged times, so that is checked here."""
    lines = list(_LINE.finditer(source))
    texts = [line[0].strip() for line in lines] + ["", ""]
    group: list[regex.Match[str]] = []
    in_cue = False
    for i, line in enumerate(lines):
        text = texts[i]
        is_timed = _LOOKS_TIMED.search(text) and (
            not in_cue or regex.match(r"\d+:\d", text) or texts[i - 1].isdecimal()
        )
        if is_timed and not is_timing(text):
            raise BadInputError(f"The times at line {i + 1} are malformed: {text[:60]!r}.", "bad_file")
        is_label = (text.isdecimal() or not texts[i - 1]) and _LOOKS_TIMED.search(texts[i + 1])
        is_prose = in_cue and text and not is_timed and not is_label
        if group and (not is_prose or _SPEAKER.match(text) or len(group) == MOST_LINES):
            start = _LEAD.match(source, group[0].start(), group[0].end()).end()  # type: ignore[union-attr]
            end = max(start, group[-1].start() + len(group[-1][0].rstrip()))
            yield start, end, [_passage(source[start:end], escape)]
            group = []
        group += [line] if is_prose else []
        # Players show an SRT cue's text even after an empty line, and a WebVTT cue's after a line of spaces.
        in_cue = bool(is_timed or (in_cue and (is_srt or line[0].rstrip("\r\n"))))


def _passage(raw: str, escape: Callable[[str], str]) -> Passage:
    stand_ins, (prose, *rest) = StandIns(raw), (line.strip(" \t") for line in regex.split(r"\r\n?|\n", raw))
    for line in rest:
        prose += joint(prose, line) + line
    new_line = found[0] if (found := regex.search(r"\r\n?", raw)) else "\n"

    def render(translation: str) -> str:
        lines = break_evenly(escape(translation).replace("-->", "→"), 1 + len(rest))
        return stand_ins.reveal(new_line.join(lines))

    return unless_unchanged(protect(prose, stand_ins), raw, render)
