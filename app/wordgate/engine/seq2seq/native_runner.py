"""runner.py's work on the native kernels, where the searches too are in C."""

import ctypes
import sys
from array import array
from collections.abc import Hashable, Mapping
from ctypes import c_double, c_int, c_void_p
from dataclasses import replace

from wordgate.engine.backends.native.structures import Structure, fields
from wordgate.engine.seq2seq.base_runner import BaseRunner
from wordgate.engine.seq2seq.beam_search import NO_TOKEN_LEFT, Output, Task
from wordgate.engine.seq2seq.native_model import NativeSeq2Seq
from wordgate.engine.seq2seq.scheduler import Batch
from wordgate.engine.threads import thread_count

STOPPING = {False: 0, True: 1, "never": 2}


# The structures of search.c.
class _Rules(Structure):
    _fields_ = (
        ("banned", c_void_p),
        ("length_penalty", c_double),
        *fields(c_int, "banned_count end_token is_renormalized stopping"),
    )


class _Beam(ctypes.Structure):
    _fields_ = fields(c_double, "score surest ranking") + fields(c_int, "length ended")


class _Sentence(Structure):
    _fields_ = (
        fields(c_void_p, "beams tokens slots taken source subset")
        + fields(c_int, "width limit min_new_tokens ngram_size source_length taken_count")
        + fields(c_int, "running turn finished decoded")
    )

    def __init__(self, task: Task, start_token: int, source_slots: "array[int]", subset: object) -> None:
        width, self._prefix = task.num_beams, 1 + len(task.forced)
        limit = max(task.max_new_tokens, self._prefix)
        self._beams, self._tokens = (_Beam * (3 * width))(), _zeros(3 * width * (limit + 1))
        self._beams[0] = _Beam(surest=-sys.float_info.max, length=self._prefix)
        self._tokens[: self._prefix] = array("i", (start_token, *task.forced))
        self._taken = source_slots + _zeros(width * limit)
        arrays = self._beams, self._tokens, _zeros(len(self._tokens)), self._taken, array("i", task.source)
        bans = min(task.min_new_tokens, limit), min(task.no_repeat_ngram_size, limit + 1)
        super().__init__(*arrays, subset, width, limit, *bans, len(source_slots), len(source_slots), 1)

    def taken_slots(self) -> "array[int]":
        return self._taken[: self.taken_count]

    def output(self) -> Output:
        if not self.finished:
            raise ArithmeticError(NO_TOKEN_LEFT)
        best, *others = map(self._output_of, range(2 * self.width, 2 * self.width + self.finished))
        return replace(best, runners_up=tuple(others)) if others else best

    def _output_of(self, index: int) -> Output:
        beam, start = self._beams[index], index * (self.limit + 1)
        tokens = tuple(self._tokens[start + self._prefix : start + beam.length])
        return Output(tokens, bool(beam.ended), beam.score, beam.surest)


class NativeRunner(BaseRunner[NativeSeq2Seq, _Sentence]):
    def __init__(self, model: NativeSeq2Seq, slots: int, first_slot: int = 0) -> None:
        super().__init__(model, slots, first_slot)
        spec = model.spec
        banned = array("i", set(spec.banned_tokens))
        stopping = STOPPING.get(spec.early_stopping, 0)
        self._rules = _Rules(
            banned, spec.length_penalty, len(banned), spec.end_token, spec.renormalize_logits, stopping
        )

    def _start(self, tasks: Mapping[Hashable, Task]) -> None:
        model = self._model
        for key, task in tasks.items():
            source_slots = self._free.take(len(task.source))
            self._sentences[key] = _Sentence(task, model.spec.start_token, source_slots, model.subset_for(task))
        # The C code takes slots without looking.
        if sum(each.source_length + each.width * each.limit for each in self._sentences.values()) > self._free.capacity:
            raise IndexError("the batch may need more slots than the KV cache has")

    def _advance(self, batch: Batch) -> dict[Hashable, Output]:
        ordered = sorted(self._sentences.values(), key=lambda sentence: bool(sentence.subset))
        addresses, steps = array("Q", map(ctypes.addressof, ordered)), array("i", [batch.most_steps])
        model, lane_rows = self._model, self._model.least_lane_rows(thread_count())
        model.kernels.run("search", model.described, self._rules, addresses, len(ordered), self._free, steps, lane_rows)
        batch.steps_taken = steps[0]
        return {key: each.output() for key, each in self._sentences.items() if not each.running}


def _zeros(count: int) -> "array[int]":
    return array("i", bytes(4 * count))
