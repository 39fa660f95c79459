"""An e-book: its title and description, its chapters in the spine's order, and then its contents."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from wordgate.core.errors import BadInputError
from wordgate.core.listing import first_few
from wordgate.core.pacing import pace
from wordgate.core.settings import Settings
from wordgate.translation.documents import Document, File, Notice
from wordgate.translation.formats.archives import Archive, in_chunks
from wordgate.translation.formats.epub.bilingual import Side, interleaved
from wordgate.translation.formats.epub.chapters import Chapter, ChapterReader, with_language
from wordgate.translation.formats.epub.initials import parted
from wordgate.translation.formats.epub.publication import (
    Contents,
    Item,
    PackageDocument,
    package_names,
    protected_by_drm,
    refuse_drm,
)
from wordgate.translation.formats.epub.rendering import add_passages
from wordgate.translation.formats.html.page import in_utf_8
from wordgate.translation.formats.reader import Reader
from wordgate.translation.languages.scripts import is_right_to_left, usual_form

_MIMETYPE = b"application/epub+zip"
_CHAPTER_TYPES = ("application/xhtml+xml", "text/html", "text/x-oeb1-document")
_TEXT_SUFFIXES = (".xhtml", ".html", ".htm", ".xml", ".opf", ".ncx", ".css")
_VERTICAL_SCRIPTS = frozenset({"Hans", "Hant", "Jpan"})
_VERTICAL = re.compile(rb"(writing-mode\s{0,9}:\s{0,9})(?:vertical|tb)-(?:rl|lr)\b")
_DIRECTIONS = {
    side: re.compile(rb"direction(?<![\w-]direction)\s{0,9}:\s{0,9}%b\b[^;}]{0,20}+;?" % side.encode())
    for side in ("ltr", "rtl")
}
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8}){0,4}")
MOST_FILES_NAMED = 5

Content = Iterable[bytes | bytearray]


class EpubReader(Reader):
    @staticmethod
    def unpacked_size(data: bytes, settings: Settings) -> int:
        archive = Archive(data, settings.max_unpacked_bytes)
        return archive.bounded_size(name for name in archive if name.endswith(_TEXT_SUFFIXES))

    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File:
        """A book in which nothing changes comes back byte for byte."""
        self._archive = archive = Archive(data, settings.max_unpacked_bytes)
        self._document: Document = []
        self._chapters: dict[Item, tuple[Chapter, list[str]]] = {}  # each with its rendered parts
        archive.bounded_size(name for name in archive if name.endswith(_TEXT_SUFFIXES))
        refuse_drm(archive)
        first, *other_renditions = package_names(archive)
        self._package = PackageDocument(archive, first, self.language, self.budget, self._document)
        self._package.read()
        # A missing file matters only if the spine has it.
        listed = [*self._package.spine, *(each for each in self._package.items.values() if each.name in archive)]
        items = list({each.name: each for each in listed if each.name != first}.values())
        chapters = [each for each in items if each.media_type in _CHAPTER_TYPES]
        contents = [each.name for each in items if each.media_type == "application/x-dtbncx+xml"]
        self._styles = [each.name for each in items if each.media_type == "text/css"]
        archive.bounded_size([first, *(each.name for each in chapters), *contents, *self._styles])
        for item in chapters:
            self._read_chapter(item, encoding, settings)
        self._contents = [Contents(archive, name, self.language, self.budget, self._document) for name in contents]
        for each in self._contents:
            each.read()
        archive.verify()
        return File(self._document, lambda _: self._write() or data, self._warnings(other_renditions))

    def _read_chapter(self, item: Item, encoding: str | None, settings: Settings) -> None:
        reader, data = ChapterReader(self._target, self.budget), self._archive.read(item.name)
        reader.file_name = self._archive.file_name(item.name)
        try:
            reader.unpacked_size(data, settings)
            reader.read(data, encoding, settings)
        except BadInputError as error:
            if "rights.xml" in self._archive or "meta-inf/rights.xml" in self._archive:  # Kobo lists no encryption
                raise protected_by_drm() from None
            raise BadInputError(f"In the chapter {reader.file_name[:100]!r}: {error}", error.code) from None
        results = add_passages(self._document, reader.chapter.document)
        self._chapters[item] = replace(reader.chapter, document=[]), results

    def _warnings(self, other_renditions: list[str]) -> list[Notice]:
        def naming(names: list[str]) -> str:
            return first_few([self._archive.file_name(name)[:100] for name in names], MOST_FILES_NAMED)

        warnings, package = [], self._package
        left = [each.name for each in package.spine if each.media_type not in _CHAPTER_TYPES] + other_renditions
        if left:
            warnings.append(Notice("not_translated", f"Only XHTML of the first rendition is read, not {naming(left)}."))
        if drawn := [item.name for item, (chapter, _) in self._chapters.items() if chapter.has_drawn_text]:
            warnings.append(Notice("not_translated", f"The text of SVG drawings is left, in {naming(drawn)}."))
        if not self.options.bilingual and any(chapter.has_readings for chapter, _ in self._chapters.values()):
            warnings.append(Notice("ruby_dropped", "Ruby is left out of translated sentences, with the words it read."))
        if package.is_fixed_layout:
            warnings.append(Notice("fixed_layout", "The book's pages are fixed, so longer text may not fit them."))
        if any(each.media_type == "application/smil+xml" for each in package.items.values()):
            warnings.append(Notice("not_translated", "The book's narration is still in its own language."))
        return warnings

    def _write(self) -> bytes | None:
        """None if nothing has changed."""
        pages = {}
        for item, (chapter, results) in self._chapters.items():
            pace()
            if (page := parted("".join(results))) != chapter.source:
                pages[item] = page
        self._package.fill_descriptions()
        parts = [self._package, *self._contents]
        if not pages and not any(each.edits for each in parts):
            return None
        changed: dict[str, Content] = {item.name: in_chunks(self._finished(item, page)) for item, page in pages.items()}
        changed["mimetype"] = [_MIMETYPE]
        lengths = [len(each.source) * (1 if each.is_right_to_left else -1) for each, _ in self._chapters.values()]
        old, new = ("rtl" if each else "ltr" for each in (sum(lengths) > 0, is_right_to_left(self.language)))
        may_be_vertical = self.options.bilingual or usual_form(self.language).script in _VERTICAL_SCRIPTS
        changed |= self._restyled(old if old != new else None, may_be_vertical)
        # Pages of vertical writing turn as those of Arabic do.
        progression = None if self.options.bilingual or (may_be_vertical and old == "ltr") else new
        self._package.describe(self.options.bilingual, progression)
        for each in self._contents:
            each.describe()
        return self._archive.write(changed | {each.name: each.chunks() for each in parts}, {})

    def _finished(self, item: Item, page: str) -> bytes:
        chapter, _ = self._chapters[item]
        names = ["lang", "xml:lang"] if self._package.is_epub_3 else ["xml:lang"]  # XHTML 1.1 has no `lang`
        old_language = chapter.language or self._package.old_language
        # An entry of the contents may hold only its link.
        if not self.options.bilingual or item.is_navigation:
            return with_language(page, self.language, old_language, chapter.is_right_to_left, names)
        old = Side(old_language if _LANGUAGE_TAG.fullmatch(old_language) else "und", chapter.is_right_to_left)
        new = Side(self.language, is_right_to_left(self.language))
        return in_utf_8(interleaved(chapter.source, page, (old, new), names))

    def _restyled(self, old_direction: str | None, may_be_vertical: bool) -> Iterator[tuple[str, Content]]:
        """A style's direction would count before a chapter's `dir`."""
        for name in self._styles:
            styles = old = self._archive.read(name)
            if not may_be_vertical:
                styles = _replaced(_VERTICAL, lambda found: found[1] + b"horizontal-tb", styles)
            if old_direction:
                styles = _replaced(_DIRECTIONS[old_direction], lambda _: b"", styles)
            if styles != old:
                yield name, in_chunks(styles)


def _replaced(pattern: re.Pattern[bytes], replacement: Callable[[re.Match[bytes]], bytes], styles: bytes) -> bytes:
    def paced(found: re.Match[bytes]) -> bytes:
        pace()
        return replacement(found)

    return pattern.sub(paced, styles)
