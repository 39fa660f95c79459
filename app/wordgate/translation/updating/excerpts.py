"""Have only some passages of running text translated. The markup goes with them, since it decides how they read."""

import re
from collections.abc import Callable, Collection

from wordgate.core.errors import BadInputError
from wordgate.translation.updating.blocks import ANCHOR, SUBTITLES, Block, first_lines
from wordgate.translation.updating.merging import Excerpt, Translate

_ONE_TAG = re.compile(r"""<(?:[^<>"']++|"[^"]*+"|'[^']*+')*+>""")
_WORDS_IN_TAG = re.compile(
    r"""(?i)(?<=\s)(alt|title|placeholder|(?:aria-)?label|content|value)\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]++)"""
)


def translate_blocks(
    blocks: list[Block],
    wanted: Collection[int],
    format_name: str,
    translate: Translate,
    cut: Callable[[str], list[Block]],
) -> dict[int, str]:
    """The text of each wanted block, translated."""
    if not wanted:
        return {}
    order, source_lines = sorted(wanted), first_lines(blocks)
    gaps: list[list[str]] = [[]]
    lines, line = [], 1
    for i, block in enumerate(blocks):
        lead = ANCHOR.sub("", block.lead) if format_name == "markdown" and block.text else block.lead
        text = block.text if i in wanted else _blank(block.text, format_name)
        if i in wanted:
            lines.append((line, source_lines[i]))
            gaps[-1].append(lead)
            gaps.append([block.tail, block.space])
        else:
            gaps[-1] += [lead, text, block.tail, block.space]
        line += (lead + text + block.tail + block.space).count("\n")
    around = ["".join(gap) for gap in gaps]
    translation = translate(Excerpt(_interleave(around, [blocks[i].text for i in order]), lines))
    if format_name == "markdown":  # a block has its own anchor, from the links of the whole source
        for i in order:
            if anchor := ANCHOR.search(blocks[i].lead):
                translation = translation.replace(blocks[i].lead, blocks[i].lead.replace(anchor[0], ""))
    texts = [block.text for block in cut(translation) if block.text]
    if len(texts) != len(order) or _interleave(around, texts) != translation:
        texts = _between(around, translation) or texts
    if len(texts) != len(order):
        raise BadInputError("The passages of the new translation could not be told apart.")
    return dict(zip(order, texts, strict=True))


def _blank(text: str, format_name: str) -> str:
    """What keeps a passage's place, and has no words."""
    if not text or format_name == "text":
        return ""
    if format_name in SUBTITLES:
        return "- …"  # or it would go on with the speaker before
    if text[0] in "\"'" and text.endswith(text[0]):  # a JSX tag is no tag without its strings' quotes
        return f"{text[0]}…{text[0]}"
    return _WORDS_IN_TAG.sub(r'\1=""', text) if _ONE_TAG.fullmatch(text) else "…"


def _interleave(gaps: list[str], texts: list[str]) -> str:
    return "".join(gap + text for gap, text in zip(gaps, [*texts, ""], strict=True))


def _between(gaps: list[str], translation: str) -> list[str]:
    """For a translation that reads differently, as when a model has written only a number. Empty if it cannot."""
    if not translation.startswith(gaps[0]) or not translation.endswith(gaps[-1]):
        return []
    texts, position, end = [], len(gaps[0]), len(translation) - len(gaps[-1])
    for gap in gaps[1:-1]:
        if not gap or (start := translation.find(gap, position, end)) < 0:
            return []
        texts.append(translation[position:start])
        position = start + len(gap)
    return [*texts, translation[position:end]]
