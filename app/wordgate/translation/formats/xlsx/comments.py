"""Notes, and the threaded comments of Excel 365, which also leave a copy of themselves in a note."""

import re
from collections import defaultdict
from functools import partial

from wordgate.core.pacing import pace
from wordgate.translation.documents import Location, unless_unchanged
from wordgate.translation.formats.runs import Formatting, read_runs
from wordgate.translation.formats.xlsx.parts import LONGEST_CELL, Book, Part, RichText, decoded, length_of
from wordgate.translation.formats.xml_elements import Element, find_elements, set_attribute
from wordgate.translation.text.placeholders import ANY, Placeholders
from wordgate.translation.text.segmenting import has_letters

_SIGNATURE = re.compile(r"[^\n:]{1,100}:\s*")


class Comments:
    """Of one sheet. Its threads are read first."""

    def __init__(self, sheet: str, book: Book) -> None:
        self._sheet, self._book = sheet, book
        self._threads: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by cell: each source and translation
        self._copies: list[tuple[Part, str, Element, RichText]] = []

    def read_threads(self, part: Part) -> None:
        find_elements(part.xml, {"threadedComment"}, lambda comment, _: self._add_threaded(part, comment))

    def read_notes(self, part: Part) -> None:
        authors: set[str] = set()

        def add(element: Element, _: list[Element]) -> None:
            if element.name == "author":
                authors.add(decoded(element.text))
            elif holder := element.first("text"):
                part.prefix, cell, rich = holder.prefix, element.get("ref"), RichText.of(part.xml, holder)
                if cell in self._threads:
                    self._copies.append((part, cell, holder, rich))
                elif rich.texts:
                    self._add_note(part, holder, rich, authors, self._locate(cell))

        find_elements(part.xml, {"author", "comment"}, add)

    def write_copies(self) -> None:
        for part, cell, holder, rich in self._copies:
            rest, pieces = rich.plain, []
            for source, translation in reversed(self._threads.pop(cell, [])):  # Excel's own notice comes first
                pace()
                before, found, after = rest.rpartition(source)
                if found:
                    rest = before
                    pieces += [after, translation]
            if pieces:
                text = rest + "".join(reversed(pieces))
                part.edits.append(holder.filled(part.rich_content(rich.looks[:1], [text])))

    def _locate(self, cell: str) -> Location:
        return {"sheet": self._sheet, "cell": cell[:20], "part": "comment"}

    def _add_note(self, part: Part, holder: Element, rich: RichText, authors: set[str], location: Location) -> None:
        """Excel begins a note with its author's name."""
        found = _SIGNATURE.match(rich.texts[0])
        signature = found[0] if found and found[0].rstrip().removesuffix(":") in authors else ""

        def fill(texts: list[str]) -> None:
            texts = [signature + texts[0], *texts[1:]] if rest else [signature, *texts]
            if self._book.fits("".join(texts), LONGEST_CELL, rich.plain, location):
                part.edits.append(holder.filled(part.rich_content(rich.looks, texts)))

        rest = rich.texts[0].removeprefix(signature)
        first = 0 if rest else 1
        formatting = Formatting(rich.emphases[first:], self._book.warnings)
        if passage := read_runs([rest, *rich.texts[1:]][first:], fill, location, self._book.budget, formatting):
            self._book.document.append(passage)

    def _add_threaded(self, part: Part, comment: Element) -> None:
        """A mention is stored as a place in the text, so it is hidden, and its place is counted again."""
        thread = self._threads[comment.get("ref")]
        if not (holder := comment.first("text")) or not has_letters(source := decoded(holder.text)):
            return
        self._book.budget.check(len(source))
        placeholders, units = Placeholders(source), source.encode("utf-16-le")
        mentions: dict[str, Element] = {}
        pieces, position = [], 0
        for start, end, mention in sorted(map(_place_of, comment.descendants("mention")), key=lambda each: each[0]):
            if position <= start < end <= len(units):
                hidden = placeholders.ordered(units[start:end].decode("utf-16-le", "replace"))
                mentions[hidden] = mention
                pieces += [units[position:start].decode("utf-16-le", "replace"), hidden]
                position = end
        text = "".join(pieces) + units[position:].decode("utf-16-le", "replace")
        render = partial(_write_threaded, part, holder, placeholders, mentions, thread, source)
        passage = unless_unchanged(text, "", render, placeholders.originals, self._locate(comment.get("ref")))
        self._book.document.append(self._book.budget.add(passage))


def _place_of(mention: Element) -> tuple[int, int, Element]:
    """In bytes of UTF-16."""
    start, length = (
        int(each) if each.isdecimal() else 0 for each in (mention.get("startIndex")[:9], mention.get("length")[:9])
    )
    return 2 * start, 2 * (start + length), mention


def _write_threaded(
    part: Part,
    holder: Element,
    placeholders: Placeholders,
    mentions: dict[str, Element],
    thread: list[tuple[str, str]],
    source: str,
    translation: str,
) -> str:
    start = position = 0
    for found in ANY.finditer(translation):
        if mention := mentions.pop(found[0], None):
            start += length_of(placeholders.reveal(translation[position : found.start()]))
            position = found.start()
            part.edits.append(set_attribute(part.xml, mention, "startIndex", str(start)))
    text = placeholders.reveal(translation)
    part.edits.append(holder.filled(part.content(text)))
    thread.append((source, text))
    return ""
