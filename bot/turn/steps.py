"""The steps of a turn. Each leaves `progress.phase` at the next one, and is safe to run again after a crash."""

from typing import assert_never

import structlog

from bot import metrics, spend
from bot.approvals.asking import post_card
from bot.approvals.deciding import ask_again, break_off, carry_out, settle_orphan
from bot.automations import firing, placing
from bot.browser.calls import act
from bot.commands.handlers import obey
from bot.inputs import Asked, Commanded, Decided, Fired, Flooded
from bot.platform import PlatformError
from bot.reply.markdown import code
from bot.turn.delivery import finish_reply, postpone_or_give_up
from bot.turn.message import tell_dropped, tell_message
from bot.turn.respond import give_up, respond, within_caps
from bot.turn.restart import rebuild, start_empty
from bot.turn.run import Interrupted, Run
from bot.turn.state import Task
from bot.turn.stream import PolicyStop

log = structlog.get_logger()


async def take_step(run: Run) -> None:
    if run.progress.carried and not run.in_lane:
        await placing.arrive(run, run.progress.carried)
    progress = run.progress
    if progress.phase == "finish":
        await _finish(run)
        return
    try:
        if run.state_was_damaged:
            run.state_was_damaged = False
            run.say("turn.state_damaged")
            run.event("new_chain", "the thread's stored state could not be read")
        await _keep_within_reach(run)
        if run.state.erased:
            run.state.erased = False
            await rebuild(run, "erased")
        if progress.phase == "act":
            await act(run)
        elif progress.phase == "respond":
            await respond(run)
        elif await _begin(run):
            # In the same step, because a checkpoint here would only delay the first word.
            progress.phase = "respond"
            await respond(run)
    except PolicyStop as stop:
        await give_up(run, stop.failed)
    except Interrupted:
        if run.stopped:
            run.say("turn.stopped")
            run.tell("[The work on this was stopped. Do not take it up again unless someone asks.]")
            run.end("stopped")
        else:
            run.say("turn.out_of_time")
            run.end("failed", "out of time")


async def fail(run: Run, error: str) -> None:
    """Ends a turn that cannot go on, whatever it was doing."""
    if run.progress.phase == "act":
        run.close_calls("The turn broke off, and it is not known how much of this ran.")
    if isinstance(run.input, Decided):
        await break_off(run, run.input.approval_id)
    run.say("turn.internal_error", turn=run.id)
    run.end("failed", error)


async def _keep_within_reach(run: Run) -> None:
    """A chain that holds what the thread may no longer see must not answer again."""
    own = {*run.state.used_by.get(run.person.id, ())} - run.access.unknown
    if not (run.access.reach.issuperset(run.state.reach) and run.access.covers(own)):
        said, run.progress.said, steered_by = run.progress.said, "", run.state.steered_by
        await start_empty(run, "access")
        run.say("turn.access_changed")
        if said:
            run.tell(said)
            run.state.note_steering(*steered_by)
            run.progress.phase = "respond"
    run.state.reach = sorted(run.access.reach)


async def _begin(run: Run) -> bool:
    """Whether the model is to respond. If not, the turn has been ended."""
    given = run.input
    # Left by a turn that was given up with its calls open.
    run.close_calls("It is not known how much of this ran.")
    await settle_orphan(run)
    match given:
        case Asked():
            return await _begin_message(run, given)
        case Decided(kind="decision"):
            return await carry_out(run, given.approval_id) and await _may_respond(run)
        case Decided():
            return await _may_respond(run) and await ask_again(run, given.approval_id)
        case Fired():
            return await firing.begin(run, given.firing) and await _may_respond(run)
        case Commanded():
            await obey(run, given)
        case Flooded():
            run.say("turn.flood", most=run.core.config.messages_per_minute)
            run.end("failed", "too many messages")
        case _:
            assert_never(given)
    return False


async def _begin_message(run: Run, given: Asked) -> bool:
    run.audit("asked", name=run.person.name, channel=run.thread.channel, profile=run.profile_name)
    if run.stopped and run.access.allowed and not run.recovered:
        # The stop's own reply names it. The model still learns what was said, in case someone refers to it.
        await tell_dropped(run, given.message)
        run.end("stopped", "dropped")
        return False
    if not await _may_respond(run):
        return False
    for name in run.access.search.missing:
        run.say("turn.not_synced", name=code(name))
    run.progress.task = Task(asked=given.message.text)
    await tell_message(run, given.message)
    return True


async def _may_respond(run: Run) -> bool:
    if run.access.allowed is False:
        run.say("turn.not_allowed")
        run.end("failed", "not among the profile's users")
    elif not run.access.allowed or run.access.unknown.intersection(run.state.chain.drawn_on):
        run.say("turn.groups_unknown")
        run.end("failed", "the person's groups could not be looked up")
    elif run.state.halted:
        run.say("turn.policy_stop")
        run.end("failed", "policy_stop")
    else:
        if run.access.unknown:
            run.say("turn.sites_unknown")
        return await within_caps(run)
    return False


async def _finish(run: Run) -> None:
    progress = run.progress
    if isinstance(run.input, Fired):
        await firing.before_finish(run, run.input.firing)
        if run.moved:
            return
    settled = "failed" if progress.status == "failed" else "done"
    progress.statuses = [
        status.model_copy(update={"state": settled}) if status.state == "running" else status
        for status in progress.statuses
    ]
    try:
        if progress.card:
            await post_card(run, progress.card)
        if not run.in_lane:
            await finish_reply(run)
    except PlatformError as error:
        postpone_or_give_up(run, error)
    if isinstance(run.input, Fired):
        await firing.finished(run, run.input.firing)
    if progress.cost:
        await spend.warn_admins(run.core, run.meters, progress.cost)
    metrics.TURNS.labels(run.thread.platform, progress.status).inc()
    log.info(
        "turn finished",
        kind=run.input.kind,
        status=progress.status,
        error=progress.error,
        steps=progress.steps,
    )
    progress.phase = "done"
