"""What a writer does on the side. Neither job may stand in the way of text."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from bot.platform import Platform, WorkState, Write
from bot.reply.plan import Written
from bot.values import Thread

log = structlog.get_logger()

QUIET_SECONDS = 0.7
"""A stream that begins sooner than this needs no call to say that it is coming."""


class Recorder:
    """Stores the ids of a reply's messages, one call at a time, always the newest list."""

    def __init__(self, remember: Callable[[list[Written]], Awaitable[None]], turn_id: int) -> None:
        self._remember, self._turn_id = remember, turn_id
        self._unsaved: list[Written] | None = None
        self._task: asyncio.Task[None] | None = None

    def record(self, written: list[Written]) -> None:
        self._unsaved = written
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._save())

    async def flush(self, seconds: float | None = None) -> None:
        if self._unsaved:
            self.record(self._unsaved)
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)

    async def _save(self) -> None:
        while written := self._unsaved:
            try:
                await self._remember(written)
            except Exception as error:
                log.warning(
                    "a reply's message ids were not stored", turn=self._turn_id, error=type(error).__name__
                )
                return
            if self._unsaved is written:
                self._unsaved = None


class WorkStates:
    """Tracks the state that streams set by themselves, and makes only the calls that are still needed."""

    def __init__(self, platform: Platform, thread: Thread, *, working: bool) -> None:
        self._platform, self._thread = platform, thread
        self._state: WorkState = "working" if working else "idle"
        self._timer: asyncio.TimerHandle | None = None
        self._call: asyncio.Task[None] | None = None
        self._overtaken = False

    def work(self, *, unless_streaming: bool) -> None:
        delay = QUIET_SECONDS if unless_streaming else 0
        self._timer = asyncio.get_running_loop().call_later(delay, self._work)

    def hold(self) -> None:
        """It is too late to say "working"."""
        if self._timer:
            self._timer.cancel()

    def cancel(self) -> None:
        self.hold()
        if self._call:
            self._call.cancel()

    def writing(self, write: Write) -> None:
        if write.op == "start":
            # Even if it fails, as an unanswered start may have set the state.
            self._state = "working"
        if write.op == "stop":
            self._overtaken = self._call is not None and not self._call.done()

    def wrote(self, write: Write) -> None:
        if write.op == "start":
            self.hold()
        if write.op == "stop":
            self._state = "working" if self._overtaken else write.then

    async def rest(self, state: WorkState) -> None:
        if self._call:
            await asyncio.wait([self._call])
        if self._state != state:
            await self._platform.set_state(self._thread, state)
            self._state = state

    def _work(self) -> None:
        self._state = "working"
        self._call = asyncio.create_task(self._platform.set_state(self._thread, "working"))
