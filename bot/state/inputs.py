"""What starts a turn."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bot.state.firing import Firing
from bot.values import Message, Person, Thread, Value
from storage.turns import NewTurn, Queued

Enqueue = Callable[[Queued], Awaitable[None]]
"""Has a stored turn run, after the earlier ones of its thread. A repeat does nothing."""


class _Input(Value):
    @property
    def reply_to(self) -> str | None:
        """The id of the message that the turn answers."""
        return None

    @property
    def thread_is_current(self) -> bool:
        """Whether it has the newest word on whether outsiders have joined, and not an older copy."""
        return False

    @property
    def can_be_taken_back(self) -> bool:
        """Whether the chain can do without what it tells the model, should the provider refuse that."""
        return True


class Asked(_Input):
    kind: Literal["message"] = "message"
    message: Message

    @property
    def thread(self) -> Thread:
        return self.message.thread

    @property
    def person(self) -> Person:
        return self.message.author

    @property
    def reply_to(self) -> str:
        return self.message.id

    @property
    def thread_is_current(self) -> bool:
        return True


class Commanded(_Input):
    kind: Literal["command"] = "command"
    thread: Thread
    person: Person
    name: str
    argument: str = ""
    at: float | None = None
    """When the message was sent. None for a button."""

    @property
    def thread_is_current(self) -> bool:
        return True


class Flooded(_Input):
    """A message past its author's cap. Its turn only says so."""

    kind: Literal["flood"] = "flood"
    thread: Thread
    person: Person


class Decided(_Input):
    """A decision on an approval, or a request to ask it again. `person` is the requester."""

    kind: Literal["decision", "again"] = "decision"
    thread: Thread
    person: Person
    approval_id: str

    @property
    def can_be_taken_back(self) -> bool:
        return self.kind == "again"


class Resumed(_Input):
    """A request that goes on: in its asker's direct messages, or after they have signed in."""

    kind: Literal["carried", "signed_in"]
    thread: Thread
    person: Person
    target: str
    """The server or site that it needs."""
    asked: str = ""
    context: str = ""
    """What the thread that it comes from shows."""
    authors: tuple[str, ...] = ()
    """Whose words are in that."""
    read_private: bool = False
    """It may hold what must not leave the company."""


class Fired(_Input):
    """An automation's firing. `person` has its owner's id, and `thread` is its queue until it has a real one."""

    kind: Literal["firing"] = "firing"
    thread: Thread
    person: Person
    firing: Firing

    @property
    def thread_is_current(self) -> bool:
        return self.thread.external


Input = Asked | Commanded | Flooded | Decided | Resumed | Fired

INPUT: TypeAdapter[Input] = TypeAdapter(Annotated[Input, Field(discriminator="kind")])


def new_turn(key: str, given: Input, question: str = "") -> NewTurn:
    """The row that stores an input. `key` is the same in every delivery of it."""
    person = given.person
    return NewTurn(
        key, given.thread.id, given.kind, person.id, person.name, given.model_dump_json(), question
    )
