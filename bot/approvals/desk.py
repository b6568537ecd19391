"""What happens to an open card between turns: clicks, the reminder, expiry, and keeping it up to date."""

import time

import structlog

from bot.approvals import states
from bot.approvals.approvers import why_not
from bot.approvals.card import card_of, standing
from bot.approvals.states import Approval, Decision, State
from bot.cards import MAX_VALUE_CHARS, Card, Click, ClickAnswer
from bot.core import Core
from bot.inputs import new_turn
from bot.platform import PlatformError, Throttled, Unavailable
from bot.text import DATE_TIME, clock, cut
from bot.words import Words

log = structlog.get_logger()

_DECISIONS: dict[str, State] = {
    "approve": "approved",
    "deny": "denied",
    "silence": "denied",
    "withdraw": "withdrawn",
}


async def click(core: Core, clicked: Click) -> ClickAnswer:
    """Anyone who sees a card can click it, so everything is checked here."""
    approval, person = await states.find(core, clicked.card_id), clicked.person
    if (
        approval is None
        or clicked.channel != _channel_of(approval)
        or clicked.action not in (*_DECISIONS, "again")
    ):
        return ClickAnswer(notice=core.words_for(clicked.channel, person)("approval.unknown_card"))
    question = approval.question
    profile = core.config.profiles[core.config.profile_name(question.thread, question.requester.id)]
    words, own = Words(profile.locale_for(person)), person.id == question.requester.id
    if clicked.action == "withdraw":
        refusal = None if own else "approval.not_requester"
    else:
        refusal = None if own and clicked.action == "again" else await why_not(core, approval, person)
    if refusal:
        log.info("a click was refused", approval=approval.id, person=person.id, why=refusal)
        return ClickAnswer(notice=words(refusal))
    if clicked.action == "again" and approval.state == "expired":
        is_new = await _ask_again(core, approval)
        return ClickAnswer(notice=words("approval.asking_again" if is_new else "approval.asked_again"))
    if time.time() >= approval.expires_at:
        await states.move(core, approval, "expired", decision=Decision())
    if state := _DECISIONS.get(clicked.action):
        decision = Decision(
            by=person,
            # The box asks for a reason to deny, and one may have been typed before a change of mind.
            reason=cut(clicked.reason.strip(), MAX_VALUE_CHARS) if state == "denied" else "",
            cause="button" if clicked.action == "withdraw" else "",
            stop_asking=clicked.action == "silence",
        )
        if decided := await states.move(core, approval, state, decision=decision):
            return ClickAnswer(card=card_of(decided))
    approval = await states.find(core, approval.id) or approval
    return ClickAnswer(
        notice=words("approval.too_late", standing=standing(approval, words)), card=card_of(approval)
    )


async def _ask_again(core: Core, approval: Approval) -> bool:
    """False if it has been asked again already. A try that failed, as at a cap, does not count."""
    key = first = f"again:{approval.id}"
    tries = 0
    while await core.store.turns.status_of(key) in ("failed", "stopped"):
        key = f"{first}:{(tries := tries + 1)}"
    accepted = await core.store.turns.accept(new_turn(key, approval.input("again")))
    await core.enqueue(accepted.turn)
    return accepted.new


def _channel_of(approval: Approval) -> str:
    if approval.posted:
        return approval.posted.thread.channel
    return approval.question.channel or approval.question.thread.channel


async def refresh(core: Core, approval_id: str) -> None:
    """Shows the stored state on the card. Of two that race, the slower notices and writes once more."""
    while (approval := await states.find(core, approval_id)) and approval.stale:
        try:
            if approval.posted and (platform := core.platforms.get(approval.posted.thread.platform)):
                await platform.show_card(approval.posted, card_of(approval))
        except (Throttled, Unavailable):
            # It stays stale, so the sweeper tries again.
            return
        except PlatformError as error:
            log.warning("a card could not be updated", approval=approval_id, error=str(error))
        await core.store.approvals.shown(approval_id, approval.state)


async def expire_and_remind(core: Core) -> None:
    now = time.time()
    due = states.readable(await core.store.approvals.due(now))
    for approval in due:
        if approval.expires_at <= now:
            await states.move(core, approval, "expired", decision=Decision())
    for approval in due:
        if approval.expires_at > now and await core.store.approvals.claim_reminder(approval.id):
            await _remind(core, approval)


async def refresh_stale(core: Core) -> None:
    for row in await core.store.approvals.stale():
        await refresh(core, row.id)


async def _remind(core: Core, approval: Approval) -> None:
    question = approval.question
    text = Words(question.locale)(
        "approval.reminder",
        name=question.requester.name,
        site=approval.site,
        time=clock(approval.expires_at, question.timezone, DATE_TIME),
    )
    if approval.posted and (platform := core.platforms.get(approval.posted.thread.platform)):
        title = Words(question.locale)("approval.reminder_title")
        reminder = Card(
            id=f"reminder:{approval.id}", summary=text, title=title, lead=(text,), notify=question.notify
        )
        try:
            await platform.show_card(approval.posted.thread, reminder)
        except PlatformError as error:
            log.warning("a reminder was not delivered", approval=approval.id, error=str(error))
