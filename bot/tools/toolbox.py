"""All the toolsets, and what they offer to one turn."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.chain import setup
from bot.chain.chain import ModelSettings, tool_name
from bot.config import Profile
from bot.draft import Source
from bot.model.events import Call, Citation
from bot.state.thread import ThreadState
from bot.tools.context import ToolContext
from bot.tools.executor import Executed, Executor
from bot.tools.scope import Scope
from bot.tools.toolset import Action, Offer, Toolset


@dataclass(frozen=True)
class Access:
    """What a turn may use: its profile, narrowed by the place and the person."""

    allowed: bool | None = False
    """The person may use the profile at all. None if the platform did not say."""
    offers: Sequence[Offer] = ()

    @cached_property
    def grants(self) -> dict[str, bool | None]:
        """The thread's grants, and whether the person holds each."""
        return {grant: held for offer in self.offers for grant, held in offer.grants.items()}

    @cached_property
    def held(self) -> frozenset[str]:
        personal = (grant for offer in self.offers for grant in offer.personal)
        return frozenset(grant for grant, held in self.grants.items() if held).union(personal)

    @property
    def unknown(self) -> frozenset[str]:
        """The grants that the platform said nothing of. They are neither given nor taken away."""
        return frozenset(grant for grant, held in self.grants.items() if held is None)

    @property
    def notices(self) -> list[str]:
        return [notice for offer in self.offers for notice in offer.notices]

    @property
    def background(self) -> list[str]:
        return [text for offer in self.offers for text in offer.background]

    def settings(self, profile: Profile) -> ModelSettings:
        return ModelSettings(
            model=profile.model,
            instructions=setup.instructions(profile, [offer.instructions for offer in self.offers]),
            effort=profile.effort,
            tools=[tool for offer in self.offers for tool in offer.tools],
            parallel=any(offer.parallel for offer in self.offers),
        )

    def withheld(self, state: ThreadState) -> frozenset[str]:
        """The names of the tools that may not be called now."""
        return frozenset(
            tool_name(tool)
            for offer in self.offers
            if offer.withheld
            or (offer.pauses_for_approval and state.approval)
            or (offer.leaves_company and state.read_private)
            for tool in offer.tools
        )

    def may_call(self, name: str, state: ThreadState) -> bool:
        offered = {tool_name(tool) for offer in self.offers for tool in offer.tools}
        return name in offered - self.withheld(state)


class _Removed(Executor):
    """Stands in for the executor of a stored action whose toolset has been taken out."""

    kind = ""

    def policy(self, target: str) -> None:
        return None

    async def execute(self, action: Action, ctx: ToolContext, *, resumed: bool) -> Executed:
        return Executed("unknown")


class Toolbox:
    def __init__(self, *toolsets: Toolset) -> None:
        """Takes the toolsets, in the order that their tools have in a request."""
        self._toolsets = toolsets
        self._executors = {executor.kind: executor for each in self._toolsets for executor in each.executors}

    async def access(self, scope: Scope) -> Access:
        # The lookups are gathered only where there is one to wait for: tasks would cost every turn.
        if scope.profile.users is None:
            return Access(True, await self._offers(scope))
        return Access(*await asyncio.gather(scope.admits(scope.profile.users), self._offers(scope)))

    async def _offers(self, scope: Scope) -> list[Offer]:
        return [await toolset.offer(scope) for toolset in self._toolsets]

    def toolset(self, call: Call) -> Toolset | None:
        return next((toolset for toolset in self._toolsets if toolset.handles(call.name)), None)

    def executor(self, action: Action) -> Executor:
        return self._executors.get(action.kind) or _Removed()

    async def source(self, citation: Citation) -> Source:
        for toolset in self._toolsets:
            if source := await toolset.source(citation):
                return source
        return Source(title=citation.title, url=citation.url)

    async def rest(self, ctx: ToolContext) -> None:
        for toolset in self._toolsets:
            await toolset.rest(ctx)

    async def has_lost_access(self, ctx: ToolContext) -> bool:
        return any([await toolset.has_lost_access(ctx) for toolset in self._toolsets])

    async def close(self, ctx: ToolContext) -> None:
        for toolset in self._toolsets:
            await toolset.close(ctx)
