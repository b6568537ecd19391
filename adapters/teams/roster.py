"""Asks Teams who is in a conversation, and which channels a team has. An activity tells neither."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal, TypeVar
from urllib.parse import urlencode

import structlog
from cachetools import TTLCache
from pydantic import ValidationError

from adapters.teams.activity import Account, Named, Part
from adapters.teams.cache import MAX_ENTRIES, Answers
from adapters.teams.connector import Connector
from bot.platform import PlatformError, Throttled, Unavailable

log = structlog.get_logger()

ACCOUNT_SECONDS = 3600
# Another replica may be the one that hears of a new member.
CHAT_SECONDS = 60
# Someone's message waits for its ack during a lookup. How long depends on whether Teams has been answering.
WAIT_SECONDS = {"answering": 5.0, "untried": 2.0, "silent": 0.5}
# With the wait for a place in the tenant's budget.
QUEUE_SECONDS = 8
# A failure stands this long, so that a burst shares it. Teams resends a message after about 15 s.
FAILURE_SECONDS = 10
# A chat has at most 250 members, and a meeting's chat 1,000.
MAX_LISTED = 1000
PAGE_SIZE = 500

Member = Account | Literal["absent", "unknown"]
T = TypeVar("T")
P = TypeVar("P", bound=Part)


class MemberList(Part):
    members: tuple[Account, ...] = ()
    conversations: tuple[Named, ...] = ()
    continuation_token: str = ""


class Absent(Exception):
    pass


class Roster:
    """Asks Teams who people are. Without an answer the last holds; with none, it is unknown unless `required`.

    Throttling always raises: a guest could bring that about, so it must not make them pass for staff.
    """

    def __init__(self, connector: Connector, *, required: bool) -> None:
        self._connector = connector
        self._required = required
        self._accounts: Answers[Member] = Answers(ACCOUNT_SECONDS)
        self._mixed: Answers[bool] = Answers(CHAT_SECONDS)
        self._failed: TTLCache[str, bool] = TTLCache(MAX_ENTRIES, FAILURE_SECONDS)
        self._standing = "untried"

    async def sender(self, service_url: str, conversation: str, user: str) -> Member:
        """Looks up a sender like `member`, but caches an account: only that answer holds in other places too."""
        load = partial(self._unless_failed, user, partial(self.member, service_url, conversation, user))
        lookup = self._accounts.fetch(user, load, keep=lambda found: isinstance(found, Account))
        return await self._if_told(lookup) or "unknown"

    async def account(self, service_url: str, conversation: str, object_id: str) -> Member:
        """Like `member`, but also where the server does not find a member by their Entra id."""
        found = await self.member(service_url, conversation, object_id)
        listed = await self.members(service_url, conversation) if found == "absent" else []
        return next((each for each in listed if each.aad_object_id.lower() == object_id), found)

    async def member(self, service_url: str, conversation: str, user: str) -> Member:
        """Looks up a person in a conversation, by their Entra object id or the id that Teams gives the bot."""
        try:
            account = await self._get(Account, service_url, "conversations", conversation, "members", user)
        except Absent:
            return "absent"
        if not account.id:
            raise _untold("empty_answer")
        return account

    async def members(self, service_url: str, conversation: str) -> list[Account]:
        """Lists the members: all of a chat, and the first of a large team."""
        members: list[Account] = []
        page = {"pageSize": str(PAGE_SIZE)}
        while len(members) < MAX_LISTED:
            listing = await self._get(
                MemberList, service_url, "conversations", conversation, "pagedmembers", query=urlencode(page)
            )
            members += listing.members
            if not listing.members or not listing.continuation_token:
                break
            page["continuationToken"] = listing.continuation_token
        if not members:
            raise _untold("empty_answer")
        return members

    async def is_mixed(self, service_url: str, chat: str, tenant: str) -> bool | None:
        """Whether someone from another organisation is in the chat."""

        async def load() -> bool:
            return any(member.is_from_outside(tenant) for member in await self.members(service_url, chat))

        return await self._if_told(self._mixed.fetch(chat, partial(self._unless_failed, chat, load)))

    def changed(self, chat: str) -> None:
        self._mixed.drop(chat)

    async def channels(self, service_url: str, team: str) -> tuple[Named, ...] | None:
        async def load() -> tuple[Named, ...]:
            listing = await self._get(MemberList, service_url, "teams", team, "conversations")
            if not listing.conversations:
                raise _untold("empty_answer")
            return listing.conversations

        return await self._if_told(self._unless_failed(team, load))

    async def _if_told(self, lookup: Awaitable[T]) -> T | None:
        try:
            return await lookup
        except Unavailable:
            if self._required:
                raise
            return None

    async def _unless_failed(self, key: str, load: Callable[[], Awaitable[T]]) -> T:
        if self._failed.get(key):
            raise Unavailable("lookup_failed")
        try:
            return await load()
        except Unavailable:
            self._failed[key] = True
            raise

    async def _get(self, kind: type[P], service_url: str, *path: str, query: str = "") -> P:
        if self._standing == "silent" and not self._failed.get("silent"):
            self._standing = "untried"
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                answer = await self._connector.look_up(
                    service_url, *path, query=query, seconds=WAIT_SECONDS[self._standing]
                )
            self._standing = "answering"
            return kind.model_validate(answer)
        except TimeoutError:
            raise Throttled(QUEUE_SECONDS) from None
        except Throttled:
            raise
        except ValidationError:
            raise _untold("unreadable") from None
        except PlatformError as error:
            if kind is Account and str(error) == "MemberNotFoundInConversation":
                raise Absent from None
            if isinstance(error, Unavailable) and self._standing != "silent":
                self._standing = "silent"
                self._failed["silent"] = True
            raise _untold(str(error)) from error


def _untold(code: str) -> Unavailable:
    log.warning("Teams did not say who is in a conversation, or which channels a team has", error=code)
    return Unavailable(code)
