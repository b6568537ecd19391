"""Asks Teams who is in a conversation, and which channels a team has. An activity tells neither."""

import asyncio
from typing import Literal
from urllib.parse import urlencode

import structlog
from pydantic import ValidationError

from adapters.teams.activity import Account, Named, Part
from adapters.teams.cache import Cache
from adapters.teams.connector import Connector, Json, Refused
from bot.platform import Gone, Unavailable

log = structlog.get_logger()

ACCOUNT_SECONDS = 3600
# Another replica may be the one that hears of a new member.
CHAT_SECONDS = 60
# Someone's message is waiting for its ack meanwhile.
LOOKUP_SECONDS = 6
# A chat has at most 250 members, and a meeting's chat 1,000.
MAX_LISTED = 1000
PAGE_SIZE = 500

Member = Account | Literal["absent", "unknown"]


class Listing(Part):
    members: tuple[Account, ...] = ()
    conversations: tuple[Named, ...] = ()
    continuation_token: str = ""


class Roster:
    """An outage raises, so that nobody passes for staff because of one. A refusal leaves a fact unknown."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._accounts: Cache[Member] = Cache(ACCOUNT_SECONDS)
        self._mixed: Cache[bool] = Cache(CHAT_SECONDS)

    async def sender(self, service_url: str, conversation: str, user: str) -> Member:
        """Like `member`, but an account is remembered. Only an account holds in other places too."""
        return await self._accounts.fetch(
            user,
            lambda: self.member(service_url, conversation, user),
            keep=lambda found: isinstance(found, Account),
        )

    async def member(self, service_url: str, conversation: str, user: str) -> Member:
        """`user` is an Entra object id, or the id that Teams gives the bot for that person."""
        try:
            answer = await self._get(service_url, "conversations", conversation, "members", user)
            return Account.model_validate(answer)
        except Gone:
            return "absent"
        except (Refused, ValidationError) as error:
            if str(error) == "MemberNotFoundInConversation":
                return "absent"
            _note_refusal("member", error)
            return "unknown"

    async def members(self, service_url: str, conversation: str) -> list[Account]:
        """All of a chat, and the start of a large team."""
        members: list[Account] = []
        page = {"pageSize": str(PAGE_SIZE)}
        while len(members) < MAX_LISTED:
            query = f"?{urlencode(page)}"
            listing = await self._list(
                service_url, "conversations", conversation, "pagedmembers", query=query
            )
            members += listing.members
            if not listing.members or not listing.continuation_token:
                break
            page["continuationToken"] = listing.continuation_token
        return members

    async def is_mixed(self, service_url: str, chat: str, tenant: str) -> bool:
        """Whether someone from another organisation is in the chat."""

        async def load() -> bool:
            return any(member.is_from_outside(tenant) for member in await self.members(service_url, chat))

        return await self._mixed.fetch(chat, load)

    def changed(self, chat: str) -> None:
        self._mixed.drop(chat)

    async def channels(self, service_url: str, team: str) -> tuple[Named, ...]:
        return (await self._list(service_url, "teams", team, "conversations")).conversations

    async def _list(self, service_url: str, *path: str, query: str = "") -> Listing:
        try:
            return Listing.model_validate(await self._get(service_url, *path, query=query))
        except (Gone, Refused, ValidationError) as error:
            _note_refusal(path[-1], error)
            return Listing()

    async def _get(self, service_url: str, *path: str, query: str = "") -> Json:
        try:
            async with asyncio.timeout(LOOKUP_SECONDS):
                return await self._connector.look_up(service_url, *path, query=query)
        except TimeoutError as error:
            raise Unavailable("lookup_timeout") from error


def _note_refusal(lookup: str, error: Exception) -> None:
    code = "unreadable" if isinstance(error, ValidationError) else str(error)
    log.warning("Teams refused a lookup", lookup=lookup, error=code)
