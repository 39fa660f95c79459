"""Hand an answer from the engine that writes it to the request, which reads at its own pace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gevent.queue import SimpleQueue

from wordgate.core.errors import raise_engine_failure
from wordgate.generation.request import Answer, Delta, FinishReason


@dataclass(frozen=True)
class Piece:
    deltas: Sequence[Delta]
    finish_reason: FinishReason | None = None  # marks the last piece
    tokens: int = 1  # which may give any number of deltas


def read_pieces(pieces: "SimpleQueue[Piece | Exception]", answer: Answer) -> Iterator[Delta]:
    """Blocks the calling greenlet, and raises what the engine failed with."""
    while True:
        piece = pieces.get()
        if isinstance(piece, Exception):
            raise_engine_failure(piece)
        answer.delivered_tokens += piece.tokens
        yield from piece.deltas
        if piece.finish_reason:
            answer.finish_reason = piece.finish_reason
            return
