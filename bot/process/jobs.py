"""Work that no caller waits for."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import structlog

from bot.platform import PlatformError
from storage.database import DatabaseDown

log = structlog.get_logger()


async def every(seconds: float, job: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await job()
        except DatabaseDown as error:
            log.warning("waiting for the database", error=str(error))
        except Exception:
            log.exception("a background job failed, and will run again")
        await asyncio.sleep(seconds)


class Background:
    """Holds on to tasks until they end, and logs those that fail."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[object]] = set()

    def run(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._done)

    def _done(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            code = str(error) if isinstance(error, PlatformError) else None
            log.error("a background task failed", code=code, exc_info=error)

    async def close(self, *, grace: float = 0) -> None:
        if grace and self._tasks:
            await asyncio.wait(self._tasks, timeout=grace)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
