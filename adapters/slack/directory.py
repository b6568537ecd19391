"""Who and what is in the workspace."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from adapters.lookup import Lookup
from adapters.slack.api import Api, Json, Lacking
from adapters.slack.ids import PLATFORM, is_group, ours, theirs
from bot.platform import APP, Gone, PlatformError, Unavailable
from bot.values import Person, Thread, known_locale, platform_of

log = structlog.get_logger()

# A click waits for a person and then for a group, and its ack is due in three seconds.
_NEEDED_WAIT = 1.1
_OPTIONAL_WAIT = 0.3
_LEARN_SECONDS = 5
_MAX_MEMBERS = 5000
_GROUP_CALLS_PER_MINUTE = 16
"""Slack allows 20. The rest is for groups that are not known yet."""
_SLACKBOT = ("USLACK", "USLACKBOT")
_NO_GROUP = ("no_such_subteam", "plan_upgrade_required")


@dataclass(frozen=True, slots=True)
class OwnIds:
    """The bot itself."""

    user: str
    bot: str | None
    team: str
    enterprise: str | None
    workspace_name: str

    def is_home(self, *organisations: str | None) -> bool:
        return any(one and one in (self.team, self.enterprise) for one in organisations)


@dataclass(frozen=True, slots=True)
class Channel:
    name: str = ""
    private: bool = False
    external: bool = False


class _User(NamedTuple):
    person: Person
    email: str = ""


def stranger(user: str) -> Person:
    """Someone whom Slack has not vouched for."""
    return Person(id=ours(user), name=user, kind="outsider")


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.identity: OwnIds | None = None
        self._people = Lookup(self._fetch_person, seconds=900)
        self._channels = Lookup(self._fetch_channel, seconds=900)
        # Groups say who may approve, so an old list never serves.
        self._groups = Lookup(self._fetch_group, seconds=30, stale=False)
        self._members = Lookup(self._fetch_members, seconds=10, stale=False)

    async def identify(self) -> OwnIds:
        answer = await self._api.call("auth.test", {})
        self.identity = OwnIds(
            user=answer["user_id"],
            bot=answer.get("bot_id"),
            team=answer["team_id"],
            enterprise=answer.get("enterprise_id"),
            workspace_name=answer.get("team") or answer["team_id"],
        )
        return self.identity

    @property
    def me(self) -> OwnIds:
        if self.identity is None:
            raise Unavailable("not_identified")
        return self.identity

    async def person(self, user: str, team: str | None = None) -> Person | None:
        """Looks up a person. None while Slack does not say: only a lookup tells a guest from a member.

        `team` is the person's workspace, if the payload names it.
        """
        if user in _SLACKBOT:
            return Person(id=ours(user), name="Slackbot", kind="bot")
        # On Enterprise Grid another workspace may be the same company's, and only the lookup can say.
        foreign = team and not self.me.is_home(team)
        found = await self._people.get(user, _NEEDED_WAIT)
        person = found.person if found else None
        if foreign and not self.me.enterprise:
            return person.model_copy(update={"kind": "outsider"}) if person else stranger(user)
        return person

    async def email(self, user: str) -> str:
        if user in _SLACKBOT or user.startswith("B"):
            return APP
        if (found := await self._people.get(user, _NEEDED_WAIT)) is None:
            raise Unavailable("person_unknown")
        return {"member": found.email, "bot": APP}.get(found.person.kind, "")

    async def learn(self, user: str) -> None:
        """Looks up one of many people, within a budget that leaves room for those who are waiting for an answer."""

        async def look_up() -> None:
            if await self._people.get(user, _LEARN_SECONDS) is None:
                raise Unavailable("author_unknown")

        if not self._people.has(user):
            await self._api.pacer.call(self._api.budgets("users.info"), look_up, patience=_LEARN_SECONDS)

    async def channel(self, channel: str) -> Channel:
        """Looks up a channel. The result is blank if Slack is not quick to say."""
        return await self._channels.get(channel, _OPTIONAL_WAIT) or Channel()

    async def destination(self, channel: str) -> Channel:
        """Looks up a channel where the bot opens a thread, and no event says who is there. Unknown is external."""
        return await self._channels.get(channel, _NEEDED_WAIT) or Channel(external=True)

    async def people(self, ids: Sequence[str], seeing: Thread | str | None) -> set[str]:
        named = [theirs(one) for one in ids if platform_of(one) == PLATFORM]
        found = {one for one in named if not is_group(one)}
        for members in await asyncio.gather(
            *(self._groups.get(one, _NEEDED_WAIT) for one in named if is_group(one))
        ):
            if members is None:
                raise Unavailable("group_unknown")
            found.update(members)
        if seeing and found and (audience := await self._audience(seeing)) is not None:
            found &= audience
        return {ours(one) for one in found}

    def doubt_groups(self, before: float) -> None:
        self._groups.doubt(before, _GROUP_CALLS_PER_MINUTE // self._api.pacer.replicas)

    async def joined(self, channel: str) -> set[str]:
        """Nobody, if the channel is too large or Slack does not say."""
        return {*map(ours, await self._members.get(channel, _NEEDED_WAIT) or ())}

    async def _audience(self, seeing: Thread | str) -> frozenset[str] | None:
        """The ids of those who can see a thread or channel. None where anybody can, or Slack does not say."""
        if isinstance(seeing, Thread):
            if "user" in seeing.address:
                return frozenset([seeing.address["user"]])
            seeing = seeing.channel
        channel = theirs(seeing)
        private = (await self.destination(channel)).private
        return await self._members.get(channel, _NEEDED_WAIT) if private else None

    async def _fetch_person(self, user: str) -> _User:
        try:
            answer = await self._api.unpaced("users.info", {"user": user, "include_locale": "true"})
        except PlatformError as error:
            if str(error) in ("user_not_found", "user_not_visible"):
                return _User(stranger(user))
            raise
        info = answer["user"]
        email = info.get("profile", {}).get("email") if info.get("is_email_confirmed") else ""
        return _User(self._as_person(user, info), email or "")

    def _as_person(self, user: str, info: Json) -> Person:
        profile = info.get("profile", {})
        names = (
            profile.get("display_name"),
            profile.get("real_name"),
            info.get("real_name"),
            info.get("name"),
        )
        home = info.get("team_id") or ""
        foreign = home and not self.me.is_home(home, info.get("enterprise_user", {}).get("enterprise_id"))
        limited = any(map(info.get, ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")))
        return Person(
            id=ours(user),
            name=next(filter(None, names), user),
            kind="outsider"
            if foreign
            else "bot"
            if info.get("is_bot")
            else "outsider"
            if limited
            else "member",
            timezone=info.get("tz"),
            home=home,
            locale=known_locale(info.get("locale")),
        )

    async def _fetch_channel(self, channel: str) -> Channel:
        try:
            info = (await self._api.unpaced("conversations.info", {"channel": channel})).get("channel", {})
        except (Lacking, Gone):
            return Channel()
        return Channel(
            name=info.get("name", ""),
            private=any(map(info.get, ("is_private", "is_mpim", "is_im"))),
            external=bool(info.get("is_ext_shared")),
        )

    async def _fetch_group(self, group: str) -> frozenset[str]:
        try:
            answer = await self._api.unpaced("usergroups.users.list", {"usergroup": group})
        except PlatformError as error:
            if not isinstance(error, Lacking) and str(error) not in _NO_GROUP:
                raise
            log.warning("a Slack group counts as empty", group=group, error=str(error))
            return frozenset()
        return frozenset(answer["users"])

    async def _fetch_members(self, channel: str) -> frozenset[str] | None:
        members: list[str] = []
        async for page in self._api.pages("conversations.members", {"channel": channel}):
            members += page.get("members", ())
            if len(members) > _MAX_MEMBERS:
                return None
        return frozenset(members)
