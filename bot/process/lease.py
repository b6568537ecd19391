"""A replica's right to act. The others take over its turns only after this has run out."""

import asyncio
import math
import time


class Lease:
    """Without replicas nobody limits it, and it holds for ever."""

    def __init__(self) -> None:
        self._until = self._until_by_wall = math.inf
        self._changed = asyncio.Event()

    async def held(self) -> None:
        """Comes right before whatever others can see. A replica that was frozen or cut off waits here."""
        # The monotonic clock stands still while a machine is suspended.
        while time.monotonic() >= self._until or time.time() >= self._until_by_wall:
            self._changed.clear()
            await self._changed.wait()

    def limit(self, until: float) -> None:
        """By `time.monotonic`."""
        self._until, self._until_by_wall = until, time.time() + until - time.monotonic()
        self._changed.set()
