"""Admission by work: who is refused, and when they are told to come back."""

import itertools
import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from wordgate.core.admission import Admission, WaitLimit
from wordgate.core.errors import UnavailableError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.throughput import Throughput


def admitted(admission, held, caller, tokens):
    """How many requests of that size the caller gets in."""
    for count in range(10_000):
        try:
            held.enter_context(admission.hold(caller, tokens))
        except UnavailableError:
            return count


@pytest.mark.parametrize(("tokens", "count"), [(0, 63), (20, 50), (250, 4), (9999, 2)])
def test_work_fills_the_queue_and_not_the_number_of_requests(tokens, count):
    admission = Admission(ModelMetrics("translate"), 1000)
    for _ in range(2):
        with ExitStack() as held:
            assert admitted(admission, held, "a", tokens) == count


def test_a_flood_leaves_others_their_share_and_many_callers_are_still_bounded():
    admission = Admission(ModelMetrics("translate"), 1000)
    with ExitStack() as held:
        assert [admitted(admission, held, caller, 100) for caller in "abcde"] == [10, 5, 4, 1, 0]


def test_a_refusal_is_repeated_only_in_the_same_case_and_while_the_queue_stands_still(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("wordgate.core.admission.time", SimpleNamespace(monotonic=lambda: clock.now))
    admission = Admission(ModelMetrics("translate"), 1000)

    def repeated(*case):
        try:
            return admission.repeat_refusal(*case)
        except UnavailableError as error:
            return error.code, error.retry_after_s

    with ExitStack() as held:
        admitted(admission, held, "a", 100)
        assert (repeated("a"), repeated("b"), repeated("a", Throughput(1))) == (("overloaded", 2), None, None)
        assert admission.is_refusing()
        clock.now += 1
        assert not admission.is_refusing()
        assert (repeated("a"), admitted(admission, held, "a", 100), repeated("a")) == (None, 0, ("overloaded", 2))
    assert repeated("a") is None
    with ExitStack() as held:
        assert [admitted(admission, held, caller, 100) for caller in "abcde"][-1] == 0
        assert repeated("another who holds nothing") == ("overloaded", 2)
    assert repeated("another who holds nothing") is None


class Queue(ExitStack):
    """Waits of up to 30 s at 100 tokens a second, with no limit on tokens to speak of."""

    def __init__(self, tokens_per_s=100, **limit):
        super().__init__()
        self.admission = Admission(
            ModelMetrics("translate"), 10**9, WaitLimit(30, Throughput(tokens_per_s), 500, **limit)
        )
        self.tickets, self.refusal = [], None

    def takes(self, caller, tokens):
        try:
            with ExitStack() as held:
                ticket = held.enter_context(self.admission.hold(caller, 0))
                self.admission.expect(ticket, tokens)
                self.push(held.pop_all())
        except UnavailableError as error:
            self.refusal = error
            return False
        self.tickets.append(ticket)
        return True

    def is_refused_unread(self, caller):
        try:
            self.admission.check(caller)
        except UnavailableError:
            return True
        return False

    def work_for(self, seconds):
        """Evenly, as requests that take turns are served."""
        for _ in range(seconds * 10):
            waiting = [ticket for ticket in self.tickets if ticket.pending_tokens > 0]
            for ticket in waiting:
                ticket.pending_tokens -= 10 / len(waiting)


@pytest.mark.parametrize("callers", [1, 7, 300])
@pytest.mark.parametrize("tokens", [25, 100, 1000])
def test_a_burst_is_taken_up_to_the_longest_wait(callers, tokens):
    with Queue() as queue:
        assert sum(queue.takes(i % callers, tokens) for i in range(300)) * tokens == 3000
    assert (queue.refusal.code, "WORDGATE_MAX_WAIT_S" in str(queue.refusal)) == ("overloaded", True)


@pytest.mark.parametrize(("tokens", "seconds"), [(25, 15), (20_000, 385)])
def test_a_caller_who_waits_as_told_finds_room_and_a_busy_model(tokens, seconds):
    with Queue() as queue:
        while queue.takes("a", tokens):
            pass
        assert queue.refusal.retry_after_s == seconds
        queue.work_for(seconds)
        assert sum(ticket.pending_tokens for ticket in queue.tickets) == pytest.approx(1500)
        assert queue.takes("a", tokens)


def test_the_backlog_follows_the_tickets_that_are_held():
    admission = Admission(ModelMetrics("translate"), 16_384, WaitLimit(30, Throughput(100), 1024))
    with admission.hold("a", 0) as staying:
        admission.expect(staying, 70)
        with admission.hold("b", 0) as leaving:
            admission.check_so_far(leaving, 500)
            admission.expect(leaving, 30)
            staying.pending_tokens -= 20
            assert staying.backlog.tokens == 80
        leaving.pending_tokens -= 10  # a sentence that ends after its request
        assert staying.backlog.tokens == 50


@pytest.mark.parametrize(("requests", "holds_s", "is_kept"), [(300, 600, True), (300, 0, False), (30, 600, False)])
def test_the_time_until_there_is_room_is_kept_only_briefly_and_for_a_long_queue(
    monkeypatch, requests, holds_s, is_kept
):
    monkeypatch.setattr("wordgate.core.admission.ROOM_HOLDS_S", holds_s)
    admission, told_s = Admission(ModelMetrics("translate"), 16 * requests, WaitLimit(3600, Throughput(10), 1024)), []
    with ExitStack() as held:
        tickets = [held.enter_context(admission.hold("a", 0)) for _ in range(requests)]
        for tokens in (10, 20):
            for ticket in tickets:
                ticket.pending_tokens = tokens
            with pytest.raises(UnavailableError, match="is full") as refusal:
                admission.check("a")
            told_s.append(refusal.value.retry_after_s)
    assert (told_s[0] == told_s[1]) == is_kept


def test_a_letter_that_is_under_way_does_not_shorten_the_wait_behind_books():
    with Queue() as queue:
        assert (queue.takes("a", 20_000), queue.takes("b", 20_000), queue.takes("c", 25)) == (True, True, True)
        assert (queue.takes("d", 20_000), queue.refusal.retry_after_s) == (False, 386)


@pytest.mark.parametrize("seed", range(30))
def test_a_caller_who_waits_as_told_finds_room_among_requests_of_any_size(seed):
    chance = random.Random(seed)
    callers = itertools.count() if seed % 2 else itertools.repeat("a")
    with Queue() as queue:
        while queue.takes(*(request := (next(callers), chance.choice((25, 25, 200, 1400, 4000))))):
            pass
        if queue.is_refused_unread(request[0]):  # so the answer could not go by its size
            queue.work_for(queue.refusal.retry_after_s)
            assert not queue.is_refused_unread(request[0])
            if queue.takes(*request):
                return
        queue.work_for(queue.refusal.retry_after_s)
        assert queue.takes(*request)


def test_letters_are_not_told_to_wait_for_documents_that_leave_them_room():
    with Queue() as queue:
        for caller in "abcd":
            queue.admission.expect(queue.enter_context(queue.admission.hold(caller, 0, admitted=True)), 20_000)
        while queue.takes("e", 25):
            pass
    assert queue.refusal.retry_after_s < 30


@pytest.mark.parametrize(
    ("tokens_per_s", "sizes", "most_s"),
    [(1000, [20_000] * 2 + [200] * 99, 15), (3000, [20_000] * 4 + [1024] * 99, 15), (3000, [5000] * 99, 27)],
)
def test_a_caller_who_lacks_only_room_is_told_when_there_will_be_some(tokens_per_s, sizes, most_s):
    admission = Admission(ModelMetrics("translate"), 16_384, WaitLimit(30, Throughput(tokens_per_s), 1024))
    with ExitStack() as held:
        held.enter_context(admission.hold("being read", 0))
        tickets = []

        def fill():
            for size in sizes:
                tickets.append(held.enter_context(admission.hold("a", min(size, 1024))))
                tickets[-1].pending_tokens = size

        with pytest.raises(UnavailableError, match="is full") as refusal:
            fill()
    seconds = refusal.value.retry_after_s
    assert min(sizes) * len(tickets) / tokens_per_s <= seconds <= most_s


def test_nobody_is_told_to_wait_past_the_deadline_of_the_work_ahead():
    with Queue(deadline_s=100) as queue:
        while queue.takes("a", 20_000):
            pass
    assert queue.refusal.retry_after_s == 100


def test_room_that_is_held_for_reading_is_not_taken_to_last_as_long_as_a_book():
    with Queue() as queue:
        queue.takes("a", 50_000)
        for _ in range(2):
            queue.enter_context(queue.admission.hold("a", 10**9))
        assert (queue.takes("a", 25), queue.refusal.retry_after_s) == (False, 2)


@pytest.mark.parametrize("tokens_per_s", [10, 100])
def test_an_idle_model_takes_any_request_and_books_keep_out_only_more_books(tokens_per_s):
    with Queue(tokens_per_s) as queue:
        assert [queue.takes(caller, 10**6) for caller in "abc"] == [True, True, False]
        assert [queue.takes(caller, 30) for caller in "abc"] == [True, True, True]


def test_a_flood_that_fills_the_wait_does_not_keep_out_other_callers():
    with Queue() as queue:
        while queue.takes("flood", 25):
            pass
        assert (queue.takes("other", 25), queue.takes("other", 10**6)) == (True, True)


def test_another_callers_book_takes_its_turns_between_all_of_a_flood():
    with Queue() as queue:
        queue.takes("book", 10**6)
        assert sum(queue.takes("flood", 25) for _ in range(300)) * 25 == 1500


def test_a_full_wait_refuses_a_request_unread_but_not_the_rest_of_one_that_is_under_way():
    with Queue() as queue:
        while queue.takes("a", 25):
            pass
        with pytest.raises(UnavailableError), queue.admission.hold("a", 0):
            pytest.fail("it was let in to be read")
        with queue.admission.hold("a", 0, admitted=True) as ticket:
            queue.admission.expect(ticket, 25)
            assert ticket.pending_tokens == 25


def test_no_caller_is_told_to_come_back_at_once():
    with Queue() as queue:
        for _ in range(2):
            queue.enter_context(queue.admission.hold("a", 10**9))
        assert (queue.takes("a", 25), queue.refusal.retry_after_s) == (False, 2)


def test_requests_that_run_side_by_side_do_not_wait_for_each_other():
    with Queue(side_by_side=64) as queue:
        assert sum(queue.takes("a", 300) for _ in range(300)) == 63 + 10


def test_the_rate_follows_busy_time_and_not_idle_time(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr("wordgate.core.throughput.time", SimpleNamespace(monotonic=lambda: clock.now))
    throughput = Throughput(1000)
    for tokens_per_s in (100, 400):
        for _ in range(150):
            with throughput.busy(), throughput.busy():
                clock.now += 1
                throughput.count(tokens_per_s)
            clock.now += 60
        assert throughput.tokens_per_s == pytest.approx(tokens_per_s, rel=0.05)
    with throughput.busy():
        clock.now += 60
        assert throughput.tokens_per_s < 40  # a model that has stopped finishing anything
