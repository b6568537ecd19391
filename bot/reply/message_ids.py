"""Stores the ids of a reply's messages, without standing in the way of text."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from bot.platform import Written

log = structlog.get_logger()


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
