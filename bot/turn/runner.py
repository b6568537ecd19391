"""Runs turns, a step at a time, for the engine.

A turn's state is in our own tables, so the engine's record of a step is only its name. A step that runs
again after a crash loads that state and does whatever is next.
"""

import asyncio
from dataclasses import replace
from functools import partial

import structlog
from pydantic import ValidationError

from bot import metrics
from bot.core import Core
from bot.turn.access import access_for
from bot.turn.delivery import Postponed
from bot.turn.run import Run
from bot.turn.state import Phase
from bot.turn.steps import fail, take_step
from bot.values import platform_of
from storage.database import Conflict, DatabaseDown, patiently
from storage.turns import Queued, StoredTurn

log = structlog.get_logger()

DIED = "its workflow died"
_DAMAGED = "its stored state could not be read"


class Runner:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._runs: dict[int, Run] = {}
        self._stops: set[Queued] = set()
        self._draining = False
        self._idle = asyncio.Event()
        self._idle.set()

    async def advance(self, turn: Queued, rescue: bool = False) -> Phase:
        """Takes and stores one step. With `rescue`, the turn's workflow has died, and it is only closed."""
        with structlog.contextvars.bound_contextvars(turn=turn.id):
            attempt = partial(self._try, turn, rescue)
            while True:
                if self._draining and turn.id not in self._runs:
                    # It stays pending in the engine, for the next process.
                    await asyncio.Future()
                try:
                    phase = await patiently(attempt)
                    # Our own checkpoint is enough here, and the engine's would only delay the last words.
                    return await patiently(attempt) if phase == "finish" else phase
                except Postponed as wait:
                    log.warning("a reply waits for its platform", error=str(wait))
                    await patiently(partial(self._core.store.turns.note_wait, turn.id, str(wait)))
                    await asyncio.sleep(wait.seconds)

    async def _try(self, turn: Queued, rescue: bool) -> Phase:
        """After any failure, memory may be ahead of what is stored, so the next try reads the turn again."""
        await self._core.pacer.lease.held()
        try:
            return await self._advance(turn, rescue)
        except Conflict:
            # Another replica has taken the turn over, or our own commit went through unconfirmed.
            await self.drop(turn)
            return "begin"
        except BaseException:
            await self.drop(turn)
            raise

    async def _advance(self, turn: Queued, rescue: bool) -> Phase:
        run = self._runs.get(turn.id) or await self._load(turn, rescue)
        if run is None or run.thread_id != turn.thread_id:
            return "done"
        finishing = run.progress.phase == "finish"
        try:
            if rescue and not finishing:
                await fail(run, DIED)
            else:
                # A firing that arrives in its thread may have to start over.
                if (run.progress.carried or not finishing) and not hasattr(run, "access"):
                    run.access = await access_for(self._core, run.profile_name, run.thread, run.person)
                await take_step(run)
        except (Conflict, DatabaseDown, Postponed):
            raise
        except Exception as error:
            log.exception("a turn failed")
            if finishing:
                if not run.progress.card:
                    raise
                # The reply can still be closed without its card, which then expires unseen.
                run.progress.card = None
            await fail(run, f"internal error: {type(error).__name__}")
        await run.save()
        if run.progress.phase == "done" or run.moved:
            await self.drop(turn)
        return run.progress.phase

    async def _load(self, turn: Queued, rescue: bool) -> Run | None:
        stored = await self._core.store.turns.load(turn.id)
        if stored is None or stored.status != "open":
            return None
        if stored.thread_id != turn.thread_id:
            # A firing has left its lane. This workflow ends, and one in its thread's queue goes on.
            await self._core.enqueue(Queued(turn.id, stored.thread_id))
            return None
        if (platform := platform_of(stored.thread_id)) not in self._core.platforms:
            log.error("a turn was given up, because its platform is switched off", platform=platform)
            await self._core.store.turns.give_up(turn.id, f"not delivered: {platform} is switched off")
            return None
        try:
            run: Run | None = Run(self._core, stored, rescue=rescue)
        except ValidationError:
            log.exception("a stored turn cannot be read")
            run = await self._salvage(stored)
        if run is None:
            return None
        self._runs[turn.id] = run
        self._count()
        # A stop that was stored while the turn was being read.
        if any(stop.thread_id == stored.thread_id and stop.id > turn.id for stop in self._stops):
            run.stop()
        return run

    async def _salvage(self, stored: StoredTurn) -> Run | None:
        """The turn without what it had done, ended with a word in its thread. None if even that is unknown."""
        try:
            run = Run(self._core, replace(stored, progress=None), rescue=True)
        except ValidationError:
            await self._core.store.turns.give_up(stored.id, _DAMAGED)
            return None
        await fail(run, _DAMAGED)
        return run

    async def drop(self, turn: Queued) -> None:
        """Forgets the turn and stops its writer. Whoever takes its next step reads it from the database."""
        if (run := self._runs.get(turn.id)) and run.thread_id == turn.thread_id:
            del self._runs[turn.id]
            self._count()
            await run.abandon()

    def _count(self) -> None:
        metrics.RUNNING.set(len(self._runs))
        if self._runs:
            self._idle.clear()
        else:
            self._idle.set()

    def stop_before(self, stop: Queued) -> None:
        self._stops.add(stop)
        asyncio.get_running_loop().call_later(60, self._stops.discard, stop)
        for run in self._runs.values():
            if run.thread.id == stop.thread_id and run.id < stop.id:
                run.stop()

    def stop(self, turn_id: int) -> None:
        if run := self._runs.get(turn_id):
            run.stop()

    async def notice_stops(self) -> None:
        """Finds the stops that another replica took."""
        if self._runs:
            for turn_id in await self._core.store.turns.stopped():
                self.stop(turn_id)

    async def drain(self) -> None:
        """Starts no more turns, and returns when the running ones have ended."""
        self._draining = True
        await self._idle.wait()
