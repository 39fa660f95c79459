"""What both runners do: keep the batch's sentences from step to step, and hand out the KV cache's slots."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Hashable, Iterable, Mapping
from ctypes import c_int, c_void_p
from typing import Generic, Protocol, TypeVar

from wordgate.engine.backends.native.structures import Structure
from wordgate.engine.seq2seq.beam_search import Output, Task
from wordgate.engine.seq2seq.model import Seq2SeqModel
from wordgate.engine.seq2seq.scheduler import Batch


class FreeSlots(Structure):
    """search.c's stack. Freed slots are used again first, so only as much memory is touched as is in use at once."""

    _fields_ = (("slots", c_void_p), ("count", c_int))
    count: int

    def __init__(self, slots: range) -> None:
        self.capacity, self._first_order = len(slots), array("i", reversed(slots))
        self._stack = self._first_order[:]
        super().__init__(self._stack, len(slots))

    def take(self, count: int) -> "array[int]":
        if count > self.count:
            raise IndexError("the batch needs more slots than the KV cache has")
        self.count -= count
        return self._stack[self.count : self.count + count][::-1]

    def give_back(self, slots: "array[int]") -> None:
        self._stack[self.count : self.count + len(slots)] = slots[::-1]
        self.count += len(slots)

    def reset(self) -> None:
        self._stack[:], self.count = self._first_order, self.capacity


class HoldsSlots(Protocol):
    def taken_slots(self) -> "array[int]": ...


Model = TypeVar("Model", bound=Seq2SeqModel)
Sentence = TypeVar("Sentence", bound=HoldsSlots)


class BaseRunner(ABC, Generic[Model, Sentence]):
    """Two can share a model, each with slots of its own."""

    def __init__(self, model: Model, slots: int, first_slot: int = 0) -> None:
        self._model = model
        self._sentences: dict[Hashable, Sentence] = {}
        self._free = FreeSlots(range(first_slot, first_slot + slots))

    def run(self, batch: Batch) -> dict[Hashable, Output]:
        """Encode the sentences that are new, take at least one step of all, and return those that finished."""
        self._release(self._sentences.keys() - batch.keys())
        try:
            if new := {key: task for key, task in batch.items() if key not in self._sentences}:
                self._start(new)
            finished = self._advance(batch)
        except Exception:
            self._forget_all()  # their beams may be half advanced
            raise
        self._release(finished)
        return finished

    def rest(self, is_model_idle: bool = True) -> None:
        """Forget every sentence, and give back the memory that they used unless another runner is at work."""
        self._forget_all()
        if is_model_idle:
            self._model.clear_kv_cache()

    @abstractmethod
    def _start(self, tasks: Mapping[Hashable, Task]) -> None: ...

    @abstractmethod
    def _advance(self, batch: Batch) -> dict[Hashable, Output]: ...

    def _release(self, keys: Iterable[Hashable]) -> None:
        for sentence in map(self._sentences.pop, keys):
            self._free.give_back(sentence.taken_slots())

    def _forget_all(self) -> None:
        self._sentences.clear()
        self._free.reset()
