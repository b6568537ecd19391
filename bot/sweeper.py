"""The work that no input starts: expiry, turns that lost their workflow, and other replicas' leftovers."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from bot.core import Core
from bot.engine import Engine
from storage.database import DatabaseDown
from storage.replicas import Heartbeats

log = structlog.get_logger()

_BATCH = 500


async def every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except DatabaseDown as error:
            log.warning("waiting for the database", error=str(error))
        except Exception:
            log.exception("a background job failed, and will run again")
        await asyncio.sleep(seconds)


async def sweep_turns(core: Core, engine: Engine, *, older_than: float) -> None:
    """Gives every open turn a workflow: its own if it never had one, else one that closes it in the thread."""
    turns = await core.store.turns.open(before=time.time() - older_than)
    for start in range(0, len(turns), _BATCH):
        batch = turns[start : start + _BATCH]
        alive = await engine.alive(batch)
        dead = [turn for turn in batch if alive.get(turn) is False]
        rescues = await engine.alive(dead, rescue=True)
        for turn in batch:
            if turn not in alive:
                await engine.enqueue(turn)
            elif rescues.get(turn) is False:
                log.error("a turn could not even be closed", turn=turn.id)
                await core.store.turns.give_up(turn.id, "its workflow died")
            elif not alive[turn] and turn not in rescues:
                await engine.enqueue(turn, rescue=True)


class Replicas:
    def __init__(self, core: Core, engine: Engine, name: str, silence: float) -> None:
        self._core = core
        self._engine = engine
        self._name = name
        self._silence = silence
        self._heartbeats = Heartbeats(core.store.database)

    async def join(self) -> None:
        """Before the first turn: a replica that dies without a heartbeat would never be missed."""
        await self._heartbeats.beat(self._name)

    async def beat(self) -> None:
        silences = await self._heartbeats.beat(self._name)
        dead = [name for name, silence in silences.items() if silence > self._silence]
        self._core.pacer.replicas = len(silences) - len(dead)
        for name in dead:
            log.warning("taking over a silent replica's turns", replica=name)
            if await self._engine.recover(name):
                await self._heartbeats.forget(name)

    async def retire(self) -> None:
        await self._heartbeats.retire(self._name)
