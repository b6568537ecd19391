"""Lets calls that come together share one trip to the database, and so one sync of the disk."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from storage.database import DatabaseDown, Deadlock

T = TypeVar("T")
R = TypeVar("R")

_MOST = 200


class Batches(Generic[T, R]):
    """Runs items in batches, in order. None waits to fill up: a batch is what came while the one before it ran."""

    def __init__(self, run: Callable[[Sequence[T]], Awaitable[Sequence[R]]]) -> None:
        """Takes `run`, which gives one result per item or raises and changes nothing."""
        self._run = run
        self._waiting: deque[tuple[T, asyncio.Future[R]]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, item: T) -> R:
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        while self._waiting:
            calls = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST))]
            if batch := [call for call in calls if not call[1].cancelled()]:
                await self._settle(batch)

    async def _settle(self, batch: list[tuple[T, asyncio.Future[R]]]) -> None:
        try:
            values = await self._run([item for item, _ in batch])
        except Exception as error:
            for call in batch:
                if len(batch) > 1 and (isinstance(error, Deadlock) or not isinstance(error, DatabaseDown)):
                    # One call's fault must not be another's.
                    await self._settle([call])
                elif not call[1].cancelled():
                    call[1].set_exception(error)
        else:
            for (_, result), value in zip(batch, values, strict=True):
                if not result.cancelled():
                    result.set_result(value)
