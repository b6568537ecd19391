"""A thread's "working" status, set without standing in the way of text."""

import asyncio

from bot.platform import Platform, WorkState, Write
from bot.values import Thread

QUIET_SECONDS = 0.7
"""A stream that begins sooner than this needs no call to say that it is coming."""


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
        """Cancels the timer that would show "working", as it is too late to say so."""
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
