"""Shares the platforms' rate budgets among all replies.

A call fills its place in a sliding window from when it is let go until a full span after its *answer*.
The platform counted it somewhere in between, so no network jitter can squeeze two windows together.
"""

import asyncio
import heapq
import itertools
import math
import random
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from bot.platform import Budget, Throttled, Unavailable
from bot.process.lease import Lease

T = TypeVar("T")

LONG_SPAN = 10.0
"""A shorter window frees itself so soon that going first is as good as a reserved place."""
LONGEST_FLIGHT = 5.0
"""A call with no answer by now has arrived or never will, and stops holding up its channel."""


class Priority(IntEnum):
    RESERVED = 0
    FINAL = 1
    NORMAL = 2
    PROGRESS = 3
    """A write that a later one makes up for. It slows down as a budget fills, and never empties it."""


def backoff(failures: int) -> float:
    """Seconds to wait after so many failures in a row, jittered so that replies do not return in step."""
    return min(0.25 * 2.0 ** min(failures, 8), 15.0) * random.uniform(0.5, 1.0)


def _now() -> float:
    return asyncio.get_running_loop().time()


@dataclass(eq=False, slots=True)
class _Window:
    count: int
    seconds: float
    flying: int = 0
    reserved: int = 0
    expiries: deque[float] = field(default_factory=deque)
    paused_until: float = 0.0
    next_progress: float = 0.0
    queue: list[tuple[Priority, int, "Ticket"]] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None

    @property
    def spare(self) -> int:
        """How many calls are kept from reservations and progress, for the unforeseen: a card, or a repair."""
        return self.count // 10

    def room(self, now: float) -> int:
        while self.expiries and self.expiries[0] <= now:
            self.expiries.popleft()
        return self.count - self.flying - self.reserved - len(self.expiries)

    def opens(self, priority: Priority, now: float) -> float:
        """When a call of this priority may next go; infinite if only an answer or a release can make room."""
        at, room = self.paused_until, self.room(now)
        if priority is Priority.RESERVED:
            return at
        if priority is Priority.PROGRESS:
            at, room = max(at, self.next_progress), room - self.spare
        if room <= 0:
            return max(at, self.expiries[0]) if self.expiries else math.inf
        return at

    def take(self, priority: Priority, now: float) -> None:
        self.flying += 1
        room = self.room(now)
        if priority is Priority.PROGRESS and room < self.count / 2 and self.expiries:
            # Spreading what is left keeps text moving, where a burst would be followed by a long stall.
            self.next_progress = now + (self.expiries[0] - now) / (max(room - self.spare, 0) + 1)

    def idle(self, now: float) -> bool:
        return self.room(now) == self.count and not self.queue and self.paused_until <= now


@dataclass(eq=False, slots=True)
class Reservation:
    """A place for one later call. The call uses it up; otherwise it must be released."""

    _pacer: "Pacer"
    windows: list[_Window]

    def release(self, taken: Sequence[_Window] = ()) -> None:
        windows, self.windows = self.windows, []
        for window in windows:
            window.reserved -= 1
            if window not in taken:
                self._pacer._serve(window)


@dataclass(eq=False, slots=True)
class Ticket:
    """One call's turn. Whoever asked for it closes it, whether or not it was granted."""

    _pacer: "Pacer"
    budgets: Sequence[Budget]
    priority: Priority
    reservation: Reservation | None
    on_grant: Callable[[], None]
    number: int
    granted: bool = False
    closed: bool = False
    windows: Sequence[_Window] = ()
    timer: asyncio.TimerHandle | None = None

    def rank(self, window: _Window) -> Priority:
        return Priority.RESERVED if self.reservation and window in self.reservation.windows else self.priority

    def close(self, *, used: bool = True) -> None:
        self.closed = True
        if self.timer:
            self.timer.cancel()
        windows, self.windows = self.windows, ()
        for window in windows:
            window.flying -= 1
            if used:
                window.expiries.append(_now() + window.seconds)
            self._pacer._serve(window)


class Pacer:
    def __init__(self) -> None:
        self.replicas = 1
        """Each replica takes an equal share of every budget."""
        self.lease = Lease()
        """Checked before every attempt, however long it has waited for its turn."""
        self._windows: dict[tuple[str, float], _Window] = {}
        self._sweep_at = 0
        self._numbers = itertools.count()

    async def call(
        self, budgets: Sequence[Budget], attempt: Callable[[], Awaitable[T]], *, patience: float = 30.0
    ) -> T:
        """Runs `attempt` within the budgets. Throttling and outages are retried for `patience` seconds."""
        failures, give_up = 0, math.inf
        while True:
            granted = asyncio.Event()
            ticket = self.ask(budgets, Priority.NORMAL, granted.set)
            try:
                await granted.wait()
                await self.lease.held()
                return await attempt()
            except (Throttled, Unavailable) as error:
                failures += 1
                give_up = min(give_up, _now() + patience)
                delay = self.delay_after(error, budgets, failures)
                if _now() + delay > give_up:
                    raise
            finally:
                ticket.close()
            await asyncio.sleep(delay)

    def free(self, budgets: Sequence[Budget]) -> bool:
        """Whether a call could go right now."""
        now = _now()
        self._sweep(now)
        return not any(self._blocks(self._window(budget), Priority.NORMAL, now) for budget in budgets)

    def reserve(self, budgets: Sequence[Budget]) -> Reservation | None:
        """Sets a place aside in each long window, if all of them have one."""
        now = _now()
        self._sweep(now)
        windows = [self._window(budget) for budget in budgets if budget.seconds >= LONG_SPAN]
        if any(self._blocks(each, Priority.NORMAL, now) or each.room(now) <= each.spare for each in windows):
            return None
        for window in windows:
            window.reserved += 1
        return Reservation(self, windows)

    def ask(
        self,
        budgets: Sequence[Budget],
        priority: Priority,
        on_grant: Callable[[], None],
        reservation: Reservation | None = None,
    ) -> Ticket:
        """Queues for one call. With room, the ticket comes back granted."""
        now = _now()
        self._sweep(now)
        ticket = Ticket(self, budgets, priority, reservation, on_grant, next(self._numbers))
        self._place(ticket, now)
        return ticket

    def delay_after(self, error: Throttled | Unavailable, budgets: Sequence[Budget], failures: int) -> float:
        """Seconds until the next try. Throttling also holds back the others who share the budget."""
        if isinstance(error, Unavailable):
            return backoff(failures)
        if budgets:
            # Only the tightest: one busy channel must not silence a whole workspace.
            window = self._window(min(budgets, key=lambda budget: budget.count / budget.seconds))
            window.paused_until = max(window.paused_until, _now() + error.retry_after)
        return max(error.retry_after, backoff(1))

    def _window(self, budget: Budget) -> _Window:
        key = budget.key, budget.seconds
        window = self._windows.get(key)
        if window is None:
            window = self._windows[key] = _Window(budget.count, budget.seconds)
        window.count = max(1, budget.count // self.replicas)
        # A budget too small to divide, such as one post a second, is shared by stretching its span.
        window.seconds = budget.seconds * max(1.0, self.replicas / budget.count)
        return window

    def _sweep(self, now: float) -> None:
        """Forgets quiet channels each time the table has doubled."""
        if len(self._windows) > self._sweep_at:
            self._windows = {key: window for key, window in self._windows.items() if not window.idle(now)}
            self._sweep_at = 2 * len(self._windows) + 64

    def _blocks(self, window: _Window, priority: Priority, now: float) -> bool:
        while window.queue and window.queue[0][2].closed:
            heapq.heappop(window.queue)
        return bool(window.queue and window.queue[0][0] <= priority) or window.opens(priority, now) > now

    def _place(self, ticket: Ticket, now: float, *, let_in_by: _Window | None = None) -> None:
        """Grants the ticket, or queues it at the first window that has no room for it."""
        windows = [self._window(budget) for budget in ticket.budgets]
        for window in windows:
            if window is not let_in_by and self._blocks(window, ticket.rank(window), now):
                heapq.heappush(window.queue, (ticket.rank(window), ticket.number, ticket))
                self._set_timer(window, now)
                return
        for window in windows:
            window.take(ticket.priority, now)
        ticket.granted, ticket.windows = True, windows
        if windows:
            ticket.timer = asyncio.get_running_loop().call_later(LONGEST_FLIGHT, ticket.close)
        if ticket.reservation:
            ticket.reservation.release(taken=windows)
        ticket.on_grant()

    def _serve(self, window: _Window) -> None:
        now = _now()
        while window.queue:
            priority, _, ticket = window.queue[0]
            if not ticket.closed and window.opens(priority, now) > now:
                self._set_timer(window, now)
                return
            heapq.heappop(window.queue)
            if not ticket.closed:
                self._place(ticket, now, let_in_by=window)

    def _set_timer(self, window: _Window, now: float) -> None:
        if window.timer:
            window.timer.cancel()
        at = window.opens(window.queue[0][0], now)
        if at < math.inf:
            # A millisecond over, as timers may fire a clock tick early.
            window.timer = asyncio.get_running_loop().call_at(at + 0.001, self._serve, window)
