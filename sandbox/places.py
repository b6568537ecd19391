"""Who has the browsers, who gets the next, and which browser gives way for it."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from sandbox.browser import Browser

YIELD_SECONDS = 120
"""A browser that has been idle for this long gives way too, since the end of its turn may never be reported."""


@dataclass
class Tenancy:
    browser: Browser
    asker: str | None = None
    resting: bool = False
    """Its turn is over."""
    replayable: bool = False
    """Closing it would cost its hold only a replay, and no second card."""
    used: float = field(default_factory=time.monotonic)

    @property
    def idle(self) -> float:
        """Seconds without work. A hold is work until its card has expired."""
        return time.monotonic() - self.used - (self.browser.visit.hold_seconds if self.browser.hold else 0)

    @property
    def gives_way(self) -> bool:
        idle = time.monotonic() - self.used if self.asker else self.idle
        return self.resting or idle > YIELD_SECONDS or not self.browser.alive

    @property
    def worth(self) -> tuple[bool, bool, bool, float]:
        """Of those that give way, the least goes first."""
        holds = self.browser.hold is not None
        return self.browser.alive, holds, holds and not self.replayable, self.used

    def is_spent(self, idle_seconds: float, hold_seconds: float) -> bool:
        waited = self.replayable and time.monotonic() - self.used > hold_seconds
        return waited or self.idle > idle_seconds or not self.browser.alive


def share_of(browsers: int) -> int:
    """How many one person may have at work. A quarter is left to the others."""
    return max(1, browsers - max(1, browsers // 4))


def at_work(places: dict[str, Tenancy], running: Collection[str], asker: str) -> int:
    return sum(
        place.asker == asker and not place.resting and (name in running or not place.gives_way)
        for name, place in places.items()
    )
