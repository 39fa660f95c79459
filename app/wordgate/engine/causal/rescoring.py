"""Recompute the logits that are in contention from unrounded weights, since a near tie turns on them alone."""

import numpy as np
from torch import Tensor

from wordgate.engine.weights import Embedding

MARGIN_NATS = 3  # a token this far under the best is a twentieth as likely
MAX_TOKENS = 8  # of a row; each costs a read from the file


def rescore(logits: Tensor, hidden: Tensor, head_rows: Embedding, bias: Tensor | None) -> None:
    """Change `logits` in place. `hidden` is the output layer's normalized input. No row depends on another."""
    contenders = [_contenders(row) for row in logits.numpy()]
    rows = np.arange(len(logits)).repeat([len(each) for each in contenders])
    tokens = np.concatenate(contenders)
    # Not a matrix product, whose order of sums would follow the size of the batch.
    exact = (head_rows(tokens.tolist()).numpy() * hidden.numpy()[rows]).sum(1)
    logits.numpy()[rows, tokens] = exact if bias is None else exact + bias.numpy()[tokens]


def _contenders(row: np.ndarray) -> np.ndarray:
    tokens = np.flatnonzero(row > row.max() - MARGIN_NATS)
    return tokens if len(tokens) <= MAX_TOKENS else tokens[row[tokens].argpartition(-MAX_TOKENS)[-MAX_TOKENS:]]
