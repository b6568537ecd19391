"""What starts a turn."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bot.automations.values import Firing
from bot.values import Message, Person, Thread, Value
from storage.turns import NewTurn


class Asked(Value):
    kind: Literal["message"] = "message"
    message: Message

    @property
    def thread(self) -> Thread:
        return self.message.thread

    @property
    def person(self) -> Person:
        return self.message.author


class Commanded(Value):
    kind: Literal["command"] = "command"
    thread: Thread
    person: Person
    name: str
    argument: str = ""
    at: float | None = None
    """When the message was sent. None for a button."""


class Flooded(Value):
    """A message past its author's cap. Its turn only says so."""

    kind: Literal["flood"] = "flood"
    thread: Thread
    person: Person


class Decided(Value):
    """A decision on an approval, or a request to ask it again. `person` is the requester."""

    kind: Literal["decision", "again"] = "decision"
    thread: Thread
    person: Person
    approval_id: str


class Fired(Value):
    """An automation's firing. `person` has its owner's id, and `thread` is its lane until it has a real one."""

    kind: Literal["firing"] = "firing"
    thread: Thread
    person: Person
    firing: Firing


Input = Asked | Commanded | Flooded | Decided | Fired

INPUT: TypeAdapter[Input] = TypeAdapter(Annotated[Input, Field(discriminator="kind")])


def new_turn(key: str, given: Input, question: str = "") -> NewTurn:
    """`key` is the same in every delivery of this input."""
    person = given.person
    return NewTurn(
        key, given.thread.id, given.kind, person.id, person.name, given.model_dump_json(), question
    )
