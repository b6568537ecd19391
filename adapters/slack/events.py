"""What each event means for the core."""

from collections.abc import Awaitable, Callable

import structlog

from adapters.slack.api import Api, Json
from adapters.slack.deferred import Deferred
from adapters.slack.directory import Directory, stranger
from adapters.slack.ids import ours, thread_at
from adapters.slack.messages import Messages
from adapters.slack.posts import Posts
from adapters.slack.states import States
from adapters.slack.twins import Twins
from bot.process.jobs import Background
from bot.runtime.inbox import Inbox
from storage.key_values import KeyValues

log = structlog.get_logger()


class SlackEvents:
    def __init__(
        self,
        api: Api,
        directory: Directory,
        messages: Messages,
        posts: Posts,
        states: States,
        memory: KeyValues,
        inbox: Inbox,
    ) -> None:
        self._api = api
        self._directory = directory
        self._messages = messages
        self._posts = posts
        self._states = states
        self._inbox = inbox
        self._twins = Twins(api)
        self._deferred = Deferred(memory, self._hand_on, self._give_up)
        self._background = Background()
        self._handlers: dict[str, Callable[[Json], Awaitable[None]]] = {
            "message": self._message,
            "app_mention": self._message,
            "agent_session_stopped": self._stopped,
            "member_joined_channel": self._joined,
            "channel_left": self._left,
            "group_left": self._left,
            "app_uninstalled": self._revoked,
            "tokens_revoked": self._revoked,
        }

    async def handle(self, body: Json) -> None:
        installation = (body.get("authorizations") or [{}])[0]
        homes = installation.get("team_id"), installation.get("enterprise_id")
        if any(homes) and not self._directory.me.is_home(*homes):
            log.warning("a Slack event is for another installation", team=homes[0])
        elif handler := self._handlers.get(body["event"]["type"]):
            await handler(body)

    async def close(self) -> None:
        await self._deferred.close()
        await self._background.close(grace=1)

    async def _message(self, body: Json) -> None:
        event = body["event"]
        if before := event.get("previous_message"):
            await self._revised(event, before)
            return
        # An edit that adds a mention arrives as an `app_mention` without a subtype.
        if "edited" in event or not self._messages.said_by_others(event):
            return
        body = body | {"event": await self._twins.with_files(event)}
        if self._deferred.waits_for(event.get("user", "")) or not await self._hand_on(body):
            await self._deferred.add(body)

    async def _revised(self, event: Json, before: Json) -> None:
        channel, after = event["channel"], event.get("message")
        if not self._messages.said_by_others(before):
            return
        thread = thread_at(channel, before.get("thread_ts") or before["ts"])
        # A deleted message that has replies leaves a tombstone.
        if not after or after.get("subtype") == "tombstone":
            await self._inbox.revised(thread.id, before["ts"])
        elif after.get("text") != before.get("text"):
            edited = await self._messages.edited(before | after, thread)
            await self._inbox.revised(thread.id, before["ts"], edited)

    async def _hand_on(self, body: Json) -> bool:
        message = await self._messages.live(body["event"], external=bool(body.get("is_ext_shared_channel")))
        if message:
            await self._inbox.receive(message)
        return message is not None

    async def _give_up(self, body: Json) -> None:
        event = body["event"]
        log.error(
            "Slack never said who wrote a message",
            person=event["user"],
            channel=event["channel"],
            ts=event["ts"],
        )
        if self._messages.is_addressed(event):
            words = self._inbox.words(thread_at(event["channel"], event["ts"]))
            where = {name: event[name] for name in ("channel", "thread_ts") if name in event}
            await self._posts.whisper(event["user"], where, words("slack.unknown_person"))

    async def _stopped(self, body: Json) -> None:
        event = body["event"]
        thread = thread_at(event["channel"], event["thread_ts"])
        person = await self._directory.person(event["user"])
        await self._inbox.stop(thread.id, person or stranger(event["user"]))
        # Slack leaves the status to the bot, and there may be no turn left to clear it.
        self._background.run(self._states.set(thread, "idle"))

    async def _joined(self, body: Json) -> None:
        if body["event"].get("user") == self._directory.me.user:
            await self._inbox.joined(ours(body["event"]["channel"]))

    async def _left(self, body: Json) -> None:
        await self._inbox.left(ours(body["event"]["channel"]))

    async def _revoked(self, body: Json) -> None:
        event = body["event"]
        if event["type"] == "app_uninstalled" or self._directory.me.user in event["tokens"].get("bot", ()):
            self._api.bad_token = event["type"]
