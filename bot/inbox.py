"""The core's door. An adapter acks only after the call returns, so a failure makes the platform retry."""

from bot.cards import Click, ClickAnswer
from bot.values import Message, Person, Thread
from bot.words import Words


class Inbox:
    async def receive(self, message: Message) -> None:
        """Takes every new message but the bot's own. It decides who is answered, and drops duplicates."""
        raise NotImplementedError

    async def stop(self, thread_id: str, person: Person) -> None:
        """The platform's Stop button."""
        raise NotImplementedError

    async def click(self, click: Click) -> ClickAnswer:
        """Makes at most one stored change and returns; the work follows in the background."""
        raise NotImplementedError

    async def feedback(self, turn_id: int, person: Person, *, good: bool) -> None:
        raise NotImplementedError

    async def joined(self, channel: str) -> None:
        raise NotImplementedError

    async def left(self, channel: str) -> None:
        raise NotImplementedError

    def words(self, thread: Thread, person: Person | None = None) -> Words:
        """The language of the profile that serves this thread."""
        raise NotImplementedError
