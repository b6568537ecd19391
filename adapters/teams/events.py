"""What each verified activity means to the core."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from adapters.teams import cards
from adapters.teams.activity import Account, Incoming, text_at
from adapters.teams.connector import Json
from adapters.teams.conversations import Conversations
from adapters.teams.files import TeamsFiles
from adapters.teams.inbound import html_of, read_message
from adapters.teams.markdown import literal, one_line
from adapters.teams.references import Reference, References, our_id, person_id, root_of
from adapters.teams.roster import Roster
from bot.cards import MAX_VALUE_CHARS, Click
from bot.platform import PlatformError
from bot.process.jobs import Background
from bot.runtime.inbox import Inbox
from bot.values import Message, Person, known_locale, known_timezone
from storage.key_values import KeyValues

# Parsing more than this would hold up other people's streams.
INLINE_CHARS = 8000
MAX_QUOTED = 5


@dataclass(frozen=True)
class TeamsEvents:
    inbox: Inbox
    memory: KeyValues
    references: References
    roster: Roster
    conversations: Conversations
    files: TeamsFiles
    after_ack: Background

    async def message(self, activity: Incoming) -> None:
        if activity.sender.id != activity.recipient.id:
            await self.inbox.receive(await self._read(activity))

    async def edited(self, activity: Incoming) -> None:
        if activity.sender.id != activity.recipient.id:
            message = await self._read(activity)
            await self.inbox.revised(message.thread.id, message.id, message)

    async def deleted(self, activity: Incoming) -> None:
        thread = (await self.references.read(activity)).thread(root_of(activity))
        await self.inbox.revised(thread.id, activity.id)

    async def _read(self, activity: Incoming) -> Message:
        reference = await self.references.learn(activity)
        thread = reference.thread(root_of(activity), activity.conversation.id)
        author, quoted = await self._person(activity, reference), await self._quoted(activity, reference)
        if len(html_of(activity)) + len(activity.text) > INLINE_CHARS:
            return await asyncio.to_thread(read_message, activity, thread, author, quoted)
        return read_message(activity, thread, author, quoted)

    async def click(self, activity: Incoming) -> Json:
        reference = await self.references.read(activity)
        words = self.inbox.words(reference.thread(), _sender(activity))
        # Teams can fire a card's action by itself, when somebody merely views the card.
        if text_at(activity.value, "trigger") == "automatic" or not activity.sender.aad_object_id:
            return _notice(words("teams.click_refused"))
        click = Click(
            card_id=text_at(activity.value, "action", "data", "card"),
            action=text_at(activity.value, "action", "verb"),
            person=await self._person(activity, reference),
            channel=reference.channel,
            reason=one_line(text_at(activity.value, "action", "data", "reason"))[:MAX_VALUE_CHARS],
        )
        answer = await self.inbox.click(click)
        if answer.card and not answer.notice:
            return {"statusCode": 200, "type": cards.CONTENT_TYPE, "value": cards.draw(answer.card)}
        return _notice(answer.notice or words("teams.click_taken"))

    async def feedback(self, activity: Incoming) -> None:
        reaction = text_at(activity.value, "actionValue", "reaction")
        if text_at(activity.value, "actionName") != "feedback" or reaction not in ("like", "dislike"):
            return
        reference = await self.references.read(activity)
        if (turn_id := await self.inbox.turn_of(reference.channel, activity.reply_to_id)) is not None:
            await self.inbox.feedback(
                turn_id, await self._person(activity, reference), good=reaction == "like"
            )

    async def file_consent(self, activity: Incoming) -> None:
        thread = (await self.references.read(activity)).thread(conversation=activity.conversation.id)
        self.after_ack.run(self.files.settle(activity, thread, self.inbox.words(thread, _sender(activity))))

    async def installed(self, activity: Incoming) -> None:
        reference = await self.references.learn(activity)
        team = activity.channel_data.team.id
        channels = await self.references.learn_team(team, reference) if team else _names(reference)
        for channel in channels:
            await self.inbox.joined(channel)
        # An install comes as two activities, and perhaps to two replicas.
        if await self.memory.claim(_greeted(activity, reference)):
            self.after_ack.run(self._greet(activity, reference))

    async def removed(self, activity: Incoming) -> None:
        reference = await self.references.read(activity)
        team = activity.channel_data.team.id
        for channel in {*_names(reference), *await self.references.channels_of(team)}:
            await self._leave(channel)
        await self.memory.delete(_greeted(activity, reference))

    async def channel_changed(self, activity: Incoming) -> None:
        reference = await self.references.learn(activity)
        await self.inbox.joined(reference.channel)

    async def channel_deleted(self, activity: Incoming) -> None:
        await self._leave(our_id(activity.channel_data.channel.id))

    def members_changed(self, activity: Incoming) -> None:
        self.roster.changed(activity.conversation.id)

    async def _leave(self, channel: str) -> None:
        await self.inbox.left(channel)
        await self.references.forget(channel)

    async def _greet(self, activity: Incoming, reference: Reference) -> None:
        chosen = activity.channel_data.settings.selected_channel.id if reference.kind == "channel" else ""
        thread = await self.conversations.locate(our_id(chosen) if chosen else reference.thread())
        key = "teams.hello_direct" if thread.kind == "direct" else "teams.hello_shared"
        words = self.inbox.words(thread, _sender(activity))
        text = words(key, name=literal(activity.recipient.name or "Sayso"))
        await self.conversations.post(thread, {"type": "message", "text": text})

    async def _quoted(self, activity: Incoming, reference: Reference) -> dict[str, str]:
        """Our ids of the quoted authors, by their Teams ids. A failed lookup is no reason to refuse the message."""
        users = {entity.quoted_reply.sender_id for entity in activity.entities} - {"", activity.recipient.id}
        ids = {}
        with suppress(PlatformError):
            for user in sorted(users)[:MAX_QUOTED]:
                found = await self.roster.sender(reference.service_url, reference.conversation, user)
                if isinstance(found, Account) and found.aad_object_id:
                    ids[user] = our_id(found.aad_object_id.lower())
        return ids

    async def _person(self, activity: Incoming, reference: Reference) -> Person:
        sender, listed = activity.sender, Account()
        kind: Literal["member", "outsider", "bot"] = "bot" if sender.is_bot else "outsider"
        if not sender.is_bot and sender.aad_object_id:
            found = await self.roster.sender(reference.service_url, reference.conversation, sender.id)
            listed = found if isinstance(found, Account) else listed
            outside = any(one.is_guest or one.is_from_outside(reference.tenant) for one in (sender, listed))
            # Where other organisations are known to be present, only proof makes a member.
            unproven = reference.external and not (listed.tenant_id or sender.tenant_id)
            kind = "outsider" if outside or unproven or found == "absent" else "member"
        name = one_line(sender.name or listed.name) or "?"
        home = listed.tenant_id or sender.tenant_id or reference.tenant
        return _sender(activity).model_copy(update={"name": name, "kind": kind, "home": home})


def _sender(activity: Incoming) -> Person:
    """The sender, from the activity alone. Some clients put zone and language only in an entity."""
    zones = (activity.local_timezone, *(entity.timezone for entity in activity.entities))
    locales = (activity.locale, *(entity.locale for entity in activity.entities))
    return Person(
        id=person_id(activity),
        name=activity.sender.name,
        kind="outsider",
        timezone=next(filter(known_timezone, zones), None),
        locale=known_locale(next(filter(None, locales), None)),
    )


def _names(reference: Reference) -> list[str]:
    """The keys under which a reference is stored: its channel and, for a personal chat, its person."""
    return list(filter(None, (reference.channel, reference.person)))


def _greeted(activity: Incoming, reference: Reference) -> str:
    return f"teams:greeted:{activity.channel_data.team.id or reference.conversation}"


def _notice(text: str) -> Json:
    return {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": text}
