"""The buttons of an approval's card."""

import time

import structlog

from bot.approvals.approval import Approval, Decision, Place
from bot.approvals.approvers import Approvers
from bot.approvals.card import status_text
from bot.approvals.states import Approvals, State
from bot.cards import MAX_VALUE_CHARS, Click, ClickAnswer
from bot.config import Config
from bot.markup.text import cut
from bot.platform import PlatformError
from bot.values import Person
from bot.words import Words

log = structlog.get_logger()

_DECISIONS: dict[str, State] = {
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
        place = _place_of(approval, click) if approval else None
        if approval is None or place is None or action not in ("approve", *_DECISIONS, "again"):
            return ClickAnswer(notice=config.words_for(click.channel, person)("approval.unknown_card"))
        requester = approval.request.requester
        words = Words(
            config.profiles[config.profile_name(approval.request.thread, requester.id)].locale_for(person)
        )
        if action in ("withdraw", "again") and await self._approvers.is_asker(approval, person):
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
        decided = None
        if action == "approve":
            try:
                decided, notice = await self._approve(approval.id, person)
            except PlatformError as error:
                log.warning("could not look up an approver", error=str(error))
                notice = "approval.lookup_failed"
            if notice:
                return ClickAnswer(notice=words(notice))
        elif state := _DECISIONS.get(action):
            decision = Decision(
                by=person,
                # The box asks for a reason to deny, and one may have been typed before a change of mind.
                reason=cut(click.reason.strip(), MAX_VALUE_CHARS) if state == "denied" else "",
                cause="button" if action == "withdraw" else "",
                stop_asking=action == "silence",
            )
            decided = await approvals.move(approval, state, decision=decision)
        if decided:
            return ClickAnswer(card=approvals.card(decided, place))
        approval = await approvals.find(approval.id) or approval
        notice = words("approval.too_late", standing=status_text(approval, words))
        return ClickAnswer(notice=notice, card=approvals.card(approval, place))

    async def _approve(self, approval_id: str, person: Person) -> tuple[Approval | None, str]:
        """Counts an approval, of which the last decides. Returns what it changed, or the key of a notice."""
        while (approval := await self._approvals.find(approval_id)) and approval.state == "open":
            counted, enough = await self._approvers.count(approval, [*approval.panel.approved_by, person])
            if enough:
                decision = Decision(by=counted[-1], after=tuple(counted[:-1]))
                return await self._approvals.move(approval, "approved", decision=decision), ""
            if not counted or counted[-1] is not person:
                return None, "approval.counted_already"
            # Of two who approve at once, the slower counts again, and then decides.
            if await self._approvals.approve_in_part(approval, counted):
                return await self._approvals.find(approval_id), ""
        return None, ""


def _place_of(approval: Approval, click: Click) -> Place | None:
    for place in approval.panel.places:
        channel = place.posted.thread.channel if place.posted else place.to or approval.request.thread.channel
        # Teams has two ids for a personal chat.
        if click.channel == channel or click.person.id == place.to:
            return place
    return None
