"""Events and clicks. Bolt acks one only after its listener has returned, so a failure makes Slack retry."""

import logging
import re
from collections.abc import Awaitable, Callable

import structlog
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.signature import SignatureVerifier

from adapters.slack import cards, escape, pages
from adapters.slack.api import Api, Json
from adapters.slack.background import Background
from adapters.slack.directory import Directory, stranger
from adapters.slack.ids import ours, place, thread_at
from adapters.slack.messages import Messages
from adapters.slack.states import States
from bot.cards import Click
from bot.inbox import Inbox
from bot.platform import PlatformError, Unavailable
from bot.values import Person, Thread

log = structlog.get_logger()


class Inbound:
    def __init__(
        self, api: Api, directory: Directory, messages: Messages, states: States, inbox: Inbox
    ) -> None:
        self._api = api
        self._directory = directory
        self._messages = messages
        self._states = states
        self._inbox = inbox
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
        self._app = self._bolt()

    def _bolt(self) -> AsyncApp:
        # Bolt logs whole payloads at its lower levels.
        logger = logging.getLogger("slack_bolt")
        logger.setLevel(logging.ERROR)
        app = AsyncApp(
            name="sayso",
            logger=logger,
            authorize=lambda: self._authorize(),  # Bolt would take `self` for an argument to inject.
            process_before_response=True,
            # `from_http` checks the signature, before anything is parsed.
            request_verification_enabled=False,
            ssl_check_enabled=False,
            # The bot's own messages are dropped later, because its own joining of a channel is news.
            ignoring_self_events_enabled=False,
            attaching_function_token_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )
        # Slack retries whatever has no listener, so these take everything.
        app.event(re.compile(".*"))(self._event)
        app.action(re.compile(".*"))(self._action)
        app.error(self._failed)
        return app

    async def from_http(self, request: web.Request, signing_secret: str) -> web.Response:
        body = await request.read()
        timestamp = request.headers.get("X-Slack-Request-Timestamp")
        if not SignatureVerifier(signing_secret).is_valid(
            body, timestamp, request.headers.get("X-Slack-Signature")
        ):
            log.warning("slack_bad_signature")
            return web.Response(status=401, text="The signature is wrong or more than five minutes old.")
        try:
            parsed = AsyncBoltRequest(body=body.decode())
        except (ValueError, TypeError, AttributeError):
            return web.Response(status=400, text="The body is not a Slack payload.")
        return await to_aiohttp_response(await self._app.async_dispatch(parsed))

    async def from_socket(self, payload: Json) -> bool:
        response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        return response.status == 200

    async def close(self) -> None:
        await self._background.close(grace=1)

    async def _authorize(self) -> AuthorizeResult:
        """Bolt's own calls `auth.test`, and acks an event unheard when that fails. This one fails aloud."""
        me = self._directory.me
        return AuthorizeResult(enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user)

    async def _failed(self, error: Exception) -> None:
        # The text of other errors can hold a message's.
        log.error(
            "slack_not_acked", error=str(error) if isinstance(error, PlatformError) else type(error).__name__
        )

    async def _event(self, body: Json) -> None:
        installation = (body.get("authorizations") or [{}])[0]
        homes = installation.get("team_id"), installation.get("enterprise_id")
        if any(homes) and not self._directory.me.is_home(*homes):
            log.warning("slack_other_installation", team=homes[0])
        elif handler := self._handlers.get(body["event"]["type"]):
            await handler(body)

    async def _message(self, body: Json) -> None:
        event = body["event"]
        # An edit that adds a mention arrives as an `app_mention` without a subtype.
        if "edited" in event or not self._messages.said_by_others(event):
            return
        message = await self._messages.live(event, external=bool(body.get("is_ext_shared_channel")))
        if not message:
            raise Unavailable("author_unknown")
        await self._inbox.receive(message)

    async def _stopped(self, body: Json) -> None:
        event = body["event"]
        thread = thread_at(event["channel"], event["thread_ts"])
        await self._inbox.stop(
            thread.id, await self._directory.person(event["user"]) or stranger(event["user"])
        )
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

    async def _action(self, ack: AsyncAck, body: Json) -> None:
        action, user = body["actions"][0], body["user"]
        person = await self._directory.person(user["id"], user.get("team_id"))
        if action["action_id"] == pages.FEEDBACK:
            verdict, _, turn = action["value"].partition(":")
            await self._inbox.feedback(int(turn), person or stranger(user["id"]), good=verdict == "good")
        elif action["action_id"].startswith(cards.ACTION_PREFIX):
            container = body["container"]
            root = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
            thread = thread_at(container["channel_id"], root or container["message_ts"])
            if notice := await self._click(body, thread, person):
                # Under a card that has no replies yet, a notice in its thread would not be seen.
                where = place(thread) if root else {"channel": container["channel_id"]}
                self._tell(user["id"], where, notice)
        await ack()

    async def _click(self, body: Json, thread: Thread, person: Person | None) -> str:
        """Returns what to tell the clicker."""
        if not person:
            return self._inbox.words(thread)("slack.unknown_person")
        action = body["actions"][0]
        box = body.get("state", {}).get("values", {}).get(cards.REASON, {}).get(cards.REASON, {})
        click = Click(
            card_id=action["value"],
            action=action["action_id"].removeprefix(cards.ACTION_PREFIX),
            person=person,
            channel=thread.channel,
            reason=(box.get("value") or "").strip(),
        )
        return (await self._inbox.click(click)).notice

    def _tell(self, user: str, where: dict[str, str], text: str) -> None:
        arguments = {**where, "user": user, "text": escape.plain(text)}
        self._background.run(self._api.paced("chat.postEphemeral", arguments))
