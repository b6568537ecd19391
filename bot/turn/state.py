"""What is stored between the steps of a turn, and between the turns of a thread.

Both are stored as JSON: a new field needs a default, so that turns in flight outlive an upgrade.
"""

import secrets
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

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
    """An automation's owner, and the authors of the messages that fired it."""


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
    """Those of every firing in the chain, whose words can steer a later task too."""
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
    approval: str | None = None
    """The approval whose decision the chain is waiting for."""


class Progress(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    phase: Phase = "begin"
    text: str = ""
    """The reply so far, without the response that is streaming now."""
    statuses: list[Status] = []
    sources: list[Source] = []
    from_model: bool = False
    said: str = ""
    answer: str = ""
    task: Task = Task()
    steps: int = 0
    browser_steps: list[str] = []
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
