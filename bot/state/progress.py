"""What is kept of a turn between its steps."""

from typing import Literal

from pydantic import Field

from bot.draft import Source, Status
from bot.state.output_schema import OutputSchema
from bot.state.stored import Aliased
from bot.state.thread import ThreadState

Phase = Literal["begin", "respond", "act", "finish", "done"]
Ending = Literal["done", "stopped", "failed"]

DROPPED = "dropped"
"""The stored code of a turn that was stopped before it began."""


class Task(Aliased, frozen=True):
    """One request's work. It outlives its turn when an action waits for approval."""

    asked: str = ""
    cards: int = 0
    sent: tuple[str, ...] = ()
    output_schema: OutputSchema | None = Field(None, alias="result")
    influenced_by: tuple[str, ...] = Field((), alias="steered_by")
    """The thread's `influenced_by` when the task last asked for an approval."""


class Progress(Aliased):
    """What a turn has done so far. Each group of fields has one writer."""

    # The runner's
    phase: Phase = "begin"
    status: Ending = "done"
    error: str | None = None
    fallen_back: bool = False
    """The profile's fall-back answers."""
    pending_state: ThreadState | None = Field(None, alias="carried")
    """The state of a turn that has no thread to keep it in yet."""

    # `Output`'s
    text: str = ""
    """The reply so far, without the response that is streaming now."""
    on_record: str | None = None
    """Is stored in place of a reply that quotes other threads, where erasing those would not reach it."""
    statuses: list[Status] = []
    sources: list[Source] = []
    from_model: bool = False
    tool_steps: list[str] = Field([], alias="browser_steps")
    card: str | None = None
    """The approval that this turn opened."""
    screenshot: bytes | None = None
    """Goes with that card."""
    attached: bool = False
    """The card has been posted, with all that belongs under it."""

    # `Conversation`'s
    prompt_text: str = Field("", alias="said")
    """What the turn has told the model, as far as a rebuilt chain may remember it."""
    answer: str = ""
    task: Task = Task()
    steps: int = 0
    call_ids: list[str] = []
    """Of the calls that have run. Some servers give the same id again."""
    rebuilt_for: list[str] = []
    corrected: bool = False
    """The model has been told that its result does not match the schema."""

    # `TurnLog`'s
    cost: float = 0

    def start_over(self) -> None:
        """Forgets all that the turn has done, except what it has cost."""
        vars(self).update(vars(Progress(cost=self.cost)))
