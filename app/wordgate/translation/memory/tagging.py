"""A sentence with its format's markup spelt out, so that a person can edit it and a memory can keep it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from wordgate.translation.memory.arguments import are_numbered_in
from wordgate.translation.text.placeholders import ANY, CLOSING, ORDERED, TAG, keeps_structure, partner

LONGEST_SPELLING = 200
MADE_UP = re.compile(r"</?g\d+>|<x\d+/>")


class TaggedText:
    """A pair of tags is `<g1>` and `</g1>`. Anything else is as it was typed or, failing that, `<x2/>`."""

    def __init__(self, text: str, originals: Mapping[str, object] | None) -> None:
        """`originals` are those of the format's placeholders in it, and None for plain text."""
        self._source, self._spellings = text, dict[str, str]()
        if originals is not None:
            self._choose_spellings(originals)
        self.text = self.spell(text)

    def spell(self, text: str) -> str:
        """For its translation."""
        return ANY.sub(lambda found: self._spellings.get(found[0], found[0]), text) if self._spellings else text

    def restore(self, translation: str) -> str | None:
        """With the format's placeholders again. None if they would not work there."""
        if not self._spellings:
            return translation
        source = ANY.sub(lambda found: found[0] if self._spellings[found[0]] else "", self._source)
        waiting = defaultdict(list)
        if are_numbered_in(translation, [self._spellings[each] for each in ORDERED.findall(source)]):
            source = ORDERED.sub("", source)
        for placeholder in reversed(ANY.findall(source)):
            waiting[self._spellings[placeholder]].append(placeholder)
        spelt = re.compile("|".join(map(re.escape, sorted(waiting, key=len, reverse=True))) or "(?!)")
        restored = spelt.sub(lambda found: waiting[found[0]].pop() if waiting[found[0]] else found[0], translation)
        is_whole = len(MADE_UP.findall(restored)) <= len(MADE_UP.findall(self._source))
        return restored if is_whole and keeps_structure(source, restored) else None

    def _choose_spellings(self, originals: Mapping[str, object]) -> None:
        taken = {each.strip("</gx>") for each in MADE_UP.findall(self._source)}
        free = (number for number in count(1) if str(number) not in taken)
        numbers: dict[str, int] = {}
        placeholders, lone_opening = dict.fromkeys(ANY.findall(self._source)), None
        for placeholder in placeholders:
            original = originals.get(placeholder)
            if TAG.match(placeholder) and original == "":  # it writes nothing, and only guards against a model's slip
                self._spellings[placeholder] = ""
            elif TAG.match(placeholder):
                other: str | None = partner(placeholder)
                if other not in placeholders:  # as where a Word file's formatting changes
                    other, lone_opening = (lone_opening, None) if CLOSING.match(placeholder) else (None, placeholder)
                number = numbers[placeholder] = numbers.get(other or "") or next(free)
                self._spellings[placeholder] = f"</g{number}>" if CLOSING.match(placeholder) else f"<g{number}>"
            elif isinstance(original, str) and self._can_stand(original):
                self._spellings[placeholder] = original
            else:
                self._spellings[placeholder] = f"<x{next(free)}/>"

    def _can_stand(self, original: str) -> bool:
        """Whether it can be told from the prose, and be typed."""
        is_plain = original.isprintable() and original == original.strip() and not MADE_UP.search(original)
        return is_plain and 0 < len(original) <= LONGEST_SPELLING and original not in self._source
