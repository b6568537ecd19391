"""Reads a whole channel back from Slack, within its rate tiers."""

import asyncio
from collections.abc import Iterable
from contextlib import aclosing

from adapters.slack import content
from adapters.slack.api import Api, Json
from adapters.slack.directory import Directory
from adapters.slack.ids import ours, theirs, thread_at
from adapters.slack.messages import Messages
from bot.platform import PartialHistory, PlatformError, Unavailable

READ_SECONDS = 45.0
"""With the waits for a budget. What has been read by then is kept."""
MEMBERSHIP_SECONDS = 8.0
MOST_MESSAGES = 2000
MOST_THREADS = 30
_OLDER_MESSAGES = 500
"""How far before the range to look for threads with new replies. Slack lists only opening messages."""
_PAGE = 500


class Channels:
    def __init__(self, api: Api, directory: Directory, messages: Messages) -> None:
        self._api, self._directory, self._messages = api, directory, messages

    async def of(self, person: str, named: str) -> dict[str, str]:
        """Slack lists a private channel only if both the person and the bot are in it."""
        arguments = {"user": theirs(person), "types": "public_channel,private_channel", "limit": _PAGE}
        try:
            async with asyncio.timeout(MEMBERSHIP_SECONDS):
                return {
                    ours(one["id"]): one.get("name", "")
                    async for page in self._api.pages(
                        "users.conversations", arguments, patience=3, paced=True
                    )
                    for one in page.get("channels", ())
                    if theirs(named).casefold() in (one["id"].casefold(), one.get("name", "").casefold())
                }
        except TimeoutError:
            raise Unavailable("timeout") from None

    async def history(self, channel: str, after: float, before: float) -> PartialHistory:
        found, channel = PartialHistory(), theirs(channel)
        try:
            async with asyncio.timeout(READ_SECONDS):
                listed = await self._listed(channel, after, before, found)
                await self._add(channel, (one for one in listed if float(one["ts"]) > after), found)
                active = [one for one in listed if _latest_reply(one) > after]
                found.skipped |= len(active) > MOST_THREADS
                for opening in sorted(active, key=_latest_reply, reverse=True)[:MOST_THREADS]:
                    await self._add(
                        channel, await self._thread(channel, opening, after, before, found), found
                    )
        except (PlatformError, TimeoutError) as error:
            found.error = str(error) or "timeout"
        return found

    async def _listed(self, channel: str, after: float, before: float, found: PartialHistory) -> list[Json]:
        """The channel's top level, newest first."""
        arguments = {"channel": channel, "latest": f"{before:.6f}", "limit": _PAGE}
        listed: list[Json] = []
        pages = self._api.pages("conversations.history", arguments, patience=READ_SECONDS, paced=True)
        async with aclosing(pages):
            async for page in pages:
                listed += page.get("messages", ())
                older = sum(float(one["ts"]) <= after for one in listed)
                if older >= _OLDER_MESSAGES:
                    found.threads_from = float(listed[-1]["ts"])
                    break
                if not older and len(listed) >= MOST_MESSAGES:
                    found.skipped = True
                    break
        return listed

    async def _thread(
        self, channel: str, opening: Json, after: float, before: float, found: PartialHistory
    ) -> list[Json]:
        """A thread's opening message, and its replies within the range, newest first."""
        span = {"oldest": f"{after:.6f}", "latest": f"{before:.6f}"}
        arguments = {"channel": channel, "ts": opening["ts"], **span}
        replies: list[Json] = []
        try:
            async for page in self._api.pages(
                "conversations.replies", arguments, patience=READ_SECONDS, paced=True
            ):
                replies += (one for one in page.get("messages", ()) if after < float(one["ts"]) < before)
        except PlatformError as error:
            # It has been deleted since it was listed.
            if str(error) != "thread_not_found":
                raise
        found.skipped |= len(replies) > MOST_MESSAGES
        return [opening, *replies[::-1][:MOST_MESSAGES]]

    async def _add(self, channel: str, events: Iterable[Json], found: PartialHistory) -> None:
        # The opening message comes with every page, and a reply may have been sent to the channel too.
        known = {message.id for message in found}
        for event in {one["ts"]: one for one in events if one["ts"] not in known}.values():
            if self._messages.said_by_others(event):
                for user in {event.get("user", ""), *content.mentioned(event.get("text") or "")} - {""}:
                    await self._directory.learn(user)
                thread = thread_at(channel, event.get("thread_ts") or event["ts"])
                if message := await self._messages.past(event, thread):
                    found.append(message)
                else:
                    found.error = "author_unknown"


def _latest_reply(event: Json) -> float:
    return float(event.get("latest_reply") or 0)
