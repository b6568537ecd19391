"""Opens an approval and posts its card. The turn ends there: nothing waits in memory."""

import hashlib
import secrets
import time
from contextlib import suppress
from functools import partial

import structlog

from bot import metrics
from bot.approvals import states
from bot.approvals.approvers import interested, on_platform
from bot.approvals.card import card_of, request_line, whole_text
from bot.approvals.states import Approval, Decision, Flagged, Question
from bot.automations.placing import place
from bot.browser.client import SandboxDown
from bot.cards import Posted
from bot.chain import items
from bot.chain.chain import Chain
from bot.draft import Draft, Reply
from bot.platform import PlatformError, Throttled, Unavailable
from bot.reply.markdown import code
from bot.reply.writer import Writer
from bot.text import DATE_TIME, clock, fenced
from bot.turn.restart import close_browser
from bot.turn.run import Run, paragraphs
from bot.values import File
from sandbox.wire import Drop, Hold
from storage.database import patiently

log = structlog.get_logger()

_INLINE_CHARS = 30_000
_HELD = (
    "[Approval] A request is held, not sent. An approver has been asked; the browser is paused until then."
)
"""For the transcript, which must not name the request: its card may be in another channel."""
PAGE_INSISTED = "The page then began another write by itself. It was not sent, and the browser was closed."


class CannotAsk(Exception):
    """The thread has been told why. The text is for the model."""


async def ask_about_hold(run: Run, site: str, hold: Hold, screenshot: bytes | None) -> str:
    """Returns what the model is to be told."""
    lines = ", ".join(map(request_line, hold.requests))
    requests = [request.model_dump(exclude={"body"}) for request in hold.requests]
    try:
        approval_id = await _open(run, site, screenshot, hold=hold)
    except CannotAsk as refusal:
        run.audit("refused", site=site, requests=requests, why=str(refusal))
        note = f"The request {lines} was refused, and not sent: {refusal} Do not try again; tell the person."
        with suppress(SandboxDown):
            if (await run.core.sandbox.send(run.state.browser, f"refuse:{hold.id}", Drop(hold=hold.id))).hold:
                # No card will ever settle that hold, and its browser would keep its place meanwhile.
                await close_browser(run)
                return f"{note} {PAGE_INSISTED}"
        return note
    run.audit("held", site=site, approval=approval_id, requests=requests)
    note = f"The request {lines} is held, not sent. An approver has been asked; the browser is paused until then."
    run.progress.said = paragraphs(run.progress.said, _HELD)
    return note


def fingerprint(chain: Chain) -> str:
    return hashlib.sha256(chain.model_dump_json(include={"head", "unsent"}).encode()).hexdigest()


async def ask_about_flagged(run: Run, after: Chain) -> None:
    """The thread keeps its old head, because the flagged call cannot be answered without accepting its check."""
    try:
        if run.state.approval or not run.access.own_sites:
            raise CannotAsk("the browser is not available now.")
        site = run.site
        run.tell(
            "[Approval] Your next browser actions raised a safety check. They have not run; an approver is asked."
        )
        flagged = Flagged(chain=after, instead_of=fingerprint(run.state.chain))
        approval_id = await _open(run, site, items.newest_screenshot(run.state.chain.unsent), flagged=flagged)
        run.audit(
            "flagged", site=site, approval=approval_id, calls=[call.model_dump() for call in after.calls]
        )
    except CannotAsk as refusal:
        run.tell(
            f"[Approval] Browser actions that raised a safety check were refused, and not run: {refusal}"
        )
        run.say("approval.flagged_refused")
    run.end()


async def _open(
    run: Run, name: str, screenshot: bytes | None, *, hold: Hold | None = None, flagged: Flagged | None = None
) -> str:
    site, platform = run.core.config.sites[name], run.thread.platform
    # As of now: a remark that is made after the card cannot have led to it.
    steered_by = (*sorted({*run.progress.task.steered_by, *run.state.steered_by}),)
    task = run.progress.task.model_copy(update={"steered_by": steered_by})
    if task.cards >= site.max_cards:
        run.say("approval.too_many", most=site.max_cards)
        raise CannotAsk("this task has asked for as many approvals as it may.")
    if run.in_lane:
        await _leave_lane(run)
    channel = next(iter(on_platform(site.approval_channels, platform)), None)
    approvers = on_platform(site.approvers, platform)
    try:
        watching = await run.platform.people(approvers, seeing=channel or run.thread)
    except PlatformError as error:
        log.warning("could not look up the approvers", error=str(error))
        # An outage is no reason to give up the write: each click is checked anyway.
        watching = set(approvers) if isinstance(error, Throttled | Unavailable) else set()
    eligible = watching - await interested(run.core, site, run.thread, run.id, task)
    if not eligible:
        run.say("approval.nobody", site=code(name))
        raise CannotAsk("no approver who may decide could see the card.")
    question = Question(
        thread=run.thread,
        requester=run.person,
        task=task.model_copy(update={"cards": task.cards + 1}),
        channel=channel,
        # Groups as they are named, and of the people only those who can act.
        notify=tuple(each for each in approvers if each in eligible or each not in watching),
        # An approval channel is read by others than the asker.
        locale=run.profile.locale if channel else run.words.locale,
        timezone=run.timezone,
        hold=hold,
        flagged=flagged,
    )
    approval_id, now, lifetime = secrets.token_hex(16), time.time(), site.approval_minutes * 60
    run.new_approval = {
        "id": approval_id,
        "thread_id": run.thread.id,
        "turn_id": run.id,
        "site": name,
        "requester": run.person.id,
        "question": question.model_dump_json(),
        "state": "open",
        "created_at": now,
        "remind_at": now + lifetime / 2,
        "expires_at": now + lifetime,
    }
    run.state.approval = run.progress.card = approval_id
    run.progress.screenshot = screenshot
    metrics.APPROVALS.labels("open").inc()
    return approval_id


async def _leave_lane(run: Run) -> None:
    """A firing that has kept quiet so far needs a thread, for the card and for what follows it."""
    try:
        if not run.moved:
            await place(run)
    except PlatformError as error:
        run.say("approval.undelivered", code=code(str(error)))
        raise CannotAsk("the card could not be posted.") from None
    if run.thread.external and not run.state.thread.external:
        raise CannotAsk("outsiders read this channel.")


async def post_card(run: Run, approval_id: str) -> None:
    """Raises `Throttled` or `Unavailable` in an outage, and can then be called again."""
    approval = await states.find(run.core, approval_id)
    if approval is None:
        return
    question = approval.question
    if (posted := approval.posted) is None:
        if run.stopped or approval.state != "open":
            await states.move(run.core, approval, "withdrawn", decision=Decision(cause="unseen"))
            if run.stopped:
                run.say("approval.stopped_unasked")
                run.end("stopped")
            elif approval.state == "expired":
                run.say("approval.expired_unposted")
            return
        try:
            posted = await run.platform.show_card(question.channel or question.thread, card_of(approval))
        except (Throttled, Unavailable):
            # The card waits for the platform, with the reply.
            raise
        except PlatformError as error:
            log.error("an approval card was not delivered", error=str(error))
            run.say("approval.undelivered", code=code(str(error)))
            await states.move(run.core, approval, "withdrawn", decision=Decision(cause="unseen"))
            return
        await patiently(
            partial(run.core.store.approvals.shown, approval_id, "open", posted=posted.model_dump_json())
        )
    if not run.progress.attached:
        await _attach(run, approval, posted)
        run.progress.attached, run.progress.screenshot = True, None
        await run.save()
    key = "approval.waiting_elsewhere" if question.channel else "approval.waiting"
    run.say(key, time=clock(approval.expires_at, question.timezone, DATE_TIME))


async def _attach(run: Run, approval: Approval, posted: Posted) -> None:
    if whole := whole_text(approval.question):
        try:
            await run.platform.send_file(posted.thread, File(name="request.txt", data=whole.encode()))
        except PlatformError:
            # Not every place takes files, and an approver must be able to read what they approve.
            too_long = len(whole) > _INLINE_CHARS
            await _post(run, posted, run.words("approval.too_long") if too_long else fenced(whole))
    if run.progress.screenshot:
        try:
            await run.platform.send_file(posted.thread, File(name="page.png", data=run.progress.screenshot))
        except PlatformError as error:
            log.warning("a card's screenshot was not delivered", error=str(error))
            await _post(run, posted, run.words("approval.no_screenshot"))


async def _post(run: Run, posted: Posted, markdown: str) -> None:
    async def forget(_: object) -> None:
        """Nothing rewrites this message later."""

    reply = Reply(run.id, run.words.locale, from_model=False)
    writer = Writer(run.platform, run.core.pacer, posted.thread, reply, remember=forget)
    try:
        await writer.finish(Draft(markdown))
    except (Throttled, Unavailable):
        raise
    except PlatformError as error:
        log.error("what belongs under a card was not delivered", error=str(error))
