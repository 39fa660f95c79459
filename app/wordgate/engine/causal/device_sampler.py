"""Do what each stream's Sampler would, for a whole batch and where its logits are: one transfer up, and one back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from wordgate.engine.backends.cuda.transfer import upload
from wordgate.engine.causal.sampler import GREEDY_TEMPERATURE, NO_FINITE_SCORE, Logprobs, Sampler
from wordgate.engine.causal.streams import Stream
from wordgate.engine.paging import Chunk

# A token's entry in a stream's history is twice the times it was written, plus 1 if it was seen at all.
SEEN, WRITTEN = 1, 2


class DeviceRunner:
    """A CausalRunner whose logits stay on the model's device."""

    def __init__(self, model: Callable[[Sequence[Chunk]], Tensor]) -> None:
        self._model, self._sampler = model, DeviceSampler()

    def run(self, batch: Mapping[Stream, Chunk]) -> dict[Stream, int | Exception]:
        """A token for each chunk that predicts, or why that stream alone has none."""
        # This returns before a GPU has finished, so the constraints compute their masks meanwhile.
        logits = self._model(list(batch.values()))
        predicting = [stream for stream, chunk in batch.items() if chunk.predicts]
        tokens = self._sampler.choose(logits, [stream.sampler for stream in predicting])
        return dict(zip(predicting, tokens, strict=True))


@dataclass(frozen=True)
class _Entries:
    """A value for some tokens of one row."""

    tokens: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, values: Mapping[int, float], vocabulary: int) -> "_Entries":
        # On a GPU, an index out of range would end the work of every stream.
        if values and (min(values) < 0 or max(values) >= vocabulary):
            raise IndexError(f"a token is not among the model's {vocabulary}")
        return cls(np.fromiter(values, np.int64), np.fromiter(values.values(), np.float64))


@dataclass(frozen=True)
class _Row:
    index: int
    sampler: Sampler
    bias: _Entries
    allowed_bits: np.ndarray | None
    history: _Entries | None  # if it has penalties, and the device lacks its history


class DeviceSampler:
    """Keeps the history of the last step's streams that have penalties, so that a prompt goes up only once."""

    def __init__(self) -> None:
        self._history: Tensor | None = None  # [stream, token]
        self._history_rows: WeakKeyDictionary[Sampler, int] = WeakKeyDictionary()

    def choose(self, logits: Tensor, samplers: Sequence[Sampler]) -> list[int | Exception]:
        """Each sampler has a row of `logits`, and accepts its token. If this raises, none has changed."""
        outcomes: dict[int, int | Exception] = {}
        rows = []
        for index, sampler in enumerate(samplers):
            try:
                rows.append(self._describe(index, sampler, logits.shape[1]))
            except Exception as error:
                outcomes[index] = error
        for row, (token, best, logprobs) in zip(rows, self._sample(logits, rows) if rows else [], strict=True):
            try:
                if not np.isfinite(best):
                    raise ArithmeticError(NO_FINITE_SCORE)
                row.sampler.accept(token, logprobs)
                outcomes[row.index] = token
            except Exception as error:
                outcomes[row.index] = error
        return [outcomes[index] for index in range(len(samplers))]

    def _describe(self, index: int, sampler: Sampler, vocabulary: int) -> _Row:
        bits = history = None
        if sampler.constraint:
            bits = np.packbits(sampler.constraint.allowed().reshape(vocabulary), bitorder="little")
        if sampler.params.has_penalties and sampler not in self._history_rows:
            written = {token: SEEN + WRITTEN * count for token, count in sampler.written.items()}
            history = _Entries.of(dict.fromkeys(sampler.seen, SEEN) | written, vocabulary)
        return _Row(index, sampler, _Entries.of(sampler.bias, vocabulary), bits, history)

    def _sample(self, logits: Tensor, rows: list[_Row]) -> list[tuple[int, float, Logprobs | None]]:
        """Each row's token, its best score, and any log-probabilities."""
        vocabulary = logits.shape[1]
        penalized = [row for row in rows if row.sampler.params.has_penalties]
        reporting = [row for row in rows if row.sampler.params.top_logprobs is not None]
        drawing = [row for row in rows if row.sampler.params.temperature >= GREEDY_TEMPERATURE]
        nucleus = [row for row in drawing if row.sampler.params.top_p < 1]
        whole = [row for row in drawing if row.sampler.params.top_p >= 1]
        penalties, biases, masks, nucleus_draws, whole_draws, reports = _upload_groups(
            logits.device,
            self._penalty_arrays(penalized, vocabulary),
            _flatten({row.index: row.bias for row in rows}, vocabulary),
            _mask_arrays(rows),
            _draw_arrays(nucleus, vocabulary),
            _draw_arrays(whole, vocabulary),
            [_indices(reporting)] if reporting else [],
        )

        scores = logits.to(torch.float32, copy=True)
        history = None
        if penalties:
            history = self._current_history(vocabulary, *penalties[2:])
            _penalize(scores, history, *penalties[:2])
        if biases:
            _add(scores.view(-1), *biases)
        if masks:
            _mask(scores, *masks)
        best, tokens = scores.max(1)
        for group, arrays in ((nucleus, nucleus_draws), (whole, whole_draws)):
            if group:
                top_k = max(_top_k(row, vocabulary) for row in group)
                tokens.index_copy_(0, arrays[0], _draw(scores, best, top_k, group is nucleus, *arrays))
        if history is not None:
            written = tokens.index_select(0, penalties[0])[:, None]
            history.scatter_(1, written, (history.gather(1, written) | SEEN) + WRITTEN)

        reported = _logprobs(logits, tokens, reporting, *reports) if reports else []
        chosen, best_scores, *logprobs = _download([tokens, best, *reported])
        self._history = history
        self._history_rows = WeakKeyDictionary({row.sampler: place for place, row in enumerate(penalized)})
        found = {}
        for row, (own,), values, ids in zip(reporting, *logprobs, strict=True):
            top = list(zip(map(int, ids), values, strict=True))
            found[row.index] = Logprobs(own, top[: row.sampler.params.top_logprobs])
        return [(int(chosen[row.index]), best_scores[row.index], found.get(row.index)) for row in rows]

    def _penalty_arrays(self, rows: list[_Row], vocabulary: int) -> list[np.ndarray]:
        if not rows:
            return []
        params = [row.sampler.params for row in rows]
        penalties = [(each.repetition_penalty, each.presence_penalty, each.frequency_penalty) for each in params]
        before = np.array([self._history_rows.get(row.sampler, -1) for row in rows], np.int64)
        new = _flatten({place: row.history for place, row in enumerate(rows) if row.history}, vocabulary)
        return [_indices(rows), np.array(penalties, np.float64), before, *new]

    def _current_history(self, vocabulary: int, before: Tensor, *new: Tensor) -> Tensor:
        """`before` is each stream's row in the last step, or -1."""
        if self._history is None:
            history = before.new_zeros(len(before), vocabulary, dtype=torch.int32)
        else:
            history = self._history.index_select(0, before.clamp(min=0)).masked_fill_(before[:, None] < 0, 0)
        if new:
            places, values = new
            history.view(-1).index_copy_(0, places, values.int())
        return history


def _indices(rows: list[_Row]) -> np.ndarray:
    return np.array([row.index for row in rows], np.int64)


def _flatten(entries: Mapping[int, _Entries], vocabulary: int) -> list[np.ndarray]:
    """Places in a flattened [row, token] and their values, or nothing if there are none."""
    used = {row: each for row, each in entries.items() if len(each.tokens)}
    if not used:
        return []
    places = [row * vocabulary + each.tokens for row, each in used.items()]
    return [np.concatenate(places), np.concatenate([each.values for each in used.values()])]


def _mask_arrays(rows: list[_Row]) -> list[np.ndarray]:
    bits = {row.index: row.allowed_bits for row in rows if row.allowed_bits is not None}
    if not bits:
        return []
    return [np.fromiter(bits, np.int64), np.stack(list(bits.values())), 1 << np.arange(8, dtype=np.uint8)]


def _top_k(row: _Row, vocabulary: int) -> int:
    top_k = row.sampler.params.top_k
    return top_k if 0 < top_k < vocabulary else 0


def _draw_arrays(rows: list[_Row], vocabulary: int) -> list[np.ndarray]:
    if not rows:
        return []
    numbers = [(row.sampler.params.temperature, row.sampler.params.top_p, row.sampler.quantile) for row in rows]
    top_ks = [[_top_k(row, vocabulary)] for row in rows]
    return [_indices(rows), np.array(top_ks, np.int64), np.array(numbers, np.float64)]


def _upload_groups(device: torch.device, *groups: list[np.ndarray]) -> list[list[Tensor]]:
    arrays = [array for group in groups for array in group]
    moved = iter(upload(arrays, device) if arrays else [])
    return [[next(moved) for _ in group] for group in groups]


def _download(tensors: list[Tensor]) -> list[list[Any]]:
    """The step's one wait for the device. Doubles hold token ids exactly."""
    joined = torch.cat([tensor.flatten().double() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).tolist() for part, tensor in zip(parts, tensors, strict=True)]


def _penalize(scores: Tensor, history: Tensor, rows: Tensor, penalties: Tensor) -> None:
    repetition, presence, frequency = penalties.split(1, 1)
    own, counts = scores.index_select(0, rows), history // WRITTEN
    own *= torch.where(history > 0, torch.where(own < 0, repetition, 1 / repetition), 1)
    own -= torch.where(counts > 0, presence + frequency * counts, 0)
    scores.index_copy_(0, rows, own)


def _add(scores: Tensor, places: Tensor, values: Tensor) -> None:
    scores.index_copy_(0, places, (scores.index_select(0, places) + values).float())


def _mask(scores: Tensor, rows: Tensor, allowed_bits: Tensor, bit_values: Tensor) -> None:
    refused = (allowed_bits[..., None] & bit_values).flatten(1)[:, : scores.shape[1]] == 0
    scores.index_copy_(0, rows, scores.index_select(0, rows).masked_fill_(refused, -torch.inf))


def _logprobs(logits: Tensor, tokens: Tensor, reporting: list[_Row], rows: Tensor) -> list[Tensor]:
    """The chosen tokens' log-probabilities, then those of the likeliest, and their ids."""
    count = min(logits.shape[1], max(row.sampler.params.top_logprobs or 0 for row in reporting))
    logprobs = logits.index_select(0, rows).float().log_softmax(1)
    return [logprobs.gather(1, tokens.index_select(0, rows)[:, None]), *logprobs.topk(count)]


def _draw(
    scores: Tensor, best: Tensor, most_k: int, is_nucleus: bool, rows: Tensor, top_k: Tensor, numbers: Tensor
) -> Tensor:
    """Invert each row's distribution at its own quantile, in doubles and in the order that Sampler does."""
    temperature, top_p, quantile = numbers.split(1, 1)
    own = scores.index_select(0, rows).sub_(best.index_select(0, rows)[:, None])
    if is_nucleus:
        own, order = own.sort(dim=1, descending=True, stable=True)
    if most_k:
        least = (own if is_nucleus else own.topk(most_k).values).gather(1, (top_k - 1).clamp_(min=0))
        own.masked_fill_((own < least) & (top_k > 0), -torch.inf)
    sums = (own / temperature).exp_().cumsum_(1)
    total, last = sums[:, -1:], sums.shape[1] - 1  # a row of NaN is searched to past its end
    if is_nucleus:
        total = sums.gather(1, torch.searchsorted(sums, top_p * total).clamp_(max=last))
    places = torch.searchsorted(sums, quantile * total).clamp_(max=last)
    return (order.gather(1, places) if is_nucleus else places).flatten()
