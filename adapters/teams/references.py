"""Where the bot can write: what verified traffic has told us of each channel and chat."""

import asyncio
import time
from typing import Literal
from weakref import WeakValueDictionary

from cachetools import TTLCache

from adapters.teams.activity import Incoming
from adapters.teams.cache import MAX_ENTRIES
from adapters.teams.roster import Roster
from bot.values import Thread, Value
from storage.key_values import KeyValues

# Another replica may change a reference, so our copy is checked against the stored one now and then.
TRUST_SECONDS = 600
TRAFFIC_KEY = "teams:traffic"
TRAFFIC_SECONDS = 60

KINDS: dict[str, Literal["direct", "channel"]] = {"personal": "direct", "channel": "channel"}


def our_id(teams_id: str) -> str:
    return f"teams:{teams_id}"


def teams_id(any_id: str) -> str:
    return any_id.removeprefix("teams:")


class Reference(Value):
    channel: str
    kind: Literal["direct", "group", "channel"]
    conversation: str
    """In a channel, without a thread's suffix."""
    service_url: str
    tenant: str
    name: str = ""
    external: bool = False
    listed: bool = False
    """Teams has listed the channels of its team, and so said which are shared."""
    person: str = ""
    """Whose personal chat it is."""

    def thread(self, root: str = "", conversation: str = "") -> Thread:
        conversation = conversation or self.conversation
        if self.kind == "channel" and root and ";messageid=" not in conversation:
            # Without the suffix, a reply would start a new post.
            conversation = f"{conversation};messageid={root}"
        address = {"service_url": self.service_url, "conversation": conversation}
        return Thread(
            id=our_id("/".join(filter(None, (self.tenant, teams_id(self.channel), root)))),
            channel=self.channel,
            kind=self.kind,
            external=self.external,
            name=self.name,
            address=address | {"tenant": self.tenant, "root": root, "person": self.person},
        )


class Traffic(Value):
    at: float
    service_url: str
    tenant: str


def root_of(activity: Incoming) -> str:
    """The id of the thread's first message, if any. `replyToId` is often missing, and does not decide it."""
    chain = activity.channel_data.reply_chain.id
    match KINDS.get(activity.conversation.conversation_type):
        case "channel":
            return chain or activity.conversation.id.partition(";messageid=")[2] or activity.id
        case "direct" if chain != activity.id:
            return chain
    return ""


class References:
    def __init__(self, memory: KeyValues, roster: Roster) -> None:
        self._memory = memory
        self._roster = roster
        self._known: TTLCache[str, Reference] = TTLCache(MAX_ENTRIES, TRUST_SECONDS)
        self._noted: TTLCache[str, bool] = TTLCache(MAX_ENTRIES, TRAFFIC_SECONDS)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def find(self, key: str) -> Reference | None:
        """The stored reference for a channel's id, or for a person's id that of their personal chat."""
        if (known := self._known.get(key)) is None and (stored := await self._memory.get(_key(key))):
            known = self._known[key] = Reference.model_validate(stored)
        return known

    async def keep(self, reference: Reference) -> None:
        key = reference.person or reference.channel
        if await self.find(key) != reference:
            await self._memory.put(_key(key), reference.model_dump())
            self._known[key] = reference

    async def forget(self, key: str) -> None:
        self._known.pop(key, None)
        await self._memory.delete(_key(key))

    async def read(self, activity: Incoming) -> Reference:
        """Where an activity happened, without asking Teams or storing anything."""
        data = activity.channel_data
        kind = KINDS.get(activity.conversation.conversation_type, "group")
        conversation = activity.conversation.id.partition(";messageid=")[0]
        channel, person = our_id(conversation), ""
        if kind == "channel" and data.channel.id:
            channel, conversation = our_id(data.channel.id), data.channel.id
        elif kind == "direct":
            channel, person = our_id(data.chat.id or conversation), person_id(activity)
        known = await self.find(person or channel)
        if known and known.conversation == conversation and not data.chat.id:
            # A click may not name the chat, although messages do.
            channel = known.channel
        return Reference(
            channel=channel,
            kind=kind,
            conversation=conversation,
            service_url=activity.service_url,
            tenant=activity.tenant,
            name=data.channel.name or activity.conversation.name or (known.name if known else ""),
            external=data.channel.shared or data.team.shared or bool(known and known.external),
            listed=bool(known and known.listed),
            person=person,
        )

    async def learn(self, activity: Incoming) -> Reference:
        """Like `read`, but finds out whether other organisations are there, and stores what is new."""
        reference = await self.read(activity)
        team = activity.channel_data.team.id
        # A burst in a team that is new to us lists its channels once.
        async with self._locks.setdefault(team or reference.channel, asyncio.Lock()):
            known = await self.find(reference.channel) if reference.kind == "channel" else None
            if reference.kind == "channel" and team and not (known and known.listed):
                await self.learn_team(team, reference)
            if reference.kind == "group":
                mixed = await self._roster.is_mixed(
                    reference.service_url, reference.conversation, reference.tenant
                )
                if mixed is not None:
                    reference = reference.model_copy(update={"external": mixed})
            elif reference.kind == "channel":
                reference = await self.read(activity)
            await self.keep(reference)
        return reference

    async def learn_team(self, team: str, seen: Reference) -> list[str]:
        """Stores all of a team's channels, as its activities name one at most. Returns their ids."""
        stored = await self.channels_of(team)
        ids = {seen.channel, *stored}
        channels = await self._roster.channels(seen.service_url, team)
        for channel in channels or ():
            ids.add(key := our_id(channel.id))
            known = await self.find(key)
            facts = {
                "channel": key,
                "conversation": channel.id,
                # The first channel has the team's id, and each client names it in its own language.
                "name": channel.name or ("General" if channel.id == team else ""),
                "external": channel.shared or bool(known and known.external),
                "listed": True,
            }
            await self.keep(seen.model_copy(update=facts))
        if channels and seen.conversation not in (channel.id for channel in channels):
            # The list leaves out private channels, and asking again would not change that.
            await self.keep(seen.model_copy(update={"listed": True}))
        if sorted(ids) != stored:
            await self._memory.put(_team_key(team), {"channels": sorted(ids)})
        return sorted(ids)

    async def channels_of(self, team: str) -> list[str]:
        return list((await self._memory.get(_team_key(team)) or {}).get("channels", ()))

    async def channels_named(self, named: str) -> list[Reference]:
        """The known channels that have this name or id."""
        stored = map(Reference.model_validate, (await self._memory.under(_key("19:"))).values())
        return [
            each
            for each in stored
            if each.kind == "channel"
            and teams_id(named).casefold() in (teams_id(each.channel).casefold(), each.name.casefold())
        ]

    async def note_traffic(self, activity: Incoming) -> None:
        if not self._noted.get(activity.service_url):
            self._noted[activity.service_url] = True
            traffic = Traffic(at=time.time(), service_url=activity.service_url, tenant=activity.tenant)
            await self._memory.put(TRAFFIC_KEY, traffic.model_dump())

    async def last_traffic(self) -> Traffic | None:
        stored = await self._memory.get(TRAFFIC_KEY)
        return Traffic.model_validate(stored) if stored else None


def person_id(activity: Incoming) -> str:
    return our_id(activity.sender.aad_object_id.lower() or activity.sender.id)


def _key(key: str) -> str:
    return f"teams:reference:{teams_id(key)}"


def _team_key(team: str) -> str:
    return f"teams:team:{team}"
