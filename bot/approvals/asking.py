"""Opens an approval, and posts its card. The turn ends there: nothing waits in memory."""

import secrets
import time

import structlog

from bot.approvals.approval import Approval, ApprovalRequest, Decision, Flagged
from bot.approvals.approvers import Approvers, on_platform
from bot.approvals.card import expiry_time, whole_text
from bot.approvals.states import Approvals
from bot.cards import Posted
from bot.config import ApprovalPolicy
from bot.markup.markdown import code
from bot.markup.text import fenced
from bot.platform import PlatformError, Throttled, Unavailable
from bot.state.progress import Task
from bot.tools.context import ToolContext
from bot.tools.output import Output
from bot.tools.toolbox import Toolbox
from bot.tools.toolset import Action
from bot.values import File

log = structlog.get_logger()

_INLINE_CHARS = 30_000


class CannotAsk(Exception):
    """No approver can be asked. The text is for the model."""


class Asking:
    def __init__(self, approvals: Approvals, approvers: Approvers, toolbox: Toolbox) -> None:
        self._approvals, self._approvers, self._toolbox = approvals, approvers, toolbox

    async def open(
        self,
        ctx: ToolContext,
        turn_id: int,
        task: Task,
        action: Action,
        policy: ApprovalPolicy,
        flagged: Flagged | None,
    ) -> str:
        """Has an approval stored with the turn's next checkpoint, and returns its id. Raises `CannotAsk`."""
        scope, thread = ctx.scope, ctx.output.thread
        channel = next(iter(on_platform(policy.approval_channels, thread.platform)), None)
        approvers = on_platform(policy.approvers_for(scope.person.id), thread.platform)
        try:
            watching = await scope.platform.people(approvers, seeing=channel or thread)
        except PlatformError as error:
            log.warning("could not look up the approvers", error=str(error))
            # An outage is no reason to give up the write: each click is checked anyway.
            watching = set(approvers) if isinstance(error, Throttled | Unavailable) else set()
        eligible = watching - await self._approvers.barred(policy, thread, turn_id, task, scope.person.id)
        if not eligible:
            ctx.output.say("approval.nobody", site=code(action.target))
            raise CannotAsk("no approver who may decide could see the card.")
        request = ApprovalRequest(
            thread=thread,
            requester=scope.person,
            task=task.model_copy(update={"cards": task.cards + 1}),
            channel=channel,
            # Groups as they are named, and of the people only those who can act.
            notify=tuple(each for each in approvers if each in eligible or each not in watching),
            # An approval channel is read by others than the asker.
            locale=scope.profile.locale if channel else scope.words.locale,
            timezone=scope.timezone,
            flagged=flagged,
        )
        approval_id, now, lifetime = secrets.token_hex(16), time.time(), policy.approval_minutes * 60
        ctx.log.open_approval(
            id=approval_id,
            thread_id=thread.id,
            site=action.target,
            requester=scope.person.id,
            question=request.about(action).model_dump_json(),
            created_at=now,
            remind_at=now + lifetime / 2,
            expires_at=now + lifetime,
        )
        return approval_id

    async def post(self, ctx: ToolContext, approval_id: str, screenshot: bytes | None) -> bool:
        """Posts the card and what belongs under it, or withdraws the approval and returns False.

        Raises `Throttled` or `Unavailable` in an outage, and can then be called again.
        """
        if (approval := await self._approvals.find(approval_id)) is None:
            return False
        if (posted := approval.posted or await self._post_card(ctx, approval)) is None:
            await self._approvals.move(approval, "withdrawn", decision=Decision(cause="unseen"))
            return False
        platform, words = ctx.scope.platform, ctx.scope.words
        if whole := whole_text(approval, self._toolbox.executor(approval.action)):
            try:
                await platform.send_file(posted.thread, File(name="request.txt", data=whole.encode()))
            except PlatformError:
                # Not every place takes files, and an approver must be able to read what they approve.
                text = words("approval.too_long") if len(whole) > _INLINE_CHARS else fenced(whole)
                await _post_under(ctx, approval, posted, text)
        if screenshot:
            try:
                await platform.send_file(posted.thread, File(name="page.png", data=screenshot))
            except PlatformError as error:
                log.warning("a card's screenshot was not delivered", error=str(error))
                await _post_under(ctx, approval, posted, words("approval.no_screenshot"))
        return True

    async def say_waiting(self, output: Output, approval_id: str) -> None:
        if approval := await self._approvals.find(approval_id):
            key = "approval.waiting_elsewhere" if approval.request.channel else "approval.waiting"
            output.say(key, time=expiry_time(approval))

    async def _post_card(self, ctx: ToolContext, approval: Approval) -> Posted | None:
        if ctx.deadline.stopped:
            ctx.output.say("approval.stopped_unasked")
        elif approval.state == "expired":
            ctx.output.say("approval.expired_unposted")
        elif approval.state == "open":
            try:
                return await self._approvals.post(approval)
            except (Throttled, Unavailable):
                # The card waits for the platform, with the reply.
                raise
            except PlatformError as error:
                log.error("an approval card was not delivered", error=str(error))
                ctx.output.say("approval.undelivered", code=code(str(error)))
        return None


async def _post_under(ctx: ToolContext, approval: Approval, posted: Posted, markdown: str) -> None:
    try:
        await ctx.scope.platforms.post(posted.thread, markdown, approval.turn_id, ctx.scope.words.locale)
    except (Throttled, Unavailable):
        raise
    except PlatformError as error:
        log.error("what belongs under a card was not delivered", error=str(error))
