"""What has changed in a thread and in the list of threads, as HTML: polled by pages, streamed to scripts."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from aiohttp import web

from adapters.console.guards import still_signed_in
from adapters.console.pages import fragment
from adapters.console.roles import VIEWER, needs
from adapters.console.threads import Threads
from storage.database import DatabaseDown

POLL_SECONDS = 1.0
"""Another replica's writes are not announced here, so nothing waits longer than this before it looks again."""


async def _wait(changed: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(POLL_SECONDS):
            await changed.wait()


class EventStreams:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self.closed = False

    async def _list(self, request: web.Request, current: str | None) -> str:
        listed = await self._threads.listed(request)
        return fragment(request, "threads.html", listed=listed, key=current)

    async def _thread(self, request: web.Request, thread_id: str, after: int) -> tuple[dict[str, Any], int]:
        """The thread's state and the entries that changed after a revision, and the revision that this makes."""
        # The state is read first, so that "idle" never arrives before the reply that ended the turn.
        thread = await self._threads.own(request, thread_id)
        changed = await self._threads.entries(thread_id, after) if thread else []
        view = {
            "state": thread.state if thread else "idle",
            "entries": [fragment(request, "entry.html", stored=stored) for stored in changed],
        }
        return view, max((stored.revision for stored in changed), default=after)

    async def poll(self, request: web.Request, thread_id: str) -> web.Response:
        """Answers a poll with what the page lacks, or with 204 once something changes or a second has passed.

        A browser has six connections to a host, for all its windows. Streams would use them up.
        """
        after = request.query.get("after", "0")
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise web.HTTPBadRequest(text="after must be a revision")
        with self._threads.watch(thread_id, *request[VIEWER].own_ids) as changed:
            view, revision = await self._thread(request, thread_id, int(after))
            listed = await self._list(request, request.match_info["key"])
            seen = hashlib.sha256(f"{view['state']} {listed}".encode()).hexdigest()[:16]
            if seen != request.query.get("seen"):
                view["threads"] = listed
            elif not view["entries"]:
                await _wait(changed)
                return web.Response(status=204)
        return web.json_response(view | {"after": revision, "seen": seen})

    @needs("member")
    async def of_list(self, request: web.Request) -> web.StreamResponse:
        return await self._stream(
            request, request[VIEWER].own_ids, lambda: self._list(request, request.query.get("current"))
        )

    async def of_thread(self, request: web.Request, thread_id: str) -> web.StreamResponse:
        """Streams a thread's changes. It starts with every entry, so a reader that is cut off just reconnects."""
        await self._threads.own(request, thread_id)
        revision = 0

        async def look() -> object:
            nonlocal revision
            view, revision = await self._thread(request, thread_id, revision)
            return view

        return await self._stream(request, [thread_id], look)

    async def _stream(
        self, request: web.Request, topics: Sequence[str], look: Callable[[], Awaitable[object]]
    ) -> web.StreamResponse:
        """Streams server-sent events. Each is JSON, and is sent only when it differs from the one before."""
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        sent: object = None
        with (
            self._threads.watch(*topics) as changed,
            suppress(ConnectionError, DatabaseDown, web.HTTPNotFound),
        ):
            await response.prepare(request)
            await response.write(b"retry: 1000\n\n")
            while not self.closed:
                changed.clear()
                event = await look()
                # After the look, so that nothing that was stored after a sign-out is sent.
                if not await still_signed_in(request):
                    break
                # The empty comment keeps proxies from hanging up, and finds out when the reader has left.
                await response.write(b":\n\n" if event == sent else f"data: {json.dumps(event)}\n\n".encode())
                sent = event
                await _wait(changed)
        return response
