"""The Teams adapter: its parts, wired together behind the core's port."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from aiohttp import web

from adapters.base import Check, Parts, StartError
from adapters.teams import cards
from adapters.teams.activity import Account
from adapters.teams.auth import Keys
from adapters.teams.connector import Connector, Json
from adapters.teams.conversations import Conversations, posted_in
from adapters.teams.endpoint import Endpoint
from adapters.teams.events import TeamsEvents
from adapters.teams.files import TeamsFiles
from adapters.teams.groups import Groups
from adapters.teams.markdown import escape, literal
from adapters.teams.references import References
from adapters.teams.replies import Replies
from adapters.teams.roster import Roster
from adapters.teams.settings import TeamsSettings
from adapters.teams.token import IDENTITY_REMEDY
from bot.cards import Card, Posted
from bot.platform import Limits, PlatformError, WorkState, Write
from bot.process.jobs import Background
from bot.runtime.inbox import Inbox
from bot.values import Attachment, File, Message, Thread

WATCH_SECONDS = 30
RECOVER_SECONDS = 2
SWEEP_SECONDS = 3600
TYPING_SECONDS = 2
CLOSE_SECONDS = 5
MAX_TITLE_CHARS = 4000
# Each costs a call. The others of a large group are taken to see a place.
MAX_LOOKED_UP = 20


class TeamsAdapter:
    name = "teams"

    def __init__(self, settings: TeamsSettings, parts: Parts) -> None:
        self._settings = settings
        self._parts = parts
        self._keys = Keys(settings.openid_url, parts.http)
        self._connector = Connector(settings, parts)
        self._token = self._connector.token
        self._roster = Roster(self._connector, required=settings.require_roster)
        self._groups = Groups(settings, parts.http)
        self._references = References(parts.memory, self._roster)
        self._conversations = Conversations(settings, self._connector, self._references, self._roster)
        self._replies = Replies(settings, self._connector)
        self._files = TeamsFiles(settings, parts, self._connector)
        self._endpoint = Endpoint(settings, self._keys, self._references)
        self._watcher = Background()
        self._background = Background()

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        return [web.post("/api/messages", self._endpoint.handle)]

    async def start(self, inbox: Inbox) -> None:
        # The SDK takes a second to import, which only a service that listens to Teams should pay.
        from adapters.teams.dispatch import ActivityRouter

        await self._refresh()
        if self._token.remedy:
            raise StartError(f"Teams has {self._token.problem}. {self._token.remedy}")
        events = TeamsEvents(
            inbox,
            self._parts.memory,
            self._references,
            self._roster,
            self._conversations,
            self._files,
            self._background,
        )
        self._endpoint.dispatch = ActivityRouter(events).dispatch
        self._watcher.run(self._watch())

    async def problem(self) -> str | None:
        return None if self._settings.allow_anonymous else self._keys.problem or self._token.problem

    async def checks(self) -> list[Check]:
        if self._settings.allow_anonymous:
            remedy = "Unset TEAMS_ALLOW_ANONYMOUS before real use."
            return [Check("Teams credentials", False, "requests are not authenticated", remedy)]
        await self._refresh()
        reach = "Let this machine reach {}. Behind a proxy, set HTTPS_PROXY and SAYSO_CA_FILE."
        traffic = await self._references.last_traffic()
        return [
            _check(
                "Teams credentials",
                self._token.problem,
                "Microsoft accepts the app's id and credentials",
                self._token.remedy
                or (
                    IDENTITY_REMEDY
                    if self._settings.managed_identity
                    else reach.format(self._settings.token_url)
                ),
            ),
            _check(
                "Teams signing keys", self._keys.problem, "fetched", reach.format(self._settings.openid_url)
            ),
            _check(
                "Teams traffic",
                None if traffic else "Teams has never reached this service",
                f"last at {datetime.fromtimestamp(traffic.at if traffic else 0, UTC):%Y-%m-%d %H:%M} UTC",
                "Set the Azure Bot's messaging endpoint to https://<your host>/api/messages, add its Teams "
                "channel, and write to the bot. The log gives the reason for each refused request.",
            ),
            await self._groups.check(),
        ]

    async def check_channel(self, channel: str) -> Check | None:
        if not channel.startswith("teams:19:"):
            return None
        return _check(
            f"Channel {channel}",
            None if await self._references.find(channel) else "Teams has never told the bot of it",
            "the app is installed there",
            "Check the id, add the app to that team or chat, and mention the bot there once.",
        )

    async def close(self) -> None:
        self._endpoint.dispatch = None
        await self._watcher.close()
        await self._background.close(grace=CLOSE_SECONDS)

    def limits(self, thread: Thread) -> Limits:
        return self._replies.limits(thread)

    def escape(self, markdown: str, *, final: bool) -> str:
        return escape(markdown, self._settings.text_format, final=final)

    async def write(self, thread: Thread, write: Write) -> str:
        return await self._replies.write(thread, write)

    async def set_state(self, thread: Thread, state: WorkState) -> None:
        """Shows the typing sign, the only state that Teams has. Channels do not show it, and it ends by itself."""
        budgets = self._connector.budgets(thread.channel)
        if state == "working" and thread.kind != "channel" and self._parts.pacer.free(budgets):
            with contextlib.suppress(PlatformError, TimeoutError):
                async with asyncio.timeout(TYPING_SECONDS):
                    await self._parts.pacer.call(
                        budgets, lambda: self._connector.send(thread, {"type": "typing"}), patience=0
                    )

    async def open_thread(self, to: str, title: str) -> Thread:
        text = "\n\n".join(filter(None, map(literal, title[:MAX_TITLE_CHARS].splitlines()))) or "…"
        activity: Json = {"type": "message", "textFormat": self._settings.text_format, "text": text}
        posted = await self._conversations.post(await self._conversations.locate(to), activity)
        if not posted.message_id:
            raise PlatformError("no_message_id")
        return posted.thread

    async def show_card(self, where: str | Thread | Posted, card: Card) -> Posted:
        thread = await self._conversations.locate(where.thread if isinstance(where, Posted) else where)
        try:
            notified: Sequence[str] = await self._groups.people(card.notify)
        except PlatformError:
            notified = card.notify
        members = await self._conversations.members(thread, notified[: cards.MAX_MENTIONS])
        activity = cards.message(card, [found for found in members.values() if isinstance(found, Account)])
        if isinstance(where, Posted) and where.message_id:
            await self._connector.deliver(thread, activity, where.message_id)
            return where
        if card.notify:
            activity["channelData"] = {"notification": {"alert": True}}
        return await self._conversations.post(thread, activity)

    async def send_file(self, thread: Thread, file: File) -> None:
        await self._files.send(thread, file)

    async def history(self, thread: Thread, after: float) -> Sequence[Message]:
        """Returns no messages, as a Teams bot cannot read back. The core keeps what it overhears."""
        return ()

    async def channels_of(self, person: str, named: str) -> dict[str, str]:
        return await self._conversations.channels_of(person, named)

    async def channel_history(self, channel: str, after: float, before: float) -> None:
        return None

    def link_to(self, message: Message) -> str | None:
        return posted_in(message.thread, message.id).link

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._files.download(attachment, max_bytes)

    def doubt_groups(self, before: float) -> None:
        self._groups.doubt(before)

    async def people(self, ids: Sequence[str], *, seeing: Thread | str | None = None) -> set[str]:
        people = await self._groups.people(ids)
        if seeing is None:
            return {*people}
        thread = await self._conversations.locate(seeing)
        asked = people if thread.kind == "direct" else people[: max(len(ids), MAX_LOOKED_UP)]
        members = await self._conversations.members(thread, asked)
        return {person for person in people if members.get(person) != "absent"}

    async def email(self, person_id: str, seen_in: Sequence[Thread | str]) -> str:
        return await self._conversations.email(person_id, seen_in)

    async def _refresh(self) -> None:
        if not self._settings.allow_anonymous:
            await asyncio.gather(self._keys.keep_fresh(), self._token.keep_fresh())

    async def _watch(self) -> None:
        """Renews keys and token ahead of need. An unready service gets no traffic that could mend it."""
        refreshed, swept = time.monotonic(), -float(SWEEP_SECONDS)
        while True:
            await asyncio.sleep(RECOVER_SECONDS)
            now = time.monotonic()
            if await self.problem() or now - refreshed > WATCH_SECONDS:
                refreshed = now
                await self._refresh()
            if now - swept > SWEEP_SECONDS:
                swept = now
                self._background.run(self._files.sweep())


def _check(name: str, problem: str | None, fine: str, remedy: str) -> Check:
    return Check(name, False, problem, remedy) if problem else Check(name, True, fine)
