"""What a reply should look like now."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from bot.values import Locale, Person, Value


class Status(Value):
    """One line of progress, in plain text. A later status with the same id replaces it."""

    id: str
    text: str
    state: Literal["running", "done", "failed"] = "running"


class Source(Value):
    """A source that a reply cites. Its number is its place in the list, from 1; the text refers to it as `[1]`."""

    title: str
    url: str | None = None
    place: str = ""
    """The page or section, which `title` names too."""
    document: str | None = None
    """For one with no `url`: `<base>/<path>`, or a file's id in a store that somebody else fills."""


SOURCES = TypeAdapter(list[Source])


@dataclass(frozen=True, slots=True)
class Draft:
    text: str = ""
    """Untrusted Markdown. It grows, except when a response is tried again."""
    statuses: tuple[Status, ...] = ()
    sources: tuple[Source, ...] = ()
    state: Literal["working", "waiting", "done"] = "working"
    """Waiting: the turn is over, and a card is open."""


@dataclass(frozen=True, slots=True)
class Reply:
    """What stays the same for all the messages of one reply."""

    turn_id: int
    locale: Locale
    asker: Person | None = None
    """None for an automation. Such a reply is never a native stream."""
    reply_to: str | None = None
    """The id of the message that is answered."""
    from_model: bool = True
    """The model's words get the AI label and feedback buttons; the bot's own do not."""
    aside: bool = False
    """It only concerns the turn, as a reminder does, and is not the turn's own reply."""
