"""Turns Slack's messages, live or from a thread's history, into the core's."""

import asyncio

from adapters.slack import content
from adapters.slack.api import Json
from adapters.slack.directory import Directory, stranger
from adapters.slack.ids import is_direct, ours, place, thread_at
from bot.values import Message, Person, Thread

_SAID = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
"""The subtypes in which somebody says something new. The others are edits, joins and the like."""

_MAX_NAME_LOOKUPS = 20


class Messages:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    def said_by_others(self, event: Json) -> bool:
        me = self._directory.me
        speakers = {event.get("user"), event.get("bot_id")} - {None}
        return event.get("subtype") in _SAID and bool(speakers) and not speakers & {me.user, me.bot}

    def is_addressed(self, event: Json) -> bool:
        mentioned = content.mentioned(_text(event))
        return is_direct(event.get("channel", "")) or self._directory.me.user in mentioned

    async def live(self, event: Json, *, external: bool) -> Message | None:
        """Turns a new event into a message. None while Slack does not say who the author is."""
        # Together, so that lookups that hang cost one wait.
        author, thread, names = await asyncio.gather(
            self._author(event), self._thread(event, external), self._names(event)
        )
        return self._message(event, thread, author, names) if author else None

    async def past(self, event: Json, thread: Thread) -> Message | None:
        """Turns an entry of the thread's history into a message. None while its author is unknown."""
        author, names = await asyncio.gather(self._author(event), self._names(event))
        return self._message(event, thread, author, names) if author else None

    async def edited(self, event: Json, thread: Thread) -> Message:
        """Reads an edited message. If its author is unknown, it counts as an outsider's and is no longer quoted."""
        return await self.past(event, thread) or self._message(event, thread, stranger(event["user"]), {})

    async def _author(self, event: Json) -> Person | None:
        team = event.get("user_team") or event.get("team")
        if not (bot := event.get("bot_id")):
            return await self._directory.person(event["user"], team)
        # What a person sends with their own token has a `bot_id` too.
        if (user := event.get("user")) and event.get("subtype") != "bot_message":
            person = await self._directory.person(user, team)
            if person and person.kind != "bot" and person != stranger(user):
                return person
            # Only a question waits for the lookup. An alert must not.
            if person is None and self.is_addressed(event):
                return None
        name = event.get("bot_profile", {}).get("name") or event.get("username") or bot
        foreign = team and not self._directory.me.is_home(team)
        return Person(id=ours(user or bot), name=name, kind="outsider" if foreign else "bot")

    async def _thread(self, event: Json, external: bool) -> Thread:
        channel = event["channel"]
        name = "" if is_direct(channel) else (await self._directory.channel(channel)).name
        root = event.get("thread_ts") or event["ts"]
        return thread_at(channel, root, name=name, external=external, user=event.get("user", ""))

    async def _names(self, event: Json) -> dict[str, str]:
        me = f"@{self._directory.me.user}"
        texts = (_text(event), *(quote.text for quote in content.quotes(event)))
        targets = dict.fromkeys(target for text in texts for target in content.unnamed(text) if target != me)
        wanted = list(targets)[:_MAX_NAME_LOOKUPS]
        found = await asyncio.gather(*map(self._name, wanted))
        return {target: name for target, name in zip(wanted, found, strict=True) if name} | {me: ""}

    async def _name(self, target: str) -> str:
        if target[0] == "#":
            return (await self._directory.channel(target[1:])).name
        person = await self._directory.person(target[1:])
        return person.name if person else ""

    def _message(self, event: Json, thread: Thread, author: Person, names: dict[str, str]) -> Message:
        me = self._directory.me.user
        text = _text(event)
        # From the text and not from the event's type, so that both copies of a mention get one verdict.
        mentioned = content.mentioned(text)
        return Message(
            id=event["ts"],
            thread=thread,
            author=author,
            text=content.readable(text, names),
            at=float(event["ts"]),
            opens_thread=event["ts"] == place(thread)["thread_ts"],
            mentions_bot=me in mentioned,
            mentions_others=bool(mentioned - {me}),
            quotes=tuple(
                quote.model_copy(update={"text": content.readable(quote.text, names)})
                for quote in content.quotes(event)
            ),
            attachments=content.attachments(event),
        )


def _text(event: Json) -> str:
    return content.bot_text(event) if event.get("bot_id") else event.get("text") or ""
