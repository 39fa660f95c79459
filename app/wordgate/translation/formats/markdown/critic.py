"""CriticMarkup: `{++added++}`, `{--deleted--}`, `{==marked==}`, `{~~old~>new~~}` and `{>>a comment<<}`."""

from markdown_it.rules_inline import StateInline

_CLOSINGS = {"{++": "++}", "{--": "--}", "{==": "==}", "{~~": "~~}", "{>>": "<<}"}
MARK_LENGTH = 3
LONGEST_CHANGE = 5000
MAX_DEPTH = 8


def inline(state: StateInline, silent: bool) -> bool:
    """A comment and replaced words are no part of the sentence. Their token's `aside` is their span in its `raw`."""
    source, start, end = state.src, state.pos, state.posMax
    if silent or state.level > MAX_DEPTH:
        return False
    mark, first = source[start : start + MARK_LENGTH], start + MARK_LENGTH
    stop = source.find(_CLOSINGS[mark], first, min(end, first + LONGEST_CHANGE)) if mark in _CLOSINGS else -1
    if stop < 0:
        return _lone_mark(state, mark)
    if mark == "{>>":
        raw = source[start : stop + MARK_LENGTH]
        state.push("critic_comment", "", 0).meta = {"raw": raw, "aside": (MARK_LENGTH, stop - start)}
    else:
        arrow = source.find("~>", first, stop) if mark == "{~~" else -1
        first = first if arrow < 0 else arrow + len("~>")
        aside = MARK_LENGTH, max(MARK_LENGTH, arrow - start)
        state.push("critic_open", "", 1).meta = {"raw": source[start:first], "aside": aside}
        state.pos, state.posMax = first, stop
        state.md.inline.tokenize(state)
        state.push("critic_close", "", -1).meta["raw"] = _CLOSINGS[mark]
    state.pos, state.posMax = stop + MARK_LENGTH, end
    return True


def _lone_mark(state: StateInline, mark: str) -> bool:
    """Of a change that spans paragraphs. With a second brace near, it is a template's, as `{--flag}` is."""
    if mark in _CLOSINGS:
        is_lone = state.src.find("}", state.pos, state.pos + LONGEST_CHANGE) < 0
    else:
        is_lone = mark in _CLOSINGS.values() and state.src.find("{", max(0, state.pos - LONGEST_CHANGE), state.pos) < 0
    if not is_lone or state.pos + MARK_LENGTH > state.posMax:
        return False
    state.push("critic_open" if mark in _CLOSINGS else "critic_close", "", 0).meta["raw"] = mark
    state.pos += MARK_LENGTH
    return True
