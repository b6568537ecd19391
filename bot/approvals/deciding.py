"""The turn of a decision: it releases or drops the hold, and tells the thread and the model."""

from contextlib import suppress
from itertools import starmap
from urllib.parse import unquote, urlsplit

from bot.approvals import states
from bot.approvals.approvers import why_not
from bot.approvals.asking import PAGE_INSISTED, ask_about_hold, fingerprint
from bot.approvals.card import request_line, site_answer, standing
from bot.approvals.desk import refresh
from bot.approvals.states import Approval, Decision, Flagged, Outcome, State
from bot.browser.calls import Fate, act, run_call
from bot.browser.client import SandboxDown
from bot.browser.results import take_result
from bot.reply.markdown import literal
from bot.text import quoted
from bot.turn.access import LOOKUP_SECONDS
from bot.turn.restart import close_browser
from bot.turn.run import Run, paragraphs
from bot.words import Words
from sandbox.wire import Drop, Hold, Release, Result, origin_of, shape_of

_ADVICE = {
    "sent": "Look at the page before you say what came of it.",
    "denied": "It was not sent. Do not try again; tell the person.",
    "expired": "That counts as a denial: it was not sent. Tell the person that they can ask again.",
    "withdrawn": "It was not sent.",
    "unknown": "Never send it again by yourself. Look in the site whether it took effect, and tell the person.",
    "not_sent:not_allowed": "It was not sent. Do not try again; tell the person.",
    "not_sent": "It was not sent. Take a screenshot and do the steps again; the approver will be asked again.",
}


async def carry_out(run: Run, approval_id: str) -> bool:
    """Whether the model is to respond. If not, the turn has been ended."""
    approval = await states.find(run.core, approval_id)
    if approval is None:
        run.end()
        return False
    if run.state.approval != approval_id:
        # The thread has started afresh since, and its browser is closed. The new chain is not told.
        _say_standing(run, await _abandon(run, approval))
        await refresh(run.core, approval_id)
        run.end()
        return False
    run.progress.task = approval.question.task
    approval, claimed_now = await _claim(run, approval)
    if approval.question.flagged:
        approval = await _run_flagged(run, approval, approval.question.flagged)
    elif approval.question.hold:
        approval = await _settle_hold(run, approval, approval.question.hold, claimed_now)
    await refresh(run.core, approval.id)
    if approval.state == "withdrawn" or run.progress.card:
        run.end("stopped" if run.stopped else "done")
        return False
    return True


async def _claim(run: Run, approval: Approval) -> tuple[Approval, bool]:
    """After this, nothing interrupts the release. False when an earlier try at this turn made the claim."""
    if approval.state != "approved":
        return approval, False
    allowed = await _still_allowed(run, approval)
    # A stop that another replica took would otherwise be noticed only at the next poll.
    if run.id in await run.core.store.turns.stopped():
        run.stop()
    if run.stopped:
        return await _move(run, approval, "withdrawn", decision=Decision(cause="stop")), False
    if not allowed:
        # Never by way of a claim: a turn that is recovered takes a claim for leave to send.
        return await _move(run, approval, "not_sent", outcome=Outcome(cause="not_allowed")), False
    claimed = await states.move(run.core, approval, "claimed")
    return claimed or await states.find(run.core, approval.id) or approval, claimed is not None


async def _still_allowed(run: Run, approval: Approval) -> bool:
    site, by, hold = run.access.own_sites.get(approval.site), approval.decision.by, approval.question.hold
    return bool(
        run.access.allowed
        and site
        and by
        and all(origin_of(request.url) in site.reachable for request in (hold.requests if hold else ()))
        and await why_not(run.core, approval, by, patience=LOOKUP_SECONDS) is None
    )


async def _move(
    run: Run,
    approval: Approval,
    state: State,
    *,
    decision: Decision | None = None,
    outcome: Outcome | None = None,
) -> Approval:
    """The approval as it is afterwards, whoever moved it."""
    moved = await states.move(run.core, approval, state, decision=decision, outcome=outcome)
    return moved or await states.find(run.core, approval.id) or approval


async def _settle_hold(run: Run, approval: Approval, hold: Hold, claimed_now: bool) -> Approval:
    result = None
    if approval.state in ("claimed", "sent"):
        # For one that is sent, the sandbox only repeats its stored result: the key has been used.
        result, state, outcome = await _release(run, approval, hold, claimed_now)
        approval = await _move(run, approval, state, outcome=outcome)
    elif approval.state != "unknown":
        with suppress(SandboxDown):
            drop = Drop(hold=hold.id, stop_asking=approval.decision.stop_asking)
            result = await run.core.sandbox.send(run.state.browser, f"drop:{approval.id}", drop)
    run.state.approval = None
    page = ""
    if result is None or result.problem == "lost":
        await close_browser(run)
    else:
        page = await take_result(run, approval.site, result, approval.state)
    if approval.decision.stop_asking:
        targets = (
            (each.method, origin_of(each.url), unquote(urlsplit(each.url).path)) for each in hold.requests
        )
        run.state.silenced = [*run.state.silenced, *starmap(shape_of, targets)]
    if approval.state == "sent":
        sent = [
            f"{request_line(request)} ({site_answer(delivery, run.words)})"
            for request, delivery in zip(hold.requests, approval.outcome.deliveries, strict=False)
            if delivery.state == "sent"
        ]
        run.progress.task = run.progress.task.model_copy(update={"sent": (*run.progress.task.sent, *sent)})
    _report(run, approval, f"The request {', '.join(map(request_line, hold.requests))}", page)
    if result and result.hold:
        if approval.state in ("withdrawn", "expired") or approval.outcome.cause == "not_allowed":
            # The task is over, and a page that retries by itself must not go on asking in its name.
            await close_browser(run)
            run.tell(f"[Browser] {PAGE_INSISTED}")
        else:
            note = await ask_about_hold(run, approval.site, result.hold, result.screenshot)
            run.tell(f"[Approval] {note}", shown="")
    return approval


async def _release(
    run: Run, approval: Approval, hold: Hold, claimed_now: bool
) -> tuple[Result | None, State, Outcome]:
    result, maybe_sent = None, not claimed_now
    try:
        result = await run.core.sandbox.send(run.state.browser, approval.id, Release(hold=hold.id))
    except SandboxDown as error:
        maybe_sent = maybe_sent or error.reached
    if result is None or result.problem == "lost":
        return (None, "unknown", Outcome()) if maybe_sent else (None, "not_sent", Outcome(cause="lost"))
    fates = {delivery.state for delivery in result.deliveries}
    if fates == {"not_sent"}:
        crashed = result.problem == "crashed"
        return result, "not_sent", Outcome(deliveries=result.deliveries, cause="lost" if crashed else "page")
    return (
        result,
        "sent" if fates and "unknown" not in fates else "unknown",
        Outcome(deliveries=result.deliveries),
    )


async def _run_flagged(run: Run, approval: Approval, flagged: Flagged) -> Approval:
    run.state.approval = None
    # For a step that runs again after its outcome was stored, the sandbox only repeats its results.
    if approval.state in ("claimed", "sent", "unknown"):
        fates = await _act_on(run, flagged)
        state: State = "unknown" if "unknown" in fates else "sent" if "sent" in fates else "not_sent"
        approval = await _move(
            run, approval, state, outcome=Outcome(cause="lost" if state == "not_sent" else "")
        )
    _report(run, approval, "The flagged actions")
    return approval


async def _act_on(run: Run, flagged: Flagged) -> list[Fate]:
    if fingerprint(run.state.chain) == flagged.instead_of:
        run.state.chain = flagged.chain
        return await act(run, approved=True)
    # The thread has talked on, so the flagged response is off its chain, and words must do for outputs.
    results = [await run_call(run, call) for call in flagged.chain.calls]
    for ran in results:
        run.tell(ran.text, shown="")
    return [ran.fate for ran in results]


def _say_standing(run: Run, approval: Approval) -> None:
    # The turn that withdrew it has said so already, unless that is this one.
    cause = approval.decision.cause
    if cause not in ("stop", "new", "unseen") or (cause == "stop" and run.stopped):
        run.write(literal(standing(approval, run.words)))


def _report(run: Run, approval: Approval, subject: str, page: str = "") -> None:
    _say_standing(run, approval)
    advice = _ADVICE.get(f"{approval.state}:{approval.outcome.cause}") or _ADVICE[approval.state]
    run.event("approval", standing(approval, Words("en")))
    if approval.decision.by and approval.decision.reason:
        run.state.note_steering(approval.decision.by.id)
    told = f"{approval.state}. {standing(approval, Words('en'))} {advice}"
    # Only the card names the request, and an approval channel has other readers.
    shown = f"[Approval] {'The request' if approval.question.channel else subject}: {told}"
    run.tell(paragraphs(f"[Approval] {subject}: {told}", page), shown=shown)


async def _abandon(run: Run, approval: Approval) -> Approval:
    """Gives an approved request that will not be released any more its outcome."""
    if approval.state == "approved":
        return await _move(run, approval, "not_sent", outcome=Outcome(cause="lost"))
    if approval.state == "claimed":
        return await _move(run, approval, "unknown", outcome=Outcome())
    return approval


async def break_off(run: Run, approval_id: str) -> None:
    """For a decision whose turn cannot go on. Left as it is, it would keep the thread's browser paused for ever."""
    if (approval := await states.find(run.core, approval_id)) is None:
        return
    approval = await _abandon(run, approval)
    if run.state.approval == approval_id:
        run.state.approval = None
        await close_browser(run)
        _report(run, approval, "The request")


async def settle_orphan(run: Run) -> None:
    """The thread still waits for a decision whose turn was given up before it could even be broken off."""
    if (waited := run.state.approval) is None:
        return
    if await states.find(run.core, waited) is None:
        run.state.approval = None
        await close_browser(run)
    elif await run.core.store.turns.status_of(states.decision_key(waited)) not in (None, "open"):
        await break_off(run, waited)


async def ask_again(run: Run, approval_id: str) -> bool:
    """An expired hold is dropped, so asking again means doing the steps again."""
    approval = await states.find(run.core, approval_id)
    if approval is None or run.stopped:
        run.end("stopped" if run.stopped else "done")
        return False
    if refusal := _why_not_again(run, approval):
        run.say(f"approval.{refusal}")
        run.end("failed", f"not asked again: {refusal}")
        return False
    task = approval.question.task
    # The new card takes the place of the expired one, also in the count.
    run.progress.task = task.model_copy(update={"cards": task.cards - 1})
    run.tell(
        "[Approval] You are asked to try the expired request again. Take a screenshot, and submit it once more. "
        f"It was for this message:\n{quoted(task.asked)}"
    )
    return True


def _why_not_again(run: Run, approval: Approval) -> str | None:
    if approval.site not in run.access.own_sites:
        return "site_gone"
    if approval.turn_id <= run.state.since:
        return "moved_on"
    return "one_at_a_time" if run.state.approval else None
