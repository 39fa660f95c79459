"""Work out what one output that is out of date is to become. Nothing is written here."""

from dataclasses import dataclass, field, replace
from typing import Any

from wordgate.commands.assets import asset_digest
from wordgate.commands.file_translator import FileTranslator
from wordgate.commands.journal import Order
from wordgate.commands.outputs import FileJob
from wordgate.core.errors import BadInputError, WordgateError
from wordgate.translation.formats.columns import column_list
from wordgate.translation.formats.registry import format_of
from wordgate.translation.updating.digests import file_digest
from wordgate.translation.updating.files import TextFile, is_text, merger_for, prose_of
from wordgate.translation.updating.merging import Excerpt, Remark
from wordgate.translation.updating.state import Entry

DETECTED_CHARACTERS = 4000
SURE_CONFIDENCE = 0.9
_ADOPTED = "adopted, as a translation of the source as it is now"
_DOUBTS_ABOUT_LANGUAGE = ("same_language", "nothing_to_translate")


@dataclass(frozen=True)
class Result:
    entry: Entry
    content: bytes | None  # None if the output stays as it is
    summary: str = ""
    remarks: list[Remark] = field(default_factory=list)


def content_digest(name: str, data: bytes, encoding: str | None) -> str:
    """For a text, the same whatever its encoding and line ends."""
    file_format = format_of(name)
    return file_digest(TextFile.read(file_format, data, encoding).text if is_text(file_format) else data)


class FileUpdate:
    def __init__(
        self, job: FileJob, entry: Entry | None, fields: dict[str, Any], translator: FileTranslator, place: str
    ) -> None:
        self.job, self.translator, self.place = job, translator, place
        self._format, self._data = format_of(job.source.name), job.read(fields.get("encoding"))
        self._before = job.output.read_bytes() if job.output.exists() else None
        self._entry = entry if self._before is not None else None
        # It decides what a passage is, so it stays as it was for as long as the output lasts.
        self._join_lines = (
            self._entry.join_lines if self._entry else fields["join_lines"] and self._format.name == "text"
        )
        self._fields: dict[str, Any] = fields | {"join_lines": self._join_lines}
        self._source_language = self._entry.src_lang if self._entry else ""
        self.answers: list[dict[str, Any]] = []

    def run(self, force: bool) -> Result:
        """`force` replaces an output that cannot be updated. Raises a WordgateError."""
        result = self._update_text(force) if is_text(self._format) else self._update_whole(force)
        if (self.job.output.read_bytes() if self.job.output.exists() else None) != self._before:
            raise WordgateError(f"{self.job.output} was edited while it was being updated. Run this again.")
        return result

    def _update_whole(self, force: bool) -> Result:
        """For a format whose edits cannot be told apart."""
        source_digest = file_digest(self._data)
        if self._before is not None and not self._entry:
            return Result(self._new_entry(source_digest), None, _ADOPTED)
        if self._before and self._entry and file_digest(self._before) != self._entry.output_digest and not force:
            reason = (
                f"People may have worked on {self.job.output}, and a {self.job.output.suffix} file cannot be merged."
            )
            raise BadInputError(f"{reason} Move it aside, or add --force to replace it.")
        content = self._translate_whole()
        return Result(replace(self._new_entry(source_digest), output_digest=file_digest(content)), content)

    def _update_text(self, force: bool) -> Result:
        self._source = TextFile.read(self._format, self._data, self._fields.get("encoding")).text
        self._merger = merger_for(self._format, self.job.language, self._source, self._join_lines)
        self._merger.asked_source = self._fields["src_lang"]
        self._merger.asked_columns = [str(each) for each in column_list(self._fields.get("columns")) or ()]
        if self._before is None:
            return self._afresh()
        try:
            output = TextFile.read(self._format, self._before)
        except BadInputError:  # whose advice is to name the encoding, but --encoding is the source's
            reason = "is not text in UTF-8 or UTF-16, so it is left as it is"
            raise BadInputError(f"{self.job.output} {reason}. Save it as UTF-8.") from None
        was_asset = (
            self._entry and not self._entry.records and self._entry.source_digest == asset_digest(self.job.output)
        )
        if (
            was_asset or not output.text.strip() or (not self._entry and output.text == self._source)
        ):  # no translation yet
            return self._afresh()
        try:
            self._merger.parse(output.text)
            return self._merge(output)
        except BadInputError as error:  # the server's own refusals are plain WordgateErrors
            if not force:
                advice = "Mend it, or add --force to replace it."
                raise BadInputError(f"{self.job.output} is left as it is. {error} {advice}") from None
        self.answers.clear()
        remark = Remark(1, "It could not be updated, so all of it was replaced", output.text.rstrip("\n"))
        return replace(self._afresh(), remarks=[remark])

    def _afresh(self) -> Result:
        content = self._translate_whole()
        text = TextFile.read(self._format, content).text
        entry = self._new_entry(file_digest(self._source))
        return Result(replace(entry, output_digest=file_digest(text), records=self._merger.record(text)), content)

    def _merge(self, output: TextFile) -> Result:
        if self._entry:
            merged = self._merger.merge(output.text, self._entry.records, self._translate_excerpt)
        else:
            merged = self._merger.adopt(output.text, self._translate_excerpt)
        file = self._merger.parse(merged.text)
        # Its format's writer sees to it that a page declares the encoding that it is now in.
        text = output.text if merged.text == output.text else file.write(merged.text).decode()
        is_own = self._entry and self._entry.output_digest == file_digest(output.text)
        entry = replace(self._new_entry(file_digest(self._source)), records=merged.records)
        entry = replace(entry, output_digest=file_digest(text) if is_own else "")
        content = None if text == output.text else output.holding(text)
        return Result(entry, content, "updated" if self._entry else _ADOPTED, merged.remarks)

    def _new_entry(self, source_digest: str) -> Entry:
        return Entry("", self.job.language, source_digest, "", self._source_language, self._join_lines)

    def _translate_whole(self) -> bytes:
        return self._ask(self._data, self._fields)

    def _translate_excerpt(self, excerpt: Excerpt) -> str:
        if not prose_of(self._merger, excerpt.text):
            return excerpt.text
        fields = {name: value for name, value in self._fields.items() if name != "encoding"}
        if excerpt.columns:  # a few new cells do not show which columns hold prose
            fields.setdefault("columns", ",".join(map(str, excerpt.columns)))
        if fields["src_lang"].lower() == "auto" and not self._merger.states_language:
            fields["src_lang"] = self._source_language or self._detect()
        content = self._ask(excerpt.text.encode(), fields)
        answer = self.answers[-1]
        for each in [*answer["warnings"], *answer.get("segments", ())]:
            if "line" in (location := each.get("location") or {}):
                each["location"] = {**location, "line": excerpt.source_line(location["line"])}
        return TextFile.read(self._format, content).text

    def _detect(self) -> str:
        """By the whole source, since what is new in it may be a word or two."""
        found = self.translator.detect(prose_of(self._merger, self._source)[:DETECTED_CHARACTERS])
        return found.language if found.confidence >= SURE_CONFIDENCE else "auto"

    def _ask(self, content: bytes, fields: dict[str, Any]) -> bytes:
        translation, answer = self.translator.translate(Order(self.job.source.suffix, content, fields), self.place)
        self.answers.append(answer)
        if not any(warning["code"] in _DOUBTS_ABOUT_LANGUAGE for warning in answer["warnings"]):
            self._source_language = answer["src_lang"]
        return translation
