"""Cut running text into blocks: each passage with the markup that is its own, and each stretch of other markup."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import regex

from wordgate.translation.documents import Document, Passage
from wordgate.translation.formats.markdown import anchors
from wordgate.translation.formats.markdown.finder import Rendering
from wordgate.translation.text.segmenting import has_letters
from wordgate.translation.updating import cells
from wordgate.translation.updating.merging import as_typed

SUBTITLES = ("srt", "vtt")
MARKUP, HEADING, PARAGRAPH, FURTHER_LINE = "m", "h", "p", "l"
CELL, LETTERLESS_CELL = CELLS = "c", "n"
ANCHOR = anchors.ANCHOR
TEXT_MARK = "\0"

_KINDS = {
    HEADING: re.compile(r"[ >]*+#|\s*+<h\d", re.I),
    "i": re.compile(r"[ \t>]*+(?:[-*+]|\d++[.)])\s|\s*+<(?:li|dt|dd|option)\b", re.I),
    CELL: re.compile(r"(?![ \t]*+///)[^\n|]*+\||\s*+<t[dh]\b", re.I),
}
_BLANK_LINES = re.compile(r"(?:[ \t]*+\n)*+")
_LINE = re.compile(r"[^\n]*+\n|[^\n]++")
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(`{3,}+|~{3,}+)")
_PARAGRAPH_OF_TEXT = re.compile(r"\S(?:[^\n]*\S)?(?:[ \t]*+\n[ \t]*+\S(?:[^\n]*\S)?)*+")
_LINE_OF_TEXT = re.compile(r"\S(?:[^\n]*\S)?")
_LAST_LINES = regex.compile(r"(?r)(?:^[ \t]*\S[^\n]*\n)*^[^\n]*", regex.M)
_END_TAGS = re.compile(r"(?:</[^<>]*+>)*+")
_LAST_START_TAG = regex.compile(r"(?r)[ \t]*<([A-Za-z][\w-]*)(?:\s[^<>]*)?>\s*")
_FIRST_END_TAG = re.compile(r"\s*+</([\w-]++)\s*+>")
_WITHIN_A_BLOCK = ("a", "span", "button", "label")


@dataclass(frozen=True, slots=True)
class Block:
    kind: str
    lead: str  # as in `## `, `<li>` or a cue's times; all of a block of markup
    text: str = ""
    tail: str = ""
    space: str = ""  # up to the next block
    sentence: str = ""  # of a source's cue that has only a part of one

    @property
    def content(self) -> str:
        return self.lead + self.text + self.tail

    @property
    def has_counterpart(self) -> bool:
        """Whether a translation has a passage or a cell in its place."""
        return self.kind != MARKUP

    @property
    def markup_lines(self) -> list[str]:
        return (self.lead + TEXT_MARK + self.tail if self.text else self.lead).split("\n")


def cut(text: str, document: Document, format_name: str, join_lines: bool) -> list[Block]:
    """`document` is the text as its format reads it. With their spaces, the blocks join up to the text."""
    if format_name == "text":
        document = list(_read_lines(text, join_lines))
    gaps, texts = _gaps_and_texts(document, format_name)
    leads, tails = [""] * len(texts), [""] * len(texts)
    for i in range(len(texts)) if format_name == "html" else ():
        start, end = _own_element(gaps[i], gaps[i + 1])
        gaps[i], leads[i] = gaps[i][:start], gaps[i][start:]
        tails[i], gaps[i + 1] = gaps[i + 1][:end], gaps[i + 1][end:]
    for i, gap in enumerate(gaps) if format_name != "html" else ():
        end = _end_of_tail(gap, i == len(texts)) if i else 0
        start = max(end, _start_of_lead(gap, format_name)) if i < len(texts) else len(gap)
        gaps[i] = gap[end:start]
        if i:
            tails[i - 1] = gap[:end]
        if i < len(texts):
            leads[i] = gap[start:]
    blocks = [Block(MARKUP, "")]  # holds the blank lines at the top
    for i, gap in enumerate(gaps):
        for markup, is_cell in cells.html_parts(gap) if format_name == "html" else [(gap, False)]:
            if is_cell:
                blocks.append(Block(LETTERLESS_CELL, markup))
            else:
                _add_markup(blocks, markup, format_name)
        if i < len(texts):
            blocks.append(Block(_kind(leads[i], blocks[-1], format_name), leads[i], texts[i], tails[i]))
    blocks = blocks if blocks[0].space else blocks[1:]
    return [part for block in blocks for part in _with_cells_apart(block)] if format_name == "markdown" else blocks


def join(blocks: list[Block]) -> str:
    return "".join(block.content + block.space for block in blocks)


def first_lines(blocks: list[Block]) -> list[int]:
    """Of each block, and then the last line."""
    lines = [1]
    for block in blocks:
        lines.append(lines[-1] + block.content.count("\n") + block.space.count("\n"))
    return lines


def with_anchors(blocks: list[Block], document: Document) -> list[Block]:
    """A Markdown source's headings, as they are to be in a translation."""
    passages = (passage for typed, passage in as_typed(document) if passage and typed)
    anchored = []
    for block in blocks:
        render = next(passages).render if block.text else None
        anchored.append(replace(block, lead=block.lead + render.anchors) if isinstance(render, Rendering) else block)
    return anchored


def with_sentences(blocks: list[Block], document: Document) -> list[Block]:
    """The cues that share a sentence change together. All but the first of them have an empty passage."""
    passages = (passage for typed, passage in as_typed(document) if passage and typed)
    groups: list[list[int]] = []
    for j, block in enumerate(blocks):
        if block.text and next(passages).text:
            groups.append([j])
        elif block.text:
            groups[-1].append(j)
    sentences = {j: " ".join(blocks[each].text for each in group) for group in groups if group[1:] for j in group}
    return [replace(block, sentence=sentences[j]) if j in sentences else block for j, block in enumerate(blocks)]


def _read_lines(text: str, join_lines: bool) -> Iterator[str | Passage]:
    position = 0
    for found in (_PARAGRAPH_OF_TEXT if join_lines else _LINE_OF_TEXT).finditer(text):
        if has_letters(found[0]):
            yield from (text[position : found.start()], Passage(found[0]))
            position = found.end()
    yield text[position:]


def _gaps_and_texts(document: Document, format_name: str) -> tuple[list[str], list[str]]:
    """There is a gap before and after each text."""
    gaps: list[list[str]] = [[]]
    texts = []
    for typed, passage in as_typed(document):
        if not (passage and typed):
            gaps[-1].append(typed)
            continue
        anchor = ANCHOR.match(typed) if format_name == "markdown" else None
        start = anchor.end() if anchor and anchor.end() < len(typed) else 0
        gaps[-1].append(typed[:start])
        texts.append(typed[start:])
        gaps.append([])
    return ["".join(gap) for gap in gaps], texts


def _own_element(before: str, after: str) -> tuple[int, int]:
    """Where the element that holds a passage begins in the gap before it, and ends in the one after it."""
    start, end = len(before), 0
    while (opening := _LAST_START_TAG.match(before, 0, start)) and (closing := _FIRST_END_TAG.match(after, end)):
        if opening[1].lower() != closing[1].lower():
            break
        start, end = opening.start(), closing.end()
        if opening[1].lower() not in _WITHIN_A_BLOCK:
            break
    return len(before[:start].rstrip(" \t")), end


def _end_of_tail(gap: str, is_last: bool) -> int:
    if is_last or "\n" in gap:
        return len(gap.partition("\n")[0].rstrip(" \t"))
    return _END_TAGS.match(gap).end()  # type: ignore[union-attr]


def _start_of_lead(gap: str, format_name: str) -> int:
    if format_name in SUBTITLES and (found := _LAST_LINES.match(gap)) and "-->" in found[0]:
        return found.start()
    return gap.rfind("\n") + 1


def _add_markup(blocks: list[Block], gap: str, format_name: str) -> None:
    """Blank lines part it, except within a fence of code."""
    lines: list[str] = []
    # A fence's title is a passage, after which its code goes on.
    titled = _FENCE.match(blocks[-1].lead) if format_name == "markdown" and blocks[-1].text else None
    fence, position = titled[1] if titled else "", 0
    while True:
        blank = "" if fence else _BLANK_LINES.match(gap, position)[0]  # type: ignore[index]
        line = _LINE.match(gap, position + len(blank))
        if blank or not line:
            content = "".join(lines)
            if lead := content.removesuffix("\n"):
                blocks.append(Block(MARKUP, lead))
            blocks[-1], lines = replace(blocks[-1], space=blocks[-1].space + content[len(lead) :] + blank), []
        if not line:
            return
        lines.append(line[0])
        position = line.end()
        if format_name == "markdown" and (found := _FENCE.match(line[0])):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence


def _with_cells_apart(block: Block) -> Iterator[Block]:
    """In Markdown."""
    if block.text and block.lead.lstrip().startswith("///"):  # its bar is before a title
        lines = [[block]]
    elif block.text:
        (*before, lead), (tail, *after) = cells.split_lead(block.lead), cells.split_tail(block.tail)
        own = Block(block.kind, lead, block.text, tail)
        lines = [
            [*(Block(LETTERLESS_CELL, cell) for cell in before), own, *(Block(LETTERLESS_CELL, cell) for cell in after)]
        ]
    else:
        lines = [
            [Block(LETTERLESS_CELL if is_cell else MARKUP, markup) for markup, is_cell in line]
            for line in cells.markdown_lines(block.lead)
        ]
    for line in lines:
        yield from line[:-1]
        yield replace(line[-1], space=block.space if line is lines[-1] else "\n")


def _kind(lead: str, before: Block, format_name: str) -> str:
    if format_name == "text":
        return FURTHER_LINE if before.text and before.space.count("\n") == 1 else PARAGRAPH
    if format_name in SUBTITLES:
        return PARAGRAPH if "-->" in lead else FURTHER_LINE
    return next((kind for kind, pattern in _KINDS.items() if pattern.match(lead)), PARAGRAPH)
