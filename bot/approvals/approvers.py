"""Who may decide, always by today's config."""

from bot.approvals.approval import Approval
from bot.config import ASKER, ApprovalPolicy
from bot.reply.platforms import Platforms
from bot.state.progress import Task
from bot.tools.toolbox import Toolbox
from bot.values import Person, Thread, platform_of
from storage.turns import Turns


def on_platform(ids: list[str], platform: str) -> list[str]:
    return [each for each in ids if platform_of(each) == platform]


class Approvers:
    def __init__(self, turns: Turns, toolbox: Toolbox, platforms: Platforms) -> None:
        self._turns, self._toolbox, self._platforms = turns, toolbox, platforms

    async def barred(
        self, policy: ApprovalPolicy, thread: Thread, turn_id: int, task: Task, asker: str
    ) -> set[str]:
        """Those who could have steered the model towards an action. A command such as `whoami` cannot."""
        if policy.self_approval:
            return set()
        speakers = await self._turns.speakers(thread.id, up_to=turn_id)
        speaking = {person for person, kind in speakers if kind not in ("command", "flood")}
        return {*speaking, *task.influenced_by} - ({asker} if ASKER in policy.approvers else set())

    async def why_not(self, approval: Approval, person: Person, *, patience: float = 0) -> str | None:
        """The key of the sentence that says why this person cannot decide, if they cannot."""
        policy = self._toolbox.executor(approval.action).policy(approval.action.target)
        asker = approval.request.requester.id
        if policy is None or person.kind != "member":
            return "approval.not_approver"
        if not (
            listed := await self._platforms.is_among(
                person.id, policy.approvers_for(asker), patience=patience
            )
        ):
            return "turn.groups_unknown" if listed is None else "approval.not_approver"
        barred = await self.barred(
            policy, approval.request.thread, approval.turn_id, approval.request.task, asker
        )
        return "approval.own_request" if person.id in barred else None
