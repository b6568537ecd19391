"""Background work, and deadlines for calls into a page that may hang."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

import structlog
from playwright.async_api import Error as BrowserError

log = structlog.get_logger()
T = TypeVar("T")


async def attempt(call: Awaitable[T], seconds: float) -> T | None:
    """Awaits a call to a page. None when the page is gone, is navigating or does not answer in time."""
    try:
        return await asyncio.wait_for(call, seconds)
    except (BrowserError, TimeoutError):
        return None


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, BrowserError):
            log_failure("a background task failed", error)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def wait(self, seconds: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)


def log_failure(event: str, error: BaseException) -> None:
    """Logs where an error arose, without its text, which may quote a page or what was typed into it."""
    where, trace = [], error.__traceback__
    while trace:
        where.append(f"{trace.tb_frame.f_code.co_qualname}:{trace.tb_lineno}")
        trace = trace.tb_next
    log.error(event, error=type(error).__name__, where=where)
