"""An Office document: an archive whose parts have content types, and relationships to each other."""

import posixpath
from abc import abstractmethod
from dataclasses import dataclass
from urllib.parse import unquote

from wordgate.core.settings import Settings
from wordgate.translation.documents import File
from wordgate.translation.formats.archives import MAX_INDEX_BYTES, SIGNED, Archive, linked_name
from wordgate.translation.formats.bad_files import too_many
from wordgate.translation.formats.reader import Reader
from wordgate.translation.formats.xml_parser import XmlParser

CONTENT_TYPES = "[content_types].xml"


@dataclass(frozen=True, slots=True)
class Relationship:
    kind: str  # the last part of its type, such as "slide"
    target: str  # a part's name


class Package(Archive):
    def __init__(self, data: bytes, max_unpacked_bytes: int) -> None:
        super().__init__(data, max_unpacked_bytes)
        self.content_types = self._read_content_types()
        self.xml_bytes = self.bounded_size(filter(self.is_xml, self))

    def relationships(self, name: str, only_xml: bool = True) -> dict[str, Relationship]:
        """A part's, or with "" the package's, by their ids. Only those to parts that exist."""
        found = {}

        def start(_: str, attributes: dict[str, str]) -> None:
            target = linked_name(name, attributes.get("Target", "")[:1000])
            if attributes.get("TargetMode") != "External" and target in self and (self.is_xml(target) or not only_xml):
                found[attributes.get("Id", "")] = Relationship(attributes.get("Type", "").rpartition("/")[2], target)

        folder, own = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{own}.rels")) in self:
            XmlParser(start).parse(self.read_xml(listing))
        return found

    def _read_content_types(self) -> dict[str, str]:
        by_name, by_extension = {}, {}

        def start(_: str, attributes: dict[str, str]) -> None:
            content_type = attributes.get("ContentType", "").lower()[:200]
            if "PartName" in attributes:
                by_name[unquote(attributes["PartName"][:1000]).lower().lstrip("/")] = content_type
            elif "Extension" in attributes:
                by_extension[attributes["Extension"].lower()] = content_type

        if self.size_of(CONTENT_TYPES) > MAX_INDEX_BYTES:
            raise too_many(MAX_INDEX_BYTES, "bytes in its list of parts")
        XmlParser(start).parse(self.read_xml(CONTENT_TYPES))
        by_name[CONTENT_TYPES] = "application/xml"  # .NET gives its extension the main part's type
        return {name: by_name.get(name) or by_extension.get(name.rpartition(".")[2], "") for name in self}

    def is_xml(self, name: str) -> bool:
        content_type = self.content_types[name]
        return name.endswith((".xml", ".rels")) or ("xml" in content_type[-3:] and content_type != "image/svg+xml")

    @property
    def is_signed(self) -> bool:
        return any(each.endswith("digital-signature-xmlsignature+xml") for each in self.content_types.values())


class PackageReader(Reader):
    """A file that waits for room holds only its bytes, so its list of parts is read once to weigh it, and again."""

    @staticmethod
    def unpacked_size(data: bytes, settings: Settings) -> int:
        return Package(data, settings.max_unpacked_bytes).xml_bytes

    def read(self, data: bytes, encoding: str | None, settings: Settings) -> File:
        package = Package(data, settings.max_unpacked_bytes)
        file = self.parse(package, data)
        package.verify()
        if package.is_signed:
            file.warnings.append(SIGNED)
        return file

    @abstractmethod
    def parse(self, package: Package, data: bytes) -> File:
        """If nothing changes, the file writes `data`, byte for byte."""
