"""Take off the punctuation that a model adds at the ends of a label, a single word or a part of a sentence."""

import regex

from wordgate.translation.text.placeholders import CLOSING, OPENING, has_placeholders

_STRAY_START = regex.compile(rf"(?P<tags>{OPENING.pattern}*+)[-–—,.;:•]++ ?(?=\p{{L}})")
_STRAY_AFTER_TAG = regex.compile(rf"(?<=\s{OPENING.pattern}{{0,9}}(?P<tag>{OPENING.pattern}))-(?=\p{{L}})")
_PLAIN_START = regex.compile(rf"{OPENING.pattern}*+[\p{{L}}\p{{N}}]")
_STRAY_END = regex.compile(rf"(?r)(?<=[\p{{L}}\p{{M}}]) ?(?P<mark>[.。।!！:：,;])(?P<tags>{CLOSING.pattern}*)")
_PLAIN_END = regex.compile(rf"(?r)(?:[\p{{L}}\p{{M}}\p{{N}}]|(?P<pause>[,;:])){CLOSING.pattern}*")
_ABBREVIATION = regex.compile(
    r"(?ri)(?<!\p{L})(?:[b-df-hj-np-tv-xz]{2,}|(?<=\. ?)\p{LC}|etc|usw|inc|co|max|min|ca|abs|tel|ggf)\."
)
_WITHOUT_FULL_STOPS = frozenset({"lo", "th"})


def match_edges(source: str, translation: str, source_language: str) -> str:
    if _PLAIN_START.match(source) and (stray := _STRAY_START.match(translation)):
        translation = stray["tags"] + translation[stray.end() :]
    if has_placeholders(translation):
        translation = _STRAY_AFTER_TAG.sub(lambda found: "-" if f"{found['tag']}-" in source else "", translation)
    end, stray = _PLAIN_END.match(source), _STRAY_END.match(translation)
    if not (end and stray) or source_language in _WITHOUT_FULL_STOPS:
        return translation
    if _ABBREVIATION.match(translation, 0, stray.end("mark")) or (end["pause"] and stray["mark"] not in ".。।"):
        return translation
    return translation[: stray.start()] + (end["pause"] or "") + stray["tags"]
