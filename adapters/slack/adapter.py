"""Puts the parts together as one `Adapter`."""

import asyncio
import contextlib
from collections.abc import Sequence

import structlog
from aiohttp import web

from adapters.base import Check, Parts, StartError, cause
from adapters.slack import cards, escape
from adapters.slack.api import Api, BadToken, Json
from adapters.slack.blocks import MAX_TEXT_CHARS
from adapters.slack.channels import Channels
from adapters.slack.checks import (
    APP_TOKEN_REMEDY,
    BOT_TOKEN_REMEDY,
    SCOPES_REMEDY,
    check_channel,
    missing_essentials,
    run_checks,
)
from adapters.slack.clicks import Clicks
from adapters.slack.directory import Directory
from adapters.slack.events import SlackEvents
from adapters.slack.files import SlackFiles
from adapters.slack.history import read_history
from adapters.slack.ids import PLATFORM, is_direct, place, posted_at, theirs, thread_at
from adapters.slack.inbound import Inbound
from adapters.slack.messages import Messages
from adapters.slack.posts import Posts
from adapters.slack.settings import SlackSettings
from adapters.slack.socket_mode import Socket, socket_url
from adapters.slack.states import States
from adapters.slack.streaming import Streaming
from bot.cards import Card, Posted
from bot.draft import Reply
from bot.markup.text import cut
from bot.platform import (
    Limits,
    PartialHistory,
    PlatformError,
    Throttled,
    Unavailable,
    WorkState,
    Write,
    Written,
)
from bot.process.jobs import Background
from bot.runtime.inbox import Inbox
from bot.values import Attachment, File, Message, Thread

log = structlog.get_logger()

_START_SECONDS = 5
_TOKEN_CHECK_SECONDS = 60
_TOKEN_RECHECK_SECONDS = 2


class SlackAdapter:
    name = PLATFORM

    def __init__(self, settings: SlackSettings, parts: Parts) -> None:
        self._settings = settings
        self._memory = parts.memory
        self._api = Api(settings, parts)
        self._directory = Directory(self._api)
        self._messages = Messages(self._directory)
        self._channels = Channels(self._api, self._directory, self._messages)
        self._posts = Posts(self._api, self._directory)
        self._states = States(self._api)
        self._streaming = Streaming(self._api, self._directory, self._posts, self._states)
        self._files = SlackFiles(self._api)
        self._background = Background()
        self._inbound: Inbound | None = None
        self._socket: Socket | None = None

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        if not self._settings.signing_secret:
            return []
        secret = self._settings.signing_secret.get_secret_value()

        async def events(request: web.Request) -> web.Response:
            if not self._inbound:
                return web.Response(status=503, text="Sayso is not listening.")
            return await self._inbound.from_http(request, secret)

        return [web.post("/slack/events", events)]

    async def start(self, inbox: Inbox) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._directory.identify()
        except BadToken as error:
            raise StartError(f"Slack refuses the bot token ({error}). {BOT_TOKEN_REMEDY}") from error
        except (PlatformError, TimeoutError) as error:
            log.warning("Slack cannot be reached", error=cause(error))
        if missing := missing_essentials(self._api.scopes):
            raise StartError(f"SLACK_BOT_TOKEN lacks {missing}. {SCOPES_REMEDY}")
        url = await self._first_socket_url() if self._settings.app_token else None
        events = SlackEvents(
            self._api, self._directory, self._messages, self._posts, self._states, self._memory, inbox
        )
        self._inbound = Inbound(self._directory, events, Clicks(self._directory, self._posts, inbox))
        self._background.run(self._watch_token())
        if self._settings.app_token:
            self._socket = Socket(self._api, self._inbound.from_socket)
            self._background.run(self._socket.run(url))

    async def _first_socket_url(self) -> str | None:
        if not self._directory.identity:
            return None
        try:
            async with asyncio.timeout(_START_SECONDS):
                return await socket_url(self._api)
        except (Throttled, Unavailable, TimeoutError):
            return None
        except PlatformError as error:
            raise StartError(f"Slack refuses the app-level token ({error}). {APP_TOKEN_REMEDY}") from error

    async def _watch_token(self) -> None:
        """Checks the token now and then. A revoked one brings no events, so an idle bot would not notice."""
        waited = 0
        while True:
            await asyncio.sleep(_TOKEN_RECHECK_SECONDS)
            waited += _TOKEN_RECHECK_SECONDS
            if waited >= _TOKEN_CHECK_SECONDS or self._api.bad_token or not self._directory.identity:
                waited = 0
                # What it finds shows in `problem`.
                with contextlib.suppress(PlatformError):
                    await self._directory.identify()

    async def problem(self) -> str | None:
        if self._api.bad_token:
            return f"Slack refuses SLACK_BOT_TOKEN ({self._api.bad_token})"
        if not self._directory.identity:
            return "Slack has not answered yet"
        if self._socket and self._socket.down:
            return f"the Socket Mode connection is down ({self._socket.down})"
        return None

    async def checks(self) -> list[Check]:
        return await run_checks(self._api, self._directory)

    async def check_channel(self, channel: str) -> Check | None:
        return await check_channel(self._api, channel)

    async def close(self) -> None:
        inbound, self._inbound = self._inbound, None
        await self._background.close()
        if inbound:
            await inbound.close()

    def limits(self, thread: Thread) -> Limits:
        return self._streaming.limits(thread)

    def escape(self, markdown: str, *, final: bool) -> str:
        return escape.markdown(markdown, final=final)

    async def write(self, thread: Thread, write: Write) -> str:
        return await self._streaming.write(thread, write)

    async def find_reply(self, thread: Thread, reply: Reply, since: float) -> list[Written]:
        return await self._posts.of_turn(place(thread), reply.turn_id, since)

    async def set_state(self, thread: Thread, state: WorkState) -> None:
        await self._states.set(thread, state)

    async def open_thread(self, to: str, title: str) -> Thread:
        content = {"text": escape.plain(cut(title, MAX_TEXT_CHARS)), "mrkdwn": False}
        return (await self._post(to, content)).thread

    async def show_card(self, where: str | Thread | Posted, card: Card) -> Posted:
        if not isinstance(where, Posted):
            return await self._post(where, cards.draw(card))
        target = {"channel": theirs(where.thread.channel), "ts": where.message_id, "parse": "none"}
        await self._api.paced("chat.update", {**target, **cards.draw(card)})
        return where

    async def _post(self, where: str | Thread, content: Json) -> Posted:
        target = place(where) if isinstance(where, Thread) else {"channel": theirs(where)}
        answer = await self._posts.post_patiently({**target, **content})
        if isinstance(where, Thread):
            return posted_at(where, answer["ts"])
        # A post to a person lands in a channel that only the answer names.
        channel = answer["channel"]
        if is_direct(channel):
            user = "" if channel == target["channel"] else theirs(where)
            thread = thread_at(channel, answer["ts"], user=user)
        else:
            info = await self._directory.destination(channel)
            thread = thread_at(channel, answer["ts"], name=info.name, external=info.external)
        return posted_at(thread, answer["ts"])

    async def send_file(self, thread: Thread, file: File) -> None:
        await self._files.send(thread, file)

    async def history(self, thread: Thread, after: float) -> Sequence[Message]:
        return await read_history(self._api, self._messages, thread, after)

    async def channels_of(self, person: str, named: str) -> dict[str, str]:
        return await self._channels.of(person, named)

    async def channel_history(self, channel: str, after: float, before: float) -> PartialHistory:
        return await self._channels.history(channel, after, before)

    def link_to(self, message: Message) -> str | None:
        return posted_at(message.thread, message.id).link

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._files.download(attachment, max_bytes)

    def doubt_groups(self, before: float) -> None:
        self._directory.doubt_groups(before)

    async def is_public(self, thread: Thread) -> bool:
        if thread.kind == "direct":
            return False
        channel = await self._directory.destination(theirs(thread.channel))
        # One that could not be looked up has no name.
        return bool(channel.name) and not channel.private

    async def joined(self, thread: Thread) -> set[str]:
        return await self._directory.joined(theirs(thread.channel))

    async def people(self, ids: Sequence[str], *, seeing: Thread | str | None = None) -> set[str]:
        return await self._directory.people(ids, seeing)

    async def email(self, person_id: str, seen_in: Sequence[Thread | str]) -> str:
        return await self._directory.email(theirs(person_id))
