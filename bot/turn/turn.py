"""A turn's parts, what a step says comes next, and what each kind of input implements."""

import time
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from bot.model.prices import Meter
from bot.state.inputs import Input
from bot.state.progress import Ending, Progress
from bot.state.thread import ThreadState
from bot.tools.context import ToolContext, ToolState
from bot.tools.deadline import Deadline
from bot.tools.log import TurnLog
from bot.tools.output import Output
from bot.tools.scope import Scope
from bot.tools.toolbox import Access
from bot.turn.conversation import Conversation
from bot.values import Thread


@dataclass(frozen=True)
class Respond:
    """The model responds next."""

    by_fallback: bool = False

    after_checkpoint: bool = False
    """What `begin` did is stored first, because it could not be done again."""


@dataclass(frozen=True)
class RunCalls:
    """The calls of the last response run next."""


@dataclass(frozen=True)
class Finish:
    """No more responses: the reply is closed next."""

    status: Ending = "done"
    error: str | None = None


@dataclass(frozen=True)
class MoveTo:
    """A turn without a thread has got one, and takes this step again there."""

    thread: Thread


Next = Respond | RunCalls | Finish | MoveTo
Given = TypeVar("Given", bound=Input, contravariant=True)


@dataclass(frozen=True)
class Turn:
    id: int
    input: Input
    handler: "InputHandler[Input]"
    scope: Scope
    output: Output
    log: TurnLog
    deadline: Deadline
    conversation: Conversation
    progress: Progress
    """For reading. The parts above write it."""
    created_at: float
    recovered: bool
    """An earlier try at it may have had effects."""
    access: Access = field(default_factory=Access)
    """From today's config, so a recovered turn gets nothing that was taken away. Empty while it finishes."""
    meters: list[Meter] = field(default_factory=list)
    """What had been spent before it, as last read."""

    @property
    def age(self) -> float:
        """Seconds since its input came."""
        return time.time() - self.created_at

    def context(self, key: str = "", state: ThreadState | None = None) -> ToolContext:
        """What a tool is given. By default the key is this step's, and the state the thread's."""
        own = ToolState(state or self.conversation.state)
        key = key or f"{self.id}:{self.progress.steps}"
        return ToolContext(self.scope, self.output, self.log, self.deadline, own, self.access.held, key)


class InputHandler(Protocol[Given]):
    """What is particular to one kind of input. Inherit from it, and write `begin`."""

    async def begin(self, turn: Turn, given: Given) -> Next:
        """Does what the input asks, or tells the model of it."""
        ...

    async def before_reply(self, turn: Turn, given: Given) -> MoveTo | Finish | None:
        """Has the last word on the reply, and on where it goes."""
        return None

    async def after_reply(self, turn: Turn, given: Given) -> Finish | None:
        """Runs once the reply is delivered or given up, and may change the turn's ending."""
        return None

    async def abort(self, turn: Turn, given: Given) -> None:
        """Cleans up after a turn that cannot go on."""
        return

    async def open_thread(self, turn: Turn, given: Given) -> Thread:
        """Makes a thread for a turn that has none, because a card needs one. Raises `PlatformError`."""
        return turn.scope.thread

    async def enter_thread(self, turn: Turn, given: Given, pending: ThreadState) -> None:
        """Takes over, in that thread, the state that the turn built while it had none."""
        return
