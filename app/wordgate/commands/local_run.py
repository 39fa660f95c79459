"""Translate a long file in this process, and save each sentence as a job would, but not in the user's store."""

from contextlib import closing

from wordgate.api.http.validation import validate
from wordgate.api.protocols.native.files import FileRequest
from wordgate.api.python.connection import Events
from wordgate.api.python.files import Order
from wordgate.commands.journal import Journal
from wordgate.commands.terminal import tell
from wordgate.runtime import Runtime
from wordgate.store.jobs.records import dump_outcome, load_outcome
from wordgate.translation.reporting import Outcome, describe_segments
from wordgate.translation.sources import Upload
from wordgate.translation.updating.digests import file_digest


class _SavedSentences:
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._name = journal, name
        self.earlier: dict[str, str] = dict(journal.read(name))

    def get(self, text: str) -> Outcome | None:
        saved = self.earlier.get(file_digest(text))
        return load_outcome(saved) if saved else None

    def put(self, text: str, outcome: Outcome) -> None:
        self._journal.append(self._name, [file_digest(text), dump_outcome(outcome)])


def local_events(runtime: Runtime, order: Order, journal: Journal, name: str) -> Events:
    """As those of POST /translate/file, but that the content is bytes. Raises a WordgateError."""
    asked, saved = validate(FileRequest, order.fields, strict=False), _SavedSentences(journal, name)
    upload = Upload(*order.upload["file"], asked.encoding)
    if saved.earlier:
        tell(f"Carrying on after {len(saved.earlier)} sentences.")
    with runtime.translation.start(upload, asked.options_for(runtime, "")) as run:
        run.saved = saved
        with closing(run.deltas()) as deltas:
            yield from (("delta", {"progress": delta.progress}) for delta in deltas)
        file = upload.write(run)
    answer = {"content": file.content, "src_lang": file.source, "warnings": list(map(vars, file.warnings))}
    yield "done", answer | {"segments": describe_segments(run.results)}
