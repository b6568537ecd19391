"""One replica's part in the group: it keeps its lease, and takes over the turns of those that fall silent."""

import math
import secrets
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import structlog

from bot.reply.pacer import Pacer
from bot.runtime.dispatcher import Dispatcher
from storage.database import Database
from storage.replicas import Heartbeats

if TYPE_CHECKING:
    from bot.runtime.engine import Engine

log = structlog.get_logger()

_LEASE_SHARE = 2 / 3
"""Of the silence after which a replica is taken for dead. The rest is for its last calls to arrive."""
_KNOWS_CLAIMS = "r-"
"""How names start since 0.2. A replica of 0.1 would queue a claimed turn, and it would run twice."""


def new_name() -> str:
    return _KNOWS_CLAIMS + secrets.token_hex(6)


class Replica:
    def __init__(
        self,
        database: Database,
        pacer: Pacer,
        dispatcher: Dispatcher,
        name: str,
        silence: float,
        on_dead: Callable[[], NoReturn],
    ) -> None:
        self._pacer = pacer
        self._dispatcher = dispatcher
        self._silence = silence
        self._on_dead = on_dead
        self._heartbeats = Heartbeats(database, name)
        self._beat_at = self._judges_from = -math.inf
        self.interval = silence / 5

    async def join(self) -> None:
        """Registers this replica. It must come before the first turn, or the others would take that turn over."""
        began = time.monotonic()
        await self._heartbeats.join()
        # After an outage this one may be the first back. A live replica beats within an interval.
        self._judges_from = time.monotonic() + 1.5 * self.interval
        self._renew(began)
        await self._count()

    async def beat(self) -> None:
        began = time.monotonic()
        if not await self._heartbeats.beat():
            log.error("this replica was taken for dead, and others have its turns; start it again")
            self._on_dead()
        if time.monotonic() - self._beat_at > self._silence / 2:
            # The database may have been down for everyone. The others get their full time to come back too.
            self._judges_from = time.monotonic() + self._silence
        self._renew(began)
        if time.monotonic() >= self._judges_from:
            for name in await self._heartbeats.remove_silent(self._silence):
                log.warning("a silent replica is taken for dead", replica=name)
        await self._count()

    async def _count(self) -> None:
        alive = await self._heartbeats.alive()
        self._pacer.replicas = len(alive) or 1
        self._dispatcher.claims_turns(all(name.startswith(_KNOWS_CLAIMS) for name in alive))

    def _renew(self, began: float) -> None:
        """Extends the lease, counting from before the beat was sent, so that a slow answer cannot stretch it."""
        self._beat_at = began
        self._pacer.lease.limit(began + self._silence * _LEASE_SHARE)

    async def take_over(self, engine: "Engine") -> None:
        """Requeues dead replicas' turns. It checks all busy replicas: one taken for dead may wake and take more."""
        await self._dispatcher.take_over()
        # Asked before as well as after. Before, an outage stops us here and not in the engine, whose retries
        # grow to a minute. After, it shows the replicas that have joined meanwhile.
        alive = await self._heartbeats.alive()
        unknown = await engine.busy_replicas() - alive
        for name in unknown and unknown - await self._heartbeats.alive():
            log.warning("taking over a replica's turns", replica=name)
            await engine.recover(name)

    async def leave(self) -> None:
        """Lets the others take over at once. The beats must have stopped."""
        self._pacer.lease.limit(-math.inf)
        await self._heartbeats.leave()
