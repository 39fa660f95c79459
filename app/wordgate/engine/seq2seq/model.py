"""An encoder-decoder Transformer over unpadded rows, as the runner sees it. Every translator is converted to it.

native_model.py and torch_model.py compute it. Importing this does not import torch.
"""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from wordgate.core.errors import ModelError
from wordgate.engine.backends.native.kernels import ACTIVATION_OPTIONS
from wordgate.engine.mapped_weights import MappedWeights, advise_huge_pages
from wordgate.engine.seq2seq.beam_search import Task
from wordgate.engine.seq2seq.shortlist import Shortlist
from wordgate.engine.spec import ModelSpec

BANNED_LOGIT = -1e9
SMALL_PAGES_BYTES = 1 << 20  # at the start of each layer's KV cache

Candidates = tuple[list[list[float]], list[list[int]]]  # each row's log-probabilities, best first, and their tokens


@dataclass(frozen=True)
class DecoderRows:
    """One new token for each row of a decoding step."""

    tokens: Sequence[int]
    histories: Sequence[Sequence[int]]  # a row's slots from the first token on; the last is written now
    sources: Sequence[Sequence[int]]  # each sentence's source slots
    row_counts: Sequence[int]  # each sentence's number of rows
    predicting: Sequence[int]  # the rows whose next token is wanted, in order

    @property
    def positions(self) -> list[int]:
        return [len(history) - 1 for history in self.histories]

    @property
    def targets(self) -> list[int]:
        return [history[-1] for history in self.histories]


@dataclass(frozen=True)
class BranchNames:
    """A residual branch's modules."""

    norm: str | None  # only a post-norm stack's first branch may lack one
    into: str
    out: str | None  # an SSRU has none


@dataclass(frozen=True)
class LayerNames:
    self_attn: BranchNames  # or an SSRU
    cross_attn: BranchNames | None
    mlp: BranchNames


class Seq2SeqModel(ABC):
    """Keys and values live in `slots` slots of the KV cache, one token each; the caller hands them out.

    The caller exhausts `loading` before anything else, and other work can run in between.
    """

    vocabulary: int

    def __init__(self, spec: ModelSpec, weights: MappedWeights, slots: int) -> None:
        if spec.activation not in ACTIVATION_OPTIONS:
            raise ModelError(f"The activation {spec.activation!r} is not supported. Choose another model.")
        self.spec, self.weights, self._slots = spec, weights, slots
        self.vocabulary = weights.table().rows
        self.shortlist = Shortlist.read(weights.folder, self.vocabulary, spec.end_token)
        self.kv_pages: list[mmap.mmap] = []
        self.loading = self._load()

    @abstractmethod
    def encode(self, sources: Sequence[Sequence[int]], slots: Sequence[int]) -> None:
        """Encode sentences, and store what the decoder needs of each token in its slot."""

    @abstractmethod
    def subset(self, tokens: np.ndarray) -> Any:
        """Ready some of the vocabulary, as int32, for `predict`."""

    @abstractmethod
    def predict(self, rows: DecoderRows, count: int, subsets: Sequence[Any] = ()) -> Candidates:
        """The last predicting rows each keep to a subset. Places past its size hold hopeless scores."""

    @abstractmethod
    def logits(self, rows: DecoderRows) -> np.ndarray:
        """In place of `predict`, for checks."""

    @abstractmethod
    def _load(self) -> Iterator[None]: ...

    def least_lane_rows(self, threads: int) -> int:
        """From so many rows on, each thread takes sentences of its own through whole steps. 0 if it never does."""
        return 0

    def subset_for(self, task: Task) -> Any | None:
        """Its shortlist, unless it has none or that is too short to search."""
        if not self.shortlist or not task.use_shortlist:
            return None
        tokens = self.shortlist.tokens_for(task.source)
        most_banned = len(self.spec.banned_tokens) + 1 + (task.max_new_tokens if task.no_repeat_ngram_size else 0)
        return self.subset(tokens) if len(tokens) >= 2 * task.num_beams + most_banned else None

    def clear_kv_cache(self) -> None:
        """Give its pages back to the system. No slot may be in use."""
        for pages in self.kv_pages:
            pages.madvise(mmap.MADV_DONTNEED)

    def _reserve_kv_cache(self, slot_bytes: int) -> mmap.mmap:
        """For one layer. Pages become resident only when their slots are first used."""
        pages = mmap.mmap(-1, self._slots * slot_bytes, flags=mmap.MAP_PRIVATE)
        # Attention reads a large batch faster from huge pages; a lone sentence would only wait for them to be cleared.
        advise_huge_pages(pages, SMALL_PAGES_BYTES)
        self.kv_pages.append(pages)
        return pages

    def _stack_names(self, stack: str) -> tuple[list[LayerNames], str]:
        """Its layers and its output's norm. Post-norm gives each branch the norm of the one before."""
        spec, is_decoder = self.spec, stack == "decoder"
        last_norm = f"{stack}.embed_norm" if self.weights.has(f"{stack}.embed_norm") else None

        def branch(name: str, into: str, out: str | None) -> BranchNames:
            nonlocal last_norm
            norm = last_norm if spec.post_norm else f"{name}.norm"
            last_norm = f"{name}.norm"
            return BranchNames(norm, f"{name}.{into}", out and f"{name}.{out}")

        layers = []
        for index in range(spec.decoder_layers if is_decoder else spec.encoder_layers):
            name = f"{stack}.layers.{index}"
            if is_decoder and spec.recurrent_decoder:
                self_attn = branch(f"{name}.ssru", "in_proj", None)
            else:
                self_attn = branch(f"{name}.self_attn", "qkv_proj", "o_proj")
            cross_attn = branch(f"{name}.cross_attn", "q_proj", "o_proj") if is_decoder else None
            mlp = branch(f"{name}.mlp", "gate_up_proj" if spec.gated else "up_proj", "down_proj")
            layers.append(LayerNames(self_attn, cross_attn, mlp))
        return layers, last_norm if spec.post_norm and last_norm else f"{stack}.norm"

    def _own(self, stack: str, module: str) -> str:
        """The two sides share a table, unless one has its own."""
        return f"{stack}.{module}" if self.weights.has(f"{stack}.{module}") else module

    def _with_bans(self, bias: np.ndarray | None, size: int) -> np.ndarray | None:
        """The output layer's bias."""
        if not self.spec.renormalize_logits:
            return bias
        bias = np.zeros(size, np.float32) if bias is None else bias.copy()
        bias[self.spec.banned_tokens] = BANNED_LOGIT
        return bias

    def _slots_read(self, rows: DecoderRows) -> Sequence[Sequence[int]]:
        """By each row's self-attention. A recurrent row reads only the cell before its own."""
        return [history[-2:][:1] for history in rows.histories] if self.spec.recurrent_decoder else rows.histories


def encoder_groups(sources: Sequence[Sequence[int]]) -> tuple[list[range], list[int], list[int]]:
    """Each sentence's rows and their number, and each row's position."""
    lengths = [len(source) for source in sources]
    groups = [range(end - length, end) for end, length in zip(accumulate(lengths), lengths, strict=True)]
    return groups, lengths, [position for length in lengths for position in range(length)]
