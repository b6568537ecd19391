"""Gets every open turn run: at once if it is alone in its thread, else through the engine's queue.

A message is stored with a claim of the replica that accepts it. Two rules keep a thread's turns apart, without a
lock. A claimed turn runs only if, after its commit, it is seen to be the thread's only open one. And nothing is
queued in a thread that has a claim. Whoever adds a turn, or ends a claim, looks at the thread afterwards, so the
last of them sees what all have done.
"""

import asyncio
import contextvars
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import structlog

from bot.process.jobs import Background
from bot.turn.runner import DIED, Runner
from storage.claims import Claims
from storage.database import retry_while_down, with_deadline
from storage.turns import Queued, Turns

if TYPE_CHECKING:
    from bot.runtime.engine import Engine

log = structlog.get_logger()

_THREADS_AT_ONCE = 25
_TURNS_AT_ONCE = 500
_ENGINE_SECONDS = 10
"""The engine by itself would wait for ever for a database that is down."""


class Dispatcher:
    def __init__(self, turns: Turns, claims: Claims, replica: str) -> None:
        self._turns, self._claims, self._replica = turns, claims, replica
        self._runner: Runner | None = None
        self._background = Background()
        self._taken: set[Queued] = set()
        """The turns that have a task here."""
        self._to_queue: dict[str, None] = {}
        """The threads that may have turns without a workflow, oldest first."""
        self._wanted = asyncio.Event()

    async def start(self, runner: Runner) -> None:
        """Call it before any adapter listens: a claim in this replica's name may be its last process's."""
        self._runner = runner
        await self._claims.release_of_dead()

    def claims_turns(self, claims: bool) -> None:
        """Sets whether new messages are claimed. Until they are, all go through the queue."""
        self._turns.claim_for = self._replica if claims else None

    async def enqueue(self, turn: Queued) -> None:
        """Sees to it that a stored turn runs. It does not wait: what a crash loses, `sweep` finds."""
        if turn not in self._taken:
            self._taken.add(turn)
            # A fresh context, because a workflow's step may enqueue too.
            contextvars.Context().run(self._background.run, self._take(turn))

    async def _take(self, turn: Queued) -> None:
        read_line = partial(self._claims.line, turn.thread_id)
        try:
            line = await retry_while_down(read_line)
            if line.get(turn) == self._replica:
                if len(line) > 1 or not await self._run(turn):
                    await retry_while_down(partial(self._claims.release, turn))
                line = await retry_while_down(read_line)
        finally:
            self._taken.remove(turn)
        if line:
            self._want(turn.thread_id)

    async def _run(self, turn: Queued) -> bool:
        """Whether the turn has ended. One that fails here goes to the queue, which counts its attempts."""
        assert self._runner
        try:
            while await self._runner.advance(turn) != "done":
                pass
        except Exception:
            log.exception("a turn broke off, and is queued", turn=turn.id)
            return False
        return True

    def _want(self, thread_id: str) -> None:
        self._to_queue[thread_id] = None
        self._wanted.set()

    async def sweep(self) -> None:
        """Finds the turns that nobody runs, as after a crash, or a commit whose answer was lost."""
        for thread_id, line in (await self._claims.lines()).items():
            if not any(line.values()):
                self._want(thread_id)
            for turn, claimed_by in line.items():
                if claimed_by == self._replica:
                    await self.enqueue(turn)

    async def take_over(self) -> None:
        """Queues the turns that dead replicas had claimed."""
        if await self._claims.release_of_dead():
            await self.sweep()

    async def feed(self, engine: "Engine") -> None:
        """Waits until some threads need workflows, and gives them those."""
        await self._wanted.wait()
        threads = [*islice(self._to_queue, _THREADS_AT_ONCE)]
        for thread_id in threads:
            del self._to_queue[thread_id]
        if not self._to_queue:
            self._wanted.clear()
        await retry_while_down(partial(self._queue_threads, engine, threads))

    async def _queue_threads(self, engine: "Engine", threads: Sequence[str]) -> None:
        lines = (await self._claims.lines(threads)).values()
        turns = [turn for line in lines if not any(line.values()) for turn in line]
        for start in range(0, len(turns), _TURNS_AT_ONCE):
            await with_deadline(self._queue(engine, turns[start : start + _TURNS_AT_ONCE]), _ENGINE_SECONDS)

    async def _queue(self, engine: "Engine", turns: Sequence[Queued]) -> None:
        """Gives each turn a workflow: its own if it never had one, else one that closes it in the thread."""
        alive = await engine.alive(turns)
        dead = [turn for turn in turns if alive.get(turn) is False]
        rescues = await engine.alive(dead, rescue=True)
        # A replica of 0.1 queues by the clock, and all of its turns would pass those that are queued by id.
        enqueue = partial(engine.enqueue, by_id=self._turns.claim_for is not None)
        await enqueue([turn for turn in turns if turn not in alive])
        for turn in dead:
            if not rescues.get(turn) and await self._turns.take_wait(turn.id):
                # The engine has blamed it for the restarts that happened while its platform was down.
                await engine.resume(turn, rescue=turn in rescues)
            elif rescues.get(turn) is False:
                log.error("a turn could not even be closed", turn=turn.id)
                await self._turns.give_up(turn.id, DIED)
            elif turn not in rescues:
                await enqueue([turn], rescue=True)
