"""Where an approval's cards go.

On each platform that has approvers, that is its approval channel, or else the thread if it is on that platform.
Where too few of them see such a place, the others are asked directly.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from bot.approvals.approval import Place
from bot.approvals.approvers import MOST_LOOKED_UP, Eligibility, named_first, on_platform
from bot.platform import KnowsPublicChannels, Platform, PlatformError, Throttled, Unavailable
from bot.tools.scope import LOOKUP_SECONDS
from bot.values import Thread

log = structlog.get_logger()


@dataclass
class Route:
    rules: Eligibility
    thread: Thread
    needed: int
    places: list[Place] = field(default_factory=list)
    _reached: list[str] = field(default_factory=list)
    """Different people, until they are enough."""
    _asked: list[str] = field(default_factory=list)
    _unseen: bool = False
    """A card goes to a place of which the platform did not say who sees it."""
    _obstacle: str = ""

    @property
    def refusal(self) -> str | None:
        """The key of the sentence that says why too few can be asked, if so."""
        if self._unseen or len(self._reached) >= self.needed:
            return None
        return self._obstacle or ("approval.too_few" if self._reached else "approval.nobody")

    async def reach(self, ids: Sequence[str]) -> None:
        platforms = self.rules.people.platforms
        for name in sorted(platforms, key=lambda each: each != self.thread.platform):
            if there := on_platform(ids, name):
                await self._reach_on(platforms[name], there)

    async def _reach_on(self, platform: Platform, ids: list[str]) -> None:
        channel = next(iter(on_platform(self.rules.policy.approval_channels, platform.name)), None)
        shared = channel or (self.thread if platform.name == self.thread.platform else None)
        earlier, watching, eligible = [*self._asked], set[str](), list[str]()
        try:
            watching = await platform.people(ids, seeing=shared) if shared else set()
            # Anybody can read a public channel, but a mention reaches only those who have joined it.
            if watching and shared is self.thread and isinstance(platform, KnowsPublicChannels):
                watching &= set(await platform.joined(self.thread)) or watching
        except PlatformError as error:
            log.warning("could not look up the approvers", error=str(error))
            # An outage is no reason to give up the write: each click is checked anyway.
            if isinstance(error, Throttled | Unavailable) and (channel or self.thread.kind != "direct"):
                watching, self._unseen = set(ids), bool({*ids} - {*self.rules.barred})
        if eligible := await self._eligible(watching, ids):
            # Groups as they are named, and of the people only those who can act.
            notify = (each for each in ids if each in eligible or each not in watching)
            await self._add(Place(to=channel, notify=tuple(notify)), eligible)
        if len(eligible) >= self.needed or (eligible and self._unseen):
            return
        for person in await self._eligible(await self._members(platform, ids) - watching, ids):
            with suppress(PlatformError):
                if (await self.rules.people.ids_of(person, earlier)).intersection(earlier):
                    continue
            await self._add(Place(to=person, notify=(person,)), [person])

    async def _members(self, platform: Platform, ids: list[str]) -> set[str]:
        """One by one, so that a group that is unknown does not hide the others."""

        async def expand(named: str) -> set[str]:
            ask = partial(platform.people, [named])
            try:
                return await self.rules.people.platforms.pacer.call((), ask, patience=LOOKUP_SECONDS)
            except PlatformError as error:
                log.warning("could not look up a group", error=str(error))
                self._obstacle = "approval.nobody_found"
                return set()

        return set[str]().union(*await asyncio.gather(*map(expand, ids)))

    async def _eligible(self, people: set[str], ids: list[str]) -> list[str]:
        async def may_decide(person: str) -> bool:
            try:
                conflict = await self.rules.conflict(person)
            except PlatformError:
                return True
            if conflict == "approval.who_unknown":
                self._obstacle = self._obstacle or "approval.nobody_known"
            return conflict is None

        first = named_first(people - {*self.rules.barred}, ids)[:MOST_LOOKED_UP]
        answers = await asyncio.gather(*map(may_decide, first))
        return [person for person, may in zip(first, answers, strict=True) if may]

    async def _add(self, place: Place, people: list[str]) -> None:
        self.places.append(place)
        self._asked += people
        for person in people:
            with suppress(PlatformError):
                if len(self._reached) >= self.needed or not await self.rules.is_another(
                    person, self._reached
                ):
                    continue
            self._reached.append(person)
