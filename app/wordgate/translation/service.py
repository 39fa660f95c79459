"""The one way into translation, for every protocol, the command and the adapters.

A request goes from here through sources.py (its format's reader), planner.py (its language and its sentences),
router.py (its models), run.py (all its sentences side by side), second_opinions.py (other routes, if it is doubtful),
pivoting.py (one model after the other), repairing.py (checks and repairs), sentences.py (masking), engine_client.py and
sentence_cache.py, to the engine. reporting.py gives each sentence its warnings.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from typing import Any

from wordgate.core import quarantine
from wordgate.core.admission import Admission, Ticket, WaitLimit
from wordgate.core.errors import TooLargeError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.pacing import giving_way
from wordgate.core.settings import Settings
from wordgate.translation.documents import Passage
from wordgate.translation.engine_client import SENTENCES_AT_ONCE, EngineClient, estimate_tokens, least_tokens
from wordgate.translation.formats.limits import reporting_prose
from wordgate.translation.glossary.terms import Glossary
from wordgate.translation.languages import language_codes
from wordgate.translation.languages.detection import Detection, Detector
from wordgate.translation.plan import DocumentPlan
from wordgate.translation.repairing import Repairs
from wordgate.translation.request import DEFAULT_BEAMS, Options, Translation
from wordgate.translation.router import Router
from wordgate.translation.run import SavedSentences, TranslationRun
from wordgate.translation.sources import Strings, Upload, check_characters
from wordgate.translation.text.keep_patterns import KeepPatterns
from wordgate.translation.translators.base import Translator
from wordgate.translation.translators.pool import TranslatorPool

# A document counts for what it feeds in at once.
MOST_HELD_TOKENS = SENTENCES_AT_ONCE * 32
# Markup counts by its size: for much while it is parsed, and then only for the memory that it keeps.
PARSED_BYTES_PER_TOKEN = 256
KEPT_BYTES_PER_TOKEN = 4096


class TranslationService:
    """Its methods block the calling greenlet and raise a WordgateError; an exception thrown in drops the work."""

    def __init__(
        self,
        pool: TranslatorPool,
        detector: Detector,
        settings: Settings,
        metrics: ModelMetrics,
        quarantines: bool = True,
    ) -> None:
        """The pool has been started. If it `quarantines`, input during which processes have died is refused."""
        self.pool, self.detector, self.settings = pool, detector, settings
        self._quarantines = quarantines
        self._repairs = Repairs(detector)
        self._expected = {
            language_codes.resolve(code, "WORDGATE_DETECT_LANGUAGES:", pool.languages)
            for code in settings.detect_languages
        }
        wait_limit = WaitLimit(settings.max_wait_s, None, MOST_HELD_TOKENS, deadline_s=settings.deadline_s)
        self.admission = Admission(metrics, settings.max_queue_translate_tokens, wait_limit)

    @property
    def model(self) -> Translator:
        """The one that loaded first. Health checks and the log describe it."""
        return self.pool.first_loaded

    @property
    def unavailable_reason(self) -> str | None:
        return self.pool.unavailable_reason

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"model": self.model.name, **self.model.about}
        if len(self.pool.translators) > 1:
            state["translators"] = [each.state() for each in self.pool.translators]
        return state | ({"notes": self.pool.notes} if self.pool.notes else {})

    @contextmanager
    def start(
        self, source: Strings | Upload, options: Options, caller: str = "", admitted: bool = False
    ) -> Iterator[TranslationRun]:
        """Reads and plans; the block takes the run's deltas. It holds room in the queue until the block ends.

        An `admitted` source belongs to a request that is under way, and is never refused for room.
        """
        source.check(self.settings)
        router = Router(self.pool, self.detector, self._expected, options)
        beams = options.num_beams or DEFAULT_BEAMS
        throughput = router.slowest_throughput()
        if not admitted:
            self.admission.repeat_refusal(caller, throughput)
        with closing(router), self.admission.hold(caller, 0, admitted, throughput) as ticket:
            watch = self._screen(source.watched_content())
            with watch():
                size = source.size(self.settings)
                self.admission.weigh(ticket, size // PARSED_BYTES_PER_TOKEN)
                client = EngineClient(ticket, beams, self.settings.max_wait_s)
                run = TranslationRun(options, router, client, watch, self._repairs)
                with reporting_prose(lambda count: self.admission.check_so_far(ticket, least_tokens(count, beams))):
                    source.read(run, self.settings)
                passages = run.passages()
                room = check_characters(passages, self.settings)
                tokens = self._admit(passages, beams, ticket)
                run.settle_languages(room)
                if run.has_choices:
                    tokens = self._admit(run.planned_passages(), beams, ticket)
            run.load_models()  # unwatched: a worker that dies of a model is not the text's doing
            if (throughput := router.slowest_throughput()) is not ticket.throughput:
                ticket.throughput = throughput
                self.admission.expect(ticket, tokens)
            with watch():
                run.cut_sentences()
            held = min(int(tokens), MOST_HELD_TOKENS * beams // DEFAULT_BEAMS)
            self.admission.weigh(ticket, max(held, size // KEPT_BYTES_PER_TOKEN))
            yield run

    def repeat_refusal(self, caller: str) -> None:
        """Refuses a request whose fields have not been looked at, if any would be refused, whatever they say."""
        if len(self.pool.translators) == 1:
            self.admission.repeat_refusal(caller, self.model.throughput)

    def check_job(self, upload: Upload, options: Options) -> None:
        """Refuses what would fail whatever the file says, without reading it."""
        upload.check(self.settings)
        with _naming_job_limits():
            upload.size(self.settings.for_jobs)
        Router(self.pool, self.detector, self._expected, options).close()
        KeepPatterns(options.keep)
        Glossary(options.glossary)

    @contextmanager
    def start_job(
        self, upload: Upload, options: Options, caller: str, saved: SavedSentences
    ) -> Iterator[TranslationRun]:
        """As `start`, for work that nobody waits for. It takes no room in the queue, and gives way to all that does.

        It is not quarantined either: a job counts the workers that it has lost.
        """
        settings, beams = self.settings.for_jobs, options.num_beams or DEFAULT_BEAMS
        router = Router(self.pool, self.detector, self._expected, options)
        with closing(router), giving_way(self.admission.is_busy):
            client = EngineClient(Ticket(caller, is_exempt=True), beams, settings.max_wait_s, is_background=True)
            run = TranslationRun(options, router, client, nullcontext, self._repairs)
            run.saved = saved
            with _naming_job_limits():
                upload.read(run, settings)
                room = check_characters(run.passages(), settings)
                run.settle_languages(room)
            run.load_models()
            run.cut_sentences()
            yield run

    def translate(
        self, texts: Sequence[str], options: Options, caller: str = "", admitted: bool = False
    ) -> list[Translation]:
        """For a caller that wants no deltas."""
        with self.start(Strings(texts), options, caller, admitted) as run:
            return run.finish()

    def detect(self, text: str) -> Detection:
        """Among all the languages that can be told, whether or not a model has them."""
        self.check_size([text])
        return self.detector.detect_throughout(DocumentPlan([Passage(text)]).prose(), self._expected)

    def check_size(self, texts: Sequence[str]) -> None:
        Strings(texts).check(self.settings)

    def _screen(self, content: bytes | None) -> quarantine.Watch:
        if content is None or not self._quarantines:
            return nullcontext
        return quarantine.screen(self.settings.cache_folder / "reading", content)

    def _admit(self, texts: Sequence[str], beams: int, ticket: Ticket) -> float:
        """Returns the work that it expects, in tokens."""
        tokens = sum(estimate_tokens(text, beams) for text in texts)
        self.admission.expect(ticket, tokens)
        return tokens


@contextmanager
def _naming_job_limits() -> Iterator[None]:
    """Readers name a request's settings, for which `Settings.for_jobs` has put others."""
    try:
        yield
    except TooLargeError as error:
        message = str(error).replace("MAX_CHARACTERS", "MAX_JOB_CHARACTERS").replace("MAX_BODY", "MAX_FILE")
        raise TooLargeError(message, error.code, error.field) from None
