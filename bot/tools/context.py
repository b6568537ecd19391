"""All that a tool can see and touch while it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from bot.state.thread import ThreadState
from bot.tools.deadline import Deadline
from bot.tools.log import TurnLog
from bot.tools.output import Output
from bot.tools.scope import Scope
from bot.values import Attachment

Own = TypeVar("Own", bound=BaseModel)


class ToolState:
    """A toolset's own part of the thread's state: a model with defaults. A reset of the thread clears it.

    Its fields are stored beside the thread's and other toolsets', so start their names with the toolset's.
    """

    def __init__(self, state: ThreadState) -> None:
        assert state.model_extra is not None
        self._state, self._fields = state, state.model_extra

    def read(self, kind: type[Own]) -> Own:
        return kind.model_validate(self._fields)

    def write(self, own: BaseModel) -> None:
        self._fields.update(own.model_dump(mode="json"))

    @property
    def attachments(self) -> Sequence[Attachment]:
        """The files that people have posted in the thread, oldest first."""
        return self._state.attachments

    @property
    def awaits_approval(self) -> bool:
        return self._state.approval is not None


@dataclass(frozen=True)
class ToolContext:
    scope: Scope
    output: Output
    log: TurnLog
    deadline: Deadline
    state: ToolState
    grants: frozenset[str]
    """The offers' grants that this person holds."""
    key: str
    """Names this one piece of work. It is the same when the step runs again after a crash."""
