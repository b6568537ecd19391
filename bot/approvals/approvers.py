"""Who may decide, always by today's config."""

from bot.approvals.states import Approval
from bot.config import Site
from bot.core import Core
from bot.turn.state import Task
from bot.values import Person, Thread, platform_of


def on_platform(ids: list[str], platform: str) -> list[str]:
    return [each for each in ids if platform_of(each) == platform]


async def interested(core: Core, site: Site, thread: Thread, turn_id: int, task: Task) -> set[str]:
    """Those who could have steered the model towards this write. A command such as `whoami` cannot."""
    if site.self_approval:
        return set()
    speakers = await core.store.turns.speakers(thread.id, up_to=turn_id)
    return {person for person, kind in speakers if kind not in ("command", "flood")} | {*task.steered_by}


async def why_not(core: Core, approval: Approval, person: Person, *, patience: float = 0) -> str | None:
    """The sentence that says why this person cannot decide, if they cannot."""
    site = core.config.sites.get(approval.site)
    if site is None or person.kind != "member":
        return "approval.not_approver"
    if not (is_approver := await core.is_among(person.id, site.approvers, patience=patience)):
        return "turn.groups_unknown" if is_approver is None else "approval.not_approver"
    if person.id in await interested(
        core, site, approval.question.thread, approval.turn_id, approval.question.task
    ):
        return "approval.own_request"
    return None
