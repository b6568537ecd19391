"""A small in-process cache."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from bot.platform import Throttled, Unavailable

V = TypeVar("V")

MAX_ENTRIES = 20_000


class Cache(Generic[V]):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: dict[str, tuple[float, V]] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def get(self, key: str) -> V | None:
        entry = self._entries.get(key)
        return entry[1] if entry and entry[0] > time.monotonic() else None

    def put(self, key: str, value: V) -> None:
        self.drop(key)
        self._entries[key] = time.monotonic() + self._seconds, value
        if len(self._entries) > MAX_ENTRIES:
            self.drop(next(iter(self._entries)))

    def drop(self, key: str) -> None:
        self._entries.pop(key, None)

    def lock(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def fetch(
        self, key: str, load: Callable[[], Awaitable[V]], keep: Callable[[V], bool] = lambda _: True
    ) -> V:
        """A burst of callers with one key makes one `load`. In an outage, an old value will do."""
        if (value := self.get(key)) is None:
            async with self.lock(key):
                if (value := self.get(key)) is None:
                    try:
                        value = await load()
                    except (Throttled, Unavailable):
                        if key not in self._entries:
                            raise
                        return self._entries[key][1]
                    if keep(value):
                        self.put(key, value)
        return value
