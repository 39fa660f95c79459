"""Decode sentences together, each at its own position, and keep their beams and KV cache slots."""

from array import array
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from wordgate.engine.seq2seq.beam_search import BeamSearch, GreedySearch, Output, Task
from wordgate.engine.seq2seq.model import DecoderRows, Seq2SeqModel


@dataclass(slots=True)
class _Sentence:
    search: BeamSearch
    source_slots: Sequence[int]
    target_slots: list[int]
    subset: object | None  # its shortlist, as the model readied it


class Seq2SeqRunner:
    """It trusts the scheduler to keep within `slots`. Two can share a model, each with slots of its own."""

    def __init__(self, model: Seq2SeqModel, slots: int, first_slot: int = 0) -> None:
        self._model = model
        self._sentences: dict[Hashable, _Sentence] = {}
        # Freed slots are used again first, so that only as much memory is touched as is ever in use at once.
        self._freed_slots: list[int] = []
        self._unused_slots = list(reversed(range(first_slot, first_slot + slots)))

    def run(self, batch: Mapping[Hashable, Task]) -> dict[Hashable, Output]:
        """Encode the sentences that are new, decode one token of each, and return those that finished."""
        self._release(self._sentences.keys() - batch.keys())
        try:
            if new := {key: task for key, task in batch.items() if key not in self._sentences}:
                self._encode(new)
            finished = self._decode()
        except Exception:
            self._release(list(self._sentences))  # their beams may be half advanced
            raise
        self._release(finished)
        return finished

    def rest(self, is_model_idle: bool = True) -> None:
        """Forget every sentence, and give back the memory that they used unless another runner is at work."""
        self._release(list(self._sentences))
        self._unused_slots += sorted(self._freed_slots, reverse=True)
        self._freed_slots.clear()
        if is_model_idle:
            self._model.clear_kv_cache()

    def _encode(self, tasks: Mapping[Hashable, Task]) -> None:
        spec, slots = self._model.spec, []
        for key, task in tasks.items():
            search = (GreedySearch if task.num_beams == 1 else BeamSearch)(task, spec)
            subset = self._model.subset_for(task)
            # A recurrent beam needs only its last cell, so two sets of slots take turns.
            cells = task.num_beams * min(2, task.max_new_tokens) if spec.recurrent_decoder else 0
            source_slots = [self._take_slot() for _ in task.source]
            target_slots = [self._take_slot() for _ in range(cells)]
            self._sentences[key] = _Sentence(search, array("i", source_slots), target_slots, subset)
            slots += source_slots
        self._model.encode([task.source for task in tasks.values()], slots)

    def _take_slot(self) -> int:
        return (self._freed_slots or self._unused_slots).pop()

    def _release(self, keys: Iterable[Hashable]) -> None:
        for sentence in map(self._sentences.pop, keys):
            self._freed_slots += reversed([*sentence.source_slots, *sentence.target_slots])

    def _decode(self) -> dict[Hashable, Output]:
        # Those with a shortlist come last, so that each kind is one run of rows.
        sentences = dict(sorted(self._sentences.items(), key=lambda item: item[1].subset is not None))
        subsets = [each.subset for each in sentences.values() if each.subset is not None for _ in each.search.beams]
        count = min(max(each.search.candidates_needed() for each in sentences.values()), self._model.vocabulary)
        return _advance(sentences, *self._model.predict(self._next_rows(list(sentences.values())), count, subsets))

    def _next_rows(self, sentences: list[_Sentence]) -> DecoderRows:
        is_recurrent = self._model.spec.recurrent_decoder
        tokens: list[int] = []
        histories, row_counts, predicting = [], [], []
        for sentence in sentences:
            first_row, own_slots = len(tokens), sentence.target_slots
            for index, beam in enumerate(sentence.search.beams):
                # One token, except at the start, when the forced ones go through in the same step.
                for token in beam.tokens[len(beam.slots) :]:
                    if is_recurrent:
                        slot = own_slots[2 * index + len(beam.slots) % 2]
                    else:
                        slot = self._take_slot()
                        own_slots.append(slot)
                    beam.slots = beam.slots[:]  # its siblings have the same one
                    beam.slots.append(slot)
                    tokens.append(token)
                    histories.append(beam.slots)
                predicting.append(len(tokens) - 1)
            row_counts.append(len(tokens) - first_row)
        return DecoderRows(tokens, histories, [sentence.source_slots for sentence in sentences], row_counts, predicting)


def _advance(
    sentences: Mapping[Hashable, _Sentence], scores: list[list[float]], tokens: list[list[int]]
) -> dict[Hashable, Output]:
    finished, end = {}, 0
    for key, sentence in sentences.items():
        start, end = end, end + len(sentence.search.beams)
        if output := sentence.search.advance(scores[start:end], tokens[start:end]):
            finished[key] = output
    return finished
