"""What is stored between the steps of a turn, and between the turns of a thread.

Both are stored as JSON: a new field needs a default, so that turns in flight outlive an upgrade.
"""

import secrets
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bot.automations.result import Result
from bot.chain.chain import Chain
from bot.draft import Source, Status
from bot.values import Attachment, Thread, Value

Phase = Literal["begin", "respond", "act", "finish", "done"]


class Task(Value):
    """One request's work in the browser. It outlives its turn when a write is held."""

    asked: str = ""
    cards: int = 0
    sent: tuple[str, ...] = ()
    result: Result | None = None
    """The structure that an automation wants its answer in."""
    steered_by: tuple[str, ...] = ()
    """The thread's `steered_by` when the task last asked for an approval."""


class Unread(Value):
    """A stretch of the thread that could not be read in full, and that the next turn reads again."""

    after: float
    heard: tuple[str, ...] = ()
    """The ids of the messages in it that the model has had."""


class ThreadState(BaseModel):
    thread: Thread
    chain: Chain = Chain()
    reach: list[str] = []
    """What the chain has had access to. If any of it is taken away, the chain must not go on."""
    since: int = 0
    """A rebuilt chain remembers the turns after this one, and `summary`."""
    summary: str = ""
    mode: Literal["think", "quick"] | None = None
    steered_by: tuple[str, ...] = ()
    """Whose words have reached the model though they started no turn. They cannot approve what follows."""
    used_by: dict[str, list[str]] = {}
    """By person, the rights of theirs that the conversation has drawn on."""
    refused: list[str] = []
    """Digests of the messages that the provider refuses, which a rebuilt chain leaves out."""
    heard_until: float = 0
    unread: Unread | None = None
    halted: bool = False
    """The provider stopped the model here. Only `new` goes on."""
    erased: bool = False
    """The chain was dropped along with some turns' text, and is yet to be rebuilt from the rest."""
    attachments: list[Attachment] = []
    browser: str = Field(default_factory=lambda: secrets.token_hex(16))
    site: str | None = None
    browser_open: bool = False
    saw_page: bool = False
    silenced: list[tuple[str, str, str]] = []
    """The shapes of the requests that the browser drops, after "Deny and stop asking"."""
    approval: str | None = None
    """The approval whose decision the chain is waiting for."""

    @model_validator(mode="after")
    def _pages_seen_in_0_1(self) -> Self:
        """That release did not record which sites a chain had seen, so it may be any of the thread's."""
        if self.saw_page and "used_by" not in self.model_fields_set:
            sites = [grant for grant in self.reach if grant.startswith("site:")]
            self.chain = self.chain.model_copy(update={"drawn_on": sites})
        return self

    @classmethod
    def read(cls, stored: str) -> Self | None:
        """None if it is damaged."""
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            return None

    def emptied(self, *, since: int) -> Self:
        """With the conversation forgotten. This is the one list of what survives that."""
        return type(self)(
            thread=self.thread, since=since, mode=self.mode, heard_until=self.heard_until, halted=self.halted
        )

    def note_steering(self, *people: str) -> None:
        self.steered_by = (*sorted({*self.steered_by, *people}),)

    def draw_on(self, grant: str, person: str) -> None:
        self.chain = self.chain.model_copy(update={"drawn_on": sorted({*self.chain.drawn_on, grant})})
        self.used_by = self.used_by | {person: sorted({*self.used_by.get(person, ()), grant})}


class Progress(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    phase: Phase = "begin"
    text: str = ""
    """The reply so far, without the response that is streaming now."""
    on_record: str | None = None
    """Is stored in place of a reply that quotes other threads, where erasing those would not reach it."""
    statuses: list[Status] = []
    sources: list[Source] = []
    from_model: bool = False
    said: str = ""
    answer: str = ""
    task: Task = Task()
    steps: int = 0
    browser_steps: list[str] = []
    call_ids: list[str] = []
    """Of the calls that have run. Some servers give the same id again."""
    cost: float = 0
    rebuilt_for: list[str] = []
    card: str | None = None
    """The approval that this turn opened."""
    screenshot: bytes | None = None
    """Goes with that card."""
    attached: bool = False
    """The card's screenshot and whole request have been posted too."""
    status: Literal["done", "stopped", "failed"] = "done"
    error: str | None = None
    carried: ThreadState | None = None
    """A firing's state, until it has a thread to keep it in."""
