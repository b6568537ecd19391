"""A cache whose callers never wait long."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import structlog
from cachetools import LRUCache

from adapters.base import cause

log = structlog.get_logger()
T = TypeVar("T")

MAX_ENTRIES = 10_000
RETRY_SECONDS = 1


@dataclass(slots=True)
class _Entry(Generic[T]):
    value: T | None = None
    due: float = 0
    """When to fetch again."""
    fetching: asyncio.Task[None] | None = None
    since: float = 0


class Lookup(Generic[T]):
    """A cache whose callers share one fetch per key. A fetch that outlasts their wait goes on, for the next."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], *, seconds: float, stale: bool = True) -> None:
        """Sets up the cache. With `stale`, a value older than `seconds` serves until a newer one comes."""
        self._fetch = fetch
        self._seconds = seconds
        self._stale = stale
        self._entries: LRUCache[str, _Entry[T]] = LRUCache(MAX_ENTRIES)

    async def get(self, key: str, wait: float) -> T | None:
        """The key's value, cached or fetched. None if the platform did not say within `wait` seconds."""
        entry = self._entries.setdefault(key, _Entry())
        now = time.monotonic()
        if entry.due <= now and not entry.fetching:
            if not self._stale:
                entry.value = None
            entry.since = now
            entry.fetching = asyncio.create_task(self._refresh(key, entry))
        # The wait counts from the start of the fetch, so that one that hangs delays only its first callers.
        if entry.fetching and (left := entry.since + wait - now) > 0:
            await asyncio.wait([entry.fetching], timeout=left)
        return entry.value

    def has(self, key: str) -> bool:
        """Whether `get` has a value without a fetch."""
        entry = self._entries.get(key)
        return entry is not None and entry.value is not None and entry.due > time.monotonic()

    async def _refresh(self, key: str, entry: _Entry[T]) -> None:
        try:
            entry.value = await self._fetch(key)
            entry.due = time.monotonic() + self._seconds
        except Exception as error:
            log.warning("a lookup failed", id=key, error=cause(error))
            entry.due = time.monotonic() + RETRY_SECONDS
        finally:
            entry.fetching = None
