"""Cards and clicks. An adapter draws a card without knowing what it is about."""

from typing import Literal

from bot.values import Person, Thread, Value

# The core keeps a card within these bounds, which every platform can show whole.
MAX_FIELDS = 30
MAX_LABEL_CHARS = 80
MAX_VALUE_CHARS = 500
MAX_CARD_CHARS = 4500


class CardField(Value):
    label: str
    value: str
    folded: bool = False
    """In the small print, it may stand behind `Card.fold` until the reader opens that."""


class Button(Value):
    action: str
    label: str
    style: Literal["plain", "primary", "danger"] = "plain"


class Card(Value):
    """A card to show in chat, in reading order. Every text is plain and untrusted, and never shown as markup."""

    id: str
    """Opaque. It comes back in a click, and is all that a button carries besides its action."""
    summary: str
    """The notification: what a lock screen shows."""
    title: str
    notify: tuple[str, ...] = ()
    """People and groups to mention."""
    lead: tuple[str, ...] = ()
    fields: tuple[CardField, ...] = ()
    details: tuple[CardField, ...] = ()
    """The small print."""
    fold: str = ""
    """The heading of the details that are folded."""
    link: tuple[str, str] | None = None
    """A label of the bot's own, and a `Posted.link` of this platform."""
    note: str = ""
    """Where the matter stands: when it expires, or who decided and what came of it."""
    reason_label: str = ""
    """When set, an optional one-line text box stands above the buttons."""
    buttons: tuple[Button, ...] = ()
    asker: str = ""
    """The id of the person whose request it is. It is not shown."""


class Posted(Value):
    """Where a card was posted."""

    thread: Thread
    message_id: str
    link: str | None = None
    """An address that opens the card. One on a host under `.invalid` does so only on the card's platform."""


class Click(Value):
    card_id: str
    action: str
    person: Person
    channel: str
    reason: str = ""


class ClickAnswer(Value):
    notice: str = ""
    """For the clicker alone: why the click changed nothing."""
    card: Card | None = None
    """The card as it is now, for a platform that wants it in the answer. The core updates it for everyone."""
