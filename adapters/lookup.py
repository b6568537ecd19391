"""A cache whose callers never wait long."""

import asyncio
import math
import time
from collections import deque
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
    took: float = 0


class Lookup(Generic[T]):
    """A cache whose callers share one fetch per key. A fetch that outlasts their wait goes on, for the next."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], *, seconds: float, stale: bool = True) -> None:
        """Sets up the cache. With `stale`, a value older than `seconds` serves until a newer one comes."""
        self._fetch = fetch
        self._seconds = seconds
        self._stale = stale
        self._entries: LRUCache[str, _Entry[T]] = LRUCache(MAX_ENTRIES)
        self._doubted_at, self._per_minute = -math.inf, 0
        self._fetched_at: deque[float] = deque(maxlen=1000)

    def doubt(self, before: float, per_minute: int) -> None:
        """Has what was fetched `before` fetched again, as long as all fetches stay within `per_minute`.

        The value in hand serves if that fails, for as long as it would have.
        """
        self._doubted_at, self._per_minute = max(self._doubted_at, before), per_minute

    def _is_worth_a_fetch(self, entry: _Entry[T], now: float, wait: float) -> bool:
        if entry.value is None or entry.since >= self._doubted_at or entry.took > wait:
            return False
        falling_due = len(self._entries) * 60 / self._seconds
        return sum(at > now - 60 for at in self._fetched_at) + falling_due < self._per_minute

    async def get(self, key: str, wait: float) -> T | None:
        """The key's value, cached or fetched. None if the platform did not say within `wait` seconds."""
        entry = self._entries.setdefault(key, _Entry())
        now = time.monotonic()
        self._expire(entry)
        if not entry.fetching and (entry.due <= now or self._is_worth_a_fetch(entry, now, wait)):
            entry.since = now
            self._fetched_at.append(now)
            entry.fetching = asyncio.create_task(self._refresh(key, entry))
        # The wait counts from the start of the fetch, so that one that hangs delays only its first callers.
        if entry.fetching and (left := entry.since + wait - now) > 0:
            await asyncio.wait([entry.fetching], timeout=left)
        return entry.value

    def has(self, key: str) -> bool:
        """Whether `get` has a value without a fetch."""
        entry = self._entries.get(key)
        return entry is not None and entry.value is not None and entry.due > time.monotonic()

    def _expire(self, entry: _Entry[T]) -> bool:
        """Whether the entry is due. Its value then goes, unless it may be stale."""
        if (is_due := entry.due <= time.monotonic()) and not self._stale:
            entry.value = None
        return is_due

    async def _refresh(self, key: str, entry: _Entry[T]) -> None:
        try:
            entry.value = await self._fetch(key)
            entry.due = time.monotonic() + self._seconds
        except Exception as error:
            log.warning("a lookup failed", id=key, error=cause(error))
            if self._expire(entry):
                entry.due = time.monotonic() + RETRY_SECONDS
        finally:
            entry.fetching, entry.took = None, time.monotonic() - entry.since
