"""Opens an approval, and has its cards posted. The turn ends there: nothing waits in memory."""

import secrets
import time

from bot.approvals.approval import ApprovalRequest, Decision, Flagged, Panel
from bot.approvals.approvers import Approvers
from bot.approvals.card import expiry_time
from bot.approvals.posting import Posting, not_reached
from bot.approvals.routing import Route
from bot.approvals.states import Approvals
from bot.config import ApprovalPolicy
from bot.markup.markdown import code
from bot.state.progress import Task
from bot.tools.context import ToolContext
from bot.tools.output import Output
from bot.tools.toolset import Action


class CannotAsk(Exception):
    """No approver can be asked. The text is for the model."""


class Asking:
    def __init__(self, approvals: Approvals, approvers: Approvers, posting: Posting) -> None:
        self._approvals, self._approvers, self._posting = approvals, approvers, posting

    async def open(
        self,
        ctx: ToolContext,
        turn_id: int,
        task: Task,
        action: Action,
        policy: ApprovalPolicy,
        flagged: Flagged | None,
        *,
        has_screenshot: bool,
    ) -> str:
        """Has an approval stored with the turn's next checkpoint, and returns its id. Raises `CannotAsk`."""
        scope, thread = ctx.scope, ctx.output.thread
        request = ApprovalRequest(
            thread=thread,
            requester=scope.person,
            task=task.model_copy(update={"cards": task.cards + 1}),
            timezone=scope.timezone,
            flagged=flagged,
        )
        route = Route(
            await self._approvers.eligibility(policy, request, turn_id), thread, policy.approvals_required
        )
        await route.reach(policy.approvers_for(scope.person.id))
        if route.refusal:
            ctx.output.say(route.refusal, site=code(action.target), count=route.needed)
            raise CannotAsk("too few approvers who may decide could be asked.")
        first, elsewhere = route.places[0], any(place.to for place in route.places)
        # A card that is not in the thread is read by others than the asker.
        locale = scope.profile.locale if elsewhere else scope.words.locale
        request = request.model_copy(update={"channel": first.to, "notify": first.notify, "locale": locale})
        approval_id, now, lifetime = secrets.token_hex(16), time.time(), policy.approval_minutes * 60
        panel = Panel(
            places=tuple(route.places),
            required=route.needed,
            escalate_at=policy.escalate_minutes and now + policy.escalate_minutes * 60,
            has_screenshot=has_screenshot,
        )
        ctx.log.open_approval(
            id=approval_id,
            thread_id=thread.id,
            site=action.target,
            requester=scope.person.id,
            question=request.about(action).model_dump_json(),
            panel=panel.model_dump_json(),
            created_at=now,
            remind_at=now + lifetime / 2,
            expires_at=now + lifetime,
        )
        return approval_id

    async def post(self, ctx: ToolContext, approval_id: str, screenshot: bytes | None) -> bool:
        """Posts the cards and what belongs under them, or withdraws the approval and returns False.

        Raises `Throttled` or `Unavailable` if an outage keeps them from everybody, and can then be called again.
        """
        if (approval := await self._approvals.find(approval_id)) is None:
            return False
        if approval.cards or not ctx.deadline.stopped:
            approval, outage = await self._posting.post(approval, screenshot)
            if outage and not any(place.done and place.posted for place in approval.panel.places):
                # The cards wait for the platform, with the reply.
                raise outage
        missed = [place for place in approval.panel.places if place.error]
        if approval.cards:
            await self._posting.come_back(approval)
            if missed:
                ctx.output.write(not_reached(missed, ctx.scope.words))
            return True
        if missed:
            ctx.output.say("approval.undelivered", code=code(missed[0].error))
        elif ctx.deadline.stopped:
            ctx.output.say("approval.stopped_unasked")
        elif approval.state == "expired":
            ctx.output.say("approval.expired_unposted")
        await self._approvals.move(approval, "withdrawn", decision=Decision(cause="unseen"))
        return False

    async def say_waiting(self, output: Output, approval_id: str) -> None:
        if approval := await self._approvals.find(approval_id):
            first = next((place for place in approval.panel.places if place.posted), approval.panel.places[0])
            where = "_directly" if first.is_direct else "_elsewhere" if first.to else ""
            output.say(f"approval.waiting{where}", time=expiry_time(approval))
