"""The one call behind every translation protocol."""

from collections.abc import Callable, Sequence

from wordgate.admission import Admission
from wordgate.errors import TooLargeError
from wordgate.settings import Settings
from wordgate.translation import languages
from wordgate.translation.detection import Detection
from wordgate.translation.documents import Document, Passage
from wordgate.translation.model import TranslationModel
from wordgate.translation.pacing import Pacer, aside
from wordgate.translation.pairs import Pairs
from wordgate.translation.plans import Plan
from wordgate.translation.running import SENTENCES_AT_ONCE
from wordgate.translation.translating import DEFAULT_BEAMS, Options, Translating, Translation

# Work is estimated from the text, so that a refusal costs nothing. A document counts for what it feeds in at once.
BYTES_PER_TOKEN = 4
MOST_HELD_TOKENS = SENTENCES_AT_ONCE * 32


class TranslationService:
    """Its methods block the calling greenlet; an exception thrown into it drops the work."""

    def __init__(self, model: TranslationModel, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self._expected = {
            languages.resolve(code, "WORDGATE_DETECT_LANGUAGES:", model.languages) for code in settings.detect_languages
        }
        self.admission = Admission("translate", settings.max_queue_translate_tokens)

    def translate(
        self, texts: Sequence[str], options: Options, caller: str = "", admitted: bool = False
    ) -> list[Translation]:
        """Plain texts. An `admitted` text belongs to a request that is under way, and is never refused for room."""
        self.check_size(texts)
        return self.start([[Passage(text)] for text in texts], options, caller, admitted).finish()

    def read(self, texts: Sequence[str], reader: Callable[[str], Document], caller: str) -> list[Document]:
        """Raises a WordgateError, before any parsing if the request is too large or the queue is full."""
        self.check_size(texts)
        self.admission.check(caller)
        return aside(lambda: list(map(reader, texts)), sum(map(len, texts)))

    def start(
        self, documents: Sequence[Document], options: Options, caller: str, admitted: bool = False
    ) -> Translating:
        """Raises a WordgateError for a bad request."""
        texts = [item.text for document in documents for item in document if isinstance(item, Passage)]
        self._check_characters(texts)
        tokens = min(sum(len(text.encode()) for text in texts) // BYTES_PER_TOKEN, MOST_HELD_TOKENS)
        pairs = Pairs(self.model, self._expected, options.source, options.target, options.field_names)
        room = self.admission.hold(caller, tokens * options.num_beams // DEFAULT_BEAMS, admitted)
        return Translating(documents, options, pairs, room, caller)

    def detect(self, text: str) -> Detection:
        """Among all the languages that can be told, whether or not the model has them."""
        self.check_size([text])
        return self.model.detector.detect(Plan([Passage(text)], Pacer()).sample(), self._expected)

    def check_size(self, texts: Sequence[str]) -> None:
        if len(texts) > self.settings.max_items:
            raise TooLargeError.over(len(texts), "strings", self.settings.max_items, "MAX_ITEMS")
        self._check_characters(texts)

    def _check_characters(self, texts: Sequence[str]) -> None:
        if (count := sum(map(len, texts))) > self.settings.max_characters:
            raise TooLargeError.over(count, "characters", self.settings.max_characters, "MAX_CHARACTERS")
