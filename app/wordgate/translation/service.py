"""The one call behind every translation protocol."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import gevent

from wordgate.admission import Admission
from wordgate.errors import BadInputError, TooLargeError
from wordgate.settings import Settings
from wordgate.translation import languages
from wordgate.translation.model import TranslationModel
from wordgate.translation.segmenting import Piece, Sentence
from wordgate.translation.sentences import WARNINGS, SentenceTranslator

DEFAULT_BEAMS = 2
MAX_BEAMS = 8
# A request feeds the engine this many sentences at a time, which leaves room in the batch and queue for others.
SENTENCES_AT_ONCE = 32
YIELD_AFTER_S = 0.005
# Work is estimated from the text, so that a refusal costs nothing. A document counts for what it feeds in at once.
BYTES_PER_TOKEN = 4
MOST_HELD_TOKENS = SENTENCES_AT_ONCE * 32


@dataclass(frozen=True)
class Notice:
    code: str
    message: str


@dataclass
class Translation:
    source: str
    target: str
    text: str = ""
    warnings: list[Notice] = field(default_factory=list)


class Pacer:
    """Called in long loops, so that a large text does not hold up health checks and other callers."""

    def __init__(self) -> None:
        self._last_s = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last_s > YIELD_AFTER_S:
            gevent.sleep(0.001)
            self._last_s = time.monotonic()


class TranslationService:
    def __init__(self, model: TranslationModel, settings: Settings) -> None:
        self.model, self._settings = model, settings
        self._languages = model.languages
        self._expected = {
            languages.resolve(code, "WORDGATE_DETECT_LANGUAGES:", self._languages) for code in settings.detect_languages
        }
        self._admission = Admission("translate", settings.max_queue_translate_tokens)

    def translate(
        self,
        texts: Sequence[str],
        source: str | None,
        target: str,
        num_beams: int = DEFAULT_BEAMS,
        caller: str = "",
        admitted: bool = False,
    ) -> list[Translation]:
        """Translate each text, detecting its language when `source` is None.

        Blocks the calling greenlet; an exception thrown into it drops the work. Raises a WordgateError
        for a bad request or a full queue before anything is queued. An `admitted` text belongs to a
        request that is under way, and is never refused for want of room.
        """
        self.check_size(texts)
        tokens = min(sum(len(text.encode()) for text in texts) // BYTES_PER_TOKEN, MOST_HELD_TOKENS)
        with self._admission.hold(caller, tokens * num_beams // DEFAULT_BEAMS, admitted):
            return self._translate(texts, source, target, num_beams, caller)

    def _translate(
        self, texts: Sequence[str], source: str | None, target: str, num_beams: int, caller: str
    ) -> list[Translation]:
        run, pace = partial(self.model.work.run, caller=caller, request=object()), Pacer()
        results = self._choose_languages(texts, source, target, pace)
        plans: list[tuple[Translation, SentenceTranslator, list[Piece]]] = []
        for text, result in zip(texts, results, strict=True):
            if result.source in (result.target, languages.UNDETERMINED):
                result.text = text
                continue
            pair = result.source, result.target
            translator = SentenceTranslator(self.model.tokenizer, self.model.max_positions, run, pair, num_beams)
            pieces = []
            for piece in translator.segmenter.split(text):
                pace()
                if piece:
                    pieces.append(piece)
            plans.append((result, translator, pieces))

        self._translate_sentences([(translator, pieces) for _, translator, pieces in plans], pace)
        for result, translator, pieces in plans:
            result.text = "".join(map(str, pieces))
            result.warnings += [Notice(code, WARNINGS[code]) for code in sorted(translator.warnings)]
        return results

    def _translate_sentences(self, plans: list[tuple[SentenceTranslator, list[Piece]]], pace: Pacer) -> None:
        """Replace every Sentence in the lists with its translation."""
        todo = [
            (translator, pieces, i, piece.text)
            for translator, pieces in plans
            for i, piece in enumerate(pieces)
            if isinstance(piece, Sentence)
        ]
        remaining = iter(todo)

        def work() -> Exception | None:
            try:
                for translator, pieces, i, text in remaining:
                    pieces[i] = translator.translate(text)
                    pace()
            except Exception as error:
                return error  # raised, gevent would print it as well
            return None

        workers = [gevent.spawn(work) for _ in todo[:SENTENCES_AT_ONCE]]
        try:
            with gevent.iwait(workers) as finished:
                for worker in finished:
                    if error := worker.value:
                        raise error
        finally:
            gevent.killall(workers, block=False)

    def check_size(self, texts: Sequence[str]) -> None:
        for count, limit, unit, setting in (
            (len(texts), self._settings.max_items, "strings", "MAX_ITEMS"),
            (sum(map(len, texts)), self._settings.max_characters, "characters", "MAX_CHARACTERS"),
        ):
            if count > limit:
                raise TooLargeError.over(count, unit, limit, setting)

    def _choose_languages(
        self, texts: Sequence[str], source: str | None, target: str, pace: Pacer
    ) -> list[Translation]:
        target_code = languages.resolve(target, "tgt_lang", self._languages)
        source_code = None if source is None else languages.resolve(source, "src_lang", self._languages)
        served = {code for code, targets in self.model.tokenizer.targets.items() if target_code in targets}
        if source_code not in (None, target_code, *served) or target_code not in self._languages:
            raise self._unsupported(source_code, target_code)
        notices = []
        if target_code == "zh" and languages.asks_for_traditional_chinese(target):
            notices.append(Notice("script_not_supported", "The model writes Chinese in Simplified characters."))

        results = []
        for index, text in enumerate(texts):
            result = Translation(source_code or "", target_code, warnings=list(notices))
            if not source_code:
                pace()
                found = self.model.detector.detect(text, self._expected, served)
                result.source = found.language
                if found.language not in served and found.language not in (target_code, languages.UNDETERMINED):
                    where = f"Item {index}" if len(texts) > 1 else "The text"
                    raise self._unsupported(found.language, target_code, f"{where} was detected as {found.language}. ")
                if not found.sure:
                    message = (
                        f"The language is a guess: {languages.name_of(found.language)}. Set src_lang if it is wrong."
                    )
                    result.warnings.append(Notice("language_uncertain", message))
            results.append(result)
        return results

    def _unsupported(self, source: str | None, target: str, context: str = "") -> BadInputError:
        pair = f"{languages.name_of(source)} ({source}) " if source else ""
        advice = self.model.fallback_notice or "GET /languages lists its pairs."
        message = (
            f"{context}{self.model.name} does not translate {pair}to {languages.name_of(target)} ({target}). {advice}"
        )
        return BadInputError(message, "unsupported_pair")
