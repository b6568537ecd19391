"""A turn's stop and its time limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Interrupted(Exception):
    """The turn was stopped, or its time is up."""

    def __init__(self, words: str = "turn.out_of_time") -> None:
        self.words = words
        """The key of what the thread is told if it was the time."""


class Deadline:
    def __init__(self, max_seconds: float, *, stopped: bool) -> None:
        self.stopped = stopped
        self._max_seconds = max_seconds
        self._started = asyncio.get_running_loop().time()
        self._timeout: asyncio.Timeout | None = None

    @property
    def share_used(self) -> float:
        """How much of the time limit is gone, from 0 to 1. Time spent queued or down does not count."""
        return (asyncio.get_running_loop().time() - self._started) / self._max_seconds

    def stop(self) -> None:
        self.stopped = True
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(0)

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Raises `Interrupted` at a stop or at the limit. Put it around work that is safe to give up halfway."""
        if self.stopped or self.share_used >= 1:
            raise Interrupted
        timeout = self._timeout = asyncio.timeout_at(self._started + self._max_seconds)
        try:
            async with timeout:
                yield
        except TimeoutError:
            if timeout.expired():
                raise Interrupted from None
            raise
        finally:
            self._timeout = None
