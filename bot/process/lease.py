"""A replica's right to act. The others take over its turns only after this has run out."""

import asyncio
import math
import time


class Lease:
    """The time for which this replica may act. Without replicas nobody limits it, and it holds for ever."""

    def __init__(self) -> None:
        self._until = self._until_by_wall = math.inf
        self._changed = asyncio.Event()

    async def held(self) -> None:
        """Waits until the lease holds. Call it before anything others can see, in case the replica was cut off."""
        # The monotonic clock stands still while a machine is suspended.
        while time.monotonic() >= self._until or time.time() >= self._until_by_wall:
            self._changed.clear()
            await self._changed.wait()

    def limit(self, until: float) -> None:
        """Sets when the lease ends, by `time.monotonic`."""
        self._until, self._until_by_wall = until, time.time() + until - time.monotonic()
        self._changed.set()
