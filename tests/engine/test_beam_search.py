"""The search's rules and the runner's slots, on scores that are given. test_parity.py compares with transformers."""

from types import SimpleNamespace

import pytest

from wordgate.engine.seq2seq.beam_search import BeamSearch, Output, Task
from wordgate.engine.seq2seq.runner import Seq2SeqRunner

END, A, B, START = range(4)


def spec(early_stopping=False):
    plain = {"banned_tokens": [], "renormalize_logits": False, "recurrent_decoder": False}
    return SimpleNamespace(start_token=START, end_token=END, length_penalty=1.0, early_stopping=early_stopping, **plain)


@pytest.mark.parametrize(
    ("early_stopping", "going_on", "is_over"),
    [(True, -1.2, True), (False, -1.2, False), (False, -1.4, True), ("never", -1.4, False)],
)
def test_when_a_search_with_enough_finished_beams_stops(early_stopping, going_on, is_over):
    search = BeamSearch(Task((A,), (), 2, 10), spec(early_stopping))
    assert search.advance([[-1.0, -1.1, -5]], [[END, A, B]]) is None
    # The second to finish scores -1.2 a token, and the best running beam -1.15 or -1.25.
    output = search.advance([[-1.3, going_on], [-9, -9]], [[END, A], [A, B]])
    assert output == (Output((), True) if is_over else None)


class EagerToEnd:
    """A model that prefers the end token, and then the lowest id."""

    spec, vocabulary, failure = spec(), 40, None

    def __init__(self):
        self.encoded = []

    def encode(self, sources, slots):
        self.encoded.append(slots)

    def subset_for(self, task):
        return None

    def predict(self, rows, count, subsets):
        if self.failure:
            raise self.failure
        return [[-0.1 - token for token in range(count)]] * len(rows.predicting), [range(count)] * len(rows.predicting)


def finish(runner, task):
    for _ in range(task.max_new_tokens):
        if finished := runner.run({"only": task}):
            return finished["only"]
    pytest.fail("the search went past its limit")


def test_the_least_length_is_met_exactly_however_many_tokens_are_banned():
    task = Task((A,), (), 1, 20, min_new_tokens=6, no_repeat_ngram_size=1)
    assert finish(Seq2SeqRunner(EagerToEnd(), task.max_slots), task) == Output((1, 2, 4, 5, 6, 7), True)


@pytest.mark.parametrize("ending", ["finished", "dropped", "failed"])
def test_a_sentence_gives_back_all_of_its_slots(ending):
    model, task = EagerToEnd(), Task((A, A), (), 1, 4, min_new_tokens=3)
    runner = Seq2SeqRunner(model, task.max_slots)
    if ending == "finished":
        finish(runner, task)
    elif ending == "dropped":
        runner.run({"other": task})
    else:
        model.failure = MemoryError()
        with pytest.raises(MemoryError):
            runner.run({"only": task})
        model.failure = None
    assert finish(runner, task) == Output((A, A, A), True)
    assert model.encoded == [[0, 1], [0, 1]]
