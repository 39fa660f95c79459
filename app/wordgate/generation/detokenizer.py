"""Turn tokens into text as they come: whole characters only, and nothing of a stop string."""

import codecs
import re
from collections.abc import Mapping, Sequence

from tokenizers import Tokenizer

BROKEN = "\ufffd"
ANCHOR_TOKENS = 8
_BYTE = re.compile("<0x[0-9A-F]{2}>")


class Detokenizer:
    """Decodes new tokens after a few known ones, because a token's leading space depends on what precedes it.

    tokenizers' DecodeStream does the same, but raises on a stray byte and cannot be flushed.
    """

    def __init__(self, tokenizer: Tokenizer, before: Sequence[int], markers: Mapping[int, str] | None = None) -> None:
        """Special tokens are skipped, unless they are among the `markers`."""
        self._tokenizer, self._markers = tokenizer, markers or {}
        self._anchor = _whole_ending(tokenizer, before)
        self._pending: list[int] = []
        self._bytes = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, token: int) -> str:
        if token in self._markers:
            text = self._bytes.decode(b"", final=True) + self._pending_text()
            # After a token that decodes to nothing, the next would lose its leading space.
            self._anchor, self._pending = self._tokenizer.encode("A", add_special_tokens=False).ids, []
            return text + self._markers[token]
        # The library would turn a whole run of these into U+FFFD for one stray byte in it.
        if _BYTE.fullmatch(name := self._tokenizer.id_to_token(token) or ""):
            self._anchor = [self._tokenizer.token_to_id("<0x41>") or token]
            return self._bytes.decode(bytes([int(name[3:5], 16)]))
        self._pending.append(token)
        stray, text = self._bytes.decode(b"", final=True), self._pending_text()
        if text.endswith(BROKEN):
            return stray
        self._anchor = self._pending if text else (self._anchor + self._pending)[-ANCHOR_TOKENS:]
        self._pending = []
        return stray + text

    def finish(self) -> str:
        """What is still held, less a last character that the limit on tokens cut in two."""
        return self._pending_text().rstrip(BROKEN)

    def _pending_text(self) -> str:
        known, whole = self._tokenizer.decode(self._anchor), self._tokenizer.decode(self._anchor + self._pending)
        text: str = whole[len(known) :] if whole.startswith(known) else self._tokenizer.decode(self._pending)
        return text


def _whole_ending(tokenizer: Tokenizer, tokens: Sequence[int]) -> list[int]:
    """The fewest last tokens that decode to whole characters."""
    for count in range(1, ANCHOR_TOKENS + 1):
        ending = list(tokens[-count:])
        text = tokenizer.decode(ending)
        if text and BROKEN not in text:
            return ending
    return []


class StopFinder:
    """Holds back text for as long as it could be the start of a stop string."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self.held = ""
        self.found = False

    def add(self, text: str) -> str:
        text = self.held + text
        starts = [text.find(stop) for stop in self._stops if stop in text]
        if starts:
            self.held, self.found = "", True
            return text[: min(starts)]
        safe = safe_length(text, self._stops)
        self.held = text[safe:]
        return text[:safe]


def safe_length(text: str, markers: Sequence[str]) -> int:
    """How much of the text is sure not to be the start of a marker that goes on past its end."""
    starts = range(max(0, len(text) - max(map(len, markers), default=0)), len(text))
    return next((i for i in starts if any(marker.startswith(text[i:]) for marker in markers)), len(text))
