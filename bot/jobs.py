"""Background jobs."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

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
