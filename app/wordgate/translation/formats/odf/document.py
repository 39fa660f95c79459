"""The readers of .odt, .odp and .ods. A file in which nothing changes comes back byte for byte."""

from collections import defaultdict
from collections.abc import Sequence

from wordgate.core.pacing import pace
from wordgate.core.settings import Settings
from wordgate.translation.documents import File, Passage, SentenceNotice
from wordgate.translation.formats.archives import SIGNED
from wordgate.translation.formats.bad_files import damaged
from wordgate.translation.formats.docx.comments import describe_doubts
from wordgate.translation.formats.odf.body import BodyReader, Reading
from wordgate.translation.formats.odf.language import Target
from wordgate.translation.formats.odf.package import CONTENT, META, STYLES, SUFFIXES, OpenDocument
from wordgate.translation.formats.odf.parts import Part
from wordgate.translation.formats.odf.sheets import SheetsReader
from wordgate.translation.formats.odf.slides import SlidesReader
from wordgate.translation.formats.odf.styles import Styles
from wordgate.translation.formats.reader import Reader
from wordgate.translation.formats.xml_elements import Element, escaped, find_elements

SAMPLED_PASSAGES, SAMPLE_CHARACTERS = 100, 200


class OdtReader(Reader):
    kind = "text"  # what office:body holds

    @staticmethod
    def unpacked_size(data: bytes, settings: Settings) -> int:
        return OpenDocument(data, settings.max_unpacked_bytes).xml_bytes

    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File:
        package = OpenDocument(data, settings.max_unpacked_bytes)
        package.check_kind(self.kind)
        reading, shared = Reading(package, self.budget), None
        if STYLES in package:
            (masters := self._styles_reader(reading)).read()
            shared = masters.styles
        # The body comes first, though it needs the styles.
        outside, reading.document = reading.document, []
        body = self._content_reader(reading, shared)
        body.read()
        if body.kind != self.kind:
            raise damaged(f"its content is not that of an {SUFFIXES[self.kind]} file")
        if not self._is_partial:
            reading.document += outside
        target = None if self._is_partial else Target(self.language, _sample(reading), self.kind)
        writer = _Writer(data, reading, body, target)
        package.verify()
        if package.is_signed:
            reading.warnings.add(SIGNED)
        return File(
            reading.document, writer.write, reading.warnings.notices, writer.mark if self.kind == "text" else None
        )

    @property
    def _is_partial(self) -> bool:
        """Whether only some columns are translated, so that the file keeps its language."""
        return bool(self.options.columns) and self.kind == "spreadsheet"

    def _styles_reader(self, reading: Reading) -> BodyReader:
        return BodyReader(reading, STYLES)

    def _content_reader(self, reading: Reading, shared: Styles | None) -> BodyReader:
        return BodyReader(reading, CONTENT, shared)


class OdpReader(OdtReader):
    kind = "presentation"

    def _styles_reader(self, reading: Reading) -> BodyReader:
        return SlidesReader(reading, STYLES)

    def _content_reader(self, reading: Reading, shared: Styles | None) -> BodyReader:
        return SlidesReader(reading, CONTENT, shared)


class OdsReader(OdtReader):
    kind = "spreadsheet"

    def _content_reader(self, reading: Reading, shared: Styles | None) -> BodyReader:
        return SheetsReader(reading, CONTENT, shared, self.options.columns)


def _sample(reading: Reading) -> str:
    spread = reading.document[:: len(reading.document) // SAMPLED_PASSAGES + 1]
    return " ".join(each.text[:SAMPLE_CHARACTERS] for each in spread if isinstance(each, Passage))


class _Writer:
    def __init__(self, data: bytes, reading: Reading, body: BodyReader, target: Target | None) -> None:
        self._data, self._reading, self._body, self._target = data, reading, body, target
        self._comments: dict[int, list[str]] = defaultdict(list)  # the lines of each, by its place in the body
        self._meta = Part(META, reading.package.read_xml(META)) if META in reading.package else None
        self._languages: list[Element] = []
        if self._meta:
            find_elements(self._meta.xml, ("language",), lambda element, _: self._languages.append(element))

    def write(self, _: str) -> bytes:
        parts = [each.part for each in self._reading.styles]
        if any(part.is_changed for part in parts):
            self._finish_translation()
        for position, lines in self._comments.items():
            self._body.part.replace(position, position, self._comment(lines))
        changed = {part.name: part.chunks() for part in (*parts, self._meta) if part and part.is_changed}
        return self._reading.package.write(changed, {}) if changed else self._data

    def _finish_translation(self) -> None:
        if self._target:
            for styles in self._reading.styles:
                self._target.set_styles(styles)
        for step in self._reading.before_writing:
            pace()
            step()
        for styles in self._reading.styles:
            styles.write()
        if self._target and self._meta and self._languages:
            self._meta.apply(self._languages[0].filled(self._target.tag.encode()))

    def mark(self, doubts: Sequence[SentenceNotice]) -> bool:
        """One comment for each paragraph. Those about any other part go on the body's first, and name their place."""
        if not (places := self._body.paragraphs):
            return False
        by_place: dict[tuple[str, int], list[SentenceNotice]] = defaultdict(list)
        for doubt in doubts:
            pace()
            assert doubt.location, "each passage has one"
            by_place[str(doubt.location.get("part", "")), int(doubt.location["paragraph"])].append(doubt)
        for (label, number), said in by_place.items():
            is_elsewhere = bool(label) or number not in places
            lines = self._comments[next(iter(places.values())) if is_elsewhere else places[number]]
            lines += [f"In paragraph {number} of the {label or 'body'}:"] * is_elsewhere
            lines += describe_doubts(said)
        return True

    def _comment(self, lines: list[str]) -> bytes:
        pace()
        annotation, creator, p = map(self._body.part.qualified, ("office:annotation", "dc:creator", "text:p"))
        content = "".join(f"<{p}>{escaped(line)}</{p}>" for line in lines)
        return self._body.part.encode(f"<{annotation}><{creator}>Wordgate</{creator}>{content}</{annotation}>")
