"""Read a number through the tags that part it, as in `<b>9</b> p.m.`."""

from functools import cached_property

import regex

from wordgate.translation.text.placeholders import CLOSING, OPENING, TAG, enclose, has_placeholders, tags_in

# These tags do part what is around them: a break between words, an exponent, and a footnote's mark after "2020."
_PARTING = rf"(?<=[\p{{L}}\d]){TAG.pattern}++(?=\d)|(?<=\p{{L}}){TAG.pattern}++(?=\p{{L}})"
_FOOTNOTE = rf"(?<=\d[.,]){TAG.pattern}++(?!\d{{3}})"
_TAGS = regex.compile(rf"(?:{_PARTING}|{_FOOTNOTE})(*SKIP)(*FAIL)|{TAG.pattern}++")


class Untagged:
    def __init__(self, tagged: str) -> None:
        self._tagged, self.text = tagged, _TAGS.sub("", tagged) if has_placeholders(tagged) else tagged

    @cached_property
    def _places(self) -> list[int]:
        removed = {place for tags in _TAGS.finditer(self._tagged) for place in range(*tags.span())}
        return [place for place in range(len(self._tagged)) if place not in removed]

    def replacement(self, start: int, end: int, written: str) -> tuple[int, int, str]:
        """From a change to `text`, the same change to the tagged text, which keeps all its tags in their order."""
        tagged, places = self._tagged, self._places[start:end]
        start, end = places[0], places[-1] + 1
        if end - start == len(places):
            return start, end, written
        # With their partners, so that the span can move as a whole.
        while start and OPENING.match(tagged[start - 1]):
            start -= 1
        while CLOSING.match(tagged, end):
            end += 1
        if len(written) == len(places):
            characters = dict(zip(places, written, strict=True))
            return start, end, "".join(characters.get(place, tagged[place]) for place in range(start, end))
        return start, end, enclose(TAG.sub("", written), tags_in(tagged[start:end]))
