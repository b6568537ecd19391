"""The commands that only show something."""

from bot.approvals.approval import Approval
from bot.approvals.approvers import Approvers
from bot.approvals.posting import Posting
from bot.approvals.states import Approvals
from bot.cards import Posted
from bot.markup.markdown import code, literal
from bot.markup.text import DATE_TIME, clock, one_line
from bot.state.inputs import Commanded
from bot.tools.scope import Scope
from bot.turn.spend import Caps
from bot.turn.turn import Turn

_MOST_LISTED = 20


class InfoCommands:
    def __init__(self, approvals: Approvals, approvers: Approvers, posting: Posting, caps: Caps) -> None:
        self._approvals, self._approvers, self._posting, self._caps = approvals, approvers, posting, caps

    async def help(self, turn: Turn, _: Commanded) -> None:
        can = (offer.help for offer in turn.access.offers if offer.help)
        turn.output.write(" ".join([turn.scope.words("commands.help_intro"), *can]))
        turn.output.say("commands.help")

    async def whoami(self, turn: Turn, _: Commanded) -> None:
        scope, thread = turn.scope, turn.scope.thread
        ids = {
            "person": scope.person.id,
            "channel": thread.channel,
            "thread": thread.id,
            "profile": scope.profile_name,
        }
        turn.output.say("commands.whoami", **{name: code(value) for name, value in ids.items()})

    async def usage(self, turn: Turn, _: Commanded) -> None:
        words = turn.scope.words
        lines = [
            words(
                "spend.used" if meter.cap is None else "spend.used_of",
                period=words(f"spend.this_{meter.period}"),
                spent=meter.spent,
                cap=meter.cap,
                resets=clock(meter.resets.timestamp(), turn.scope.timezone, DATE_TIME),
            )
            for meter in await self._caps.meters(turn.scope)
            if meter.whose == "person"
        ]
        turn.output.write("\n".join([words("spend.usage"), *lines]))

    async def pending(self, turn: Turn, _: Commanded) -> None:
        scope, person = turn.scope, turn.scope.person
        if scope.thread.external:
            turn.output.say("commands.pending_not_here")
            return
        lines: list[str] = []
        for approval in await self._approvals.open():
            decides = approval.cards and not await self._approvers.why_not(approval, person)
            if decides and scope.is_private and len(lines) < _MOST_LISTED:
                approval = await self._posting.bring(approval, person.id)
            if decides or (approval.cards and await self._approvers.is_asker(approval, person)):
                lines.append(_pending_line(scope, approval, approval.card_for(person.id)))
        heading = scope.words("commands.pending" if lines else "commands.none_pending", count=len(lines))
        turn.output.write(
            "\n".join([heading, *lines[:_MOST_LISTED]]), on_record=f"{heading} …" if lines else None
        )


def _pending_line(scope: Scope, approval: Approval, posted: Posted) -> str:
    place = code(posted.thread.name or posted.thread.channel)
    opens_here = ".invalid/" not in (posted.link or "") or posted.thread.platform == scope.thread.platform
    line = scope.words(
        "commands.pending_line",
        site=code(approval.action.target),
        name=literal(one_line(approval.request.requester.name, 60)),
        place=f"[{place}]({posted.link})" if posted.link and opens_here else place,
        time=clock(approval.expires_at, scope.timezone, DATE_TIME),
    )
    # Others read a channel, and what was asked elsewhere is not for them.
    return (
        f"{line} {code(one_line(approval.request.task.asked, 100))}"
        if scope.thread.kind == "direct"
        else line
    )
