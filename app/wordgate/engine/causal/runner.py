"""Run a batch of chunks through a decoder, and sample each stream's next token."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from wordgate.engine.causal.streams import Stream
from wordgate.engine.paging import Chunk

if TYPE_CHECKING:
    from torch import Tensor


class CausalRunner:
    """Logits do not leave it, so only this class decides on which device sampling runs."""

    def __init__(self, model: Callable[[Sequence[Chunk]], "np.ndarray | Tensor"]) -> None:
        """`model` gives a row of logits for each chunk that predicts."""
        self._model = model

    def run(self, batch: Mapping[Stream, Chunk]) -> dict[Stream, int | Exception]:
        """A token for each chunk that predicts, or why that stream alone has none."""
        logits = self._model(list(batch.values()))
        rows = logits if isinstance(logits, np.ndarray) else logits.float().cpu().numpy()
        predicting = [stream for stream, chunk in batch.items() if chunk.predicts]
        tokens: dict[Stream, int | Exception] = {}
        for stream, row in zip(predicting, rows, strict=True):
            try:
                tokens[stream] = stream.sampler.choose(row)
            except Exception as error:
                tokens[stream] = error
        return tokens
