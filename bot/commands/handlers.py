"""What each command does."""

from collections.abc import Awaitable, Callable

from bot import spend
from bot.approvals.approvers import why_not
from bot.approvals.states import readable
from bot.automations import schedules
from bot.inputs import Commanded
from bot.reply.markdown import code, literal
from bot.text import DATE_TIME, clock, one_line
from bot.turn.respond import until_finished, within_caps
from bot.turn.restart import rebuild, start_empty, summarise, withdraw
from bot.turn.run import Run
from storage.turns import Queued

_MOST_LISTED = 20


async def obey(run: Run, command: Commanded) -> None:
    # These tell only about oneself, or end work. An approver need not be one of the profile's users.
    for_anyone = ("help", "whoami", "usage", "pending", "stop", "schedules", "cancel_schedule")
    if run.access.allowed or command.name in for_anyone:
        await _HANDLERS[command.name](run, command)
    else:
        run.say("turn.groups_unknown" if run.access.allowed is None else "turn.not_allowed")
    if run.progress.phase == "begin":
        run.end()


async def _help(run: Run, _: Commanded) -> None:
    access = run.access
    can = [
        run.words("commands.can_documents", names=", ".join(map(code, run.profile.knowledge)))
        if access.search.tool
        else "",
        run.words("commands.can_web") if run.profile.web_search else "",
        run.words("commands.can_sites", names=", ".join(map(code, access.own_sites)))
        if access.own_sites
        else "",
        run.words("commands.can_schedule") if run.profile.max_schedules else "",
    ]
    run.write(" ".join(filter(None, [run.words("commands.help_intro"), *can])))
    run.say("commands.help")


async def _whoami(run: Run, _: Commanded) -> None:
    ids = {
        "person": run.person.id,
        "channel": run.thread.channel,
        "thread": run.thread.id,
        "profile": run.profile_name,
    }
    run.say("commands.whoami", **{name: code(value) for name, value in ids.items()})


async def _stop(run: Run, command: Commanded) -> None:
    """The stop itself took effect when it arrived. By now the turns before it have ended."""
    ended = await run.core.store.turns.ended_by(Queued(run.id, run.thread.id))
    withdrawn = await withdraw(run, "stop")
    dropped = [question for question, error in ended if error == "dropped"]
    # After the Stop button the platform shows that the answer ended, and a second message would be noise.
    if command.at is not None or dropped or withdrawn:
        run.say("commands.stopped" if ended or withdrawn else "commands.nothing_to_stop")
    if dropped:
        lines = (f"- {code(one_line(question, 80))}" for question in dropped[:_MOST_LISTED])
        run.write("\n".join([run.words("commands.dropped", count=len(dropped)), *lines]))
    if withdrawn:
        run.say("commands.withdrawn")


async def _new(run: Run, command: Commanded) -> None:
    withdrawn = await start_empty(run, "new")
    run.state.mode, run.state.heard_until, run.state.halted = None, command.at or 0, False
    run.say("commands.new")
    if withdrawn:
        run.say("commands.withdrawn")


async def _set_mode(run: Run, command: Commanded) -> None:
    run.state.mode = "think" if command.name == "think" else "quick"
    run.say(f"commands.{command.name}")


async def _compact(run: Run, _: Commanded) -> None:
    if run.state.chain.head is None or run.state.halted:
        run.say("commands.nothing_to_compact")
        return
    if not await within_caps(run):
        return
    if "compaction_trigger" in await run.core.features.of(run.profile.model):
        result = await until_finished(run, compact=True)
        if result and not result[1].calls:
            run.state.chain = result[0].chain_after(result[1])
            run.say("commands.compacted")
            return
    if run.progress.phase != "begin":
        return
    if await summarise(run):
        await rebuild(run, "compaction_trigger")
        run.say("commands.compacted")
    else:
        run.say("commands.not_compacted")
        run.end("failed", "no summary")


async def _usage(run: Run, _: Commanded) -> None:
    lines = [
        run.words(
            "spend.used" if meter.cap is None else "spend.used_of",
            period=run.words(f"spend.this_{meter.period}"),
            spent=meter.spent,
            cap=meter.cap,
            resets=clock(meter.resets.timestamp(), run.timezone, DATE_TIME),
        )
        for meter in await spend.meters(run.core, run.profile_name, run.person.id)
        if meter.whose == "person"
    ]
    run.write("\n".join([run.words("spend.usage"), *lines]))


async def _pending(run: Run, _: Commanded) -> None:
    if run.thread.external:
        run.say("commands.pending_not_here")
        return
    lines = []
    for approval in readable(await run.core.store.approvals.open()):
        question = approval.question
        own = question.requester.id == run.person.id
        if approval.posted and (own or await why_not(run.core, approval, run.person) is None):
            place, link = approval.posted.thread, approval.posted.link
            name = code(place.name or place.channel)
            line = run.words(
                "commands.pending_line",
                site=code(approval.site),
                name=literal(one_line(question.requester.name, 60)),
                place=f"[{name}]({link})" if link else name,
                time=clock(approval.expires_at, run.timezone, DATE_TIME),
            )
            # Others read a channel, and what was asked elsewhere is not for them.
            lines.append(
                f"{line} {code(one_line(question.task.asked, 100))}" if run.thread.kind == "direct" else line
            )
    heading = run.words("commands.pending" if lines else "commands.none_pending", count=len(lines))
    run.write("\n".join([heading, *lines[:_MOST_LISTED]]))
    run.progress.on_record = f"{heading} …" if lines else None


_HANDLERS: dict[str, Callable[[Run, Commanded], Awaitable[None]]] = {
    "help": _help,
    "whoami": _whoami,
    "stop": _stop,
    "new": _new,
    "think": _set_mode,
    "quick": _set_mode,
    "compact": _compact,
    "usage": _usage,
    "pending": _pending,
    "schedules": schedules.list_own,
    "cancel_schedule": schedules.cancel_own,
}
