"""Runs turns, a step at a time, for the engine.

A turn's state is in our own tables, so the engine's record of a step is only its name. A step that runs
again after a crash loads that state and does whatever is next.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import structlog
from pydantic import ValidationError

from bot.config import Config
from bot.process import metrics
from bot.reply.platforms import Platforms
from bot.state.inputs import Enqueue
from bot.state.progress import Phase
from bot.turn.checkpoints import Checkpoints
from bot.turn.delivery import Postponed
from bot.turn.phases import Phases, give_up
from bot.turn.turn import InputHandler
from bot.values import platform_of
from storage.database import Conflict, retry_while_down
from storage.turns import Queued, StoredTurn, Turns

log = structlog.get_logger()

DIED = "its workflow died"
_DAMAGED = "its stored state could not be read"
_TAKEOVER_SECONDS = 10
"""By default no replica gets a dead one's turn sooner."""


@dataclass(frozen=True, eq=False)
class Playbook:
    """A config, and the parts built from it that take a turn's steps."""

    config: Config
    phases: Phases
    handlers: Mapping[str, InputHandler[Any]]
    """One for each kind of input."""


class Runner:
    def __init__(self, playbook: Playbook, turns: Turns, platforms: Platforms, enqueue: Enqueue) -> None:
        self.playbook = playbook
        """Replace it, and every turn follows the new one from its next step."""
        self._turns, self._platforms, self._enqueue = turns, platforms, enqueue
        self._in_use: list[Playbook] = []
        self._running: dict[int, Checkpoints] = {}
        self._stops: set[Queued] = set()
        self._draining = False
        self._started_at = time.time()
        self._idle = asyncio.Event()
        self._idle.set()

    async def advance(self, queued: Queued, rescue: bool = False) -> Phase:
        """Takes and stores one step. With `rescue`, the turn's workflow has died, and it is only closed."""
        with structlog.contextvars.bound_contextvars(turn=queued.id):
            while True:
                if self._draining and queued.id not in self._running:
                    # It stays pending in the engine, for the next process.
                    await asyncio.Future()
                try:
                    # Our own checkpoint is enough before the end, and the engine's would only delay the last words.
                    if (phase := await retry_while_down(partial(self._try, queued, rescue))) != "finish":
                        return phase
                except Postponed as wait:
                    log.warning("a reply waits for its platform", error=str(wait))
                    await retry_while_down(partial(self._turns.note_wait, queued.id, str(wait)))
                    await asyncio.sleep(wait.seconds)

    async def _try(self, queued: Queued, rescue: bool) -> Phase:
        """Tries a step. After any failure, memory may be ahead of what is stored, so the turn is read again."""
        await self._platforms.pacer.lease.held()
        try:
            return await self._advance(queued, rescue)
        except Conflict:
            # Another replica has taken the turn over, or our own commit went through unconfirmed.
            await self.drop(queued)
            return "begin"
        except BaseException:
            await self.drop(queued)
            raise

    async def _advance(self, queued: Queued, rescue: bool) -> Phase:
        running = self._running.get(queued.id) or await self._load(queued, rescue)
        if running is None or running.queue != queued.thread_id:
            return "done"
        playbook = self.playbook
        running.follow(playbook.config, playbook.handlers)
        self._in_use.append(playbook)
        was_reading = playbook.phases.only_reads(running.turn)
        try:
            if rescue and running.turn.progress.phase != "finish":
                await give_up(running.turn, DIED)
            else:
                running.turn = await playbook.phases.advance(running.turn)
        finally:
            self._in_use.remove(playbook)
        turn = running.turn
        # A read would otherwise spend most of its time on the two checkpoints around it.
        has_read = was_reading and turn.progress.phase == "respond"
        await running.save(behind=has_read or playbook.phases.only_reads(turn))
        if turn.progress.phase == "done" or turn.output.moved:
            await self.drop(queued)
        return turn.progress.phase

    def is_using(self, playbook: Playbook) -> bool:
        return playbook in self._in_use

    def _open(self, stored: StoredTurn, *, rescue: bool) -> Checkpoints:
        config, handlers = self.playbook.config, self.playbook.handlers
        # A first step that was cut off has stored nothing, so only the turn's age hints at it.
        maybe_begun = stored.created_at < max(self._started_at, time.time() - _TAKEOVER_SECONDS)
        return Checkpoints(
            stored, self._turns, config, self._platforms, handlers, rescue=rescue, maybe_begun=maybe_begun
        )

    async def _load(self, queued: Queued, rescue: bool) -> Checkpoints | None:
        stored = await self._turns.load(queued.id)
        if stored is None or stored.status != "open":
            return None
        if stored.thread_id != queued.thread_id:
            # It has got a thread. This workflow ends, and one in that thread's queue goes on.
            await self._enqueue(Queued(queued.id, stored.thread_id))
            return None
        if (platform := platform_of(stored.thread_id)) not in self._platforms:
            log.error("a turn was given up, because its platform is switched off", platform=platform)
            await self._turns.give_up(queued.id, f"not delivered: {platform} is switched off")
            return None
        try:
            running: Checkpoints | None = self._open(stored, rescue=rescue)
        except ValidationError:
            log.exception("a stored turn cannot be read")
            running = await self._salvage(stored)
        if running is None:
            return None
        self._running[queued.id] = running
        self._count()
        # A stop that was stored while the turn was being read.
        if any(stop.thread_id == stored.thread_id and stop.id > queued.id for stop in self._stops):
            running.turn.deadline.stop()
        return running

    async def _salvage(self, stored: StoredTurn) -> Checkpoints | None:
        """The turn without what it had done, ended with a word in its thread. None if even that is unknown."""
        try:
            running = self._open(replace(stored, progress=None), rescue=True)
        except ValidationError:
            await self._turns.give_up(stored.id, _DAMAGED)
            return None
        await give_up(running.turn, _DAMAGED)
        return running

    async def drop(self, queued: Queued) -> None:
        """Forgets the turn and stops its writer. Whoever takes its next step reads it from the database."""
        if (running := self._running.get(queued.id)) and running.queue == queued.thread_id:
            del self._running[queued.id]
            try:
                await running.turn.output.abandon()
                with suppress(Conflict):
                    await running.saved()
            finally:
                self._count()

    def _count(self) -> None:
        metrics.RUNNING.set(len(self._running))
        if self._running:
            self._idle.clear()
        else:
            self._idle.set()

    def stop_before(self, stop: Queued) -> None:
        """Stops the turns that came before this one in its thread."""
        self._stops.add(stop)
        asyncio.get_running_loop().call_later(60, self._stops.discard, stop)
        for turn_id, running in self._running.items():
            if running.turn.output.thread.id == stop.thread_id and turn_id < stop.id:
                self.stop(turn_id)

    def stop(self, turn_id: int) -> None:
        if running := self._running.get(turn_id):
            running.turn.deadline.stop()

    async def notice_stops(self) -> None:
        """Finds the stops that another replica took."""
        if self._running:
            for turn_id in await self._turns.stopped():
                self.stop(turn_id)

    async def drain(self) -> None:
        """Starts no more turns, and returns when the running ones have ended."""
        self._draining = True
        await self._idle.wait()
