"""The buttons of an approval's card."""

import time

import structlog

from bot.approvals.approval import Approval, Decision
from bot.approvals.approvers import Approvers
from bot.approvals.card import status_text
from bot.approvals.states import Approvals, State
from bot.cards import MAX_VALUE_CHARS, Click, ClickAnswer
from bot.config import Config
from bot.markup.text import cut
from bot.words import Words

log = structlog.get_logger()

_DECISIONS: dict[str, State] = {
    "approve": "approved",
    "deny": "denied",
    "silence": "denied",
    "withdraw": "withdrawn",
}


class ApprovalClicks:
    def __init__(self, config: Config, approvals: Approvals, approvers: Approvers) -> None:
        self._config, self._approvals, self._approvers = config, approvals, approvers

    async def click(self, click: Click) -> ClickAnswer:
        """Stores the decision. Anyone who sees a card can click it, so everything is checked here."""
        approvals, config, person, action = self._approvals, self._config, click.person, click.action
        approval = await approvals.find(click.card_id)
        if approval is None or click.channel != _channel_of(approval) or action not in (*_DECISIONS, "again"):
            return ClickAnswer(notice=config.words_for(click.channel, person)("approval.unknown_card"))
        requester = approval.request.requester
        words = Words(
            config.profiles[config.profile_name(approval.request.thread, requester.id)].locale_for(person)
        )
        if person.id == requester.id and action in ("withdraw", "again"):
            refusal = None
        elif action == "withdraw":
            refusal = "approval.not_requester"
        else:
            refusal = await self._approvers.why_not(approval, person)
        if refusal:
            log.info("a click was refused", approval=approval.id, person=person.id, why=refusal)
            return ClickAnswer(notice=words(refusal))
        if action == "again" and approval.state == "expired":
            is_new = await approvals.ask_again(approval)
            return ClickAnswer(notice=words("approval.asking_again" if is_new else "approval.asked_again"))
        if time.time() >= approval.expires_at:
            await approvals.move(approval, "expired", decision=Decision())
        if state := _DECISIONS.get(action):
            decision = Decision(
                by=person,
                # The box asks for a reason to deny, and one may have been typed before a change of mind.
                reason=cut(click.reason.strip(), MAX_VALUE_CHARS) if state == "denied" else "",
                cause="button" if action == "withdraw" else "",
                stop_asking=action == "silence",
            )
            if decided := await approvals.move(approval, state, decision=decision):
                return ClickAnswer(card=approvals.card(decided))
        approval = await approvals.find(approval.id) or approval
        notice = words("approval.too_late", standing=status_text(approval, words))
        return ClickAnswer(notice=notice, card=approvals.card(approval))


def _channel_of(approval: Approval) -> str:
    if approval.posted:
        return approval.posted.thread.channel
    return approval.request.channel or approval.request.thread.channel
