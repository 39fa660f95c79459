"""Text for rounding a generator to 4 bits, which needs far more than calibration_text.py has. The model writes it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wordgate.engine.causal.sampler import Sampler, SamplingParams
from wordgate.engine.paging import Chunk, blocks_for

if TYPE_CHECKING:
    from torch import Tensor

SAMPLE_TOKENS = 160  # with the opening
SAMPLE_BLOCKS = blocks_for(SAMPLE_TOKENS)


def write_samples(
    model: Callable[[Sequence[Chunk]], "np.ndarray | Tensor"], openings: Sequence[list[int]], end_tokens: Sequence[int]
) -> list[list[int]]:
    """The model has SAMPLE_BLOCKS for each opening. Draws are seeded."""
    samples = [opening[: SAMPLE_TOKENS // 2] for opening in openings]
    params = SamplingParams(frozenset(end_tokens), min_new_tokens=SAMPLE_TOKENS // 3, temperature=1, top_k=200)
    samplers = [Sampler(replace(params, seed=i), sample) for i, sample in enumerate(samples)]
    blocks = [range(i * SAMPLE_BLOCKS, (i + 1) * SAMPLE_BLOCKS) for i in range(len(samples))]
    chunks = {i: Chunk(list(sample), 0, blocks[i], True) for i, sample in enumerate(samples)}
    while chunks:
        running, chunks = chunks, {}
        for (i, chunk), logits in zip(running.items(), np.asarray(model(list(running.values()))), strict=True):
            samples[i].append(token := samplers[i].choose(logits))
            if token not in end_tokens and len(samples[i]) < SAMPLE_TOKENS:
                chunks[i] = Chunk([token], chunk.end, chunk.blocks, True)
    return samples
