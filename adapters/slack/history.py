"""Reads a thread back from Slack."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from adapters.lookup import RETRY_SECONDS
from adapters.slack.api import Api, Json
from adapters.slack.ids import place
from adapters.slack.messages import Messages
from bot.platform import PartialHistory, PlatformError
from bot.values import Message, Thread

READ_SECONDS = 5.0
"""For all pages, with their retries. With the wait for the authors, it is within what a turn allows."""
_AUTHORS_SECONDS = 2.5
_RETRY_PATIENCE = 3.0
_MAX_MESSAGES = 200
"""More than a turn quotes, because it leaves out guests, commands and what it has heard."""


async def read_history(api: Api, messages: Messages, thread: Thread, after: float) -> Sequence[Message]:
    where = place(thread)
    arguments = {"channel": where["channel"], "ts": where["thread_ts"], "oldest": f"{after:.6f}"}
    events: dict[str, Json] = {}
    skipped, error = False, ""
    try:
        # Slack gives the oldest first, so the newest are known only at the last page.
        async with asyncio.timeout(READ_SECONDS):
            async for page in api.pages("conversations.replies", arguments, patience=_RETRY_PATIENCE):
                # The parent comes with every page, whatever its time.
                new = (one for one in page.get("messages", ()) if float(one["ts"]) > after)
                events |= {one["ts"]: one for one in new if messages.said_by_others(one)}
                for ts in sorted(events.keys() - {where["thread_ts"]}, key=float)[:-_MAX_MESSAGES]:
                    del events[ts]
                    skipped = True
    except (PlatformError, TimeoutError) as failure:
        error = str(failure) or "timeout"
    found = await _with_authors(messages, thread, events)
    error = error or ("author_unknown" if len(found) < len(events) else "")
    return PartialHistory(found, skipped=skipped, error=error) if skipped or error else found


async def _with_authors(messages: Messages, thread: Thread, events: dict[str, Json]) -> list[Message]:
    """Turns events into messages. One is left out if Slack does not say who wrote it: it may be a guest."""
    found: list[Message] = []

    async def add(event: Json) -> None:
        while (message := await messages.past(event, thread)) is None:  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)
        found.append(message)

    with suppress(TimeoutError):
        async with asyncio.timeout(_AUTHORS_SECONDS):
            await asyncio.gather(*map(add, events.values()))
    return sorted(found, key=lambda message: message.at)
