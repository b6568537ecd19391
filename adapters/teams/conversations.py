"""Reaches a channel or a person that has not just written to the bot."""

import asyncio
from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote, urlencode

import structlog
from cachetools import TTLCache

from adapters.teams.activity import Account, text_at
from adapters.teams.cache import MAX_ENTRIES
from adapters.teams.connector import Connector, Json
from adapters.teams.references import Reference, References, our_id, teams_id
from adapters.teams.roster import ACCOUNT_SECONDS, Member, Roster
from adapters.teams.settings import TeamsSettings
from bot.cards import Posted
from bot.platform import APP, Gone, PlatformError, Throttled, Unavailable
from bot.values import Thread, platform_of

# Each costs a call, and every team has a General.
MAX_NAMESAKES = 20

log = structlog.get_logger()


def posted_in(thread: Thread, message_id: str) -> Posted:
    """Where a message was posted. A personal chat gets no link: a bot knows it by an id that no link takes."""
    query = {"tenantId": thread.address["tenant"], "parentMessageId": thread.address["root"]}
    if thread.kind == "group":
        query = {"context": '{"contextType":"chat"}'}
    path = "/".join(quote(part, safe=":@") for part in (teams_id(thread.channel), message_id))
    link = f"https://teams.microsoft.com/l/message/{path}?{urlencode(query)}"
    return Posted(
        thread=thread, message_id=message_id, link=link if message_id and thread.kind != "direct" else None
    )


class Conversations:
    def __init__(
        self, settings: TeamsSettings, connector: Connector, references: References, roster: Roster
    ) -> None:
        self._settings = settings
        self._connector = connector
        self._references = references
        self._roster = roster
        self._emails: TTLCache[str, str] = TTLCache(MAX_ENTRIES, ACCOUNT_SECONDS)

    async def locate(self, where: str | Thread) -> Thread:
        """The thread to post in. For a channel it has no root: what is posted there opens a new thread."""
        thread = where if isinstance(where, Thread) else await self._find(where)
        if thread.kind == "group" and not thread.external:
            # Someone may have joined since the last message, and nobody need write before the bot does.
            address = thread.address
            if await self._roster.is_mixed(
                address["service_url"], address["conversation"], address["tenant"]
            ):
                return thread.model_copy(update={"external": True})
        return thread

    async def _find(self, where: str) -> Thread:
        key = where if where.startswith(("teams:19:", "teams:a:")) else where.lower()
        reference = await self._references.find(where) or await self._references.find(key)
        return (reference or await self._assume(key)).thread()

    async def post(self, thread: Thread, activity: Json) -> Posted:
        if thread.kind != "channel" or thread.address["root"]:
            return posted_in(thread, await self._connector.deliver(thread, activity))
        service_url, tenant = thread.address["service_url"], thread.address["tenant"]
        channel = teams_id(thread.channel)
        request = self._request(tenant, {"channel": {"id": channel}}, isGroup=True, activity=activity)
        answer = await self._connector.create(service_url, thread.channel, request)
        conversation = text_at(answer, "id")
        root = conversation.partition(";messageid=")[2] or text_at(answer, "activityId")
        if not root:
            raise PlatformError("no_message_id")
        reference = Reference(
            **thread.model_dump(include={"channel", "kind", "name", "external"}),
            conversation=channel,
            service_url=service_url,
            tenant=tenant,
        )
        return posted_in(reference.thread(root, conversation), text_at(answer, "activityId") or root)

    async def members(self, thread: Thread, ids: Sequence[str]) -> dict[str, Member]:
        """What Teams says of each person's place in the thread. An outage leaves it unknown."""
        ours = [person for person in ids if platform_of(person) == "teams"]
        if thread.kind == "direct":
            return {
                each: "unknown" if each.lower() == thread.address["person"] else "absent" for each in ours
            }
        place = thread.address["service_url"], teams_id(thread.channel)
        try:
            answers = await asyncio.gather(*(self._roster.member(*place, teams_id(each)) for each in ours))
            # Not every server finds a member by Entra id, and a wrong "absent" would refuse an approval.
            listed = await self._roster.members(*place) if "absent" in answers else []
        except PlatformError:
            return dict.fromkeys(ours, "unknown")
        by_id = {our_id(account.aad_object_id.lower()): account for account in listed}
        return {each: by_id.get(each.lower(), answer) for each, answer in zip(ours, answers, strict=True)}

    async def email(self, person: str, seen_in: Sequence[Thread | str]) -> str:
        """The address that the directory has for a member of the tenant, from any conversation of theirs."""
        if person.startswith("teams:28:"):
            return APP
        if (known := self._emails.get(person)) is not None:
            return known
        outage = None
        for where in [*seen_in, person]:
            try:
                thread = await self._find(where) if isinstance(where, str) else where
                address = thread.address
                if thread.kind == "direct" and address["person"] != person.lower():
                    continue
                place = address["service_url"], address["conversation"].partition(";messageid=")[0]
                found = await self._roster.account(*place, teams_id(person).lower())
            except (Throttled, Unavailable) as error:
                outage = error
            except PlatformError as error:
                log.info("Teams has no personal chat with someone", person=person, error=str(error))
            else:
                if isinstance(found, Account):
                    outside = found.is_guest or found.is_from_outside(address["tenant"])
                    email = self._emails[person] = "" if outside else found.email
                    return email
        if outage:
            raise outage
        return ""

    async def channels_of(self, person: str, named: str) -> dict[str, str]:
        """The channels of this name or id that Teams says the person is in: their names, by id."""
        known = await self._references.channels_named(named)
        if len(known) > MAX_NAMESAKES:
            raise PlatformError("too_many_channels_of_that_name")
        found = {}
        for reference in known:
            member = (await self.members(reference.thread(), [person]))[person]
            if member == "unknown":
                raise Unavailable("members_unknown")
            if member != "absent":
                found[reference.channel] = reference.name
        return found

    async def _assume(self, key: str) -> Reference:
        """Guesses the reference of a place that no activity named. It works only if the app is installed there."""
        traffic = await self._references.last_traffic()
        service_url = traffic.service_url if traffic else self._settings.service_url
        tenant = self._settings.tenant_id or (traffic.tenant if traffic else "")
        target = teams_id(key)
        kind: Literal["direct", "group", "channel"]
        if target.startswith("19:"):
            kind, person = "channel" if target.endswith(("@thread.tacv2", "@thread.skype")) else "group", ""
        elif target.startswith("a:"):
            kind, person = "direct", ""
        else:
            request = self._request(tenant, {}, isGroup=False, members=[{"id": target}])
            kind, person = "direct", key
            if not (target := text_at(await self._connector.create(service_url, key, request), "id")):
                raise Gone("no_conversation")
        return Reference(
            channel=our_id(target),
            kind=kind,
            conversation=target,
            service_url=service_url,
            tenant=tenant,
            person=person,
            external=kind == "channel" and self._settings.require_roster,
        )

    def _request(self, tenant: str, channel_data: Json, **fields: object) -> Json:
        return {
            "bot": {"id": f"28:{self._settings.app_id}"},
            "tenantId": tenant,
            "channelData": {"tenant": {"id": tenant}, **channel_data},
            **fields,
        }
