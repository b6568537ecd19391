"""What is kept of a thread between its turns."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from bot.chain.chain import Chain
from bot.draft import Source
from bot.state.stored import Aliased
from bot.values import Attachment, Thread, Value, platform_of


def automation_queue(name: str, channel: str) -> str:
    """The id of the stand-in thread in which an automation's firings run, one at a time, until each has its own."""
    return f"{platform_of(channel)}:automation:{name}"


def is_queue(thread_id: str) -> bool:
    """Whether it is a stand-in, where nothing is shown and no state is kept."""
    return thread_id.partition(":")[2].startswith("automation:")


class Unread(Value):
    """A stretch of the thread that could not be read in full, and that the next turn reads again."""

    after: float
    heard: tuple[str, ...] = ()
    """The ids of the messages in it that the model has had."""


class ThreadState(Aliased, extra="allow"):
    """What is stored for a thread between turns. Its extra fields are the toolsets' own."""

    thread: Thread
    chain: Chain = Chain()
    grants: list[str] = Field([], alias="reach")
    """What the chain has had access to. If any of it is taken away, the chain must not go on."""
    since: int = 0
    """A rebuilt chain remembers the turns after this one, and `summary`."""
    summary: str = ""
    mode: Literal["think", "quick"] | None = None
    influenced_by: tuple[str, ...] = Field((), alias="steered_by")
    """Whose words have reached the model though they started no turn. They cannot approve what follows."""
    used_by: dict[str, list[str]] = {}
    """By person, the grants of theirs that the conversation has drawn on."""
    read_private: bool = Field(False, alias="saw_page")
    """A tool has shown the model something that must not leave the company."""
    refused: list[str] = []
    """Digests of the messages that the provider refuses, which a rebuilt chain leaves out."""
    repeats: list[str] = []
    """Digests of the unsent messages of which only the newest few are kept."""
    context_until: float = Field(0, alias="heard_until")
    """The model has had what was said in the thread up to this time."""
    unread: Unread | None = None
    halted: bool = False
    """The provider stopped the model here. Only `new` goes on."""
    erased: bool = False
    """The chain was dropped along with some turns' text, and is yet to be rebuilt from the rest."""
    attachments: list[Attachment] = []
    passages: dict[str, Source] = {}
    """By mark, the newest passages that the chain holds."""
    signing_in: dict[str, str] = {}
    """By person, the request that waits for them to connect an account."""
    approval: str | None = None
    """The approval whose decision the chain is waiting for."""

    @model_validator(mode="after")
    def _pages_seen_in_0_1(self) -> Self:
        """Fills in the sites that the chain has drawn on. That release did not record them, so it is all."""
        if self.read_private and "used_by" not in self.model_fields_set:
            sites = [grant for grant in self.grants if grant.startswith("site:")]
            self.chain = self.chain.model_copy(update={"drawn_on": sites})
        return self

    @classmethod
    def read(cls, stored: str) -> Self | None:
        """Parses a stored state. None if it is damaged."""
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            return None

    @property
    def survivors(self) -> dict[str, Any]:
        """What a thread keeps when its conversation is forgotten or replaced. This is the one list."""
        return {name: getattr(self, name) for name in ("thread", "mode", "halted", "context_until")}

    def emptied(self, **changes: Any) -> Self:
        """The state with its conversation forgotten."""
        return type(self)(**self.survivors | changes)
