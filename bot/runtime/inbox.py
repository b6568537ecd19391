"""The core's door. An adapter acks only after the call returns, so a failure makes the platform retry."""

import secrets
from collections.abc import Awaitable, Callable, Mapping

import structlog
from cachetools import FIFOCache

from bot.automations.triggers import Triggers
from bot.cards import Click, ClickAnswer
from bot.config import Config
from bot.process import metrics
from bot.reply.platforms import Platforms
from bot.runtime.flood import Window
from bot.state.commands import command_in
from bot.state.inputs import INPUT, Asked, Commanded, Enqueue, Flooded, Input, new_turn
from bot.turn.runner import Runner
from bot.values import Message, Person, Thread
from bot.words import Words
from storage.store import Store
from storage.turns import Accepted, Queued

log = structlog.get_logger()

# Saying it in every thread of a flood would spend the channel's budget, which others need.
_FLOOD_NOTICES = 3
_KEYS_KEPT = 2000


class Inbox:
    def __init__(
        self,
        config: Config,
        store: Store,
        platforms: Platforms,
        runner: Runner,
        triggers: Triggers,
        clicks: Mapping[str, Callable[[Click], Awaitable[ClickAnswer]]],
        enqueue: Enqueue,
        window: Window,
    ) -> None:
        """Sets up the inbox. `clicks` has the cards' handlers by how a card's id starts; the first match wins."""
        self._config, self._store, self._platforms, self._runner = config, store, platforms, runner
        self._triggers, self._clicks, self._enqueue = triggers, clicks, enqueue
        self.window = window
        self._taken: FIFOCache[str, None] = FIFOCache(_KEYS_KEPT)
        """The keys of the newest messages that are stored and queued. Slack sends every mention twice."""

    async def receive(self, message: Message) -> None:
        """Takes every new message but the bot's own. It decides who is answered, and drops duplicates."""
        if message.author.kind == "outsider":
            verdict = "outsider"
        elif not await self._is_for_us(message):
            verdict = "matched" if await self._triggers.match(message) else "overheard"
        # Where every message is for us, only an automation's pattern tells those that are for it.
        elif message.thread.kind == "direct" and await self._triggers.match(message):
            verdict = "matched"
        else:
            verdict = await self._take(message)
        metrics.INPUTS.labels(verdict).inc()

    async def _is_for_us(self, message: Message) -> bool:
        """Whether the bot should answer the message. If not, it is kept as context where a turn may need it."""
        thread, author, store = message.thread, message.author, self._store
        if author.kind == "member" and (message.mentions_bot or thread.kind == "direct"):
            return True
        speakers = set() if message.opens_thread else await store.turns.speakers(thread.id)
        talking = {person for person, kind in speakers if kind in ("message", "command")}
        if (
            speakers
            and talking <= {author.id}
            and author.kind == "member"
            and thread.kind == "channel"
            and not message.mentions_others
            and not (self._config.hands_over and await store.hand_overs.in_thread(thread.id, "claimed"))
        ):
            return True
        if speakers or not self._platforms[thread.platform].limits(thread).has_history:
            await store.overheard.add(thread.id, message.id, author.id, message.at, message.model_dump_json())
        return False

    async def _keep_for_reading(self, message: Message) -> None:
        """Keeps a question with the channel's other messages, where edits and deletions reach it."""
        thread, author = message.thread, message.author.id
        is_on = self._config.profiles[self._config.profile_name(thread, author)].read_channel
        if (
            is_on
            and thread.kind != "group"
            and not self._platforms[thread.platform].limits(thread).has_history
        ):
            await self._store.overheard.add(
                thread.id, message.id, author, message.at, message.model_dump_json()
            )

    async def _take(self, message: Message) -> str:
        thread, person, window = message.thread, message.author, self.window
        key = f"{thread.channel} {message.id}"
        if key in self._taken and not message.attachments:
            return "duplicate"
        command = None if message.attachments or message.quotes else command_in(message, self._config)
        name, argument = command or ("", "")
        if not (message.text.strip() or message.attachments or message.quotes) and message.opens_thread:
            name = "help"
        given: Input = Asked(message=message)
        if name:
            given = Commanded(thread=thread, person=person, name=name, argument=argument, at=message.at)
        # Someone who has hit the cap can still say stop, within as many again.
        counter = f"stop {person.id}" if name == "stop" else person.id
        if not window.admit(counter, key, self._config.messages_per_minute):
            if window.admit(f"told {person.id}", thread.id, _FLOOD_NOTICES, repeats=False):
                await self._accept(key, Flooded(thread=thread, person=person))
            return "flood"
        if not name:
            await self._keep_for_reading(message)
        accepted = await self._accept(key, given, message.text)
        self._taken[key] = None
        if message.attachments and not accepted.new and await self._lacks_files(accepted.turn):
            # A second answer is better than a file that is lost in silence.
            accepted = await self._accept(f"files {key}", given, message.text)
        return "accepted" if accepted.new else "duplicate"

    async def _lacks_files(self, turn: Queued) -> bool:
        """Whether the turn was started by a copy of its message that came without the files."""
        stored = await self._store.turns.load(turn.id)
        first = INPUT.validate_json(stored.input) if stored and stored.input else None
        return isinstance(first, Commanded) or (isinstance(first, Asked) and not first.message.attachments)

    async def _accept(self, key: str, given: Input, question: str = "") -> Accepted:
        is_stop = isinstance(given, Commanded) and given.name == "stop"
        accepted = await self._store.turns.accept(new_turn(key, given, question), stops_earlier=is_stop)
        if is_stop and accepted.new:
            self._runner.stop_before(accepted.turn)
        # Also for a duplicate: its first delivery may have ended between the two writes.
        if accepted.open:
            await self._enqueue(accepted.turn)
        return accepted

    async def revised(self, thread_id: str, message_id: str, message: Message | None = None) -> None:
        """Takes the news that a message was edited or, without `message`, deleted.

        Nothing runs again, but what is taken back is no longer quoted, and a deleted question's turn stops.
        """
        store = self._store
        await store.overheard.revise(thread_id, message_id, message.model_dump_json() if message else None)
        if message is None:
            for turn_id in await store.turns.withdraw(thread_id, message_id):
                self._runner.stop(turn_id)

    async def stop(self, thread_id: str, person: Person) -> None:
        """Handles a press of the platform's Stop button."""
        await self.command(thread_id, person, "stop")

    async def command(self, thread_id: str, person: Person, name: str, argument: str = "") -> None:
        """Takes a command that a button stands for."""
        stored = await self._store.turns.newest_input(thread_id)
        if stored and person.kind == "member":
            thread = INPUT.validate_json(stored).thread
            given = Commanded(thread=thread, person=person, name=name, argument=argument)
            await self._accept(f"{name}:{secrets.token_hex(8)}", given)

    async def click(self, click: Click) -> ClickAnswer:
        """Handles a click on a card. It stores at most one change; the work follows in the background."""
        prefix = next(prefix for prefix in self._clicks if click.card_id.startswith(prefix))
        return await self._clicks[prefix](click)

    async def feedback(self, turn_id: int, person: Person, *, good: bool) -> None:
        await self._store.turns.rate(turn_id, person.id, good=good)

    async def turn_of(self, channel: str, message_id: str) -> int | None:
        """The turn whose reply ends in this message."""
        return await self._store.turns.ending_in(f"{channel} {message_id}")

    async def joined(self, channel: str) -> None:
        log.info("joined a channel", channel=channel)
        await self._triggers.joined(channel)

    async def left(self, channel: str) -> None:
        log.info("left a channel", channel=channel)
        await self._triggers.left(channel)

    def words(self, thread: Thread, person: Person | None = None) -> Words:
        """The language in which this person is addressed in this thread."""
        config = self._config
        return Words(
            config.profiles[config.profile_name(thread, person.id if person else "")].locale_for(person)
        )
