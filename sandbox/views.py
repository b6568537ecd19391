"""The live views: one for each person, a cap on their number, and none for longer than it is watched."""

import asyncio
import time
from dataclasses import dataclass, field

from sandbox.launcher import Launcher
from sandbox.tasks import Tasks, log_failure
from sandbox.view import LiveView
from sandbox.wire import Sight, ViewOrder

UNWATCHED_SECONDS = 180
"""Long enough to fetch a code from another app, while a phone has the page asleep."""
STEP_SECONDS = 120


@dataclass
class _Open:
    view: LiveView
    owner: str
    watched: float = field(default_factory=time.monotonic)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Views:
    """They have places of their own, so that signing in and browser work never wait for each other."""

    def __init__(self, launcher: Launcher, most: int) -> None:
        self._launcher, self._most = launcher, most
        self._open: dict[str, _Open] = {}
        self._tasks, self._closing = Tasks(), Tasks()
        self._tasks.spawn(self._sweep())

    async def step(self, name: str, order: ViewOrder) -> Sight:
        if is_new := name not in self._open:
            if not order.screen.start:
                return Sight(state="closed")
            for other in [other for other, each in self._open.items() if each.owner == order.owner]:
                self._discard(other)
            if len(self._open) >= self._most:
                return Sight(state="busy")
            self._open[name] = _Open(LiveView(order.visit), order.owner)
        # A client that goes away must not leave half a browser.
        return await asyncio.shield(self._tasks.spawn(self._step(name, self._open[name], order, is_new)))

    async def _step(self, name: str, found: _Open, order: ViewOrder, is_new: bool) -> Sight:
        found.watched = time.monotonic()
        try:
            async with found.lock, asyncio.timeout(STEP_SECONDS):
                if is_new:
                    await found.view.open(self._launcher, order)
                sight = await found.view.step(order)
        except Exception as error:
            log_failure("a live view failed", error)
            sight = Sight(state="closed")
        if sight.state in ("done", "closed") and self._open.get(name) is found:
            self._discard(name)
        return sight

    def _discard(self, name: str) -> None:
        async def close(found: _Open) -> None:
            async with found.lock:
                await found.view.close()

        self._closing.spawn(close(self._open.pop(name)))

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(5)
            for name, found in list(self._open.items()):
                if time.monotonic() - found.watched > UNWATCHED_SECONDS:
                    self._discard(name)

    async def close(self) -> None:
        self._tasks.cancel()
        for name in list(self._open):
            self._discard(name)
        await self._closing.wait(20)
