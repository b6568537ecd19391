"""What a console thread is made of, and who is in it."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bot.cards import Card
from bot.draft import Source, Status
from bot.values import Person, Thread, Value

CHANNEL = "console:chat"

# The operator plays two people, so that one person can try a site that forbids self-approval.
YOU = Person(id="console:you", name="Operator")
ADMIN = Person(id="console:admin", name="Admin")
PEOPLE = frozenset({YOU.id, ADMIN.id})


def email_of(person_id: str) -> str:
    """The verified address of somebody who signs in with the company's account. Empty for any other id."""
    return person_id.removeprefix("console:") if person_id.startswith("console:") and "@" in person_id else ""


def thread_at(key: str, owner: str = "") -> Thread:
    """The thread whose page is `/threads/<key>`. A person's are in a channel of their own, as in a chat app."""
    return Thread(
        id=f"{CHANNEL}:{key}", channel=owner if email_of(owner) else CHANNEL, kind="direct", name="console"
    )


def key_of(thread_id: str) -> str:
    return thread_id.removeprefix(f"{CHANNEL}:")


class Download(Value):
    id: str
    name: str
    size: int


class MessageEntry(Value):
    kind: Literal["message"] = "message"
    text: str
    files: tuple[Download, ...] = ()


class ReplyEntry(Value):
    kind: Literal["reply"] = "reply"
    turn_id: int
    text: str
    statuses: tuple[Status, ...] = ()
    sources: tuple[Source, ...] = ()
    closed: bool = False
    rateable: bool = False
    good: bool | None = None


class CardEntry(Value):
    kind: Literal["card"] = "card"
    card: Card


class FileEntry(Value):
    kind: Literal["file"] = "file"
    file: Download


class OpeningEntry(Value):
    """The plain text with which the bot opened a thread."""

    kind: Literal["opening"] = "opening"
    text: str


Entry = MessageEntry | ReplyEntry | CardEntry | FileEntry | OpeningEntry
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
