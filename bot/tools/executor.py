"""Carries out one kind of action, once it is approved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal, Protocol

from bot.config import ApprovalPolicy
from bot.tools.context import ToolContext
from bot.tools.toolset import Action, Change, Done, Fate, Row, ToolResult
from bot.values import Value
from bot.words import Words

WhyDiscarded = Literal["refused", "denied", "blocked", "expired", "withdrawn", "not_allowed", "not_sent"]
"""`refused`: no card could be posted. `blocked`: denied, with all that is like it."""


class Receipt(Value):
    """What became of one part of an action."""

    state: Fate
    status: int | None = None
    location: str = ""
    """Where a redirect pointed."""
    answer: Literal["", "done", "error"] = ""
    """For a part that has no HTTP status."""


class Outcome(Value):
    deliveries: list[Receipt] = []
    cause: Literal[
        "", "lost", "page", "not_allowed", "changed", "differs", "unrepeatable", "busy", "signed_out"
    ] = ""
    """Why nothing was sent."""


@dataclass(frozen=True)
class Executed:
    fate: Fate
    result: ToolResult = field(default_factory=Done)
    """It may be the next action."""
    outcome: Outcome = field(default_factory=Outcome)


@dataclass(frozen=True)
class Description:
    """All that Approve sends, most important first."""

    names: Sequence[str]
    """A few words for each part."""
    parts: Sequence[Row] = ()
    fields: Sequence[Row] = ()
    details: Sequence[Row] = ()
    account: str = ""
    """The sentence that says whose account acts, if not the target's service account."""
    lead: Sequence[str] = ()
    """Sentences that stand above the rows."""
    raw: Sequence[str] = ()
    """Follows the rows in the file that is attached when the card cannot show them all."""
    audit: Mapping[str, object] = field(default_factory=dict)
    """Details for the audit record."""
    can_block: bool = False
    """The card offers "Deny and stop asking"."""
    changes: Sequence[Change] = ()
    """They stand between the parts and the fields."""
    unchanged: Sequence[Row] = ()
    """Sent as well, and folded."""


class Executor(Protocol):
    """Sends approved actions of one kind. Inherit from it, and write `kind`, `policy` and `execute`."""

    kind: str
    idempotent: bool = False
    """A second `execute` with the same `ctx.key` only repeats the result. Otherwise there is never a second."""
    advice: Mapping[str, str] = MappingProxyType({})
    """What the model is told, by the approval's state, in place of the general words."""

    def policy(self, target: str) -> ApprovalPolicy | None:
        """Who may use the target and who decides, by today's config. None if the target is gone."""
        ...

    async def prepare(self, action: Action, ctx: ToolContext) -> Executed | None:
        """Gets an approved action ready, or says why it is `not_sent`. It sends nothing, so a crash repeats it."""
        return None

    async def execute(self, action: Action, ctx: ToolContext, *, resumed: bool) -> Executed:
        """Sends the action. `resumed`: an earlier try may have done so."""
        ...

    def merge(self, first: Action, second: Action) -> Action | None:
        """Joins two actions of one response, so that they get one card. None if they cannot share one."""
        return None

    def describe(self, action: Action, words: Words) -> Description:
        return Description([action.name], fields=action.fields)

    async def allowed(self, action: Action, ctx: ToolContext) -> bool:
        """Whether the person may do this. It is asked before the card, and again before `execute`."""
        policy = self.policy(action.target)
        return bool(policy and await ctx.scope.admits(policy.users))

    async def discard(self, action: Action, why: WhyDiscarded, ctx: ToolContext) -> ToolResult:
        """Lets go of an action that will not be sent."""
        return Done()
