"""Messages whose author Slack has not yet vouched for.

Only a lookup tells a guest from a member. When it fails, answering could serve a guest, refusing could turn
away a colleague, and waiting would miss the ack. So the event is stored, acked, and handed on later.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from adapters.base import cause
from adapters.slack.api import Json
from bot.process.jobs import Background
from storage.key_values import KeyValues

log = structlog.get_logger()

PATIENCE_SECONDS = 900

_PREFIX = "slack:deferred:"
_RETRY_SECONDS = 0.5
_ADOPT_SECONDS = 60


class Deferred:
    def __init__(
        self,
        memory: KeyValues,
        hand_on: Callable[[Json], Awaitable[bool]],
        give_up: Callable[[Json], Awaitable[None]],
    ) -> None:
        """Starts retrying stored events. Both callbacks take an event's body; `hand_on` says whether it could."""
        self._memory = memory
        self._hand_on = hand_on
        self._give_up = give_up
        self._by_author: dict[str, dict[str, Json]] = {}
        self._background = Background()
        self._background.run(self._adopt())

    def waits_for(self, user: str) -> bool:
        """Whether a message of this person's is waiting. Their newer ones must then wait, or they overtake it."""
        return user in self._by_author

    async def add(self, body: Json) -> None:
        key = f"{_PREFIX}{body['event']['ts']}:{body['event']['channel']}"
        # A mention comes twice, and perhaps only once with its files.
        if key not in self._by_author.get(body["event"]["user"], ()) or body["event"].get("files"):
            await self._memory.put(key, body)
            self._enqueue(key, body)

    async def close(self) -> None:
        await self._background.close()

    def _enqueue(self, key: str, body: Json) -> None:
        user = body["event"]["user"]
        if user not in self._by_author:
            self._by_author[user] = {}
            self._background.run(self._drain(user))
        self._by_author[user][key] = body

    async def _drain(self, user: str) -> None:
        waiting = self._by_author[user]
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while waiting:
                key = min(waiting)
                if not await self._try(waiting[key]):
                    if time.monotonic() < deadline:
                        await asyncio.sleep(_RETRY_SECONDS)
                        continue
                    await self._give_up(waiting[key])
                del waiting[key]
                await self._memory.delete(key)
        finally:
            # What a failure leaves behind is still stored, and is adopted later.
            del self._by_author[user]

    async def _try(self, body: Json) -> bool:
        try:
            return await self._hand_on(body)
        except Exception as error:
            log.warning("a deferred Slack message was not taken", error=cause(error))
            return False

    async def _adopt(self) -> None:
        """Takes up what a restart or another replica left. The inbox drops what is handed on twice."""
        while True:
            try:
                for key, body in (await self._memory.under(_PREFIX)).items():
                    self._enqueue(key, body)
            except Exception as error:
                log.warning("Slack's deferred messages could not be read", error=cause(error))
            await asyncio.sleep(_ADOPT_SECONDS)
