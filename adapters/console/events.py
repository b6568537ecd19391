"""Server-sent events: the parts of an open page that have changed, as HTML."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

from adapters.console.pages import fragment
from adapters.console.threads import LIST, Threads
from storage.database import DatabaseDown

POLL_SECONDS = 1.0
"""Another replica's writes are not announced here, so a stream also looks for itself."""

MAX_LISTED = 200


class Events:
    """Each event is JSON, and is sent only when it differs from the one before."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self.closed = False

    async def of_list(self, request: web.Request) -> web.StreamResponse:
        async def look() -> object:
            listed = await self._threads.store.threads(MAX_LISTED)
            return fragment(request, "threads.html", listed=listed, key=request.query.get("current"))

        return await self._stream(request, LIST, look)

    async def of_thread(self, request: web.Request, thread_id: str) -> web.StreamResponse:
        """Starts with every entry, so a page that was cut off needs only to connect again."""
        revision = 0

        async def look() -> object:
            nonlocal revision
            # The state is read first, so that "idle" never arrives before the reply that ended the turn.
            thread = await self._threads.store.thread(thread_id)
            changed = await self._threads.entries(thread_id, revision)
            revision = max((stored.revision for stored in changed), default=revision)
            return {
                "state": thread.state if thread else "idle",
                "entries": [fragment(request, "entry.html", stored=stored) for stored in changed],
            }

        return await self._stream(request, thread_id, look)

    async def _stream(
        self, request: web.Request, topic: str, look: Callable[[], Awaitable[object]]
    ) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        sent: object = None
        # When the database is down the stream ends: the page says so, and connects again.
        with self._threads.watch(topic) as changed, suppress(ConnectionError, DatabaseDown):
            await response.prepare(request)
            await response.write(b"retry: 1000\n\n")
            while not self.closed:
                changed.clear()
                event = await look()
                # The empty comment keeps proxies from hanging up, and finds out when the page has left.
                await response.write(b":\n\n" if event == sent else f"data: {json.dumps(event)}\n\n".encode())
                sent = event
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await changed.wait()
        return response
