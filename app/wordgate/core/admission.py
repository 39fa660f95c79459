"""Decide, by the work that a model already holds and the rate at which it works, whether it takes more."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter

from wordgate.core.errors import RETRY_AFTER_S, UnavailableError
from wordgate.core.metrics import ModelMetrics
from wordgate.core.throughput import Throughput

# Even an empty request costs something.
LEAST_TOKENS = 16
# Working out a refusal reads the whole queue. While no request comes or goes, it holds for this long.
REFUSAL_HOLDS_S = 0.1
# One request more or less hardly changes when a queue this long will have room, so that is worked out less often.
LONG_QUEUE, ROOM_HOLDS_S = 200, 1.0
_PENDING = attrgetter("pending_tokens")


@dataclass
class Backlog:
    """The sum of some tickets' pending tokens. In a flood, adding them up for each newcomer would cost too much."""

    tokens: float = 0


@dataclass(eq=False)
class Ticket:
    """An admitted request."""

    caller: str
    is_exempt: bool = False  # part of a request that is under way, and so never refused
    throughput: Throughput | None = None  # of the model that it waits for, once that is known
    held_tokens: int = 0  # what it counts for against the queue's limit
    arrived_s: float = field(default_factory=time.monotonic)
    backlog: Backlog = field(default_factory=Backlog)  # the queue's, while it is held there
    _pending_tokens: float = field(default=0, init=False)

    @property
    def pending_tokens(self) -> float:
        """What the model has yet to do for it."""
        return self._pending_tokens

    @pending_tokens.setter
    def pending_tokens(self, tokens: float) -> None:
        self.backlog.tokens += tokens - self._pending_tokens
        self._pending_tokens = tokens


@dataclass(frozen=True)
class WaitLimit:
    seconds: int
    throughput: Throughput | None  # None where there are several models, and each request has its own
    turn_tokens: int = 0  # the most of a long request that a short one waits for
    side_by_side: int = 1  # requests that run at once, and so do not wait for each other
    deadline_s: float = math.inf  # by when all that it holds now is done or dropped


@dataclass(frozen=True)
class _Refusal:
    message: str
    retry_after_s: int
    holds_until_s: float


class Admission:
    """Work is counted in tokens. A caller is an API key or, without keys, an address."""

    def __init__(self, metrics: ModelMetrics, limit_tokens: int, wait_limit: WaitLimit | None = None) -> None:
        self._metrics, self._limit, self._wait_limit = metrics, limit_tokens, wait_limit
        self._tickets: dict[Ticket, None] = {}  # oldest first
        self._held: Counter[str] = Counter()
        self._total, self._backlog = 0, Backlog()
        self._refused_s = -math.inf
        self._refusals: dict[tuple[str | None, Throughput | None], _Refusal] = {}
        self._rooms: dict[Throughput | None, float] = {}
        self._rooms_hold_until_s = -math.inf
        metrics.queue_limit.set(limit_tokens)

    def is_busy(self) -> bool:
        return bool(self._tickets)

    def is_refusing(self) -> bool:
        return time.monotonic() < self._refused_s + 2 * REFUSAL_HOLDS_S

    def check(self, caller: str, throughput: Throughput | None = None) -> None:
        """Any room admits a request of any size, or short ones would keep documents out of a busy server."""
        newcomer = self._ticket(caller, False, throughput)
        try:
            self._check_wait(newcomer)
            if self._is_full_for(caller):
                raise _refusal(f"The queue for /{self._metrics.label} is full.", self._recent_room_s(newcomer))
        except UnavailableError as error:
            self._refused_s = time.monotonic()
            refusal = _Refusal(str(error), error.retry_after_s, self._refused_s + REFUSAL_HOLDS_S)
            self._refusals[self._case(caller, throughput)] = refusal
            raise

    def repeat_refusal(self, caller: str, throughput: Throughput | None = None) -> None:
        """Raises what `check` has just raised in the same case, if it has, at next to no cost."""
        refusal = self._refusals.get(self._case(caller, throughput))
        if refusal and time.monotonic() < refusal.holds_until_s:
            raise UnavailableError(refusal.message, "overloaded", retry_after_s=refusal.retry_after_s)

    @contextmanager
    def hold(
        self, caller: str, tokens: int, admitted: bool = False, throughput: Throughput | None = None
    ) -> Iterator[Ticket]:
        if not admitted:
            self.check(caller, throughput)
        ticket = self._ticket(caller, admitted, throughput)
        self._tickets[ticket], ticket.backlog = None, self._backlog
        try:
            self.weigh(ticket, tokens)
            yield ticket
        finally:
            self._set_held(ticket, 0)
            del self._tickets[ticket]
            self._backlog.tokens -= ticket.pending_tokens
            ticket.backlog = Backlog()

    def weigh(self, ticket: Ticket, tokens: int) -> None:
        # However large, one request never fills the queue by itself.
        self._set_held(ticket, max(LEAST_TOKENS, min(tokens, self._limit // 2)))

    def expect(self, ticket: Ticket, tokens: float) -> None:
        """Once a request's work is known. Raises UnavailableError if one of that size would wait too long."""
        ticket.pending_tokens = tokens
        if not ticket.is_exempt:
            self._check_wait(ticket)

    def check_so_far(self, ticket: Ticket, tokens: float) -> None:
        """For a request that is being read, and has at least that much work. Raises as `expect` would."""
        if not ticket.is_exempt:
            so_far = Ticket(ticket.caller, throughput=ticket.throughput)
            so_far.pending_tokens = tokens
            self._check_wait(so_far)

    def _case(self, caller: str, throughput: Throughput | None) -> tuple[str | None, Throughput | None]:
        """Callers who hold nothing all fare alike."""
        return caller if caller in self._held else None, throughput

    def _ticket(self, caller: str, is_exempt: bool, throughput: Throughput | None) -> Ticket:
        return Ticket(caller, is_exempt, throughput or (self._wait_limit.throughput if self._wait_limit else None))

    def _is_full_for(self, caller: str) -> bool:
        if self._total < self._limit:
            return False
        # One caller's flood must not lock out the rest, so a caller under its share may overfill the queue.
        share = self._limit / (len(self._held) + (caller not in self._held))
        return self._held[caller] >= share or self._total >= 2 * self._limit

    def _check_wait(self, newcomer: Ticket) -> None:
        limit = self._wait_limit
        if limit and newcomer.throughput:
            capacity = limit.seconds * newcomer.throughput.tokens_per_s
            if self._backlog.tokens < capacity:  # even if all of it were ahead
                return
            rivals = self._work_ahead(newcomer, limit, capacity)
            if sum(ahead for ahead, _ in rivals) >= capacity:
                reason = f"The wait for /{self._metrics.label} would be over {limit.seconds} s (WORDGATE_MAX_WAIT_S)."
                halving_s = _work_to_halve(rivals, capacity) / newcomer.throughput.tokens_per_s
                raise _refusal(reason, min(halving_s, limit.deadline_s))

    def _work_ahead(self, newcomer: Ticket, limit: WaitLimit, capacity: float) -> list[tuple[float, float]]:
        """The tokens of each rival that would be done before the newcomer is, and the tokens that it has in all.

        Rivals take turns with it, so none gets further than it does. They are its caller's other requests, and other
        callers as a whole. No single one counts for the whole wait: it has to share the model, not to own it.
        Those that wait for another model are no rivals: they show in the rate, since models share the thread by time.
        """
        turn = min(limit.turn_tokens, capacity / 4)

        def ahead(rivals: Iterable[float], alongside: float) -> list[tuple[float, float]]:
            most = min(max(alongside, turn), capacity / 2)
            return [(pending if pending < most else most, pending) for pending in rivals]

        waiting = [each for each in self._tickets if each.pending_tokens > 0 and each is not newcomer]
        waiting = [each for each in waiting if each.throughput is newcomer.throughput]
        own_requests, other_callers = [], dict[str, float]()
        for ticket in waiting[limit.side_by_side - 1 :]:
            if ticket.caller == newcomer.caller:
                own_requests.append(ticket.pending_tokens)
            else:
                other_callers[ticket.caller] = other_callers.get(ticket.caller, 0) + ticket.pending_tokens
        own = ahead(own_requests, newcomer.pending_tokens)
        return own + ahead(other_callers.values(), newcomer.pending_tokens + sum(tokens for tokens, _ in own))

    def _recent_room_s(self, newcomer: Ticket) -> float:
        if len(self._tickets) < LONG_QUEUE or time.monotonic() >= self._rooms_hold_until_s:
            self._rooms, self._rooms_hold_until_s = {}, time.monotonic() + ROOM_HOLDS_S
        if newcomer.throughput not in self._rooms:
            self._rooms[newcomer.throughput] = self._room_s(newcomer)
        return self._rooms[newcomer.throughput]

    def _room_s(self, newcomer: Ticket) -> float:
        """The time until half of the room is free, or less if there is some by then. Requests take turns, and give
        theirs up as they end, which one that is being read or written soon does."""
        if not (self._wait_limit and newcomer.throughput):
            return 0
        rate, tickets = newcomer.throughput.tokens_per_s, sorted(self._tickets, key=_PENDING)
        held, work, progress, first_s = self._total, 0.0, 0.0, math.inf
        for ended, ticket in enumerate(tickets):
            work += max(0, ticket.pending_tokens - progress) * (len(tickets) - ended)
            progress, held = max(progress, ticket.pending_tokens), held - ticket.held_tokens
            if held < self._limit:
                first_s = min(first_s, work / rate)
            if held <= self._limit / 2:
                break
        return min(work / rate, max(first_s, self._wait_limit.seconds / 2), self._wait_limit.deadline_s)

    def _set_held(self, ticket: Ticket, tokens: int) -> None:
        change, ticket.held_tokens = tokens - ticket.held_tokens, tokens
        if not change:
            return
        self._refusals.clear()
        self._total += change
        self._held[ticket.caller] += change
        if not self._held[ticket.caller]:
            del self._held[ticket.caller]
        self._metrics.queued_tokens.set(self._total)


def _refusal(reason: str, retry_after_s: float) -> UnavailableError:
    seconds = max(RETRY_AFTER_S, math.ceil(retry_after_s))
    return UnavailableError(f"{reason} Try again in {seconds} s.", "overloaded", retry_after_s=seconds)


def _work_to_halve(rivals: list[tuple[float, float]], capacity: float) -> float:
    """The tokens until the wait is half of its limit: many then find room, and the model is never idle."""
    tokens = sum(ahead for ahead, _ in rivals)
    # A long document counts for as much until it nears its end, so it is waited for only if there is no other way.
    if not (lasting := sum(ahead for ahead, pending in rivals if pending > ahead)):
        return tokens - capacity / 2
    return _work_to_shorten(rivals, tokens - ((lasting if lasting < capacity else 0) + capacity) / 2)


def _work_to_shorten(rivals: list[tuple[float, float]], by_tokens: float) -> float:
    """The tokens that rivals who take turns get through, until that many fewer of theirs are ahead of a newcomer."""
    # By each one's progress: where its part of the queue begins to shrink, and where it is done.
    changes = sorted([(pending - ahead, 1) for ahead, pending in rivals] + [(pending, -1) for _, pending in rivals])
    progress, shrinking = 0.0, 0
    for next_progress, change in changes:
        shortened = (next_progress - progress) * shrinking
        if shrinking > 0 and shortened >= by_tokens:
            progress += by_tokens / shrinking
            break
        progress, by_tokens, shrinking = next_progress, by_tokens - shortened, shrinking + change
    return sum(min(progress, pending) for _, pending in rivals)
