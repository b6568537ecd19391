"""Who may decide, always by today's config. Two ids of one person count as one."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from bot.approvals.approval import Approval, ApprovalRequest
from bot.config import ASKER, ApprovalPolicy, Config
from bot.people import People
from bot.platform import PlatformError
from bot.reply.platforms import Platforms
from bot.tools.toolbox import Toolbox
from bot.values import Person, Thread, platform_of
from storage.turns import Turns

log = structlog.get_logger()

MOST_LOOKED_UP = 20
"""On one platform, the approvers who are asked directly or known by their email. Each costs a call."""


def on_platform(ids: Iterable[str], platform: str) -> list[str]:
    return [each for each in ids if platform_of(each) == platform]


def named_first(people: Collection[str], ids: Sequence[str]) -> list[str]:
    """Those whom the config names, in its order, and then the members of its groups."""
    return [*dict.fromkeys([*(each for each in ids if each in people), *sorted(people)])]


@dataclass(frozen=True)
class Eligibility:
    """The rules for one action. The methods raise `PlatformError` while a platform does not say."""

    policy: ApprovalPolicy
    asker: str
    barred: Collection[str]
    """Those who could have steered the model towards the action."""
    people: People

    async def conflict(self, person_id: str) -> str | None:
        """The key of the sentence that says why an approver cannot decide this action, if they cannot."""
        if person_id in self.barred:
            return "approval.own_request"
        answers = await asyncio.gather(*(self.people.same(person_id, each) for each in self.barred))
        if all(same is False for same in answers):
            return None
        if ASKER in self.policy.approvers and await self.people.same(person_id, self.asker):
            return None
        return "approval.own_request" if any(answers) else "approval.who_unknown"

    async def is_another(self, person_id: str, others: Iterable[str]) -> bool:
        """Whether they are known to be none of the others."""
        answers = await asyncio.gather(*(self.people.same(person_id, each) for each in others))
        return all(same is False for same in answers)

    async def is_listed(self, person_id: str, ids: Sequence[str]) -> bool | None:
        """Whether the ids name the person or a group of theirs, under any id. None if a group is unknown."""
        people, platforms = self.people, self.people.platforms
        own = [
            each for each in await people.ids_of(person_id) if each in ids or platform_of(each) in platforms
        ]
        answers = await asyncio.gather(
            *(platforms.is_among(each, ids, patience=people.patience) for each in own)
        )
        if any(answers):
            return True
        for name, platform in platforms.items():
            there = on_platform(ids, name)
            if there and name != platform_of(person_id) and await people.email(person_id):
                found = await platforms.pacer.call(
                    (), partial(platform.people, there), patience=people.patience
                )
                others = named_first(found, there)[:MOST_LOOKED_UP]
                if (await people.ids_of(person_id, others)).intersection(others):
                    return True
        return None if None in answers else False


class Approvers:
    def __init__(self, config: Config, turns: Turns, toolbox: Toolbox, platforms: Platforms) -> None:
        self._config, self._turns, self._toolbox, self._platforms = config, turns, toolbox, platforms

    async def eligibility(
        self,
        policy: ApprovalPolicy,
        request: ApprovalRequest,
        turn_id: int,
        seen_in: Iterable[Thread] = (),
        patience: float = 0,
    ) -> Eligibility:
        asker, barred = request.requester.id, set[str]()
        if not policy.self_approval:
            speakers = await self._turns.speakers(request.thread.id, up_to=turn_id)
            # A command such as `whoami` cannot steer the model, nor can the sign-in that follows `connect`.
            speaking = {person for person, kind in speakers if kind not in ("command", "flood", "signed_in")}
            # `forget` leaves a turn without its person, and without their words.
            barred = {*speaking, *request.task.influenced_by} - {
                "",
                asker if ASKER in policy.approvers else "",
            }
        places: list[Thread | str] = [request.thread, *seen_in, *policy.approval_channels]
        return Eligibility(policy, asker, barred, People(self._config, self._platforms, places, patience))

    async def rules_of(self, approval: Approval, patience: float = 0) -> Eligibility | None:
        """None if the action's target is gone."""
        if (policy := self._toolbox.executor(approval.action).policy(approval.action.target)) is None:
            return None
        seen_in = (card.thread for card in approval.cards)
        return await self.eligibility(policy, approval.request, approval.turn_id, seen_in, patience)

    async def is_asker(self, approval: Approval, person: Person) -> bool:
        seen_in = [approval.request.thread, *(card.thread for card in approval.cards)]
        try:
            return bool(
                await People(self._config, self._platforms, seen_in).same(
                    person.id, approval.request.requester.id
                )
            )
        except PlatformError:
            return False

    async def why_not(self, approval: Approval, person: Person, *, patience: float = 0) -> str | None:
        """The key of the sentence that says why this person cannot decide, if they cannot."""
        try:
            return await _why_not(await self.rules_of(approval, patience), approval, person)
        except PlatformError as error:
            log.warning("could not look up an approver", error=str(error))
            return "approval.lookup_failed"

    async def count(
        self, approval: Approval, approving: Sequence[Person], *, patience: float = 0
    ) -> tuple[list[Person], bool]:
        """Those whose approval counts, each person once, and whether they are enough. Raises `PlatformError`."""
        rules, counted = await self.rules_of(approval, patience), list[Person]()
        for person in approving:
            if (refusal := await _why_not(rules, approval, person)) == "turn.groups_unknown":
                raise PlatformError("group_unknown")
            if rules and not refusal and await rules.is_another(person.id, [each.id for each in counted]):
                counted.append(person)
        return counted, rules is not None and len(counted) >= rules.policy.approvals_required

    async def still_approve(self, approval: Approval, *, patience: float) -> bool:
        """Whether those who approved may still do so, and are still enough."""
        try:
            return (await self.count(approval, approval.decision.approvers, patience=patience))[1]
        except PlatformError as error:
            log.warning("could not look up an approver", error=str(error))
            return False


async def _why_not(rules: Eligibility | None, approval: Approval, person: Person) -> str | None:
    if rules is None or person.kind != "member":
        return "approval.not_approver"
    ids = [
        *rules.policy.approvers_for(rules.asker),
        *(rules.policy.escalate_to if approval.panel.escalated else ()),
    ]
    if not (listed := await rules.is_listed(person.id, ids)):
        return "turn.groups_unknown" if listed is None else "approval.not_approver"
    return await rules.conflict(person.id)
