"""A source of tools, and what its calls return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from bot.chain.chain import tool_name
from bot.chain.items import Item
from bot.draft import Source
from bot.model.events import Call, Citation
from bot.tools.context import ToolContext
from bot.tools.scope import Scope
from bot.values import File, Value

if TYPE_CHECKING:
    from bot.tools.executor import Executor

Fate = Literal["sent", "not_sent", "unknown"]
"""Whether something took effect."""
Row = tuple[str, str]
"""A label and its value, in plain text."""


@dataclass(frozen=True)
class Offer:
    """What a toolset adds to one turn.

    `tools` and `instructions` may depend on the thread, but never on the person: they are the chain's prefix.
    """

    tools: Sequence[Item] = ()
    instructions: str = ""
    grants: Mapping[str, bool | None] = field(default_factory=dict)
    """The rights that the thread has through it, and whether this person holds each. None for unknown."""
    personal: Sequence[str] = ()
    """The grants that are this person's alone, such as their own account."""
    parallel: bool = False
    """A new chain lets the model make several calls in one response."""
    withheld: bool = False
    """The tools stay declared, but may not be called for this person."""
    pauses_for_approval: bool = False
    """The tools are withheld while a card is open."""
    leaves_company: bool = False
    """What the model passes to the tools goes outside, so they are withheld once it has read private material."""
    background: Sequence[str] = ()
    """Messages for the chain to hold. Each is appended once; a chain with one that has gone is rebuilt."""
    help: str = ""
    """Its sentence in the answer to `help`."""
    notices: Sequence[str] = ()
    """Said before each answer, such as what is missing."""


@dataclass(frozen=True)
class Done:
    """A call's result. The turn redacts the text, posts the files, lists the sources and records the grants."""

    text: str = ""
    """For the model."""
    image: bytes | None = None
    files: Sequence[File] = ()
    sources: Sequence[Source] = ()
    passages: Sequence[Source] = ()
    """Those whose marks are in the text. Each becomes a source only if the model cites it."""
    grants: Sequence[str] = ()
    """Those that it used. The chain then answers only people who hold them too."""
    authors: Sequence[str] = ()
    """The people whose words are in the text. They cannot approve what follows, and `sayso forget` finds it."""
    private: bool = False
    """It must not leave the company."""
    pictures: Sequence[Item] = ()
    """Images for the model, as content parts."""
    fate: Fate = "sent"
    note: str = ""
    """From `Executor.discard`: more for the model, which a rebuilt chain remembers too."""


class Change(Value):
    """One value before and after, in plain text. A card shows old → new, or for long text the lines that differ."""

    label: str
    old: str
    new: str


class Action(Value):
    """One write that waits for approval. It is stored, so it holds no secret."""

    kind: str
    """Names its executor."""
    target: str
    """The site or the server."""
    name: str = ""
    """A few words for the model and the record, such as a function's name."""
    fields: tuple[Row, ...] = ()
    """All that an approver must see."""
    changes: tuple[Change, ...] = ()
    """They lead its card, before any that its executor describes."""
    payload: dict[str, Any] = {}
    """What only its executor reads."""
    account_of: str = ""
    """The name of the person whose own account acts, where the payload does not say."""


@dataclass(frozen=True)
class NeedsApproval:
    action: Action
    so_far: Done = field(default_factory=Done)
    """What happened before it. Its image goes under the card."""


@dataclass(frozen=True)
class NeedsSignIn:
    """The person has to connect their own account first. The turn ends, and goes on once they have."""

    target: str
    link: str = field(repr=False)
    """Is shown only to them. Empty if nobody is there to follow it."""
    shared: bool = False
    """It is the service account's login, which they renew as an admin."""


@dataclass(frozen=True)
class Private:
    """A call whose result only the asker may see. `call` may return it too, in place of that result."""

    target: str
    grant: str
    """What the asker's direct messages must have for it to run there."""
    why: Literal["account", "documents", "channel"] = "account"


ToolResult = Done | NeedsApproval | NeedsSignIn | Private


class Toolset(Protocol):
    """A group of the model's tools, listed in `sayso/service.py`. Inherit from it: every member has a default."""

    tools: Sequence[Item] = ()
    executors: Sequence["Executor"] = ()
    """One for each kind of action that its calls return."""
    refuses_by_itself: bool = False
    """`call` also gets the calls of tools that are withheld or not offered, to refuse them in its own words."""
    concurrent: bool = False
    """Its calls change nothing by themselves, so several may run side by side, and a stop may cut them off."""

    def handles(self, name: str) -> bool:
        """Whether calls of this name come to `call`."""
        return name in map(tool_name, self.tools)

    def private(self, call: Call, ctx: ToolContext) -> Private | None:
        """Marks a call for the audience rule: it then runs only in the asker's direct messages."""
        return None

    async def offer(self, scope: Scope) -> Offer:
        """The tools and instructions for a turn, asked once. By default, offered wherever no outsider reads."""
        return Offer(() if scope.is_closed else self.tools)

    async def call(self, call: Call, ctx: ToolContext) -> ToolResult:
        """Runs a call. After a crash it may run again, with the same `ctx.key`."""
        return Done("Not run.", fate="not_sent")

    async def has_lost_access(self, ctx: ToolContext) -> bool:
        """Whether the chain must be emptied, for a right that `Offer.grants` cannot list. Asked once a turn."""
        return False

    async def flagged(self, call: Call, ctx: ToolContext) -> Action | None:
        """Says whose approvers decide on a call that the model's safety check has flagged. None refuses it."""
        return None

    async def source(self, citation: Citation) -> Source | None:
        """The source behind a citation, if one of its hosted tools found it."""
        return None

    async def rest(self, ctx: ToolContext) -> None:
        """A turn has ended, so what it holds for the thread may go to others."""
        return

    async def close(self, ctx: ToolContext) -> None:
        """Lets go of what it holds for the thread."""
        return
