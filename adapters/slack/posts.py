"""New messages.

Slack takes no idempotency key, so a post whose answer or id was lost is looked for before it is sent again.
"""

import asyncio
import time
import uuid
from collections.abc import Callable

import structlog

from adapters.slack import escape
from adapters.slack.api import Api, Json
from adapters.slack.directory import Directory
from bot.platform import Gone, PlatformError, Unavailable, Written

log = structlog.get_logger()

_INERT = {"unfurl_links": False, "unfurl_media": False}
"""For a preview Slack fetches the URL, with whatever was smuggled into it."""
_SEARCH_SECONDS = 2
_CLOCK_SKEW = 5


def new_mark(turn_id: int | None) -> Json:
    """Metadata by which a message is known again. With `turn_id` it is part of that turn's reply."""
    payload = {"key": uuid.uuid4().hex} | ({} if turn_id is None else {"turn": str(turn_id)})
    return {"event_type": "sayso_post", "event_payload": payload}


def _is_streaming(message: Json) -> bool:
    """A stream cannot be marked at its start, but a thread has only one at a time."""
    return message.get("streaming_state") == "in_progress"


class Posts:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory

    async def post(self, arguments: Json, turn_id: int | None = None) -> Json:
        """Posts a message, with no retry. The answer has the message's `channel` and `ts`."""
        mark = new_mark(turn_id)
        marked = {**arguments, **_INERT, "metadata": mark}
        answer = await self._create("chat.postMessage", marked, lambda one: one.get("metadata") == mark)
        if "thread_ts" in arguments and "message" in answer and not answer["message"].get("thread_ts"):
            # Slack puts a reply to a deleted message at the channel's top level, and reports no error.
            await self._delete(answer["channel"], answer["ts"])
            raise Gone("thread_not_found")
        return answer

    async def post_patiently(self, arguments: Json) -> Json:
        budgets = self._api.budgets("chat.postMessage", arguments["channel"])
        return await self._api.pacer.call(budgets, lambda: self.post(arguments))

    async def start_stream(self, arguments: Json) -> Json:
        return await self._create("chat.startStream", arguments, _is_streaming)

    async def of_turn(self, where: Json, turn_id: int, since: float) -> list[Written]:
        """The messages in a thread that were opened for a turn's reply."""
        own = await self._own_since(where, since - _CLOCK_SKEW)
        return [
            Written(id=one["ts"], streaming=_is_streaming(one))
            for one in own
            if one.get("metadata", {}).get("event_payload", {}).get("turn") == str(turn_id)
            # With a message below it, an open stream is what an earlier turn has left.
            or (_is_streaming(one) and one is own[-1])
        ]

    async def whisper(self, user: str, where: Json, text: str) -> None:
        """Shows plain text to one person only."""
        try:
            await self._api.paced("chat.postEphemeral", {**where, "user": user, "text": escape.plain(text)})
        except PlatformError as error:
            log.warning("a Slack notice was not delivered", person=user, error=str(error))

    async def _delete(self, channel: str, ts: str) -> None:
        try:
            await self._api.paced("chat.delete", {"channel": channel, "ts": ts})
        except PlatformError as error:
            log.error("a reply to a deleted message stays in the channel", channel=channel, error=str(error))

    async def _create(self, method: str, arguments: Json, is_it: Callable[[Json], bool]) -> Json:
        began = time.time()
        try:
            return {"channel": arguments["channel"], **await self._api.call(method, arguments)}
        except Unavailable as error:
            if error.maybe_applied:
                for message in await self._own_since(arguments, began - _CLOCK_SKEW):
                    if is_it(message):
                        return {"channel": arguments["channel"], "ts": message["ts"]}
            raise

    async def _own_since(self, where: Json, since: float) -> list[Json]:
        arguments = {"channel": where["channel"], "oldest": f"{since:.6f}", "include_all_metadata": "true"}
        arguments["limit"] = 999
        method = "conversations.history"
        if "thread_ts" in where:
            method, arguments["ts"] = "conversations.replies", where["thread_ts"]
        try:
            async with asyncio.timeout(_SEARCH_SECONDS):
                messages = (await self._api.unpaced(method, arguments)).get("messages", ())
            return [message for message in messages if message.get("user") == self._directory.me.user]
        except (PlatformError, TimeoutError):
            log.warning("a Slack post may be repeated", channel=where["channel"])
            return []
