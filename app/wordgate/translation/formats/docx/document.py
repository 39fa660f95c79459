"""Word documents. A paragraph is a passage, and each stretch of one formatting keeps its own words."""

import heapq
import html
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, pairwise
from operator import attrgetter

from wordgate.core.errors import BadInputError, TooLargeError
from wordgate.core.pacing import pace
from wordgate.translation.documents import Document, File, Location, Notice, SentenceNotice
from wordgate.translation.formats.archives import CHUNK_BYTES, in_chunks
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.docx.comments import (
    CommentsPart,
    Listing,
    NewParts,
    anchors,
    comment,
    describe_doubts,
)
from wordgate.translation.formats.docx.parts import PartReader, Stretch
from wordgate.translation.formats.docx.settings import Target
from wordgate.translation.formats.limits import Budget
from wordgate.translation.formats.notices import Warnings
from wordgate.translation.formats.packages import Package, PackageReader
from wordgate.translation.formats.runs import Formatting, read_runs
from wordgate.translation.formats.xml_elements import Edit, safe_encoding
from wordgate.translation.formats.xml_parser import end_of_tag
from wordgate.translation.languages.scripts import RIGHT_TO_LEFT_LETTER
from wordgate.translation.text.segmenting import has_letters

_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
# In the order of reading. Styles have no text, but name the language of whatever is typed later.
_BODY = "document.main"
_READ = (_BODY, "header", "footer", "footnotes", "endnotes", "comments", "styles")
# Word allows a comment nowhere else.
_TAKE_COMMENTS = (_BODY, "footnotes", "endnotes")
_SPACE_ATTRIBUTE = re.compile(rb"""\sxml:space\s*+=\s*+(?:"\w*+"|'\w*+')""")
_OBJECT_FOLDERS = ("word/charts/", "word/diagrams/", "word/embeddings/")
OBJECT_KEPT = Notice(
    "object_not_translated", "The document has a chart, SmartArt or an embedded object, whose text is not translated."
)


class DocxReader(PackageReader):
    def parse(self, package: Package, data: bytes) -> File:
        target = Target(self.language)
        if _TYPE.format(_BODY) not in package.content_types.values():
            raise damaged("it has no text of a Word document")
        document: Document = []
        warnings = Warnings()
        parts = {
            label: _Part(name, package.read_xml(name), label, target, document, self.budget, warnings)
            for label, name in _labelled_parts(package)
        }
        if any(name.startswith(_OBJECT_FOLDERS) and package.size_of(name) for name in package):
            warnings.add(OBJECT_KEPT)
        writer = _Writer(data, package, parts)
        return File(document, writer.write, warnings.notices, writer.mark)


class _Writer:
    def __init__(self, data: bytes, package: Package, parts: "dict[str, _Part]") -> None:
        self._data, self._package, self._parts = data, package, parts  # by their labels
        self._new = NewParts()

    def write(self, _: str) -> bytes:
        parts = self._parts.values()
        is_translated = any(part.is_changed for part in parts)
        changed: dict[str, Iterable[bytes | bytearray]] = {
            part.name: part.chunks(is_translated) for part in parts if part.marks or (is_translated and part.edits)
        }
        changed |= {name: in_chunks(content) for name, content in self._new.changed.items()}
        return self._package.write(changed, self._new.added) if changed else self._data

    def mark(self, doubts: Sequence[SentenceNotice]) -> bool:
        """One comment for each paragraph. Where Word allows none, as in a header, it goes on the body's first."""
        body, by_place = self._parts[_BODY], _by_paragraph(doubts)
        taken = {each for part in self._parts.values() for each in part.comment_ids}
        free = (number for number in count() if str(number) not in taken)
        comments: list[bytes] = []
        anchored: dict[tuple[_Part, int], list[int]] = defaultdict(list)
        for ((label, paragraph), said), number in zip(by_place.items(), free, strict=False):
            part, lines = self._parts[label], describe_doubts(said)
            if label not in _TAKE_COMMENTS:
                part, paragraph, lines = body, 1, chain([f"In paragraph {paragraph} of the {label}:"], lines)
            if paragraph not in part.paragraphs:
                return False
            comments.append(comment(number, lines, body.namespace))
            anchored[part, paragraph].append(number)
        try:
            self._store(b"".join(comments), body)
        except (BadInputError, TooLargeError):  # the translation is still worth having
            return False
        for (part, paragraph), numbers in anchored.items():
            pace()
            part.marks += anchors(part.xml, part.paragraphs[paragraph], numbers, part.namespace)
        return True

    def _store(self, comments: bytes, body: "_Part") -> None:
        holder = CommentsPart(self._package, body.name)
        if part := next((part for part in self._parts.values() if part.name == holder.name), None):
            part.marks.append(Listing(part.xml).appending(comments))
        else:
            self._new = holder.create(comments, body.namespace)


def _by_paragraph(doubts: Sequence[SentenceNotice]) -> dict[tuple[str, int], list[SentenceNotice]]:
    by_place: dict[tuple[str, int], list[SentenceNotice]] = defaultdict(list)
    for doubt in doubts:
        pace()
        assert doubt.location, "each passage has one"
        by_place[str(doubt.location.get("part", _BODY)), int(doubt.location["paragraph"])].append(doubt)
    return by_place


def _labelled_parts(package: Package) -> Iterator[tuple[str, str]]:
    """What a location calls each part, as in `header` and `header 2`, and its name in the package."""
    for kind in _READ:
        names = [name for name, content_type in package.content_types.items() if content_type == _TYPE.format(kind)]
        for number, name in enumerate(names, 1):
            yield kind if number == 1 else f"{kind} {number}", name


class _Edits:
    """In columns, since a document may have a run for each letter and an object for each would take too much."""

    def __init__(self) -> None:
        self._starts, self._ends = array("I"), array("I")
        self._contents: list[bytes] = []

    def __len__(self) -> int:
        return len(self._contents)

    def __getitem__(self, i: int) -> Edit:
        return Edit(self._starts[i], self._ends[i], self._contents[i])

    def add(self, edit: Edit) -> None:
        self._starts.append(edit.start)
        self._ends.append(edit.end)
        self._contents.append(edit.content)

    def in_order(self) -> Iterator[Edit]:
        """Of those that begin at one place, only the last."""
        latest = array("I")
        for i in sorted(range(len(self)), key=self._starts.__getitem__):
            pace()
            if latest and self._starts[latest[-1]] == self._starts[i]:
                latest.pop()
            latest.append(i)
        return map(self.__getitem__, latest)


class _Part:
    """Its XML, and the changes to make to it. Its passages are added to `document`."""

    def __init__(
        self,
        name: str,
        xml: bytearray,
        label: str,
        target: Target,
        document: Document,
        budget: Budget,
        warnings: Warnings,
    ) -> None:
        self._warnings = warnings
        self.xml, self._label, self._target, self.is_changed = xml, label, target, False
        self._encoding = safe_encoding(xml)
        self.name, self.edits = name, _Edits()
        self.marks: list[Edit] = []  # comments and their anchors
        # For each w:t element: its place, and the edit that gives its run the target's language.
        self._places, self._runs = _Edits(), _Edits()
        reader = PartReader(xml, target, budget, partial(self._add, document, budget), self.edits.add)
        reader.read()
        self.namespace, self.paragraphs, self.comment_ids = reader.namespace, reader.paragraphs, reader.comment_ids

    def chunks(self, is_translated: bool) -> Iterator[bytes | bytearray]:
        """Where a paragraph's new settings and an anchor go in at one place, the settings come first."""
        position, by_start = 0, attrgetter("start")
        edits = self.edits.in_order() if is_translated else iter(())
        for edit in chain(
            heapq.merge(edits, sorted(self.marks, key=by_start), key=by_start),
            [Edit(len(self.xml), len(self.xml), b"")],
        ):
            pace()
            for start in range(position, edit.start, CHUNK_BYTES):
                yield self.xml[start : min(start + CHUNK_BYTES, edit.start)]
            yield from in_chunks(edit.content)
            position = edit.end

    def _add(self, document: Document, budget: Budget, stretches: list[Stretch], paragraph: int) -> None:
        texts = ["".join(stretch.texts) for stretch in stretches]
        firsts = array("I", [len(self._places)])  # of each stretch, and of what follows
        links = {i for i, stretch in enumerate(stretches) if stretch.is_link and has_letters(texts[i])}
        formatting = Formatting([stretch.emphasis for stretch in stretches], self._warnings, links)
        if not (passage := read_runs(texts, partial(self._fill, firsts), self._locate(paragraph), budget, formatting)):
            return
        document.append(passage)
        for stretch in stretches:
            for place in stretch.places:
                pace()
                self._places.add(Edit(place.start, place.end, b""))
                self._runs.add(place.run or Edit(0, 0, b""))
            firsts.append(len(self._places))

    def _locate(self, paragraph: int) -> Location:
        return {"paragraph": paragraph} if self._label == _BODY else {"paragraph": paragraph, "part": self._label}

    def _fill(self, firsts: Sequence[int], texts: list[str]) -> None:
        self.is_changed = True
        for (first, stop), text in zip(pairwise(firsts), texts, strict=True):
            for i in range(first, stop):
                self._set_text(self._places[i], text if i == first else "")
            # Word leaves it undefined how a run is shown that is marked as right-to-left and has only a Latin name.
            is_other_script = has_letters(text) and not RIGHT_TO_LEFT_LETTER.search(text)
            if not (is_other_script and self._target.is_right_to_left):
                self.edits.add(self._runs[first])

    def _set_text(self, place: Edit, text: str) -> None:
        pace()
        tag = bytes(self.xml[place.start : end_of_tag(self.xml, place.start) - 1])
        tag = _SPACE_ATTRIBUTE.sub(b"", tag) + b' xml:space="preserve">'
        content = tag + html.escape(text, quote=False).encode(self._encoding, "xmlcharrefreplace")
        # The first byte stays, so that a run's new settings can go before it.
        self.edits.add(Edit(place.start + 1, place.end, content[1:]))
