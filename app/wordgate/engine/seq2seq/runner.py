"""Decode sentences together, each at its own position, and keep their beams and KV cache slots."""

from array import array
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from wordgate.engine.seq2seq.base_runner import BaseRunner
from wordgate.engine.seq2seq.beam_search import BeamSearch, GreedySearch, Output, Task
from wordgate.engine.seq2seq.model import DecoderRows, Seq2SeqModel
from wordgate.engine.seq2seq.scheduler import Batch


@dataclass(slots=True)
class _Sentence:
    search: BeamSearch
    source_slots: "array[int]"
    target_slots: "array[int]"
    subset: object | None  # its shortlist, as the model readied it

    def taken_slots(self) -> "array[int]":
        return self.source_slots + self.target_slots


class Seq2SeqRunner(BaseRunner[Seq2SeqModel, _Sentence]):
    """Takes one step a call, with the searches in Python."""

    def _start(self, tasks: Mapping[Hashable, Task]) -> None:
        spec, slots = self._model.spec, array("i")
        for key, task in tasks.items():
            search = (GreedySearch if task.num_beams == 1 else BeamSearch)(task, spec)
            subset = self._model.subset_for(task)
            # A recurrent beam needs only its last cell, so two sets of slots take turns.
            cells = task.num_beams * min(2, task.max_new_tokens) if spec.recurrent_decoder else 0
            source_slots = self._free.take(len(task.source))
            self._sentences[key] = _Sentence(search, source_slots, self._free.take(cells), subset)
            slots += source_slots
        self._model.encode([task.source for task in tasks.values()], slots.tolist())

    def _advance(self, batch: Batch) -> dict[Hashable, Output]:
        # Those with a shortlist come last, so that each kind is one run of rows.
        sentences = dict(sorted(self._sentences.items(), key=lambda item: item[1].subset is not None))
        subsets = [each.subset for each in sentences.values() if each.subset is not None for _ in each.search.beams]
        count = min(max(each.search.candidates_needed() for each in sentences.values()), self._model.vocabulary)
        rows = self._next_rows(list(sentences.values()))
        return _extend_beams(sentences, *self._model.predict(rows, count, subsets))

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
                        (slot,) = self._free.take(1)
                        own_slots.append(slot)
                    beam.slots = beam.slots[:]  # its siblings have the same one
                    beam.slots.append(slot)
                    tokens.append(token)
                    histories.append(beam.slots)
                predicting.append(len(tokens) - 1)
            row_counts.append(len(tokens) - first_row)
        return DecoderRows(tokens, histories, [sentence.source_slots for sentence in sentences], row_counts, predicting)


def _extend_beams(
    sentences: Mapping[Hashable, _Sentence], scores: list[list[float]], tokens: list[list[int]]
) -> dict[Hashable, Output]:
    finished, end = {}, 0
    for key, sentence in sentences.items():
        start, end = end, end + len(sentence.search.beams)
        if output := sentence.search.advance(scores[start:end], tokens[start:end]):
            finished[key] = output
    return finished
