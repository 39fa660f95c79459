"""Where a rounded decoder spends more precision, on any kernels. Importing this does not import torch."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from wordgate.engine.paging import Chunk
from wordgate.engine.table_file import TableFile

if TYPE_CHECKING:
    from torch import Tensor

Logits = TypeVar("Logits", np.ndarray, "Tensor")

MARGIN_NATS = 3  # a token this far under the best is a twentieth as likely
MAX_TOKENS = 8  # of a row; each costs a read from the file


def forward_lone_tokens_apart(
    chunks: Sequence[Chunk],
    forward: Callable[[Sequence[Chunk], bool], Logits],
    concatenate: Callable[[list[Logits]], Logits],
) -> Logits:
    """A prompt of one token takes a precise pass by itself.

    A sequence's first token carries huge values that the last layers cancel. Its keys and values survive rounding, but
    its own prediction does not.
    """
    lone = [chunk for chunk in chunks if chunk.end == 1 and chunk.predicts]
    if len(lone) in (0, len(chunks)):
        return forward(chunks, bool(lone))
    logits = concatenate([forward(lone, True), forward([chunk for chunk in chunks if chunk not in lone], False)])
    computed_order = np.argsort([chunk.end != 1 for chunk in chunks if chunk.predicts], kind="stable")
    places: list[int] = computed_order.argsort().tolist()
    return logits[places]


def rescore(logits: np.ndarray, hidden: np.ndarray, head_rows: TableFile, bias: np.ndarray | None) -> None:
    """Recompute the logits that are in contention from unrounded weights, since a near tie turns on them alone.

    Changes `logits` in place. `hidden` is the output layer's normalized input. No row depends on another.
    """
    contenders = [_contenders(row) for row in logits]
    rows = np.arange(len(logits)).repeat([len(each) for each in contenders])
    tokens = np.concatenate(contenders)
    # Not a matrix product, whose order of sums would follow the size of the batch.
    exact = (head_rows(tokens.tolist()) * hidden[rows]).sum(1)
    logits[rows, tokens] = exact if bias is None else exact + bias[tokens]


def _contenders(row: np.ndarray) -> np.ndarray:
    tokens = np.flatnonzero(row > row.max() - MARGIN_NATS)
    return tokens if len(tokens) <= MAX_TOKENS else tokens[row[tokens].argpartition(-MAX_TOKENS)[-MAX_TOKENS:]]
