"""One response, and a defined outcome for every way in which it can end."""

import asyncio
import random
import time
from dataclasses import replace

from bot import spend
from bot.approvals.asking import ask_about_flagged
from bot.chain import items, setup
from bot.chain.chain import Request, Wish, misfit, next_request, tool_name
from bot.documents.attachments import PAGES, SCAN
from bot.draft import Status
from bot.model.events import Failed, Finished
from bot.reply.markdown import code
from bot.text import DATE_TIME, clock
from bot.turn.answer import Answer
from bot.turn.restart import close_browser, rebuild, summarise, withdraw
from bot.turn.run import Interrupted, Run, paragraphs
from bot.turn.stream import stream
from bot.turn.suspects import Suspects

_ATTEMPTS = {"broken": 3, "throttled": 5}
_LONGEST_WAIT = 60
_NEAR_CAP = 0.8
_WRAP_UP = (
    "you are at this turn's limit. Call no tool. Say briefly what you have found or done, and what is left."
)


async def wish_for(run: Run) -> Wish:
    profile, access, state = run.profile, run.access, run.state
    withheld = set()
    if state.approval or not access.own_sites:
        withheld |= {tool_name(tool) for tool in setup.BROWSER_TOOLS}
    if state.saw_page:
        # What a page showed must not leave in a search query.
        withheld.add("web_search")
    if run.person.kind != "member":
        withheld.add(tool_name(setup.PROPOSE_SCHEDULE))
    result = run.progress.task.result
    effort = {None: profile.effort, "think": profile.think_effort, "quick": profile.quick_effort}[state.mode]
    return Wish(
        setup.of(profile, access.search.tool, access.sites).model_copy(
            update={"effort": effort} | ({"format": result.format} if result else {})
        ),
        features=await run.core.features.of(profile.model),
        thread_id=run.thread.id,
        cache_group=f"{run.thread.platform}:{run.profile_name}",
        compact_threshold=run.core.config.api.compact_threshold,
        withheld=frozenset(withheld),
    )


async def within_caps(run: Run) -> bool:
    """Ends the turn, and says when the cap resets, if one is reached."""
    run.meters = await spend.meters(run.core, run.profile_name, run.person.id)
    # The meters hold what this turn has stored so far, which the warning at its end adds again.
    run.meters = [replace(meter, spent=meter.spent - run.progress.cost) for meter in run.meters]
    reached = [meter for meter in run.meters if meter.reaches(1, more=run.progress.cost)]
    if reached:
        meter = max(reached, key=lambda each: each.resets)
        resets = clock(meter.resets.timestamp(), run.timezone, DATE_TIME)
        run.say(f"spend.reached_{meter.whose}", period=run.words(f"spend.{meter.period}"), resets=resets)
        run.end("failed", f"{meter.period} cap of {meter.scope}")
    return not reached


async def respond(run: Run) -> None:
    progress, profile = run.progress, run.profile
    if progress.steps and not await within_caps(run):
        return
    progress.steps += 1
    last = (
        progress.steps >= profile.max_steps
        or run.seconds >= profile.max_seconds * _NEAR_CAP
        or progress.cost >= profile.max_cost * _NEAR_CAP
    )
    run.show()
    if result := await until_finished(run, wrap_up=last):
        await _take(run, *result, last=last)


async def until_finished(
    run: Run, *, wrap_up: bool = False, compact: bool = False
) -> tuple[Request, Finished] | None:
    """Sends the chain's next request, mending what can be mended. None if the turn has ended instead."""
    failures: list[Failed] = []
    suspects = Suspects()
    while True:
        wish = replace(await wish_for(run), compact=compact)
        if wrap_up:
            wish = replace(wish, once=_WRAP_UP, withheld=frozenset(map(tool_name, wish.setup.tools)))
        if not run.access.covers(run.state.chain.drawn_on):
            await rebuild(run, "audience")
        if reason := misfit(run.state.chain, wish):
            await rebuild(run, reason)
        request = next_request(suspects.left_out_of(run.state.chain), wish)
        answer, sources = Answer(), [*run.progress.sources]
        try:
            ended = await stream(run, request.body, answer, shown=not compact)
        except Interrupted:
            run.write(answer.text)
            raise
        if isinstance(ended, Finished):
            run.write_answer(answer.text)
            run.progress.answer = paragraphs(run.progress.answer, answer.text)
            _own_up(run, suspects)
            return request, ended
        failures.append(ended)
        run.progress.statuses = [_failed(status) for status in run.progress.statuses]
        if not (
            await _mend(run, request, failures, compact=compact)
            or (_blames_input(ended) and suspects.try_next(run.state.chain, run.progress.said))
        ):
            run.write(answer.text)
            await give_up(run, ended)
            return None
        run.progress.sources = sources


def _blames_input(failed: Failed) -> bool:
    return failed.kind == "prompt_refused" or (failed.kind == "invalid" and failed.param[:5] in ("", "input"))


def _own_up(run: Run, suspects: Suspects) -> None:
    """Says what the request had to go without."""
    if suspects.visuals:
        run.say("turn.refused_pictures")
    if suspects.messages:
        run.say("turn.refused_earlier", count=len(suspects.messages))
        run.state.refused = [*run.state.refused, *map(items.digest, suspects.messages)]


def _failed(status: Status) -> Status:
    running = status.state == "running" and status.id != "browser"
    return status.model_copy(update={"state": "failed"}) if running else status


async def _mend(run: Run, request: Request, failures: list[Failed], *, compact: bool) -> bool:
    """Whether the request is worth sending again now."""
    failed = failures[-1]
    tries = sum(each.kind == failed.kind for each in failures)
    dropped = _drop_files(run, failed)
    if failed.feature and sum(each.feature == failed.feature for each in failures) == 1:
        await run.core.features.refuse(run.profile.model, failed.feature)
        return not (compact and failed.feature == "compaction_trigger")
    if dropped:
        return True
    if _needs_new_chain(run, request, failed):
        if failed.kind in run.progress.rebuilt_for:
            return False
        if failed.kind == "too_long" and not await summarise(run, or_keep_end=True):
            run.say("turn.no_summary")
        await rebuild(run, failed.kind)
        return True
    backoff = random.uniform(0.4, 0.6) * 2 ** (tries - 1)
    if failed.retry_after:
        # A wait that was too short before will be too short again.
        wait = max(failed.retry_after, backoff / 2 if tries > 1 else 0)
    else:
        # Rate limits are by the minute.
        wait = backoff * (4 if failed.kind == "throttled" else 1)
    if tries >= _ATTEMPTS.get(failed.kind, 0) or wait > _LONGEST_WAIT:
        return False
    status = Status(id="retry", text=run.words(f"turn.retry_{failed.kind}"))
    run.set_status(status)
    run.show()
    async with run.interruptible():
        await asyncio.sleep(wait)
    run.set_status(status.model_copy(update={"state": "done"}))
    return True


def _drop_files(run: Run, failed: Failed) -> bool:
    """A PDF's pages only add to its text, so they are the first to go. Scans go if the server takes no files."""
    chain, names = run.state.chain, {PAGES, SCAN} if failed.feature == "input_file" else {PAGES}
    files = [part for part in items.visuals(chain.unsent) if part.get("filename") in names]
    if not files or not (
        failed.feature == "input_file" or failed.kind == "too_long" or _blames_input(failed)
    ):
        return False
    run.say("turn.refused_pictures" if any(part["filename"] == SCAN for part in files) else "files.only_text")
    kept = [items.without_parts(item, files) for item in chain.unsent]
    run.state.chain = chain.model_copy(update={"unsent": kept})
    return True


def _needs_new_chain(run: Run, request: Request, failed: Failed) -> bool:
    chain = run.state.chain
    if failed.kind == "too_long":
        # A rebuilt chain has no head yet, and its transcript can overflow too.
        return bool(chain.head) or len(chain.unsent) > 1
    if failed.kind == "prompt_refused":
        return any(map(items.is_output, chain.unsent))
    if failed.kind == "invalid":
        # An update or a call's output would be sent, and rejected, with every later message.
        return bool(chain.head) and any("type" in item for item in request.body["input"])
    return failed.kind == "chain_lost" and bool(chain.head)


async def give_up(run: Run, failed: Failed) -> None:
    """The head stays, and so does what was not sent, unless sending it again could only fail again."""
    state, kind = run.state, failed.kind
    if failed.feature == "compaction_trigger":
        return
    if kind == "too_long" or _blames_input(failed):
        _forget_input(run)
    elif kind == "policy_stop":
        state.halted = True
        run.audit("policy_stop", code=failed.code)
        await withdraw(run, "policy")
        await close_browser(run)
        await run.core.alert_admins(
            f"policy:{run.id}", "turn.alert_policy_stop", thread=run.thread.id, turn=run.id
        )
    elif kind in ("no_credit", "unauthorised", "no_model", "no_store"):
        hour = int(time.time() // 3600)
        await run.core.alert_admins(
            f"{kind}:{hour}", f"turn.alert_{kind}", code=failed.code, model=run.profile.model
        )
    plain: str = "invalid" if kind in ("chain_lost", "feature_refused") else kind
    if kind == "invalid" and not run.progress.said:
        plain = "invalid_message"
    run.say(f"turn.{plain}", code=code(failed.code), model=code(run.profile.model))
    run.end("failed", f"{kind}: {failed.code}")


def _forget_input(run: Run) -> None:
    """Takes a refused message back out, so that it does not block the thread. Outputs and outcomes stay."""
    if run.input.kind != "decision" and run.progress.steps == 1:
        chain = run.state.chain
        kept = [item for item in chain.unsent if not items.is_part_of(item, run.progress.said)]
        run.state.chain, run.progress.said = chain.model_copy(update={"unsent": kept}), ""


async def _take(run: Run, request: Request, finished: Finished, *, last: bool) -> None:
    after = request.chain_after(finished)
    if finished.cut_short:
        # Its calls may be half made, so they never run; and a head with open calls could not be continued.
        if not finished.calls:
            run.state.chain = after
        key = "turn.filtered" if finished.cut_short == "content_filter" else "turn.cut_short"
        run.say(key, code=code(finished.cut_short))
        run.end("failed", f"incomplete: {finished.cut_short}")
    elif any(call.safety_checks for call in finished.calls):
        await ask_about_flagged(run, after)
    else:
        run.state.chain = after
        if last:
            run.say("turn.at_limit")
            run.end()
        elif finished.calls:
            run.progress.phase = "act"
        elif finished.only_commentary:
            run.state.chain = after.with_items(items.developer("Go on, and give your answer."))
        else:
            if not run.progress.answer.strip():
                run.say("turn.empty")
            run.end()
