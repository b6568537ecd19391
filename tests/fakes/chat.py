"""The one way in which tests play people on any platform. Slack, Teams and the console each have a driver."""

from dataclasses import dataclass, field

from tests.harness.waiting import until


@dataclass
class Shown:
    """One of the bot's messages, as a person sees it now."""

    id: str
    text: str = ""
    """The Markdown of a reply without its statuses and sources; all the text of a card."""
    statuses: list[str] = field(default_factory=list)
    """Every status line that this message has shown so far."""
    sources: list[tuple[str, str | None]] = field(default_factory=list)
    buttons: list[str] = field(default_factory=list)
    """The labels of a card's buttons."""
    is_card: bool = False
    streaming: bool = False
    rateable: bool = False
    """It has feedback buttons, as the last message of a finished answer does."""
    files: list[str] = field(default_factory=list)


class Chat:
    """People are short names: "ana" and "ben" are staff, "admin" approves, "guest" is an outsider.

    Any other name is one more member of staff. Channels are short names too, and "general" is the default.
    A thread is whatever handle the driver likes.
    """

    env: dict[str, str]
    """The variables that turn this platform on in a `Service`."""
    violations: list[str]
    """What the bot did against the platform's contract."""

    def connect(self, service):
        """Sends what follows to this service."""
        raise NotImplementedError

    def person(self, name):
        """The person's id as the config spells it."""
        raise NotImplementedError

    def channel(self, name):
        """The channel's id as the config spells it."""
        raise NotImplementedError

    async def ask(self, text, *, by="ana", channel="general", direct=False, mention=True, files=()):
        """Starts a thread and returns it, once the bot has acked. `files` are (name, bytes) pairs."""
        raise NotImplementedError

    async def reply(self, thread, text, *, by="ana", mention=True, files=()):
        raise NotImplementedError

    async def redeliver(self, thread):
        """Delivers the thread's latest message once more, as a platform does when an ack is late."""
        raise NotImplementedError

    async def click(self, message, label, *, by="admin", reason=""):
        """Presses a button that the card has or once had. Returns nothing; see `notices`."""
        raise NotImplementedError

    async def press_stop(self, thread, *, by="ana"):
        raise NotImplementedError

    async def rate(self, message, *, good, by="ana"):
        raise NotImplementedError

    def shown(self, thread):
        """The bot's messages in the thread, oldest first."""
        raise NotImplementedError

    def threads(self, channel):
        """The threads that the bot opened in a channel. Their first message is the bot's."""
        raise NotImplementedError

    def notices(self, by):
        """What the bot has told this person alone: answers to clicks, and direct messages."""
        raise NotImplementedError

    def busy(self, thread):
        """Whether the thread shows an open stream or a working status."""
        raise NotImplementedError

    def text(self, thread):
        return "\n".join(message.text for message in self.shown(thread))

    async def wait(self, thread, condition):
        return await until(condition, describe=lambda: self.shown(thread))

    async def says(self, thread, words):
        """Waits until the words stand in the thread."""
        await self.wait(thread, lambda: words in self.text(thread))

    async def answer(self, thread, number=1):
        """Waits for the thread's nth finished answer from the model, and returns its last message."""
        found = await self.wait(thread, lambda: [m for m in self.shown(thread) if m.rateable][number - 1 :])
        return found[0]

    async def card(self, thread, number=1):
        found = await self.wait(thread, lambda: [m for m in self.shown(thread) if m.is_card][number - 1 :])
        return found[0]
