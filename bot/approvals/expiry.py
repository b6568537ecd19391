"""Reminds the approvers of an open card, and lets it expire."""

import time

import structlog

from bot.approvals.approval import Approval, Decision, readable
from bot.approvals.card import expiry_time
from bot.approvals.states import Approvals
from bot.cards import Card
from bot.platform import PlatformError
from bot.reply.platforms import Platforms
from bot.words import Words
from storage.approvals import ApprovalStore

log = structlog.get_logger()


async def expire_and_remind(rows: ApprovalStore, approvals: Approvals, platforms: Platforms) -> None:
    now = time.time()
    due = readable(await rows.due(now))
    for approval in due:
        if approval.expires_at <= now:
            await approvals.move(approval, "expired", decision=Decision())
    for approval in due:
        if approval.expires_at > now and await rows.claim_reminder(approval.id):
            await _remind(platforms, approval)


async def _remind(platforms: Platforms, approval: Approval) -> None:
    request, words = approval.request, Words(approval.request.locale)
    name, title = request.requester.name, words("approval.reminder_title")
    text = words("approval.reminder", name=name, site=approval.action.target, time=expiry_time(approval))
    approved = {person.id for person in approval.panel.approved_by}
    for place in approval.panel.places:
        if (
            place.posted
            and place.to not in approved
            and (platform := platforms.get(place.posted.thread.platform))
        ):
            notify = tuple(each for each in place.notify if each not in approved)
            reminder = Card(
                id=f"reminder:{approval.id}", summary=text, title=title, lead=(text,), notify=notify
            )
            try:
                await platform.show_card(place.posted.thread, reminder)
            except PlatformError as error:
                log.warning("a reminder was not delivered", approval=approval.id, error=str(error))
