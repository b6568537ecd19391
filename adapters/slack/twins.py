"""A mention comes as an `app_mention` and as a `message`, in either order. The former can lack its files."""

import asyncio

import structlog
from cachetools import LRUCache

from adapters.base import cause
from adapters.slack.api import Api, Json
from bot.platform import PlatformError

log = structlog.get_logger()

# With the wait for the author, these stay within the three seconds that Slack allows for an ack.
TWIN_SECONDS = 0.4
LOOKUP_SECONDS = 1.2
_KEPT = 2000


class Twins:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._files: LRUCache[tuple[str, str], list[Json]] = LRUCache(_KEPT)

    async def with_files(self, event: Json) -> Json:
        """The event with all its files. A `message` never waits, so the wait delays no answer if one comes."""
        key = event["channel"], event["ts"]
        if event["type"] == "message" or event.get("files"):
            self._files[key] = event.get("files", [])
            return event
        if key not in self._files:
            await asyncio.sleep(TWIN_SECONDS)
        return event | {"files": self._files[key] if key in self._files else await self._look_up(event)}

    async def _look_up(self, event: Json) -> list[Json]:
        """Fetches a mention's files, for when its `message` event is late, goes elsewhere or is not subscribed."""
        ts = event["ts"]
        arguments = {"channel": event["channel"], "ts": event.get("thread_ts") or ts}
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                page = await self._api.unpaced(
                    "conversations.replies", arguments | {"oldest": f"{float(ts) - 1:.6f}"}
                )
        except (PlatformError, TimeoutError) as error:
            log.warning("could not look for a mention's files", error=cause(error))
            return []
        return [file for one in page.get("messages", ()) if one["ts"] == ts for file in one.get("files", ())]
