"""Keeps what Teams has answered."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache

from bot.platform import Throttled, Unavailable

V = TypeVar("V")

MAX_ENTRIES = 20_000


class Answers(Generic[V]):
    def __init__(self, seconds: float) -> None:
        self._fresh: TTLCache[str, V] = TTLCache(MAX_ENTRIES, seconds)
        self._last: LRUCache[str, V] = LRUCache(MAX_ENTRIES)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def drop(self, key: str) -> None:
        self._fresh.pop(key, None)
        self._last.pop(key, None)

    async def fetch(
        self, key: str, load: Callable[[], Awaitable[V]], keep: Callable[[V], bool] = lambda _: True
    ) -> V:
        """The cached value, or else one `load` shared by all callers of the key. In an outage an old value does."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            if (value := self._fresh.get(key)) is not None:
                return value
            try:
                value = await load()
            except (Throttled, Unavailable):
                if key not in self._last:
                    raise
                return self._last[key]
            if keep(value):
                self._fresh[key] = self._last[key] = value
            return value
