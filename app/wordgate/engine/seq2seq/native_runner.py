"""runner.py's work on the native kernels, where the searches too are in C."""

import ctypes
import sys
from array import array
from collections.abc import Hashable, Iterable, Mapping
from ctypes import c_double, c_int, c_void_p
from dataclasses import replace

from wordgate.engine.backends.native.structures import Structure, fields
from wordgate.engine.seq2seq.beam_search import NO_TOKEN_LEFT, Output, Task
from wordgate.engine.seq2seq.native_model import NativeSeq2Seq
from wordgate.engine.seq2seq.scheduler import Batch

STOPPING = {False: 0, True: 1, "never": 2}


# The structures of search.c.
class _Rules(Structure):
    _fields_ = (
        ("banned", c_void_p),
        ("length_penalty", c_double),
        *fields(c_int, "banned_count end_token is_renormalized stopping"),
    )


class _FreeSlots(Structure):
    _fields_ = (("slots", c_void_p), ("count", c_int))


class _Beam(ctypes.Structure):
    _fields_ = fields(c_double, "score surest ranking") + fields(c_int, "length ended")


class _Sentence(Structure):
    _fields_ = (
        fields(c_void_p, "beams tokens slots taken subset")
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
        arrays = self._beams, self._tokens, _zeros(len(self._tokens)), self._taken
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


class NativeRunner:
    """Two can share a model, each with slots of its own."""

    def __init__(self, model: NativeSeq2Seq, slots: int, first_slot: int = 0) -> None:
        self._model, spec = model, model.spec
        banned = array("i", set(spec.banned_tokens))
        stopping = STOPPING.get(spec.early_stopping, 0)
        self._rules = _Rules(
            banned, spec.length_penalty, len(banned), spec.end_token, spec.renormalize_logits, stopping
        )
        self._sentences: dict[Hashable, _Sentence] = {}
        # Freed slots are used again first, so that only as much memory is touched as is ever in use at once.
        self._first_order = array("i", reversed(range(first_slot, first_slot + slots)))
        self._slots = self._first_order[:]
        self._free = _FreeSlots(self._slots, slots)

    def run(self, batch: Batch) -> dict[Hashable, Output]:
        """Encode the sentences that are new, take some steps of all, and return those that finished."""
        self._release(self._sentences.keys() - batch.keys())
        try:
            if new := {key: task for key, task in batch.items() if key not in self._sentences}:
                self._encode(new)
            batch.steps_taken = self._search(batch.most_steps)
            finished = {key: each.output() for key, each in self._sentences.items() if not each.running}
        except Exception:
            self._release(list(self._sentences))  # their beams may be half advanced
            raise
        self._release(finished)
        return finished

    def rest(self, is_model_idle: bool = True) -> None:
        """Forget every sentence, and give back the memory that they used unless another runner is at work."""
        self._release(list(self._sentences))
        self._slots[:] = self._first_order
        if is_model_idle:
            self._model.clear_kv_cache()

    def _encode(self, tasks: Mapping[Hashable, Task]) -> None:
        model, slots = self._model, array("i")
        # The C code takes slots without looking.
        room = len(self._slots) - sum(each.source_length + each.width * each.limit for each in self._sentences.values())
        for key, task in tasks.items():
            start = max(0, self._free.count - len(task.source))
            source_slots = self._slots[start : self._free.count][::-1]
            sentence = _Sentence(task, model.spec.start_token, source_slots, model.subset_for(task))
            room -= len(task.source) + sentence.width * sentence.limit
            if room < 0:
                raise IndexError("the batch may need more slots than the KV cache has")
            self._sentences[key], self._free.count = sentence, start
            slots += source_slots
        model.encode([task.source for task in tasks.values()], slots)

    def _search(self, most_steps: int) -> int:
        ordered = sorted(self._sentences.values(), key=lambda sentence: bool(sentence.subset))
        addresses, steps = array("Q", map(ctypes.addressof, ordered)), array("i", [most_steps])
        self._model.kernels.run(
            "search", self._model.described, self._rules, addresses, len(ordered), self._free, steps
        )
        return steps[0]

    def _release(self, keys: Iterable[Hashable]) -> None:
        for sentence in map(self._sentences.pop, keys):
            freed = sentence.taken_slots()[::-1]
            self._slots[self._free.count : self._free.count + len(freed)] = freed
            self._free.count += len(freed)


def _zeros(count: int) -> "array[int]":
    return array("i", bytes(4 * count))
